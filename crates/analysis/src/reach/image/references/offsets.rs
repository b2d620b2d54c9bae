//! References that are distances: from the GOT, from a table's start, or from the word itself.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Linker, Reference, SymbolPlace};

use super::Scanner;
use crate::inputs::Inputs;
use crate::reach::Via;
use crate::reach::digraph::NodeId;
use crate::reach::image::targets::starts_symbol;
use crate::reach::image::{Content, Piece};

const OFFSET: Size = Size(4);

/// The addresses that position-independent code may count from.
pub(super) fn got_bases(elf: &Elf, inputs: &Inputs) -> Vec<Address> {
    let Some(label) = elf.label("_GLOBAL_OFFSET_TABLE_") else { return Vec::new() };
    let mut bases = vec![label.address];
    if elf.linker == Linker::Gnu && elf.architecture.counts_got_from_section {
        let by_map = inputs.all.iter().find(|input| input.name() == ".got");
        let by_label = || match label.place {
            SymbolPlace::Section(id) => elf.sections.get(id.0),
            _ => None,
        };
        let section = (by_map.and_then(|input| elf.loaded_section_at(input.range.start)))
            .or_else(|| elf.section_named(".got"))
            .or_else(by_label);
        bases.extend(section.map(|section| section.run.start));
        bases.dedup();
    }
    bases
}

impl Scanner<'_, '_, '_> {
    /// Position-independent code counts from the GOT, to its slots and to variables near it.
    pub fn offset_in_table(&mut self, from: NodeId, offset: &Reference, site: Option<u32>) {
        if self.processor.may_be_got_offset(offset) {
            for index in 0..self.offset_bases.len() {
                let sum = self.offset_bases[index].value().wrapping_add(offset.target.value());
                self.guess(from, Address::new(self.builder.elf.truncate(sum)), Via::Pointer, site);
            }
        }
    }

    /// LLVM turns a table of pointers into one of offsets from its start, which needs no dynamic
    /// relocations and has no symbol.
    pub fn follow_relative_tables(&mut self) {
        let (elf, pieces) = (self.builder.elf, self.builder.pieces);
        let mut starts = std::mem::take(&mut self.relative_tables);
        starts.sort_unstable();
        starts.dedup();
        for (index, &start) in starts.iter().enumerate() {
            let Some((from, piece)) = pieces.at(start) else { continue };
            if piece.is_item() || piece.content == Content::Text || !start.is_aligned(OFFSET) {
                continue;
            }
            let end =
                starts.get(index + 1).map_or(piece.range.end, |&next| next.min(piece.range.end));
            let offsets = elf.words(piece.section.contents_at(AddressRange { start, end }));
            let targets = offsets.map(|offset| counted_from(start, offset));
            for target in targets.take_while(|&target| pieces.may_hold(target)) {
                self.guess(from, target, Via::Pointer, None);
            }
        }
    }

    /// Follows words that may be `.long name - .`, as assembly writes to avoid a relocation. Any
    /// small number looks like one, so each is only a doubt.
    pub fn self_relative(&mut self, from: NodeId, piece: &Piece, range: AddressRange) {
        // With no map and no label, the bytes are probably strings and jump tables, which would
        // match by chance.
        let is_known = piece.input.is_some() || !piece.symbols.is_empty();
        let is_written = matches!(piece.content, Content::Variable | Content::Unnamed)
            && piece.section.name != ".eh_frame_hdr";
        if !is_known || !is_written {
            return;
        }
        let (elf, pieces) = (self.builder.elf, self.builder.pieces);
        let start = range.start + Size(range.start.value().wrapping_neg() % OFFSET.0);
        let offsets = elf.words(piece.section.contents_at(AddressRange { start, ..range }));
        for (index, offset) in offsets.enumerate() {
            let target = counted_from(start + Size(index as u64 * OFFSET.0), offset);
            let target = Address::new(elf.truncate(target.value()));
            if !piece.range.contains(target)
                && pieces.may_hold(target)
                && let Some((to, other)) = pieces.at(target)
                && starts_symbol(self.builder, other, target)
            {
                self.builder.edges.add(from, to, Via::Nearby);
            }
        }
    }
}

fn counted_from(base: Address, offset: u32) -> Address {
    Address::new(base.value().wrapping_add_signed(offset.cast_signed().into()))
}
