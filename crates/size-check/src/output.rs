//! Writes a report to the terminal and to the `--report` files.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use size_check_budget::{Problem, Report, Status, View};
use size_check_report::{Format, render, render_problem};

use crate::arguments::{ReportFile, report_file};

/// Returns the report's status, or `Unchecked` if some of it could not be written.
pub fn publish(report: &Report, format: Format, files: &[ReportFile]) -> Status {
    let failures = write_files(report, files);
    let printed = print(&render(report, format), format == Format::Table);
    let failures: Vec<_> = failures.into_iter().chain(printed.err()).collect();
    complain(report.all_problems().chain(&failures));
    if failures.is_empty() { report.status() } else { Status::Unchecked }
}

/// Overwrites the last run's files, so that a green one does not outlive a run that is killed.
pub fn withdraw(files: &[ReportFile], view: View) {
    // `publish` meets the same failures, and reports them.
    write_files(&Report::of_problems(view, vec![Problem::new("the check did not finish")]), files);
}

/// Prints clap's help, version or complaint.
pub fn usage(error: &clap::Error, words: &[OsString]) -> Status {
    error.print().ok();
    if !error.use_stderr() {
        return Status::Passed;
    }
    // clap gives nothing of a command line that it refuses, yet old reports must not survive.
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let named = words.iter().enumerate().filter_map(|(index, word)| {
        match word.strip_prefix("--report")? {
            "" => words.get(index + 1).map(|next| &**next),
            joined => joined.strip_prefix('='),
        }
    });
    let files: Vec<_> = named.filter_map(|name| report_file(name).ok()).collect();
    let complaint = error.to_string();
    let problem =
        Problem::new(complaint.lines().next().unwrap_or_default().trim_start_matches("error: "));
    complain(&write_files(&Report::of_problems(View::Gate, vec![problem]), &files));
    Status::Unchecked
}

/// Writes to stdout. Colours in `text` are kept only on a terminal, and not under NO_COLOR.
pub fn print(text: &str, has_colour: bool) -> Result<(), Problem> {
    let mut stdout = io::stdout().lock();
    let keeps_colour =
        || anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let written = match has_colour {
        true if keeps_colour() => anstream::stdout().write_all(text.as_bytes()),
        // Stripped ahead, the text takes one write in place of one for each line.
        true => stdout.write_all(anstream::adapter::strip_str(text).to_string().as_bytes()),
        false => stdout.write_all(text.as_bytes()),
    };
    match written.and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write to stdout: {cause}")))
        }
        _ => Ok(()),
    }
}

pub fn complain<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    let rendered: Vec<_> = problems.into_iter().map(render_problem).collect();
    if !rendered.is_empty() {
        anstream::stderr().write_all(rendered.join("\n").as_bytes()).ok();
    }
}

fn write_files(report: &Report, files: &[ReportFile]) -> Vec<Problem> {
    let results = files.iter().map(|file| {
        write_atomically(&file.path, &render(report, file.format))
            .with_context(|| format!("cannot write `{}`", file.path.display()))
    });
    results.filter_map(|result| Some(Problem::new(format!("{:#}", result.err()?)))).collect()
}

fn write_atomically(path: &Path, text: &str) -> anyhow::Result<()> {
    let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
    std::fs::create_dir_all(&folder)?;
    // `File::create` gives the usual permissions, where tempfile's own are for the owner alone.
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
