//! What size-check asks of a build system. `known.rs` lists those that answer.

use std::path::{Path, PathBuf};

use size_check_base::Problem;

use super::link_command::LinkInputs;
use super::survey::Survey;

/// More programs than this are a collection of examples or tests, from which the user must pick.
pub const MOST_IMAGES: usize = 12;

/// Each method's default says that the project does not use this system.
pub trait BuildSystem {
    /// The programs of the project, for a system that tells the gate where each ELF is.
    fn programs(&self, _: &Request, _: &Survey) -> Result<Vec<(String, Found)>, Problem> {
        Ok(Vec::new())
    }

    /// What to run in a project that has no ELF yet.
    fn first_builds(&self, _: &Request, _: &Survey) -> Result<Option<Vec<Build>>, Problem> {
        Ok(None)
    }

    /// How it builds and links `elf`, which is one of the request's.
    fn find(&self, _elf: &Path, _: &Request) -> Option<Found> {
        None
    }

    /// Whether the request's command is known to link `elf`.
    fn is_linked_by_command(&self, _elf: &Path, _: &Request) -> bool {
        false
    }

    /// Whether `elf` is a helper that an SDK builds for itself. False says that it is the firmware.
    fn is_sdk_helper(&self, _elf: &Path) -> Option<bool> {
        None
    }

    /// The rules that it generated in `folder`, which spell out every output. The gate asks this,
    /// so it must only read files.
    fn generated_rules(&self, _folder: &Path) -> Option<String> {
        None
    }
}

/// What `init` is asked to set up.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Empty until they are named or found.
    pub elfs: &'a [PathBuf],
    /// Empty unless the user gave the build command.
    pub command: &'a [String],
    pub may_build: bool,
}

#[derive(Default)]
pub struct Found {
    /// For the image, where the ELF's name says nothing.
    pub name: Option<String>,
    pub build: Build,
    pub link: LinkInputs,
}

/// The `build` of budgets.toml.
#[derive(Clone, Default, PartialEq)]
pub struct Build {
    pub commands: Vec<Vec<String>>,
    /// Empty for the working directory.
    pub folder: PathBuf,
    /// Comments for the user, to be written above it.
    pub remarks: Vec<String>,
    /// A file of the user's settings that the commands may rewrite, such as CMakeCache.txt.
    pub settings: Option<PathBuf>,
    /// Whether `init` must measure what is there, and not run the commands.
    pub is_left_to_the_gate: bool,
}

impl Build {
    pub fn of(command: &[impl ToString]) -> Self {
        Self { commands: vec![words(command)], ..Self::default() }
    }
}

pub fn words(words: &[impl ToString]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

/// The refusal to guess among `candidates`.
pub fn cannot_choose(what: &str, candidates: &[impl AsRef<Path>], help: String) -> Problem {
    const MOST_LISTED: usize = 30;
    let listed = candidates.iter().take(MOST_LISTED).map(|it| it.as_ref().to_string_lossy());
    let listed: Vec<_> = listed.collect();
    let rest = match candidates.len() - listed.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Problem::new(format!("cannot choose {what}: `{}`{rest}", listed.join("`, `"))).help(help)
}
