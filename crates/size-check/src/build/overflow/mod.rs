//! Measures a link that failed because the firmware does not fit.
//!
//! The step of the build that failed runs once more, unchanged but for its environment, and fails
//! again. That hands over the link: [`gnu`] repeats it on the spot, and [`lld`] from a copy of its
//! inputs. The ELF is written to a temporary folder, and is gone once it has been read.

mod arguments;
mod gnu;
mod identity;
mod lld;

use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use memmap2::Mmap;
use size_check_base::Problem;
use size_check_budget::config::{ImageConfig, Stated};
use size_check_linker::{Dialect, LinkFailure, Script};

use super::{Progress, cargo, process};
use crate::system::{files, interrupt};
pub use arguments::LinkArguments;
use identity::Kinship;

/// A build step that failed at a link, perhaps for want of room. Only the script can tell whether
/// an ASSERT is about that.
pub struct FailedLink {
    pub failure: LinkFailure,
    /// What to report if it is an ordinary failure of the build after all.
    pub problem: Problem,
    /// None if the link could not be repeated.
    pub repeated: Option<RepeatedLink>,
    /// Only for an image that has a `map`, and never one of an earlier build.
    pub map: Option<Mmap>,
}

pub struct RepeatedLink {
    pub elf: Mmap,
    pub arguments: LinkArguments,
    /// If not, it may have other scripts than those in budgets.toml.
    pub writes_the_elf: bool,
    /// Whether the build would have linked again, with another result.
    pub is_preliminary: bool,
}

/// One link that failed while the step ran again.
struct Caught {
    arguments: LinkArguments,
    failure: LinkFailure,
    elf: Option<Mmap>,
    map: Option<Mmap>,
    precedes_lto: bool,
}

/// What one step of a build prints, and which of the image's files it writes.
pub struct Witness<'a> {
    config: &'a ImageConfig,
    dates_before: [Option<SystemTime>; 2],
    output: Transcript,
}

/// The end of a command's output.
#[derive(Default)]
struct Transcript(String);

/// The step, ready to run again.
pub struct Step<'a> {
    pub words: &'a [String],
    /// Makes a command with the build's folder and environment.
    pub command: &'a dyn Fn(&[String]) -> Command,
    pub progress: &'a Progress,
    /// The image's scripts, where they can be read with no ELF.
    pub script: &'a dyn Fn() -> Option<Script>,
}

impl<'a> Witness<'a> {
    pub fn before_step(config: &'a ImageConfig) -> Self {
        Self { config, dates_before: dates(config), output: Transcript::default() }
    }

    pub fn hear(&mut self, line: &str) {
        self.output.push(line);
    }

    /// For a step that failed, as `problem` says. Any failure but this image's link stays that.
    pub fn examine(self, step: &Step, problem: Problem) -> Result<FailedLink, Problem> {
        let (config, output) = (self.config, self.output.plain());
        let failure = LinkFailure::read(&output);
        if !failure.may_be_about_room() || interrupt::pending().is_some() {
            return Err(with_figures(problem, &failure));
        }
        let [wrote_elf, wrote_map] = {
            let now = dates(config);
            [0, 1].map(|file| now[file].is_some() && now[file] != self.dates_before[file])
        };
        if wrote_elf {
            return Err(of_another_link(problem, &failure, None));
        }

        step.progress.building(&format!("{} again, to measure it", config.name), step.words);
        let Some(caught) = catch_links(config, step, &failure) else {
            return Err(of_another_link(problem, &failure, None));
        };
        let other = match caught.first() {
            Some(link) => Some(link.arguments.output.clone()),
            None => identity::other_output(config, &output),
        };
        let kinship =
            |link: &Caught| identity::kinship(config, &link.arguments, &output, wrote_map);
        let own = caught.into_iter().filter_map(|link| Some((kinship(&link)?, link)));
        let own = own.min_by_key(|(kinship, _)| *kinship);
        let own_map = || files::copy(&config.map.as_ref().filter(|_| wrote_map)?.value);
        let Some((kinship, Caught { arguments, failure: said, elf, map, precedes_lto })) = own
        else {
            if other.is_some() && !wrote_map {
                return Err(of_another_link(problem, &failure, other));
            }
            let problem = with_figures(problem, &failure);
            return Ok(FailedLink { failure, problem, repeated: None, map: own_map() });
        };
        let map = match arguments.linker {
            // The repeated link names the objects by their place in the copy.
            Dialect::Lld => own_map().or(map),
            Dialect::Gnu => map.or_else(own_map),
        };
        let writes_the_elf = kinship == Kinship::Final;
        let is_preliminary = precedes_lto || kinship == Kinship::Earlier;
        Ok(FailedLink {
            problem: with_figures(problem, &said),
            failure: said,
            repeated: elf.map(|elf| RepeatedLink {
                elf,
                arguments,
                writes_the_elf,
                is_preliminary,
            }),
            map: map.filter(|_| config.map.is_some()),
        })
    }
}

