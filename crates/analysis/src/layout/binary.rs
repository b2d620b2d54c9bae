//! The file that is made of an ELF to be flashed.

use size_check_base::{AddressRange, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// What `objcopy -O binary` writes: these addresses, with filler between the sections.
    Flat(AddressRange),
    /// What `esptool elf2image` writes.
    Esptool(Size),
    /// The ELF does not tell its size, for this reason.
    Unknown(&'static str),
}

impl Binary {
    pub fn size(self) -> Option<Size> {
        match self {
            Self::Flat(range) => Some(range.size()),
            Self::Esptool(size) => Some(size),
            Self::Unknown(_) => None,
        }
    }

    /// The addresses that flashing it writes, if those are the ELF's load addresses.
    pub fn flat(self) -> Option<AddressRange> {
        if let Self::Flat(range) = self { Some(range) } else { None }
    }
}
