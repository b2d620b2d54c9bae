//! One image's size over a range of commits.

mod forecast;

use std::cmp::Reverse;

use serde::Serialize;
use size_check_base::{Delta, Size};
use size_check_budget::config::ImageConfig;
use size_check_budget::stored::{Measurement, Step};
use size_check_budget::{Figures, RegionFigures, Standing, Status};

pub(crate) use forecast::Forecast;

#[derive(Clone)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// The same as `2024-05-31`.
    pub day: String,
}

/// One image at one commit, or why it could not be measured.
pub type Sample = Result<Measure, String>;

pub struct Measure {
    pub(crate) figures: Figures,
    /// The commit that its change is counted from.
    pub(crate) against: Option<String>,
    pub(crate) has_overflowed: bool,
    pub(crate) compilers: Vec<String>,
    pub(crate) compiler_change: Option<CompilerChange>,
}

#[derive(Serialize)]
pub(crate) struct CompilerChange {
    pub from: Vec<String>,
    pub to: Vec<String>,
}

pub struct Timeline {
    /// The oldest first. A commit has no sample if its budgets.toml lacks the image.
    pub(crate) commits: Vec<(Commit, Option<Sample>)>,
    /// The regions of the latest measured commit, less those that were always empty.
    pub(crate) series: Vec<Series>,
}

/// One region through all commits, also where it had another name.
pub(crate) struct Series {
    pub name: String,
    /// Its index among each commit's regions.
    positions: Vec<Option<usize>>,
}

impl Commit {
    pub fn short_id(&self) -> &str {
        short_id(&self.id)
    }
}

pub(crate) fn short_id(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

impl Measure {
    /// For a commit with no earlier one to compare with.
    pub fn first(config: &ImageConfig, own: &Measurement) -> Self {
        Self::new(own.figures(config), own)
    }

    pub fn after(
        config: &ImageConfig,
        own: &Measurement,
        (against, older): (&Commit, &Measurement),
        step: &Step,
    ) -> Self {
        let only_in = |one: &Measurement, other: &Measurement| -> Vec<_> {
            one.compilers.iter().filter(|it| !other.compilers.contains(it)).cloned().collect()
        };
        // A library that comes or goes brings its own compiler along, and replaces none.
        let change = CompilerChange { from: only_in(older, own), to: only_in(own, older) };
        Self {
            against: Some(against.id.clone()),
            compiler_change: Some(change).filter(|it| !it.from.is_empty() && !it.to.is_empty()),
            ..Self::new(own.figures_after(config, older, step), own)
        }
    }

    fn new(figures: Figures, own: &Measurement) -> Self {
        let (has_overflowed, compilers) = (own.has_overflowed, own.compilers.clone());
        Self { figures, against: None, has_overflowed, compilers, compiler_change: None }
    }

    /// It goes by the sizes alone, and by none of the gate's other rules.
    pub(crate) fn status(&self) -> Status {
        let regions = self.figures.regions.iter().map(RegionFigures::standing);
        let is_over = regions.chain([self.figures.bin.standing()]).any(|it| it == Standing::Over);
        if is_over || self.has_overflowed { Status::Failed } else { Status::Passed }
    }

    fn largest_change(&self) -> Size {
        let changes = self.figures.regions.iter().filter_map(|it| it.total.delta());
        changes.map(|delta| delta.magnitude()).max().unwrap_or_default()
    }
}

impl Timeline {
    pub fn new(commits: Vec<(Commit, Option<Sample>)>) -> Self {
        let mut timeline = Self { commits, series: Vec::new() };
        let latest = timeline.measures().next_back().map(|(_, latest)| &latest.figures.regions);
        let all = latest.into_iter().flatten().map(|region| timeline.trace(&region.name));
        let is_used = |it: &Series| timeline.points(it).any(|(_, it)| !it.total.used.is_zero());
        timeline.series = all.filter(is_used).collect();
        timeline
    }

    pub fn is_measured(&self) -> bool {
        self.measures().next().is_some()
    }

    pub fn latest_failure(&self) -> Option<&String> {
        self.commits.iter().rev().find_map(|(_, sample)| sample.as_ref()?.as_ref().err())
    }

    fn trace(&self, latest_name: &str) -> Series {
        let (mut name, mut positions) = (latest_name, vec![None; self.commits.len()]);
        for (commit, Measure { figures, .. }) in self.measures().rev() {
            let named = |is_same: fn(&str, &str) -> bool| {
                figures.regions.iter().position(|it| is_same(&it.name, name))
            };
            positions[commit] = named(|a, b| a == b).or(named(str::eq_ignore_ascii_case));
            let region = positions[commit].map(|at| &figures.regions[at]);
            name = region.and_then(|it| it.previous_name.as_deref()).unwrap_or(name);
        }
        Series { name: latest_name.to_owned(), positions }
    }

    pub(crate) fn measure(&self, commit: usize) -> Option<&Measure> {
        self.commits[commit].1.as_ref()?.as_ref().ok()
    }

    /// Each with the index of its commit.
    pub(crate) fn measures(&self) -> impl DoubleEndedIterator<Item = (usize, &Measure)> {
        (0..self.commits.len()).filter_map(|commit| Some((commit, self.measure(commit)?)))
    }

    pub(crate) fn point(&self, series: &Series, commit: usize) -> Option<&RegionFigures> {
        Some(&self.measure(commit)?.figures.regions[series.positions[commit]?])
    }

    /// Each with the index of its commit.
    pub(crate) fn points<'a>(
        &'a self,
        series: &'a Series,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a RegionFigures)> {
        (0..self.commits.len()).filter_map(|commit| Some((commit, self.point(series, commit)?)))
    }

    /// Over the whole range, with the first commit's own change if that is known.
    pub(crate) fn change_of(&self, series: &Series) -> Option<Delta> {
        let ((_, first), (_, last)) =
            (self.points(series).next()?, self.points(series).next_back()?);
        Some(Delta::between(first.total.previous.unwrap_or(first.total.used), last.total.used))
    }

    /// The commits that changed a region the most, the largest first.
    pub(crate) fn largest_steps(&self, most: usize) -> Vec<(usize, &Measure)> {
        let mut steps: Vec<_> =
            self.measures().filter(|it| !it.1.largest_change().is_zero()).collect();
        steps.sort_by_key(|&(commit, measure)| Reverse((measure.largest_change(), commit)));
        steps.truncate(most);
        steps
    }

    pub(crate) fn forecasts(&self) -> impl Iterator<Item = Forecast<'_>> {
        self.series.iter().filter_map(|series| Forecast::of(self, series))
    }
}
