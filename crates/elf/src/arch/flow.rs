//! What an instruction does to the program counter and the stack pointer, on any processor.

use size_check_base::{Address, AddressRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub range: AddressRange,
    pub flow: Flow,
    /// Whether `flow` and `stack` may also not happen, so that the next instruction runs.
    pub is_conditional: bool,
    pub stack: StackChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Call(Address),
    IndirectCall,
    /// To a place in the same function.
    Jump(Address),
    /// A jump out of the function.
    TailCall(Address),
    /// Through a register or a table: a `switch`, or a tail call through a pointer.
    IndirectJump,
    Return,
    /// An instruction whose purpose is to fault, or bytes that are no instruction.
    Trap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackChange {
    /// A push is negative. A return address counts where the instruction itself pushes or pops it.
    By(i64),
    /// The instruction alone does not tell, as for `alloca`, a realignment or a switch of stacks.
    Unknown,
}

impl Flow {
    /// Tells tail calls from jumps, which takes more than one instruction's bytes.
    pub(super) fn seen_from(self, function: AddressRange) -> Self {
        match self {
            Self::Jump(target) if !function.contains(target) => Self::TailCall(target),
            other => other,
        }
    }
}
