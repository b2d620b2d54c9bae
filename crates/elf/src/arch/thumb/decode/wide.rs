//! The 32-bit encodings of Thumb, apart from those of the coprocessors.

use super::super::instruction::Instruction::{self, *};
use super::super::operands::Operand::Immediate;
use super::super::operands::Operation::*;
use super::super::operands::*;
use super::signed;

pub(super) fn decode(address: u32, first: u16, second: u16) -> Instruction {
    let it = Wide { first: first.into(), second: second.into(), pc: address.wrapping_add(4) };
    match first >> 8 & 0x1f {
        0x08 | 0x09 if it.first_has(6) => it.pair_or_exclusive(),
        0x08 | 0x09 => it.multiple(),
        0x0a | 0x0b => it.on_shifted_register(),
        0x10..=0x17 if it.second_has(15) => it.branch_or_control(),
        0x10..=0x17 if it.first_has(9) => it.on_plain_immediate(),
        0x10..=0x17 => it.operation(Immediate(expand(it.twelve_bits()))),
        0x18 | 0x19 => it.load_or_store(),
        0x1a => it.on_registers(),
        0x1b if it.first_has(7) => it.long_multiply_or_divide(),
        0x1b => it.multiply(),
        0x0c | 0x0d | 0x1c | 0x1d => it.coprocessor_memory(),
        _ if first & second == 0xffff => Erased,
        _ => it.coprocessor_operation(),
    }
}

/// The first halfword of a MOVW of `half`, into any register.
pub(in super::super) fn move_low_start(half: u16) -> u16 {
    0xf240 | half >> 12 | (half & 0x800) >> 1
}

/// The methods that return a register are named after the manual's fields.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub first: u32,
    pub second: u32,
    pc: u32,
}

/// The fields may hold something other than a register, and no such instruction writes SP or the PC.
pub(super) fn opaque(writes: Registers) -> Instruction {
    Opaque { writes: writes & !(SP.bit() | PC.bit()), sets_flags: false }
}

/// In several fields, 15 stands for no register.
fn unless_pc(register: Register) -> Option<Register> {
    (register != PC).then_some(register)
}

impl Wide {
    pub fn first_has(self, bit: u32) -> bool {
        self.first >> bit & 1 == 1
    }

    pub fn second_has(self, bit: u32) -> bool {
        self.second >> bit & 1 == 1
    }

    pub fn rn(self) -> Register {
        Register::new(self.first)
    }

    pub fn rt(self) -> Register {
        Register::new(self.second >> 12)
    }

    fn rd(self) -> Register {
        Register::new(self.second >> 8)
    }

    pub fn rm(self) -> Register {
        Register::new(self.second)
    }

    /// `amount`, added or subtracted as the U bit says.
    pub fn directed(self, amount: u32) -> i16 {
        if self.first_has(7) { amount as i16 } else { -(amount as i16) }
    }

    /// `amount` as the P, U and W bits say.
    pub fn offset(self, amount: u32) -> Offset {
        match (self.first_has(8), self.first_has(5)) {
            (true, false) => Offset::Fixed(self.directed(amount)),
            (true, true) => Offset::PreIndexed(self.directed(amount)),
            (false, true) => Offset::PostIndexed(self.directed(amount)),
            (false, false) => Offset::Fixed(0),
        }
    }

    /// A load or a store, as the L bit says.
    pub fn transfer(self, data: Data, base: Register, offset: Offset) -> Instruction {
        match (self.first_has(4), base, offset) {
            (true, PC, Offset::Fixed(by)) => {
                LoadLiteral { data, address: self.pc_relative(by.into()) }
            }
            (_, PC, _) => Unrecognized,
            (true, ..) => Load { data, base, offset },
            (false, ..) => Store { data, base, offset },
        }
    }

    fn pc_relative(self, offset: i32) -> u32 {
        (self.pc & !3).wrapping_add_signed(offset)
    }

    fn twelve_bits(self) -> u32 {
        (self.first & 0x400) << 1 | (self.second & 0x7000) >> 4 | self.second & 0xff
    }

    /// The count of a shift, or the lowest bit of a bit field.
    fn five_bits(self) -> u32 {
        self.second >> 10 & 0x1c | self.second >> 6 & 3
    }

