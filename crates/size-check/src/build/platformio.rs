//! A PlatformIO project: an image for each environment that has been built.

use std::path::{Path, PathBuf};

use size_check_base::Problem;

use super::link_command::{LinkCommand, LinkInputs};
use super::paths::has_extension;
use super::survey::{self, Survey};
use super::system::{Build, BuildSystem, Found, Request};
use super::{paths, tryout};
use crate::system::files;
use crate::system::terminal::tell;

const SETTINGS: &str = "platformio.ini";

const MAP_REMARKS: [&str; 2] = [
    "For paths that hold on any machine, add -Wl,-Map=${BUILD_DIR}/firmware.map to `build_flags`,",
    "and write that `map` in place of `linker-script`.",
];

pub struct PlatformIo;

struct Environment {
    name: String,
    /// Where it is built, by default `.pio/build/NAME`.
    folder: PathBuf,
    project: PathBuf,
    settings: String,
}

impl BuildSystem for PlatformIo {
    fn first_builds(&self, _: &Request, _: &Survey) -> Result<Option<Vec<Build>>, Problem> {
        Ok(Path::new(SETTINGS).is_file().then(|| vec![Build::of(&["pio", "run"])]))
    }

    fn find(&self, elf: &Path, request: &Request) -> Option<Found> {
        let environment = Environment::around(elf)?;
        let mut build = Build {
            folder: environment.project.clone(),
            is_left_to_the_gate: true,
            ..Build::of(&["pio", "run", "-e", &environment.name])
        };
        let mut link = environment.link_by_its_files(elf);
        if link.scripts.is_empty() && link.map.is_none() && request.may_build {
            link = environment.link_by_a_build(elf, &build).unwrap_or(link);
        }
        if link.scripts.iter().any(|script| script.has_root()) {
            build.remarks.extend(MAP_REMARKS.map(String::from));
        }
        Some(Found { name: Some(environment.name), build, link })
    }

    fn is_linked_by_command(&self, elf: &Path, request: &Request) -> bool {
        let is_pio = |word: &String| ["pio", "platformio"].contains(&paths::stem(word.as_ref()));
        Environment::around(elf).is_some_and(|environment| {
            let names_it = |word: &String| {
                let value = word.strip_prefix("--environment=").or(word.strip_prefix("-e"));
                *word == environment.name || value == Some(&environment.name)
            };
            request.command.iter().any(is_pio) && request.command.iter().any(names_it)
        })
    }

    /// Frameworks build a bootloader and first links too, and a dropped environment leaves its folder.
    fn is_sdk_helper(&self, elf: &Path) -> Option<bool> {
        let environment = Environment::around(elf)?;
        let is_declared =
            environment.section(&format!("env:{}", environment.name)).next().is_some()
                || environment.settings.contains("extra_configs");
        Some(
            !is_declared
                || paths::folder(elf) != environment.folder
                || paths::stem(elf) == "bootloader",
        )
    }
}

impl Environment {
    fn around(path: &Path) -> Option<Self> {
        let holds_environments = |folder: &Path| {
            folder.ends_with(".pio/build") || folder.join("project.checksum").is_file()
        };
        let folder =
            path.ancestors().skip(1).find(|it| it.parent().is_some_and(holds_environments))?;
        let (project, settings) =
            folder.ancestors().find_map(|it| Some((it, files::read_text(&it.join(SETTINGS))?)))?;
        Some(Self {
            name: paths::name(folder).into(),
            folder: folder.into(),
            project: project.into(),
            settings,
        })
    }

    /// The heading and the lines of a section of platformio.ini.
    fn section(&self, name: &str) -> impl Iterator<Item = &str> {
        let heading = format!("[{name}]");
        let lines =
            self.settings.lines().skip_while(move |line| !line.starts_with(&heading)).enumerate();
        lines
            .take_while(|(index, line)| *index == 0 || !line.starts_with('['))
            .map(|(_, line)| line)
    }

    /// The script that platformio.ini names, and the map.
    fn link_by_its_files(&self, elf: &Path) -> LinkInputs {
        let mut lines = self
            .section(&format!("env:{}", self.name))
            .collect::<Vec<_>>()
            .into_iter()
            .chain(self.section("env"));
        let script = lines.find_map(|line| {
            let (key, value) = line.split(" ;").next()?.split_once('=')?;
            (key.trim() == "board_build.ldscript").then(|| paths::join(&self.project, value.trim()))
        });
        // Several environments would overwrite each other's map in the project's folder.
        let is_alone = self.settings.matches("[env:").count() == 1;
        let folders = [&self.folder].into_iter().chain(is_alone.then_some(&self.project));
        let files = folders.flat_map(|folder| survey::files_in(folder));
        let mut maps = files.filter(|file| has_extension(file, &["map"]));
        LinkInputs {
            folder: self.project.clone(),
            scripts: script.into_iter().filter(|script| script.is_file()).collect(),
            map: maps.find(|map| survey::is_map_of(map, elf)),
            ..LinkInputs::default()
        }
    }

    /// PlatformIO prints a link command only when it links, so this builds once in a temporary folder.
    fn link_by_a_build(&self, elf: &Path, build: &Build) -> Option<LinkInputs> {
        tell(&format!("building `{}` in a temporary folder, to see how it is linked", self.name));
        let scratch = tempfile::tempdir().ok()?;
        let scratch = paths::spelled(&files::canonical(scratch.path()).ok()?);
        let mut verbose = build.clone();
        verbose.commands[0].push("--verbose".into());
        let transcript = tryout::transcript(&verbose, &[("PLATFORMIO_BUILD_DIR", &scratch)]);
        let usual = paths::spelled(&files::canonical(paths::folder(&self.folder)).ok()?);
        let transcript = transcript.replace('\\', "/").replace(&scratch, &usual);
        let mut links =
            transcript.lines().flat_map(|line| LinkCommand::all_of(line, &self.project));
        let mut link = links.find(|link| link.makes(elf))?.located_inputs();
        link.map.take_if(|map| !survey::is_map_of(map, elf));
        Some(link)
    }
}
