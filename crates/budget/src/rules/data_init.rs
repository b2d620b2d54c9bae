//! `data-init`: startup code does not give every variable its initial value.
//!
//! The names of the symbols come from the table of SDK conventions. Scripts define more symbols
//! than their startup code reads, so the checks also look for each address in the image's contents.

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
    // If the source is wrong, `never_copied` would report the same fault again.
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
