//! One Thumb instruction of Armv6-M to Armv8.1-M.
//!
//! Each variant is one operation, whichever of its encodings was used. Every integer instruction has
//! all its operands. Floating-point, vector and most DSP instructions say only what they do to the core
//! registers, the flags and memory.

use super::operands::*;

/// Apart from the branches and calls, only a load can write the PC.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    /// B
    Branch { target: u32, condition: Condition },
    /// CBZ, which branches `if_zero`, and CBNZ.
    CompareAndBranch { register: Register, if_zero: bool, target: u32 },
    /// BX, which `exchanges` to Arm state if bit 0 is clear, and MOV to the PC.
    BranchRegister { register: Register, exchanges: bool },
    /// ADD to the PC.
    BranchForward { distance: Register },
    /// TBB and TBH. A `base` of PC is the address just past the instruction.
    BranchTable { base: Register, index: Register, has_halves: bool },
    /// BL
    Call { target: u32 },
    /// BLX to a register.
    CallRegister { register: Register },
    /// BLX to a label in Arm code, which no Cortex-M has.
    CallArm { target: u32 },
    /// DLS, which puts `count` into LR, and WLS, which also goes to `exit` if that is zero.
    /// `lanes` is what each round takes off: 1, or the elements of a vector.
    LoopStart { count: Register, lanes: u8, exit: Option<u32> },
    /// LE, which branches until LR is used up, or for ever if it does not count.
    LoopEnd { target: u32, counts: bool },
    /// IT
    IfThen(ItState),
    /// SVC
    SupervisorCall,
    /// BKPT
    Breakpoint { number: u8 },
    /// UDF
    Trap,

    /// MOV, and the shifts.
    Move { to: Register, value: Operand, flags: Flags },
    /// MVN
    MoveNot { to: Register, value: Operand, flags: Flags },
    /// MOVW
    MoveLow { to: Register, half: u16 },
    /// MOVT
    MoveHigh { to: Register, half: u16 },
    /// ADR
    TakeAddress { to: Register, address: u32 },
    Compute { operation: Operation, to: Register, left: Register, right: Operand, flags: Flags },
    /// CMP, CMN, TST and TEQ, which only set the flags.
    Compare { operation: Operation, left: Register, right: Operand },
    Rearrange { how: Rearrangement, to: Register, from: Register },
    /// SXTB, UXTAH and the like: the lowest `bits` of `from` after a rotation, plus `add`.
    Extend { to: Register, from: Register, rotation: u8, bits: u8, is_signed: bool, add: Option<Register> },
    /// UBFX and SBFX
    ExtractBits { to: Register, from: Register, lowest: u8, bits: u8, is_signed: bool },
    /// BFI, and BFC, which has no `from`.
    InsertBits { to: Register, from: Option<Register>, lowest: u8, bits: u8 },
    /// SSAT and USAT
    Saturate { to: Register, value: Operand, bits: u8, is_signed: bool },
    /// MUL
    Multiply { to: Register, left: Register, right: Register, flags: Flags },
    /// MLA and MLS
    MultiplyAdd { to: Register, left: Register, right: Register, sum: Register, subtracts: bool },
    /// UMULL, SMULL, UMLAL and SMLAL
    MultiplyLong { low: Register, high: Register, left: Register, right: Register, is_signed: bool, adds: bool },
    Divide { to: Register, left: Register, right: Register, is_signed: bool },
    /// CSEL, CSINC, CSINV and CSNEG. An absent register is zero.
    Select { to: Register, condition: Condition, first: Option<Register>, second: Option<Register>, otherwise: Otherwise },
    /// UADD8 and SEL, the DSP instructions with which newlib's `strlen`, `strcmp` and `memchr` test
    /// four bytes at once. The second takes each byte of `left` at which the first had a carry.
    AddBytes { to: Register, left: Register, right: Register },
    SelectBytes { to: Register, left: Register, right: Register },
    /// CLRM
    Clear { registers: Registers, clears_flags: bool },

    LoadLiteral { data: Data, address: u32 },
    /// Also the exclusive and acquiring loads, VLDR, VLDM and VPOP.
    Load { data: Data, base: Register, offset: Offset },
    /// Also the releasing stores, VSTR, VSTM and VPUSH.
    Store { data: Data, base: Register, offset: Offset },
    /// STREX and STLEX
    StoreExclusive { data: Data, base: Register, offset: i16, status: Register },
    /// POP and LDM
    LoadMultiple(List),
    /// PUSH and STM
    StoreMultiple(List),
    /// A vector or coprocessor store whose addresses are not known.
    Scatter { writes: Registers },

    /// MRS
    ReadSpecial { to: Register, special: Special },
    /// MSR
    WriteSpecial { special: Special, from: Register },
    /// CPSID, which sets the masks to 1, and CPSIE.
    SetMasks { value: bool, priority: bool, fault: bool },
    /// WFI and WFE
    Sleep,
    /// The barriers, SEV, SG, and whatever else changes no register.
    Hint,
    /// NOP, and MOV r8, r8.
    Nop,
    /// A word of ones, as in erased flash.
    Erased,
    /// A floating-point, DSP, vector or coprocessor instruction, whose results are not worked out.
    Opaque { writes: Registers, sets_flags: bool },
    /// Bytes that are no instruction of a Cortex-M.
    Unrecognized,
}