/// Runs the step again. None if it then succeeds, so that the image's own link did not fail.
fn catch_links(config: &ImageConfig, step: &Step, failure: &LinkFailure) -> Option<Vec<Caught>> {
    // It is declared ahead of the folder, so a signal takes effect after that is removed.
    let _held = interrupt::hold();
    let folder = tempfile::Builder::new().prefix("size-check-link-").tempdir();
    let Some((folder, (linker, program))) = folder.ok().zip(failure.linker.as_ref()) else {
        return Some(Vec::new());
    };
    let mut command = (step.command)(&for_one_program(config, step.words));
    match linker {
        Dialect::Lld => lld::prepare(&mut command, folder.path()),
        Dialect::Gnu => {
            if gnu::prepare(&mut command, step, program, failure, folder.path()).is_none() {
                return Some(Vec::new());
            }
        }
    }
    let (has_succeeded, printed) = step.run(command).unwrap_or_default();
    (!has_succeeded).then(|| match linker {
        Dialect::Gnu => gnu::collect(folder.path()),
        Dialect::Lld => Vec::from_iter(lld::collect(step, program, &printed, folder.path())),
    })
}

/// A `cargo build` of several programs stops at the first that fails, which may be another.
fn for_one_program(config: &ImageConfig, words: &[String]) -> Vec<String> {
    let mut words = words.to_vec();
    let selects = |word: &String| {
        word != "--bins" && ["--bin", "--example", "--all-t"].iter().any(|it| word.starts_with(it))
    };
    if let Some((bin, at)) = config.bin.as_ref().zip(cargo::subcommand(&words))
        && !words.iter().any(selects)
    {
        words.insert(at + 1, format!("--bin={}", bin.value));
        words.retain(|word| word != "--bins");
    }
    words
}

impl Step<'_> {
    /// Runs `command` in silence. Returns whether it succeeded, and what it printed.
    fn run(&self, command: Command) -> Option<(bool, String)> {
        let mut output = Transcript::default();
        let status = process::run(command, &mut |line| output.push(line)).ok()?;
        Some((status.success(), output.plain()))
    }
}

impl Transcript {
    const KEPT: usize = 4 << 20;

    fn push(&mut self, line: &str) {
        self.0.extend([line, "\n"]);
        if self.0.len() > 2 * Self::KEPT {
            let start = (self.0.len() - Self::KEPT..).find(|&at| self.0.is_char_boundary(at));
            self.0.drain(..start.unwrap_or_default());
        }
    }

    fn plain(&self) -> String {
        anstream::adapter::strip_str(&self.0).to_string()
    }
}

fn dates(config: &ImageConfig) -> [Option<SystemTime>; 2] {
    let date = |file: &Option<Stated<PathBuf>>| files::date(&file.as_ref()?.value);
    [date(&config.elf), date(&config.map)]
}

/// Adds each region that overflowed to the message.
fn with_figures(problem: Problem, failure: &LinkFailure) -> Problem {
    let overflows = failure.overflows.iter().map(|overflow| format!("; {overflow}"));
    Problem { message: problem.message + &overflows.collect::<String>(), ..problem }
}

fn of_another_link(problem: Problem, failure: &LinkFailure, output: Option<PathBuf>) -> Problem {
    if failure.overflows.is_empty() {
        return problem;
    }
    let name = output.as_deref().and_then(|it| it.file_name());
    let whose = name.map_or("another program".into(), |it| format!("`{}`", it.display()));
    with_figures(problem, failure).help(format!(
        "that is the link of {whose}, not of this image; it is measured for the image that has it \
         as its `elf` or `bin`"
    ))
}
