//! The words of data that read like addresses.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Reference, RelocationTarget, Section, Usage};

use super::{SMALL_NUMBERS_END, Scanner, relocations_in};
use crate::reach::Via;
use crate::reach::digraph::NodeId;
use crate::reach::image::targets::{
    Bias, add_aliased, add_biased_pointer, add_end_pointer, note_stray, starts_symbol,
};
use crate::reach::image::{Content, Mention, Piece, ranges};

impl Scanner<'_, '_, '_> {
    pub fn data(&mut self, from: NodeId, piece: &Piece, range: AddressRange) {
        let elf = self.builder.elf;
        // The dynamic relocations name every pointer.
        if elf.is_position_independent {
            return;
        }
        if !self.relocations.is_empty() && piece.content == Content::Variable {
            let relocations = relocations_in(&self.relocations, range).iter();
            let in_place = relocations.filter(|r| r.target == RelocationTarget::InPlace);
            let sites: Vec<_> = in_place.map(|relocation| relocation.site).collect();
            return sites.into_iter().for_each(|site| self.pointer_at(from, piece, site));
        }
        // The object shows which words are pointers.
        if self.builder.seen.has(piece.input) && piece.content == Content::Variable {
            let sites = &self.builder.seen.sites;
            let first = |address| sites.partition_point(|&site| site < address);
            let sites = &sites[first(range.start)..first(range.end)];
            return sites.iter().for_each(|&site| self.pointer_at(from, piece, site));
        }
        let width = elf.pointer_size();
        let start = range.start + Size(range.start.value().wrapping_neg() % width.0);
        let words = piece.section.contents_at(AddressRange { start, ..range });
        let values = || words.chunks_exact(width.0 as usize).filter_map(|word| elf.pointer(word));
        // ST's startup files list the bounds of `.data` and `.bss` as plain words, which use no
        // variable.
        let lists = |address| piece.content == Content::Unnamed && values().any(|it| it == address);
        let listed = ranges::labels_walked(&self.bounds, lists, false);
        for (index, value) in values().enumerate() {
            let site = start + Size(index as u64 * width.0);
            if listed.iter().all(|&(at, _)| at != value)
                && (!piece.section.executable
                    || self.literals.binary_search(&site.value()).is_err())
            {
                self.pointer_at(from, piece, site);
            }
        }
        let is_packed = match piece.content {
            Content::Variable | Content::Unnamed => true,
            // Assembly may put a pointer behind a call, for the callee to read.
            Content::Function => !self.is_literal_pool(range),
            _ => false,
        };
        if is_packed {
            self.unaligned(from, piece.section, range);
        }
    }

    /// Whether `range` has no room for a pointer beside the words that instructions load.
    fn is_literal_pool(&self, range: AddressRange) -> bool {
        let below = |end: Address| self.literals.partition_point(|&site| site < end.value());
        range.size().0 / 4 <= (below(range.end) - below(range.start)) as u64
    }

    fn pointer_at(&mut self, from: NodeId, piece: &Piece, site: Address) {
        let elf = self.builder.elf;
        let bytes = piece.section.contents_at(AddressRange::new(site, elf.pointer_size()));
        let Some(value) = elf.pointer(bytes) else { return };
        if value == Address::new(0) {
            return;
        }
        if piece.content == Content::Variable && self.vectors.is_none_or(|it| !it.contains(site)) {
            note_stray(self.builder, from, value);
        }
        if !self.builder.pieces.may_hold(value) {
            if piece.content == Content::Variable {
                add_aliased(self.builder, from, value, None);
            }
            return;
        }
        let reference = Reference { site, target: value, usage: Usage::Value };
        self.builder.mentions.push(Mention { from, reference });
        let is_bound = || self.bounds.iter().flat_map(|it| &it.labels).any(|&(at, _)| at == value);
        match self.vectors.filter(|table| table.contains(site)) {
            // The stack lies below its initial pointer.
            Some(table) if table.start == site => {
                self.exact(from, value.back(Size(1)), Via::Address, None);
            }
            Some(_) => self.exact(from, value, Via::Address, None),
            None => {
                let via = match piece.content {
                    _ if piece.section.kind.is_function_array() => Via::Address,
                    Content::Slot => Via::Address,
                    // CMSIS and others copy and clear memory by a table that the script writes.
                    Content::Unnamed | Content::Function if is_bound() => Via::Nearby,
                    _ => Via::Pointer,
                };
                let site = self.builder.offset_in_unnamed(from, site);
                self.guess(from, value, via, site);
                add_end_pointer(self.builder, from, value, site);
                if piece.content == Content::Variable {
                    add_biased_pointer(self.builder, from, value, Bias::Stored, None);
                }
            }
        }
    }

    /// Looks for addresses at every byte offset, for packed structures and for code that could not
    /// be decoded. Many bytes match by chance, so only the exact start of a symbol counts as a use,
    /// and the rest as a doubt.
    pub fn unaligned(&mut self, from: NodeId, section: &Section, range: AddressRange) {
        let (elf, pieces) = (self.builder.elf, self.builder.pieces);
        let may_be_operand = elf.architecture.has_address_operands;
        for (offset, bytes) in section.contents_at(range).windows(4).enumerate() {
            let site = range.start.value().wrapping_add(offset as u64);
            let Some(word) = elf.words(bytes).next().filter(|&word| word != 0) else { continue };
            let absolute = Some(word.into()).filter(|_| !site.is_multiple_of(4) || may_be_operand);
            let relative = site.wrapping_add(4).wrapping_add_signed((word as i32).into());
            let relative = Some(relative).filter(|_| section.executable && may_be_operand);
            for value in [absolute, relative].into_iter().flatten().map(Address::new) {
                let hit = pieces.may_hold(value).then(|| pieces.at(value)).flatten();
                let Some((to, piece)) = hit else { continue };
                let is_start = starts_symbol(self.builder, piece, value);
                let site = self.builder.offset_in_unnamed(from, Address::new(site));
                if is_start && value >= SMALL_NUMBERS_END {
                    self.builder.edges.add_at(from, to, Via::Pointer, site);
                } else if is_start || piece.content != Content::Function {
                    self.builder.edges.add_at(from, to, Via::Nearby, site);
                }
            }
        }
    }
}
