//! `(NOLOAD)` on `.data` drops the initial values that startup goes on to copy.

use size_check_analysis::Placed;
use size_check_linker::{Item, SectionType};

use super::Startup;
use crate::Finding;
use crate::rules::data_init::CODE;

pub(super) fn check(startup: &Startup) -> Option<Finding> {
    let subject = startup.subject;
    let is_copied = |placed: &&Placed| {
        let mut bounds = startup.data.iter().filter(|bounds| bounds.overlaps(placed.section.run));
        bounds.any(|bounds| {
            let reads = |&(_, source): &(_, _)| startup.loop_reads(bounds, source);
            startup.sources.iter().any(|source| {
                !startup.subject.layout.elf.sees_all_code_references() || reads(source)
            })
        })
    };
    let placed = subject.layout.placed.iter().filter(|it| drops_values(it)).find(is_copied)?;
    let (name, size) = (&placed.section.name, placed.section.size().exact());
    let message = format!("startup copies {size} to `{name}`, but nothing is stored for it");
    let finding = (subject.about(placed, CODE, message))
        .note("(NOLOAD) discards the initial values of its variables".to_owned())
        .help(format!(
            "drop its (NOLOAD), and end it with `}} >{} AT>{}`",
            subject.run_region_name(placed),
            subject.flash_name()
        ));
    Some(finding)
}

fn drops_values(placed: &Placed) -> bool {
    let collects_data = |item: &Item| {
        matches!(item, Item::Input(input) if input.file == "*"
            && input.patterns.iter().any(|it| it.text.trim_end_matches(['*', '.']) == ".data"))
    };
    placed.section.is_nobits()
        && placed.rule.is_some_and(|rule| {
            matches!(rule.kind, Some((SectionType::NoLoad, _)))
                && rule.items.iter().any(collects_data)
        })
}
