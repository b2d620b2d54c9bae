//! `stack-pointer`: the vector table's initial stack pointer is in no RAM, or is misaligned.

use size_check_analysis::{Kind, Layout, Role};
use size_check_base::Size;
use size_check_linker::ExprKind;

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("stack-pointer", Level::Error);

/// What the Arm procedure call standard requires.
const STACK_ALIGNMENT: Size = Size(8);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    let Some(table) = layout.vector_table() else { return Vec::new() };
    let sp = table.initial_sp;
    let mut tops = layout.conventions.labels(layout.elf, |row| row.stack_top);
    let symbol = tops.find(|&(_, top)| top == sp).map(|(name, _)| name);
    let finding = |message| Finding {
        symbol: symbol.map(str::to_owned),
        ..Finding::new(CODE, message).at(symbol.and_then(|symbol| subject.symbol_line(symbol)))
    };
    let top_of = |ram: &str| match symbol {
        Some(symbol) if is_set_to_end_of(layout, symbol, ram) => {
            format!(
                "the script puts `{symbol}` at the end of {ram}: link again, and see that nothing else defines it"
            )
        }
        Some(symbol) => format!("write `{symbol} = ORIGIN({ram}) + LENGTH({ram});`"),
        None => format!("make the table's first word `ORIGIN({ram}) + LENGTH({ram})`"),
    };

    let ram = || {
        layout.regions.iter().filter(|region| !region.is(Kind::Flash) && !region.range.is_empty())
    };
    let with_data = layout
        .placed
        .iter()
        .rfind(|placed| placed.role == Role::Data)
        .and_then(|placed| placed.run_region);
    let main_ram =
        with_data.map(|region| layout.region(region)).filter(|region| region.is(Kind::Ram));
    let holder = ram().find(|region| region.range.holds_stack_top(sp));
    if let (None, Some(main_ram)) =
        (holder, main_ram.or_else(|| ram().find(|region| region.is(Kind::Ram))))
    {
        let (name, end) = (&main_ram.name, main_ram.range.end.value());
        let finding = finding(format!("the initial stack pointer, {sp}, is in no RAM region"))
            .note(format!("the first push faults; {name} is {}", main_ram.range));
        if layout.elf.truncate(end) != end {
            let line = layout.region_named(name).and_then(|ram| subject.region_line(ram));
            let help = format!("correct the LENGTH of {name}, which takes it past 4 GiB");
            return vec![finding.at(line).help(help)];
        }
        let help = format!("{}; or, if the device has RAM there, declare its region", top_of(name));
        return vec![finding.help(help)];
    }
    if sp.is_aligned(STACK_ALIGNMENT) {
        return Vec::new();
    }
    let help = match holder.filter(|region| region.range.end - sp < STACK_ALIGNMENT) {
        Some(region) if region.range.end.is_aligned(STACK_ALIGNMENT) => {
            format!("the stack starts just past its last byte: {}", top_of(&region.name))
        }
        Some(region) if region.range.end == sp => {
            let length = region.range.size().0.saturating_sub(sp.value() % STACK_ALIGNMENT.0);
            format!("let {} end at a multiple of 8: `LENGTH = {length:#x}`", region.name)
        }
        _ => match symbol.and_then(|it| Some((it, layout.script.assignments_to(it).last()?))) {
            Some((symbol, assignment)) if !matches!(assignment.value.kind, ExprKind::Dot) => {
                format!("write `{symbol} = ({}) & ~7;`", layout.script.text(assignment.value.span))
            }
            _ => {
                "align the top of the stack, as with `. = ALIGN(8);` ahead of its symbol".to_owned()
            }
        },
    };
    let finding = finding(format!("the initial stack pointer, {sp}, is not a multiple of 8"))
        .note("compilers rely on that for `double` and 64-bit arguments, as in printf".to_owned());
    vec![finding.warning().help(help)]
}

fn is_set_to_end_of(layout: &Layout, symbol: &str, ram: &str) -> bool {
    let last = layout.script.assignments_to(symbol).max_by_key(|assignment| !assignment.provided);
    last.is_some_and(|assignment| {
        let value = layout.script.text(assignment.value.span).replace(char::is_whitespace, "");
        !assignment.provided && value == format!("ORIGIN({ram})+LENGTH({ram})")
    })
}
