//! Finds the length and the parts of one x86-64 instruction.

use super::instruction::{Instruction, Map, Memory, Prefixes, REX_W, RSP};

/// The processor refuses a longer one.
const LONGEST: usize = 15;

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    fn byte(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn signed(&mut self, size: usize) -> Option<i64> {
        let bytes = self.bytes.get(self.at..self.at + size)?;
        self.at += size;
        let value = bytes.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte));
        Some(value << (64 - 8 * size) >> (64 - 8 * size))
    }
}

/// Whether there is a ModRM byte, and the size of the immediate.
type Form = (bool, usize);

/// Each instruction of `bytes` with its offset. A byte that starts none yields None.
pub(super) fn run(bytes: &[u8]) -> impl Iterator<Item = (usize, Option<Instruction>)> {
    let at = |offset: usize| (offset < bytes.len()).then(|| (offset, one(&bytes[offset..])));
    std::iter::successors(at(0), move |(offset, last)| at(offset + last.map_or(1, |it| it.length)))
}

pub(super) fn one(bytes: &[u8]) -> Option<Instruction> {
    let mut cursor = Cursor { bytes: &bytes[..bytes.len().min(LONGEST)], at: 0 };
    let mut prefixes = Prefixes::default();
    let first = loop {
        let byte = cursor.byte()?;
        match byte {
            0x66 => prefixes.narrow_operand = true,
            0x67 => prefixes.narrow_address = true,
            0xf2 => prefixes.repeat_not_equal = true,
            0xf3 => prefixes.repeat = true,
            0x64 | 0x65 => prefixes.thread_segment = true,
            0x26 | 0x2e | 0x36 | 0x3e | 0xf0 | 0x40..=0x4f => {}
            _ => break byte,
        }
        // REX counts only directly ahead of the opcode.
        prefixes.rex = if byte & 0xf0 == 0x40 { byte } else { 0 };
    };

    let (map, opcode, (has_modrm, immediate_size)) = match first {
        0x0f => match cursor.byte()? {
            0x38 => (Map::Extended(2), cursor.byte()?, (true, 0)),
            0x3a => (Map::Extended(3), cursor.byte()?, (true, 1)),
            opcode => (Map::TwoByte, opcode, two_byte_form(opcode, &prefixes)?),
        },
        0xc4 | 0xc5 | 0x62 => vector(first, &mut cursor, &mut prefixes)?,
        // POP and XOP share this byte. The bits that hold XOP's opcode map are zero in POP.
        0x8f if cursor.peek()? & 0x18 != 0 => vector(first, &mut cursor, &mut prefixes)?,
        _ => {
            let extension = cursor.peek().map_or(0, |modrm| modrm >> 3 & 7);
            (Map::OneByte, first, one_byte_form(first, extension, &prefixes)?)
        }
    };

    let modrm = if has_modrm { cursor.byte()? } else { 0 };
    // Moves to and from control and debug registers never have a memory operand.
    let is_system_move = map == Map::TwoByte && matches!(opcode, 0x20..=0x23);
    let memory = if has_modrm && modrm < 0xc0 && !is_system_move {
        Some(memory_operand(modrm, prefixes.rex, &mut cursor)?)
    } else if map == Map::OneByte && matches!(opcode, 0xa0..=0xa3) {
        Some(Memory::Absolute(cursor.signed(if prefixes.narrow_address { 4 } else { 8 })?))
    } else {
        None
    };
    let immediate = match immediate_size {
        0 => None,
        size => Some((cursor.signed(size)?, size)),
    };
    Some(Instruction { length: cursor.at, prefixes, map, opcode, modrm, memory, immediate })
}

/// None if it is cut short.
fn memory_operand(modrm: u8, rex: u8, cursor: &mut Cursor) -> Option<Memory> {
    let (mode, base) = (modrm >> 6, modrm & 7);
    let sib = if base == 4 { Some(cursor.byte()?) } else { None };
    let size = match (mode, base, sib) {
        (0, 5, _) => return cursor.signed(4).map(Memory::RipRelative),
        (0, _, Some(0x25)) if rex & 2 == 0 => return cursor.signed(4).map(Memory::Absolute),
        (0, _, Some(sib)) if sib & 7 == 5 => 4,
        _ => [0, 1, 4][usize::from(mode)],
    };
    let displacement = if size == 0 { 0 } else { cursor.signed(size)? };
    let base = sib.map_or(base, |sib| sib & 7);
    let base = (mode != 0 || base != 5).then_some(base | (rex & 1) << 3);
    let index = sib.map(|sib| (sib >> 3 & 7 | (rex & 2) << 2, 1 << (sib >> 6)));
    let index = index.filter(|&(index, _)| index != RSP);
    Some(Memory::Based { base, index, displacement, is_wide: size == 4 })
}