    fn flags(self) -> Flags {
        if self.first_has(4) { Flags::Set } else { Flags::Keep }
    }

    fn multiple(self) -> Instruction {
        let (base, registers) = (self.rn(), self.second as Registers);
        let is_below = self.first_has(8);
        let list = List { base, registers, is_below, writes_back: self.first_has(5) };
        match (base, self.first_has(4)) {
            _ if is_below == self.first_has(7) => Unrecognized,
            (PC, true) => {
                Clear { registers: registers & 0x5fff, clears_flags: self.second_has(15) }
            }
            (PC, false) => Unrecognized,
            (_, true) => LoadMultiple(list),
            (_, false) => StoreMultiple(list),
        }
    }

    fn pair_or_exclusive(self) -> Instruction {
        let (base, register, is_load) = (self.rn(), self.rt(), self.first_has(4));
        let words = (self.second & 0xff) * 4;
        if self.first == 0xe97f && self.second == 0xe97f {
            // SG
            return Hint;
        }
        if self.first_has(8) || self.first_has(5) {
            return self.transfer(Data::Pair(register, self.rd()), base, self.offset(words));
        }
        if !self.first_has(7) {
            let (data, offset) = (Data::Word(register), words as i16);
            return match (is_load, register) {
                (true, _) => self.transfer(data, base, Offset::Fixed(offset)),
                // TT
                (false, PC) => opaque(self.rd().bit()),
                (false, _) => StoreExclusive { data, base, offset, status: self.rd() },
            };
        }
        let data = match self.second >> 4 & 0xf {
            0x0 | 0x1 if is_load => {
                return BranchTable { base, index: self.rm(), has_halves: self.second_has(4) };
            }
            0x4 | 0x8 | 0xc => Data::Byte(register),
            0x5 | 0x9 | 0xd => Data::Half(register),
            0xa | 0xe => Data::Word(register),
            _ => return Unrecognized,
        };
        if self.second_has(6) && !is_load {
            return StoreExclusive { data, base, offset: 0, status: self.rm() };
        }
        self.transfer(data, base, Offset::Fixed(0))
    }

    fn on_shifted_register(self) -> Instruction {
        // Armv8.1-M took over the encodings of ORRS that name SP or the PC, or set bit 15.
        if self.first & 0xfff0 == 0xea50 {
            if self.rm() != SP && self.second_has(15) {
                return self.select();
            }
            if matches!(self.rm(), SP | PC) {
                // A shift of one register, or of an even and an odd one.
                let is_long = self.rd() != PC;
                let low = Register::new(self.first & !u32::from(is_long));
                return opaque(low.bit() | self.rd().bit());
            }
        }
        if self.first & 0xffe0 == 0xeac0 {
            // PKHBT and PKHTB
            return opaque(self.rd().bit());
        }
        self.operation(Operand::shifted(self.rm(), Shift::new(self.second >> 4), self.five_bits()))
    }

    fn select(self) -> Instruction {
        use Otherwise::*;
        Select {
            to: self.rd(),
            condition: Condition::new(self.second >> 4),
            first: unless_pc(self.rn()),
            second: unless_pc(self.rm()),
            otherwise: [Same, Incremented, Inverted, Negated][self.second as usize >> 12 & 3],
        }
    }

    /// The operations that take a shifted register, and likewise a constant.
    #[inline(always)]
    fn operation(self, right: Operand) -> Instruction {
        let (to, left, flags) = (self.rd(), self.rn(), self.flags());
        let operation = match self.first >> 5 & 0xf {
            0x0 => And,
            0x1 => AndNot,
            0x2 => Or,
            0x3 => OrNot,
            0x4 => Xor,
            0x8 => Add,
            0xa => AddWithCarry,
            0xb => SubtractWithCarry,
            0xd => Subtract,
            0xe => ReverseSubtract,
            _ => return Unrecognized,
        };
        match (operation, to, left) {
            (And | Xor | Add | Subtract, PC, _) => Compare { operation, left, right },
            (_, PC, _) => Unrecognized,
            (Or, _, PC) => Move { to, value: right, flags },
            (OrNot, _, PC) => MoveNot { to, value: right, flags },
            _ => Compute { operation, to, left, right, flags },
        }
    }

