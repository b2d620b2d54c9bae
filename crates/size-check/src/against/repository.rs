//! The git repository that a budgets.toml lies in.

use std::path::{Path, PathBuf};

use anyhow::Result;
use size_check_base::{Problem, ShowPath};

use super::cargo_env;
use crate::git::git;
use crate::store::{CommitId, Store};
use crate::system::files::{self, resolved};

pub struct Repository {
    /// Canonical.
    pub checkout: PathBuf,
    /// The one that all of its worktrees share.
    pub git_folder: PathBuf,
    /// Today's budgets.toml, from the top of the checkout.
    pub config: PathBuf,
}

impl Repository {
    pub fn of(config: &Path) -> Result<Self> {
        let folder = files::or_here(config.parent().unwrap_or(Path::new("")));
        let answers = git(
            folder,
            &[&"rev-parse", &"--show-toplevel", &"--git-common-dir", &"--show-prefix"],
        )?;
        let mut answers = answers.lines().map(Path::new);
        let mut next = || answers.next().unwrap_or(Path::new(""));
        Ok(Self {
            checkout: resolved(next()),
            git_folder: resolved(&folder.join(next())),
            config: next().join(config.file_name().unwrap_or_default()),
        })
    }

    pub fn ignores_config(&self) -> bool {
        git(&self.checkout, &[&"check-ignore", &"--quiet", &"--", &self.config]).is_ok()
    }

    /// What git calls the file that `commit` has in the place of today's.
    pub fn config_at(&self, commit: &CommitId) -> String {
        format!("{}:{}", commit.hash, self.config.shown())
    }

    pub fn commit(&self, revision: &str) -> Result<CommitId> {
        let line = git(&self.checkout, &[&"rev-list", &"-1", &"--timestamp", &revision, &"--"])?;
        let (time, hash) = line.split_once(' ').unwrap_or_default();
        Ok(CommitId { hash: hash.to_owned(), time: time.parse()? })
    }

    /// None if the user has turned it off.
    pub fn open_store(&self) -> Result<Option<Store>, Problem> {
        Store::open(&self.git_folder, &self.checkout, &cargo_env::set_by_config(&self.checkout))
    }
}
