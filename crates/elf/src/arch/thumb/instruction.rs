//! One Thumb instruction of Armv6-M to Armv8.1-M.
//!
//! Each variant is one operation, whichever of its encodings was used. What no analysis needs yet
//! is [`Instruction::Other`]. An analysis that needs more gives the operation a variant or a field
//! here, and leaves the others as they are: they see a new variant through the three methods below.

use crate::{Flow, StackChange};

/// 0 to 15.
pub(super) type Register = usize;
/// One bit for each register.
pub(super) type Registers = u16;

pub(super) const SP: Register = 13;
pub(super) const LR: Register = 14;
pub(super) const PC: Register = 15;

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    /// B, CBZ and CBNZ
    Branch { target: u32, conditional: bool },
    /// WLS and LE of Armv8.1-M, which count in LR.
    LoopBranch { target: u32 },
    /// BX, and MOV to the PC.
    BranchRegister { register: Register },
    /// TBB, TBH, and ADD to the PC.
    BranchTable,
    /// BL
    Call { target: u32 },
    /// BLX
    CallRegister { register: Register },
    /// UDF
    Trap,
    /// `register` is stated for a whole word that goes to a core register.
    LoadLiteral { address: u32, register: Option<Register>, loads: Registers },
    /// A load or a store of one or two registers.
    Memory { base: Register, offset: Offset, loads: Registers },
    /// PUSH, POP, LDM, STM and their floating-point forms. `step` is added to `base`.
    Multiple { base: Register, step: i32, loads: Registers },
    /// ADR
    TakeAddress { register: Register, address: u32 },
    MoveImmediate { register: Register, value: u32 },
    /// MOVW
    MoveLow { register: Register, half: u16 },
    /// MOVT
    MoveHigh { register: Register, half: u16 },
    Copy { to: Register, from: Register },
    AddImmediate { to: Register, from: Register, amount: i32 },
    AddPc { register: Register },
    ShiftLeft { to: Register, from: Register, bits: u32 },
    /// IT, which makes the next `count` instructions conditional.
    IfThen { count: u32 },
    /// NOP, and the bytes that linkers fill gaps with.
    Padding,
    Other { writes: Registers },
}

/// What a load or a store adds to its base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Offset {
    /// `[base, #n]`
    Immediate(i32),
    /// `[base, #n]!`, which writes the sum back.
    PreIndexed(i32),
    /// `[base], #n`, which adds after the access.
    PostIndexed(i32),
    /// `[base, index]`
    Register,
}

use Instruction::*;
use size_check_base::Address;

impl Instruction {
    /// The core registers that it may change. The set may be too large, but SP is in it only
    /// for an instruction that names SP. What a callee changes is not included.
    pub fn writes(self) -> Registers {
        match self {
            Branch { .. } | BranchRegister { .. } | BranchTable | Trap => 0,
            IfThen { .. } | Padding => 0,
            LoopBranch { .. } | Call { .. } | CallRegister { .. } => 1 << LR,
            TakeAddress { register, .. } | MoveImmediate { register, .. } => 1 << register,
            MoveLow { register, .. } | MoveHigh { register, .. } | AddPc { register } => {
                1 << register
            }
            Copy { to, .. } | AddImmediate { to, .. } | ShiftLeft { to, .. } => 1 << to,
            Memory { offset: Offset::Immediate(_) | Offset::Register, loads, .. } => loads,
            LoadLiteral { loads, .. } | Multiple { step: 0, loads, .. } => loads,
            Memory { base, loads, .. } | Multiple { base, loads, .. } => loads | 1 << base,
            Other { writes } => writes,
        }
    }

    pub fn flow(self) -> Flow {
        let address = |target: u32| Address::new(target.into());
        match self {
            Branch { target, .. } | LoopBranch { target } => Flow::Jump(address(target)),
            Call { target } => Flow::Call(address(target)),
            CallRegister { .. } => Flow::IndirectCall,
            BranchRegister { register: LR } => Flow::Return,
            BranchRegister { .. } | BranchTable => Flow::IndirectJump,
            LoadLiteral { register: Some(PC), .. } => Flow::IndirectJump,
            Memory { loads, .. } | Multiple { loads, .. } if loads >> PC == 1 => {
                let pops = matches!(self.stack_change(), StackChange::By(1..));
                if pops { Flow::Return } else { Flow::IndirectJump }
            }
            Trap => Flow::Trap,
            _ => Flow::Next,
        }
    }

    pub fn stack_change(self) -> StackChange {
        use Offset::{PostIndexed, PreIndexed};
        match self {
            AddImmediate { to: SP, from: SP, amount: step }
            | Memory { base: SP, offset: PreIndexed(step) | PostIndexed(step), .. }
            | Multiple { base: SP, step, .. } => StackChange::By(step.into()),
            _ if self.writes() >> SP & 1 == 1 => StackChange::Unknown,
            _ => StackChange::By(0),
        }
    }
}
