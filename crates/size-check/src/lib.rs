//! Size budgets and placement checks for embedded firmware.
//!
//! An xtask passes its arguments on:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     size_check::run(std::env::args_os().skip(2))
//! }
//! ```

#![warn(clippy::disallowed_methods)]

// Each of these imports only from those after it.
mod cli;

mod commands;

mod against;
mod output;

mod project;
mod store;

mod git;

mod build;

mod options;
mod system;

use std::ffi::OsString;
use std::process::ExitCode;

use size_check_budget::Status;

/// Runs the command line `arguments`, given without the program's name.
///
/// The status is 0 if every image passed, 1 if one failed, and 2 if one could not be checked.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let words: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    ExitCode::from(match cli::run(&words) {
        Status::Passed => 0,
        Status::Failed => 1,
        Status::Unchecked => 2,
    })
}
