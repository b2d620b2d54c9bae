//! `vector-table`: a Cortex-M core would not find its table, or could not start from it.

mod moved;
mod slots;

use size_check_analysis::{Placed, Role, VectorTable, Vectors, is_ordinary_input};
use size_check_elf::SectionType;
use size_check_linker::{InputSections, OutputSection};

use super::Subject;
use super::fixes::some_of;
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
            let position = position.or_else(|| moved::check(subject, table));
            let entries =
                bad_reset(subject, table, placed).or_else(|| slots::check(subject, table, placed));
            position.into_iter().chain(entries).collect()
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
    let mut ahead: Vec<_> = beside.filter(|(_, load)| load.start < table.address).collect();
    ahead.sort_by_key(|(_, load)| load.start);
    // Behind a header, the table belongs at the place of the first section that cannot be one. It
    // may still be found further on, if it is aligned.
    let is_aligned = table.address.is_aligned(table.alignment(layout.elf));
    let is_stray = |other: &Placed| {
        other.rule.is_none()
            && (layout.has_whole_script() || other.section.kind == SectionType::NOTE)
    };
    let displaces = |other: &Placed| match other.section.id == table.section.id {
        true => has_contents_ahead(subject, table, placed),
        // A note may serve as a header, but aligning the table behind one mends nothing.
        false if other.section.kind == SectionType::NOTE => is_stray(other) || !is_aligned,
        false => is_stray(other) || cannot_be_a_header(other),
    };
    let start = ahead.iter().position(|(other, _)| displaces(other));
    let ahead = &ahead[start.filter(|&start| start == 0 || !is_aligned)?..];
    let (first, load) = ahead[0];
    let (name, own) = (&first.section.name, &table.section.name);
    let help = if is_stray(first) {
        // Were only the first one named, the next would take its place.
        let strays = ahead.iter().filter(|(other, _)| is_stray(other));
        let mut statements: Vec<_> = strays.map(|(it, _)| statement_for(subject, it)).collect();
        statements.dedup();
        format!("add to SECTIONS {}, after the vector table", some_of(&statements, String::clone))
    } else if first.section.id == table.section.id {
        format!("put the table's KEEP line first in `{name}`")
    } else if has_contents_ahead(subject, table, placed) {
        format!(
            "move `{own}` ahead of `{name}` in SECTIONS, and put the table's KEEP line first in it"
        )
    } else {
        format!("move `{own}` ahead of `{name}` in SECTIONS")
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

/// Each function may have an unwind table of its own, whose name extends the usual one.
fn statement_for(subject: &Subject, stray: &Placed) -> String {
    let (name, flash) = (&*stray.section.name, subject.flash_name());
    match [".ARM.extab", ".ARM.exidx"].into_iter().find(|stem| name.starts_with(stem)) {
        Some(stem) => format!("`{stem} : {{ *({stem}*) }} >{flash}`"),
        None => format!("`{name} : {{ *({name}) }} >{flash}`"),
    }
}

/// Whether the table's own section has code, constants or a compiler's tables ahead of it.
fn has_contents_ahead(subject: &Subject, table: &VectorTable, placed: &Placed) -> bool {
    let (layout, start) = (subject.layout, placed.section.run.start);
    let reset = layout.elf.architecture.code_address(table.reset);
    let takes_table = |input: &InputSections| {
        let mut known = layout.conventions.names(|row| row.vector_sections);
        known.any(|name| input.patterns.iter().any(|pattern| pattern.text.starts_with(name)))
    };
    let is_listed_late = placed.rule.is_some_and(|rule| {
        rule.inputs().any(takes_table)
            && rule.inputs().next().is_some_and(|it| takes_ordinary(it) && !takes_table(it))
    });
    start < table.address && (is_listed_late || (start..table.address).contains(&reset))
}

fn takes_ordinary(input: &InputSections) -> bool {
    input.file == "*"
        && input
            .patterns
            .iter()
            .all(|it| is_ordinary_input(it.text.trim_end_matches('*')) && is_general(&it.text))
}

/// Not so for `.text.boot` or `.rodata.header`, which a project names for a header.
fn is_general(pattern: &str) -> bool {
    let name = pattern.trim_end_matches(['*', '.']);
    name.starts_with(".ARM.")
        || name.starts_with(".gcc_except_table")
        || name.matches('.').count() == 1
}

fn cannot_be_a_header(placed: &Placed) -> bool {
    let name = &placed.section.name;
    let first_input = placed.rule.and_then(|rule| rule.inputs().next());
    // The other types are the toolchain's tables, such as `.init_array` and `.ARM.exidx`.
    matches!(placed.role, Role::Code | Role::Data)
        || (is_ordinary_input(name) && is_general(name))
        || first_input.is_some_and(takes_ordinary)
        || placed.section.kind != SectionType::PROGBITS
}

fn misaligned(subject: &Subject, table: &VectorTable, placed: &Placed) -> Option<Finding> {
    let elf = subject.layout.elf;
    let (alignment, size) = (table.alignment(elf), table.size_in_use(elf));
    if table.address.is_aligned(alignment) {
        return None;
    }
    // A Cortex-M0 has no VTOR. Its application copies the table to RAM, or is called through the
    // bootloader's, from any address.
    let mut doubt = None;
    if elf.architecture.may_lack_vtor {
        match elf.core_name() {
            Some(cpu) if cpu.starts_with("cortex-m0plus") => {}
            Some(_) => return None,
            None if elf.architecture.vector_register.is_some_and(|it| elf.refers_to(it)) => {}
            None => {
                doubt = Some("a Cortex-M0 has no VTOR; for one, `allow` this finding".to_owned())
            }
        }
    }
    let message = format!("the vector table is at {}, where VTOR cannot point", table.address);
    let cause = if size.0 * 2 > alignment.0 && !elf.architecture.may_lack_vtor {
        format!("a table of {}", size.exact())
    } else if elf.architecture.may_lack_vtor {
        "on a Cortex-M0+, a table".to_owned()
    } else {
        "a table".to_owned()
    };
    let region = placed
        .run_region
        .filter(|&region| subject.layout.region(region).range.start == table.address);
    let finding = subject
        .about(placed, CODE, message)
        .note(format!("{cause} must be aligned to {}", alignment.exact()));
    let finding = if doubt.is_some() { finding.warning().note(doubt) } else { finding };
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
