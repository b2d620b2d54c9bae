//! Runs a command, and writes its report to the terminal and to the `--report` files.

pub mod destinations;
mod step_summary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_budget::{Status, Verdict};
use size_check_report::{Format, Manner, Page, Report, View};

use crate::build::paths::option_values;
use crate::options::{DEFAULT_ROWS, Options, OutputOptions, ReportFile, report_file};
use crate::system::files;
use crate::system::terminal::{complain, print};
use destinations::Claimed;

type Command<'c> = Box<dyn FnOnce() -> Result<Report, Vec<Problem>> + 'c>;

pub struct Output<'a> {
    pub options: &'a Options,
    /// How many rows a list may have; 0 for all.
    pub rows: usize,
    /// What the command reads, beyond the files that `options` names.
    pub inputs: Vec<&'a PathBuf>,
    /// The baseline that it will save.
    pub saved: Option<&'a Path>,
}

impl<'a> Output<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, rows: DEFAULT_ROWS, inputs: Vec::new(), saved: None }
    }

    /// Returns the report's status, or `Unchecked` if some of it could not be written.
    pub fn publish<V: View>(
        self,
        command: impl FnOnce() -> Result<Report<V>, Vec<Problem>>,
    ) -> Status {
        self.publish_any(V::manner(), Box::new(|| command().map(Report::shown)))
    }

    fn publish_any(self, manner: Manner, command: Command) -> Status {
        let of_problems = |problems| Report { manner, ..Report::of_problems(problems) };
        let (page, format) = (self.page(), self.options.output.format);
        let (reports, clashes) = self.claim_files();
        let report = if clashes.is_empty() {
            // A green report of the last run must not outlive a run that is killed. A failure to
            // write comes up again below.
            let unfinished = of_problems(vec![Problem::new("the check did not finish")]);
            write_files(&reports, &unfinished, &page);
            command().unwrap_or_else(of_problems)
        } else {
            of_problems(clashes)
        };
        let mut failures = write_files(&reports, &report, &page);
        failures.extend(print(&format.render(&report, &page), format == Format::Table).err());
        if format == Format::Github {
            failures.extend(step_summary::append(&Format::Markdown.render(&report, &page)).err());
        }
        complain(report.all_problems().chain(&failures));
        if failures.is_empty() { report.status() } else { Status::Unchecked }
    }

    fn page(&self) -> Page {
        const NARROWEST: usize = 80;
        let terminal = console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
        Page {
            rows: if self.rows == 0 { usize::MAX } else { self.rows },
            width: terminal.unwrap_or(NARROWEST).max(NARROWEST),
            folder: folder_in_checkout().unwrap_or_default(),
        }
    }

    /// The reports to write, and each output that would overwrite an input or another output. After
    /// such a clash, only the reports of an earlier run are written, so that no green one is left.
    fn claim_files(&self) -> (Vec<&'a ReportFile>, Vec<Problem>) {
        let (mut reports, mut clashes) = (Vec::from_iter(&self.options.output.report), Vec::new());
        if !reports.is_empty() || self.saved.is_some() {
            let mut claimed = Claimed::inputs_of(self.options);
            clashes.extend(self.saved.and_then(|path| claimed.take_for_baseline(path).err()));
            claimed.add(&self.inputs, "an input");
            reports.retain(|it| {
                claimed.take_for_report(&it.path).map_err(|it| clashes.push(it)).is_ok()
            });
            reports.retain(|file| clashes.is_empty() || file.path.exists());
        }
        (reports, clashes)
    }
}

fn write_files(files: &[&ReportFile], report: &Report, page: &Page) -> Vec<Problem> {
    let write = |file: &&ReportFile| {
        files::write_atomically(&file.path, file.format.render(report, page).as_bytes()).err()
    };
    files.iter().filter_map(write).collect()
}

/// The working directory, from the top of the repository.
fn folder_in_checkout() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let top = here.ancestors().nth(files::depth_in_checkout(&here)?)?;
    Some(here.strip_prefix(top).ok()?.to_string_lossy().into_owned())
}

/// clap gives nothing of a command line that it refuses, yet old reports must not survive it.
pub fn withdraw_reports(words: &[OsString], complaint: &str) -> Status {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let named = option_values(&words, "--report");
    // A file that stands twice may be an input too.
    let is_named_once = |name: &&str| words.iter().filter(|word| word.ends_with(name)).count() == 1;
    let report = named.filter(is_named_once).filter_map(|name| report_file(name).ok()).collect();
    let options = Options { output: OutputOptions { report, ..<_>::default() }, ..<_>::default() };
    let output = Output::new(&options);
    let cause = complaint.lines().next().unwrap_or_default().trim_start_matches("error: ");
    let report = Report::<Verdict>::of_problems(vec![Problem::new(cause)]).shown();
    complain(&write_files(&output.claim_files().0, &report, &output.page()));
    Status::Unchecked
}
