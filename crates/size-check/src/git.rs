//! Runs git, and finds the commit to compare with.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use size_check_base::Problem;

use crate::build::REPOSITORY_VARIABLES;

pub const FULL_HISTORY: &str = "fetch the whole history: `fetch-depth: 0` for actions/checkout, \
                                `GIT_DEPTH: 0` on GitLab, or `git fetch --unshallow`";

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
    let output = output_of(command, input)?;
    Ok(String::from_utf8_lossy(&output).trim_end_matches(['\r', '\n']).to_owned())
}

fn output_of(command: &mut Command, input: &str) -> Result<Vec<u8>> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot run git")?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    // Git answers while it reads, and would wait on a full pipe. If it stops, its status says why.
    let output = std::thread::scope(|scope| {
        stdin.map(|mut stdin| scope.spawn(move || stdin.write_all(input.as_bytes()).ok()));
        child.wait_with_output()
    })?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

/// The contents of each file, named by its hash or as `COMMIT:PATH`. None for one that is missing.
pub fn blobs<'a>(
    repository: &Path,
    names: impl Iterator<Item = &'a str>,
) -> Result<Vec<Option<Vec<u8>>>> {
    let input: String = names.flat_map(|name| [name, "\n"]).collect();
    let mut batch = command(repository, &[&"cat-file", &"--batch=%(objectsize)"]);
    let output = output_of(&mut batch, &input)?;
    let (mut rest, mut found) = (&output[..], Vec::new());
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let size: Option<usize> = String::from_utf8_lossy(&rest[..end]).parse().ok();
        rest = &rest[end + 1..];
        found.push(size.and_then(|size| rest.get(..size)).map(<[u8]>::to_vec));
        rest = rest.get(size.map_or(0, |size| size + 1)..).unwrap_or_default();
    }
    Ok(found)
}

pub fn merge_base(repository: &Path, revision: &str) -> Result<String, Problem> {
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
