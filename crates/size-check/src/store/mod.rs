//! The store of measured commits. docs/history.md has its rules.
//!
//! A stale figure is worse than a slow one, so a [`Record`] is found only under the same commit,
//! image and [`Setting`], and is used only while its [`inputs`] are as they were. The files are in
//! [`folder`]. Whatever goes wrong with one of them is a miss, and never an error.

mod folder;
pub mod inputs;
mod noise;
mod setting;
mod tags;
pub mod travel;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_budget::stored::{Digest, Inputs, Record, SettingParts, Unusable};

pub use folder::Folder;
pub use noise::is_ci_noise;
pub use setting::Setting;
use tags::Tags;

pub struct Store {
    pub folder: Folder,
    pub setting: Setting,
    checkout: PathBuf,
    tags: OnceCell<Tags>,
    /// Many commits share one list of inputs, which is checked once.
    checked: RefCell<HashMap<Digest, Result<(), Miss>>>,
}

/// A commit, and when it was made.
#[derive(Clone)]
pub struct CommitId {
    pub hash: String,
    /// In seconds since 1970.
    pub time: i64,
}

/// Why a record cannot be used.
#[derive(Clone, PartialEq)]
pub enum Miss {
    Absent,
    Unusable(Unusable),
    /// With what has changed.
    Changed(String),
}

impl Store {
    /// None if the user has turned it off. `checkout` is canonical. `left_out` names the variables
    /// that a base's build does not inherit.
    pub fn open(
        git_folder: &Path,
        checkout: &Path,
        left_out: &[String],
    ) -> Result<Option<Self>, Problem> {
        Ok(Folder::locate(git_folder)?.map(|folder| Self {
            folder,
            setting: Setting::take(checkout, left_out),
            checkout: checkout.to_owned(),
            tags: OnceCell::new(),
            checked: RefCell::default(),
        }))
    }

    /// `subject` stands for the image and how it is built.
    pub fn find(&self, commit: &CommitId, subject: Digest) -> Result<Record, Miss> {
        let record: Record = self.folder.get(&self.name(commit, subject))?;
        let own_path = record.result.as_ref().ok().and_then(|it| it.own_path);
        if own_path.is_some_and(|it| it.checkout_length != self.checkout.as_os_str().len()) {
            return Err(Miss::Changed("the length of the checkout's path".into()));
        }
        if record.tags.is_some_and(|tags| tags != self.tags_of(commit)) {
            return Err(Miss::Changed("the repository's tags".into()));
        }
        let check = || {
            let inputs: Inputs = self.folder.get(&record.inputs.to_string())?;
            inputs::check(&inputs, &self.setting).map_err(Miss::Changed)
        };
        self.checked.borrow_mut().entry(record.inputs).or_insert_with(check).clone()?;
        Ok(record)
    }

    /// For a record that is absent: how the setting of the nearest one for this commit differs.
    pub fn nearest(&self, commit: &CommitId, subject: Digest) -> Option<Miss> {
        let prefix = format!("{}-", Digest::of(&(&commit.hash, subject)));
        let differences = self.folder.names().into_iter().filter_map(|name| {
            let setting = name.strip_prefix(&prefix)?.split('.').next()?;
            Some(self.setting.differences(&self.folder.get::<SettingParts>(setting).ok()?))
        });
        let nearest = differences.min_by_key(Vec::len)?;
        let (named, rest) = nearest.split_at(nearest.len().min(4));
        Some(Miss::Changed(match (named.join(", "), rest.len()) {
            (_, 0) if named.is_empty() => "the environment".into(),
            (named, 0) => named,
            (named, more) => format!("{named} and {more} more"),
        }))
    }

    /// The files that `record` names must be stored already.
    pub fn keep(&self, commit: &CommitId, subject: Digest, record: &Record) {
        self.folder.put_once(&self.setting.digest.to_string(), &self.setting.parts);
        self.folder.put(&self.name(commit, subject), record);
    }

    pub fn keep_inputs(&self, inputs: &Inputs) -> Digest {
        let digest = Digest::of(inputs);
        self.folder.put_once(&digest.to_string(), inputs);
        self.checked.borrow_mut().remove(&digest);
        digest
    }

    pub fn tags_of(&self, commit: &CommitId) -> Digest {
        self.tags.get_or_init(|| Tags::list(&self.checkout)).up_to(commit.time)
    }

    fn name(&self, commit: &CommitId, subject: Digest) -> String {
        format!("{}-{}", Digest::of(&(&commit.hash, subject)), self.setting.digest)
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => write!(f, "the store lacks it"),
            Self::Unusable(Unusable::Damaged) => write!(f, "its entry in the store is damaged"),
            Self::Unusable(Unusable::Format(format)) => {
                write!(f, "its entry in the store has format {format}")
            }
            Self::Changed(what) => write!(f, "since it was stored, this has changed: {what}"),
        }
    }
}
