//! What is known of a function once it has been walked.

use std::ops::Range;

use size_check_elf::{CallingConvention, Local, Registers, TypeRef};

use super::super::values::{Terms, Value};
use super::hints::Hints;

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
    /// Those of them that it tests for null or calls.
    pub used_addresses: Vec<u64>,
    /// Those that are one of several values where paths meet.
    pub merged_addresses: Vec<u64>,
    /// Where it loads constants from among the code.
    pub literals: Vec<u64>,
    /// The offsets of the frame to which a pointer is passed on, lowest first.
    pub exposed: Vec<i64>,
    pub hints: Hints,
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
    pub(super) fn new(convention: &CallingConvention) -> Self {
        Self {
            frame: 0,
            dynamic_at: None,
            unreadable_at: None,
            switches_stack: false,
            uses_fpu: false,
            summary: Summary { returns: true, changes: convention.scratch },
            terms: Terms::default(),
            calls: Vec::new(),
            arguments: Vec::new(),
            stores: Vec::new(),
            cases: Vec::new(),
            results: Vec::new(),
            addresses: Vec::new(),
            used_addresses: Vec::new(),
            merged_addresses: Vec::new(),
            literals: Vec::new(),
            exposed: Vec::new(),
            hints: Hints::default(),
            frame_variables: Vec::new(),
            inlined: Vec::new(),
        }
    }

    /// All that may be a pointer to a function, or lead to one.
    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let callees = self.calls.iter_mut().filter_map(|call| match &mut call.callee {
            Callee::Through(value) => Some(value),
            Callee::Direct(_) => None,
        });
        let stored = self.stores.iter_mut().flat_map(|it| [&mut it.address, &mut it.value]);
        callees.chain(stored).chain(&mut self.arguments).chain(&mut self.results)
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
}
