//! A handler is in another exception's word of the table, or lacks the Thumb bit.

use size_check_analysis::{Names, Placed, VectorTable};
use size_check_base::Address;
use size_check_elf::{Binding, MarkKind, SymbolKind};

use super::CODE;
use crate::Finding;
use crate::rules::Subject;

/// CMSIS's names for the exceptions that every Cortex-M has, with their numbers.
const EXCEPTIONS: &[(&str, usize)] = &[
    ("HardFault_Handler", 3),
    ("SVC_Handler", 11),
    ("PendSV_Handler", 14),
    ("SysTick_Handler", 15),
];

pub(super) fn check(subject: &Subject, table: &VectorTable, placed: &Placed) -> Option<Finding> {
    let entries = table.entries(subject.layout.elf);
    shifted(subject, &entries, placed).or_else(|| even(subject, &entries, placed))
}

fn shifted(subject: &Subject, entries: &[Address], placed: &Placed) -> Option<Finding> {
    let elf = subject.layout.elf;
    let functions = elf.symbols().filter(|it| it.kind == SymbolKind::Function);
    let strays = functions.filter(|it| it.binding == Binding::Global).filter_map(|handler| {
        let &(name, number) = EXCEPTIONS.iter().find(|(name, _)| handler.is_named(name))?;
        let is_handler = |entry: &Address| {
            entry.value() != 0 && elf.architecture.code_address(*entry) == handler.address
        };
        let found = entries.iter().position(is_handler)?;
        // Far from its own word, a handler is lent to another exception on purpose.
        let is_shifted = found.abs_diff(number) <= 4
            && entries.iter().filter(|entry| is_handler(entry)).count() == 1
            && found != number;
        is_shifted.then_some((number, found, name))
    });
    let (number, found, name) = strays.min()?;
    let count = found.abs_diff(number);
    let words = if count == 1 { "1 word".to_owned() } else { format!("{count} words") };
    let help = match found < number {
        true => {
            format!("add the {words} that the table lacks ahead of it; a reserved word holds 0")
        }
        false => format!("remove {words} from the table ahead of it"),
    };
    let message =
        format!("`{name}` is word {found} of the vector table, and the core reads word {number}");
    Some(subject.about(placed, CODE, message).symbol(name).help(help))
}

/// A label in assembly is no Thumb function unless it is marked as one.
fn even(subject: &Subject, entries: &[Address], placed: &Placed) -> Option<Finding> {
    let elf = subject.layout.elf;
    let is_even = |&(number, entry): &(usize, &Address)| {
        let is_thumb = elf.architecture.code_address(*entry) != *entry;
        number >= 2 && !VectorTable::RESERVED.contains(&number) && entry.value() != 0 && !is_thumb
    };
    let mut suspects = entries.iter().enumerate().filter(is_even).peekable();
    suspects.peek()?;
    let (marks, labels) =
        (elf.marks(), elf.labels(|name| name.to_lowercase().ends_with("handler")));
    let (number, label) = suspects.find_map(|(number, &entry)| {
        let label = labels.iter().find(|label| label.address == entry)?;
        let mark = marks.iter().filter(|mark| mark.address <= entry).max_by_key(|it| it.address)?;
        (mark.kind == MarkKind::Code).then_some((number, label))
    })?;
    let names = Names::of(label);
    let message = format!(
        "vector {number}, `{}`, lacks the Thumb bit, so the core faults when it is taken",
        names.shown()
    );
    let help = "mark the handler as a Thumb function: write `.thumb_func` ahead of its label";
    Some(subject.about(placed, CODE, message).named(&names).help(help))
}
