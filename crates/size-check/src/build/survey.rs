//! Walks through a project for the files that tell how it is built.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use size_check_elf::Elf;
use size_check_linker::MapFile;

use super::paths;
use super::paths::has_extension;
use crate::system::files;
use crate::system::terminal::tell;

/// Stops a run in a home folder from reading the whole disk.
const MOST_FILES: usize = 500_000;

/// The files of the working directory, the shallowest first.
pub struct Survey {
    files: Vec<PathBuf>,
    pub firmware: Vec<PathBuf>,
    /// Programs for an operating system. Beside firmware, these are the build's own tools.
    pub hosted: Vec<PathBuf>,
}

impl Survey {
    pub fn take() -> Self {
        let files: Vec<_> = walk(&[Path::new("")]).take(MOST_FILES).collect();
        if files.len() == MOST_FILES {
            tell(&format!("note: looked at only the first {MOST_FILES} files"));
        }
        let (mut firmware, mut hosted) = (Vec::new(), Vec::new());
        for path in files.iter().filter(|path| may_be_elf(path) && !path.is_symlink()) {
            match ask_elf(path, |elf| elf.is_hosted()) {
                Some(true) => hosted.push(path.clone()),
                Some(false) => firmware.push(path.clone()),
                None => {}
            }
        }
        Self { files, firmware, hosted }
    }

    pub fn scripts(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|path| has_extension(path, &["ld", "lds", "x", "ldscript"]))
    }

    pub fn folders_with(&self, name: &str) -> Vec<&Path> {
        self.files.iter().filter(|path| path.ends_with(name)).map(|it| paths::folder(it)).collect()
    }
}

/// The files below `roots`, the shallowest first. It does not follow links to folders.
pub fn walk(roots: &[&Path]) -> impl Iterator<Item = PathBuf> + use<> {
    let mut folders: VecDeque<_> = roots.iter().map(|root| root.to_path_buf()).collect();
    let mut seen = HashSet::new();
    let files_of_next_folder = move || {
        let folder = folders.pop_front()?;
        let is_new = seen.insert(files::canonical(&folder).ok());
        let entries = fs::read_dir(files::or_here(&folder)).into_iter().filter(|_| is_new);
        let mut entries: Vec<_> = entries.flatten().flatten().collect();
        entries.sort_by_key(|entry| entry.file_name());
        let mut files = Vec::new();
        for entry in entries {
            let path = folder.strip_prefix(".").unwrap_or(&folder).join(entry.file_name());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders.extend(is_searched(&path).then_some(path)),
                _ => files.push(path),
            }
        }
        Some(files)
    };
    std::iter::from_fn(files_of_next_folder).flatten()
}

/// What lies directly in `folder`.
pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(files::or_here(folder)).into_iter().flatten().flatten();
    entries.map(|entry| folder.join(entry.file_name()))
}

pub fn may_be_elf(path: &Path) -> bool {
    has_extension(path, &["elf", "axf", "out", ""])
}

/// None for a file that is no linked ELF.
pub fn ask_elf<T>(path: &Path, question: impl FnOnce(&Elf) -> T) -> Option<T> {
    Some(question(&Elf::parse(&files::map(path).ok()?).ok()?))
}

pub fn is_hosted(path: &Path) -> bool {
    ask_elf(path, |elf| elf.is_hosted()) == Some(true)
}

/// Whether one link wrote both.
pub fn is_map_of(map_path: &Path, elf: &Path) -> bool {
    let Ok(bytes) = files::map(map_path) else { return false };
    let Ok(map) = MapFile::parse(map_path, &bytes) else { return false };
    let agrees = ask_elf(elf, |elf| {
        elf.loaded_sections().all(|(section, _)| {
            let in_elf = (section.run.start.value(), section.run.size().0);
            map.sections.iter().any(|it| it.name == section.name && (it.address, it.size) == in_elf)
        })
    });
    agrees == Some(true)
}

fn is_searched(folder: &Path) -> bool {
    match paths::name(folder) {
        // PlatformIO builds there.
        ".pio" => true,
        // CMake keeps its compiler tests there.
        "CMakeFiles" | "node_modules" => false,
        name => !name.starts_with('.') && !is_cargo_target(folder),
    }
}

/// Meson puts a CACHEDIR.TAG in its build folder too, so the tag's text decides.
pub fn is_cargo_target(folder: &Path) -> bool {
    files::read_text(&folder.join("CACHEDIR.TAG")).is_some_and(|tag| tag.contains("cargo"))
        || folder.join(".rustc_info.json").is_file()
}