fn one_byte_form(opcode: u8, extension: u8, prefixes: &Prefixes) -> Option<Form> {
    let full = if prefixes.narrow_operand && prefixes.rex & REX_W == 0 { 2 } else { 4 };
    Some(match opcode {
        // The eight arithmetic operations, in six forms each.
        0x00..=0x3f => match opcode & 7 {
            0..=3 => (true, 0),
            4 => (false, 1),
            5 => (false, full),
            _ => return None,
        },
        0x60 | 0x61 | 0x82 | 0x9a | 0xce | 0xd4..=0xd6 | 0xea => return None,
        0x63 | 0x84..=0x8f | 0xd0..=0xd3 | 0xd8..=0xdf | 0xfe | 0xff => (true, 0),
        0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 => (true, 1),
        0x69 | 0x81 | 0xc7 => (true, full),
        // Of this group only TEST has an immediate.
        0xf6 => (true, usize::from(extension < 2)),
        0xf7 => (true, if extension < 2 { full } else { 0 }),
        0x6a | 0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xcd | 0xe0..=0xe7 | 0xeb => (false, 1),
        0xc2 | 0xca => (false, 2),
        0xc8 => (false, 3),
        0xe8 | 0xe9 => (false, 4),
        0xb8..=0xbf if prefixes.rex & REX_W != 0 => (false, 8),
        0x68 | 0xa9 | 0xb8..=0xbf => (false, full),
        _ => (false, 0),
    })
}

fn two_byte_form(opcode: u8, prefixes: &Prefixes) -> Option<Form> {
    Some(match opcode {
        0x04 | 0x0a | 0x0c | 0x24..=0x27 | 0x36 | 0x39 | 0x3b..=0x3f | 0x7a | 0x7b => return None,
        0x05..=0x09 | 0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0xa0..=0xa2 | 0xa8..=0xaa => (false, 0),
        0xc8..=0xcf => (false, 0),
        0x80..=0x8f => (false, 4),
        0x0f | 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6 => (true, 1),
        // EXTRQ and INSERTQ
        0x78 if prefixes.narrow_operand || prefixes.repeat_not_equal => (true, 2),
        _ => (true, 0),
    })
}

/// An instruction with a VEX, EVEX or XOP prefix, whose first byte is `escape`.
fn vector(escape: u8, cursor: &mut Cursor, prefixes: &mut Prefixes) -> Option<(Map, u8, Form)> {
    let payload = cursor.byte()?;
    let (map, rest) = match escape {
        0xc5 => (1, 0),
        0x62 => (payload & 7, 2),
        _ => (payload & 0x1f, 1),
    };
    // The prefix holds the bits of REX and a third register, all inverted, and a legacy prefix.
    let details = if rest == 0 { payload } else { cursor.byte()? };
    prefixes.rex = 0x40 | !payload >> 5 & if rest == 0 { 4 } else { 7 };
    prefixes.third = !details >> 3 & 15;
    (prefixes.repeat, prefixes.repeat_not_equal) = (details & 3 == 2, details & 3 == 3);
    prefixes.vector_length =
        if rest == 2 { (cursor.byte()? >> 5 & 3).min(2) } else { details >> 2 & 1 };
    let opcode = cursor.byte()?;
    let form = match (map, opcode) {
        // VZEROUPPER and VZEROALL
        (1, 0x77) => (false, 0),
        (1, 0x70..=0x73 | 0xc2 | 0xc4..=0xc6) | (3 | 8, _) => (true, 1),
        (1 | 2 | 5 | 6 | 9, _) => (true, 0),
        (10, _) => (true, 4),
        _ => return None,
    };
    Some((Map::Extended(map), opcode, form))
}
