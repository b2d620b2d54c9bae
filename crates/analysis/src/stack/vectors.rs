//! The functions that the processor enters by itself.

use std::ops::Range;

use super::code::{Code, FunctionId, numbers};
use crate::layout::Layout;
use crate::layout::VectorTable;

/// A table may be made of several arrays, which are then named like this.
const PARTS: [&str; 5] = ["vect", "isr", "irq", "interrupt", "exception"];

pub(super) struct Vectors {
    pub reset: Option<FunctionId>,
    /// By the number of the exception.
    pub handlers: Vec<(u16, FunctionId)>,
    /// Where the table lies.
    pub range: Range<u64>,
}

impl Vectors {
    pub fn read(layout: &Layout, code: &mut Code) -> Self {
        let Some(table) = layout.vector_table() else {
            // What the C library's startup code does on a host is not the program's own.
            let is_main = |&id: &FunctionId| code.aliases(id).iter().any(|it| it.is_named("main"));
            let main = (0..code.functions.len()).find(is_main).filter(|_| layout.is_hosted);
            let reset =
                main.or_else(|| code.find_or_add(code.code_address(code.elf.entry.value())));
            return Self { reset, handlers: Vec::new(), range: 0..0 };
        };
        let (start, word) = (table.address.value(), u64::from(code.word));
        let mut end = table.size.map(|size| start.saturating_add(size.0));
        for _ in 0..VectorTable::MOST_ENTRIES {
            let next = end.and_then(|end| code.object_at(end));
            let is_part = |name: String| PARTS.iter().any(|part| name.contains(part));
            let Some(part) = next.filter(|it| is_part(it.name().to_lowercase())) else { break };
            end = Some(numbers(part.range()).end);
        }

        let reset = code.find_or_add(code.code_address(table.reset.value()));
        let (mut handlers, mut range) = (Vec::new(), start..start.saturating_add(2 * word));
        let last = end.unwrap_or(u64::MAX).min(numbers(table.section.run).end);
        for (number, address) in
            (2..VectorTable::MOST_ENTRIES as u16).zip((range.end..last).step_by(word as usize))
        {
            let pointer = code.initial_word(address).unwrap_or(0);
            let is_sure = end.is_some() && address < start + table.size.map_or(0, |it| it.0);
            let handler = match code.find_or_add_pointed_to(pointer) {
                // A label inside another function.
                None if is_sure && pointer != code.code_address(pointer) => {
                    code.find_or_add(code.code_address(pointer))
                }
                handler => handler,
            };
            let is_other_object = || {
                code.object_at(address).is_some_and(|it| {
                    it.address.value() == address
                        && !PARTS.iter().any(|part| it.name().to_lowercase().contains(part))
                })
            };
            if !is_sure
                && (code.holding(address).is_some()
                    || is_other_object()
                    || (handler.is_none()
                        && pointer != 0
                        && !VectorTable::RESERVED.contains(&number.into())))
            {
                break;
            }
            // Armv8-M has SecureFault at 7, so a reserved word counts if it is a function.
            handlers.extend(handler.map(|id| (number, id)));
            range.end = address.saturating_add(word);
        }
        Self { reset, handlers, range }
    }
}
