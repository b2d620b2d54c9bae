//! What a folder that CMake configured says about how to build and link.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::draft::Build;
use super::link_command::LinkCommand;
use super::ninja::Statement;
use super::paths;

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
        let entries =
            text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| {
                let (key, value) = line.split_once('=')?;
                let (name, kind) = key.rsplit_once(':')?;
                Some(CacheEntry { name: name.into(), kind: kind.into(), value: value.into() })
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
        let configure = match self.preset() {
            Some(preset) if self.source.is_empty() => words(["cmake", "--preset", &preset]),
            Some(preset) => words(["cmake", "-S", &self.source, "--preset", &preset]),
            None => self.configure_from_cache(&mut remarks),
        };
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

    fn configure_from_cache(&self, remarks: &mut Vec<String>) -> Vec<String> {
        let (source, folder) = (paths::or_dot(&self.source), paths::or_dot(&self.folder));
        let mut command = words(["cmake", "-S", source, "-B", folder, "--no-warn-unused-cli"]);
        command.extend(self.value("CMAKE_GENERATOR").map(|generator| format!("-G{generator}")));
        remarks.push(
            "The options are from CMakeCache.txt; add any other that you configure with.".into(),
        );
        for CacheEntry { name, kind, value } in &self.cache {
            let is_compiler = name.starts_with("CMAKE_") && name.ends_with("_COMPILER");
            let names_hardware =
                name.rsplit('_').next().is_some_and(|last| HARDWARE_WORDS.contains(&last));
            let value = match (name.as_str(), kind.as_str()) {
                _ if value.is_empty() => continue,
                ("CMAKE_TOOLCHAIN_FILE", _) => match self.inside_source(value) {
                    Some(file) => file,
                    None => {
                        remarks
                            .push(format!("Left out, as a path of this machine: -D{name}={value}"));
                        continue;
                    }
                },
                // CMake gives no type to what only the command line defined, and FILEPATH to a
                // compiler that it found itself.
                ("CMAKE_BUILD_TYPE", _) | (_, "UNINITIALIZED") => value.clone(),
                (_, "STRING") if is_compiler || names_hardware => value.clone(),
                _ => continue,
            };
            if SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word)) {
                remarks.push(format!("Left out, as it may be a secret: -D{name}"));
            } else {
                command.push(format!("-D{name}={value}"));
            }
        }
        command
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

    /// The one configure preset that builds in this folder.
    fn preset(&self) -> Option<String> {
        let file = paths::read_text(&paths::join(&self.source, "CMakePresets.json"))?;
        let file: Value = serde_json::from_str(&file).ok()?;
        let presets = file["configurePresets"].as_array()?;
        let mut names =
            presets.iter().filter(|preset| preset["hidden"] != true).filter_map(|preset| {
                let name = preset["name"].as_str()?;
                let folder = binary_dir(preset, presets)?.replace("${presetName}", name);
                (paths::join(&self.source, &folder.replace("${sourceDir}", ".")) == self.folder)
                    .then_some(name)
            });
        names.next().filter(|_| names.next().is_none()).map(str::to_owned)
    }
}

/// The preset's own, or else the first that it inherits.
fn binary_dir<'a>(preset: &'a Value, presets: &'a [Value]) -> Option<&'a str> {
    let (mut pending, mut seen) = (vec![preset], Vec::new());
    while let Some(preset) = pending.pop() {
        if let Some(folder) = preset["binaryDir"].as_str() {
            return Some(folder);
        }
        if !seen.contains(&preset) {
            seen.push(preset);
            let inherits = &preset["inherits"];
            let parents = inherits.as_array().map_or(std::slice::from_ref(inherits), Vec::as_slice);
            let named = |name: &Value| presets.iter().find(|other| other["name"] == *name);
            pending.extend(parents.iter().rev().filter_map(named));
        }
    }
    None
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
