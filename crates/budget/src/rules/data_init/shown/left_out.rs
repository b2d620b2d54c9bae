//! Startup does not copy or clear some variables.

use size_check_analysis::{ONE_LOOP, Role, Sweep};
use size_check_base::{Address, Size};

use super::{Case, end_symbol, move_to_end, move_to_start, start_symbol};
use crate::Finding;
use crate::rules::orphan_section;

const WORD: Size = Size(4);

pub(super) fn finding(case: &Case, nearest: Option<Sweep>) -> Finding {
    let (subject, section, name) = (case.subject, case.placed.section, case.name());
    let verb = if section.is_nobits() { "clear" } else { "copy" };
    let own = nearest.filter(|sweep| sweep.range.overlap(section.run).is_some());
    let message = match (own, section.is_nobits()) {
        (Some(_), _) => {
            format!("startup does not {verb} {} of `{name}`", case.miss.range.size().exact())
        }
        (None, true) => format!("startup does not clear `{name}`"),
        (None, false) => format!("nothing copies the initial values of `{name}` to RAM"),
    };
    let covered =
        |it: Sweep| format!("the loop {} covers {}", subject.instruction(it.site), it.range);
    let (symbol, help) = fix(case, nearest, verb);
    let finding = (case.finding(message))
        .at(symbol.and_then(|symbol| subject.symbol_line(&symbol)))
        .note(format!("that leaves {} with whatever RAM holds at reset", case.variables()))
        .note(nearest.map(covered))
        .note(case.read_note())
        .help(help);
    // A loader that reads the ELF may clear `.bss` itself.
    let may_be_cleared = section.is_nobits() && subject.layout.boots_from_ram;
    if case.miss.is_certain && !may_be_cleared { finding } else { finding.warning() }
}

/// The help, and the symbol that it is about.
fn fix(case: &Case, nearest: Option<Sweep>, verb: &str) -> (Option<String>, String) {
    let (subject, placed, name) = (case.subject, case.placed, case.name());
    let (layout, section) = (subject.layout, placed.section);
    if placed.rule.is_none() && layout.has_whole_script() {
        return (None, orphan_section::fix(subject, placed));
    }
    // With no round of the loop to go by, its end symbol is at or ahead of the section's start.
    let (start, end) =
        nearest.map_or((section.run.start, section.run.start), |it| (it.range.start, it.range.end));
    if case.miss.range.start < start
        && let Some(symbol) = start_symbol(subject, placed, start)
    {
        return (Some(symbol.clone()), move_to_start(&symbol, name));
    }
    let (elf, conventions) = (layout.elf, &layout.conventions);
    let known =
        conventions.bounds(elf, if section.is_nobits() { |row| row.bss } else { |row| row.data });
    let bounds_the_loop = |(symbol, address): &(String, Address)| match nearest {
        Some(_) => elf.distances_between_references(start, *address, ONE_LOOP).next().is_some(),
        None => known.iter().any(|bounds| bounds.names[1] == symbol && bounds.start == start),
    };
    if let Some((symbol, _)) = end_symbol(subject, placed, end).filter(bounds_the_loop) {
        return (Some(symbol.clone()), move_to_end(&symbol, name));
    }
    if section.run.contains(end) && start < end {
        let help = match section.run.end - end < WORD {
            true => format!("the loop counts whole words: end `{name}` with `. = ALIGN(4);`"),
            false => format!("have startup {verb} all {} of `{name}`", section.size().exact()),
        };
        return (None, help);
    }
    add_a_loop(case)
}

/// For a section that no loop comes near. CMSIS's startup takes its loops from two tables.
fn add_a_loop(case: &Case) -> (Option<String>, String) {
    let (layout, placed, name) = (case.subject.layout, case.placed, case.name());
    let stem = if placed.section.is_nobits() { "zero_table_start" } else { "copy_table_start" };
    let mut tables = layout.elf.labels(|it| it.contains(stem)).into_iter();
    let table = tables.find(|it| layout.elf.refers_to(it.address)).map(|it| it.name().into_owned());
    let row = table.as_ref().map(|it| format!(", as by a row in the table at `{it}`"));
    let row = row.unwrap_or_default();
    let copy = format!("have startup copy them from `LOADADDR({name})`{row}");
    let help = match placed.section.is_nobits() {
        true => format!("have startup clear `SIZEOF({name})` bytes at `ADDR({name})`{row}"),
        false if layout.boots_from_ram => {
            format!("drop its AT, so that it is loaded where it runs; or {copy}")
        }
        false if placed.role == Role::Data => copy,
        false => format!("{copy}; if it needs none, {}", case.subject.no_load_fix(placed)),
    };
    (table, help)
}
