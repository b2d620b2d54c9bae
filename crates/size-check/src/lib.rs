//! Size budgets and placement checks for embedded firmware.
//!
//! An xtask passes its arguments on:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     size_check::run(std::env::args_os().skip(2))
//! }
//! ```

mod arguments;
mod build;
mod cargo;
mod explain;
mod image;
mod output;
mod plan;
mod progress;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use size_check_budget::{Outcome, Policy, Problem, Report, Status, View, conclude};

use arguments::{Arguments, Command, Options};
use plan::Plan;
use progress::Progress;

/// Runs the command line `arguments`, given without the program's name.
///
/// The status is 0 if every image passed, 1 if one failed, and 2 if one could not be checked.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let words: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let status = match Arguments::try_parse_from(
        std::iter::once("size-check".into()).chain(words.clone()),
    ) {
        Ok(Arguments { command: None, options }) => report_on(&options, View::Gate),
        Ok(Arguments { command: Some(Command::Regions(options)), .. }) => {
            report_on(&options, View::Regions)
        }
        Ok(Arguments { command: Some(Command::Sections(options)), .. }) => {
            report_on(&options, View::Sections)
        }
        Ok(Arguments { command: Some(Command::Explain { code }), .. }) => {
            explain::run(code.as_deref())
        }
        Err(error) => output::usage(&error, &words),
    };
    ExitCode::from(match status {
        Status::Passed => 0,
        Status::Failed => 1,
        Status::Unchecked => 2,
    })
}

fn report_on(options: &Options, view: View) -> Status {
    let report =
        check_images(options, view).unwrap_or_else(|problems| Report::of_problems(view, problems));
    output::publish(&report, options.format.into(), &options.report)
}

fn check_images(options: &Options, view: View) -> Result<Report, Vec<Problem>> {
    output::withdraw(&options.report, view);
    let plan = Plan::new(options, view)?;
    let progress = Progress::new(plan.images.iter().filter(|image| plan.needs(image)).count());
    // Builds may share an output path, so each image is read before the next is built.
    let outcomes = plan.images.iter().map(|config| Outcome {
        config,
        checked: plan.needs(config).then(|| image::check(config, &plan, &progress)),
        reported: plan.selects(config),
    });
    let outcomes: Vec<_> = outcomes.collect();
    Ok(conclude(&outcomes, Policy { view, deny_warnings: options.deny_warnings }))
}
