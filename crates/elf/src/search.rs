//! Where an image holds a given address.
//!
//! A linked ELF has no relocations, so this searches for the value: as a word of data, and as an
//! operand where the processor is known. Bytes may match by chance.

use std::collections::HashSet;

use object::Endian;
use size_check_base::{Address, AddressRange, Size};

use crate::arch::{OPERAND_REACH, Undecoded};
use crate::occurrences::occurrences;
use crate::{Elf, Processor, Section};

const EVERYWHERE: AddressRange =
    AddressRange { start: Address::new(0), end: Address::new(u64::MAX) };

impl Elf<'_> {
    /// Whether [`Elf::refers_to`] also sees the addresses that instructions build.
    pub fn sees_code_references(&self) -> bool {
        self.architecture.processor.is_some()
    }

    /// Whether it sees all of them, so that no instruction can hide an address.
    pub fn sees_all_code_references(&self) -> bool {
        self.architecture.undecoded != Undecoded::Anywhere
    }

    /// Whether a word or an instruction holds `target`.
    pub fn refers_to(&self, target: Address) -> bool {
        self.sites_holding(target).next().is_some()
    }

    /// The words and instructions that hold `target`.
    pub fn sites_holding(&self, target: Address) -> impl Iterator<Item = Address> {
        self.loaded_sections()
            .flat_map(move |(section, _)| self.references(section, EVERYWHERE, target))
    }

    /// Those of `targets` that the image [refers to](Elf::refers_to), in one pass for them all.
    pub fn referred_to(&self, targets: &HashSet<Address>) -> HashSet<Address> {
        /// A few searches for one value each are faster than looking up every word.
        const MOST_SEARCHES: usize = 16;
        if targets.len() <= MOST_SEARCHES {
            return targets.iter().copied().filter(|&target| self.refers_to(target)).collect();
        }
        let low_word = |target: &Address| target.value() as u32;
        let mut unseen: HashSet<_> = targets.iter().map(low_word).collect();
        let mut see = |value| _ = unseen.remove(&value);
        for (section, _) in self.loaded_sections() {
            let start = section.run.start;
            let aligned = section.contents.get(start.value().wrapping_neg() as usize % 4..);
            self.words(aligned.unwrap_or_default()).for_each(&mut see);
            if let Some(processor) = self.architecture.processor {
                processor.each_operand((start, section.contents), section.executable, &mut see);
            }
        }
        targets.iter().copied().filter(|target| !unseen.contains(&low_word(target))).collect()
    }

    /// The distances, of at most `reach`, at which one section holds both `first` and `second`.
    pub fn distances_between_references(
        &self,
        first: Address,
        second: Address,
        reach: Size,
    ) -> impl Iterator<Item = Size> {
        self.loaded_sections().flat_map(move |(section, _)| {
            self.references(section, EVERYWHERE, second).flat_map(move |at| {
                let near = AddressRange { start: at.back(reach), end: at + reach + Size(1) };
                self.references(section, near, first).map(move |site| site.max(at) - site.min(at))
            })
        })
    }

    /// The run addresses, among `sites`, of the words and instructions that hold `target`. The
    /// search is lazy, since most questions are settled by startup code near the section's start.
    fn references(
        &self,
        section: &Section,
        sites: AddressRange,
        target: Address,
    ) -> impl Iterator<Item = Address> {
        let start = sites.start.max(section.run.start);
        let end = (sites.end + Size(OPERAND_REACH as u64 + 4)).min(section.run.end).max(start);
        let bytes = section.contents_at(AddressRange { start, end });
        let address = move |offset: usize| start + Size(offset as u64);
        let value = target.value() as u32;

        let words = occurrences(bytes, self.endian.write_u32(value));
        let words = words.map(address).filter(|word| word.is_aligned(Size(4)));
        let search =
            |it: &dyn Processor| it.operands_holding(value, (start, bytes), section.executable);
        let operands = self.architecture.processor.map(search).into_iter().flatten();
        words.chain(operands.map(address)).filter(move |&site| sites.contains(site))
    }
}
