//! Runs git, and finds the commit to compare with.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use size_check_base::Problem;

use crate::build::REPOSITORY_VARIABLES;

pub type Arguments<'a> = &'a [&'a dyn AsRef<OsStr>];

/// Returns what git printed, less the last line's ending.
pub fn git(folder: &Path, arguments: Arguments) -> Result<String> {
    run(&mut command(folder, arguments), "")
}

pub fn command(folder: &Path, arguments: Arguments) -> Command {
    let mut command = Command::new("git");
    // The user's hooks are for their own checkouts.
    command.args(["-c", "core.hooksPath=/dev/null", "-C"]).arg(folder);
    command.args(arguments.iter().map(|argument| argument.as_ref()));
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

pub fn run(command: &mut Command, input: &str) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot run git")?;
    // If git stops reading, its exit status says why.
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}

pub fn merge_base(repository: &Path, revision: &str) -> Result<String, Problem> {
    const FULL_HISTORY: &str = "fetch the whole history: `fetch-depth: 0` for actions/checkout, \
                                `GIT_DEPTH: 0` on GitLab, or `git fetch --unshallow`";
    let git = |arguments: Arguments| git(repository, arguments).ok();
    let resolve = |name: &str| {
        git(&[&"rev-parse", &"--verify", &"--end-of-options", &format!("{name}^{{commit}}")])
    };
    let is_shallow = git(&[&"rev-parse", &"--is-shallow-repository"]).as_deref() == Some("true");
    let other = resolve(revision).ok_or_else(|| {
        Problem::new(format!("git knows no revision `{revision}`")).help(match is_shallow {
            true => FULL_HISTORY,
            false => "fetch it first; in CI, a branch is usually there only as `origin/NAME`",
        })
    })?;
    let base = git(&[&"merge-base", &"HEAD", &other]);
    // Where a shallow clone cuts either side short of the commit found, a later one may be hidden.
    let is_certain = |base: &String| {
        let sides = format!("HEAD...{other}");
        *base == other
            || Some(base) == resolve("HEAD").as_ref()
            || git(&[&"rev-list", &"--max-parents=0", &sides]).as_deref() == Some("")
    };
    if is_shallow {
        let message = format!("this clone is too shallow to find the merge base with `{revision}`");
        return base.filter(is_certain).ok_or(Problem::new(message).help(FULL_HISTORY));
    }
    base.ok_or_else(|| Problem::new(format!("HEAD and `{revision}` have no commit in common")))
}
