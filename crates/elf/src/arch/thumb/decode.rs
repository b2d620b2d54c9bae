//! Decodes a run of Thumb instructions, and the 16-bit encodings. `wide` has the 32-bit ones.

use std::collections::BTreeSet;

use super::instruction::Instruction::{self, *};
use super::instruction::{Offset, PC, Register, Registers, SP};
use super::wide::{self, signed};

pub(super) struct Decoded {
    pub address: u32,
    pub length: u32,
    pub instruction: Instruction,
    pub is_in_it_block: bool,
}

impl Decoded {
    pub fn is_conditional(&self) -> bool {
        self.is_in_it_block
            || matches!(self.instruction, Branch { conditional: true, .. } | LoopBranch { .. })
    }
}

/// The instructions in `bytes`. The words that they load as literals are stepped over, because an
/// image may have no mapping symbols to mark them.
pub(super) fn run(start: u32, mut bytes: &[u8]) -> impl Iterator<Item = Decoded> {
    let end = start.wrapping_add(bytes.len() as u32);
    // lld fills gaps with 0xd4d4. That decodes as a conditional branch, with which no code ends.
    bytes = &bytes[..bytes.len() & !1];
    while let [rest @ .., 0xd4, 0xd4] = bytes {
        bytes = rest;
    }
    let (mut address, mut left_in_it_block, mut literals) = (start, 0u32, BTreeSet::new());
    std::iter::from_fn(move || {
        while literals.first().is_some_and(|&literal| literal <= address) {
            if literals.pop_first() == Some(address) {
                address = address.wrapping_add(4);
            }
        }
        let (instruction, length) =
            one(address, bytes.get(address.wrapping_sub(start) as usize..)?)?;
        let decoded =
            Decoded { address, length, instruction, is_in_it_block: left_in_it_block > 0 };
        left_in_it_block = left_in_it_block.saturating_sub(1);
        match instruction {
            IfThen { count } => left_in_it_block = count,
            LoadLiteral { address: literal, .. } if address < literal && literal < end => {
                literals.insert(literal & !3);
            }
            _ => {}
        }
        address = address.wrapping_add(length);
        Some(decoded)
    })
}

/// The instruction that `bytes` starts with, and its length. None if it is cut short.
pub(super) fn one(address: u32, bytes: &[u8]) -> Option<(Instruction, u32)> {
    let half = |offset| Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    Some(match half(0)? {
        first @ 0xe800.. => (wide::decode(address, first, half(2)?), 4),
        only => (narrow(address, only), 2),
    })
}

fn narrow(address: u32, half: u16) -> Instruction {
    let field = |low: u32, bits: u32| u32::from(half) >> low & ((1 << bits) - 1);
    let [low, middle, high] = [0, 3, 8].map(|low| field(low, 3) as Register);
    let pc = address.wrapping_add(4);
    let (byte, words) = (field(0, 8) as i32, field(0, 8) * 4);
    let literal = (pc & !3).wrapping_add(words);
    let if_load = |registers: Registers| if field(11, 1) == 1 { registers } else { 0 };
    let memory = |base, offset: u32, register: Register| Memory {
        base,
        offset: Offset::Immediate(offset as i32),
        loads: if_load(1 << register),
    };
    let list_size = |bits| field(0, bits).count_ones() as i32 * 4;
    match half {
        // Zeros, NOP, and MOV r8, r8.
        0 | 0xbf00 | 0x46c0 => Padding,
        0x0001..=0x003f => Copy { to: low, from: middle },
        0x0040..=0x07ff => ShiftLeft { to: low, from: middle, bits: field(6, 5) },
        0x1c00..=0x1dff => AddImmediate { to: low, from: middle, amount: field(6, 3) as i32 },
        0x1e00..=0x1fff => AddImmediate { to: low, from: middle, amount: -(field(6, 3) as i32) },
        0x2000..=0x27ff => MoveImmediate { register: high, value: field(0, 8) },
        // CMP, and CPS.
        0x2800..=0x2fff | 0x4500..=0x45ff | 0xb600..=0xb6ff => Other { writes: 0 },
        0x3000..=0x37ff => AddImmediate { to: high, from: high, amount: byte },
        0x3800..=0x3fff => AddImmediate { to: high, from: high, amount: -byte },
        0x4400..=0x44ff | 0x4600..=0x46ff => {
            let (to, from) = (low | (field(7, 1) as Register) << 3, field(3, 4) as Register);
            let is_move = half >= 0x4600;
            match (is_move, to, from) {
                (true, PC, register) => BranchRegister { register },
                (true, ..) => Copy { to, from },
                (false, PC, _) => BranchTable,
                (false, _, PC) => AddPc { register: to },
                (false, ..) => Other { writes: 1 << to },
            }
        }
        0x4700..=0x477f => BranchRegister { register: field(3, 4) as Register },
        0x4780..=0x47ff => CallRegister { register: field(3, 4) as Register },
        0x4800..=0x4fff => LoadLiteral { address: literal, register: Some(high), loads: 1 << high },
        0x5000..=0x55ff => Memory { base: middle, offset: Offset::Register, loads: 0 },
        0x5600..=0x5fff => Memory { base: middle, offset: Offset::Register, loads: 1 << low },
        0x6000..=0x6fff => memory(middle, field(6, 5) * 4, low),
        0x7000..=0x7fff => memory(middle, field(6, 5), low),
        0x8000..=0x8fff => memory(middle, field(6, 5) * 2, low),
        0x9000..=0x9fff => memory(SP, words, high),
        0xa000..=0xa7ff => TakeAddress { register: high, address: literal },
        0xa800..=0xafff => AddImmediate { to: high, from: SP, amount: byte * 4 },
        0xb000..=0xb07f => AddImmediate { to: SP, from: SP, amount: byte * 4 },
        0xb080..=0xb0ff => AddImmediate { to: SP, from: SP, amount: (byte & 0x7f) * -4 },
        0xb100..=0xb1ff | 0xb300..=0xb3ff | 0xb900..=0xb9ff | 0xbb00..=0xbbff => Branch {
            target: pc.wrapping_add(field(9, 1) << 6 | field(3, 5) << 1),
            conditional: true,
        },
        0xb400..=0xb5ff => Multiple { base: SP, step: -list_size(9), loads: 0 },
        0xbc00..=0xbcff => Multiple { base: SP, step: list_size(9), loads: half & 0xff },
        0xbd00..=0xbdff => Multiple { base: SP, step: list_size(9), loads: half & 0xff | 1 << PC },
        // BKPT and SVC, whose handlers return values in r0 to r3.
        0xbe00..=0xbeff | 0xdf00..=0xdfff => Other { writes: 0xf },
        0xbf00..=0xbfff if half & 0xf != 0 => IfThen { count: 4 - half.trailing_zeros() },
        // LDM and STM
        0xc000..=0xcfff => Other { writes: half & 0xff | 1 << high },
        0xd000..=0xddff => {
            Branch { target: pc.wrapping_add(signed(field(0, 8) << 1, 9)), conditional: true }
        }
        0xde00..=0xdeff => Trap,
        0xe000..=0xe7ff => {
            Branch { target: pc.wrapping_add(signed(field(0, 11) << 1, 12)), conditional: false }
        }
        _ => Other { writes: 1 << low },
    }
}
