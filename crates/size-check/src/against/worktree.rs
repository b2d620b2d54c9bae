//! A temporary checkout of one commit, with its submodules.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Repository;
use crate::build::survey::is_cargo_target;
use crate::git::{self, git};
use crate::system::files;

/// In git's record of a worktree of ours. It names the temporary folder, and is locked for as long
/// as the run lives.
const MARKER: &str = "size-check";

pub struct Worktree {
    pub path: PathBuf,
    /// Git's record of it, under `.git/worktrees`.
    record: PathBuf,
    marker: Option<File>,
    /// Outside the repository, whose `.cargo/config.toml` would apply to a build below it.
    folder: TempDir,
}

impl Worktree {
    pub fn add(repository: &Repository, commit: &str) -> Result<Self> {
        let checkout = &*repository.checkout;
        clear_abandoned(&repository.git_folder);
        let folder = temporary_parent(checkout).context("cannot make a temporary folder")?;
        let path = folder.path().join(checkout.file_name().unwrap_or("base".as_ref()));
        git(
            checkout,
            &[&"worktree", &"add", &"-q", &"--no-checkout", &"--detach", &path, &commit],
        )?;
        let record = PathBuf::from(git(&path, &[&"rev-parse", &"--absolute-git-dir"])?);
        let mut worktree = Self { path, record, marker: None, folder };

        let marker = worktree.marker.insert(lock(&worktree.record.join(MARKER))?);
        marker.write_all(worktree.folder.path().as_os_str().as_encoded_bytes())?;
        worktree.fill(repository, commit)?;
        Ok(worktree)
    }

    /// Leaves nothing of the last commit or of its build, since make does not notice every change.
    /// Only cargo's target folders stay, for the downloaded crates in them. Returns whether one did.
    pub fn switch(&self, repository: &Repository, commit: &str) -> Result<bool> {
        // What an older build script has left in its output folder could be linked in.
        let scripts: git::Arguments = &[&"diff-tree", &"-r", &"HEAD", &commit, &"--", &"*build.rs"];
        let keeps_targets = git(&self.path, scripts)?.is_empty();
        let has_kept = empty(&self.path, &self.path.join(".git"), keeps_targets)?;
        fs::remove_file(self.record.join("index")).ok();
        git(&self.path, &[&"update-ref", &"--no-deref", &"HEAD", &commit])?;
        self.fill(repository, commit)?;
        Ok(has_kept)
    }

    fn fill(&self, repository: &Repository, commit: &str) -> Result<()> {
        check_out(&self.record, &self.record.join("index"), &self.path, commit)?;
        fill_submodules(&repository.checkout, &repository.git_folder, &self.path)
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        fs::remove_dir_all(self.folder.path()).ok();
        self.marker = None;
        remove_record(&self.record);
    }
}

/// Removes all that is in `folder` but `spared`. Returns whether a target folder was kept too.
fn empty(folder: &Path, spared: &Path, keeps_targets: bool) -> io::Result<bool> {
    let mut has_kept = false;
    for entry in fs::read_dir(folder)? {
        let (kind, path) = entry.and_then(|entry| Ok((entry.file_type()?, entry.path())))?;
        if path == spared {
            continue;
        } else if !kind.is_dir() {
            fs::remove_file(path)?;
        } else if (keeps_targets && is_cargo_target(&path)) || empty(&path, spared, keeps_targets)?
        {
            has_kept = true;
        } else {
            fs::remove_dir(path)?;
        }
    }
    Ok(has_kept)
}

fn remove_record(record: &Path) {
    fs::remove_dir_all(record).ok();
    // As git does; this fails while other worktrees exist.
    record.parent().map(fs::remove_dir);
}

/// Where the checkout's own path is long enough, the base's gets the same length. Paths that end up
/// in the firmware, as by `__FILE__`, then cost both builds the same.
fn temporary_parent(checkout: &Path) -> io::Result<TempDir> {
    let temporary = files::canonical(std::env::temp_dir())?;
    let length = |path: &Path| path.as_os_str().len();
    let room = checkout.parent().map_or(0, length).saturating_sub(length(&temporary) + 1);
    let room = if (2..=255).contains(&room) { room } else { 17 };
    let random = room.min(6);
    let prefix: String = "size-check-".chars().cycle().take(room - random).collect();
    tempfile::Builder::new().prefix(&prefix).rand_bytes(random).tempdir_in(temporary)
}