    fn on_plain_immediate(self) -> Instruction {
        let (to, from, plain) = (self.rd(), self.rn(), self.twelve_bits());
        let half = (plain | (self.first & 0xf) << 12) as u16;
        let (lowest, last) = (self.five_bits() as u8, (self.second & 0x1f) as u8);
        let is_signed = !self.first_has(7);
        let compute = |operation| Compute {
            operation,
            to,
            left: from,
            right: Immediate(plain),
            flags: Flags::Keep,
        };
        let saturate = |shift| Saturate {
            to,
            value: Operand::shifted(from, shift, lowest.into()),
            bits: last + u8::from(is_signed),
            is_signed,
        };
        match self.first >> 4 & 0x1f {
            _ if to == PC => Unrecognized,
            0x00 if from == PC => TakeAddress { to, address: self.pc_relative(plain as i32) },
            0x0a if from == PC => TakeAddress { to, address: self.pc_relative(-(plain as i32)) },
            0x00 => compute(Add),
            0x0a => compute(Subtract),
            0x04 => MoveLow { to, half },
            0x0c => MoveHigh { to, half },
            0x10 | 0x18 => saturate(Shift::Left),
            // SSAT16 and USAT16
            0x12 | 0x1a if lowest == 0 => opaque(to.bit()),
            0x12 | 0x1a => saturate(Shift::SignedRight),
            0x14 | 0x1c if lowest + last < 32 => {
                ExtractBits { to, from, lowest, bits: last + 1, is_signed }
            }
            0x16 if last >= lowest => {
                InsertBits { to, from: unless_pc(from), lowest, bits: last - lowest + 1 }
            }
            _ => Unrecognized,
        }
    }

    fn branch_or_control(self) -> Instruction {
        match self.second & 0x5000 {
            0x1000 => Branch { target: self.far_target(), condition: Condition::Always },
            0x5000 => Call { target: self.far_target() },
            0x4000 if self.second_has(0) => self.loop_control(),
            0x4000 => CallArm { target: self.far_target() & !3 },
            _ if self.first & 0x0380 == 0x0380 => self.control(),
            _ => {
                let [sign, j1, j2] = [self.first >> 10, self.second >> 13, self.second >> 11];
                let high = (sign & 1) << 20 | (j2 & 1) << 19 | (j1 & 1) << 18;
                let offset = high | (self.first & 0x3f) << 12 | (self.second & 0x7ff) << 1;
                Branch {
                    target: self.pc.wrapping_add(signed(offset, 21)),
                    condition: Condition::new(self.first >> 6),
                }
            }
        }
    }

    fn far_target(self) -> u32 {
        let sign = self.first >> 10 & 1;
        let (i1, i2) = (!(self.second >> 13 ^ sign) & 1, !(self.second >> 11 ^ sign) & 1);
        let rest = (self.first & 0x3ff) << 12 | (self.second & 0x7ff) << 1;
        self.pc.wrapping_add(signed(sign << 24 | i1 << 23 | i2 << 22 | rest, 25))
    }

    /// The low-overhead loops of Armv8.1-M.
    fn loop_control(self) -> Instruction {
        let distance = (self.second & 0x7fe) << 1 | self.second >> 10 & 2;
        let lanes = if self.first_has(6) { 1 } else { 16 >> (self.first >> 4 & 3) };
        match (self.rn(), self.second_has(13)) {
            // BF and its kin only announce a branch that follows.
            _ if self.first & 0x0780 != 0 => Hint,
            // LCTP
            (PC, true) => Hint,
            (PC, false) => {
                LoopEnd { target: self.pc.wrapping_sub(distance), counts: !self.first_has(5) }
            }
            // VCTP
            (_, true) if self.second_has(11) => opaque(0),
            (count, true) => LoopStart { count, lanes, exit: None },
            (count, false) => {
                LoopStart { count, lanes, exit: Some(self.pc.wrapping_add(distance)) }
            }
        }
    }

    fn control(self) -> Instruction {
        let special = Special::new(self.second);
        match self.first & 0xfff0 {
            0xf7f0 if self.second_has(13) => Trap,
            // Without bit 11, MSR sets only the DSP extension's flags.
            0xf380 if special == Special::Status && !self.second_has(11) => opaque(0),
            0xf380 => WriteSpecial { special, from: self.rn() },
            0xf3a0 => match self.second & 0xff {
                0x00 => Nop,
                0x02 | 0x03 => Sleep,
                // PACBTI and PAC
                0x0d | 0x1d => opaque(R12.bit()),
                _ => Hint,
            },
            0xf3b0 => Hint,
            0xf3e0 if self.rd() != PC => ReadSpecial { to: self.rd(), special },
            _ => Unrecognized,
        }
    }

