//! `data-init`: startup code does not give every variable its initial value.
//!
//! The symbols come from the conventions table. That one exists proves nothing, since scripts
//! define more than their startup reads, so the checks also ask which addresses the image holds.

mod copy_source;
mod left_out;
mod never_copied;
mod not_stored;
mod startup;

use super::Subject;
use crate::{Code, Finding, Level};
use startup::Startup;

pub(super) const CODE: Code = Code::new("data-init", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let startup = Startup::of(subject);
    // With a wrong source nothing holds the right one, which needs no second finding.
    let mut findings: Vec<_> = match copy_source::wrong(&startup) {
        Some(error) => vec![error],
        None => {
            let unaligned = copy_source::unaligned(&startup);
            unaligned.into_iter().chain(never_copied::check(&startup)).collect()
        }
    };
    findings.extend(not_stored::check(&startup));
    findings.extend(left_out::check(&startup));
    findings
}
