//! Turns x86-64 instructions into the steps that every processor shares.
//!
//! Moves, additions and the like are followed. Of any other instruction it is only said which
//! general registers and what memory it may change.

use super::decode;
use super::instruction::Map::*;
use super::instruction::{Instruction, Memory};
use crate::{CallingConvention, Control, Effect, Flow, Register, Registers, StackChange, Steps};

/// By the numbers that instructions use.
const fn register(number: u8) -> Register {
    Register([0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15][number as usize & 15])
}

const RAX: Register = register(0);
const RCX: Register = register(1);
const RDX: Register = register(2);
const RBX: Register = register(3);
const RSP: Register = register(4);
const RBP: Register = register(5);
const RSI: Register = register(6);
const RDI: Register = register(7);
const VALUE: Register = Register::TEMPORARIES[0];
const PLACE: Register = Register::TEMPORARIES[1];

pub(super) const CONVENTION: CallingConvention = CallingConvention {
    stack_pointer: RSP,
    link: None,
    arguments: &[RDI, RSI, RDX, RCX, Register(8), Register(9)],
    result: RAX,
    scratch: RAX.bit() | RCX.bit() | RDX.bit() | RSI.bit() | RDI.bit() | 0x0f00,
};

pub(super) fn add(address: u64, bytes: &[u8], steps: &mut Steps) {
    let Some(it) = decode::one(bytes) else {
        return steps.finish(address, address, Control::Unreadable);
    };
    let next = address.wrapping_add(it.length as u64);
    let following = || decode::one(&bytes[it.length..]);
    // A large frame is probed page by page, in a loop that ends when RSP equals a register.
    if let (OneByte, 0x39 | 0x3b, None) = (it.map, it.opcode, it.memory)
        && let [RSP, from] | [from, RSP] = [register(it.reg()), register(it.rm())]
        && let Some(branch) = following().filter(|it| it.opcode == 0x75 && it.constant() < 0)
    {
        steps.add(Effect::Offset { to: RSP, from, by: 0 });
        return steps.finish(address, next.wrapping_add(branch.length as u64), Control::Next);
    }
    if let (OneByte, 0x81 | 0x83 | 0x80, 7) | (OneByte, 0x3c | 0x3d, _) = it.operation()
        && it.memory.is_none()
        && let Some((OneByte, 0x76 | 0x77, _) | (TwoByte, 0x86 | 0x87, _)) =
            following().map(|it| it.operation())
    {
        steps.add(Effect::Limit { register: register(it.rm()), highest: it.constant() as u32 });
    }
    if let (OneByte, 0x85, None) = (it.map, it.opcode, it.memory)
        && it.reg() == it.rm()
    {
        steps.add(Effect::TestForNull(register(it.rm())));
    }
    let control = Lowering { it, next, steps }.instruction(address);
    steps.finish(address, next, control);
}

struct Lowering<'s> {
    it: Instruction,
    next: u64,
    steps: &'s mut Steps,
}

