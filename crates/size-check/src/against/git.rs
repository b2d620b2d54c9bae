//! Runs git.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A hook sets these for its own repository, and they would aim our commands at the user's index.
pub const REPOSITORY_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// Returns what it printed, less the last line's ending.
pub fn git(folder: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
    let mut command = Command::new("git");
    // The user's hooks are for their own checkouts, and nothing here may go online.
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "protocol.allow=never"]);
    command.args(["-c", "protocol.file.allow=always", "-C"]).arg(folder);
    command.args(arguments.iter().map(|argument| argument.as_ref())).stdin(Stdio::null());
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    // Ctrl-C goes to the whole group, and git must get to finish what it does to the repository.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}
