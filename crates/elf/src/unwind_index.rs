//! Arm's unwind index, `.ARM.exidx`.
//!
//! Each entry is two words: a function's address, and its unwind instructions or their address in
//! `.ARM.extab`. Both addresses are 31-bit offsets from the word itself.

use size_check_base::{Address, AddressRange, Size};

use crate::{Elf, Section};

/// An entry of `.ARM.exidx`. It covers the code up to the next entry's.
#[derive(Clone, Copy, Debug)]
pub struct IndexEntry {
    pub range: AddressRange,
    pub code: Address,
    pub unwinding: Unwinding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwinding {
    Impossible,
    /// By `__aeabi_unwind_cpp_pr0`.
    Inline,
    /// By the entry of `.ARM.extab` at this address.
    Table(Address),
}

/// The address that a 31-bit offset at `site` leads to.
pub fn prel31(site: Address, word: u32) -> Address {
    Address::new((site.value() as u32).wrapping_add_signed((word << 1) as i32 >> 1).into())
}

impl Elf<'_> {
    /// The entries of the sections that hold nothing but an index.
    pub fn unwind_index(&self) -> impl Iterator<Item = IndexEntry> {
        let sections = self.loaded_sections().map(|(section, _)| section);
        let indices = sections.filter(|s| self.architecture.has_unwind_index && s.kind.is_unwind());
        indices.flat_map(|section| self.index_entries(section, section.run))
    }

    pub fn index_entries(&self, section: &Section, range: AddressRange) -> Vec<IndexEntry> {
        const CANNOT_UNWIND: u32 = 1;
        let words: Vec<u32> = self.words(section.contents_at(range)).collect();
        let entries = words.as_chunks().0.iter().enumerate().map(|(index, &[code, how])| {
            let start = range.start + Size(index as u64 * 8);
            let unwinding = match how {
                CANNOT_UNWIND => Unwinding::Impossible,
                0x8000_0000.. => Unwinding::Inline,
                _ => Unwinding::Table(prel31(start + Size(4), how)),
            };
            let code = self.architecture.code_address(prel31(start, code));
            IndexEntry { range: AddressRange::new(start, Size(8)), code, unwinding }
        });
        entries.collect()
    }
}
