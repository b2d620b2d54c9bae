//! Cuts one section into pieces, at its symbols, its input sections and its unwind records.

use std::ops::Range;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Binding, Elf, Processor, Section, Symbol, SymbolKind};

use super::pieces::Cut;
use super::{Content, Piece};
use crate::inputs::{Input, Inputs};

/// A larger gap between two pieces is taken for content, and not for alignment.
const LARGEST_PADDING: Size = Size(63);

pub(super) fn slot_size(elf: &Elf, section: &Section) -> Option<Size> {
    match &*section.name {
        _ if section.is_nobits() => None,
        ".got" | ".got.plt" => Some(elf.pointer_size()),
        ".plt" | ".plt.sec" | ".iplt" if elf.architecture.has_uniform_plt => {
            // A static link has no lazy binding, so its entries are half as long.
            Some(if elf.section_named(".dynamic").is_some() { Size(16) } else { Size(8) })
        }
        ".plt.got" => Some(Size(8)),
        _ => None,
    }
}

/// Walks one section from its start to its end.
pub(super) struct Cutter<'c, 'a> {
    pub processor: &'c dyn Processor,
    pub section: &'a Section<'a>,
    pub symbols: &'c [Symbol<'a>],
    pub unread: Range<usize>,
    pub cuts: &'c [Cut],
    pub inputs: &'c Inputs<'c>,
    pub slot: Option<Size>,
    pub pieces: &'c mut Vec<Piece<'a>>,
    /// The index of the section's first piece.
    pub first: usize,
}

impl<'a> Cutter<'_, 'a> {
    pub fn run(&mut self) {
        let end = self.section.run.end;
        let mut at = self.section.run.start;
        // `covered` is the highest end of a sized symbol so far. `next_sized` is the index of the
        // next such symbol.
        let mut covered = at;
        let mut next_sized = self.unread.start;
        while at < end {
            let symbols = self.take_symbols(at);
            let (input, input_edge) = self.inputs.locate(self.section.id, at);
            let cut = self.take_cut(at);
            let here = &self.symbols[symbols.clone()];
            let is_nested = at < covered;
            covered = here.iter().map(|s| s.range().end).fold(covered, Address::max).min(end);

            let mut piece = Piece {
                section: self.section,
                range: AddressRange { start: at, end },
                padding: Size::ZERO,
                content: Content::Unnamed,
                symbols,
                symbol: None,
                input,
                is_nested,
            };
            next_sized = next_sized.max(self.unread.start);
            while next_sized < self.unread.end && self.symbols[next_sized].size.is_zero() {
                next_sized += 1;
            }
            if at < covered {
                let next = self.symbols[next_sized..self.unread.end].first();
                piece.range.end = next.map_or(covered, |next| next.address.min(covered));
                piece.symbol = here.iter().find(|symbol| !symbol.size.is_zero()).copied();
            } else {
                // Clang labels the middle of an entry of `.ARM.extab`.
                let is_table = cut == Some(Content::ExceptionTable);
                let next = if is_table { next_sized } else { self.unread.start };
                let next_symbol = self.symbols[next..self.unread.end].first().map(|s| s.address);
                let next_cut = self.cuts.first().map(|&(address, _)| address);
                let next_slot = self.slot.map(|size| at + size);
                let edges = [next_symbol, next_cut, input_edge, next_slot];
                piece.range.end = edges.into_iter().flatten().fold(end, Address::min);
                piece.symbol =
                    here.first().filter(|symbol| self.names_code(symbol, input)).copied();
            }
            piece.content = match (piece.symbol, cut) {
                (Some(symbol), _) if symbol.kind == SymbolKind::Object => Content::Variable,
                (Some(symbol), _) if symbol.kind == SymbolKind::Function => Content::Function,
                (Some(_), _) if self.section.executable => Content::Function,
                (Some(_), _) => Content::Variable,
                (None, Some(content)) => content,
                (None, None) if self.slot.is_some() => Content::Slot,
                (None, None) => Content::Unnamed,
            };
            at = piece.range.end;
            self.add(piece);
        }
    }

    /// Whether a symbol with no size starts a function that is written in assembly.
    fn names_code(&self, symbol: &Symbol, input: Option<usize>) -> bool {
        let is_in_text =
            || input.is_some_and(|input| self.inputs.all[input].name().starts_with(".text"));
        // A local label is a branch target inside a function. A global one outside `.text` may be
        // the script's, and stand ahead of data.
        symbol.kind == SymbolKind::Function
            || (symbol.kind == SymbolKind::Untyped
                && symbol.binding != Binding::Local
                && self.section.executable
                && is_in_text())
    }

    fn add(&mut self, mut piece: Piece<'a>) {
        if piece.content != Content::Unnamed {
            return self.pieces.push(piece);
        }
        let input = piece.input.map(|input| &self.inputs.all[input]);
        let is_pool = |input: &Input| {
            let is_text = |byte: &u8| matches!(byte, 0 | b'\t'..=b'\r' | 0x1b | b' '..=b'~');
            input.holds_merged_strings()
                || (input.file().is_none()
                    && input.name().starts_with(".rodata")
                    && piece.bytes().iter().all(is_text))
        };
        if input.is_some_and(is_pool) && !piece.bytes().is_empty() {
            let mut start = piece.range.start;
            for text in piece.bytes().chunk_by(|&last, &next| last != 0 || next == 0) {
                let range = AddressRange::new(start, Size(text.len() as u64));
                let symbols = std::mem::take(&mut piece.symbols);
                self.pieces.push(Piece { range, content: Content::Text, symbols, ..piece });
                start = range.end;
            }
        } else if self.is_padding(&piece)
            && let Some(before) = self.pieces[self.first..].last_mut()
        {
            before.padding = before.padding + piece.range.size();
        } else {
            self.pieces.push(piece);
        }
    }

    fn is_padding(&self, piece: &Piece) -> bool {
        let size = piece.range.size();
        let alignment = piece.range.end.natural_alignment();
        let is_between_inputs = self.inputs.has_map() && piece.input.is_none();
        let largest = if is_between_inputs { self.section.alignment } else { Size::ZERO };
        if size >= alignment || size > largest.max(LARGEST_PADDING) {
            return false;
        }
        let before = self.pieces[self.first..].last();
        let starts_input = piece.input.is_some() && before.is_none_or(|b| b.input != piece.input);
        let bytes = piece.bytes();
        let is_nop_fill = self.processor.is_nop_fill(bytes)
            && before.is_some_and(|before| before.content == Content::Function)
            && self.section.executable;
        !starts_input && (is_nop_fill || bytes.iter().all(|&byte| byte == bytes[0]))
    }

    /// The symbols at `address`. Those below it lay inside a piece.
    fn take_symbols(&mut self, address: Address) -> Range<usize> {
        let mut skip_while = |accepts: &dyn Fn(Address) -> bool| {
            let unread = &self.symbols[self.unread.clone()];
            self.unread.start += unread.iter().take_while(|symbol| accepts(symbol.address)).count();
            self.unread.start
        };
        skip_while(&|at| at < address)..skip_while(&|at| at == address)
    }

    fn take_cut(&mut self, address: Address) -> Option<Content> {
        let passed = self.cuts.iter().take_while(|&&(at, _)| at <= address).count();
        let (passed, rest) = self.cuts.split_at(passed);
        self.cuts = rest;
        let here = passed.iter().filter(|&&(at, _)| at == address).map(|&(_, content)| content);
        here.max_by_key(|&content| content != Content::Unnamed)
    }
}
