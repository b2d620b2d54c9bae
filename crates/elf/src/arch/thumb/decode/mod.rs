//! The one decoder of Thumb. References, flow and the interpreter all start from its [`Instruction`].

mod coprocessor;
mod narrow;
mod wide;

use super::instruction::Instruction::{self, *};
use super::operands::{Condition, ItState};
pub(super) use wide::move_low_start;

pub(super) struct Decoded {
    pub address: u32,
    pub length: u32,
    pub instruction: Instruction,
    /// What the IT block that it is in makes it depend on.
    pub condition: Option<Condition>,
}

impl Decoded {
    pub fn is_conditional(&self) -> bool {
        self.condition.is_some()
            || match self.instruction {
                Branch { condition, .. } => condition != Condition::Always,
                CompareAndBranch { .. } | LoopStart { exit: Some(_), .. } | LoopEnd { .. } => true,
                _ => false,
            }
    }
}

/// The instructions in `bytes`. The words that they load as literals are stepped over, because an
/// image may have no mapping symbols to mark them.
pub(super) fn run(start: u32, mut bytes: &[u8]) -> Run<'_> {
    // lld fills gaps with 0xd4d4. That decodes as a conditional branch, with which no code ends.
    bytes = &bytes[..bytes.len() & !1];
    while let [rest @ .., 0xd4, 0xd4] = bytes {
        bytes = rest;
    }
    Run { address: start, bytes, block: ItState::default(), literals: Literals::default() }
}

pub(super) struct Run<'a> {
    address: u32,
    /// From `address` on.
    bytes: &'a [u8],
    block: ItState,
    literals: Literals,
}

impl Run<'_> {
    /// The next instruction that may branch, change SP or load a literal. Its `condition` may be wrong,
    /// as the instructions in between do not use up an IT block.
    #[inline(always)]
    pub fn next_notable(&mut self) -> Option<Decoded> {
        while let Some(length) = plain_length(self.bytes) {
            let length = if self.literals.take(self.address) { 4 } else { length };
            self.advance(length);
        }
        self.next()
    }

    #[inline(always)]
    fn advance(&mut self, length: u32) {
        self.address = self.address.wrapping_add(length);
        self.bytes = self.bytes.get(length as usize..).unwrap_or_default();
    }
}

impl Iterator for Run<'_> {
    type Item = Decoded;

    #[inline(always)]
    fn next(&mut self) -> Option<Decoded> {
        while self.literals.take(self.address) {
            self.advance(4);
        }
        let address = self.address;
        let (instruction, length) = one(address, self.bytes)?;
        let condition = self.block.take();
        match instruction {
            IfThen(block) => self.block = block,
            LoadLiteral { address: literal, data } => {
                for word in 0..data.bytes().div_ceil(4) {
                    self.literals.note(address, (literal & !3).wrapping_add(word * 4));
                }
            }
            _ => {}
        }
        self.advance(length);
        Some(Decoded { address, length, instruction, condition })
    }
}

/// The words ahead that hold literals. A load reaches 4 KiB, so a ring of bits for 8 KiB holds them.
#[derive(Default)]
struct Literals([u64; 32]);

impl Literals {
    #[inline(always)]
    fn slot(&mut self, address: u32) -> (&mut u64, u64) {
        (&mut self.0[(address >> 8) as usize % 32], 1 << (address >> 2 & 63))
    }

    #[inline(always)]
    fn note(&mut self, site: u32, word: u32) {
        if word > site && word - site < 0x2000 {
            let (bits, bit) = self.slot(word);
            *bits |= bit;
        }
    }

    /// Whether a literal starts at `address`. The word around it is forgotten.
    #[inline(always)]
    fn take(&mut self, address: u32) -> bool {
        let (bits, bit) = self.slot(address);
        if *bits & bit == 0 {
            return false;
        }
        *bits &= !bit;
        address & 3 == 0
    }
}

/// The instruction that `bytes` starts with, and its length. None if it is cut short.
#[inline(always)]
pub(super) fn one(address: u32, bytes: &[u8]) -> Option<(Instruction, u32)> {
    let (first, rest) = bytes.split_first_chunk()?;
    Some(match u16::from_le_bytes(*first) {
        first @ 0xe800.. => {
            (wide::decode(address, first, u16::from_le_bytes(*rest.first_chunk()?)), 4)
        }
        only => (narrow::decode(address, only), 2),
    })
}

/// The length of an instruction whose first bits show that it has nothing to do with SP or the PC.
/// Most are such, and need not be decoded to find the others.
#[inline(always)]
pub(super) fn plain_length(bytes: &[u8]) -> Option<u32> {
    let (first, rest) = bytes.split_first_chunk()?;
    let first = u16::from_le_bytes(*first);
    let is_special = |field: u16| field & 0xd == 0xd;
    match first {
        // Arithmetic on the low registers, and their loads and stores.
        ..0x4400 | 0x5000..0xb000 => Some(2),
        // MOV, by its target.
        0x4600..0x4700 => (!is_special(first >> 4 & 8 | first & 7)).then_some(2),
        // Loads and stores with an offset of 12 bits, which leave their base as it is.
        0xf880..0xf8e0 if first & 0xf != 0xf => {
            (!is_special(u16::from_le_bytes(*rest.first_chunk()?) >> 12)).then_some(4)
        }
        _ => None,
    }
}

/// The lowest `bits` of `value`, sign-extended.
#[inline(always)]
pub(super) fn signed(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}
