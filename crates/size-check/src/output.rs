//! Writes a report to the terminal and to the `--report` files.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use size_check_budget::{Problem, Report, Status, View, config};
use size_check_report::{Format, Page, render, render_line, render_problem};

use crate::arguments::{Options, ReportFile, report_file};
use crate::destinations::Claimed;
use crate::files;
use crate::plan::nearest_config;

/// GitHub drops the whole of a step's summary that is larger.
const SUMMARY_LIMIT: u64 = 1 << 20;

pub struct Output<'a> {
    options: &'a Options,
    reports: Vec<&'a ReportFile>,
    page: Page,
}

/// A command's files, beyond those of the options that all commands share.
#[derive(Clone, Copy, Default)]
pub struct Files<'a> {
    pub inputs: &'a [&'a PathBuf],
    /// The baseline to save.
    pub saved: Option<&'a Path>,
}

impl<'a> Output<'a> {
    /// `rows` is 0 for all.
    pub fn new(options: &'a Options, rows: usize) -> Self {
        const NARROWEST: usize = 80;
        let terminal = console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
        let page = Page {
            rows: if rows == 0 { usize::MAX } else { rows },
            width: terminal.unwrap_or(NARROWEST).max(NARROWEST),
            folder: (options.format == Format::Github)
                .then(folder_in_checkout)
                .flatten()
                .unwrap_or_default(),
        };
        Self { options, reports: options.report.iter().collect(), page }
    }

    /// Refuses a run that would write over one of its inputs, or write one file twice. After that,
    /// only the reports of an earlier run are still written, so that no green one is left.
    pub fn claim_files(&mut self, files: Files) -> Result<(), Vec<Problem>> {
        if self.reports.is_empty() && files.saved.is_none() {
            return Ok(());
        }
        let (options, mut claimed) = (self.options, Claimed::default());
        let config = options.config.clone().or_else(|| nearest_config().ok());
        let images = config.as_ref().and_then(|it| config::parse(it, &files::map(it).ok()?).ok());
        images.iter().flatten().for_each(|image| claimed.add_image(image));
        claimed.add(config, "the budgets file");
        claimed.add(options.elf.iter().chain(&options.script).chain(&options.map), "an input");
        let mut problems = Vec::new();
        problems.extend(files.saved.and_then(|path| claimed.take_for_baseline(path).err()));
        claimed.add(files.inputs, "an input");
        self.reports.retain(|file| {
            claimed.take_for_report(&file.path).map_err(|it| problems.push(it)).is_ok()
        });
        self.reports.retain(|file| problems.is_empty() || file.path.exists());
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// Overwrites the last run's files, so that a green one does not outlive a run that is killed.
    pub fn withdraw(&self, view: View) {
        // `publish` meets the same failures, and reports them.
        self.write_files(&Report::of_problems(
            view,
            vec![Problem::new("the check did not finish")],
        ));
    }

    /// Returns the report's status, or `Unchecked` if some of it could not be written.
    pub fn publish(&self, report: &Report) -> Status {
        let format = self.options.format;
        let mut failures = self.write_files(report);
        failures.extend(print(&render(report, format, &self.page), format == Format::Table).err());
        if format == Format::Github {
            failures
                .extend(append_step_summary(&render(report, Format::Markdown, &self.page)).err());
        }
        complain(report.all_problems().chain(&failures));
        if failures.is_empty() { report.status() } else { Status::Unchecked }
    }

    fn write_files(&self, report: &Report) -> Vec<Problem> {
        let results = self.reports.iter().map(|file| {
            files::write_atomically(&file.path, render(report, file.format, &self.page).as_bytes())
        });
        results.filter_map(Result::err).collect()
    }
}

/// The working directory, from the top of the repository.
fn folder_in_checkout() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let top = here.ancestors().nth(files::depth_in_checkout(&here)?)?;
    Some(here.strip_prefix(top).ok()?.to_string_lossy().into_owned())
}

fn append_step_summary(markdown: &str) -> Result<(), Problem> {
    let path = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
    let Some(path) = path.map(PathBuf::from) else { return Ok(()) };
    let file = OpenOptions::new().append(true).create(true).open(&path);
    let written = file.and_then(|mut file| {
        let room = SUMMARY_LIMIT.saturating_sub(file.metadata()?.len());
        file.write_all(summary_within(markdown, room as usize).as_bytes())
    });
    written.map_err(|cause| {
        Problem::new(format!("cannot write the step summary `{}`: {cause}", path.display()))
    })
}

/// The notice goes first, since the cut may leave a code block open.
fn summary_within(markdown: &str, room: usize) -> String {
    const NOTICE: &str =
        "\nThis report is cut short to fit a step summary. The log has all of it.\n\n";
    if markdown.len() < room {
        return format!("\n{markdown}");
    }
    let Some(room) = room.checked_sub(NOTICE.len()) else { return String::new() };
    let last_break = markdown.as_bytes()[..room].iter().rposition(|&byte| byte == b'\n');
    format!("{NOTICE}{}", &markdown[..last_break.map_or(0, |at| at + 1)])
}

/// Prints clap's help, version or complaint.
pub fn usage(error: &clap::Error, words: &[OsString]) -> Status {
    if !error.use_stderr() {
        return answer(Ok(error.to_string()));
    }
    error.to_string().lines().for_each(tell);
    // clap gives nothing of a command line that it refuses, yet old reports must not survive.
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let named = words.iter().enumerate().filter_map(|(index, word)| {
        match word.strip_prefix("--report")? {
            "" => words.get(index + 1).map(|next| &**next),
            joined => joined.strip_prefix('='),
        }
    });
    // A file that stands twice may be an input too.
    let is_named_once = |name: &&str| words.iter().filter(|word| word.ends_with(name)).count() == 1;
    let report = named.filter(is_named_once).filter_map(|name| report_file(name).ok()).collect();
    let options = Options { report, ..Options::default() };
    let complaint = error.to_string();
    let problem =
        Problem::new(complaint.lines().next().unwrap_or_default().trim_start_matches("error: "));
    let mut output = Output::new(&options, 0);
    output.claim_files(Files::default()).ok();
    complain(&output.write_files(&Report::of_problems(View::Gate, vec![problem])));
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

/// Prints the plain text that is a command's whole answer, or why there is none.
pub fn answer(text: Result<String, Problem>) -> Status {
    match text.and_then(|text| print(&text, false)) {
        Ok(()) => Status::Passed,
        Err(problem) => {
            complain([&problem]);
            Status::Unchecked
        }
    }
}

/// Tells the user, on stderr, what a command did. It may name what the user's files name.
pub fn tell(line: &str) {
    writeln!(io::stderr(), "{}", render_line(line)).ok();
}

pub fn complain<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    let rendered: Vec<_> = problems.into_iter().map(render_problem).collect();
    if !rendered.is_empty() {
        anstream::stderr().write_all(rendered.join("\n").as_bytes()).ok();
    }
}
