//! `no-budget`: an ELF is checked alone, although budgets.toml has budgets for it.

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code =
    Code { gap: Some("budgets.toml not applied"), ..Code::new("no-budget", Level::Warning) };

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let findings = subject.config.passed_over.iter().map(|image| {
        let name = &image.value;
        let message = format!("no budget of image `{name}` was applied: its ELF was checked alone");
        Finding::new(CODE, message)
            .at(image.excerpt())
            .help(format!("add `--image {name}`, or run size-check with no ELF"))
    });
    findings.collect()
}
