//! What a folder that CMake configured says about how to build and link.

mod defaults;
mod esp_idf;
mod presets;
mod zephyr;

use std::path::{Path, PathBuf};

use size_check_base::Problem;

use super::link_command::{LinkCommand, LinkInputs};
use super::ninja::Statement;
use super::survey::Survey;
use super::system::{Build, BuildSystem, Found, Request, cannot_choose, words};
use super::{paths, shell};
use crate::system::files;
use defaults::{Defaults, is_same};
pub use esp_idf::EspIdf;
use presets::Preset;
pub use zephyr::Zephyr;

const CACHE: &str = "CMakeCache.txt";

/// A variable with such a word in its name does not belong in a committed file.
const SECRET_WORDS: &[&str] = &["PASS", "PSK", "SECRET", "TOKEN", "KEY", "CREDENTIAL"];

/// A variable whose name ends in such a word is always kept, since it picks the hardware. Once an SDK
/// has declared it, the cache no longer shows that the user typed it.
const HARDWARE_WORDS: &[&str] = &["BOARD", "PLATFORM", "MCU", "CHIP", "DEVICE"];

const MULTI_CONFIG_GENERATORS: &[&str] = &["Ninja Multi-Config", "Visual Studio", "Xcode"];

pub struct CMake;

/// A folder that CMake has configured.
struct BuildFolder {
    folder: PathBuf,
    source: PathBuf,
    cache: Vec<CacheEntry>,
}

struct CacheEntry {
    name: String,
    kind: String,
    value: String,
    /// Whether it surely came from a command line or a preset, by its type or its help text.
    is_typed: bool,
}

/// The CMake target that links an ELF.
#[derive(Default)]
struct Target {
    name: Option<String>,
    configuration: Option<String>,
    link: LinkInputs,
}

impl BuildSystem for CMake {
    fn first_builds(
        &self,
        request: &Request,
        survey: &Survey,
    ) -> Result<Option<Vec<Build>>, Problem> {
        let of_elfs = request.elfs.iter().filter_map(|elf| Some(self.find(elf, request)?.build));
        let of_elfs: Vec<_> = of_elfs.collect();
        let only = match &survey.folders_with(CACHE)[..] {
            [] if of_elfs.is_empty() => return Ok(None),
            [first, rest @ ..] if rest.iter().all(|it| it.starts_with(first)) => {
                BuildFolder::around(first)
            }
            _ => None,
        };
        let Some(only) = only.filter(|_| of_elfs.is_empty()) else { return Ok(Some(of_elfs)) };
        if let several @ [_, _, ..] = &only.configurations()[..] {
            let folder = shell::quoted(&paths::spelled(&only.folder));
            let help = format!("run `cmake --build {folder} --config NAME`, then init again");
            return Err(cannot_choose("among these configurations", several, help));
        }
        Ok(Some(vec![only.build(&Target::default())]))
    }

    fn find(&self, elf: &Path, _: &Request) -> Option<Found> {
        let folder = BuildFolder::around(elf)?;
        let target = folder.target_of(elf);
        Some(Found { name: None, build: folder.build(&target), link: target.link })
    }

    /// CMake mirrors the project's folders in the build folder. Any other comes from outside.
    /// The Pico SDK may lie inside the project, and its second boot stage is part of each program.
    fn is_sdk_helper(&self, elf: &Path) -> Option<bool> {
        let build = BuildFolder::around(elf)?;
        let folder = paths::folder(elf);
        let in_source = build.source.join(folder.strip_prefix(&build.folder).unwrap_or(folder));
        let is_from_outside =
            folder.join("CMakeFiles").is_dir() && !files::or_here(&in_source).is_dir();
        let is_boot_stage =
            folder.ends_with("boot_stage2") || paths::name(elf).starts_with("bs2_default");
        (is_from_outside || is_boot_stage).then_some(true)
    }

    fn generated_rules(&self, folder: &Path) -> Option<String> {
        let rules = |target: &PathBuf| files::read_text(&target.join("build.make"));
        Some(target_folders(folder)?.iter().filter_map(rules).collect())
    }
}

impl BuildFolder {
    /// The outermost one that holds `path`, since a build may configure others inside itself.
    /// A cache in the source folder comes last: beside a real build folder it is a leftover.
    fn around(path: &Path) -> Option<Self> {
        let builds = path.ancestors().filter_map(Self::read);
        builds.min_by_key(|build| (build.folder == build.source, build.folder.iter().count()))
    }

