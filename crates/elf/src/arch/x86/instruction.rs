//! One x86-64 instruction, in the parts that it is encoded in.

use crate::{Flow, StackChange};

pub(super) const RSP: u8 = 4;
/// The bit of a REX prefix that makes an operand 64 bits wide.
pub(super) const REX_W: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub length: usize,
    pub prefixes: Prefixes,
    pub map: Map,
    pub opcode: u8,
    /// 0 if it has none.
    pub modrm: u8,
    pub memory: Option<Memory>,
    /// Sign-extended, with its size in bytes.
    pub immediate: Option<(i64, usize)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Prefixes {
    pub narrow_operand: bool,
    pub narrow_address: bool,
    pub rex: u8,
    pub repeat: bool,
    pub repeat_not_equal: bool,
    /// The register that a VEX prefix names.
    pub third: u8,
    /// 0 to 2, for vectors of 16 to 64 bytes.
    pub vector_length: u8,
    /// FS or GS, which makes the memory operand an offset in thread storage.
    pub thread_segment: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Map {
    OneByte,
    /// After 0F.
    TwoByte,
    /// After 0F 38, 0F 3A, or a VEX, EVEX or XOP prefix. It has the number that VEX gives it.
    Extended(u8),
}

#[derive(Clone, Copy)]
pub(super) enum Memory {
    RipRelative(i64),
    Absolute(i64),
    /// Counted from registers. A wide displacement has 32 bits, and so can be an address.
    Based {
        base: Option<u8>,
        /// With its factor.
        index: Option<(u8, u8)>,
        displacement: i64,
        is_wide: bool,
    },
}

use Map::*;
use size_check_base::Address;

impl Instruction {
    /// The opcode, with the middle field of ModRM, which some opcodes use to pick an operation.
    pub fn operation(&self) -> (Map, u8, u8) {
        (self.map, self.opcode, self.modrm >> 3 & 7)
    }

    /// The register in the middle field of ModRM.
    pub fn reg(&self) -> u8 {
        self.modrm >> 3 & 7 | (self.prefixes.rex & 4) << 1
    }

    /// The register in the last field of ModRM, if that is no memory.
    pub fn rm(&self) -> u8 {
        self.modrm & 7 | (self.prefixes.rex & 1) << 3
    }

    /// The register in the lowest bits of the opcode.
    pub fn in_opcode(&self) -> u8 {
        self.opcode & 7 | (self.prefixes.rex & 1) << 3
    }

    pub fn is_wide(&self) -> bool {
        self.prefixes.rex & REX_W != 0
    }

    pub fn constant(&self) -> i64 {
        self.immediate.map_or(0, |(value, _)| value)
    }

    pub fn is_conditional(&self) -> bool {
        matches!((self.map, self.opcode), (OneByte, 0x70..=0x7f | 0xe0..=0xe3) | (TwoByte, 0x80..=0x8f))
    }

    pub fn flow(&self, address: u64) -> Flow {
        let next = address.wrapping_add(self.length as u64);
        let target = Address::new(next.wrapping_add_signed(self.constant()));
        match self.operation() {
            _ if self.is_conditional() => Flow::Jump(target),
            (OneByte, 0xe9 | 0xeb, _) => Flow::Jump(target),
            (OneByte, 0xe8, _) => Flow::Call(target),
            (OneByte, 0xff, 2 | 3) => Flow::IndirectCall,
            (OneByte, 0xff, 4 | 5) => Flow::IndirectJump,
            (OneByte, 0xc2 | 0xc3 | 0xca | 0xcb | 0xcf, _) | (TwoByte, 0x07 | 0x35, _) => {
                Flow::Return
            }
            (TwoByte, 0x0b | 0xb9 | 0xff, _) => Flow::Trap,
            _ => Flow::Next,
        }
    }

    /// A write to RSP is seen in moves, additions, subtractions, shifts and logic, and not in
    /// instructions that no compiler uses for it, such as IMUL.
    pub fn stack_change(&self) -> StackChange {
        use StackChange::{By, Unknown};
        let slot = if self.prefixes.narrow_operand { 2 } else { 8 };
        let reg_is_rsp = self.reg() == RSP;
        let rm_is_rsp = self.modrm >= 0xc0 && self.rm() == RSP;
        match self.operation() {
            // POP, XCHG and MOV, with the register in the opcode.
            (OneByte, 0x5c | 0x94 | 0xbc, _) if self.in_opcode() == RSP => Unknown,
            // PUSH, POP, CALL and RET
            (OneByte, 0x50..=0x57 | 0x68 | 0x6a | 0x9c, _) | (OneByte, 0xff, 6) => By(-slot),
            (OneByte, 0x58..=0x5f | 0x8f | 0x9d, _) => By(slot),
            (TwoByte, 0xa0 | 0xa8, _) => By(-slot),
            (TwoByte, 0xa1 | 0xa9, _) => By(slot),
            (OneByte, 0xe8, _) | (OneByte, 0xff, 2) => By(-8),
            (OneByte, 0xc2 | 0xc3, _) => By(8 + (self.constant() & 0xffff)),
            // ENTER, LEAVE, and far calls and returns.
            (OneByte, 0xc8..=0xcb | 0xcf, _) | (OneByte, 0xff, 3) | (TwoByte, 0x35, _) => Unknown,
            // ADD, SUB and LEA
            (OneByte, 0x81 | 0x83, 0) if rm_is_rsp => By(self.constant()),
            (OneByte, 0x81 | 0x83, 5) if rm_is_rsp => By(-self.constant()),
            (OneByte, 0x8d, _) if reg_is_rsp => match self.memory {
                Some(Memory::Based { base: Some(RSP), index: None, displacement, .. }) => {
                    By(displacement)
                }
                _ => Unknown,
            },
            // Other arithmetic and moves: those whose result goes to r/m, then to the register.
            (OneByte, 0x01 | 0x09 | 0x11 | 0x19 | 0x21 | 0x29 | 0x31 | 0x87 | 0x89 | 0xc7, _)
            | (OneByte, 0x81 | 0x83, ..7)
            | (OneByte, 0xc1 | 0xd1 | 0xd3, _)
            | (OneByte, 0xf7, 2 | 3)
            | (OneByte, 0xff, 0 | 1)
                if rm_is_rsp =>
            {
                Unknown
            }
            (OneByte, 0x03 | 0x0b | 0x13 | 0x1b | 0x23 | 0x2b | 0x33 | 0x63 | 0x87 | 0x8b, _)
            | (TwoByte, 0x40..=0x4f, _)
                if reg_is_rsp =>
            {
                Unknown
            }
            _ => By(0),
        }
    }
}
