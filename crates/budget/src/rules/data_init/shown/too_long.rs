//! A loop of startup writes more than its own section.

use size_check_analysis::{Placed, Sweep};
use size_check_base::{Excerpt, Size};
use size_check_elf::SectionId;
use size_check_linker::Item;

use super::{Case, end_symbol, move_to_end, move_to_start, start_symbol};
use crate::Finding;
use crate::rules::Subject;

pub(super) fn overwritten(case: &Case, sweep: Sweep, other: SectionId) -> Finding {
    let layout = case.subject.layout;
    let other = layout.placed_of(&layout.elf.sections[other.0]).unwrap_or(case.placed);
    let message = format!(
        "the loop that {} `{}` overwrites `{}`",
        verb(other),
        other.section.name,
        case.name()
    );
    let finding =
        case.finding(message).note(format!("it destroys the values of {}", case.variables()));
    with_fix(finding, case.subject, other, sweep)
}

pub(super) fn overrun(case: &Case, sweep: Sweep) -> Finding {
    let (verb, name) = (verb(case.placed), case.name());
    let message = format!("the loop that {verb} `{name}` runs on past the end of memory");
    with_fix(case.finding(message), case.subject, case.placed, sweep)
}

pub(super) fn clears_stack(case: &Case, sweep: Sweep) -> Finding {
    let (subject, name) = (case.subject, case.name());
    let finding = (case.finding(format!("startup clears its own stack along with `{name}`")))
        .note("the return address is lost, so the function returns to address 0".to_owned());
    if sweep.range.size() > case.placed.section.size() + Size(8) {
        return with_fix(finding, subject, case.placed, sweep);
    }
    finding.note(covers(subject, sweep)).help(format!(
        "take the stack out of `{name}`: put it into a section of its own, as `.stack (NOLOAD) : {{ *(.stack) }} >{}`",
        subject.run_region_name(case.placed)
    ))
}

fn verb(placed: &Placed) -> &'static str {
    if placed.section.is_nobits() { "clears" } else { "copies" }
}

fn covers(subject: &Subject, sweep: Sweep) -> String {
    format!("the loop {} writes {}", subject.instruction(sweep.site), sweep.range)
}

/// Says how to keep `sweep` within `placed`, whose loop it is.
fn with_fix(finding: Finding, subject: &Subject, placed: &Placed, sweep: Sweep) -> Finding {
    let (run, name) = (placed.section.run, &placed.section.name);
    let finding = finding.note(format!("{}, and `{name}` is {run}", covers(subject, sweep)));
    let about =
        |finding: Finding, symbol: &str| finding.symbol(symbol).at(subject.symbol_line(symbol));
    if sweep.range.size().0 / 4 == run.size().0 {
        let length = format!("SIZEOF({name})");
        return finding.at(data_command_with(subject, &length)).help(format!(
            "the loop counts words, and is given bytes: divide its length by 4, as in `LONG({length} / 4)`"
        ));
    }
    if sweep.range.start < run.start
        && let Some(symbol) = start_symbol(subject, placed, sweep.range.start)
    {
        return about(finding, &symbol).help(move_to_start(&symbol, name));
    }
    if let Some((symbol, _)) = end_symbol(subject, placed, sweep.range.end) {
        return about(finding, &symbol)
            .help(move_to_end(&symbol, name) + ", and ahead of the next section");
    }
    match end_symbol(subject, placed, run.end).filter(|(_, end)| !end.is_aligned(Size(4))) {
        Some((symbol, _)) => about(finding, &symbol).help(format!(
            "a loop by words steps over its end: write `. = ALIGN(4);` ahead of `{symbol}`"
        )),
        None => finding.help(format!("have the loop stop after `SIZEOF({name})` bytes")),
    }
}

/// The first LONG of the script that has `text`.
fn data_command_with(subject: &Subject, text: &str) -> Option<Excerpt> {
    let script = subject.layout.script;
    script.sections().flat_map(|rule| &rule.items).find_map(|item| match item {
        Item::Data { span, .. } if script.text(*span).contains(text) => Some(script.excerpt(*span)),
        _ => None,
    })
}
