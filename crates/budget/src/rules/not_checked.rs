//! `not-checked`: a region or the stack has `max-growth`, and there is nothing to measure its growth against.

use size_check_analysis::Change;

use super::Subject;
use crate::{Code, Finding, Level, Older};

pub(super) const CODE: Code =
    Code { gap: Some("growth not checked"), ..Code::new("not-checked", Level::Warning) };

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let stack =
        subject.config.stack.max_growth.as_ref().filter(|_| subject.older.contents().is_none());
    let unchecked: Vec<_> = (subject.figures.regions.iter())
        .filter(|row| row.total.previous.is_none() || row.change == Some(Change::New))
        .filter_map(|row| Some((row.name.as_str(), row.change, &row.max_growth.as_ref()?.place)))
        .chain(stack.map(|most| ("the stack", None, &most.place)))
        .filter(|_| !matches!(subject.older, Older::Unmeasured))
        .collect();
    let Some(&(_, change, stated)) = unchecked.first() else { return Vec::new() };
    let names: Vec<_> = unchecked.iter().map(|&(name, ..)| name).collect();
    let finding = |cause| {
        let message = format!("the growth of {} was not checked: {cause}", names.join(" and "));
        Finding::new(CODE, message)
    };
    // What is new cannot have a baseline, so the change that adds it must be able to pass.
    let is_new = subject.figures.change().or(change) == Some(Change::New);
    vec![match is_new {
        true => Finding { level: Level::Note, ..finding("the baseline does not have it") },
        false => finding("there is no baseline")
            .at(stated.excerpt())
            .help("give `--against REV`, or `--baseline FILE`"),
    }]
}
