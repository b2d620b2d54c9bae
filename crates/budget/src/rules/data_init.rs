//! `data-init`: startup code does not give every variable its initial value.
//!
//! `shown` words what a run of the startup code has seen. Where there is no run, or it could not be
//! followed, `by_symbols` goes by the names of the SDKs' symbols instead.

mod by_symbols;
mod in_flash;
mod shown;

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("data-init", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = in_flash::check(subject);
    findings.extend(by_symbols::not_stored(subject));
    let Some(run) = subject.image.startup() else {
        return [findings, by_symbols::check(subject)].concat();
    };
    let shown = shown::check(subject, run);
    if shown.is_empty() && !(run.is_whole && run.undecided.is_empty()) {
        let sections = &subject.layout.elf.sections;
        let is_set_up = |name: &String| run.set_up.iter().any(|id| sections[id.0].name == **name);
        let guessed = by_symbols::check(subject).into_iter();
        findings.extend(guessed.filter(|it| !it.section.as_ref().is_some_and(is_set_up)));
    }
    findings.extend(shown);
    findings
}
