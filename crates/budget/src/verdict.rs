//! Decides whether each image passes, once all of them have been read.

use size_check_analysis::Reservation;
use size_check_base::Problem;
use size_check_linker::{LinkFailure, Script};

use crate::config::{Allow, ImageConfig, Place, Stated};
use crate::rules::{
    self, Footprint, Neighbour, outside_slot, region_overflow, reserved_range, unmatched_entry,
};
use crate::{Finding, Level, Startup};

pub struct Verdict {
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub allowed: Vec<Allowed>,
    /// None where startup code cannot be run.
    pub startup: Option<Startup>,
    /// The flash of the other images that this one must keep clear of.
    pub reserved: Vec<Reservation>,
    /// The mildest level that fails the image.
    failing: Level,
    /// None if the image could not be measured.
    footprint: Option<Footprint>,
    /// The `place` entries and group patterns that match something in the image.
    matched: Vec<Place>,
}

/// A finding that an `allow` entry accepts.
#[derive(Clone, Debug)]
pub struct Allowed {
    pub finding: Finding,
    pub reason: Option<String>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Passed,
    Failed,
    Unchecked,
}

/// An image that was read, or that could not be.
pub struct Outcome<'a> {
    pub config: &'a ImageConfig,
    pub verdict: Option<&'a mut Verdict>,
    pub problems: &'a mut Vec<Problem>,
    /// False for an image that was read only because another is held against it.
    pub is_reported: bool,
}

impl Verdict {
    pub(crate) fn provisional(
        findings: Vec<Finding>,
        startup: Option<Startup>,
        footprint: Footprint,
        matched: Vec<Place>,
    ) -> Self {
        Self {
            footprint: Some(footprint),
            matched,
            ..Self::recorded(findings, Vec::new(), startup)
        }
    }

    /// For a link that did not fit, and of which only the linker's errors are known.
    pub fn of_unmeasured_link(failure: &LinkFailure, script: &Script) -> Self {
        let mut findings = Vec::new();
        region_overflow::failed_link::add(&mut findings, failure, script, None);
        findings.iter_mut().for_each(|finding| finding.has_stopped_the_link = true);
        Self::recorded(findings, Vec::new(), None)
    }

    /// The final verdict of an earlier run, as its report has it.
    pub fn recorded(
        findings: Vec<Finding>,
        allowed: Vec<Allowed>,
        startup: Option<Startup>,
    ) -> Self {
        let (reserved, matched) = Default::default();
        Self {
            findings,
            allowed,
            startup,
            reserved,
            failing: Level::Error,
            footprint: None,
            matched,
        }
    }

    /// Lets its warnings fail it, if no error does.
    pub fn deny_warnings(&mut self) {
        if self.findings.iter().all(|finding| finding.level != Level::Error) {
            self.failing = Level::Warning;
        }
    }

    /// Whether it is of a build that made no ELF.
    pub fn is_of_failed_link(&self) -> bool {
        self.findings.iter().any(|finding| finding.has_stopped_the_link)
    }

    pub fn status(&self) -> Status {
        if self.findings.iter().any(|it| self.fails_on(it)) {
            Status::Failed
        } else {
            Status::Passed
        }
    }

    pub fn fails_on(&self, finding: &Finding) -> bool {
        finding.level <= self.failing
    }

    /// Moves the findings that `allow` accepts, and returns the entries that accepted any.
    fn set_aside_allowed(&mut self, config: &ImageConfig) -> Vec<Place> {
        let accepts_any =
            |entry: &&Stated<Allow>| self.findings.iter().any(|it| it.is_accepted_by(&entry.value));
        let matched = config.allow.iter().filter(accepts_any).map(|it| it.place.clone()).collect();
        for finding in std::mem::take(&mut self.findings) {
            match config.allow.iter().find(|entry| finding.is_accepted_by(&entry.value)) {
                Some(entry) => {
                    self.allowed.push(Allowed { finding, reason: entry.value.reason.clone() })
                }
                None => self.findings.push(finding),
            }
        }
        matched
    }

    fn apply_levels(&mut self, config: &ImageConfig, deny_warnings: bool) {
        self.findings.retain_mut(|finding| {
            let level = match finding.has_stopped_the_link {
                true => Some(Level::Error),
                false => config.level_of(finding.code, finding.level),
            };
            level.inspect(|&level| finding.level = level).is_some()
        });
        self.findings.sort_by_cached_key(|finding| (finding.level, rules::rank(finding.code)));
        if deny_warnings {
            self.deny_warnings();
        }
    }
}

/// Runs the rules that look across images, and applies `allow` and `levels`. `all` has every image
/// of the config, also those that this run leaves out.
pub fn conclude(outcomes: &mut [Outcome], all: &[ImageConfig], deny_warnings: bool) {
    let neighbours = outcomes.iter().map(|outcome| Neighbour {
        name: &outcome.config.name,
        footprint: outcome.verdict.as_ref().and_then(|verdict| verdict.footprint.as_ref()),
        problem: outcome.problems.first(),
    });
    let neighbours: Vec<_> = neighbours.collect();
    let across = outcomes.iter().map(|outcome| {
        let verdict = outcome.verdict.as_ref().filter(|_| outcome.is_reported)?;
        let footprint = verdict.footprint.as_ref()?;
        let results = [reserved_range::check, outside_slot::check]
            .map(|check| check(footprint, outcome.config, &neighbours));
        Some((results, reserved_range::of_neighbours(outcome.config, &neighbours)))
    });
    let across: Vec<_> = across.collect();

    // An entry of `[defaults]` need only match in one of its images. If one of those was not
    // checked, the entry counts as matched.
    let mut matched: Vec<Place> = Vec::new();
    let mut checked = std::collections::HashSet::new();
    for (outcome, results) in outcomes.iter_mut().zip(across) {
        let Some((verdict, (results, reserved))) = outcome.verdict.as_mut().zip(results) else {
            continue;
        };
        verdict.reserved = reserved;
        for results in results {
            verdict.findings.extend(results.findings);
            outcome.problems.extend(results.problems);
        }
        matched.append(&mut verdict.matched);
        matched.extend(verdict.set_aside_allowed(outcome.config));
        checked.extend(outcome.problems.is_empty().then_some(&outcome.config.name));
    }
    let unchecked = all.iter().filter(|config| !checked.contains(&config.name));
    matched.extend(unchecked.flat_map(unmatched_entry::entries).cloned());

    for outcome in outcomes.iter_mut().filter(|outcome| outcome.is_reported) {
        if let Some(verdict) = &mut outcome.verdict {
            verdict.findings.extend(unmatched_entry::check(outcome.config, &mut matched));
            verdict.apply_levels(outcome.config, deny_warnings);
        }
    }
}
