//! `over-budget`: a region or the flat binary passes `max`, `min-free` or `max-bin`.

use std::cmp::Reverse;

use size_check_analysis::RegionId;
use size_check_elf::Size;

use super::Subject;
use crate::{Code, Finding};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, (row, budget)) in subject.report.regions.iter().zip(subject.budgets).enumerate() {
        let (name, used) = (&row.name, row.used.unwrap_or_default());
        let finding = |message, excess: Size, change| {
            Finding::new(Code::OverBudget, message)
                .region(name)
                .note(largest_sections(subject, RegionId(index)))
                .help(format!("save {}, or {change}", excess.exact()))
        };
        if let Some((max, stated)) = row.max.filter(|&max| used > max).zip(budget.max.as_ref()) {
            let message = format!(
                "{name} is {} over its budget: it uses {} of {}",
                (used - max).exact(),
                used.exact(),
                max.exact()
            );
            findings.push(finding(message, used - max, "raise `max`").at(stated.excerpt()));
        }
        if let (Some(free), Some(least), Some(stated)) = (row.free, row.min_free, &budget.min_free)
            && free < least
        {
            let message =
                format!("{name} has {} free, and must keep {}", free.exact(), least.exact());
            let excess = used + least - row.length.unwrap_or_default();
            findings.push(finding(message, excess, "lower `min-free`").at(stated.excerpt()));
        }
    }
    if let (Some(size), Some(excess), Some(max)) =
        (subject.report.bin_size, subject.report.bin_over, &subject.config.max_bin)
    {
        let message = format!(
            "the flat binary is {} over its budget: it takes {} of {}",
            excess.exact(),
            size.exact(),
            max.value.exact()
        );
        findings.push(
            Finding::new(Code::OverBudget, message)
                .at(max.excerpt())
                .note(format!("it spans {}, gaps included", subject.layout.elf.flat_binary()))
                .help(format!("save {}, or raise `max-bin`", excess.exact())),
        );
    }
    findings
}

fn largest_sections(subject: &Subject, region: RegionId) -> Option<String> {
    let placed = subject
        .layout
        .placed
        .iter()
        .filter(|placed| !placed.takes_the_rest() && !placed.occupied.is_empty());
    let mut sections: Vec<_> = placed
        .filter(|placed| placed.ranges().any(|(.., holder)| holder == Some(region)))
        .collect();
    sections.sort_by_key(|placed| Reverse(placed.section.size()));
    let largest = sections
        .iter()
        .take(3)
        .map(|placed| format!("`{}` {}", placed.section.name, placed.section.size()));
    (!sections.is_empty())
        .then(|| format!("largest sections: {}", largest.collect::<Vec<_>>().join(", ")))
}
