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
    const COMPATIBILITY: u64 = 32;

    let section = AttributesSection::<H>::new(endian, bytes).ok()?;
    let vendor = section.subsections().ok()?.flatten().find(|part| part.vendor() == b"aeabi")?;
    let mut attributes = vendor.subsubsections().next().ok()??.attributes();
    let (mut arch, mut profile) = (None, None);
    // The tags may come in any order, and each one's number says what form its value has.
    while let Ok(Some(tag)) = attributes.read_tag() {
        let is_text =
            matches!(tag, CPU_RAW_NAME | CPU_NAME) || (tag > COMPATIBILITY && tag % 2 == 1);
        let number = if is_text { None } else { attributes.read_integer().ok() };
        match tag {
            CPU_ARCH => arch = number,
            CPU_ARCH_PROFILE => profile = number,
            _ if is_text || tag == COMPATIBILITY => drop(attributes.read_string()),
            _ => {}
        }
    }
    let is_microcontroller = profile == Some(b'M'.into());
    let name = match arch? {
        // GNU ld merges Armv6-M and an object that names no processor into Armv6K, with profile M.
        ..10 if is_microcontroller => "Armv6-M",
        10 if is_microcontroller => "Armv7-M",
        11 | 12 => "Armv6-M",
        13 => "Armv7E-M",
        16 => "Armv8-M Baseline",
        17 => "Armv8-M Mainline",
        21 => "Armv8.1-M",
        _ if is_microcontroller => "M profile",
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

#[cfg(test)]
mod tests {
    use object::Endianness;

    use super::*;

    fn profile(tags: &[u8]) -> Option<ArmProfile> {
        let length = |header: usize| ((header + tags.len()) as u32).to_le_bytes();
        let bytes = [&b"A"[..], &length(15), b"aeabi\0\x01", &length(5), tags].concat();
        arm_profile::<elf::FileHeader32<Endianness>>(Endianness::Little, &bytes)
    }

    #[test]
    fn the_m_profile_decides_whatever_the_architecture_is() {
        assert_eq!(profile(&[6, 9, 7, b'M']), Some(ArmProfile::Microcontroller("Armv6-M")));
        assert_eq!(profile(&[6, 99, 7, b'M']), Some(ArmProfile::Microcontroller("M profile")));
        assert_eq!(profile(&[6, 9]), Some(ArmProfile::Other));
        assert_eq!(profile(&[6, 10, 7, b'R']), Some(ArmProfile::Other));
    }

    #[test]
    fn any_tag_may_come_before_the_architecture() {
        // The values hold bytes that would read as the architecture's tag.
        for other in [&[9, 6][..], &[32, 1, 6, 2, 0], &[65, 6, 2, 0], &[70, 6], &[5, 6, 0]] {
            let tags = [other, &[7, b'M'], other, &[6, 10], other].concat();
            assert_eq!(profile(&tags), Some(ArmProfile::Microcontroller("Armv7-M")), "{other:?}");
        }
    }
}