    fn load_or_store(self) -> Instruction {
        let (register, base, is_load) = (self.rt(), self.rn(), self.first_has(4));
        let data = match (self.first >> 5 & 3, self.first_has(8)) {
            (_, true) if !is_load => return Unrecognized,
            (0 | 1, _) if is_load && register == PC => Data::Nothing,
            (0, false) => Data::Byte(register),
            (0, true) => Data::SignedByte(register),
            (1, false) => Data::Half(register),
            (1, true) => Data::SignedHalf(register),
            (2, false) => Data::Word(register),
            _ => return Unrecognized,
        };
        let byte = (self.second & 0xff) as i16;
        let short = if self.second_has(9) { byte } else { -byte };
        let offset = match self.second >> 8 & 0xd {
            _ if self.first_has(7) || base == PC => {
                Offset::Fixed(self.directed(self.second & 0xfff))
            }
            0x0 => Offset::Indexed { index: self.rm(), shift: (self.second >> 4 & 3) as u8 },
            0x9 => Offset::PostIndexed(short),
            0xc => Offset::Fixed(short),
            0xd => Offset::PreIndexed(short),
            _ => return Unrecognized,
        };
        self.transfer(data, base, offset)
    }

    fn on_registers(self) -> Instruction {
        let (to, from) = (self.rd(), self.rm());
        let rearrange = |how| Rearrange { how, to, from };
        match (self.first >> 4 & 0xf, self.second >> 4 & 0xf) {
            _ if self.rt() != PC || to == PC => Unrecognized,
            (kind @ 0..=7, 0) => {
                let shift = Shift::new(kind >> 1);
                let value = Operand::ShiftedBy { register: self.rn(), shift, by: from };
                Move { to, value, flags: self.flags() }
            }
            (kind @ (0 | 1 | 4 | 5), rotation @ 8..) => Extend {
                to,
                from,
                rotation: (rotation as u8 & 3) * 8,
                bits: if kind < 4 { 16 } else { 8 },
                is_signed: kind & 1 == 0,
                add: unless_pc(self.rn()),
            },
            (0x9, 0x8) => rearrange(Rearrangement::ReverseBytes),
            (0x9, 0x9) => rearrange(Rearrangement::ReverseBytesOfHalves),
            (0x9, 0xa) => rearrange(Rearrangement::ReverseBits),
            (0x9, 0xb) => rearrange(Rearrangement::ReverseSignedHalf),
            (0xb, 0x8) => rearrange(Rearrangement::CountLeadingZeros),
            (0x8, 0x4) => AddBytes { to, left: self.rn(), right: from },
            (0xa, 0x8) => SelectBytes { to, left: self.rn(), right: from },
            // The DSP extension's other parallel and saturating arithmetic.
            _ => opaque(to.bit()),
        }
    }

    fn multiply(self) -> Instruction {
        let (to, left, right, sum) = (self.rd(), self.rn(), self.rm(), self.rt());
        match (self.first >> 4 & 7, self.second >> 4 & 0xf) {
            (0, 0) if to != PC && sum == PC => Multiply { to, left, right, flags: Flags::Keep },
            (0, 0 | 1) if to != PC => {
                MultiplyAdd { to, left, right, sum, subtracts: self.second_has(4) }
            }
            _ => opaque(to.bit()),
        }
    }

    fn long_multiply_or_divide(self) -> Instruction {
        let (low, high, left, right) = (self.rt(), self.rd(), self.rn(), self.rm());
        let is_signed = !self.first_has(5);
        match (self.first >> 4 & 7, self.second >> 4 & 0xf) {
            (1 | 3, 0xf) if high != PC => Divide { to: high, left, right, is_signed },
            (0 | 2 | 4 | 6, 0) if low != PC && high != PC => {
                MultiplyLong { low, high, left, right, is_signed, adds: self.first_has(6) }
            }
            _ => opaque(low.bit() | high.bit()),
        }
    }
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