    fn read(folder: &Path) -> Option<Self> {
        let text = files::read_text(&folder.join(CACHE))?;
        let lines: Vec<_> = [""].into_iter().chain(text.lines()).collect();
        let entries = lines.windows(2).filter(|pair| !pair[1].starts_with(['#', '/']));
        let entries = entries.filter_map(|pair| {
            let (key, value) = pair[1].split_once('=')?;
            let (name, kind) = key.rsplit_once(':')?;
            let is_typed = kind == "UNINITIALIZED" || pair[0].contains("on the command line");
            Some(CacheEntry { name: name.into(), kind: kind.into(), value: value.into(), is_typed })
        });
        let build =
            Self { folder: folder.into(), source: PathBuf::new(), cache: entries.collect() };
        Some(Self { source: paths::portable(build.value("CMAKE_HOME_DIRECTORY")?), ..build })
    }

    fn value(&self, name: &str) -> Option<&str> {
        let entry = self.cache.iter().find(|entry| entry.name == name)?;
        Some(entry.value.as_str()).filter(|value| !value.is_empty())
    }

    /// Empty unless the generator keeps several in one folder.
    fn configurations(&self) -> Vec<&str> {
        // A project may set the list for a generator that ignores it.
        let generator = self.value("CMAKE_GENERATOR").unwrap_or_default();
        let is_multiple = MULTI_CONFIG_GENERATORS.iter().any(|name| generator.starts_with(name));
        let list = self.value("CMAKE_CONFIGURATION_TYPES").filter(|_| is_multiple);
        list.map_or(Vec::new(), |list| list.split(';').collect())
    }

    fn target_of(&self, elf: &Path) -> Target {
        let in_ninja = |file: &str| {
            let statement = Statement::of(elf, &self.folder, file)?;
            let name = statement.words(&["OBJECT_DIR"]).first().and_then(|it| target_name(it));
            Some(Target { name, configuration: None, link: statement.link(&self.folder) })
        };
        let in_configuration = |name: &&str| {
            let target = in_ninja(&format!("CMakeFiles/impl-{name}.ninja"))?;
            Some(Target { configuration: Some(name.to_string()), ..target })
        };
        let configurations = self.configurations();
        configurations.iter().find_map(in_configuration).unwrap_or_else(|| {
            let target = in_ninja("build.ninja").or_else(|| target_in_makefiles(elf, &self.folder));
            let in_path = configurations.iter().find(|name| elf.iter().any(|part| part == **name));
            Target { configuration: in_path.map(|it| it.to_string()), ..target.unwrap_or_default() }
        })
    }

    /// It configures first, since a fresh checkout has no build folder. It names the target and its
    /// configuration, since the default ones may not link the ELF.
    fn build(&self, target: &Target) -> Build {
        let mut remarks = Vec::new();
        let preset = self.preset();
        let [source, folder] = [&self.source, &self.folder].map(|path| paths::spelled(path));
        let mut configure = match &preset {
            Some(preset) if source == "." => words(&["cmake", "--preset", &preset.name]),
            Some(preset) => words(&["cmake", "-S", &source, "--preset", &preset.name]),
            None => {
                let remark =
                    "The options are from CMakeCache.txt; add any other that you configure with.";
                remarks.push(remark.into());
                let generator = self.value("CMAKE_GENERATOR").map(|name| format!("-G{name}"));
                let command =
                    words(&["cmake", "-S", &source, "-B", &folder, "--no-warn-unused-cli"]);
                command.into_iter().chain(generator).collect()
            }
        };
        let options = self.options(preset.as_ref(), &mut remarks);
        if preset.is_some() && !options.is_empty() {
            remarks.push("Each -D is where CMakeCache.txt departs from the preset.".into());
        }
        configure.extend(options);
        let mut compile = words(&["cmake", "--build", &folder]);
        compile.extend(target.configuration.iter().flat_map(|name| words(&["--config", name])));
        compile.extend(target.name.iter().flat_map(|name| words(&["--target", name])));
        let settings = Some(self.folder.join(CACHE));
        Build { commands: vec![configure, compile], remarks, settings, ..Build::default() }
    }

    /// The `-D` options that, with `preset`, configure a fresh folder like this one.
    fn options(&self, preset: Option<&Preset>, remarks: &mut Vec<String>) -> Vec<String> {
        let defaults = Defaults::read(&self.folder, self.value("CMAKE_ROOT"));
        let mut options = Vec::new();
        for entry @ CacheEntry { name, kind, value, .. } in &self.cache {
            let is_needed = match preset.map(|preset| preset.variables.get(name)) {
                _ if value.is_empty() || kind == "INTERNAL" || kind == "STATIC" => false,
                Some(Some(stated)) => stated.as_ref().is_some_and(|it| entry.departs_from(it)),
                Some(None) if kind.ends_with("PATH") || name == "CMAKE_TOOLCHAIN_FILE" => false,
                Some(None) => entry.is_typed || defaults.is_changed(name, value) == Some(true),
                None => entry.may_be_typed(&defaults),
            };
            if !is_needed {
                continue;
            }
            let is_toolchain = name == "CMAKE_TOOLCHAIN_FILE";
            let is_local_path = kind.ends_with("PATH") && Path::new(value).has_root();
            let portable = if is_toolchain {
                self.inside_source(value)
            } else {
                (!is_local_path).then(|| value.clone())
            };
            if is_toolchain && !entry.is_typed && defaults.may_choose_toolchain(value.as_ref()) {
                let file = paths::name(value.as_ref());
                remarks.push(format!("Left out, as the project sets it: -D{name} ({file})"));
            } else if is_secret(name) && kind != "BOOL" {
                remarks.push(format!("Left out, as it may be a secret: -D{name}"));
            } else if let Some(value) = portable {
                options.push(format!("-D{name}={value}"));
            } else {
                remarks.push(format!("Left out, as a path of this machine: -D{name}={value}"));
            }
        }
        options
    }

