//! `over-growth`: a region grew by more than `max-growth` since the baseline.

use super::Subject;
use super::over_budget::culprits;
use crate::{Code, Finding};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let regions = subject.report.regions.iter().zip(subject.budgets);
    let findings = regions.filter(|(row, _)| row.change.is_none()).filter_map(|(row, budget)| {
        let (growth, most) = (row.delta?.growth(), row.max_growth?);
        let excess = (growth > most).then(|| (growth - most).exact())?;
        let message =
            format!("{} grew by {}, and may grow by {}", row.name, growth.exact(), most.exact());
        let finding = Finding::new(Code::OverGrowth, message)
            .region(&row.name)
            .at(budget.max_growth.as_ref()?.excerpt())
            .note(culprits(row))
            .help(format!("save {excess}; or, if the growth is meant, raise `max-growth`"));
        Some(finding)
    });
    findings.collect()
}
