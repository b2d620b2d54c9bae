//! A Zephyr application that west or CMake has built, alone or with sysbuild.
//!
//! An image's folder has a CMakeCache.txt, and the last of its links is `zephyr/zephyr.elf`.
//! Sysbuild has such a folder for each image, inside a build folder of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use size_check_base::Problem;

use super::{BuildFolder, CACHE, is_secret};
use crate::build::paths;
use crate::build::survey::Survey;
use crate::build::system::{Build, BuildSystem, Found, Request, words};
use crate::system::files;

/// What the command has in another form, and what belongs to this machine.
const NOT_OPTIONS: &[&str] = &["BOARD", "APP_DIR", "ZEPHYR_BASE", "USER_CACHE_DIR"];

/// Options that Zephyr declares, so that the cache no longer shows whether they were typed.
const DECLARED: &[&str] = &["SHIELD", "SNIPPET", "CONF_FILE", "DTC_OVERLAY_FILE", "FILE_SUFFIX"];

pub struct Zephyr;

/// The folder that the user's command builds.
struct Top(BuildFolder);

impl BuildSystem for Zephyr {
    fn first_builds(
        &self,
        request: &Request,
        survey: &Survey,
    ) -> Result<Option<Vec<Build>>, Problem> {
        let caches = survey.folders_with(CACHE);
        let places: Vec<_> = match request.elfs {
            [] => caches,
            elfs => elfs.iter().map(PathBuf::as_path).collect(),
        };
        let mut folders: Vec<_> =
            places.into_iter().filter_map(Top::around).map(|it| it.0.folder).collect();
        folders.sort();
        folders.dedup();
        let project = files::read_text("CMakeLists.txt".as_ref()).unwrap_or_default();
        if folders.is_empty() && request.elfs.is_empty() && project.contains("find_package(Zephyr")
        {
            let problem =
                Problem::new("this Zephyr application is not built, and its board is not known");
            return Err(
                problem.help("give the command, as in `size-check init -- west build -b BOARD`")
            );
        }
        let build = |folder: &PathBuf| Build::of(&["cmake", "--build", &paths::spelled(folder)]);
        Ok((!folders.is_empty()).then(|| folders.iter().map(build).collect()))
    }

    fn find(&self, elf: &Path, _: &Request) -> Option<Found> {
        let (top, image) = (Top::around(elf)?, image_folder(elf)?);
        let mut link = image.target_of(elf).link;
        // The build renames the map of its last link, or copies it.
        link.map = Some(elf.with_extension("map")).filter(|map| map.is_file()).or(link.map);
        let name = match image.folder == top.0.folder {
            true => paths::name(&files::canonical(top.application()).ok()?).to_owned(),
            false => paths::name(&image.folder).to_owned(),
        };
        Some(Found { name: Some(name), build: top.build(), link })
    }

    fn is_sdk_helper(&self, elf: &Path) -> Option<bool> {
        let top = Top::around(elf)?;
        Some(image_folder(elf).is_none_or(|image| !top.still_builds(&image.folder)))
    }
}

fn read(folder: &Path) -> Option<BuildFolder> {
    let marks = ["ZEPHYR_BASE", "Zephyr_DIR", "CACHED_BOARD"];
    BuildFolder::read(folder).filter(|it| marks.iter().any(|name| it.value(name).is_some()))
}

/// The folder of the image whose last link is `elf`. None for an earlier one, such as `zephyr_pre0.elf`.
fn image_folder(elf: &Path) -> Option<BuildFolder> {
    let output = Some(paths::folder(elf)).filter(|it| it.ends_with("zephyr"))?;
    let settings = files::read_text(&output.join(".config")).unwrap_or_default();
    let name = settings.lines().find_map(|line| line.strip_prefix("CONFIG_KERNEL_BIN_NAME="));
    let name = name.map_or("zephyr", |name| name.trim_matches('"'));
    read(paths::folder(output)).filter(|_| paths::name(elf) == format!("{name}.elf"))
}

impl Top {
    fn around(path: &Path) -> Option<Self> {
        path.ancestors().filter_map(read).last().map(Self)
    }

    /// CMake's source folder is then sysbuild's own.
    fn is_sysbuild(&self) -> bool {
        self.application() != self.0.source
    }

    fn application(&self) -> PathBuf {
        self.0.value("APP_DIR").map_or(self.0.source.clone(), paths::portable)
    }

    /// Sysbuild keeps the folder of an image that was switched off. It lists those that are flashed
    /// in domains.yaml, and has a target for each.
    fn still_builds(&self, image: &Path) -> bool {
        let Some(domains) = files::read_text(&self.0.folder.join("domains.yaml")) else {
            return true;
        };
        let name = paths::name(image);
        let mut domains = domains.lines().filter_map(|line| line.trim().strip_prefix("- name: "));
        let targets = super::target_folders(&self.0.folder).unwrap_or_default();
        domains.any(|it| it == name) || targets.iter().any(|it| it.ends_with(format!("{name}.dir")))
    }

