//! The encodings of the coprocessors: floating point is numbers 9 to 11, and MVE is 14 and 15.

use super::super::instruction::Instruction::{self, *};
use super::super::operands::*;
use super::wide::{Wide, opaque};

impl Wide {
    fn coprocessor(self) -> u32 {
        self.second >> 8 & 0xf
    }

    pub fn coprocessor_memory(self) -> Instruction {
        let (base, words) = (self.rn(), self.second & 0xff);
        let moves = |bytes: u32, amount| {
            self.transfer(Data::Extension(bytes.min(255) as u8), base, self.offset(amount))
        };
        let is_single = self.first & 0x0120 == 0x0100;
        match self.coprocessor() {
            14 | 15 => self.vector_memory(),
            // VCADD and VCMLA
            8 => opaque(0),
            // MRRC and MCRR, of which VMOV with two core registers is one.
            _ if self.first & 0x01a0 == 0 => {
                opaque(if self.first_has(4) { base.bit() | self.rt().bit() } else { 0 })
            }
            // VLSTM and VLLDM, which use a frame that the code has reserved. VSCCLRM has no base.
            10 | 11 if self.first & 0x0180 == 0 || (base == PC && !is_single) => opaque(0),
            9 if is_single => moves(2, words * 2),
            10 if is_single => moves(4, words * 4),
            11 if is_single => moves(8, words * 4),
            10 | 11 => moves(words * 4, words * 4),
            _ => self.unknown_transfer(if self.first_has(5) { base.bit() } else { 0 }),
        }
    }

    fn vector_memory(self) -> Instruction {
        let (base, size) = (self.rn(), self.second >> 7 & 3);
        let (is_indexed, writes_back) = (self.first_has(8), self.first_has(5));
        let moves = |base, bytes: u32, scale: u32| {
            let offset = self.offset((self.second & 0x7f) << scale);
            self.transfer(Data::Extension(bytes as u8), base, offset)
        };
        match (self.first_has(12), self.second_has(12)) {
            // VMOV between two lanes and two core registers.
            _ if self.first & 0x01a0 == 0 => opaque(base.bit() | self.rm().bit()),
            // The addresses are in a vector.
            (true, true) if is_indexed => self.unknown_transfer(0),
            // VLD2, VST2, VLD4 and VST4, each of which moves a part of two or four vectors.
            (true, true) => {
                let bytes = if self.second_has(0) { 64 } else { 32 };
                let offset =
                    if writes_back { Offset::PostIndexed(bytes) } else { Offset::Fixed(0) };
                self.transfer(Data::Extension(bytes as u8), base, offset)
            }
            // The offsets are in a vector.
            _ if !is_indexed && !writes_back => self.unknown_transfer(0),
            (_, true) => moves(base, 16, size.min(2)),
            // A floating-point system register.
            _ if size == 3 => moves(base, 4, 2),
            // Elements that are narrower in memory than in the vector.
            _ => {
                let scale = self.first >> 3 & 1;
                moves(Register::new(self.first & 7), 16 >> size << scale, scale)
            }
        }
    }

    fn unknown_transfer(self, writes: Registers) -> Instruction {
        let writes = writes & !PC.bit();
        if self.first_has(4) { Opaque { writes, sets_flags: false } } else { Scatter { writes } }
    }

    pub fn coprocessor_operation(self) -> Instruction {
        // MRC, of which VMRS and VMOV to a core register are two.
        let reads_coprocessor = self.first_has(4) && self.second_has(4);
        match self.coprocessor() {
            _ if self.first_has(8) => opaque(0),
            14 | 15 => opaque(self.vector_results()),
            _ if reads_coprocessor && self.rt() == PC => Opaque { writes: 0, sets_flags: true },
            _ if reads_coprocessor => opaque(self.rt().bit()),
            // The Custom Datapath Extension has its result in either field, and may write a pair.
            0..=7 if !self.second_has(4) => {
                let named = self.rt().bit() | self.rm().bit();
                opaque(named | named << 1)
            }
            _ => opaque(0),
        }
    }

    /// The core registers that an MVE operation may write.
    fn vector_results(self) -> Registers {
        if self.first_has(7) {
            // The sums across a vector, and VSHLC.
            let (low, high) = (self.second >> 12 & !1, self.first >> 3 | 1);
            let carry = if self.second & 0x0ff0 == 0x0fc0 { self.rm().bit() } else { 0 };
            self.rt().bit() | Register::new(low).bit() | Register::new(high).bit() | carry
        } else if self.second & 0x0f70 == 0x0f60 {
            // VIDUP and its kin.
            Register::new(self.first & !1).bit()
        } else {
            0
        }
    }
}
