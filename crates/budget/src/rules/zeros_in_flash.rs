//! `zeros-in-flash`: flash stores initial values that are all zero, for a whole section in RAM or
//! for large variables in one.

use std::cmp::Reverse;

use size_check_analysis::{Names, Placed, Role, is_any_of};
use size_check_base::{AddressRange, Size};
use size_check_elf::SymbolKind;
use size_check_linker::InputSections;

use super::fixes::some_of;
use super::{Subject, load_outside_flash};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("zeros-in-flash", Level::Warning);

const SMALLEST_WORTH_SAVING: Size = Size(256);
/// Single variables are more trouble to move than a section.
const LEAST_IN_VARIABLES: Size = Size::kib(1);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let stored = subject.layout.placed.iter().filter(|placed| applies(subject, placed));
    let findings = stored.filter_map(|placed| match placed.section.is_all_zero() {
        true => Some(whole_section(subject, placed)),
        false => variables(subject, placed),
    });
    findings.collect()
}

fn variables(subject: &Subject, placed: &Placed) -> Option<Finding> {
    let section = placed.section;
    let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    // Any such variable covers a whole block of half its size. Most sections have none.
    if !section.contents.chunks_exact(SMALLEST_WORTH_SAVING.0 as usize / 2).any(is_zero) {
        return None;
    }
    let mut zeroed: Vec<_> = subject.layout.elf.symbols_within(section, section.run).collect();
    zeroed.retain(|it| it.kind == SymbolKind::Object && it.size >= SMALLEST_WORTH_SAVING);
    zeroed.sort_by_key(|it| (Reverse(it.size), it.address));
    zeroed.dedup_by_key(|it| it.address);
    zeroed.retain(|it| is_zero(section.contents_at(it.range())));
    let total = AddressRange::covered_by(zeroed.iter().map(|it| it.range()));
    if total < LEAST_IN_VARIABLES {
        return None;
    }

    let (name, size) = (&section.name, total.exact());
    let (statement, help) = match bss_statement(placed) {
        Some(input) => {
            (Some(subject.layout.script.excerpt(input.span)), move_bss(subject, input, &size))
        }
        None => (
            None,
            format!(
                "let them go to `.bss`, to save {size}: drop their section attribute, or \
             -fno-zero-initialized-in-bss; or give them a (NOLOAD) section that startup clears"
            ),
        ),
    };
    let listed =
        some_of(&zeroed, |it| format!("`{}` ({})", Names::of(it).shown(), it.size.exact()));
    let message = format!("`{name}` takes {size} of flash for variables that hold only zeros");
    let finding = subject.about(placed, CODE, message).named(&Names::of(&zeroed[0]));
    Some(finding.at(statement).note(format!("stored as zeros: {listed}")).help(help))
}

/// The statement that takes `.bss` into a section that is meant for initial values.
fn bss_statement<'a>(placed: &Placed<'a>) -> Option<&'a InputSections> {
    let takes = |input: &InputSections, names: &[&str]| {
        input.patterns.iter().any(|it| is_any_of(it.text.trim_end_matches('*'), names))
    };
    let rule = placed.rule.filter(|rule| rule.inputs().any(|input| takes(input, &[".data"])))?;
    rule.inputs().find(|input| takes(input, &[".bss", "COMMON"]))
}

fn move_bss(subject: &Subject, input: &InputSections, size: &str) -> String {
    let is_bss = |name: &&str| is_any_of(name.trim_end_matches('*'), &[".bss", "COMMON"]);
    let names: Vec<_> = input.patterns.iter().map(|it| it.text.as_str()).filter(is_bss).collect();
    let what = match names.len() == input.patterns.len() {
        true => subject.layout.script.text(input.span).to_owned(),
        false => names.join(" "),
    };
    format!("move `{what}` to a section of its own that startup clears, to save {size}")
}

fn whole_section(subject: &Subject, placed: &Placed) -> Finding {
    let (name, size) = (&placed.section.name, placed.section.size().exact());
    let help = if let Some(input) = bss_statement(placed) {
        move_bss(subject, input, &size)
    } else if placed.role == Role::Data && !name.contains("bss") {
        format!(
            "let its variables go to `.bss`, to save {size}: drop their section attribute, or \
             -fno-zero-initialized-in-bss"
        )
    } else {
        let fix = subject.no_load_fix(placed);
        format!("{fix}, to save {size}; clear it at startup if the code expects zeros")
    };
    let message = format!("`{name}` runs in RAM, and takes {size} of flash to store only zeros");
    subject.about(placed, CODE, message).help(help)
}

fn applies(subject: &Subject, placed: &Placed) -> bool {
    let (layout, section) = (subject.layout, placed.section);
    section.is_relocated()
        && section.size() >= SMALLEST_WORTH_SAVING
        && layout.runs_in_ram(placed)
        && !layout.is_stored_in_ram(placed)
        && !load_outside_flash::is_stray(layout, placed)
}