/// Removes the worktrees of runs that were killed.
pub fn clear_abandoned(git_folder: &Path) {
    for record in fs::read_dir(git_folder.join("worktrees")).into_iter().flatten().flatten() {
        let (record, marker) = (record.path(), record.path().join(MARKER));
        let Ok(folder) = fs::read_to_string(&marker).map(PathBuf::from) else { continue };
        let link = fs::read_to_string(record.join("gitdir")).unwrap_or_default();
        let worktree = files::canonical(record.join(link.trim_end()));
        // An empty marker is about to be locked. A worktree that the user has moved is theirs.
        let is_ours = folder.is_absolute() && worktree.iter().all(|it| it.starts_with(&folder));
        if is_ours && lock(&marker).is_ok() {
            worktree.and_then(|_| fs::remove_dir_all(folder)).ok();
            remove_record(&record);
        }
    }
}

/// Fails while another process holds the file. The system lets go of it when its holder dies.
fn lock(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
    let file = options.append(true).create(true).open(path)?;
    #[cfg(unix)]
    rustix::fs::flock(&file, rustix::fs::FlockOperation::NonBlockingLockExclusive)?;
    Ok(file)
}

/// Writes the files of `commit` through the user's own repository, which has their filters, and
/// fetches what a partial clone lacks.
fn check_out(git_folder: &Path, index: &Path, target: &Path, commit: &str) -> Result<()> {
    // With `ignoreStat`, git in the base's build takes the files for clean although their dates are
    // changed, and does not read them to find out.
    let settings = ["-c", "core.ignoreStat=true", "-c", "core.splitIndex=false"];
    let mut command = git::command(target, &[&"--git-dir", &git_folder, &"--work-tree", &target]);
    command.args(settings).args(["read-tree", "-u", "--reset", "--no-recurse-submodules", commit]);
    git::run(command.env("GIT_INDEX_FILE", index), "").map(drop)
}

/// Makes each submodule of `worktree` a repository that borrows the user's objects. A linked
/// worktree would not do: `git submodule update` in the build would rewrite the user's settings.
fn fill_submodules(users_tree: &Path, git_folder: &Path, worktree: &Path) -> Result<()> {
    let entries = git(worktree, &[&"ls-files", &"--stage", &"-z"])?;
    let links = entries.split('\0').filter_map(|entry| entry.strip_prefix("160000 "));
    for (details, path) in links.filter_map(|link| link.split_once('\t')) {
        let commit = details.split(' ').next().unwrap_or(details);
        let (own, target) = (users_tree.join(path), worktree.join(path));
        let source = match own.join(".git").exists() {
            true => own.join(git(&own, &[&"rev-parse", &"--git-common-dir"])?),
            // Git keeps the objects of a submodule that has since been moved or removed, by name.
            false => match submodule_name(worktree, path) {
                Some(name) => git_folder.join("modules").join(name),
                None => continue,
            },
        };
        if !source.is_dir() {
            // The user builds without it too.
            continue;
        }
        let format = if commit.len() == 64 { "sha256" } else { "sha1" };
        git(worktree, &[&"init", &"-q", &format!("--object-format={format}"), &target])?;
        let objects = source.join("objects").to_string_lossy().into_owned();
        fs::write(target.join(".git/objects/info/alternates"), objects)?;
        fs::copy(source.join("shallow"), target.join(".git/shallow")).ok();
        check_out(&source, &target.join(".git/index"), &target, commit).with_context(|| {
            format!(
                "submodule `{path}` lacks the base's commit; fetch it with \
                 `git fetch origin {commit}` in that folder"
            )
        })?;
        // `git describe` in the build needs the tags.
        let mut list = git::command(&target, &[&"--git-dir", &source, &"--work-tree", &target]);
        list.args(["for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"]);
        let updates = format!("update HEAD {commit}\n{}", git::run(&mut list, "")?);
        let mut update = git::command(&target, &[&"update-ref", &"--no-deref", &"--stdin"]);
        git::run(&mut update, &(updates.trim_end().to_owned() + "\n"))?;
        fill_submodules(&own, &source, &target)?;
    }
    Ok(())
}

fn submodule_name(worktree: &Path, path: &str) -> Option<String> {
    let pattern = r"^submodule\..*\.path$";
    let paths =
        git(worktree, &[&"config", &"-z", &"-f", &".gitmodules", &"--get-regexp", &pattern]);
    let paths = paths.ok()?;
    let (key, _) =
        paths.split('\0').filter_map(|it| it.split_once('\n')).find(|it| it.1 == path)?;
    Some(key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned())
}
