//! `near-budget`: a region passes `warn` and is still within its limits.

use super::Subject;
use crate::{Code, Finding, Headroom, Level, Standing};

pub(super) const CODE: Code = Code::new("near-budget", Level::Warning);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let near = subject.figures.regions.iter().filter(|row| row.standing() == Standing::Near);
    let findings = near.filter_map(|row| {
        let stated = row.warn.as_ref()?;
        let (used, warn, left) =
            (row.total.used, stated.value, row.headroom().and_then(Headroom::left));
        let message = format!(
            "{} uses {}, past its warning level of {}",
            row.name,
            used.exact(),
            warn.exact()
        );
        let finding = Finding::new(CODE, message)
            .region(&row.name)
            .at(stated.excerpt())
            .note(left.map(|left| format!("{} are left before the check fails", left.exact())))
            .help(format!("save {}, or raise `warn`", (used - warn).exact()));
        Some(finding)
    });
    findings.collect()
}
