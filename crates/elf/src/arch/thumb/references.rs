//! References in Thumb code.
//!
//! Thumb has no instruction that holds a whole address, so registers are followed in the order of
//! the instructions: through a literal, a MOVW/MOVT pair, the byte-by-byte sequence of execute-only
//! Armv6-M code, and the `add rN, pc` of position-independent code.

use size_check_base::{Address, AddressRange, Size};

use super::decode;
use super::instruction::Instruction;
use super::operands::*;
use crate::arch::{Run, WordAt};
use crate::{Code, Usage};

/// The largest offset of a load or a store, and so of a variable from its section anchor.
const LARGEST_OFFSET: u32 = 4095;

pub(super) fn find(runs: &[Run], word_at: WordAt) -> Code {
    let mut walk = Walk::default();
    for &(start, bytes) in runs {
        walk.largest_byte = 0;
        for decoded in decode::run(start.value() as u32, bytes) {
            walk.step(&decoded, word_at);
        }
    }
    let Offsets { below, added, displacement, index } = walk.offsets;
    let above = added.saturating_add(displacement).saturating_add(index);
    Code { reach: [below, above].map(|bytes| Size(bytes.min(LARGEST_OFFSET).into())), ..walk.code }
}

/// Data is reached from the code's own address, from a literal, or from an address that instructions
/// build. This looks at every halfword without decoding, so some match by chance.
pub(super) fn may_reach((start, bytes): Run, holds_data: &dyn Fn(AddressRange) -> bool) -> bool {
    let reach = Size(LARGEST_OFFSET.into());
    let is_near = |start: Address, size: usize| {
        holds_data(AddressRange {
            start: start.back(reach),
            end: start + Size(size as u64) + reach,
        })
    };
    // Counting, with no early end, lets the compiler test many halfwords at once.
    let count = |accepts: fn(u16) -> bool| -> u32 {
        bytes.as_chunks().0.iter().map(|&half| u32::from(accepts(u16::from_le_bytes(half)))).sum()
    };
    let is_movt_or_add_pc = |half: u16| (half & 0xfbf0 == 0xf2c0) | (half & 0xff78 == 0x4478);
    // Execute-only code shifts a register left by a byte three times.
    let is_byte_shift = |half: u16| (half & 0xffc0 == 0x0200) & (half >> 3 & 7 == half & 7);
    let aligned = bytes.get(start.value().wrapping_neg() as usize % 4..).unwrap_or_default();
    // Literals lie at the end of a function.
    let mut words = aligned.as_chunks().0.iter().rev().map(|&word| u32::from_le_bytes(word));
    is_near(start, bytes.len() + 4)
        || count(is_movt_or_add_pc) > 0
        || count(is_byte_shift) >= 3
        || words.any(|word| is_near(Address::new(word.into()), 1))
}

#[derive(Default)]
struct Walk {
    code: Code,
    registers: [Held; 16],
    halves: [Halves; 16],
    /// The last whole value that each register was given, on whichever path.
    latest: [Option<u32>; 16],
    offsets: Offsets,
    /// The largest constant of one byte so far, which a load may use as its index.
    largest_byte: u32,
}

/// What a register is certain to hold.
#[derive(Clone, Copy, Default)]
enum Held {
    #[default]
    Unknown,
    /// The target of the reference with this index.
    Target(usize),
    /// The start of an address that execute-only code builds byte by byte.
    Bytes { value: u32, shifts: u32 },
}

/// The low halves that a MOVT may complete. There can be two, because the arms of an IT block
/// interleave their MOVW/MOVT pairs.
#[derive(Clone, Copy, Default)]
struct Halves {
    last: Option<u16>,
    is_completed: bool,
    earlier: Option<u16>,
}

/// The constants that the code adds to registers, which bound what it reaches from an anchor.
#[derive(Default)]
struct Offsets {
    below: u32,
    /// Additions can follow one another, so they are summed.
    added: u32,
    displacement: u32,
    /// Armv6-M puts an offset that is too large for the instruction into a register.
    index: u32,
}