    /// `file` from the source folder, which is where CMake looks for a toolchain file.
    fn inside_source(&self, file: &str) -> Option<String> {
        if !Path::new(file).has_root() {
            return Some(file.to_owned());
        }
        let file = paths::portable(file);
        let levels = self.source.iter().count();
        (!file.has_root())
            .then(|| paths::spelled(&paths::join("../".repeat(levels).as_ref(), &file)))
    }

    /// Of the presets that build in this folder, the one that agrees best with the cache.
    fn preset(&self) -> Option<Preset> {
        let misfit = |preset: &Preset| {
            let departs = |(name, stated): (&String, &Option<String>)| {
                let entry = self.cache.iter().find(|entry| entry.name == *name);
                entry.is_none_or(|entry| stated.as_ref().is_some_and(|it| entry.departs_from(it)))
            };
            let count = preset.variables.iter().filter(|&variable| departs(variable)).count();
            (count, std::cmp::Reverse(preset.variables.len()))
        };
        let mut presets = presets::all(&self.source);
        presets.retain(|preset| preset.folder == self.folder);
        presets.sort_by_key(misfit);
        let is_tie = matches!(&presets[..], [best, next, ..] if misfit(best) == misfit(next));
        presets.into_iter().next().filter(|_| !is_tie)
    }
}

impl CacheEntry {
    /// Whether a preset's value differs from this one. CMake completes a path or a compiler's name
    /// to an absolute path, which is no difference.
    fn departs_from(&self, stated: &str) -> bool {
        let is_completed = Path::new(&self.value).ends_with(paths::name(stated.as_ref()));
        !(is_same(&self.value, stated) || (Path::new(&self.value).has_root() && is_completed))
    }

    /// Whether the user may have given it on the command line.
    fn may_be_typed(&self, defaults: &Defaults) -> bool {
        let Self { name, kind, value, is_typed } = self;
        let ends_in =
            |words: &[&str]| name.rsplit('_').next().is_some_and(|it| words.contains(&it));
        match (name.strip_prefix("CMAKE_"), kind.as_str()) {
            _ if *is_typed => true,
            (Some("TOOLCHAIN_FILE" | "BUILD_TYPE"), _) => true,
            // A compiler that CMake found itself is a FILEPATH.
            (Some(_), "STRING") if ends_in(&["COMPILER"]) => !defaults.initializes(name),
            (Some("C_FLAGS" | "CXX_FLAGS" | "ASM_FLAGS" | "EXE_LINKER_FLAGS"), _) => {
                !defaults.initializes(name)
            }
            (_, "STRING") if ends_in(HARDWARE_WORDS) => true,
            (None, "BOOL") => defaults.is_changed(name, value) != Some(false),
            (None, "STRING") => defaults.is_changed(name, value) == Some(true),
            _ => false,
        }
    }
}

fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
}

/// The `CMakeFiles/NAME.dir` folder of each target.
fn target_folders(build_folder: &Path) -> Option<Vec<PathBuf>> {
    let list = files::read_text(&build_folder.join("CMakeFiles/TargetDirectories.txt"))?;
    Some(list.lines().map(paths::portable).collect())
}

/// The makefile generators keep a target's link in its `link.txt`, and run it beside `CMakeFiles`.
fn target_in_makefiles(elf: &Path, build_folder: &Path) -> Option<Target> {
    target_folders(build_folder)?.iter().find_map(|target| {
        let (text, folder) =
            (files::read_text(&target.join("link.txt"))?, target.parent()?.parent()?);
        let mut links = text.lines().flat_map(|line| LinkCommand::all_of(line, folder));
        let link = links.find(|link| link.makes(elf))?.located_inputs();
        Some(Target { name: target_name(paths::name(target)), configuration: None, link })
    })
}

/// A target's objects lie in `CMakeFiles/NAME.dir`.
fn target_name(object_folder: &str) -> Option<String> {
    object_folder.rsplit(['/', '\\']).find_map(|part| Some(part.strip_suffix(".dir")?.to_owned()))
}
