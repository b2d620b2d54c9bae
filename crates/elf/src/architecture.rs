//! The processor that an ELF was built for.

use std::fmt;

use object::elf;
use object::read::elf::{AttributesSection, FileHeader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Arm(ArmProfile),
    X86_64,
    /// By its `e_machine`.
    Other(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmProfile {
    /// Cortex-M, with the name of its architecture.
    Microcontroller(&'static str),
    /// Cortex-A, Cortex-R and the older cores.
    Other,
    /// The script discarded `.ARM.attributes`.
    Unstated,
}

impl Architecture {
    pub(crate) fn of<H: FileHeader>(header: &H, endian: H::Endian, arm_attributes: &[u8]) -> Self {
        match header.e_machine(endian) {
            elf::EM_X86_64 => Self::X86_64,
            elf::EM_ARM => {
                Self::Arm(arm_profile::<H>(endian, arm_attributes).unwrap_or(ArmProfile::Unstated))
            }
            other => Self::Other(other.0),
        }
    }

    pub fn is_cortex_m(self) -> bool {
        matches!(self, Self::Arm(ArmProfile::Microcontroller(_)))
    }
}

fn arm_profile<H: FileHeader>(endian: H::Endian, bytes: &[u8]) -> Option<ArmProfile> {
    const CPU_RAW_NAME: u64 = 4;
    const CPU_NAME: u64 = 5;
    const CPU_ARCH: u64 = 6;
    const CPU_ARCH_PROFILE: u64 = 7;
    const CONFORMANCE: u64 = 67;

    let section = AttributesSection::<H>::new(endian, bytes).ok()?;
    let vendor = section.subsections().ok()?.flatten().find(|part| part.vendor() == b"aeabi")?;
    let mut attributes = vendor.subsubsections().next().ok()??.attributes();
    let (mut arch, mut profile) = (None, None);
    // Linkers write the tags in ascending order, after the conformance tag and its companion.
    while let Ok(Some(tag)) = attributes.read_tag() {
        match tag {
            CPU_RAW_NAME | CPU_NAME | CONFORMANCE => drop(attributes.read_string().ok()?),
            CPU_ARCH => arch = attributes.read_integer().ok(),
            CPU_ARCH_PROFILE => profile = attributes.read_integer().ok(),
            64 => drop(attributes.read_integer().ok()?),
            _ => break,
        }
    }
    let name = match arch? {
        10 if profile == Some(b'M'.into()) => "Armv7-M",
        11 | 12 => "Armv6-M",
        13 => "Armv7E-M",
        16 => "Armv8-M Baseline",
        17 => "Armv8-M Mainline",
        21 => "Armv8.1-M",
        _ => return Some(ArmProfile::Other),
    };
    Some(ArmProfile::Microcontroller(name))
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Arm(ArmProfile::Microcontroller(name)) => return write!(f, "Cortex-M ({name})"),
            Self::Arm(_) => "Arm",
            Self::X86_64 => "x86-64",
            Self::Other(machine) => match elf::Machine(machine) {
                elf::EM_386 => "x86",
                elf::EM_AARCH64 => "AArch64",
                elf::EM_AVR => "AVR",
                elf::EM_MIPS => "MIPS",
                elf::EM_MSP430 => "MSP430",
                elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
                elf::EM_RISCV => "RISC-V",
                elf::EM_XTENSA => "Xtensa",
                _ => return write!(f, "ELF machine {machine}"),
            },
        })
    }
}