    /// A second run of CMake can change Zephyr's configuration, so `init` does not try this.
    fn build(&self) -> Build {
        let Self(top) = self;
        let [folder, source, application] =
            [&top.folder, &top.source, &self.application()].map(|path| paths::spelled(path));
        let board = top.value("CACHED_BOARD").or(top.value("BOARD"));
        let mut remarks =
            vec!["The options are from CMakeCache.txt; add any other that you build with.".into()];
        let options = self.options(&mut remarks);
        let commands = if top.value("WEST_PYTHON").is_some() {
            let mut west = words(&["west", "build", "-d", &folder]);
            west.extend(board.iter().flat_map(|board| words(&["-b", board])));
            west.extend(self.is_sysbuild().then(|| "--sysbuild".into()));
            west.push(application);
            west.extend((!options.is_empty()).then(|| "--".into()));
            vec![[west, options].concat()]
        } else {
            remarks
                .push("A fresh checkout needs ZEPHYR_BASE and the toolchain's variables.".into());
            let mut configure = words(&["cmake", "-S", &source, "-B", &folder]);
            configure.extend(top.value("CMAKE_GENERATOR").map(|name| format!("-G{name}")));
            configure.extend(self.is_sysbuild().then(|| format!("-DAPP_DIR={application}")));
            configure.extend(board.map(|board| format!("-DBOARD={board}")));
            vec![[configure, options].concat(), words(&["cmake", "--build", &folder])]
        };
        Build { commands, remarks, is_left_to_the_gate: true, ..Build::default() }
    }

    fn options(&self, remarks: &mut Vec<String>) -> Vec<String> {
        let mut options = BTreeMap::new();
        for entry in self.0.cache.iter().filter(|entry| !entry.value.is_empty()) {
            let name = entry.name.strip_prefix("CACHED_").unwrap_or(&entry.name);
            // Zephyr moves each Kconfig symbol of the command line to this prefix.
            let moved = name.strip_prefix("CLI_").filter(|name| name.contains("CONFIG_"));
            let is_option = !NOT_OPTIONS.contains(&name) && !name.starts_with("WEST_");
            let is_chosen = DECLARED.contains(&name) && !self.is_found_by_default(&entry.value);
            if (entry.is_typed || moved.is_some() || is_chosen) && is_option {
                options.insert(moved.unwrap_or(name), self.with_relative_files(name, &entry.value));
            }
        }
        // Zephyr 2 drops a symbol that is set to `n` from the cache, and has it only here.
        let typed = self.0.folder.join("zephyr/misc/generated/extra_kconfig_options.conf");
        let typed = files::read_text(&typed).unwrap_or_default();
        let typed = typed.lines().filter_map(|line| line.split_once('='));
        options.extend(typed.map(|(name, value)| (name, value.to_owned())));

        let mut kept = Vec::new();
        for (name, value) in options {
            if is_secret(name) && !["y", "n"].contains(&value.as_str()) {
                remarks.push(format!("Left out, as it may be a secret: -D{name}"));
                continue;
            }
            if value.split(';').any(|path| Path::new(path).has_root()) {
                remarks.push(format!("-D{name} has a path of this machine."));
            }
            kept.push(format!("-D{name}={value}"));
        }
        kept
    }

    /// Whether `list` has only files that Zephyr takes without being told.
    fn is_found_by_default(&self, list: &str) -> bool {
        let application = self.application();
        let board = self.0.value("CACHED_BOARD").unwrap_or_default();
        list.split([';', ' ']).filter(|it| !it.is_empty()).all(|file| {
            let file = paths::join(&application, file);
            let usual = ["prj.conf", "app.overlay", &format!("{board}.overlay"), "boards", "socs"];
            usual.iter().any(|name| file.starts_with(paths::join(&application, name)))
        })
    }

    /// Zephyr looks for configuration files from the application's folder.
    fn with_relative_files(&self, name: &str, list: &str) -> String {
        let application = files::canonical(self.application()).ok();
        // Those of another image, as in `mcuboot_CONF_FILE`, start from its own folder.
        let is_files =
            (name.contains("CONF_FILE") || name.contains("OVERLAY")) && name == name.to_uppercase();
        let Some(application) = application.filter(|_| is_files) else { return list.into() };
        let relative = |file: &str| {
            Path::new(file).strip_prefix(&application).map_or(file.into(), paths::spelled)
        };
        list.split(';').map(relative).collect::<Vec<String>>().join(";")
    }
}
