//! Where an image holds a given address.
//!
//! A linked ELF has no relocations, so this goes by value: a data word on any architecture, a
//! MOVW/MOVT pair in Thumb code, an immediate or a RIP-relative operand in x86-64 code. It decodes
//! no instruction stream, so bytes may match by chance.

use std::collections::HashSet;

use memchr::memmem;
use object::Endian;

use crate::{Address, AddressRange, Architecture, Elf, Section, Size};

const EVERYWHERE: AddressRange =
    AddressRange { start: Address::new(0), end: Address::new(u64::MAX) };
/// Compilers schedule other instructions between a MOVW and its MOVT.
const PAIR_REACH: usize = 64;
const MOVW: u16 = 0xf240;
const MOVT: u16 = 0xf2c0;

impl Elf<'_> {
    /// Whether [`Elf::refers_to`] also sees the addresses that instructions build.
    pub fn sees_code_references(&self) -> bool {
        !matches!(self.architecture, Architecture::Other(_))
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
        for (section, _) in self.loaded_sections() {
            for offset in 0..section.contents.len() {
                self.values_at(section, offset, &mut |value| _ = unseen.remove(&value));
            }
        }
        targets.iter().copied().filter(|target| !unseen.contains(&low_word(target))).collect()
    }

    /// Each address that a word or an instruction at `offset` of `section` holds.
    fn values_at(&self, section: &Section, offset: usize, found: &mut impl FnMut(u32)) {
        let (bytes, site) = (section.contents, section.run.start + Size(offset as u64));
        let Some(&word) = bytes[offset..].first_chunk() else { return };
        match self.architecture {
            Architecture::X86_64 => x86_values(site, word, section.executable)
                .into_iter()
                .flatten()
                .for_each(&mut *found),
            Architecture::Arm(_) if section.executable && site.is_aligned(Size(2)) => {
                thumb_pair_values(bytes, offset).for_each(&mut *found)
            }
            _ => {}
        }
        if site.is_aligned(Size(4)) {
            found(self.endian.read_u32(word));
        }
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
        let end = (sites.end + Size(PAIR_REACH as u64 + 4)).min(section.run.end).max(start);
        let bytes = section.contents_at(AddressRange { start, end });
        let address = move |offset: usize| start + Size(offset as u64);
        let value = target.value() as u32;

        let words = occurrences(bytes, self.endian.write_u32(value));
        let words = words.map(address).filter(|word| word.is_aligned(Size(4)));
        let is_thumb = matches!(self.architecture, Architecture::Arm(_)) && section.executable;
        let pairs = is_thumb.then(|| thumb_move_pairs(bytes, value)).into_iter().flatten();
        let pairs = pairs.map(address).filter(|pair| pair.is_aligned(Size(2)));
        let operands = (self.architecture == Architecture::X86_64)
            .then(|| x86_operands(start, bytes, section.executable, value));
        let operands = operands.into_iter().flatten().map(address);
        words.chain(pairs).chain(operands).filter(move |&site| sites.contains(site))
    }
}

/// Every offset of `needle`, also where one overlaps the next.
fn occurrences<const N: usize>(bytes: &[u8], needle: [u8; N]) -> impl Iterator<Item = usize> {
    // A finder is large and highly aligned, and nested iterators copy it around on the stack.
    let finder = Box::new(memmem::Finder::new(&needle).into_owned());
    let mut from = 0;
    std::iter::from_fn(move || {
        let found = from + finder.find(&bytes[from..])?;
        from = found + 1;
        Some(found)
    })
}

/// The offsets of each MOVW of `value`'s low half that a MOVT of its high half completes.
fn thumb_move_pairs(code: &[u8], value: u32) -> impl Iterator<Item = usize> {
    let leading = MOVW | (value as u16 >> 12) | ((value as u16 & 0x800) >> 1);
    let candidates = occurrences(code, leading.to_le_bytes());
    candidates.filter(move |&offset| thumb_pair_values(code, offset).any(|built| built == value))
}

/// What a MOVW at `offset` builds with each MOVT to its register that follows closely.
fn thumb_pair_values(code: &[u8], offset: usize) -> impl Iterator<Item = u32> {
    // The register and the immediate of the instruction at `offset`, if it is `opcode`.
    let operands = move |offset: usize, opcode: u16| {
        let &[a, b, c, d] = code.get(offset..)?.first_chunk()?;
        let (first, second) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
        let immediate =
            (first << 12) | ((first & 0x400) << 1) | ((second & 0x7000) >> 4) | (second & 0xff);
        (first & 0xfbf0 == opcode && second & 0x8000 == 0)
            .then_some(((second >> 8) & 0xf, u32::from(immediate)))
    };
    operands(offset, MOVW).into_iter().flat_map(move |(written, low)| {
        let later = (offset + 4..offset + PAIR_REACH).step_by(2);
        let tops = later.filter_map(move |offset| operands(offset, MOVT));
        tops.filter(move |&(register, _)| register == written)
            .map(move |(_, high)| high << 16 | low)
    })
}

fn x86_operands(
    start: Address,
    bytes: &[u8],
    is_code: bool,
    value: u32,
) -> impl Iterator<Item = usize> {
    bytes.windows(4).enumerate().filter_map(move |(offset, bytes)| {
        let values = x86_values(start + Size(offset as u64), bytes.try_into().ok()?, is_code);
        values.contains(&Some(value)).then_some(offset)
    })
}

/// The operand at `site`, as an immediate and as an offset from the next instruction.
fn x86_values(site: Address, operand: [u8; 4], is_code: bool) -> [Option<u32>; 2] {
    let operand = u32::from_le_bytes(operand);
    let relative = (site.value() as u32).wrapping_add(4).wrapping_add(operand);
    [Some(operand), is_code.then_some(relative)]
}

#[cfg(test)]
mod tests {
    use super::thumb_move_pairs;

    #[test]
    fn a_move_pair_must_build_the_whole_address_in_one_register() {
        // nop; movw r1, #0xabcd; movw r2, #0xabcd; movt r1, #0x0801
        let code =
            [0x00, 0xbf, 0x4a, 0xf6, 0xcd, 0x31, 0x4a, 0xf6, 0xcd, 0x32, 0xc0, 0xf6, 0x01, 0x01];
        assert_eq!(thumb_move_pairs(&code, 0x0801_abcd).collect::<Vec<_>>(), [2]);
        assert_eq!(thumb_move_pairs(&code, 0x0800_abcd).count(), 0);
    }
}
