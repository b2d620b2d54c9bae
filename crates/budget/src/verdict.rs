//! Decides each image's status, once all of them have been read.

use size_check_analysis::{Names, Pattern};

use crate::config::{Allow, ImageConfig, Place, Stated};
use crate::rules::{reserved_range, unmatched_entry};
use crate::{Allowed, Checked, Finding, ImageReport, Level, Report, Status, View};

pub struct Outcome<'a> {
    pub config: &'a ImageConfig,
    /// None for an image that this run leaves out.
    pub checked: Option<Checked>,
    /// Not so for an image that was read only because another must keep clear of it.
    pub reported: bool,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub view: View,
    pub deny_warnings: bool,
}

pub fn conclude(mut outcomes: Vec<Outcome>, policy: Policy) -> Report {
    // Entries of `[defaults]` serve several images, and need only match in one.
    let mut matched: Vec<Place> = Vec::new();
    let mut images = Vec::new();
    let reports: Vec<_> = outcomes.iter_mut().map(take_report).collect();
    for (outcome, report) in outcomes.iter().zip(reports) {
        let config = outcome.config;
        let Some((checked, mut report)) = outcome.checked.as_ref().zip(report) else {
            matched.extend(unmatched_entry::entries(config).cloned());
            continue;
        };
        if let Some(footprint) = &checked.footprint {
            reserved_range::check(footprint, config, &outcomes, &mut report);
        }
        if !report.problems.is_empty() {
            matched.extend(unmatched_entry::entries(config).cloned());
        }
        matched.extend(checked.matched_patterns.iter().cloned());
        matched.extend(set_aside_allowed(config, &mut report));
        images.push((config, report));
    }

    for (config, report) in &mut images {
        if policy.view == View::Gate {
            report.findings.extend(unmatched_entry::check(config, &mut matched));
        }
        report.findings.retain_mut(|finding| {
            let stated = config.levels.iter().rfind(|(code, _)| *code == finding.code);
            let level = stated.map_or(Some(finding.level), |&(_, level)| level);
            level.inspect(|&level| finding.level = level).is_some()
        });
        report.findings.sort_by_key(|finding| (finding.level, finding.code));
        let failing = if policy.deny_warnings { Level::Warning } else { Level::Error };
        report.status = if !report.problems.is_empty() {
            Status::Unchecked
        } else if report.findings.iter().any(|finding| finding.level <= failing) {
            Status::Failed
        } else {
            Status::Passed
        };
    }
    Report {
        images: images.into_iter().map(|(_, report)| report).collect(),
        ..Report::of_problems(policy.view, Vec::new())
    }
}

/// Leaves the problems behind, for the images that must keep clear of this one.
fn take_report(outcome: &mut Outcome) -> Option<ImageReport> {
    let report = &mut outcome.checked.as_mut().filter(|_| outcome.reported)?.report;
    let left = ImageReport { problems: report.problems.clone(), ..ImageReport::default() };
    Some(ImageReport { name: outcome.config.name.clone(), ..std::mem::replace(report, left) })
}

/// Moves the findings that `allow` accepts, and returns the entries that accepted any.
fn set_aside_allowed(config: &ImageConfig, report: &mut ImageReport) -> Vec<Place> {
    let accepts_any =
        |entry: &&Stated<Allow>| report.findings.iter().any(|finding| entry.value.accepts(finding));
    let matched =
        config.allow.iter().filter(accepts_any).map(|entry| entry.place.clone()).collect();
    for finding in std::mem::take(&mut report.findings) {
        match config.allow.iter().find(|entry| entry.value.accepts(&finding)) {
            Some(entry) => {
                report.allowed.push(Allowed { finding, reason: entry.value.reason.clone() })
            }
            None => report.findings.push(finding),
        }
    }
    matched
}

impl Allow {
    pub(crate) fn accepts(&self, finding: &Finding) -> bool {
        let matches = |pattern: &Pattern, name: &Option<String>| {
            name.as_ref().is_some_and(|name| pattern.matches(name))
        };
        let names = || Some(Names::new(finding.linked_symbol.as_deref()?.into()));
        self.code == finding.code
            && self.section.as_ref().is_none_or(|it| matches(it, &finding.section))
            && self.symbol.as_ref().is_none_or(|it| {
                names().map_or_else(|| matches(it, &finding.symbol), |names| names.answer_to(it))
            })
            && self.group.as_ref().map_or(finding.group.is_none(), |it| matches(it, &finding.group))
            && self.region.as_ref().is_none_or(|region| {
                finding.region.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(region))
            })
    }
}
