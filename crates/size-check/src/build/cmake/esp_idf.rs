//! A folder that ESP-IDF has built. Its project_description.json says what for.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use size_check_base::Problem;

use super::{BuildFolder, is_secret};
use crate::build::link_command::LinkInputs;
use crate::build::paths;
use crate::build::survey::Survey;
use crate::build::system::{Build, BuildSystem, Found, Request, words};
use crate::system::files;

const DESCRIPTION: &str = "project_description.json";

/// What idf.py passes to CMake by itself.
const NOT_OPTIONS: &[&str] =
    &["PYTHON_DEPS_CHECKED", "PYTHON", "ESP_PLATFORM", "CCACHE_ENABLE", "IDF_TARGET"];

pub struct EspIdf;

#[derive(Deserialize)]
struct Description {
    #[serde(skip)]
    folder: PathBuf,
    app_elf: PathBuf,
    target: String,
    #[serde(default)]
    project_path: PathBuf,
}

impl BuildSystem for EspIdf {
    fn first_builds(
        &self,
        request: &Request,
        survey: &Survey,
    ) -> Result<Option<Vec<Build>>, Problem> {
        let places: Vec<_> = match request.elfs {
            [] => survey.folders_with(DESCRIPTION),
            elfs => elfs.iter().map(PathBuf::as_path).collect(),
        };
        let mut builds: Vec<_> =
            places.into_iter().filter_map(Description::around).map(|it| it.build()).collect();
        builds.dedup();
        let project = files::read_text("CMakeLists.txt".as_ref()).unwrap_or_default();
        if builds.is_empty()
            && request.elfs.is_empty()
            && project.contains("tools/cmake/project.cmake")
        {
            let problem =
                Problem::new("this ESP-IDF project is not built, and its chip is not known");
            return Err(problem.help("run `idf.py set-target CHIP`, then init again"));
        }
        Ok((!builds.is_empty()).then_some(builds))
    }

    fn find(&self, elf: &Path, _: &Request) -> Option<Found> {
        let build = Description::around(elf)?.build();
        let folder = paths::folder(elf);
        let link = BuildFolder::read(folder).map(|it| it.target_of(elf).link).unwrap_or_default();
        // The SDK's own scripts only name what is in ROM, and lie elsewhere on each machine.
        let mut scripts: Vec<_> =
            link.scripts.into_iter().filter(|it| it.starts_with(folder) && it.is_file()).collect();
        if scripts.is_empty() {
            let usual = ["memory.ld", "sections.ld"]
                .map(|it| folder.join("esp-idf/esp_system/ld").join(it));
            scripts.extend(usual.into_iter().filter(|it| it.is_file()));
        }
        let map = link.map.or(Some(elf.with_extension("map")).filter(|it| it.is_file()));
        let link = LinkInputs { folder: folder.into(), scripts, map, ..LinkInputs::default() };
        Some(Found { name: None, build, link })
    }

    /// The bootloader and the programs for a coprocessor are built beside the application.
    fn is_sdk_helper(&self, elf: &Path) -> Option<bool> {
        let description = Description::around(elf)?;
        Some(paths::join(&description.folder, &description.app_elf) != elf)
    }
}

impl Description {
    /// The outermost one, since the bootloader's folder has its own.
    fn around(path: &Path) -> Option<Self> {
        let read = |folder: &Path| {
            let text = files::read_text(&folder.join(DESCRIPTION))?;
            Some(Self { folder: folder.into(), ..serde_json::from_str(&text).ok()? })
        };
        path.ancestors().filter_map(read).last()
    }

    /// idf.py works only in a shell that was set up for it, so `init` does not try this.
    fn build(&self) -> Build {
        // A build in a container knows the project by another path.
        let project = Some(paths::portable(&self.project_path)).filter(|it| !it.has_root());
        let project = project.unwrap_or_else(|| paths::folder(&self.folder).into());
        let mut command = words(&["idf.py"]);
        if project != Path::new("") {
            command.extend(words(&["-C", &paths::spelled(&project)]));
        }
        if self.folder != project.join("build") {
            command.extend(words(&["-B", &paths::spelled(&self.folder)]));
        }
        // sdkconfig names the chip too, but is often not committed.
        command.push(format!("-DIDF_TARGET={}", self.target));
        let mut remarks = Vec::new();
        let cache = BuildFolder::read(&self.folder).map(|it| it.cache).unwrap_or_default();
        for entry in cache.iter().filter(|it| it.is_typed && !NOT_OPTIONS.contains(&&*it.name)) {
            let (name, value) = (&entry.name, &entry.value);
            if is_secret(name) {
                remarks.push(format!("Left out, as it may be a secret: -D{name}"));
            } else if name == "SDKCONFIG" && Path::new(value).has_root() {
                let file = paths::portable(value);
                command.push(format!(
                    "-D{name}={}",
                    paths::spelled(file.strip_prefix(&project).unwrap_or(&file))
                ));
            } else {
                command.push(format!("-D{name}={value}"));
            }
        }
        command.push("build".into());
        Build { remarks, is_left_to_the_gate: true, ..Build::of(&command) }
    }
}
