//! Runs an image's build commands, and knows the build systems: see `system.rs` for their trait.

pub mod cargo;
mod cmake;
pub mod known;
pub mod link_command;
mod make;
mod ninja;
mod overflow;
pub mod paths;
mod platformio;
mod process;
mod program;
mod progress;
mod recipe;
pub mod shell;
pub mod stale;
pub mod survey;
pub mod system;
pub mod tryout;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_linker::Script;

use crate::system::files;
use cargo::CargoBuild;
pub use overflow::FailedLink;
use overflow::{Step, Witness};
use process::run;
pub use progress::{Listener, Progress};

/// A git hook sets these for its own repository, and they would aim other commands at its index.
pub const REPOSITORY_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// What rustup and `cargo run` set for the xtask. Left in place, they would override the
/// firmware's own rust-toolchain file.
pub const TOOLCHAIN_VARIABLES: &[&str] =
    &["RUSTUP_TOOLCHAIN", "RUSTUP_TOOLCHAIN_SOURCE", "CARGO", "RUSTC", "RUSTDOC"];

const TARGET_VARIABLES: &[&str] =
    &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// Where a build of the merge base runs, and how its environment differs from ours.
pub struct BaseBuild {
    pub worktree: PathBuf,
    /// A variable with no value is removed.
    pub variables: Vec<(String, Option<String>)>,
    pub listener: Option<Listener>,
}

pub enum Built {
    /// With what the last cargo build among the commands reported, if there was one.
    Whole(Option<CargoBuild>),
    /// It stopped at this link.
    UpTo(FailedLink),
}

impl Built {
    pub fn whole(self) -> Result<Option<CargoBuild>, Problem> {
        match self {
            Self::Whole(cargo) => Ok(cargo),
            Self::UpTo(link) => Err(link.problem),
        }
    }
}

/// `script` reads the image's scripts, and is called only if its link fails.
pub fn build(
    config: &ImageConfig,
    base: Option<&BaseBuild>,
    progress: &Progress,
    script: &dyn Fn() -> Option<Script>,
) -> Result<Built, Problem> {
    let mut last_cargo_build = None;
    let command = |words: &[String]| command(config, base, words);
    if !config.build.is_empty() {
        progress.next_image();
    }
    for step in &config.build {
        let words = &step.value;
        let failed = |cause: String| {
            Problem::new(format!(
                "the build of image `{}` failed: `{}` {cause}",
                config.name,
                words.join(" ")
            ))
            .at(step.excerpt())
        };
        let whose = if base.is_some() { "the base of " } else { "" };
        progress.building(&format!("{whose}{}", config.name), words);
        let with_messages = cargo::with_json_messages(words);
        let as_run = with_messages.as_ref().unwrap_or(words);
        let mut messages = CargoBuild::default();
        let mut witness = Witness::before_step(config);
        let mut on_line = |line: &str| {
            if with_messages.is_none() || !messages.read_message(line) {
                progress.print_of(&config.name, line);
                witness.hear(line);
            }
        };
        let status = run(command(as_run), &mut on_line);
        let status = status.map_err(|cause| {
            failed(format!("could not be started in `{}`: {cause}", folder(config).shown()))
        })?;
        if !status.success() {
            let step = Step { words: as_run, command: &command, progress, script };
            let link = witness.examine(&step, failed(format!("ended with {status}")))?;
            return Ok(Built::UpTo(link));
        }
        if with_messages.is_some() {
            let located =
                command(&cargo::locate_workspace(words)).stderr(Stdio::inherit()).output();
            let manifest = located.ok().filter(|output| output.status.success());
            let manifest = manifest
                .ok_or_else(|| failed("ran, but cargo cannot locate its workspace".into()))?;
            messages.set_workspace(String::from_utf8_lossy(&manifest.stdout).trim());
            last_cargo_build = Some(messages);
        }
    }
    Ok(Built::Whole(last_cargo_build))
}

fn folder(config: &ImageConfig) -> &Path {
    files::or_here(config.build_dir.as_ref().unwrap_or(&config.folder))
}

fn command(config: &ImageConfig, base: Option<&BaseBuild>, words: &[String]) -> Command {
    let folder = folder(config);
    let search_path = config.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let mut command = Command::new(program::find(&words[0], folder, search_path.map(|it| &*it.1)));
    command.args(&words[1..]).current_dir(folder).stdin(Stdio::null());
    for (name, value) in base.iter().flat_map(|base| &base.variables) {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    for name in TOOLCHAIN_VARIABLES {
        command.env_remove(name);
    }
    // A shell corrects this when it starts, but make's `$(PWD)` is whatever it inherits.
    #[cfg(unix)]
    command.envs(files::canonical(folder).map(|folder| ("PWD", folder)));
    // A post-build step that runs size-check tests this, so that the two do not start each other.
    command.env("SIZE_CHECK_BUILDING", "1");
    command.envs(config.env.iter().cloned());
    if let Some(base) = base {
        keep_inside(&base.worktree, config, &mut command);
    }
    command
}

/// Keeps the base's git and cargo in its worktree. The user's shell or cargo settings may name one
/// repository or target folder for every checkout.
fn keep_inside(worktree: &Path, config: &ImageConfig, command: &mut Command) {
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    let above_elf = config.elf.iter().flat_map(|elf| elf.value.ancestors());
    let mut above_elf = above_elf.take_while(|folder| *folder != worktree);
    let target = match &config.elf {
        Some(_) => above_elf.find(|folder| folder.ends_with("target")).map(Path::to_owned),
        None => Some(worktree.join("target")),
    };
    let names_its_own = config.env.iter().any(|(name, value)| {
        TARGET_VARIABLES.contains(&name.as_str()) && Path::new(value).is_relative()
    });
    for name in TARGET_VARIABLES.iter().filter(|_| !names_its_own) {
        match &target {
            Some(target) => command.env(name, target),
            None => command.env_remove(name),
        };
    }
}
