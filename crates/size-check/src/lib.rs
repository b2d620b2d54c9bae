//! Size budgets and placement checks for embedded firmware.
//!
//! An xtask passes its arguments on:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     size_check::run(std::env::args_os().skip(2))
//! }
//! ```

mod against;
mod arguments;
mod build;
mod cargo;
mod completions;
mod destinations;
mod diff;
mod explain;
mod files;
mod gate;
mod image;
mod init;
mod interrupt;
mod link;
mod output;
mod plan;
mod process;
mod progress;
mod ratchet;
mod reach;
mod reference;
mod schedule;
mod stale;

use std::ffi::OsString;
use std::process::ExitCode;

use size_check_budget::{Problem, Report, Status, View, config};

use arguments::{Arguments, Command, DEFAULT_ROWS, DiffOptions, Options};
use output::{Files, Output};
use plan::Plan;

/// Runs the command line `arguments`, given without the program's name.
///
/// The status is 0 if every image passed, 1 if one failed, and 2 if one could not be checked.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let words: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let parsed = Arguments::read(&words);
    ExitCode::from(match parsed.map_or_else(|error| output::usage(&error, &words), dispatch) {
        Status::Passed => 0,
        Status::Failed => 1,
        Status::Unchecked => 2,
    })
}

fn dispatch(Arguments { command, gate, options }: Arguments) -> Status {
    match command {
        None => {
            let inputs: Vec<_> = gate.baseline.iter().collect();
            let files = Files { inputs: &inputs, saved: gate.save_baseline.as_deref() };
            publish(&options, files, View::Gate, DEFAULT_ROWS, || gate::run(&options, &gate))
        }
        Some(Command::Regions(options)) => show(&options, View::Regions, DEFAULT_ROWS),
        Some(Command::Sections(options)) => show(&options, View::Sections, DEFAULT_ROWS),
        Some(Command::Top { rows, options }) => show(&options, View::Top(rows.by), rows.limit),
        Some(Command::Diff(DiffOptions { old, old_map, rows, options })) => {
            let diff = || diff::run(&old, old_map.as_deref(), &options, rows.by);
            let inputs: Vec<_> = old_map.iter().chain([&old]).collect();
            publish(
                &options,
                Files { inputs: &inputs, saved: None },
                View::Diff(rows.by),
                rows.limit,
                diff,
            )
        }
        Some(Command::Unused { options, objects, limit }) => {
            let files = Files { inputs: &objects.iter().collect::<Vec<_>>(), saved: None };
            publish(&options, files, View::Unused, limit, || reach::unused(&options, &objects))
        }
        Some(Command::Why { symbol, options }) => {
            let why = || reach::why(&options, &symbol);
            publish(&options, Files::default(), View::Why, DEFAULT_ROWS, why)
        }
        Some(Command::Explain { code }) => explain::run(code.as_deref()),
        Some(Command::Init(options)) => init::run(&options),
        Some(Command::Completions { shell }) => output::answer(Ok(completions::script(shell))),
        Some(Command::Schema) => output::answer(Ok(config::SCHEMA.to_owned())),
    }
}

/// For a command that only looks at the images.
fn show(options: &Options, view: View, rows: usize) -> Status {
    publish(options, Files::default(), view, rows, || {
        Ok(schedule::check_all(&Plan::new(options, view)?))
    })
}

fn publish(
    options: &Options,
    files: Files,
    view: View,
    rows: usize,
    command: impl FnOnce() -> Result<Report, Vec<Problem>>,
) -> Status {
    let mut output = Output::new(options, rows);
    if let Err(problems) = output.claim_files(files) {
        return output.publish(&Report::of_problems(view, problems));
    }
    output.withdraw(view);
    output.publish(&command().unwrap_or_else(|problems| Report::of_problems(view, problems)))
}
