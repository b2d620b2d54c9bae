//! The 32-bit encodings of Thumb.

use super::instruction::Instruction::{self, *};
use super::instruction::{LR, Offset, PC, Register, Registers, SP};

pub(super) fn decode(address: u32, first: u16, second: u16) -> Instruction {
    let bits = Wide { first: first.into(), second: second.into(), pc: address.wrapping_add(4) };
    match first {
        0xffff if second == 0xffff => Padding,
        0xf3af if second == 0x8000 => Padding,
        0xe800..=0xe9ff => bits.multiple_or_dual(),
        0xea4f if second & 0x70f0 == 0 => {
            Copy { to: bits.destination(), from: (second & 0xf) as Register }
        }
        // Arithmetic on a shifted register.
        0xea00..=0xebff if bits.destination() == SP => Other { writes: bits.named() | 1 << SP },
        0xec00..=0xedff | 0xfc00..=0xfdff => bits.coprocessor_memory(),
        0xf000..=0xf7ff if second >= 0x8000 => bits.branch(),
        0xf000..=0xf7ff => bits.immediate(),
        0xf800..=0xf9ff => bits.single_memory(),
        _ => Other { writes: bits.named() },
    }
}

/// The first halfword of a MOVW of `half`, into any register.
pub(super) fn move_low_start(half: u16) -> u16 {
    0xf240 | half >> 12 | (half & 0x800) >> 1
}

struct Wide {
    first: u32,
    second: u32,
    pc: u32,
}

impl Wide {
    fn first_has(&self, bit: u32) -> bool {
        self.first >> bit & 1 == 1
    }

    fn base(&self) -> Register {
        (self.first & 0xf) as Register
    }

    fn destination(&self) -> Register {
        (self.second >> 8 & 0xf) as Register
    }

    fn transferred(&self) -> Register {
        (self.second >> 12) as Register
    }

    /// `amount`, added or subtracted as the U bit says.
    fn directed(&self, amount: u32) -> i32 {
        if self.first_has(7) { amount as i32 } else { -(amount as i32) }
    }

    fn pc_relative(&self, offset: i32) -> u32 {
        (self.pc & !3).wrapping_add_signed(offset)
    }

    /// The registers in the fields where an instruction names its results. A field may hold
    /// something else, so SP is left out: the few instructions that can write it are decoded.
    fn named(&self) -> Registers {
        // MVE's long shifts and moves to two core registers also write the first half's register.
        let base = Registers::from(self.first & 0xee00 == 0xec00 || self.first & 0xffe0 == 0xea40);
        let named = 1 << self.destination() | 1 << self.transferred() | base << self.base();
        named & !(1 << SP | 1 << PC)
    }

    fn multiple_or_dual(&self) -> Instruction {
        let (is_load, writes_back, base) = (self.first_has(4), self.first_has(5), self.base());
        if !self.first_has(6) {
            let loads = if is_load { self.second as Registers } else { 0 };
            let step = if writes_back { self.directed(self.second.count_ones() * 4) } else { 0 };
            // CLRM is encoded as LDM from the PC.
            return if base == PC {
                Other { writes: loads }
            } else {
                Multiple { base, step, loads }
            };
        }
        if self.first & 0xfff0 == 0xe8d0 && self.second & 0xffe0 == 0xf000 {
            return BranchTable;
        }
        let amount = self.directed((self.second & 0xff) * 4);
        let offset = match (self.first_has(8), writes_back) {
            (true, false) => Offset::Immediate(amount),
            (true, true) => Offset::PreIndexed(amount),
            (false, true) => Offset::PostIndexed(amount),
            // An exclusive load or store, which may write its status to the lowest field.
            (false, false) => {
                return Other { writes: self.named() | 1 << (self.second & 0xf) & !(1 << SP) };
            }
        };
        let loads = if is_load { self.named() } else { 0 };
        match base {
            // SG is encoded as LDRD from the PC with writeback.
            PC if writes_back || !is_load => Other { writes: 0 },
            PC => LoadLiteral { address: self.pc_relative(amount), register: None, loads },
            _ => Memory { base, offset, loads },
        }
    }

    fn coprocessor_memory(&self) -> Instruction {
        let (base, words) = (self.base(), (self.second & 0xff) * 4);
        let is_vldr_or_vstr = self.first & 0xff20 == 0xed00 && self.second & 0x0c00 == 0x0800;
        if is_vldr_or_vstr {
            let is_half_precision = self.second & 0x0300 == 0x0100;
            let amount = self.directed(if is_half_precision { words / 2 } else { words });
            return match base {
                PC => LoadLiteral { address: self.pc_relative(amount), register: None, loads: 0 },
                _ => Memory { base, offset: Offset::Immediate(amount), loads: 0 },
            };
        }
        let writes_back = self.first & 0xfe20 == 0xec20;
        // VPUSH, VPOP, VLDM and VSTM; VLSTM and VLLDM differ in having P and U both clear.
        let is_list = self.second & 0x0e00 == 0x0a00 && self.first & 0x0180 != 0;
        // One MVE vector or floating-point system register, with a 7-bit offset.
        let is_scaled = self.second & 0x1e00 == 0x1e00 || self.second & 0x1f80 == 0x0f80;
        let scaled = (self.second & 0x7f) << (self.second >> 7 & 3).min(2);
        if writes_back && (is_list || is_scaled) {
            let step = self.directed(if is_list { words } else { scaled });
            return Multiple { base, step, loads: self.named() };
        }
        Other { writes: self.named() }
    }