impl Lowering<'_> {
    fn instruction(&mut self, address: u64) -> Control {
        match self.it.flow(address) {
            Flow::Jump(target) if self.it.is_conditional() => Control::Branch(target.value()),
            Flow::Jump(target) | Flow::TailCall(target) => Control::Jump(target.value()),
            Flow::Call(target) => Control::Call(target.value()),
            Flow::IndirectCall => Control::CallThrough(self.read(8)),
            Flow::IndirectJump => Control::JumpThrough(self.read(8)),
            Flow::Return => {
                let release = self.pop(VALUE);
                self.steps.add(release);
                Control::Return(VALUE)
            }
            Flow::Trap => Control::Trap,
            Flow::Next => match (self.it.map, self.it.opcode) {
                (OneByte, 0x90) if self.it.prefixes.rex & 1 == 0 => Control::Padding,
                (OneByte, 0xcc | 0xf4) | (TwoByte, 0x1f) => Control::Padding,
                _ => {
                    if self.followed().is_none() {
                        self.unfollowed();
                    }
                    Control::Next
                }
            },
        }
    }

    /// None if the instruction's result is not followed.
    fn followed(&mut self) -> Option<()> {
        let it = self.it;
        let (to, own) = (register(it.reg()), register(it.in_opcode()));
        let (bytes, constant) = (if it.is_wide() { 8 } else { 4 }, it.constant());
        let target = it.memory.is_none().then(|| register(it.rm()));
        let value = if it.is_wide() { constant as u64 } else { u64::from(constant as u32) };
        let set = |to| Effect::Set { to, value, may_be_address: true };
        let copy = |to, from| Effect::Offset { to, from, by: 0 };
        let effect = match it.operation() {
            _ if it.prefixes.narrow_operand => return None,
            (OneByte, 0x50..=0x57, _) => self.push(own),
            (OneByte, 0x58..=0x5f, _) => self.pop(own),
            (OneByte, 0x68 | 0x6a, _) => {
                self.steps.add(set(VALUE));
                self.push(VALUE)
            }
            (OneByte, 0xff, 6) => {
                let from = self.read(8);
                self.push(from)
            }
            (OneByte, 0xc9, _) => {
                self.steps.add(copy(RSP, RBP));
                self.pop(RBP)
            }
            (OneByte, 0x89, _) => self.write(to, bytes),
            (OneByte, 0xc7, 0) => {
                self.steps.add(set(VALUE));
                self.write(VALUE, bytes)
            }
            (OneByte, 0xb8..=0xbf, _) => set(own),
            (OneByte, 0x8b, _) => copy(to, self.read(bytes)),
            (OneByte, 0x63, _) if it.memory.is_some() => {
                let (base, offset) = self.place();
                Effect::Load { to, base, offset, bytes: 4, is_signed: true }
            }
            // A widened index is the same index, for the limit of a `switch`.
            (OneByte, 0x63, _) => copy(to, target?),
            (TwoByte, 0xb6, _) if it.rm() < 4 || it.prefixes.rex != 0 => {
                Effect::KeepBits { to, from: target?, mask: 0xff }
            }
            (OneByte, 0x98, _) if it.is_wide() => return Some(()),
            (OneByte, 0x8d, _) if it.memory.is_some() => {
                let (from, by) = self.place();
                Effect::Offset { to, from, by: by.into() }
            }
            (OneByte, 0x31 | 0x33, _) if target == Some(to) => set(to),
            (OneByte, 0x01, _) => Effect::Add { to: target?, left: target?, right: to },
            (OneByte, 0x03, _) => Effect::Add { to, left: to, right: self.read(bytes) },
            (OneByte, 0x29, _) => Effect::Subtract { to: target?, left: target?, right: to },
            (OneByte, 0x2b, _) => Effect::Subtract { to, left: to, right: self.read(bytes) },
            (OneByte, 0x05, _) => Effect::Offset { to: RAX, from: RAX, by: constant },
            (OneByte, 0x81 | 0x83, 0) => {
                Effect::Offset { to: target?, from: target?, by: constant }
            }
            (OneByte, 0x81 | 0x83, 5) => {
                Effect::Offset { to: target?, from: target?, by: -constant }
            }
            (OneByte, 0x81 | 0x83, 4) => {
                Effect::KeepBits { to: target?, from: target?, mask: value }
            }
            (OneByte, 0xc1, 4) if (0..32).contains(&constant) => {
                Effect::Scale { to: target?, from: target?, factor: 1 << constant }
            }
            (OneByte, 0x69 | 0x6b, _) if constant > 0 => {
                Effect::Scale { to, from: self.read(bytes), factor: constant as u32 }
            }
            (TwoByte, 0x40..=0x4f, _) => Effect::Select { to, first: to, second: self.read(bytes) },
            _ => return None,
        };
        self.steps.add(effect);
        Some(())
    }

    fn unfollowed(&mut self) {
        let it = self.it;
        let (fields, others) = it.results();
        let field = |number: u8| {
            // With no REX prefix, the byte registers 4 to 7 are the high bytes of 0 to 3.
            let is_high_byte = it.has_byte_result() && it.prefixes.rex == 0;
            register(if is_high_byte { number & 3 } else { number }).bit()
        };
        let mut changed = others;
        if matches!(fields, Fields::Reg | Fields::Both) {
            changed |= field(it.reg());
        }
        if matches!(fields, Fields::Rm | Fields::Both) && it.memory.is_none() {
            changed |= field(it.rm());
        } else if matches!(fields, Fields::Rm | Fields::Both | Fields::Memory)
            && it.memory.is_some()
        {
            let (base, offset) = self.place();
            let bytes = if fields == Fields::Memory { it.vector_bytes() } else { 1 };
            self.steps.add(Effect::Store { from: None, base, offset, bytes });
        }
        if let StackChange::By(by) = it.stack_change()
            && by != 0
        {
            self.steps.add(Effect::Offset { to: RSP, from: RSP, by });
        }
        // Exchanges and vector registers can pass a pointer on.
        let moves = matches!((it.map, it.opcode), (OneByte, 0x87 | 0x8f | 0x90..=0x97 | 0xa1))
            || matches!(it.opcode, 0x7e | 0x16 | 0xb1 if it.map != OneByte);
        if changed != 0 {
            self.steps.add(if moves { Effect::Forget(changed) } else { Effect::Compute(changed) });
        }
    }

    /// The base and the offset of the memory operand.
    fn place(&mut self) -> (Register, i32) {
        let set = |value| Effect::Set { to: PLACE, value, may_be_address: true };
        let (effect, offset) = match self.it.memory {
            _ if self.it.prefixes.thread_segment => (Effect::Forget(PLACE.bit()), 0),
            Some(Memory::RipRelative(offset)) => (set(self.next.wrapping_add_signed(offset)), 0),
            Some(Memory::Absolute(address)) => (set(address as u64), 0),
            Some(Memory::Based { base: Some(base), index: None, displacement, .. }) => {
                return (register(base), displacement as i32);
            }
            Some(Memory::Based { base, index: Some((index, factor)), displacement, .. }) => {
                let mut right = register(index);
                if factor > 1 {
                    self.steps.add(Effect::Scale { to: PLACE, from: right, factor: factor.into() });
                    right = PLACE;
                }
                let Some(base) = base else { return (right, displacement as i32) };
                (Effect::Add { to: PLACE, left: register(base), right }, displacement as i32)
            }
            _ => (Effect::Forget(PLACE.bit()), 0),
        };
        self.steps.add(effect);
        (PLACE, offset)
    }

    /// The register that holds the value of the r/m operand.
    fn read(&mut self, bytes: u8) -> Register {
        if self.it.memory.is_none() {
            return register(self.it.rm());
        }
        let (base, offset) = self.place();
        self.steps.add(Effect::Load { to: VALUE, base, offset, bytes, is_signed: false });
        VALUE
    }

    /// This and the next two return the last of their effects.
    fn write(&mut self, from: Register, bytes: u8) -> Effect {
        if self.it.memory.is_none() {
            return Effect::Offset { to: register(self.it.rm()), from, by: 0 };
        }
        let (base, offset) = self.place();
        Effect::Store { from: (bytes == 8).then_some(from), base, offset, bytes }
    }

    fn push(&mut self, from: Register) -> Effect {
        self.steps.add(Effect::Store { from: Some(from), base: RSP, offset: -8, bytes: 8 });
        Effect::Offset { to: RSP, from: RSP, by: -8 }
    }

    fn pop(&mut self, to: Register) -> Effect {
        self.steps.add(Effect::Load { to, base: RSP, offset: 0, bytes: 8, is_signed: false });
        Effect::Offset { to: RSP, from: RSP, by: if to == RSP { 0 } else { 8 } }
    }
}

