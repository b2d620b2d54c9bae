//! One walk through the working directory, for the files that `init` goes by.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use size_check_elf::Elf;

use super::paths;
use crate::system::files;
use crate::system::terminal::tell;

/// Stops a run in a home folder from reading the whole disk.
const MOST_ENTRIES: usize = 500_000;
const SCRIPT_EXTENSIONS: &[&str] = &["ld", "lds", "x", "ldscript"];
const ELF_EXTENSIONS: &[&str] = &["elf", "axf", "out", ""];

/// Each list has the shallowest first.
#[derive(Default)]
pub struct Survey {
    pub firmware: Vec<String>,
    /// Programs for an operating system, which beside firmware are the build's own tools.
    pub hosted: Vec<String>,
    pub scripts: Vec<String>,
    pub manifests: Vec<String>,
    /// The folders that CMake has configured.
    pub cmake_builds: Vec<String>,
}

impl Survey {
    pub fn take() -> Self {
        let mut survey = Self::default();
        let mut folders = VecDeque::from([String::new()]);
        let mut seen = 0;
        while let Some(folder) = folders.pop_front() {
            let Ok(entries) = fs::read_dir(paths::or_dot(&folder)) else { continue };
            let mut entries: Vec<_> = entries.flatten().collect();
            entries.sort_by_key(|entry| entry.file_name());
            seen += entries.len();
            if seen > MOST_ENTRIES {
                tell(&format!("note: looked at only the first {MOST_ENTRIES} files"));
                break;
            }
            for entry in entries {
                let path = paths::join(&folder, &entry.file_name().to_string_lossy());
                // A link to a folder is not followed: it may lead in a circle.
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => folders.extend(is_searched(&path).then_some(path)),
                    Ok(kind) => survey.add(path, kind.is_symlink()),
                    Err(_) => {}
                }
            }
        }
        survey
    }

    fn add(&mut self, path: String, is_link: bool) {
        let extension = Path::new(&path).extension().unwrap_or_default().to_ascii_lowercase();
        let has_one_of = |known: &[&str]| known.iter().any(|known| extension == *known);
        match paths::file_name(&path) {
            "Cargo.toml" => self.manifests.push(path),
            "CMakeCache.txt" => self.cmake_builds.push(paths::folder(&path).to_owned()),
            _ if has_one_of(SCRIPT_EXTENSIONS) => self.scripts.push(path),
            _ if has_one_of(ELF_EXTENSIONS) && !is_link => match is_hosted(&path) {
                Some(true) => self.hosted.push(path),
                Some(false) => self.firmware.push(path),
                None => {}
            },
            _ => {}
        }
    }
}

/// None for a file that is no linked ELF.
pub fn is_hosted(path: &str) -> Option<bool> {
    Some(Elf::parse(&files::map(Path::new(path)).ok()?).ok()?.is_hosted())
}

fn is_searched(folder: &str) -> bool {
    match paths::file_name(folder) {
        // PlatformIO builds there.
        ".pio" => true,
        // CMake keeps its compiler tests there.
        "CMakeFiles" | "node_modules" => false,
        name => !name.starts_with('.') && !is_cargo_target(folder),
    }
}

/// Meson marks its build folder as a cache too, so the tag's text decides.
pub fn is_cargo_target(folder: &str) -> bool {
    let tag = paths::read_text(&paths::join(folder, "CACHEDIR.TAG"));
    tag.is_some_and(|tag| tag.contains("cargo"))
        || paths::is_file(&paths::join(folder, ".rustc_info.json"))
}
