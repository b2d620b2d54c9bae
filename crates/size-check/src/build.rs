//! Runs an image's build commands.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use size_check_budget::Problem;
use size_check_budget::config::ImageConfig;

use crate::cargo::{self, CargoBuild};
use crate::progress::Progress;

/// What rustup and `cargo run` set for the xtask. Left in place, they would override the
/// firmware's own rust-toolchain file.
const TOOLCHAIN_VARIABLES: &[&str] =
    &["RUSTUP_TOOLCHAIN", "RUSTUP_TOOLCHAIN_SOURCE", "CARGO", "RUSTC", "RUSTDOC"];

/// Returns what the last cargo build among the commands reported, if there was one.
pub fn build(config: &ImageConfig, progress: &Progress) -> Result<Option<CargoBuild>, Problem> {
    let mut last_cargo_build = None;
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
        progress.building(words);
        let with_messages = cargo::with_json_messages(words);
        let mut messages = CargoBuild::default();
        let mut on_line = |line: &str| {
            if with_messages.is_none() || !messages.read_message(line) {
                progress.print(line);
            }
        };
        let status =
            run(command(config, with_messages.as_ref().unwrap_or(words)), progress, &mut on_line);
        let status = status.map_err(|cause| {
            failed(format!("could not be started in `{}`: {cause}", folder(config).display()))
        })?;
        if !status.success() {
            return Err(failed(format!("ended with {status}")));
        }
        if with_messages.is_some() {
            let located =
                command(config, &cargo::locate_workspace(words)).stderr(Stdio::inherit()).output();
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
    let folder = config.build_dir.as_ref().unwrap_or(&config.folder);
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

fn command(config: &ImageConfig, words: &[String]) -> Command {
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
    command.envs(config.env.iter().cloned());
    command
}

/// Passes each line of the command's stdout to `on_line`. Its stderr goes to ours.
fn run(
    mut command: Command,
    progress: &Progress,
    on_line: &mut dyn FnMut(&str),
) -> io::Result<ExitStatus> {
    let stderr = if progress.is_shown() { Stdio::piped() } else { Stdio::inherit() };
    let mut child = command.stdout(Stdio::piped()).stderr(stderr).spawn()?;
    std::thread::scope(|scope| {
        if let Some(stderr) = child.stderr.take() {
            scope.spawn(|| each_line(stderr, &mut |line| progress.print(line)));
        }
        if let Some(stdout) = child.stdout.take() {
            each_line(stdout, on_line);
        }
    });
    child.wait()
}

fn each_line(stream: impl Read, on_line: &mut dyn FnMut(&str)) {
    for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
        on_line(&String::from_utf8_lossy(&line));
    }
}
