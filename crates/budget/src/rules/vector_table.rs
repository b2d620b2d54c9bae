//! `vector-table`: a Cortex-M core would not find its table, or could not start from it.

use size_check_analysis::{Placed, Role, VectorTable, Vectors};
use size_check_base::Size;
use size_check_elf::SectionType;
use size_check_linker::{InputSections, OutputSection};

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("vector-table", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    match &subject.layout.vectors {
        Vectors::Unknown => Vec::new(),
        Vectors::Missing(rule, input) => vec![missing(subject, rule, input)],
        Vectors::Found(table) => {
            let Some(placed) = subject.layout.placed_of(table.section) else { return Vec::new() };
            let position =
                displaced(subject, table, placed).or_else(|| misaligned(subject, table, placed));
            position.into_iter().chain(bad_reset(subject, table, placed)).collect()
        }
    }
}

fn missing(subject: &Subject, rule: &OutputSection, input: &InputSections) -> Finding {
    let script = subject.layout.script;
    let is_unallocated = (subject.layout.elf.section_named(&rule.name.text))
        .is_some_and(|s| !s.allocated && !s.size().is_zero());
    let help = if is_unallocated {
        format!(
            r#"its section is not allocated; in assembly, declare it as `.section {}, "a"`"#,
            rule.name.text
        )
    } else if input.keep {
        "link the object that defines it: the linker takes none from a static library unless \
         something refers to it, and LTO drops a table that is not marked `used`"
            .to_owned()
    } else {
        format!(
            "nothing refers to a table, so --gc-sections removes it; write `KEEP({})`",
            script.text(input.span)
        )
    };
    Finding::new(CODE, "the script asks for a vector table, and the image has none")
        .section(&rule.name.text)
        .at(script.excerpt(input.span))
        .note(
            "the core takes its stack pointer and reset vector from whatever lies there instead"
                .to_owned(),
        )
        .help(help)
}

/// Something lies ahead of the table that cannot be a boot stage or an image header.
fn displaced(subject: &Subject, table: &VectorTable, placed: &Placed) -> Option<Finding> {
    let layout = subject.layout;
    if layout.boots_from_ram
        || table.section.is_relocated()
        || !layout.boot_block.contains(table.address)
    {
        return None;
    }
    let beside = layout.loaded().filter(|(other, load)| {
        other.load_region == placed.load_region && layout.boot_block.covers(*load)
    });
    let (first, load) =
        beside.min_by_key(|(_, load)| load.start).filter(|(_, load)| load.start < table.address)?;
    let name = &first.section.name;
    let reset = layout.elf.architecture.code_address(table.reset);
    let help = if first.rule.is_none()
        && (layout.has_whole_script() || first.section.kind == SectionType::NOTE)
    {
        format!(
            "add to SECTIONS `{name} : {{ *({name}) }} >{}`, after the vector table",
            subject.flash_name()
        )
    } else if first.section.id == table.section.id {
        let code_is_ahead = load.start <= reset && reset < table.address;
        code_is_ahead.then(|| format!("put the table's KEEP line first in `{name}`"))?
    } else if cannot_be_a_header(first) {
        format!("move `{}` ahead of `{name}` in SECTIONS", table.section.name)
    } else {
        return None;
    };
    let message =
        format!("`{name}` displaces the vector table from {} to {}", load.start, table.address);
    let finding = subject.about(placed, CODE, message);
    Some(
        finding
            .note(format!(
                "the core or the bootloader reads its first two words from {}",
                load.start
            ))
            .help(help),
    )
}

fn cannot_be_a_header(placed: &Placed) -> bool {
    // The other types are the toolchain's tables, such as `.init_array` and `.ARM.exidx`.
    matches!(placed.role, Role::Code | Role::Data)
        || placed.section.name == ".rodata"
        || ![SectionType::PROGBITS, SectionType::NOTE].contains(&placed.section.kind)
}

fn misaligned(subject: &Subject, table: &VectorTable, placed: &Placed) -> Option<Finding> {
    // No core has more than 512 vectors, whatever else the symbol covers.
    let size = table.size.unwrap_or_default().min(Size::kib(2));
    let alignment = Size(size.0.next_power_of_two()).max(VectorTable::LEAST_ALIGNMENT);
    if table.address.is_aligned(alignment) {
        return None;
    }
    let message = format!("the vector table is at {}, where VTOR cannot point", table.address);
    let cause = if alignment > VectorTable::LEAST_ALIGNMENT {
        format!("a table of {}", size.exact())
    } else {
        "a table".to_owned()
    };
    let region = placed
        .run_region
        .filter(|&region| subject.layout.region(region).range.start == table.address);
    let finding = subject
        .about(placed, CODE, message)
        .note(format!("{cause} must be aligned to {}", alignment.exact()));
    Some(match region {
        Some(region) => finding.at(subject.region_line(region)).help(format!(
            "make the ORIGIN of {} a multiple of {:#x}",
            subject.region_name(region),
            alignment.0
        )),
        None => finding.help(format!(
            "write `. = ALIGN({});` ahead of it, and have what starts the image look there",
            alignment.0
        )),
    })
}

fn bad_reset(subject: &Subject, table: &VectorTable, placed: &Placed) -> Option<Finding> {
    let (elf, reset) = (subject.layout.elf, table.reset);
    let target = elf.architecture.code_address(reset);
    // Hand-written startup code may sit in a section that lacks the executable flag.
    let is_entry = target == elf.architecture.code_address(elf.entry);
    let holder = elf.loaded_section_at(target);
    let is_code =
        holder.is_some_and(|section| section.executable || is_entry) && target != table.address;
    let (message, help) = if !is_code {
        let place = holder
            .map_or("outside the image".to_owned(), |section| format!("into `{}`", section.name));
        (
            format!("the reset vector, {reset}, points {place}, not at code"),
            "make the table's second word the reset handler, and see that it is defined and linked",
        )
    } else if target == reset {
        (
            format!("the reset vector, {reset}, lacks the Thumb bit, so the core faults at once"),
            "mark the handler as a Thumb function: write `.thumb_func` ahead of its label",
        )
    } else {
        return None;
    };
    Some(subject.about(placed, CODE, message).help(help))
}
