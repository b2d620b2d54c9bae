//! Runs an image's build commands.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use size_check_budget::Problem;
use size_check_budget::config::ImageConfig;

use crate::against::REPOSITORY_VARIABLES;
use crate::cargo::{self, CargoBuild};
use crate::progress::Progress;
use crate::{files, interrupt};

/// What rustup and `cargo run` set for the xtask. Left in place, they would override the
/// firmware's own rust-toolchain file.
const TOOLCHAIN_VARIABLES: &[&str] =
    &["RUSTUP_TOOLCHAIN", "RUSTUP_TOOLCHAIN_SOURCE", "CARGO", "RUSTC", "RUSTDOC"];

const TARGET_VARIABLES: &[&str] =
    &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// Returns what the last cargo build among the commands reported, if there was one.
pub fn build(
    config: &ImageConfig,
    worktree: Option<&Path>,
    progress: &Progress,
) -> Result<Option<CargoBuild>, Problem> {
    let mut last_cargo_build = None;
    let command = |words: &[String]| command(config, worktree, words);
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
        let base = if worktree.is_some() { "the base of " } else { "" };
        progress.building(&format!("{base}{}", config.name), words);
        let with_messages = cargo::with_json_messages(words);
        let mut messages = CargoBuild::default();
        let mut on_line = |line: &str| {
            if with_messages.is_none() || !messages.read_message(line) {
                progress.print(line);
            }
        };
        let status = run(command(with_messages.as_ref().unwrap_or(words)), progress, &mut on_line);
        let status = status.map_err(|cause| {
            failed(format!("could not be started in `{}`: {cause}", folder(config).display()))
        })?;
        if !status.success() {
            return Err(failed(format!("ended with {status}")));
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
    Ok(last_cargo_build)
}

fn folder(config: &ImageConfig) -> &Path {
    files::or_here(config.build_dir.as_ref().unwrap_or(&config.folder))
}

fn command(config: &ImageConfig, worktree: Option<&Path>, words: &[String]) -> Command {
    let (program, folder) = (Path::new(&words[0]), folder(config));
    // Platforms differ on whether `./build.sh` is found from the old folder or the new one.
    let from_folder = (program.components().count() > 1)
        .then(|| std::path::absolute(folder.join(program)).ok())
        .flatten();
    let mut command = Command::new(from_folder.as_deref().unwrap_or(program));
    command.args(&words[1..]).current_dir(folder).stdin(Stdio::null());
    for name in TOOLCHAIN_VARIABLES {
        command.env_remove(name);
    }
    // A shell corrects this when it starts, but make's `$(PWD)` is whatever it inherits.
    #[cfg(unix)]
    command.envs(std::fs::canonicalize(folder).map(|folder| ("PWD", folder)));
    // Lets a post-build step that runs size-check stand aside.
    command.env("SIZE_CHECK_BUILDING", "1");
    command.envs(config.env.iter().cloned());
    if let Some(worktree) = worktree {
        keep_inside(worktree, config, &mut command);
    }
    command
}

/// The user's shell or cargo settings may name one repository or target folder for every checkout.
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

enum Line {
    Stdout(String),
    Stderr(String),
}

/// Passes each line of the command's stdout to `on_line`. Its stderr goes to ours.
fn run(
    mut command: Command,
    progress: &Progress,
    on_line: &mut dyn FnMut(&str),
) -> io::Result<ExitStatus> {
    /// How long the output may rest before the command is asked whether it has ended.
    const PATIENCE: Duration = Duration::from_millis(100);
    if interrupt::is_pending() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let stderr = if progress.is_shown() { Stdio::piped() } else { Stdio::inherit() };
    let mut child = command.stdout(Stdio::piped()).stderr(stderr).spawn()?;
    let (sender, lines) = mpsc::channel();
    forward(child.stdout.take(), Line::Stdout, sender.clone());
    forward(child.stderr.take(), Line::Stderr, sender);
    let mut has_ended = false;
    loop {
        match lines.recv_timeout(PATIENCE) {
            _ if interrupt::is_pending() => break child.kill()?,
            Ok(Line::Stdout(line)) => on_line(&line),
            Ok(Line::Stderr(line)) => progress.print(&line),
            // A daemon that the build started, such as a compiler cache, may keep the pipes open.
            Err(RecvTimeoutError::Timeout) if !has_ended => has_ended = child.try_wait()?.is_some(),
            Err(_) => break,
        }
    }
    child.wait()
}

fn forward(stream: Option<impl Read + Send + 'static>, wrap: fn(String) -> Line, to: Sender<Line>) {
    let Some(stream) = stream else { return };
    std::thread::spawn(move || {
        let mut lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| to.send(wrap(String::from_utf8_lossy(&line).into_owned())))
    });
}