/// Which operands of ModRM an instruction writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fields {
    Neither,
    Reg,
    Rm,
    Both,
    /// r/m if it is memory. As a register it is no general one.
    Memory,
}

impl Instruction {
    /// The fields that it writes, and the general registers that it writes without naming them there.
    fn results(&self) -> (Fields, Registers) {
        use Fields::*;
        let (rax, both) = (RAX.bit(), RAX.bit() | RDX.bit());
        let own = register(self.in_opcode()).bit();
        match self.operation() {
            (OneByte, 0x38..=0x3f, _) | (OneByte, 0x80..=0x83, 7) => (Neither, 0),
            (OneByte, opcode @ ..0x38, _) => match opcode & 7 {
                0 | 1 => (Rm, 0),
                2 | 3 => (Reg, 0),
                _ => (Neither, rax),
            },
            (OneByte, 0x63 | 0x69 | 0x6b | 0x8a | 0x8b | 0x8d, _) => (Reg, 0),
            (OneByte, 0x80..=0x83 | 0x88 | 0x89 | 0x8c | 0x8f | 0xc0 | 0xc1, _)
            | (OneByte, 0xc6 | 0xc7 | 0xd0..=0xd3, _)
            | (OneByte, 0xf6 | 0xf7, 2 | 3)
            | (OneByte, 0xfe | 0xff, 0 | 1) => (Rm, 0),
            (OneByte, 0x86 | 0x87, _) | (TwoByte, 0xc0 | 0xc1, _) => (Both, 0),
            (OneByte, 0x90..=0x97, _) => (Neither, rax | own),
            (OneByte, 0xb0..=0xb7, _) if self.prefixes.rex == 0 => {
                (Neither, register(self.opcode & 3).bit())
            }
            (OneByte, 0x58..=0x5f | 0xb0..=0xbf, _) | (TwoByte, 0xc8..=0xcf, _) => (Neither, own),
            (OneByte, 0x98 | 0x9f | 0xa0 | 0xa1 | 0xcd | 0xd7 | 0xe4 | 0xe5 | 0xec | 0xed, _) => {
                (Neither, rax)
            }
            (OneByte, 0x99, _) | (OneByte, 0xf6 | 0xf7, 4..) | (TwoByte, 0x31..=0x33, _) => {
                (Neither, both)
            }
            // The string instructions.
            (OneByte, 0x6c..=0x6f | 0xa4..=0xa7 | 0xaa..=0xaf, _) => {
                (Neither, rax | RCX.bit() | RSI.bit() | RDI.bit())
            }
            // ENTER, which no compiler uses.
            (OneByte, 0xc8 | 0xc9, _) => (Neither, RSP.bit() | RBP.bit()),
            (OneByte, 0xdf, 4) if self.memory.is_none() => (Neither, rax),
            (OneByte, 0xd9 | 0xdb | 0xdd | 0xdf, 1..=3 | 6 | 7) => (Memory, 0),
            (TwoByte, 0x01 | 0xa2, _) => (Neither, both | RCX.bit() | RBX.bit()),
            (TwoByte, 0x05, _) => (Neither, rax | RCX.bit() | Register(11).bit()),
            (TwoByte, 0xb0 | 0xb1 | 0xc7, _) => (Rm, both),
            (TwoByte, 0x02 | 0x03 | 0x40..=0x4f | 0xaf | 0xb6..=0xb8 | 0xbc..=0xbf, _) => (Reg, 0),
            (TwoByte, 0x20 | 0x21 | 0x90..=0x9f | 0xa4 | 0xa5 | 0xab..=0xad | 0xb3 | 0xbb, _)
            | (TwoByte, 0xba, 5..)
            | (TwoByte, 0xae, 0 | 1)
            | (TwoByte, 0xc3, _) => (Rm, 0),
            // With F3, this moves between vector registers.
            (TwoByte | Extended(1), 0x7e, _) if !self.prefixes.repeat => (Rm, 0),
            (TwoByte | Extended(1), 0x2c | 0x2d | 0x50 | 0xc5 | 0xd7, _) => (Reg, 0),
            (Extended(1), 0x93, _) | (Extended(3), 0xf0, _) => (Reg, 0),
            (TwoByte | Extended(1), 0x11 | 0x13 | 0x17 | 0x29 | 0x2b | 0x7f | 0xd6 | 0xe7, _)
            | (Extended(3), 0x19 | 0x1b | 0x39 | 0x3b, _) => (Memory, 0),
            (Extended(2), 0xf3, _) => (Neither, register(self.prefixes.third).bit()),
            (Extended(2), 0xf6, _) => (Reg, register(self.prefixes.third).bit()),
            (Extended(2), 0xf0..=0xf7, _) => (Reg, 0),
            (Extended(3), 0x14..=0x17, _) => (Rm, 0),
            (Extended(3), 0x61 | 0x63, _) => (Neither, RCX.bit()),
            _ => (Neither, 0),
        }
    }

    fn has_byte_result(&self) -> bool {
        match self.map {
            OneByte => self.opcode & 1 == 0 && self.opcode != 0x8c,
            TwoByte => matches!(self.opcode, 0x90..=0x9f | 0xb0 | 0xc0),
            Extended(_) => false,
        }
    }

    /// The most that a store of a floating-point or vector register writes.
    fn vector_bytes(&self) -> u8 {
        let is_scalar = self.prefixes.repeat || self.prefixes.repeat_not_equal;
        match self.opcode {
            0x13 | 0x17 | 0xd6 | 0xd9 | 0xdd | 0xdf => 8,
            0x11 if is_scalar => 8,
            _ => 16 << self.prefixes.vector_length,
        }
    }
}
