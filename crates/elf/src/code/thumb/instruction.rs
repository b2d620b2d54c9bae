//! One Thumb instruction of Armv6-M to Armv8.1-M, reduced to what it does with addresses.

/// 0 to 15.
pub(super) type Register = usize;
/// One bit for each register.
pub(super) type Registers = u16;

pub(super) const SP: Register = 13;
pub(super) const PC: Register = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    Branch {
        target: u32,
        conditional: bool,
    },
    /// No target for a call through a register.
    Call {
        target: Option<u32>,
    },
    /// A return, a jump through a register or a table, or a trap.
    Leave,
    /// `register` is stated for a whole word that goes to a core register.
    LoadLiteral {
        address: u32,
        register: Option<Register>,
        writes: Registers,
    },
    /// ADR
    TakeAddress {
        register: Register,
        address: u32,
    },
    MoveImmediate {
        register: Register,
        value: u32,
    },
    /// MOVW
    MoveLow {
        register: Register,
        half: u16,
    },
    /// MOVT
    MoveHigh {
        register: Register,
        half: u16,
    },
    Copy {
        to: Register,
        from: Register,
    },
    AddImmediate {
        to: Register,
        from: Register,
        amount: i32,
    },
    AddPc {
        register: Register,
    },
    ShiftLeft {
        to: Register,
        from: Register,
        bits: u32,
    },
    /// A load or a store. It has no `offset` where a register holds that, or the base steps on.
    Memory {
        base: Register,
        offset: Option<i32>,
        writes: Registers,
    },
    /// IT, which makes the next `count` instructions conditional.
    IfThen {
        count: u32,
    },
    Padding,
    /// `writes` may hold more registers than are written, never fewer.
    Other {
        writes: Registers,
    },
}

use Instruction::*;

pub(super) fn is_wide(first: u16) -> bool {
    first >= 0xe800
}

#[inline]
pub(super) fn narrow(address: u32, half: u16) -> Instruction {
    let field = |low: u32, bits: u32| u32::from(half) >> low & ((1 << bits) - 1);
    let register = |low| field(low, 3) as Register;
    let (low, middle, high) = (register(0), register(3), register(8));
    let pc = address.wrapping_add(4);
    let load_into = |register: Register| (field(11, 1) as Registers) << register;
    let memory = |scale: u32| Memory {
        base: middle,
        offset: Some((field(6, 5) * scale) as i32),
        writes: load_into(low),
    };
    match half {
        // Zeros, NOP, and MOV r8, r8.
        0 | 0xbf00 | 0x46c0 => Padding,
        0x0001..=0x003f => Copy { to: low, from: middle },
        0x0040..=0x07ff => ShiftLeft { to: low, from: middle, bits: field(6, 5) },
        0x1c00..=0x1dff => AddImmediate { to: low, from: middle, amount: field(6, 3) as i32 },
        0x1e00..=0x1fff => AddImmediate { to: low, from: middle, amount: -(field(6, 3) as i32) },
        0x2000..=0x27ff => MoveImmediate { register: high, value: field(0, 8) },
        0x2800..=0x2fff | 0x4500..=0x45ff => Other { writes: 0 },
        0x3000..=0x37ff => AddImmediate { to: high, from: high, amount: field(0, 8) as i32 },
        0x3800..=0x3fff => AddImmediate { to: high, from: high, amount: -(field(0, 8) as i32) },
        0x4400..=0x44ff | 0x4600..=0x46ff => {
            let (to, from) = (low | (field(7, 1) as Register) << 3, field(3, 4) as Register);
            match (half >= 0x4600, to, from) {
                (_, PC, _) => Leave,
                (true, ..) => Copy { to, from },
                (false, _, PC) => AddPc { register: to },
                (false, ..) => Other { writes: 1 << to },
            }
        }
        0x4700..=0x477f | 0xbd00..=0xbdff | 0xde00..=0xdeff => Leave,
        0x4780..=0x47ff => Call { target: None },
        0x4800..=0x4fff => LoadLiteral {
            address: (pc & !3).wrapping_add(field(0, 8) * 4),
            register: Some(high),
            writes: 1 << high,
        },
        0x5000..=0x5fff => {
            Memory { base: middle, offset: None, writes: Registers::from(half >= 0x5600) << low }
        }
        0x6000..=0x6fff => memory(4),
        0x7000..=0x7fff => memory(1),
        0x8000..=0x8fff => memory(2),
        0x9000..=0x9fff => Other { writes: load_into(high) },
        0xa000..=0xa7ff => {
            TakeAddress { register: high, address: (pc & !3).wrapping_add(field(0, 8) * 4) }
        }
        0xa800..=0xafff => Other { writes: 1 << high },
        0xb100..=0xb1ff | 0xb300..=0xb3ff | 0xb900..=0xb9ff | 0xbb00..=0xbbff => Branch {
            target: pc.wrapping_add(field(9, 1) << 6 | field(3, 5) << 1),
            conditional: true,
        },
        0xb000..=0xb0ff | 0xb400..=0xb6ff => Other { writes: 0 },
        0xbc00..=0xbcff => Other { writes: half & 0xff },
        0xbf00..=0xbfff if half & 0xf != 0 => IfThen { count: 4 - half.trailing_zeros() },
        0xc000..=0xcfff => Other { writes: half & 0xff | 1 << high },
        // BKPT and SVC, whose handlers return values.
        0xbe00..=0xbeff | 0xdf00..=0xdfff => Other { writes: 0xf },
        0xd000..=0xddff => {
            Branch { target: pc.wrapping_add(signed(field(0, 8) << 1, 9)), conditional: true }
        }
        0xe000..=0xe7ff => {
            Branch { target: pc.wrapping_add(signed(field(0, 11) << 1, 12)), conditional: false }
        }
        _ => Other { writes: 1 << low },
    }
}

