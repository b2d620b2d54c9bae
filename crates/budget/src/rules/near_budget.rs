//! `near-budget`: a region passes `warn` and is still within its limits.

use super::Subject;
use crate::{Code, Finding};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let near =
        subject.report.regions.iter().zip(subject.budgets).filter(|(row, _)| row.is_near_budget());
    let findings = near.filter_map(|(row, budget)| {
        let (used, warn) = (row.used?, row.warn?);
        let message = format!(
            "{} uses {}, past its warning level of {}",
            row.name,
            used.exact(),
            warn.exact()
        );
        let finding = Finding::new(Code::NearBudget, message)
            .region(&row.name)
            .at(budget.warn.as_ref()?.excerpt())
            .note(row.left.map(|left| format!("{} are left before the check fails", left.exact())))
            .help(format!("save {}, or raise `warn`", (used - warn).exact()));
        Some(finding)
    });
    findings.collect()
}
