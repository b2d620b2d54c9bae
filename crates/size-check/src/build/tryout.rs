//! Runs a build that `init` has worked out, without harm to the user's settings.

use std::fs;
use std::path::Path;

use size_check_base::Problem;
use size_check_budget::config::{ImageConfig, Stated};

use super::Progress;
use super::cargo::CargoBuild;
use super::system::Build;
use crate::system::{files, interrupt};

pub fn run(build: &Build) -> Result<Option<CargoBuild>, Problem> {
    let config = ImageConfig {
        name: "firmware".into(),
        build: build.commands.iter().cloned().map(Stated::typed).collect(),
        build_dir: Some(build.folder.clone()),
        ..ImageConfig::default()
    };
    keeping_settings([build], || super::build(&config, None, &Progress::new(1), &|| None)?.whole())?
}

/// Runs `build` with these variables, and returns all that it prints, whether or not it fails.
pub fn transcript(build: &Build, variables: &[(&str, &str)]) -> String {
    let config = ImageConfig { build_dir: Some(build.folder.clone()), ..ImageConfig::default() };
    let mut printed = String::new();
    for words in &build.commands {
        let mut command = super::command(&config, None, words);
        command.envs(variables.iter().copied());
        super::process::run(command, &mut |line| printed.extend([line, "\n"])).ok();
    }
    printed
}

/// Does `work`, which runs `builds`, and then puts their settings back. CMake stores an option even
/// if the project refuses it, and the user's own build would fail from then on.
pub fn keeping_settings<'a, T>(
    builds: impl IntoIterator<Item = &'a Build>,
    work: impl FnOnce() -> T,
) -> Result<T, Problem> {
    let read = |path: &'a Path| Some((path, fs::read(path).ok()?));
    let saved: Vec<_> = builds.into_iter().filter_map(|it| read(it.settings.as_ref()?)).collect();
    let _held = (!saved.is_empty()).then(interrupt::hold);
    let outcome = work();
    for (path, bytes) in saved {
        if fs::read(path).ok().as_ref() != Some(&bytes) {
            files::write_atomically(path, &bytes)?;
        }
    }
    Ok(outcome)
}
