//! What a folder that CMake configured says about how to build and link.

use std::fs;
use std::path::Path;

use super::cmake_defaults::{Defaults, is_same};
use super::draft::Build;
use super::link_command::LinkCommand;
use super::ninja::Statement;
use super::paths;
use super::presets::{self, Preset};

/// A variable with such a word in its name does not belong in a committed file.
const SECRET_WORDS: &[&str] = &["PASS", "PSK", "SECRET", "TOKEN", "KEY", "CREDENTIAL"];

/// An SDK gives such a variable a type, which hides that it was typed; yet without it a fresh
/// checkout builds for other hardware.
const HARDWARE_WORDS: &[&str] = &["BOARD", "PLATFORM", "MCU", "CHIP", "DEVICE"];

const MULTI_CONFIG_GENERATORS: &[&str] = &["Ninja Multi-Config", "Visual Studio", "Xcode"];

pub struct CMakeBuild {
    pub folder: String,
    source: String,
    cache: Vec<CacheEntry>,
}

struct CacheEntry {
    name: String,
    kind: String,
    value: String,
    /// It still has the help text that CMake gives to what a command line or a preset defines.
    is_typed: bool,
}

/// What makes an ELF.
struct Target {
    name: Option<String>,
    configuration: Option<String>,
    link: LinkCommand,
}

impl CMakeBuild {
    /// The outermost one that holds `path`, since a build may configure others inside itself.
    /// A cache in the source folder comes last: beside a real build folder it is a leftover.
    pub fn around(path: &str) -> Option<Self> {
        let builds = paths::upwards(path).filter_map(Self::read);
        builds.min_by_key(|build| (build.folder == build.source, build.folder.len()))
    }

    fn read(folder: &str) -> Option<Self> {
        let text = paths::read_text(&paths::join(folder, "CMakeCache.txt"))?;
        let lines: Vec<_> = [""].into_iter().chain(text.lines()).collect();
        let entries = lines.windows(2).filter(|pair| !pair[1].starts_with(['#', '/']));
        let entries = entries.filter_map(|pair| {
            let (key, value) = pair[1].split_once('=')?;
            let (name, kind) = key.rsplit_once(':')?;
            let is_typed = kind == "UNINITIALIZED" || pair[0].contains("on the command line");
            Some(CacheEntry { name: name.into(), kind: kind.into(), value: value.into(), is_typed })
        });
        let build = Self { folder: folder.into(), source: String::new(), cache: entries.collect() };
        Some(Self { source: paths::join("", build.value("CMAKE_HOME_DIRECTORY")?), ..build })
    }

    fn value(&self, name: &str) -> Option<&str> {
        let entry = self.cache.iter().find(|entry| entry.name == name)?;
        Some(entry.value.as_str()).filter(|value| !value.is_empty())
    }

    /// Whether `elf` is a target of the project, and not of an SDK outside it.
    pub fn is_own(&self, elf: &str) -> bool {
        let below = paths::folder(elf)[self.folder.len()..].trim_start_matches('/');
        let is_from_subdirectory = Path::new(paths::folder(elf)).join("CMakeFiles").is_dir();
        !is_from_subdirectory
            || Path::new(paths::or_dot(&paths::join(&self.source, below))).is_dir()
    }

    pub fn link_of(&self, elf: &str) -> Option<LinkCommand> {
        Some(self.target_of(elf)?.link)
    }

    /// Empty unless the generator keeps several in one folder.
    pub fn configurations(&self) -> Vec<&str> {
        // A project may set the list for a generator that ignores it.
        let generator = self.value("CMAKE_GENERATOR").unwrap_or_default();
        let is_multiple = MULTI_CONFIG_GENERATORS.iter().any(|name| generator.starts_with(name));
        let list = self.value("CMAKE_CONFIGURATION_TYPES").filter(|_| is_multiple);
        list.map_or(Vec::new(), |list| list.split(';').collect())
    }

    fn target_of(&self, elf: &str) -> Option<Target> {
        let in_ninja = |file: &str, configuration: Option<&str>| {
            let statement = Statement::of(elf, &self.folder, file)?;
            Some(Target {
                name: statement.words(&["OBJECT_DIR"]).first().and_then(|it| target_name(it)),
                configuration: configuration.map(str::to_owned),
                link: statement.link(&self.folder),
            })
        };
        (self.configurations().into_iter())
            .find_map(|name| in_ninja(&format!("CMakeFiles/impl-{name}.ninja"), Some(name)))
            .or_else(|| in_ninja("build.ninja", None))
            .or_else(|| target_in_makefiles(elf, &self.folder))
    }

