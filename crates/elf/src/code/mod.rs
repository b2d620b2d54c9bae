//! The addresses that machine code refers to.
//!
//! The decoders are not disassemblers. They know every instruction's length, and the meaning of
//! only those that can name an address.

mod marks;
mod thumb;
mod x86;

use crate::{Address, AddressRange, Architecture, ArmProfile, Elf, Size};
pub use marks::{Mark, MarkKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Thumb,
    X86_64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The instruction.
    pub site: Address,
    /// With its Thumb bit, except for a branch.
    pub target: Address,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// A call or a jump.
    Branch,
    /// A constant that is loaded from among the code.
    Literal,
    /// Memory that is read or written, or that the code steps back to from a value.
    Access,
    /// A value that an [`Usage::Access`] is counted from.
    Base,
    /// An address that is counted from the instruction's own.
    Relative,
    /// A value in a register, which may be an address or just a number.
    Value,
    /// A displacement to which a register is added.
    Indexed,
}

/// What a stretch of code refers to.
#[derive(Debug, Default)]
pub struct Code {
    pub references: Vec<Reference>,
    /// How far below and above a value the code's constant offsets can lead. Thumb only.
    pub reach: [Size; 2],
    /// Whether the processor can run past the last instruction.
    pub falls_through: bool,
    /// Whether some bytes were no instruction, so that references may be missing.
    pub is_garbled: bool,
}

impl InstructionSet {
    pub(crate) fn of(architecture: Architecture) -> Option<Self> {
        match architecture {
            Architecture::Arm(ArmProfile::Microcontroller(_) | ArmProfile::Unstated) => {
                Some(Self::Thumb)
            }
            Architecture::X86_64 => Some(Self::X86_64),
            Architecture::Arm(ArmProfile::Other) | Architecture::Other(_) => None,
        }
    }

    /// Replaces `code` with what `parts` refer to. Each part is the address of some instructions
    /// and their bytes; `word_at` reads a literal.
    pub fn decode<'a>(
        self,
        parts: impl Iterator<Item = (Address, &'a [u8])>,
        word_at: &dyn Fn(Address) -> Option<u32>,
        code: &mut Code,
    ) {
        code.references.clear();
        *code = Code { references: std::mem::take(&mut code.references), ..Code::default() };
        match self {
            Self::Thumb => thumb::decode(parts, word_at, code),
            Self::X86_64 => parts.for_each(|(start, bytes)| x86::decode(start, bytes, code)),
        }
    }
}

impl Elf<'_> {
    /// None where there is no decoder for the image's code.
    pub fn instruction_set(&self) -> Option<InstructionSet> {
        let starts_in_arm_state = self.architecture == Architecture::Arm(ArmProfile::Unstated)
            && self.marks().iter().any(|mark| mark.kind == MarkKind::Arm);
        InstructionSet::of(self.architecture).filter(|_| !starts_in_arm_state)
    }

    /// The 32-bit word that the program finds at `address` of `section`.
    pub fn word_in(&self, section: &crate::Section, address: Address) -> Option<u32> {
        let bytes = section.contents_at(AddressRange::new(address, Size(4)));
        Some(object::Endian::read_u32(self.endian, bytes.try_into().ok()?))
    }
}

impl Code {
    fn refer(&mut self, site: u64, target: u64, usage: Usage) {
        let [site, target] = [site, target].map(Address::new);
        self.references.push(Reference { site, target, usage });
    }
}
