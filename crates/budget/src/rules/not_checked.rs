//! `not-checked`: a region has `max-growth`, and there is nothing to measure its growth against.

use super::Subject;
use crate::{Change, Code, Finding, Level};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let report = subject.report;
    let unchecked: Vec<_> = (report.regions.iter().zip(subject.budgets))
        .filter(|(row, _)| row.delta.is_none() || row.change == Some(Change::New))
        .filter_map(|(row, budget)| Some((row, budget.max_growth.as_ref()?)))
        .collect();
    let Some((first, stated)) = unchecked.first() else { return Vec::new() };
    let names: Vec<_> = unchecked.iter().map(|(row, _)| row.name.as_str()).collect();
    let finding = |cause| {
        let message = format!("the growth of {} was not checked: {cause}", names.join(" and "));
        Finding::new(Code::NotChecked, message)
    };
    // What is new cannot have a baseline, so the change that adds it must be able to pass.
    let is_new = report.change.or(first.change) == Some(Change::New);
    vec![match is_new {
        true => Finding { level: Level::Note, ..finding("the baseline does not have it") },
        false => finding("there is no baseline")
            .at(stated.excerpt())
            .help("give `--against REV`, or `--baseline FILE`"),
    }]
}
