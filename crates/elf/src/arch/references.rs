//! The addresses that machine code refers to, on any processor.

use size_check_base::{Address, Size};

/// What a stretch of code refers to.
#[derive(Debug, Default)]
pub struct Code {
    pub references: Vec<Reference>,
    /// How far below and above a section anchor the code's constant offsets can lead.
    pub reach: [Size; 2],
    /// Whether the processor can run past the last instruction. A call in that place is taken to
    /// be one that does not return.
    pub falls_through: bool,
    /// Whether some bytes were no instruction, so that references may be missing.
    pub is_garbled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The instruction's address.
    pub site: Address,
    /// As the code holds it, so a function pointer has its Thumb bit and a branch has not.
    pub target: Address,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// A call or a jump.
    Branch,
    /// A constant that is loaded from among the code.
    Literal,
    /// Memory that is read or written, or an address that is found by subtracting from a value.
    Access,
    /// A value that an [`Usage::Access`] is counted from.
    Base,
    /// An address that is counted from the instruction's own.
    Relative,
    /// A value in a register, which may be an address or just a number.
    Value,
    /// A displacement to which a register is added.
    Indexed,
}

impl Code {
    pub(super) fn refer(&mut self, site: u64, target: u64, usage: Usage) {
        let [site, target] = [site, target].map(Address::new);
        self.references.push(Reference { site, target, usage });
    }
}
