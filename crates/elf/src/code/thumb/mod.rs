//! References in Thumb code.
//!
//! Thumb has no instruction that holds a whole address, so registers are followed in the order of
//! the instructions: through a literal, a MOVW/MOVT pair, the byte-by-byte sequence of execute-only
//! Armv6-M code, and the `add rN, pc` of position-independent code.

mod instruction;

use std::collections::BTreeSet;

use super::{Code, Usage};
use crate::{Address, Size};
use instruction::{Instruction, PC, Register, Registers, SP};

/// r0 to r3, r12 and lr.
const CALLER_SAVED: Registers = 0x500f;
/// The largest offset of a load or a store, and so of a variable from its section anchor.
const LARGEST_OFFSET: u32 = 4095;

pub(super) fn decode<'a>(
    parts: impl Iterator<Item = (Address, &'a [u8])>,
    word_at: &dyn Fn(Address) -> Option<u32>,
    code: &mut Code,
) {
    let mut walk = Walk {
        code,
        word_at,
        exact: Known::default(),
        halves: [Halves::default(); 16],
        bytewise: Known::default(),
        latest: [None; 16],
        offsets: Offsets::default(),
        conditional: 0,
        literals: BTreeSet::new(),
    };
    for (start, bytes) in parts {
        walk.run(start.value() as u32, bytes);
    }
    let Offsets { below, added, displacement, index } = walk.offsets;
    let above = added.saturating_add(displacement).saturating_add(index);
    code.reach = [below, above].map(|bytes| Size(bytes.min(LARGEST_OFFSET).into()));
}

struct Walk<'a> {
    code: &'a mut Code,
    word_at: &'a dyn Fn(Address) -> Option<u32>,
    /// For each register, the reference whose target it is certain to hold.
    exact: Known<usize>,
    halves: [Halves; 16],
    bytewise: Known<Bytewise>,
    /// The last whole value that each register was given, on whichever path.
    latest: [Option<u32>; 16],
    offsets: Offsets,
    /// How many instructions an IT block has left.
    conditional: u32,
    /// The literals that lie ahead among the instructions, which happens without mapping symbols.
    literals: BTreeSet<u32>,
}

/// A register's last MOVW, and an earlier one that no MOVT has completed: the two arms of an IT
/// block interleave their pairs.
#[derive(Clone, Copy, Default)]
struct Halves {
    last: Option<u16>,
    is_completed: bool,
    earlier: Option<u16>,
}

/// A value for some of the registers. Nearly every instruction forgets some, so that is one step.
#[derive(Default)]
struct Known<T> {
    values: [T; 16],
    registers: Registers,
}

impl<T: Copy> Known<T> {
    fn get(&self, register: Register) -> Option<T> {
        (self.registers >> register & 1 == 1).then(|| self.values[register])
    }

    fn put(&mut self, register: Register, value: Option<T>) {
        self.forget(1 << register);
        if let Some(value) = value {
            self.values[register] = value;
            self.registers |= 1 << register;
        }
    }

    fn forget(&mut self, registers: Registers) {
        self.registers &= !registers;
    }
}

#[derive(Clone, Copy, Default)]
struct Bytewise {
    value: u32,
    shifted_bits: u32,
}

#[derive(Default)]
struct Offsets {
    below: u32,
    /// Additions can follow one another, so they are summed.
    added: u32,
    displacement: u32,
    /// Armv6-M puts an offset that is too large for the instruction into a register.
    index: u32,
}

