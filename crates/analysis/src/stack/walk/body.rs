//! What is known of a function once it has been walked.

use size_check_elf::{Local, Registers};

use super::super::values::{TermId, Terms, Value};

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
    /// What DWARF says of the registers that hold each value. They are sorted before use.
    pub hints: Vec<(Value, Local)>,
    /// Each variable in the frame with the offset that it starts at, lowest first.
    pub frame_variables: Vec<(i64, Local)>,
}

/// What a caller needs to know.
#[derive(Clone, Copy)]
pub(in crate::stack) struct Summary {
    pub returns: bool,
    /// Outlined code and GCC's `-fipa-ra` do not keep to the calling convention.
    pub changes: Registers,
}

#[derive(Clone)]
pub(in crate::stack) struct Call {
    pub site: u64,
    pub callee: Callee,
    /// The bytes that the caller holds meanwhile.
    pub held: u64,
    pub is_tail: bool,
    /// The argument registers, and then the first words on the stack.
    pub arguments: Box<[Value]>,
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
    pub fn hints_of(&self, term: TermId) -> &[(Value, Local)] {
        let onward = &self.hints[self.hints.partition_point(|(it, _)| it.term < term)..];
        &onward[..onward.partition_point(|(it, _)| it.term == term)]
    }
}
