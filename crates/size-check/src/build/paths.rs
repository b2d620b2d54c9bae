//! Paths as a committed file holds them: from the working directory, which is the empty path.

use std::path::{Path, PathBuf};

use size_check_base::{ShowPath, join_source_path};

use crate::system::files;

/// `path` as seen from `folder`. What lies outside the git checkout stays absolute, since no
/// relative path to it would hold on another machine.
pub fn join(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let parts = [folder, path.as_ref()].map(Path::to_string_lossy);
    let joined = PathBuf::from(join_source_path(&[&parts[0], &parts[1]]));
    if !joined.has_root() {
        return joined;
    }
    let depth = files::depth_in_checkout(&here()).unwrap_or(0);
    // A build may know the project by a path through a symbolic link.
    let resolved = || relative(&files::canonical(&joined).ok()?, depth);
    relative(&joined, depth).or_else(resolved).unwrap_or(joined)
}

pub fn portable(path: impl AsRef<Path>) -> PathBuf {
    join(Path::new(""), path)
}

/// The absolute `path` from the working directory, if that takes at most `most_levels` of `..`.
pub fn relative(path: &Path, most_levels: usize) -> Option<PathBuf> {
    let here = here();
    let mut ancestors = here.ancestors().zip(0..=most_levels);
    ancestors.find_map(|(ancestor, levels)| {
        Some(join("../".repeat(levels).as_ref(), path.strip_prefix(ancestor).ok()?))
    })
}

/// `path` for a command or for budgets.toml, with `/` on every system.
pub fn spelled(path: &Path) -> String {
    files::or_here(path).shown()
}

fn here() -> PathBuf {
    files::canonical("").unwrap_or_default()
}

pub fn has_extension(path: &Path, among: &[&str]) -> bool {
    among.iter().any(|it| path.extension().unwrap_or_default().eq_ignore_ascii_case(it))
}

/// Each value of `option` among the `words` of a command: joined to it, or in the next word.
pub fn option_values<'w>(words: &'w [String], option: &str) -> impl Iterator<Item = &'w str> {
    words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(option)? {
        "" => words.get(index + 1).map(String::as_str),
        joined if option.starts_with("--") => joined.strip_prefix('='),
        joined => Some(joined.trim_start_matches('=')),
    })
}

pub fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}