    /// It configures first, since a fresh checkout has no build folder. It names the target and the
    /// configuration of `elf`, since a build that leaves them out would have an old file checked.
    pub fn build(&self, elf: Option<&str>) -> Build {
        let mut remarks = Vec::new();
        let preset = self.preset();
        let (source, folder) = (paths::or_dot(&self.source), paths::or_dot(&self.folder));
        let mut configure = match &preset {
            Some(preset) if self.source.is_empty() => words(["cmake", "--preset", &preset.name]),
            Some(preset) => words(["cmake", "-S", source, "--preset", &preset.name]),
            None => {
                remarks.push(
                    "The options are from CMakeCache.txt; add any other that you configure with."
                        .into(),
                );
                let generator = self.value("CMAKE_GENERATOR").map(|name| format!("-G{name}"));
                let command = words(["cmake", "-S", source, "-B", folder, "--no-warn-unused-cli"]);
                command.into_iter().chain(generator).collect()
            }
        };
        let options = self.options(preset.as_ref(), &mut remarks);
        if preset.is_some() && !options.is_empty() {
            remarks.push("Each -D is where CMakeCache.txt departs from the preset.".into());
        }
        configure.extend(options);
        let mut compile = words(["cmake", "--build", paths::or_dot(&self.folder)]);
        let target = elf.and_then(|elf| self.target_of(elf));
        let (name, configuration) = target.map_or((None, None), |it| (it.name, it.configuration));
        let in_path = |name: &&str| elf.is_some_and(|elf| elf.split('/').any(|part| part == *name));
        let configuration =
            configuration.or_else(|| Some(self.configurations().into_iter().find(in_path)?.into()));
        compile.extend(configuration.iter().flat_map(|name| words(["--config", name])));
        compile.extend(name.iter().flat_map(|name| words(["--target", name])));
        Build { commands: vec![configure, compile], folder: None, remarks }
    }

    /// The `-D` options that a fresh folder needs, beside `preset`, to come out as this one.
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
            let value = match name.as_str() {
                _ if !is_needed => continue,
                "CMAKE_TOOLCHAIN_FILE"
                    if !entry.is_typed && defaults.may_choose_toolchain(value) =>
                {
                    let file = paths::file_name(value);
                    remarks.push(format!("Left out, as the project sets it: -D{name} ({file})"));
                    continue;
                }
                "CMAKE_TOOLCHAIN_FILE" => self.inside_source(value),
                _ => {
                    (!kind.ends_with("PATH") || !Path::new(value).has_root()).then(|| value.clone())
                }
            };
            let is_secret = SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word));
            match value {
                _ if is_secret && kind != "BOOL" => {
                    remarks.push(format!("Left out, as it may be a secret: -D{name}"));
                }
                Some(value) => options.push(format!("-D{name}={value}")),
                None => remarks
                    .push(format!("Left out, as a path of this machine: -D{name}={}", entry.value)),
            }
        }
        options
    }

    /// `file` from the source folder, which is where CMake looks for a toolchain file.
    fn inside_source(&self, file: &str) -> Option<String> {
        if !Path::new(file).has_root() {
            return Some(file.to_owned());
        }
        let file = paths::join("", file);
        let levels = paths::upwards(&self.source).count() - 1;
        (!Path::new(&file).has_root()).then(|| paths::join(&"../".repeat(levels), &file))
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
    /// CMake makes a path absolute, and puts a compiler's folder ahead of its name.
    fn departs_from(&self, stated: &str) -> bool {
        let is_completed = Path::new(&self.value).ends_with(paths::file_name(stated));
        !(is_same(&self.value, stated) || (Path::new(&self.value).has_root() && is_completed))
    }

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

/// The makefile generators keep each target's link in `CMakeFiles/TARGET.dir/link.txt`, below the
/// folder in which it runs.
fn target_in_makefiles(elf: &str, folder: &str) -> Option<Target> {
    let subfolders = |folder: &str| -> Vec<String> {
        let entries = fs::read_dir(paths::or_dot(folder)).into_iter().flatten().flatten();
        let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        entries.map(|entry| paths::of(&entry.path())).collect()
    };
    let targets = subfolders(&paths::join(folder, "CMakeFiles"));
    let found = targets.iter().find_map(|target| {
        let text = paths::read_text(&format!("{target}/link.txt"))?;
        let mut links = text.lines().flat_map(|line| LinkCommand::all_of(line, folder));
        let link = links.find(|link| link.makes(elf))?;
        Some(Target { name: target_name(target), configuration: None, link })
    });
    found.or_else(|| {
        let mut inner =
            subfolders(folder).into_iter().filter(|it| paths::file_name(it) != "CMakeFiles");
        inner.find_map(|inner| target_in_makefiles(elf, &inner))
    })
}

/// A target's objects lie in `CMakeFiles/NAME.dir`.
fn target_name(object_folder: &str) -> Option<String> {
    object_folder.rsplit(['/', '\\']).find_map(|part| Some(part.strip_suffix(".dir")?.to_owned()))
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}
