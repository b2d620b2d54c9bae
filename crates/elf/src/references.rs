//! Where an image holds a given address.
//!
//! A linked ELF has no relocations, so this goes by value: a data word on any architecture, a
//! MOVW/MOVT pair in Thumb code, an immediate or a RIP-relative operand in x86-64 code. It decodes
//! no instruction stream, so bytes may match by chance.

use memchr::memmem;
use object::Endian;

use crate::{Address, Architecture, Elf, Section, Size};

impl Elf<'_> {
    /// Whether [`Elf::references_to`] also sees the addresses that instructions build.
    pub fn sees_code_references(&self) -> bool {
        !matches!(self.architecture, Architecture::Other(_))
    }

    /// The run addresses of the words and instructions that hold `target`.
    pub fn references_to(&self, target: Address) -> Vec<Address> {
        let low_word = target.value() as u32;
        let mut found = Vec::new();
        for (section, _) in self.loaded_sections() {
            let mut add = |offset: usize| found.push(section.run.start + Size(offset as u64));
            let is_aligned =
                |&offset: &usize| (section.run.start + Size(offset as u64)).is_aligned(Size(4));
            let word = self.endian.write_u32(low_word);
            occurrences(section.contents, word).filter(is_aligned).for_each(&mut add);
            match self.architecture {
                Architecture::Arm(_) if section.executable => {
                    thumb_move_pairs(section.contents, low_word).for_each(add);
                }
                Architecture::X86_64 => x86_operands(section, low_word).for_each(add),
                _ => {}
            }
        }
        found
    }
}

/// Every offset of `needle`, also where one overlaps the next.
fn occurrences<const N: usize>(bytes: &[u8], needle: [u8; N]) -> impl Iterator<Item = usize> {
    let finder = memmem::Finder::new(&needle).into_owned();
    let first = finder.find(bytes);
    std::iter::successors(first, move |&last| Some(last + 1 + finder.find(&bytes[last + 1..])?))
}

/// The offsets of each MOVW of `value`'s low half that a MOVT of its high half completes.
fn thumb_move_pairs(code: &[u8], value: u32) -> impl Iterator<Item = usize> {
    const MOVW: u16 = 0xf240;
    const MOVT: u16 = 0xf2c0;
    /// Compilers schedule other instructions between the two.
    const REACH: usize = 64;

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
    candidates.filter(|offset| offset % 2 == 0).filter(move |&offset| {
        register(offset, MOVW, value as u16).is_some_and(|written| {
            let mut later = (offset + 4..offset + REACH).step_by(2);
            later.any(|offset| register(offset, MOVT, (value >> 16) as u16) == Some(written))
        })
    })
}

fn x86_operands(section: &Section, value: u32) -> impl Iterator<Item = usize> {
    let start = section.run.start.value() as u32;
    section.contents.windows(4).enumerate().filter_map(move |(offset, bytes)| {
        let operand = u32::from_le_bytes(bytes.try_into().ok()?);
        let next_instruction = start.wrapping_add(offset as u32).wrapping_add(4);
        let relative = section.executable && next_instruction.wrapping_add(operand) == value;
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
