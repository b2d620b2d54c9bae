//! Copies the store to a git ref and back. The user pushes and fetches that ref.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use size_check_base::ShowPath;

use super::Folder;
use crate::git::{self, git};

pub const REF: &str = "refs/size-check/store";

/// The commit has no parent, so what the store has dropped leaves the repository too.
pub fn save(folder: &Folder, repository: &Path) -> Result<()> {
    let files: Vec<_> = folder.files().into_iter().filter(|it| !it.is_unfinished()).collect();
    let paths = files.iter().map(|file| format!("{}\n", folder.path.join(&file.name).shown()));
    let mut hash = git::command(repository, &[&"hash-object", &"-w", &"--no-filters"]);
    let blobs = git::run(hash.arg("--stdin-paths"), &paths.collect::<String>())?;
    let entries = blobs.lines().zip(&files);
    let entries = entries.map(|(blob, file)| format!("100644 blob {blob}\t{}\n", file.name));
    let tree = git::run(&mut git::command(repository, &[&"mktree"]), &entries.collect::<String>())?;

    let message = "The commits that size-check has measured";
    let mut commit = git::command(repository, &[&"commit-tree", &"--no-gpg-sign", &tree]);
    // A CI job often has no identity.
    for role in ["AUTHOR", "COMMITTER"] {
        commit.env(format!("GIT_{role}_NAME"), "size-check").env(format!("GIT_{role}_EMAIL"), "");
    }
    git(repository, &[&"update-ref", &REF, &git::run(&mut commit, message)?])?;
    Ok(())
}

/// Adds the ref's files that the folder lacks, and returns whether there is such a ref.
pub fn load(folder: &Folder, repository: &Path) -> Result<bool> {
    if git(repository, &[&"rev-parse", &"--quiet", &"--verify", &REF]).is_err() {
        return Ok(false);
    }
    let known: HashSet<_> = folder.names().into_iter().collect();
    let listed = git(repository, &[&"ls-tree", &"--full-tree", &"-z", &REF])?;
    let entries = listed.split('\0').filter_map(|it| it.strip_prefix("100644 blob "));
    let wanted: Vec<_> = (entries.filter_map(|entry| entry.split_once('\t')))
        .filter(|(_, name)| Folder::extension_of(name).is_some() && !known.contains(*name))
        .collect();
    // In parts, so that the whole store is never in memory.
    for part in wanted.chunks(200) {
        let blobs = git::blobs(repository, part.iter().map(|(blob, _)| *blob))?;
        for ((_, name), bytes) in part.iter().zip(blobs) {
            bytes.inspect(|bytes| folder.write_once(name, bytes));
        }
    }
    Ok(true)
}
