//! Everything that a run has to show. Renderers only lay these figures out.

use std::sync::Arc;

use serde::Serialize;
use size_check_analysis::{Breakdown, By, Kind, RowName};
use size_check_elf::{Address, Delta, Size};

use crate::config::Place;
use crate::{Finding, Level, Listing, MemoryMap, Problem, UnusedReport, WhyReport};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    #[serde(skip)]
    pub view: View,
    /// What the images are held against.
    pub baseline: Option<String>,
    pub images: Vec<ImageReport>,
    /// The images that only the baseline has.
    pub gone: Vec<String>,
    /// What stopped the run before it came to any image.
    pub problems: Vec<Problem>,
}

/// The command that a report answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Gate,
    Regions,
    Sections,
    Top(By),
    Diff(By),
    Unused,
    Why,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    #[default]
    Unchecked,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ImageReport {
    pub name: String,
    pub status: Status,
    pub change: Option<Change>,
    /// What the baseline calls it, if it was renamed.
    pub previous_name: Option<String>,
    pub elf: Option<String>,
    pub architecture: Option<String>,
    pub linker: Option<String>,
    /// Whether an operating system loads it, so that its flat binary means nothing.
    pub hosted: Option<bool>,
    /// Every script and map file that was read.
    pub scripts: Vec<String>,
    /// Why the figures are estimates, if they are.
    pub estimated: Option<&'static str>,
    pub bin_size: Option<Size>,
    pub max_bin: Option<Size>,
    /// `max_bin` less `bin_size`.
    pub bin_left: Option<Size>,
    pub bin_over: Option<Size>,
    pub bin_previous: Option<Size>,
    pub bin_delta: Option<Delta>,
    pub regions: Vec<RegionRow>,
    pub groups: Vec<GroupRow>,
    /// Why the rows say less than they might.
    pub caveats: Vec<String>,
    /// What a baseline keeps of it.
    #[serde(skip)]
    pub contents: Option<Arc<Breakdown>>,
    #[serde(flatten)]
    pub listing: Option<Listing>,
    #[serde(flatten)]
    pub unused: Option<UnusedReport>,
    #[serde(flatten)]
    pub why: Option<WhyReport>,
    pub findings: Vec<Finding>,
    pub allowed: Vec<Allowed>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RegionRow {
    pub name: String,
    pub kind: Option<Kind>,
    pub origin: Option<Address>,
    pub length: Option<Size>,
    pub used: Option<Size>,
    pub extent: Option<Size>,
    /// `length` less `used`.
    pub free: Option<Size>,
    pub max: Option<Size>,
    /// Where `max` is stated.
    #[serde(skip)]
    pub max_place: Place,
    pub warn: Option<Size>,
    pub min_free: Option<Size>,
    pub max_growth: Option<Size>,
    /// The most that `max` and `min_free` let the image use.
    pub budget: Option<Size>,
    /// How much more it may use, within the budget and the length.
    pub left: Option<Size>,
    /// How much less it must use.
    pub over: Option<Size>,
    /// `used` in hundredths of a percent of the length, or else of the budget.
    #[serde(skip)]
    pub share: Option<u64>,
    /// The room between the last variable and the initial stack pointer.
    pub stack_and_heap: Option<Size>,
    /// What the older build calls it, if it was renamed.
    pub previous_name: Option<String>,
    /// `used` in the older build.
    pub previous: Option<Size>,
    pub delta: Option<Delta>,
    pub change: Option<Change>,
    /// For `top`, they add up to `used`. With an older build they are those that changed, and add
    /// up to `delta`.
    pub rows: Option<Vec<OwnerRow>>,
    /// Every row by symbol, changed or not, where a finding or a format wants them.
    #[serde(skip)]
    pub symbols: Vec<OwnerRow>,
    /// Where a format wants every symbol, and there is an ELF.
    #[serde(skip)]
    pub map: Option<MemoryMap>,
}

/// A symbol, a section, a file or a library in one region.
#[derive(Clone, Debug, Serialize)]
pub struct OwnerRow {
    pub name: RowName,
    pub size: Size,
    pub previous: Option<Size>,
    pub delta: Option<Delta>,
    pub change: Option<Change>,
    pub section: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub library: Option<Arc<str>>,
    /// Whether only the file tells it from another row.
    #[serde(skip)]
    pub has_namesake: bool,
}

/// A group in one region.
#[derive(Clone, Debug, Serialize)]
pub struct GroupRow {
    pub name: String,
    pub region: String,
    pub used: Size,
    pub delta: Option<Delta>,
    pub max: Option<Size>,
    pub left: Option<Size>,
    pub over: Option<Size>,
    /// Where `max` is stated.
    #[serde(skip)]
    pub place: Place,
}

/// Said of what only one of two builds has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    New,
    Gone,
}

/// The rows that a short list leaves out, as one.
pub struct Rest {
    pub count: usize,
    pub size: Size,
    pub delta: Delta,
}

/// A finding that an `allow` entry accepts.
#[derive(Clone, Debug, Serialize)]
pub struct Allowed {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: Option<String>,
}

impl Report {
    pub fn of_problems(view: View, problems: Vec<Problem>) -> Self {
        Self { view, baseline: None, images: Vec::new(), gone: Vec::new(), problems }
    }

    pub fn status(&self) -> Status {
        let worst = self.images.iter().map(|image| image.status).max();
        worst.filter(|_| self.problems.is_empty()).unwrap_or(Status::Unchecked)
    }

    pub fn all_problems(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().chain(self.images.iter().flat_map(|image| &image.problems))
    }

    pub fn count(&self, level: Level) -> usize {
        let findings = self.images.iter().flat_map(|image| &image.findings);
        findings.filter(|finding| finding.level == level).count()
    }

    /// The region that has the least of its limit left, with the share of it that is used.
    pub fn tightest(&self) -> Option<(&ImageReport, &RegionRow, u64)> {
        let regions = self.images.iter().flat_map(|image| {
            image.regions.iter().filter_map(move |row| Some((image, row, row.share_of_limit()?)))
        });
        // A region for a vector table or for option bytes is full by design.
        let is_cut_to_fit = |row: &RegionRow| row.budget.is_none() && row.used == row.length;
        regions
            .rev()
            .max_by_key(|&(_, row, share)| (row.over.is_some(), !is_cut_to_fit(row), share))
    }
}

impl Change {
    pub(crate) fn of(in_older: bool, in_newer: bool) -> Option<Self> {
        (in_older != in_newer).then_some(if in_newer { Self::New } else { Self::Gone })
    }
}

impl OwnerRow {
    /// The first `limit` of `rows`, and the rest if there are more.
    pub fn head(rows: &[Self], limit: usize) -> (&[Self], Option<Rest>) {
        let (shown, rest) = rows.split_at(rows.len().min(limit));
        let rest = (!rest.is_empty()).then(|| Rest {
            count: rest.len(),
            size: rest.iter().map(|row| row.size).sum(),
            delta: rest.iter().filter_map(|row| row.delta).sum(),
        });
        (shown, rest)
    }
}

impl RegionRow {
    pub fn end(&self) -> Option<Address> {
        Some(self.origin? + self.length?)
    }

    /// The most that it may use: its budget, or its length.
    pub fn limit(&self) -> Option<Size> {
        self.budget.into_iter().chain(self.length).min()
    }

    /// In hundredths of a percent.
    pub fn share_of_limit(&self) -> Option<u64> {
        self.used?.share_of(self.limit()?)
    }

    pub fn is_near_budget(&self) -> bool {
        self.over.is_none() && self.used.zip(self.warn).is_some_and(|(used, warn)| used > warn)
    }
}
