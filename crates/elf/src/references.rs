//! Where an image holds a given address.
//!
//! A linked ELF has no relocations, so this goes by value: a data word on any architecture, a
//! MOVW/MOVT pair in Thumb code, an immediate or a RIP-relative operand in x86-64 code. It decodes
//! no instruction stream, so bytes may match by chance.

use memchr::memmem;
use object::Endian;

use crate::{Address, AddressRange, Architecture, Elf, Section, Size};

const EVERYWHERE: AddressRange =
    AddressRange { start: Address::new(0), end: Address::new(u64::MAX) };
/// Compilers schedule other instructions between a MOVW and its MOVT.
const PAIR_REACH: usize = 64;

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
    const MOVW: u16 = 0xf240;
    const MOVT: u16 = 0xf2c0;

    let leading =
        |opcode: u16, immediate: u16| opcode | (immediate >> 12) | ((immediate & 0x800) >> 1);
    // The register that the instruction at `offset` writes, if it is `opcode` with `immediate`.
    let register = move |offset: usize, opcode: u16, immediate: u16| {
        let &[a, b, c, d] = code.get(offset..)?.first_chunk()?;
        let (first, second) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
        let matches = first == leading(opcode, immediate)
            && second & 0xf0ff == ((immediate & 0x700) << 4) | (immediate & 0xff);
        matches.then_some((second >> 8) & 0xf)
    };
    let candidates = occurrences(code, leading(MOVW, value as u16).to_le_bytes());
    candidates.filter(move |&offset| {
        register(offset, MOVW, value as u16).is_some_and(|written| {
            let mut later = (offset + 4..offset + PAIR_REACH).step_by(2);
            later.any(|offset| register(offset, MOVT, (value >> 16) as u16) == Some(written))
        })
    })
}

fn x86_operands(
    start: Address,
    bytes: &[u8],
    is_code: bool,
    value: u32,
) -> impl Iterator<Item = usize> {
    let start = start.value() as u32;
    bytes.windows(4).enumerate().filter_map(move |(offset, bytes)| {
        let operand = u32::from_le_bytes(bytes.try_into().ok()?);
        let next_instruction = start.wrapping_add(offset as u32).wrapping_add(4);
        let relative = is_code && next_instruction.wrapping_add(operand) == value;
        (operand == value || relative).then_some(offset)
    })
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