impl Walk {
    #[inline(always)]
    fn step(&mut self, decoded: &decode::Decoded, word_at: WordAt) {
        use Instruction::*;

        let (site, instruction) = (decoded.address, decoded.instruction);
        let mut goes_on = true;
        match instruction {
            _ if instruction.is_padding() => return,
            Branch { target, condition: Condition::Always } => {
                self.refer(site, target, Usage::Branch);
                goes_on = self.leave();
            }
            Branch { target, .. } | CompareAndBranch { target, .. } => {
                self.refer(site, target, Usage::Branch);
            }
            Call { target } => {
                self.refer(site, target, Usage::Branch);
                self.forget(CALLER_SAVED);
                goes_on = false;
            }
            CallRegister { .. } => {
                self.forget(CALLER_SAVED);
                goes_on = false;
            }
            BranchRegister { .. } | BranchForward { .. } | BranchTable { .. } | Trap => {
                goes_on = self.leave();
            }
            LoadLiteral { address, data } => {
                self.refer(site, address, Usage::Literal);
                match (data, word_at(Address::new(address.into()))) {
                    (Data::Word(PC), Some(value)) => self.refer(site, value & !1, Usage::Branch),
                    (Data::Word(to), Some(value)) => self.set(site, to, value, Usage::Value),
                    _ => self.forget(data.registers()),
                }
                if data == Data::Word(PC) {
                    goes_on = self.leave();
                }
            }
            Load { data: Data::Word(PC), .. } => goes_on = self.leave(),
            LoadMultiple(list) if list.registers & PC.bit() != 0 => goes_on = self.leave(),
            Load { data, base, offset } | Store { data, base, offset } => {
                let held = self.registers[base.index()];
                self.forget(instruction.writes());
                match (offset, data) {
                    (Offset::PreIndexed(_) | Offset::PostIndexed(_), Data::Extension(_)) => {}
                    (Offset::Indexed { .. } | Offset::PostIndexed(_), _) => {
                        self.offsets.index = self.offsets.index.max(self.largest_byte);
                    }
                    _ if base == SP => {}
                    (Offset::Fixed(by) | Offset::PreIndexed(by), _) => {
                        self.access(site, held, by.into());
                    }
                }
            }
            TakeAddress { to, address } => self.set(site, to, address, Usage::Relative),
            Move { to, value, .. } => self.move_to(to, value),
            MoveLow { to, half } => {
                self.registers[to.index()] = Held::Unknown;
                let halves = &mut self.halves[to.index()];
                let earlier =
                    halves.last.filter(|_| decoded.condition.is_some() && !halves.is_completed);
                *halves = Halves { last: Some(half), is_completed: false, earlier };
            }
            MoveHigh { to, half } => {
                self.registers[to.index()] = Held::Unknown;
                let halves = &mut self.halves[to.index()];
                halves.is_completed = true;
                for low in [halves.earlier, halves.last].into_iter().flatten() {
                    self.set(site, to, u32::from(half) << 16 | u32::from(low), Usage::Value);
                }
            }
            Compute { operation: Operation::Add, to, right: Operand::Plain(PC), .. } => {
                self.registers[to.index()] = Held::Unknown;
                if let Some(offset) = self.latest[to.index()] {
                    self.set(site, to, offset.wrapping_add(site).wrapping_add(4), Usage::Relative);
                }
            }
            Compute { to, left, .. } => {
                let held = self.registers[left.index()];
                self.registers[to.index()] = Held::Unknown;
                if let Some((.., amount)) = instruction.as_addition().filter(|_| left != SP) {
                    self.add(site, to, left, held, amount);
                }
            }
            Compare { .. } => {}
            _ => self.forget(instruction.writes()),
        }
        self.code.falls_through = goes_on || decoded.condition.is_some();
        if decoded.condition.is_some() {
            // The instruction may not have run, so no register's target is certain after it.
            let targets = self.registers.iter_mut().filter(|held| matches!(held, Held::Target(_)));
            targets.for_each(|held| *held = Held::Unknown);
        }
    }

    /// What follows is entered from elsewhere. Returns false: the processor does not go on to it.
    fn leave(&mut self) -> bool {
        self.registers = Default::default();
        false
    }

