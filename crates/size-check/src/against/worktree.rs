//! A temporary checkout of one commit, with its submodules.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::git::git;

pub struct Worktree {
    repository: PathBuf,
    pub path: PathBuf,
    /// Outside the repository, whose `.cargo/config.toml` would apply to a build below it.
    _folder: TempDir,
}

impl Worktree {
    pub fn add(repository: &Path, commit: &str) -> Result<Self> {
        let folder =
            TempDir::with_prefix("size-check-").context("cannot make a temporary folder")?;
        let name = repository.file_name().unwrap_or("base".as_ref());
        let path = std::fs::canonicalize(folder.path())?.join(name);
        let worktree = Self { repository: repository.to_owned(), path, _folder: folder };
        git(repository, &[&"worktree", &"add", &"--quiet", &"--detach", &worktree.path, &commit])?;
        let git_folder = repository.join(git(repository, &[&"rev-parse", &"--git-common-dir"])?);
        fill_submodules(repository, &git_folder, &worktree.path)?;
        Ok(worktree)
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        // With the folder gone first, git does not balk at the submodules in it.
        std::fs::remove_dir_all(&self.path).ok();
        git(&self.repository, &[&"worktree", &"remove", &"--force", &self.path]).ok();
    }
}

/// Clones each submodule of `checkout` from the objects that the user already has.
fn fill_submodules(users_tree: &Path, git_folder: &Path, checkout: &Path) -> Result<()> {
    let entries = git(checkout, &[&"ls-files", &"--stage", &"-z"])?;
    let links = entries.split('\0').filter_map(|entry| entry.strip_prefix("160000 "));
    for (details, path) in links.filter_map(|link| link.split_once('\t')) {
        let commit = details.split(' ').next().unwrap_or(details);
        let own = users_tree.join(path);
        // Git keeps the objects of a submodule that has since been moved or removed, by its name.
        let kept = submodule_name(checkout, path).map(|name| git_folder.join("modules").join(name));
        let source = match kept.filter(|kept| kept.is_dir()) {
            _ if own.join(".git").exists() => {
                own.join(git(&own, &[&"rev-parse", &"--git-common-dir"])?)
            }
            Some(kept) => kept,
            // The user builds without it too.
            None => continue,
        };
        let target = checkout.join(path);
        git(checkout, &[&"init", &"--quiet", &target])?;
        // Unlike `clone --shared`, this also works where the submodule is a shallow clone.
        let objects = source.join("objects").to_string_lossy().into_owned();
        std::fs::write(target.join(".git/objects/info/alternates"), objects)?;
        std::fs::copy(source.join("shallow"), target.join(".git/shallow")).ok();
        git(&target, &[&"checkout", &"--quiet", &"--detach", &commit]).map_err(|_| {
            anyhow::anyhow!(
                "submodule `{path}` lacks the base's commit; fetch it with \
                 `git fetch origin {commit}` in that folder"
            )
        })?;
        fill_submodules(&own, &source, &target)?;
    }
    Ok(())
}

fn submodule_name(checkout: &Path, path: &str) -> Option<String> {
    let pattern = r"^submodule\..*\.path$";
    let paths =
        git(checkout, &[&"config", &"-z", &"-f", &".gitmodules", &"--get-regexp", &pattern]);
    let paths = paths.ok()?;
    let (key, _) =
        paths.split('\0').filter_map(|it| it.split_once('\n')).find(|it| it.1 == path)?;
    Some(key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned())
}