    fn branch(&self) -> Instruction {
        let sign = self.first >> 10 & 1;
        let (j1, j2) = (self.second >> 13 & 1, self.second >> 11 & 1);
        let low = (self.second & 0x7ff) << 1;
        match self.second & 0x5000 {
            0x1000 => Branch { target: self.far_target(), conditional: false },
            0x5000 => Call { target: self.far_target() },
            0x4000 if self.first & 0xff80 == 0xf000 && self.second & 0x2001 == 1 => {
                let distance = (self.second & 0x7fe) << 1 | j2 << 1;
                let offset = if self.base() == PC { distance.wrapping_neg() } else { distance };
                LoopBranch { target: self.pc.wrapping_add(offset) }
            }
            // BLX to Arm code, which M cores lack, or the start of an Armv8.1-M loop.
            0x4000 => Other { writes: 1 << LR },
            _ if self.first & 0xfff0 == 0xf7f0 && self.second & 0xf000 == 0xa000 => Trap,
            // MSR to MSP, PSP or CONTROL, each of which can move the stack.
            _ if self.first & 0xfff0 == 0xf380 && matches!(self.second & 0xff, 8 | 9 | 20) => {
                Other { writes: 1 << self.destination() | 1 << SP }
            }
            _ if self.first & 0x0380 == 0x0380 => Other { writes: 1 << self.destination() },
            _ => {
                let offset = sign << 20 | j2 << 19 | j1 << 18 | (self.first & 0x3f) << 12 | low;
                Branch { target: self.pc.wrapping_add(signed(offset, 21)), conditional: true }
            }
        }
    }

    fn far_target(&self) -> u32 {
        let sign = self.first >> 10 & 1;
        let [i1, i2] = [13, 11].map(|bit| !(self.second >> bit ^ sign) & 1);
        let rest = (self.first & 0x3ff) << 12 | (self.second & 0x7ff) << 1;
        self.pc.wrapping_add(signed(sign << 24 | i1 << 23 | i2 << 22 | rest, 25))
    }

    fn immediate(&self) -> Instruction {
        let (to, from) = (self.destination(), self.base());
        let plain = (self.first & 0x400) << 1 | (self.second & 0x7000) >> 4 | self.second & 0xff;
        let half = (plain | (self.first & 0xf) << 12) as u16;
        let add = |amount: i32| match (to, from) {
            // CMP and CMN
            (PC, _) => Other { writes: 0 },
            (_, PC) => TakeAddress { register: to, address: self.pc_relative(amount) },
            _ => AddImmediate { to, from, amount },
        };
        match self.first & 0x03f0 {
            0x0040 | 0x0050 if from == PC => MoveImmediate { register: to, value: expand(plain) },
            0x0100 | 0x0110 => add(expand(plain) as i32),
            0x01a0 | 0x01b0 => add((expand(plain) as i32).wrapping_neg()),
            0x0200 => add(plain as i32),
            0x02a0 => add(-(plain as i32)),
            0x0240 => MoveLow { register: to, half },
            0x02c0 => MoveHigh { register: to, half },
            _ => Other { writes: 1 << to },
        }
    }

    fn single_memory(&self) -> Instruction {
        let (is_load, base, register) = (self.first_has(4), self.base(), self.transferred());
        let is_word = self.first & 0x0160 == 0x0040;
        // PLD and PLI are encoded as loads of a byte into the PC.
        let loads = Registers::from(is_load && (is_word || register != PC)) << register;
        if base == PC && is_load {
            let address = self.pc_relative(self.directed(self.second & 0xfff));
            return LoadLiteral { address, register: is_word.then_some(register), loads };
        }
        let second_has = |bit: u32| self.second >> bit & 1 == 1;
        let short = (self.second & 0xff) as i32 * if second_has(9) { 1 } else { -1 };
        let offset = match [11, 10, 8].map(second_has) {
            _ if self.first_has(7) => Offset::Immediate((self.second & 0xfff) as i32),
            [false, ..] => Offset::Register,
            [true, false, _] => Offset::PostIndexed(short),
            [true, true, true] => Offset::PreIndexed(short),
            [true, true, false] => Offset::Immediate(short),
        };
        Memory { base, offset, loads }
    }
}

/// The lowest `bits` of `value`, sign-extended.
pub(super) fn signed(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}

/// The architecture's ThumbExpandImm.
fn expand(immediate: u32) -> u32 {
    let byte = immediate & 0xff;
    match immediate >> 8 {
        0 => byte,
        1 => byte * 0x0001_0001,
        2 => byte * 0x0100_0100,
        3 => byte * 0x0101_0101,
        _ => (byte | 0x80).rotate_right(immediate >> 7),
    }
}
