//! Paths as a committed file spells them: with `/`, and from the working directory where they can.

use std::path::{Path, PathBuf};

use size_check_base::join_source_path;

use crate::system::files;

/// `path` as seen from `folder`. The working directory itself is the empty path. What lies outside
/// the git checkout stays absolute, since no relative path to it would hold on another machine.
pub fn join(folder: &str, path: &str) -> String {
    let joined = join_source_path(&[folder, path]);
    if !Path::new(&joined).has_root() {
        return joined;
    }
    let here = here();
    let depth = files::depth_in_checkout(&here).unwrap_or(0);
    let inside = |path: &Path| from_ancestor(&here, depth, path);
    // A build may know the project by a path through a symbolic link.
    let resolved = || inside(&canonical(Path::new(&joined))?);
    inside(Path::new(&joined)).or_else(resolved).unwrap_or(joined)
}

/// The absolute `path` from the working directory, however far that is.
pub fn relative(path: &Path) -> String {
    from_ancestor(&here(), usize::MAX, path).unwrap_or_else(|| of(path))
}

fn from_ancestor(here: &Path, most_levels: usize, path: &Path) -> Option<String> {
    let mut ancestors = here.ancestors().enumerate().take(most_levels.saturating_add(1));
    ancestors.find_map(|(levels, ancestor)| {
        let below = path.strip_prefix(ancestor).ok()?;
        Some(join_source_path(&[&"../".repeat(levels), &below.to_string_lossy()]))
    })
}

pub fn of(path: &Path) -> String {
    join_source_path(&[&path.to_string_lossy()])
}

pub fn canonical(path: &Path) -> Option<PathBuf> {
    // Windows marks a canonical path in a way that no build system writes.
    Some(std::fs::canonicalize(path).ok()?.to_string_lossy().trim_start_matches(r"\\?\").into())
}

fn here() -> PathBuf {
    canonical(Path::new(".")).unwrap_or_default()
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

/// `path`, `path`'s folder, and so on up to the working directory.
pub fn upwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| folder(path)))
}

pub fn or_dot(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

pub fn is_file(path: &str) -> bool {
    Path::new(path).is_file()
}

/// Also by a link that leads nowhere.
pub fn is_taken(path: &str) -> bool {
    Path::new(path).symlink_metadata().is_ok()
}

/// The text of a file that a tool or an editor wrote, if it can be read.
pub fn read_text(path: &str) -> Option<String> {
    let bytes = files::map(Path::new(path)).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
