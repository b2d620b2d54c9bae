//! The processors that objects are written for.

use object::{Architecture, Endianness};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Armv7E-M, in Thumb state.
    CortexM,
    /// Armv7-A, in Arm state.
    CortexA,
    X86_64,
    /// Like the two below, for data and addresses only, and only for lld.
    RiscV32,
    /// 32 bits, big-endian.
    PowerPc,
    /// 64 bits, big-endian.
    PowerPc64,
}

impl Target {
    pub(crate) fn is_arm(self) -> bool {
        matches!(self, Self::CortexM | Self::CortexA)
    }

    pub(crate) fn address_size(self) -> u8 {
        if matches!(self, Self::X86_64 | Self::PowerPc64) { 8 } else { 4 }
    }

    pub(crate) fn machine(self) -> (Architecture, Endianness) {
        match self {
            Self::CortexM | Self::CortexA => (Architecture::Arm, Endianness::Little),
            Self::X86_64 => (Architecture::X86_64, Endianness::Little),
            Self::RiscV32 => (Architecture::Riscv32, Endianness::Little),
            Self::PowerPc => (Architecture::PowerPc, Endianness::Big),
            Self::PowerPc64 => (Architecture::PowerPc64, Endianness::Big),
        }
    }

    /// The contents of `.ARM.attributes`.
    pub(crate) fn arm_attributes(self) -> Option<Vec<u8>> {
        const CPU_ARCH: u8 = 6;
        const PROFILE: u8 = 7;
        const ARM_ISA: u8 = 8;
        const THUMB_ISA: u8 = 9;
        const WHOLE_FILE: u8 = 1;

        let tags = match self {
            Self::CortexM => vec![CPU_ARCH, 13, PROFILE, b'M', THUMB_ISA, 2],
            Self::CortexA => vec![CPU_ARCH, 10, PROFILE, b'A', ARM_ISA, 1, THUMB_ISA, 2],
            _ => return None,
        };
        let length = |bytes: usize| (bytes as u32).to_le_bytes();
        let file = [&[WHOLE_FILE][..], &length(5 + tags.len()), &tags].concat();
        Some([&b"A"[..], &length(10 + file.len()), b"aeabi\0", &file].concat())
    }
}
