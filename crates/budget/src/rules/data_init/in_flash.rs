//! `.data` or `.bss` runs in flash, where no store can change a variable.

use size_check_analysis::{Kind, Placed, Role};
use size_check_elf::SymbolKind;

use super::CODE;
use crate::Finding;
use crate::rules::Subject;

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    // FRAM and an FPGA's block RAM hold code too, and the script then grants `w` or has no other RAM.
    let with_stack = layout.stack.as_ref().map(|stack| layout.region(stack.region));
    let ram = with_stack.into_iter().chain(&layout.regions).find(|region| region.is(Kind::Ram));
    let Some(ram) = ram.filter(|_| !layout.boots_from_ram) else { return Vec::new() };
    let is_stranded = |placed: &&Placed| {
        let (section, region) = (placed.section, placed.run_region.map(|id| layout.region(id)));
        let has_variable =
            || elf.symbols_within(section, section.run).any(|it| it.kind == SymbolKind::Object);
        placed.role == Role::Data
            && section.writable
            && !section.is_relocated()
            && !placed.occupied.is_empty()
            && region.is_some_and(|region| region.is(Kind::Flash) && !region.attributes.write)
            && (has_variable() || elf.is_stripped())
    };
    let findings = layout.placed.iter().filter(is_stranded).map(|placed| {
        let (name, place) = (&placed.section.name, subject.whereabouts(placed.run_region));
        let help = match placed.section.is_nobits() {
            true => format!("end it with `}} >{}`", ram.name),
            false => format!(
                "end it with `}} >{} AT>{}`, and have startup copy it from `LOADADDR({name})`",
                ram.name,
                subject.flash_name()
            ),
        };
        subject
            .about(placed, CODE, format!("`{name}` runs {place}, where no variable can be written"))
            .note("a store to flash faults, or does nothing".to_owned())
            .help(help)
    });
    findings.collect()
}