use Instruction::*;

impl Instruction {
    /// The core registers that it may change. The set may be too large, but SP is in it only for an
    /// instruction that can move the stack, and the PC only for a load. What a callee changes is not
    /// included.
    #[inline(always)]
    pub fn writes(self) -> Registers {
        let if_moved = |base: Register, is_moved: bool| if is_moved { base.bit() } else { 0 };
        match self {
            Branch { .. } | CompareAndBranch { .. } | BranchRegister { .. } => 0,
            BranchForward { .. } | BranchTable { .. } | IfThen(_) | Trap | Compare { .. } => 0,
            SetMasks { .. } | Sleep | Hint | Nop | Erased => 0,
            Call { .. } | CallRegister { .. } | CallArm { .. } => LR.bit(),
            LoopStart { .. } | LoopEnd { .. } => LR.bit(),
            // Their handlers return values in r0 to r3.
            SupervisorCall | Breakpoint { .. } => 0xf,
            Move { to, .. }
            | MoveNot { to, .. }
            | MoveLow { to, .. }
            | MoveHigh { to, .. }
            | TakeAddress { to, .. }
            | Compute { to, .. }
            | Rearrange { to, .. }
            | Extend { to, .. }
            | ExtractBits { to, .. }
            | InsertBits { to, .. }
            | Saturate { to, .. }
            | Multiply { to, .. }
            | MultiplyAdd { to, .. }
            | Divide { to, .. }
            | Select { to, .. }
            | AddBytes { to, .. }
            | SelectBytes { to, .. }
            | ReadSpecial { to, .. }
            | StoreExclusive { status: to, .. } => to.bit(),
            MultiplyLong { low, high, .. } => low.bit() | high.bit(),
            LoadLiteral { data, .. } => data.registers(),
            Load { data, base, offset } => {
                data.registers() | if_moved(base, offset.written_back().is_some())
            }
            Store { base, offset, .. } => if_moved(base, offset.written_back().is_some()),
            LoadMultiple(list) => list.registers | if_moved(list.base, list.writes_back),
            StoreMultiple(list) => if_moved(list.base, list.writes_back),
            WriteSpecial { special, .. } => {
                use Special::{Control, MainStack, ProcessStack};
                if_moved(SP, matches!(special, MainStack | ProcessStack | Control))
            }
            Clear { registers: writes, .. } | Scatter { writes } | Opaque { writes, .. } => writes,
            Unrecognized => !(SP.bit() | PC.bit()),
        }
    }

    /// As `(to, from, amount)`, if it adds a constant to a register or subtracts one.
    #[inline(always)]
    pub fn as_addition(self) -> Option<(Register, Register, i32)> {
        let Compute { operation, to, left, right: Operand::Immediate(amount), .. } = self else {
            return None;
        };
        match operation {
            Operation::Add => Some((to, left, amount as i32)),
            Operation::Subtract => Some((to, left, (amount as i32).wrapping_neg())),
            _ => None,
        }
    }

    /// Whether linkers fill gaps with it. Zeros read as `movs r0, r0`.
    #[inline(always)]
    pub fn is_padding(self) -> bool {
        matches!(
            self,
            Nop | Erased | Move { to: R0, value: Operand::Plain(R0), flags: Flags::SetOutsideIt }
        )
    }
}
