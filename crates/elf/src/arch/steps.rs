//! Machine code as steps that mean the same on any processor, for following values through it.
//!
//! Addresses are plain numbers here, since they are also what registers hold.

use std::ops::Range;

use size_check_base::Size;

/// A register by its DWARF number, which is below 16, or one of the two temporaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

impl Register {
    pub const COUNT: usize = 18;
    /// They hold the parts of an instruction that takes several effects.
    pub const TEMPORARIES: [Self; 2] = [Self(16), Self(17)];

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub const fn bit(self) -> Registers {
        1 << self.0
    }

    pub fn each(mut set: Registers) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let lowest = (set != 0).then(|| Self(set.trailing_zeros() as u8))?;
            set &= set - 1;
            Some(lowest)
        })
    }
}

/// One bit for each register.
pub type Registers = u32;

#[derive(Debug, Default)]
pub struct Steps {
    pub steps: Vec<Step>,
    pub effects: Vec<Effect>,
}

/// An instruction, or the test that decides whether conditional instructions run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub address: u64,
    /// The step that follows, unless `control` leads elsewhere.
    pub next: u64,
    /// In [`Steps::effects`]. They happen in order, and ahead of `control`.
    pub effects: Range<u32>,
    pub control: Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Next,
    /// An instruction that linkers and assemblers fill gaps with.
    Padding,
    Jump(u64),
    /// To there or to the next step.
    Branch(u64),
    /// A return address that it pushes belongs to the callee's frame.
    Call(u64),
    CallThrough(Register),
    JumpThrough(Register),
    /// A jump in the form that compilers use for a return.
    Return(Register),
    /// An instruction whose purpose is to fault.
    Trap,
    Unreadable,
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `may_be_address` if the instruction is of a kind that a linker fills in.
    Set { to: Register, value: u64, may_be_address: bool },
    /// Loads a word from among the code, which never changes.
    Literal { to: Register, address: u64 },
    /// Replaces bits 16 to 31.
    SetHigh { to: Register, half: u16 },
    /// Also a plain copy.
    Offset { to: Register, from: Register, by: i64 },
    Add { to: Register, left: Register, right: Register },
    Subtract { to: Register, left: Register, right: Register },
    Multiply { to: Register, left: Register, right: Register },
    Scale { to: Register, from: Register, factor: u32 },
    ShiftRight { to: Register, from: Register, bits: u8 },
    KeepBits { to: Register, from: Register, mask: u64 },
    SetBits { to: Register, from: Register, mask: u64 },
    /// One or the other.
    Select { to: Register, first: Register, second: Register },
    Load { to: Register, base: Register, offset: i32, bytes: u8, is_signed: bool },
    /// `from` is None unless a whole register is stored.
    Store { from: Option<Register>, base: Register, offset: i32, bytes: u8 },
    /// The registers get the results of arithmetic, which are no pointers.
    Compute(Registers),
    /// The registers may get any value.
    Forget(Registers),
    /// A branch follows on whether the register is above `highest`, as one does ahead of a `switch`.
    Limit { register: Register, highest: u32 },
    /// It is compared with zero, as the address of a weak function is ahead of its call.
    TestForNull(Register),
    /// It uses the registers that make an exception's frame larger.
    UseFpu,
}

/// How functions call each other.
#[derive(Debug)]
pub struct CallingConvention {
    pub stack_pointer: Register,
    /// Where a call leaves the return address. With none, it is pushed.
    pub link: Option<Register>,
    pub arguments: &'static [Register],
    pub result: Register,
    /// What a callee need not restore.
    pub scratch: Registers,
}

/// The table that follows a call of a helper for `switch`. The helper goes to the table's address
/// plus `factor` times the entry that its first argument picks.
#[derive(Clone, Copy, Debug)]
pub struct CaseTable {
    pub entry_bytes: u8,
    pub is_signed: bool,
    pub factor: u8,
}

/// What it costs the stack that handlers run on when the processor takes an exception.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exceptions {
    /// With the word that aligns it.
    pub frame: Size,
    pub frame_with_fpu: Size,
    /// The first exception whose priority a program can set. Those below each have their own.
    pub first_configurable: u16,
    /// The most priorities that any such core has.
    pub priorities: u16,
}

impl Steps {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.effects.clear();
    }

    #[inline]
    pub(super) fn add(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Makes a step of the effects that were added since the last one.
    #[inline]
    pub(super) fn finish(&mut self, address: u64, next: u64, control: Control) {
        let start = self.steps.last().map_or(0, |last| last.effects.end);
        self.steps.push(Step { address, next, effects: start..self.effects.len() as u32, control });
    }
}
