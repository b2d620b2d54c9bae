//! Decides each image's status, once all of them have been read.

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

pub fn conclude(outcomes: &[Outcome], policy: Policy) -> Report {
    // Entries of `[defaults]` serve several images, and need only match in one.
    let mut matched: Vec<Place> = Vec::new();
    let mut images = Vec::new();
    for outcome in outcomes {
        let config = outcome.config;
        let Some(checked) = outcome.checked.as_ref().filter(|_| outcome.reported) else {
            matched.extend(unmatched_entry::entries(config).cloned());
            continue;
        };
        let mut report = ImageReport { name: config.name.clone(), ..checked.report.clone() };
        if let Some(footprint) = &checked.footprint {
            reserved_range::check(footprint, config, outcomes, &mut report);
        }
        if !report.problems.is_empty() {
            matched.extend(unmatched_entry::entries(config).cloned());
        }
        matched.extend(checked.matched_placements.iter().cloned());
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
        view: policy.view,
        images: images.into_iter().map(|(_, report)| report).collect(),
        problems: Vec::new(),
    }
}

/// Moves the findings that `allow` accepts, and returns the entries that accepted any.
fn set_aside_allowed(config: &ImageConfig, report: &mut ImageReport) -> Vec<Place> {
    let accepts_any = |entry: &&Stated<Allow>| {
        report.findings.iter().any(|finding| accepts(&entry.value, finding))
    };
    let matched =
        config.allow.iter().filter(accepts_any).map(|entry| entry.place.clone()).collect();
    for finding in std::mem::take(&mut report.findings) {
        match config.allow.iter().find(|entry| accepts(&entry.value, &finding)) {
            Some(entry) => {
                report.allowed.push(Allowed { finding, reason: entry.value.reason.clone() })
            }
            None => report.findings.push(finding),
        }
    }
    matched
}

fn accepts(allow: &Allow, finding: &Finding) -> bool {
    let mut patterns =
        [(&allow.section, &finding.section), (&allow.symbol, &finding.symbol)].into_iter();
    allow.code == finding.code
        && patterns.all(|(pattern, name)| {
            pattern
                .as_ref()
                .is_none_or(|pattern| name.as_ref().is_some_and(|name| pattern.matches(name)))
        })
        && allow.region.as_ref().is_none_or(|region| {
            finding.region.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(region))
        })
}
