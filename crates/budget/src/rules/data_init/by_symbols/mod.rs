//! What the script's symbols tell of startup code that cannot be run.
//!
//! Their names come from the table of SDK conventions. Scripts define more symbols than their startup
//! code reads, so the checks also look for each address in the image's contents.

mod copy_source;
mod left_out;
mod never_copied;
mod not_stored;
mod startup;

use crate::Finding;
use crate::rules::Subject;
use startup::Startup;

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
    findings.extend(left_out::check(&startup));
    findings
}

/// A run cannot show this fault, as the ELF has lost the values to compare with.
pub(super) fn not_stored(subject: &Subject) -> Option<Finding> {
    not_stored::check(&Startup::of(subject))
}