impl Walk<'_> {
    fn run(&mut self, start: u32, bytes: &[u8]) {
        let mut halves = bytes.as_chunks().0;
        // lld's fill is a conditional branch, with which no code ends.
        while let [rest @ .., [0xd4, 0xd4]] = halves {
            halves = rest;
        }
        let end = start.wrapping_add(bytes.len() as u32);
        let mut small_constants = 0;
        let mut index = 0;
        while let Some(first) = halves.get(index).copied().map(u16::from_le_bytes) {
            let address = start.wrapping_add(index as u32 * 2);
            if !self.literals.is_empty() && self.literals.first() <= Some(&address) {
                index += if self.literals.pop_first() == Some(address) { 2 } else { 0 };
                continue;
            }
            index += 1;
            let instruction = if !instruction::is_wide(first) {
                instruction::narrow(address, first)
            } else if let Some(&second) = halves.get(index) {
                index += 1;
                instruction::wide(address, first, u16::from_le_bytes(second))
            } else {
                Instruction::Padding
            };
            match instruction {
                Instruction::LoadLiteral { address: literal, .. }
                    if address < literal && literal < end =>
                {
                    self.literals.insert(literal & !3);
                }
                Instruction::MoveImmediate { value: value @ ..=255, .. } => {
                    small_constants = value.max(small_constants);
                }
                Instruction::Memory { offset: None, .. } => {
                    self.offsets.index = self.offsets.index.max(small_constants);
                }
                _ => {}
            }
            self.step(address, instruction);
        }
    }

    fn step(&mut self, site: u32, instruction: Instruction) {
        use Instruction::*;

        if matches!(instruction, Padding) {
            return;
        }
        let is_conditional = self.conditional > 0;
        self.conditional = self.conditional.saturating_sub(1);
        // A call that ends a function is one that does not return.
        self.code.falls_through = is_conditional
            || !matches!(
                instruction,
                Branch { conditional: false, .. }
                    | Call { .. }
                    | Leave
                    | LoadLiteral { register: Some(PC), .. }
            );
        match instruction {
            Branch { target, conditional } => {
                self.refer(site, target, Usage::Branch);
                self.forget(if conditional { 0 } else { Registers::MAX });
            }
            Call { target } => {
                target.inspect(|&target| self.refer(site, target, Usage::Branch));
                self.forget(CALLER_SAVED);
            }
            Leave => self.forget(Registers::MAX),
            LoadLiteral { address, register, writes } => {
                self.refer(site, address, Usage::Literal);
                self.forget(writes);
                match (register, (self.word_at)(Address::new(address.into()))) {
                    (Some(PC), Some(value)) => {
                        self.refer(site, value & !1, Usage::Branch);
                        self.forget(Registers::MAX);
                    }
                    (Some(register), Some(value)) => self.set(site, register, value, Usage::Value),
                    _ => {}
                }
            }
            TakeAddress { register, address } => self.set(site, register, address, Usage::Relative),
            MoveImmediate { register, value } => {
                self.forget(1 << register);
                self.bytewise.put(register, Some(Bytewise { value, shifted_bits: 0 }));
                // GCC builds numbers with MOVS and MOVT, which must not revive an old pair.
                if self.halves[register].is_completed {
                    self.halves[register] = Halves::default();
                }
            }
            MoveLow { register, half } => {
                self.forget(1 << register);
                let known = self.halves[register];
                let earlier = known.last.filter(|_| is_conditional && !known.is_completed);
                self.halves[register] = Halves { last: Some(half), is_completed: false, earlier };
            }
            MoveHigh { register, half } => {
                self.forget(1 << register);
                let Halves { last, earlier, .. } = self.halves[register];
                self.halves[register].is_completed = true;
                for low in [earlier, last].into_iter().flatten() {
                    self.set(site, register, u32::from(half) << 16 | u32::from(low), Usage::Value);
                }
            }
            Copy { to, from } => {
                self.exact.put(to, self.exact.get(from));
                self.halves[to] = self.halves[from];
                self.latest[to] = self.latest[from];
                self.bytewise.put(to, None);
            }
            AddImmediate { to, from, amount } => self.add(site, to, from, amount),
            AddPc { register } => {
                if let Some(offset) = self.latest[register] {
                    let address = offset.wrapping_add(site).wrapping_add(4);
                    self.set(site, register, address, Usage::Relative);
                }
            }
            ShiftLeft { to, from, bits } => {
                let shifted =
                    self.bytewise.get(from).filter(|_| bits == 8).map(|so_far| Bytewise {
                        value: so_far.value << 8,
                        shifted_bits: so_far.shifted_bits.saturating_add(8),
                    });
                self.forget(1 << to);
                self.bytewise.put(to, shifted);
            }
            Memory { base, offset, writes } => {
                if let Some(offset) = offset.filter(|_| base != SP) {
                    self.access(site, base, offset);
                }
                self.forget(writes);
            }
            IfThen { count } => self.conditional = count,
            Other { writes } => self.forget(writes),
            Padding => {}
        }
        if is_conditional {
            // What the instruction wrote, it wrote on one path only.
            self.exact.forget(Registers::MAX);
        }
    }

    fn add(&mut self, site: u32, to: Register, from: Register, amount: i32) {
        // GCC may load an array's end, and subtract to get its start.
        if let Some(index) = self.exact.get(from).filter(|_| amount < 0) {
            let end = self.code.references[index].target.value() as u32;
            self.refer(site, end.wrapping_add_signed(amount), Usage::Access);
        }
        let so_far = self.bytewise.get(from).filter(|_| to == from);
        self.forget(1 << to);
        match so_far {
            Some(Bytewise { value, shifted_bits: 24 }) => {
                self.set(site, to, value.wrapping_add_signed(amount), Usage::Value);
            }
            Some(so_far) => {
                let value = so_far.value.wrapping_add_signed(amount);
                self.bytewise.put(to, Some(Bytewise { value, ..so_far }));
            }
            None if from == SP => {}
            None => {
                let offsets = &mut self.offsets;
                let sum = if amount < 0 { &mut offsets.below } else { &mut offsets.added };
                *sum = sum.saturating_add(amount.unsigned_abs());
            }
        }
    }

    fn access(&mut self, site: u32, base: Register, offset: i32) {
        let offsets = &mut self.offsets;
        let largest = if offset < 0 { &mut offsets.below } else { &mut offsets.displacement };
        *largest = offset.unsigned_abs().max(*largest);
        if let Some(index) = self.exact.get(base) {
            let reference = &mut self.code.references[index];
            if reference.usage == Usage::Value {
                reference.usage = Usage::Base;
            }
            let target = (reference.target.value() as u32).wrapping_add_signed(offset);
            self.refer(site, target, Usage::Access);
        }
    }

    fn set(&mut self, site: u32, register: Register, value: u32, usage: Usage) {
        self.exact.put(register, Some(self.code.references.len()));
        self.latest[register] = Some(value);
        self.bytewise.put(register, None);
        self.refer(site, value, usage);
    }

    fn forget(&mut self, registers: Registers) {
        self.exact.forget(registers);
        self.bytewise.forget(registers);
    }

    fn refer(&mut self, site: u32, target: u32, usage: Usage) {
        self.code.refer(site.into(), target.into(), usage);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InstructionSet;
    use Usage::*;

    const START: u64 = 0x1000;

    fn decoded(halves: &[u16]) -> Code {
        let bytes: Vec<u8> = halves.iter().flat_map(|half| half.to_le_bytes()).collect();
        let word_at = |address: Address| {
            let offset = address.value().checked_sub(START)? as usize;
            Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
        };
        let mut code = Code::default();
        let parts = [(Address::new(START), &bytes[..])].into_iter();
        InstructionSet::Thumb.decode(parts, &word_at, &mut code);
        code
    }

    fn targets(halves: &[u16]) -> Vec<(Usage, u64)> {
        decoded(halves).references.iter().map(|r| (r.usage, r.target.value())).collect()
    }

    #[test]
    fn a_literal_is_not_decoded_as_code_and_an_access_counts_from_it() {
        // ldr r3, [pc, #4]; ldr r0, [r3, #8]; bx lr; nop; .word 0x2000e7f0, which reads as a branch
        assert_eq!(
            targets(&[0x4b01, 0x6898, 0x4770, 0xbf00, 0xe7f0, 0x2000]),
            [(Literal, 0x1008), (Base, 0x2000_e7f0), (Access, 0x2000_e7f8)]
        );
    }

    #[test]
    fn an_array_is_reached_by_subtracting_from_its_end() {
        // ldr r1, [pc, #4]; sub.w r0, r1, #2048; bx lr; .word 0x20000800
        let found = targets(&[0x4901, 0xf5a1, 0x6000, 0x4770, 0x0800, 0x2000]);
        assert_eq!(found.last(), Some(&(Access, 0x2000_0000)));
    }

    #[test]
    fn an_overwritten_register_is_no_base() {
        // ldr r3, [pc, #4]; adds r3, r1, r2; ldr r0, [r3]; bx lr; .word 0x20000000
        assert_eq!(
            targets(&[0x4b01, 0x188b, 0x6818, 0x4770, 0x0000, 0x2000]),
            [(Literal, 0x1008), (Value, 0x2000_0000)]
        );
    }

    #[test]
    fn both_arms_of_an_it_block_build_their_address() {
        // itete eq; movweq r0, #1; movwne r0, #2; movteq r0, #0x800; movtne r0, #0x2000
        let found = targets(&[0xbf0b, 0xf240, 1, 0xf240, 2, 0xf6c0, 0, 0xf2c2, 0]);
        assert!(found.contains(&(Value, 0x0800_0001)) && found.contains(&(Value, 0x2000_0002)));
    }

    #[test]
    fn execute_only_code_builds_an_address_byte_by_byte() {
        // movs r3, #0x08; then lsls r3, #8 and adds r3, #n for 0x01, 0x02 and 0x03
        let code = [0x2308, 0x021b, 0x3301, 0x021b, 0x3302, 0x021b, 0x3303];
        assert_eq!(targets(&code), [(Value, 0x0801_0203)]);
    }

    #[test]
    fn position_independent_code_adds_the_pc() {
        // ldr r0, [pc, #4]; add r0, pc; bx lr; nop; .word 0x100
        let found = targets(&[0x4801, 0x4478, 0x4770, 0xbf00, 0x0100, 0]);
        assert_eq!(found.last(), Some(&(Relative, 0x1106)));
    }

    #[test]
    fn only_an_unconditional_end_stops_the_flow() {
        assert!(!decoded(&[0x4770, 0xbf00]).falls_through, "bx lr; nop");
        assert!(decoded(&[0xbf08, 0x4770]).falls_through, "it eq; bxeq lr");
        assert!(decoded(&[0xf083, 0x4300]).falls_through, "eor r3, r3, #0x80000000");
    }
}
