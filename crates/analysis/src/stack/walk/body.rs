//! What is known of a function once it has been walked.

use std::ops::Range;

use size_check_elf::{CallingConvention, Local, Registers, TypeRef};

use super::super::values::{TermId, Terms, Value};

/// The most variables of a frame that are tried for one offset.
pub(in crate::stack) const MOST_VARIABLES: usize = 24;

pub(in crate::stack) struct Body {
    /// The most that it holds itself, as far as that is known.
    pub frame: u64,
    /// Where it takes an amount that is only known at run time.
    pub dynamic_at: Option<u64>,
    pub unreadable_at: Option<u64>,
    pub switches_stack: bool,
    pub uses_fpu: bool,
    pub summary: Summary,
    pub terms: Terms,
    /// By site.
    pub calls: Vec<Call>,
    /// Those of all calls.
    pub arguments: Vec<Value>,
    /// Of whole words, by site.
    pub stores: Vec<Store>,
    /// Each jump of a `switch`, with each place that it leads to. By site.
    pub cases: Vec<(u64, u64)>,
    pub results: Vec<Value>,
    /// The constants that it builds and that may be addresses of code.
    pub addresses: Vec<u64>,
    /// Where it loads constants from among the code.
    pub literals: Vec<u64>,
    /// The offsets of the frame to which a pointer is passed on, lowest first.
    pub exposed: Vec<i64>,
    /// What DWARF says of the registers that hold each value. By term.
    pub hints: Vec<(Value, Local)>,
    /// Each variable in the frame with the offset that it starts at, lowest first.
    pub frame_variables: Vec<(i64, Local)>,
    /// Each indirect call with the functions that were inlined at it, the innermost last. By site.
    pub inlined: Vec<(u64, Vec<TypeRef>)>,
}

/// What a caller needs to know.
#[derive(Clone, Copy)]
pub(in crate::stack) struct Summary {
    pub returns: bool,
    /// Outlined code and GCC's `-fipa-ra` do not keep to the calling convention.
    pub changes: Registers,
}

#[derive(Clone, Copy)]
pub(in crate::stack) struct Call {
    pub site: u64,
    pub callee: Callee,
    /// The bytes that the caller holds meanwhile.
    pub held: u64,
    pub is_tail: bool,
    pub arguments: Arguments,
}

/// Where those of one call are, in a list of several calls' arguments.
#[derive(Clone, Copy, Default)]
pub(in crate::stack) struct Arguments {
    first: u32,
    end: u32,
}

impl Arguments {
    pub fn at(indices: Range<usize>) -> Self {
        Self { first: indices.start as u32, end: indices.end as u32 }
    }

    pub fn indices(self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::stack) enum Callee {
    Direct(u64),
    Through(Value),
}

#[derive(Clone, Copy)]
pub(in crate::stack) struct Store {
    pub site: u64,
    pub address: Value,
    pub value: Value,
}

impl Body {
    pub(super) fn new(convention: &CallingConvention, terms: &Terms) -> Self {
        Self {
            frame: 0,
            dynamic_at: None,
            unreadable_at: None,
            switches_stack: false,
            uses_fpu: false,
            summary: Summary { returns: true, changes: convention.scratch },
            terms: terms.clone(),
            calls: Vec::new(),
            arguments: Vec::new(),
            stores: Vec::new(),
            cases: Vec::new(),
            results: Vec::new(),
            addresses: Vec::new(),
            literals: Vec::new(),
            exposed: Vec::new(),
            hints: Vec::new(),
            frame_variables: Vec::new(),
            inlined: Vec::new(),
        }
    }

    /// Code that is not optimised keeps its variables in the frame, so a store there shows a value's type.
    pub(super) fn complete_hints(&mut self) {
        for store in self.stores.iter().filter(|store| store.value.term > Value::LOST.term) {
            let Some(offset) = store.address.in_frame() else { continue };
            let onward =
                &self.frame_variables[self.frame_variables.partition_point(|it| it.0 < offset)..];
            let here =
                onward.iter().take_while(|&&(start, _)| start == offset).take(MOST_VARIABLES);
            let whole = here.filter(|(_, local)| local.piece.is_none_or(|it| it.start == 0));
            let as_value = |local| Local { is_address: false, offset: 0, ..local };
            self.hints.extend(whole.map(|&(_, local)| (store.value, as_value(local))));
        }
        let key = |&(value, local): &(Value, Local)| {
            (value.term, value.offset, local.variable, local.is_address, local.offset)
        };
        // One variable's hints come in a row, and mostly say the same.
        self.hints.dedup_by_key(|hint| key(hint));
        self.hints.sort_unstable_by_key(key);
        self.hints.dedup_by_key(|hint| key(hint));
        self.hints.shrink_to_fit();
    }

    /// `arguments` is the list that `call` has its own in.
    pub(super) fn add_call(&mut self, call: Call, arguments: &[Value]) {
        let first = self.arguments.len();
        self.arguments.extend_from_slice(&arguments[call.arguments.indices()]);
        self.calls.push(Call { arguments: Arguments::at(first..self.arguments.len()), ..call });
    }

    /// The argument registers, and then the first words on the stack.
    pub fn arguments_of(&self, call: &Call) -> &[Value] {
        &self.arguments[call.arguments.indices()]
    }

    /// Each with the address of its callee.
    pub fn direct_calls(&self) -> impl Iterator<Item = (u64, &Call)> {
        self.calls.iter().filter_map(|call| match call.callee {
            Callee::Direct(address) => Some((address, call)),
            Callee::Through(_) => None,
        })
    }

    /// The address of each, and the pointer that it goes through.
    pub fn indirect_calls(&self) -> impl Iterator<Item = (u64, Value)> {
        self.calls.iter().filter_map(|call| match call.callee {
            Callee::Through(value) => Some((call.site, value)),
            Callee::Direct(_) => None,
        })
    }

    pub fn inlined_at(&self, site: u64) -> &[TypeRef] {
        let index = self.inlined.binary_search_by_key(&site, |&(site, _)| site);
        index.map_or(&[], |index| &self.inlined[index].1)
    }

    pub fn hints_of(&self, term: TermId) -> &[(Value, Local)] {
        let onward = &self.hints[self.hints.partition_point(|(it, _)| it.term < term)..];
        &onward[..onward.partition_point(|(it, _)| it.term == term)]
    }
}
