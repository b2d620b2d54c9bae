//! `stack-room`: there is less room under the initial stack pointer than the script asks for.

use size_check_analysis::Layout;
use size_check_base::Size;
use size_check_linker::ExprKind;

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("stack-room", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    let Some(stack) = &layout.stack else { return Vec::new() };
    let minimums = layout.conventions.names(|row| row.min_stack);
    // Startup files have local constants of the same names, so prefer one that the script assigns.
    let minimums = minimums.filter_map(|name| {
        let size = layout.elf.absolute_symbol(name).or_else(|| stated_number(layout, name))?;
        Some((name, Size(size), subject.symbol_line(name)))
    });
    let minimum = minimums.min_by_key(|(_, size, line)| (line.is_none(), *size));
    let Some((name, least, line)) = minimum.filter(|&(_, least, _)| stack.room < least) else {
        return Vec::new();
    };

    let region = subject.region_name(stack.region);
    let message = format!(
        "the stack has {} of room, and `{name}` asks for {}",
        stack.room.exact(),
        least.exact()
    );
    let obstacle = stack
        .obstacle()
        .map_or_else(|| format!("the start of {region}"), |name| format!("`{name}`"));
    let finding = Finding::new(CODE, message)
        .symbol(name)
        .region(region)
        .at(line)
        .note(format!(
            "it descends from {} and meets {obstacle} at {}",
            stack.top,
            stack.top.back(stack.room)
        ))
        .help(format!(
            "free {} below it in {region}, or move the stack to another bank",
            (least - stack.room).exact()
        ));
    vec![Finding { section: stack.meets.map(|section| section.name.to_string()), ..finding }]
}

/// For a stripped ELF: the plain number that the script gives `name`.
fn stated_number(layout: &Layout, name: &str) -> Option<u64> {
    if !layout.elf.is_stripped() {
        return None;
    }
    let last = layout.script.assignments_to(name).last()?;
    match last.value.kind {
        ExprKind::Number(number) if !last.provided => Some(number),
        _ => None,
    }
}
