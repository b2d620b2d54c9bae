//! Which functions have their address taken, and where the image's data holds it.

use std::ops::Range;

use size_check_base::FastSet;
use size_check_elf::PointerTypes;

use super::super::code::{Code, FunctionId, numbers};
use super::super::library::FUNCTION_ARRAYS;
use super::super::values::Value;
use super::super::walk::{Body, Callee, may_point_to_code};
use super::virtuals::Slots;
use super::words::Words;

pub(super) struct Taken {
    /// By function.
    pub is_taken: Vec<bool>,
    /// Whether it is in a virtual table.
    pub is_virtual: Vec<bool>,
    /// Whether its address is taken other than for a virtual table.
    pub is_plain: Vec<bool>,
    pub slots: Slots,
    /// The words of data that are in no virtual table, by address.
    pub plain_words: Vec<(u64, FunctionId)>,
    /// The functions whose address some code builds, and then does nothing known with.
    pub dropped: Vec<FunctionId>,
    /// The arrays of constructors and the like.
    pub arrays: Vec<Range<u64>>,
}

impl Taken {
    pub fn find<'b>(
        code: &Code,
        bodies: &'b [Body],
        words: &Words,
        types: &mut PointerTypes,
    ) -> Self {
        let slots = Slots::find(code, types, words);
        let in_slots: FastSet<_> = slots.all().map(|slot| slot.address).collect();
        let (mut is_virtual, mut is_plain) = (vec![false; bodies.len()], vec![false; bodies.len()]);
        slots.all().for_each(|slot| is_virtual[slot.function] = true);
        let plain_words = words.iter().filter(|(address, _)| !in_slots.contains(address));
        let plain_words: Vec<_> = plain_words.map(|(&address, &id)| (address, id)).collect();
        plain_words.iter().for_each(|&(_, id)| is_plain[id] = true);

        let mut dropped = Vec::new();
        for body in bodies {
            if body.addresses.is_empty() {
                continue;
            }
            let functions =
                |pointers: &'b [u64]| pointers.iter().filter_map(|&it| code.pointed_to(it));
            let mut used: FastSet<_> = passed_on(code, body).collect();
            used.iter()
                .copied()
                .chain(functions(&body.merged_addresses))
                .for_each(|id| is_plain[id] = true);
            // A long call needs its callee's address, and so does the test of a weak function.
            let called: FastSet<_> =
                body.direct_calls().filter_map(|it| code.starting_at(it.0)).collect();
            used.extend(functions(&body.used_addresses).filter(|id| called.contains(id)));
            // GCC compares a virtual function's address with the one that it has inlined.
            dropped.extend(
                functions(&body.addresses).filter(|&id| !used.contains(&id) && !is_virtual[id]),
            );
        }
        dropped.iter().for_each(|&id| is_plain[id] = true);

        let label = |name| Some(code.elf.label(name)?.address.value());
        let labelled =
            FUNCTION_ARRAYS.iter().filter_map(|&[start, end]| Some(label(start)?..label(end)?));
        let sections = code.sections.iter().filter(|(section, _)| section.kind.is_function_array());
        let arrays = labelled.chain(sections.map(|(section, _)| numbers(section.run))).collect();
        let is_taken = is_virtual.iter().zip(&is_plain).map(|(a, b)| a | b).collect();
        Self { is_taken, is_virtual, is_plain, slots, plain_words, dropped, arrays }
    }
}

pub(super) fn function_in(code: &Code, value: Value) -> Option<FunctionId> {
    code.pointed_to(may_point_to_code(code, value)?)
}

/// The functions whose address a function stores, passes or returns.
fn passed_on(code: &Code, body: &Body) -> impl Iterator<Item = FunctionId> {
    let arguments = body.calls.iter().flat_map(move |call| {
        // A long call leaves the callee's address in a register.
        let is_other = move |it: &&Value| {
            it.as_constant().is_none_or(|it| call.callee != Callee::Direct(code.code_address(it)))
        };
        body.arguments_of(call).iter().filter(is_other)
    });
    let stored = body.stores.iter().map(|store| &store.value);
    let values = arguments.chain(stored).chain(&body.results).chain(body.terms.merged());
    values.filter_map(|&value| function_in(code, value))
}
