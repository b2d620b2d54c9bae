//! The 16-bit encodings of Thumb.

use super::super::instruction::Instruction::{self, *};
use super::super::operands::Operand::{Immediate, Plain};
use super::super::operands::Operation::*;
use super::super::operands::*;
use super::signed;

#[derive(Clone, Copy)]
struct Narrow(u32);

impl Narrow {
    #[inline(always)]
    fn field(self, lowest: u32, bits: u32) -> u32 {
        self.0 >> lowest & ((1 << bits) - 1)
    }

    #[inline(always)]
    fn has(self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    /// One of r0 to r7.
    #[inline(always)]
    fn register(self, lowest: u32) -> Register {
        Register::new(self.field(lowest, 3))
    }

    #[inline(always)]
    fn byte(self) -> u32 {
        self.field(0, 8)
    }
}

#[inline(always)]
fn compute(operation: Operation, to: Register, left: Register, right: Operand) -> Instruction {
    Compute { operation, to, left, right, flags: Flags::SetOutsideIt }
}

#[inline(always)]
fn from_sp(operation: Operation, to: Register, words: u32) -> Instruction {
    Compute { operation, to, left: SP, right: Immediate(words * 4), flags: Flags::Keep }
}

#[inline(always)]
pub(super) fn decode(address: u32, half: u16) -> Instruction {
    let it = Narrow(half.into());
    let pc = address.wrapping_add(4);
    let literal = || (pc & !3).wrapping_add(it.byte() * 4);
    let (low, middle, high) = (it.register(0), it.register(3), it.register(8));
    let scaled = |scale: u32| Offset::Fixed((it.field(6, 5) * scale) as i16);
    let in_frame = || Offset::Fixed((it.byte() * 4) as i16);
    let shift = |shift| Operand::shifted(middle, shift, it.field(6, 5));
    let flags = Flags::SetOutsideIt;
    match half >> 11 {
        0x00 => Move { to: low, value: shift(Shift::Left), flags },
        0x01 => Move { to: low, value: shift(Shift::Right), flags },
        0x02 => Move { to: low, value: shift(Shift::SignedRight), flags },
        0x03 => {
            let right = if it.has(10) { Immediate(it.field(6, 3)) } else { Plain(it.register(6)) };
            compute(if it.has(9) { Subtract } else { Add }, low, middle, right)
        }
        0x04 => Move { to: high, value: Immediate(it.byte()), flags },
        0x05 => Compare { operation: Subtract, left: high, right: Immediate(it.byte()) },
        0x06 => compute(Add, high, high, Immediate(it.byte())),
        0x07 => compute(Subtract, high, high, Immediate(it.byte())),
        0x08 if it.has(10) => on_any_registers(it),
        0x08 => on_low_registers(it),
        0x09 => LoadLiteral { data: Data::Word(high), address: literal() },
        0x0a | 0x0b => indexed(it),
        0x0c => Store { data: Data::Word(low), base: middle, offset: scaled(4) },
        0x0d => Load { data: Data::Word(low), base: middle, offset: scaled(4) },
        0x0e => Store { data: Data::Byte(low), base: middle, offset: scaled(1) },
        0x0f => Load { data: Data::Byte(low), base: middle, offset: scaled(1) },
        0x10 => Store { data: Data::Half(low), base: middle, offset: scaled(2) },
        0x11 => Load { data: Data::Half(low), base: middle, offset: scaled(2) },
        0x12 => Store { data: Data::Word(high), base: SP, offset: in_frame() },
        0x13 => Load { data: Data::Word(high), base: SP, offset: in_frame() },
        0x14 => TakeAddress { to: high, address: literal() },
        0x15 => from_sp(Add, high, it.byte()),
        0x16 | 0x17 => miscellaneous(it, pc),
        0x18 | 0x19 => {
            let (base, registers) = (high, half & 0xff);
            let list = List { base, registers, is_below: false, writes_back: true };
            if it.has(11) {
                LoadMultiple(List { writes_back: registers & base.bit() == 0, ..list })
            } else {
                StoreMultiple(list)
            }
        }
        0x1a | 0x1b => match it.field(8, 4) {
            0xe => Trap,
            0xf => SupervisorCall,
            condition => Branch {
                target: pc.wrapping_add(signed(it.byte() << 1, 9)),
                condition: Condition::new(condition),
            },
        },
        _ => Branch {
            target: pc.wrapping_add(signed(it.field(0, 11) << 1, 12)),
            condition: Condition::Always,
        },
    }
}

#[inline(always)]
fn on_low_registers(it: Narrow) -> Instruction {
    let (to, other, flags) = (it.register(0), it.register(3), Flags::SetOutsideIt);
    let update = |operation| compute(operation, to, to, Plain(other));
    let compare = |operation| Compare { operation, left: to, right: Plain(other) };
    let shift =
        |shift| Move { to, value: Operand::ShiftedBy { register: to, shift, by: other }, flags };
    match it.field(6, 4) {
        0x0 => update(And),
        0x1 => update(Xor),
        0x2 => shift(Shift::Left),
        0x3 => shift(Shift::Right),
        0x4 => shift(Shift::SignedRight),
        0x5 => update(AddWithCarry),
        0x6 => update(SubtractWithCarry),
        0x7 => shift(Shift::Rotate),
        0x8 => compare(And),
        0x9 => compute(ReverseSubtract, to, other, Immediate(0)),
        0xa => compare(Subtract),
        0xb => compare(Add),
        0xc => update(Or),
        0xd => Multiply { to, left: other, right: to, flags },
        0xe => update(AndNot),
        _ => MoveNot { to, value: Plain(other), flags },
    }
}

#[inline(always)]
fn on_any_registers(it: Narrow) -> Instruction {
    let to = Register::new(it.field(0, 3) | it.field(7, 1) << 3);
    let (from, flags) = (Register::new(it.field(3, 4)), Flags::Keep);
    match it.field(8, 2) {
        0 if to == PC => BranchForward { distance: from },
        0 => Compute { operation: Add, to, left: to, right: Plain(from), flags },
        1 => Compare { operation: Subtract, left: to, right: Plain(from) },
        2 if to == PC => BranchRegister { register: from, exchanges: false },
        2 if it.0 == 0x46c0 => Nop,
        2 => Move { to, value: Plain(from), flags },
        _ if it.has(7) => CallRegister { register: from },
        // In BXNS, a clear bit 0 selects the other security state.
        _ => BranchRegister { register: from, exchanges: !it.has(2) },
    }
}

#[inline(always)]
fn indexed(it: Narrow) -> Instruction {
    let (register, base) = (it.register(0), it.register(3));
    let offset = Offset::Indexed { index: it.register(6), shift: 0 };
    match it.field(9, 3) {
        0 => Store { data: Data::Word(register), base, offset },
        1 => Store { data: Data::Half(register), base, offset },
        2 => Store { data: Data::Byte(register), base, offset },
        3 => Load { data: Data::SignedByte(register), base, offset },
        4 => Load { data: Data::Word(register), base, offset },
        5 => Load { data: Data::Half(register), base, offset },
        6 => Load { data: Data::Byte(register), base, offset },
        _ => Load { data: Data::SignedHalf(register), base, offset },
    }
}

#[inline(always)]
fn miscellaneous(it: Narrow, pc: u32) -> Instruction {
    let (to, from) = (it.register(0), it.register(3));
    let stack = |last: Register, is_below| {
        let registers = it.byte() as Registers | if it.has(8) { last.bit() } else { 0 };
        List { base: SP, registers, is_below, writes_back: true }
    };
    match it.field(8, 4) {
        0x0 => from_sp(if it.has(7) { Subtract } else { Add }, SP, it.field(0, 7)),
        0x1 | 0x3 | 0x9 | 0xb => CompareAndBranch {
            register: to,
            if_zero: !it.has(11),
            target: pc.wrapping_add(it.field(9, 1) << 6 | it.field(3, 5) << 1),
        },
        0x2 => {
            let bits = if it.has(6) { 8 } else { 16 };
            Extend { to, from, rotation: 0, bits, is_signed: !it.has(7), add: None }
        }
        0x4 | 0x5 => StoreMultiple(stack(LR, true)),
        0x6 if it.field(5, 3) == 3 => {
            SetMasks { value: it.has(4), priority: it.has(1), fault: it.has(0) }
        }
        0xa => match it.field(6, 2) {
            0 => Rearrange { how: Rearrangement::ReverseBytes, to, from },
            1 => Rearrange { how: Rearrangement::ReverseBytesOfHalves, to, from },
            2 => Unrecognized,
            _ => Rearrange { how: Rearrangement::ReverseSignedHalf, to, from },
        },
        0xc | 0xd => LoadMultiple(stack(PC, false)),
        0xe => Breakpoint { number: it.byte() as u8 },
        0xf => match it.byte() {
            state if state & 0xf != 0 => IfThen(ItState(state as u8)),
            0x00 => Nop,
            0x20 | 0x30 => Sleep,
            _ => Hint,
        },
        _ => Unrecognized,
    }
}
