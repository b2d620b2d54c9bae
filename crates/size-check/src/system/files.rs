//! Reading and writing whole files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use memmap2::{Mmap, MmapMut};
use size_check_analysis::Pattern;
use size_check_base::{Problem, ShowPath, Size};
use tempfile::{NamedTempFile, PersistError};

const MAX_FILE_SIZE: Size = Size::mib(2048);

/// Maps the file, so that what is not looked at, such as megabytes of DWARF, is never read.
pub fn map(path: &Path) -> Result<Mmap, Problem> {
    try_map(path).map_err(|cause| cannot_read(path, &cause))
}

/// The text of a file that a tool or an editor wrote, if it can be read.
pub fn read_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&try_map(path).ok()?).trim_start_matches('\u{feff}').to_owned())
}

/// When the file was last written, if it exists.
pub fn date(path: &Path) -> Option<std::time::SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

/// The time by the file system's clock, which may lag behind ours.
pub fn now() -> std::time::SystemTime {
    let of_new_file = tempfile::tempfile().and_then(|file| file.metadata()?.modified());
    of_new_file.unwrap_or_else(|_| std::time::SystemTime::now())
}

/// Enough of a script for its reader to accept it, or to refuse it as too long.
pub fn read_script(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = try_map(path)?;
    Ok(bytes[..bytes.len().min(2 * size_check_linker::MAX_SCRIPT_BYTES)].to_vec())
}

fn try_map(path: &Path) -> io::Result<Mmap> {
    // Opening a pipe would wait for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if Size(metadata.len()) > MAX_FILE_SIZE {
        return Err(io::Error::other(format!("it is larger than the limit of {MAX_FILE_SIZE}")));
    }
    let file = File::open(path)?;
    // SAFETY: the map is read-only and is dropped before the next build starts. Another process
    // could still truncate the file, which would end this one with SIGBUS.
    #[expect(unsafe_code)]
    unsafe {
        Mmap::map(&file)
    }
}

pub fn cannot_read(path: &Path, cause: &io::Error) -> Problem {
    Problem::new(format!("cannot read `{}`: {cause}", path.shown()))
}

/// Replaces the file whole or not at all. A link keeps pointing at it, and it keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    write_whole(path, bytes, |file, path| file.persist(path))
}

/// The same for a new file: it fails where one exists.
pub fn create_atomically(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    write_whole(path, bytes, |file, path| file.persist_noclobber(path))
}

fn write_whole(
    path: &Path,
    bytes: &[u8],
    move_into_place: fn(NamedTempFile, &Path) -> Result<File, PersistError>,
) -> Result<(), Problem> {
    let write = || -> anyhow::Result<()> {
        let path = canonical(path).unwrap_or(path.to_owned());
        let old = fs::metadata(&path).ok();
        anyhow::ensure!(old.as_ref().is_none_or(|old| old.is_file()), "it is not a regular file");
        let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
        fs::create_dir_all(&folder)?;
        // `create_new` gives the usual permissions, where tempfile's own are for the owner alone.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(old) = old {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_data()?;
        move_into_place(file, &path).map_err(|failure| failure.error)?;
        Ok(())
    };
    let written = write().with_context(|| format!("cannot write `{}`", path.shown()));
    written.map_err(|error| Problem::new(format!("{error:#}")))
}

/// How many folders `folder`, which is absolute, lies below the top of its git checkout.
pub fn depth_in_checkout(folder: &Path) -> Option<usize> {
    folder.ancestors().position(|ancestor| ancestor.join(".git").exists())
}

/// `folder`, in which the empty path is the working directory.
pub fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// A copy of `file` that no later write to it can change.
pub fn detach(file: &[u8]) -> Result<Mmap, Problem> {
    let copy = MmapMut::map_anon(file.len()).and_then(|mut copy| {
        copy.copy_from_slice(file);
        copy.make_read_only()
    });
    copy.map_err(|cause| Problem::new(format!("cannot keep a build's output in memory: {cause}")))
}

/// Such a copy of the file at `path`, if it can be read.
pub fn copy(path: &Path) -> Option<Mmap> {
    detach(&try_map(path).ok()?).ok()
}

/// `path` from the working directory, where it lies inside that.
pub fn shortened(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}

/// `path` made absolute and with its links followed. Windows would start it with `\\?\`, which
/// git and build systems do not take.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    #[expect(clippy::disallowed_methods)]
    let path = fs::canonicalize(or_here(path.as_ref()))?;
    Ok(match path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(rest) => {
            rest.strip_prefix(r"UNC\").map_or(rest.into(), |it| format!(r"\\{it}").into())
        }
        None => path,
    })
}

/// The files that `path` stands for, since no shell of Windows expands `*` and `?` in a file's name.
pub fn matching(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if !name.contains(['*', '?']) || path.exists() {
        return vec![path.to_owned()];
    }
    let (pattern, folder) = (Pattern::new(name), path.with_file_name(""));
    let names =
        fs::read_dir(or_here(&folder)).into_iter().flatten().flatten().map(|it| it.file_name());
    let names = names.filter(|name| pattern.matches(&name.to_string_lossy()));
    let mut found: Vec<_> = names.map(|name| folder.join(name)).collect();
    found.sort();
    // The error for a missing file then names the pattern.
    if found.is_empty() { vec![path.to_owned()] } else { found }
}

/// `path` made absolute and with its links followed, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in std::path::absolute(or_here(path)).unwrap_or(path.to_owned()).components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            _ => real.push(part),
        }
        // A link to what is not built yet cannot be made canonical.
        if let Ok(target) = fs::read_link(&real) {
            real = canonical(&real).unwrap_or_else(|_| real.with_file_name(target));
        }
    }
    canonical(&real).unwrap_or(real)
}