    #[inline(always)]
    fn move_to(&mut self, to: Register, value: Operand) {
        let to = to.index();
        self.registers[to] = match value {
            Operand::Immediate(value) => {
                if value <= 0xff {
                    self.largest_byte = self.largest_byte.max(value);
                }
                // GCC builds numbers with MOVS and MOVT. That MOVT must not pair with an old MOVW.
                if self.halves[to].is_completed {
                    self.halves[to] = Halves::default();
                }
                Held::Bytes { value, shifts: 0 }
            }
            Operand::Plain(from) => {
                self.halves[to] = self.halves[from.index()];
                self.latest[to] = self.latest[from.index()];
                match self.registers[from.index()] {
                    target @ Held::Target(_) => target,
                    _ => Held::Unknown,
                }
            }
            Operand::Shifted { register, shift: Shift::Left, bits: 8 } => {
                match self.registers[register.index()] {
                    Held::Bytes { value, shifts } => {
                        Held::Bytes { value: value << 8, shifts: shifts + 1 }
                    }
                    _ => Held::Unknown,
                }
            }
            _ => Held::Unknown,
        };
    }

    fn add(&mut self, site: u32, to: Register, from: Register, held: Held, amount: i32) {
        match held {
            Held::Bytes { value, shifts: 3 } if to == from => {
                return self.set(site, to, value.wrapping_add_signed(amount), Usage::Value);
            }
            Held::Bytes { value, shifts } if to == from => {
                let value = value.wrapping_add_signed(amount);
                self.registers[to.index()] = Held::Bytes { value, shifts };
                return;
            }
            // GCC may load an array's end, and subtract to get its start.
            Held::Target(index) if amount < 0 => self.refer_beside(site, index, amount),
            _ => {}
        }
        let sum = if amount < 0 { &mut self.offsets.below } else { &mut self.offsets.added };
        *sum = sum.saturating_add(amount.unsigned_abs());
    }

    fn access(&mut self, site: u32, base: Held, offset: i32) {
        let offsets = &mut self.offsets;
        let largest = if offset < 0 { &mut offsets.below } else { &mut offsets.displacement };
        *largest = offset.unsigned_abs().max(*largest);
        if let Held::Target(index) = base {
            let reference = &mut self.code.references[index];
            if reference.usage == Usage::Value {
                reference.usage = Usage::Base;
            }
            self.refer_beside(site, index, offset);
        }
    }

    fn set(&mut self, site: u32, register: Register, value: u32, usage: Usage) {
        self.registers[register.index()] = Held::Target(self.code.references.len());
        self.latest[register.index()] = Some(value);
        self.refer(site, value, usage);
    }

    #[inline(always)]
    fn forget(&mut self, registers: Registers) {
        for register in Register::each(registers) {
            self.registers[register.index()] = Held::Unknown;
        }
    }

    /// Adds an access at `offset` from the target of the reference with `index`.
    fn refer_beside(&mut self, site: u32, index: usize, offset: i32) {
        let base = self.code.references[index].target.value() as u32;
        self.refer(site, base.wrapping_add_signed(offset), Usage::Access);
    }

    fn refer(&mut self, site: u32, target: u32, usage: Usage) {
        self.code.refer(site.into(), target.into(), usage);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Usage::*;

    const START: u64 = 0x1000;

    fn decoded(halves: &[u16]) -> Code {
        let bytes: Vec<u8> = halves.iter().flat_map(|half| half.to_le_bytes()).collect();
        let word_at = |address: Address| {
            let offset = address.value().checked_sub(START)? as usize;
            Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
        };
        find(&[(Address::new(START), &bytes)], &word_at)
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
    fn only_code_that_can_form_the_address_may_reach_distant_data() {
        let data = AddressRange::new(Address::new(0x0801_0200), Size(8));
        let cases: [(&[u16], bool); 6] = [
            (&[0x4b00, 0x4770, 0x0100, 0x0801], true),
            (&[0x4b00, 0x4770, 0x0100, 0x2000], false),
            (&[0xf240, 0x2000, 0xf6c0, 0x0001], true),
            (&[0x2308, 0x021b, 0x3301, 0x021b, 0x3302, 0x021b, 0x3303], true),
            (&[0x4801, 0x4478, 0x4770], true),
            (&[0x021b, 0x4770], false),
        ];
        for (halves, expected) in cases {
            let bytes: Vec<u8> = halves.iter().flat_map(|half| half.to_le_bytes()).collect();
            let found = may_reach((Address::new(START), &bytes), &|it| it.overlap(data).is_some());
            assert_eq!(found, expected, "{halves:x?}");
        }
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
