//! `history`: each first-parent commit's size, and what its change came from.

mod bar;
mod range;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use size_check_base::Problem;
use size_check_budget::Status;
use size_check_budget::stored::Measurement;
use size_check_report::timeline::{Commit, Measure, Sample, Timeline};
use size_check_report::{About, PerImage, Report};

use crate::against::{Found, Replay, Repository, Sampled};
use crate::options::{Options, OutputOptions};
use crate::output::Output;
use crate::project::Project;
use crate::system::interrupt;
use bar::Bar;
use range::{Listed, Range};

/// The store is brought within its bound after this many builds, and at the end.
const BUILDS_BETWEEN_PRUNING: usize = 50;

#[derive(Args)]
pub struct HistoryOptions {
    /// A git range such as v1.0..HEAD, or its last commit [default: HEAD]
    range: Option<String>,
    /// The most commits to show, or 0 for all [default: 20, or all of a range]
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Build again the commits that are stored as not building
    #[arg(long, conflicts_with = "no_build")]
    retry: bool,
    /// Show only what the store has
    #[arg(long)]
    no_build: bool,
    /// The budgets file [default: nearest budgets.toml]
    #[arg(long, value_name = "FILE", help_heading = "Images")]
    config: Option<PathBuf>,
    /// Only the images of this name or pattern; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Images")]
    image: Vec<String>,
    /// How many images to build at once [default: 1]
    #[arg(short, long, value_name = "COUNT", help_heading = "Images")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn run(history: &HistoryOptions) -> Status {
    let (config, image) = (history.config.clone(), history.image.clone());
    let (jobs, output) = (history.jobs, history.output.clone());
    let options = Options { config, image, jobs, output, ..Options::default() };
    Output::new(&options).publish(|| {
        let project = Project::open(&options)?;
        let repository = Repository::of(&project.config_path.clone().unwrap_or_default())
            .map_err(|error| Problem::new(format!("history needs a git repository: {error:#}")))?;
        let range = Range::list(&repository.checkout, history.range.as_deref(), history.limit)?;
        let all: Vec<_> = range.ahead.iter().chain(&range.commits).map(|it| &it.id).collect();
        let replay = Replay::new(&repository, &project, &all)?;
        let names: Vec<_> = project.selected().iter().map(|image| image.name.clone()).collect();
        let older = vec![None; names.len()];
        let samples = Walk { history, bar: Bar::new(), replay, older, builds: 0 }.over(&range)?;

        let images = names.into_iter().zip(samples).map(|(name, samples)| {
            let commits = range.commits.iter().map(|it| it.shown.clone());
            let timeline = Timeline::new(commits.zip(samples).collect());
            let problems = nothing_measured(&name, &timeline).into_iter().collect();
            PerImage { about: About { name, problems, ..About::default() }, answer: Some(timeline) }
        });
        Ok(Report::of_images(images.collect()))
    })
}

struct Walk<'a> {
    history: &'a HistoryOptions,
    bar: Bar,
    replay: Replay<'a>,
    /// For each image, the latest commit that could be measured.
    older: Vec<Option<(Commit, Measurement)>>,
    builds: usize,
}

impl Walk<'_> {
    /// For each image, one sample of each commit.
    fn over(mut self, range: &Range) -> Result<Vec<Vec<Option<Sample>>>, Problem> {
        let stored: Vec<_> = range.commits.iter().map(|it| self.stored(it)).collect();
        let mut missing = range.commits.iter().zip(&stored).filter(|(_, it)| it.is_none());
        self.bar.expect(missing.clone().count());
        if let Some(miss) = missing.next_back().and_then(|(it, _)| self.replay.why_missed(&it.id)) {
            self.bar.tell(&format!("building commits again: {miss}"));
        }
        self.look_ahead(&range.ahead)?;

        let mut samples: Vec<_> = self.older.iter().map(|_| Vec::new()).collect();
        for (commit, stored) in range.commits.iter().zip(stored) {
            let found = stored.map_or_else(|| self.build(commit), Ok)?;
            for (image, sampled) in found.into_iter().enumerate() {
                samples[image].push(sampled.map(|sampled| self.sample(commit, image, sampled)));
            }
        }
        Ok(samples)
    }

    /// Finds what the first commit of the range is held against. `ahead` has the nearest first.
    fn look_ahead(&mut self, ahead: &[Listed]) -> Result<(), Problem> {
        let mut earlier = vec![None; self.older.len()];
        let mut is_settled = vec![false; self.older.len()];
        for commit in ahead {
            let found = match self.stored(commit) {
                Some(found) => found,
                None => {
                    self.bar.expect(1);
                    self.build(commit)?
                }
            };
            for (image, sampled) in found.into_iter().enumerate() {
                let result = sampled.map(|sampled| sampled.result);
                if !is_settled[image] && result.as_ref().is_none_or(Result::is_ok) {
                    earlier[image] =
                        result.and_then(Result::ok).map(|it| (commit.shown.clone(), it));
                    is_settled[image] = true;
                }
            }
            if !is_settled.contains(&false) {
                break;
            }
        }
        self.older = earlier;
        Ok(())
    }

    /// None if the commit is to be built.
    fn stored(&self, commit: &Listed) -> Option<Found> {
        let has_failed = |found: &Found| found.iter().flatten().any(|it| it.result.is_err());
        match self.replay.stored(&commit.id) {
            Ok(found) => Some(found).filter(|found| !(self.history.retry && has_failed(found))),
            Err(miss) if self.history.no_build => {
                Some(self.replay.unmeasured(&commit.id, &miss.to_string()))
            }
            Err(_) => None,
        }
    }

    fn build(&mut self, commit: &Listed) -> Result<Found, Problem> {
        let older: Vec<_> = self.older.iter().map(|it| Some(it.as_ref()?.1.clone())).collect();
        let listener = self.bar.start(&commit.shown);
        let built = self.replay.build(&commit.id, &older, listener);
        if interrupt::pending().is_some() {
            self.bar.tell("stopped; the same command goes on from here");
            return Err(Problem::new("the run was interrupted"));
        }
        let (found, doubt) = built?;
        let failure = found.iter().flatten().find_map(|it| it.result.as_ref().err());
        self.bar.finish(&commit.shown, failure.map(String::as_str), doubt.as_deref());
        self.builds += 1;
        if self.builds.is_multiple_of(BUILDS_BETWEEN_PRUNING) {
            self.replay.prune();
        }
        Ok(found)
    }

    fn sample(&mut self, commit: &Listed, image: usize, sampled: Sampled) -> Sample {
        let newer = sampled.result?;
        let measure = match &self.older[image] {
            Some((against, older)) => {
                let step = self.replay.step(&commit.id, image, older, &newer);
                Measure::after(&sampled.config, &newer, (against, older), &step)
            }
            None => Measure::first(&sampled.config, &newer),
        };
        self.older[image] = Some((commit.shown.clone(), newer));
        Ok(measure)
    }
}

fn nothing_measured(image: &str, timeline: &Timeline) -> Option<Problem> {
    let message = format!("no commit of image `{image}` could be measured");
    match timeline.latest_failure() {
        _ if timeline.is_measured() => None,
        Some(reason) => Some(Problem::new(format!("{message}: {reason}"))),
        None => Some(Problem::new(format!("{message}: no commit's budgets.toml has it"))),
    }
}