pub(super) fn wide(address: u32, first: u16, second: u16) -> Instruction {
    let bits = Wide { first: first.into(), second: second.into(), pc: address.wrapping_add(4) };
    match first {
        0xffff if second == 0xffff => Padding,
        0xf3af if second == 0x8000 => Padding,
        0xe800..=0xe9ff => bits.multiple_or_dual(),
        0xea4f if second & 0x70f0 == 0 => {
            Copy { to: bits.destination(), from: (second & 0xf).into() }
        }
        0xec00..=0xedff | 0xfc00..=0xfdff => bits.coprocessor_memory(),
        0xf000..=0xf7ff if second >= 0x8000 => bits.branch(),
        0xf000..=0xf7ff => bits.immediate(),
        0xf800..=0xf9ff => bits.single_memory(),
        _ => bits.other(),
    }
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

    fn other(&self) -> Instruction {
        // MVE's long shifts and moves to two core registers also write the first half's register.
        let base = Registers::from(self.first & 0xee00 == 0xec00 || self.first & 0xffe0 == 0xea40);
        Other { writes: 1 << self.destination() | 1 << self.transferred() | base << self.base() }
    }

    fn written_back(&self, bit_is_set: bool) -> Registers {
        Registers::from(bit_is_set) << self.base()
    }

    fn multiple_or_dual(&self) -> Instruction {
        let (loads, base) = (self.first_has(4), self.base());
        if !self.first_has(6) {
            let loaded = if loads { self.second as Registers } else { 0 };
            // CLRM is LDM from the PC, and its top bit stands for APSR.
            return match loaded >> PC {
                1 if base != PC => Leave,
                _ => Other { writes: loaded | self.written_back(self.first_has(5)) },
            };
        }
        let is_dual = self.first_has(8) || self.first_has(5);
        if !is_dual {
            let is_table_branch = self.first & 0xfff0 == 0xe8d0 && self.second & 0xffe0 == 0xf000;
            let status = 1 << (self.second & 0xf);
            let writes = 1 << self.destination() | 1 << self.transferred() | status;
            return if is_table_branch { Leave } else { Other { writes } };
        }
        let offset = self.directed((self.second & 0xff) * 4);
        let writes = if loads { 1 << self.transferred() | 1 << self.destination() } else { 0 };
        match base {
            // SG is LDRD from the PC with writeback.
            PC if self.first_has(5) || !loads => Other { writes: 0 },
            PC => LoadLiteral { address: self.pc_relative(offset), register: None, writes },
            _ => Memory {
                base,
                offset: self.first_has(8).then_some(offset),
                writes: writes | self.written_back(self.first_has(5)),
            },
        }
    }

    fn coprocessor_memory(&self) -> Instruction {
        let is_vldr_or_vstr = self.first & 0xff20 == 0xed00 && self.second & 0x0c00 == 0x0800;
        if !is_vldr_or_vstr {
            return self.other();
        }
        let is_half_precision = self.second & 0x0300 == 0x0100;
        let offset = self.directed((self.second & 0xff) * if is_half_precision { 2 } else { 4 });
        match self.base() {
            PC => LoadLiteral { address: self.pc_relative(offset), register: None, writes: 0 },
            base => Memory { base, offset: Some(offset), writes: 0 },
        }
    }

    fn branch(&self) -> Instruction {
        let sign = self.first >> 10 & 1;
        let (j1, j2) = (self.second >> 13 & 1, self.second >> 11 & 1);
        let low = (self.second & 0x7ff) << 1;
        match self.second & 0x5000 {
            0x1000 => Branch { target: self.far_target(), conditional: false },
            0x5000 => Call { target: Some(self.far_target()) },
            // BLX to Arm code, which M cores lack, or one of Armv8.1-M's loop instructions.
            0x4000 => Other { writes: 1 << 14 },
            _ if self.first & 0xfff0 == 0xf7f0 && self.second & 0xf000 == 0xa000 => Leave,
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
        let (loads, base, register) = (self.first_has(4), self.base(), self.transferred());
        let is_word = self.first & 0x0160 == 0x0040;
        let loaded = Registers::from(loads) << register;
        if base == PC && loads {
            let address = self.pc_relative(self.directed(self.second & 0xfff));
            return LoadLiteral { address, register: is_word.then_some(register), writes: loaded };
        }
        if loads && is_word && register == PC {
            return Leave;
        }
        let second_has = |bit: u32| self.second >> bit & 1 == 1;
        let short = (self.second & 0xff) as i32;
        let (offset, writes_back) = match (self.first_has(7), second_has(11), second_has(10)) {
            (true, ..) => (Some((self.second & 0xfff) as i32), false),
            (_, false, _) => (None, false),
            (_, _, false) => (None, true),
            _ => (Some(if second_has(9) { short } else { -short }), second_has(8)),
        };
        Memory { base, offset, writes: loaded | self.written_back(writes_back) }
    }
}

/// The lowest `bits` of `value`, sign-extended.
fn signed(value: u32, bits: u32) -> u32 {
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
