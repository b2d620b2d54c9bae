//! Everything that a run has to show. Renderers only lay these figures out.

use serde::Serialize;
use size_check_analysis::Kind;
use size_check_elf::{Address, Size};

use crate::{Finding, Level, Listing, Problem};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    #[serde(skip)]
    pub view: View,
    pub images: Vec<ImageReport>,
    /// What stopped the run before it came to any image.
    pub problems: Vec<Problem>,
}

/// The command that a report answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Gate,
    Regions,
    Sections,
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
    pub regions: Vec<RegionRow>,
    #[serde(flatten)]
    pub listing: Option<Listing>,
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
    pub warn: Option<Size>,
    pub min_free: Option<Size>,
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
        Self { view, images: Vec::new(), problems }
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
}

impl RegionRow {
    pub fn end(&self) -> Option<Address> {
        Some(self.origin? + self.length?)
    }

    pub fn is_near_budget(&self) -> bool {
        self.over.is_none() && self.used.zip(self.warn).is_some_and(|(used, warn)| used > warn)
    }
}
