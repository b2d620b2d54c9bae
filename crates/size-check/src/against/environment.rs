//! The variables that would lead the base's build back into the user's checkout.

use std::path::{Path, PathBuf};

/// Each variable that names a path in `repository`, as an SDK's or `GITHUB_WORKSPACE` does, with the
/// same path in `worktree`. What the base lacks, such as a downloaded toolchain, stays where it is.
pub fn redirected(repository: &Path, worktree: &Path) -> Vec<(String, String)> {
    let Ok(repository) = std::fs::canonicalize(repository) else { return Vec::new() };
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        // A tool's home holds its caches, and each command gets a `PWD` of its own.
        let name = name.into_string().ok().filter(|it| !it.ends_with("HOME") && it != "PWD")?;
        let path = Path::new(&value).is_absolute().then(|| std::fs::canonicalize(&value))?.ok()?;
        let inside = path.strip_prefix(&repository).ok()?;
        let moved: PathBuf = worktree.components().chain(inside.components()).collect();
        moved.exists().then_some((name, moved.to_str()?.to_owned()))
    });
    variables.collect()
}
