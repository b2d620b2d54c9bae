//! Cuts an image into the graph's nodes: one piece for each symbol, and pieces for what is between.

use std::cmp::Reverse;
use std::ops::Range;

use size_check_elf::{
    Address, AddressRange, Binding, Elf, Section, SectionId, Size, Symbol, SymbolKind, SymbolPlace,
};

use super::Inputs;
use crate::graph::digraph::NodeId;
use crate::graph::toolchain::is_veneer;

/// More room than this between two pieces is there for its own sake.
const LARGEST_PADDING: Size = Size(63);

const MOST_STRETCHES: usize = 8;

pub struct Pieces<'a> {
    /// By section and address. With their padding they cover each section.
    pub all: Vec<Piece<'a>>,
    /// The symbols that have a place in a piece, by section and address, and the best name first.
    pub symbols: Vec<Symbol<'a>>,
    /// Each section with its pieces.
    pub sections: Vec<(&'a Section<'a>, Range<usize>)>,
    /// Sections that share addresses, and thread-local ones.
    pub untraceable: Vec<Range<usize>>,
    /// The start of each piece that an address can be traced to, and its index. Sorted.
    starts: Vec<(u64, u32)>,
    /// A few ranges that cover those pieces, to turn most numbers away quickly.
    stretches: Vec<AddressRange>,
}

pub struct Piece<'a> {
    pub section: &'a Section<'a>,
    pub range: AddressRange,
    /// The filler that follows it.
    pub padding: Size,
    pub content: Content,
    /// The symbols at its start, in [`Pieces::symbols`].
    pub symbols: Range<usize>,
    /// The first of those, unless it is only a label.
    pub symbol: Option<Symbol<'a>>,
    /// An index in [`Inputs::all`].
    pub input: Option<usize>,
    /// Whether the symbol before it extends over it, as with a second entry point in assembly.
    pub is_nested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Function,
    Variable,
    /// Code or data that no symbol covers.
    Unnamed,
    /// One merged string.
    Text,
    /// An entry of the GOT or the PLT.
    Slot,
    /// An entry of `.ARM.exidx` or a record of `.eh_frame`.
    UnwindRecord,
    /// An entry of `.ARM.extab`, or an LSDA.
    ExceptionTable,
}

/// An address at which a piece of known content starts.
pub type Cut = (Address, Content);

impl<'a> Pieces<'a> {
    pub fn new(elf: &'a Elf<'a>, inputs: &Inputs, mut cuts: Vec<Cut>) -> Self {
        let takes_part = |section: &Section| {
            section.allocated && !section.size().is_zero() && !section.kind.is_for_the_loader()
        };
        let mut symbols: Vec<_> = (elf.symbols())
            .filter(|symbol| {
                let section = section_of(symbol).and_then(|id| elf.sections.get(id.0));
                symbol.kind != SymbolKind::ThreadLocal
                    && section.is_some_and(|s| takes_part(s) && s.run.contains(symbol.address))
            })
            .collect();
        symbols.sort_by_cached_key(|symbol| {
            let is_merged_block = symbol.name_starts_with(".L");
            let is_label = symbol.kind == SymbolKind::Untyped;
            let rank = (is_merged_block, Reverse(symbol.size), is_label, symbol.binding);
            (section_of(symbol), symbol.address.value(), rank)
        });
        cuts.sort_by_key(|&(address, _)| address);

        let mut all = Vec::with_capacity(symbols.len() * 2);
        let mut sections = Vec::new();
        for section in elf.sections.iter().filter(|section| takes_part(section)) {
            let first_of = |id| symbols.partition_point(|symbol| section_of(symbol) < Some(id));
            let first_cut = |address| cuts.partition_point(|&(at, _)| at < address);
            let stored_end = section.run.start + Size(section.contents.len() as u64);
            let first = all.len();
            let mut cutter = Cutter {
                section,
                symbols: &symbols,
                unread: first_of(section.id)..first_of(SectionId(section.id.0 + 1)),
                cuts: &cuts[first_cut(section.run.start)..first_cut(stored_end)],
                inputs,
                unread_inputs: inputs.of_section(section.id),
                slot: slot_size(elf, section),
                pieces: &mut all,
                first,
            };
            cutter.run();
            sections.push((section, first..all.len()));
        }

        sections.sort_by_key(|(section, _)| section.run);
        let (mut starts, mut untraceable) = (Vec::with_capacity(all.len()), Vec::new());
        let (local, shared): (Vec<_>, Vec<_>) = sections.iter().partition(|(s, _)| s.thread_local);
        untraceable.extend(local.into_iter().map(|(_, pieces)| pieces.clone()));
        let mut reached = Address::new(0);
        for (position, (section, pieces)) in shared.iter().enumerate() {
            let next = shared.get(position + 1).map(|(next, _)| next.run.start);
            if section.run.start < reached || next.is_some_and(|next| next < section.run.end) {
                untraceable.push(pieces.clone());
            } else {
                starts.extend(
                    pieces.clone().map(|index| (all[index].range.start.value(), index as u32)),
                );
            }
            reached = reached.max(section.run.end);
        }
        let mut stretches =
            AddressRange::joined(shared.iter().map(|(it, _)| it.run), Size::kib(64));
        if stretches.len() > MOST_STRETCHES {
            stretches = AddressRange::hull(stretches).into_iter().collect();
        }
        Self { all, symbols, sections, untraceable, starts, stretches }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Piece<'a>)> + Clone {
        self.all.iter().enumerate().map(|(index, piece)| (NodeId::of_piece(index), piece))
    }

    /// False for most addresses that lie neither in a piece nor directly behind one.
    pub fn may_hold(&self, address: Address) -> bool {
        self.stretches.iter().any(|stretch| stretch.start <= address && address <= stretch.end)
    }

    /// The pieces that start at or below `address`, nearest first, and those above, nearest first.
    pub fn around(
        &self,
        address: Address,
    ) -> (impl Iterator<Item = (NodeId, &Piece<'a>)>, impl Iterator<Item = (NodeId, &Piece<'a>)>)
    {
        let split = self.starts.partition_point(|&(start, _)| start <= address.value());
        let (below, above) = self.starts.split_at(split);
        let entry = |&(_, index): &(u64, u32)| {
            (NodeId::of_piece(index as usize), &self.all[index as usize])
        };
        (below.iter().rev().map(entry), above.iter().map(entry))
    }

    pub fn at(&self, address: Address) -> Option<(NodeId, &Piece<'a>)> {
        self.around(address).0.next().filter(|(_, piece)| piece.range.contains(address))
    }

    pub fn node_at(&self, address: Address) -> Option<NodeId> {
        self.at(address).map(|(node, _)| node)
    }

    pub fn within(&self, range: AddressRange) -> impl Iterator<Item = (NodeId, &Piece<'a>)> {
        let above = self.around(range.start).1.take_while(move |(_, p)| p.range.start < range.end);
        self.at(range.start).filter(|_| !range.is_empty()).into_iter().chain(above)
    }

    /// The piece that holds `symbol`, in an overlay too.
    pub fn node_of(&self, symbol: &Symbol) -> Option<NodeId> {
        let mut key = (section_of(symbol)?, symbol.address);
        if symbol.kind == SymbolKind::ThreadLocal {
            // Its address is an offset, and all of its section is kept alike.
            key.1 = Address::new(u64::MAX);
        }
        let after = self.all.partition_point(|piece| (piece.section.id, piece.range.start) <= key);
        let index = after.checked_sub(1)?;
        (self.all[index].section.id == key.0).then(|| NodeId::of_piece(index))
    }

    /// Whether a symbol of any kind marks `address` of `piece`.
    pub fn has_symbol_at(&self, piece: &Piece, address: Address) -> bool {
        let key = (Some(piece.section.id), address);
        self.symbols
            .binary_search_by_key(&key, |symbol| (section_of(symbol), symbol.address))
            .is_ok()
    }
}

impl<'a> Piece<'a> {
    pub fn name(&self) -> Option<&'a [u8]> {
        self.symbol.map(|symbol| symbol.name_bytes())
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.section.contents_at(self.range)
    }

    /// With its padding.
    pub fn footprint(&self) -> Size {
        self.range.size() + self.padding
    }

    /// Whether someone wrote it, and so can take it out.
    pub fn is_item(&self) -> bool {
        matches!(self.content, Content::Function | Content::Variable)
            && self.name().is_some_and(|name| !name.starts_with(b".L") && !is_veneer(name))
    }
}

fn section_of(symbol: &Symbol) -> Option<SectionId> {
    match symbol.place {
        SymbolPlace::Section(id) => Some(id),
        SymbolPlace::Absolute | SymbolPlace::Imported => None,
    }
}

fn slot_size(elf: &Elf, section: &Section) -> Option<Size> {
    match &*section.name {
        _ if section.is_nobits() => None,
        ".got" | ".got.plt" => Some(elf.pointer_size()),
        ".plt" | ".plt.sec" | ".iplt" if elf.is_64_bit => {
            // A static link's entries have no lazy half.
            Some(if elf.section_named(".dynamic").is_some() { Size(16) } else { Size(8) })
        }
        ".plt.got" => Some(Size(8)),
        _ => None,
    }
}

/// Walks one section from its start to its end.
struct Cutter<'c, 'a> {
    section: &'a Section<'a>,
    symbols: &'c [Symbol<'a>],
    unread: Range<usize>,
    cuts: &'c [Cut],
    inputs: &'c Inputs<'c>,
    /// None without a map.
    unread_inputs: Option<Range<usize>>,
    slot: Option<Size>,
    pieces: &'c mut Vec<Piece<'a>>,
    /// The index of the section's first piece.
    first: usize,
}

impl<'a> Cutter<'_, 'a> {
    fn run(&mut self) {
        let end = self.section.run.end;
        let mut at = self.section.run.start;
        // How far the symbols with a size have reached, and the next that starts a piece.
        let mut covered = at;
        let mut next_sized = self.unread.start;
        while at < end {
            let symbols = self.take_symbols(at);
            let (input, input_edge) = self.input_at(at);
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
            || input.is_some_and(|input| self.inputs.all[input].name.starts_with(".text"));
        // A local label is a place inside a function, and a script's may stand ahead of any data.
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
        let is_pool = |input: &super::Input| {
            let is_text = |byte: &u8| matches!(byte, 0 | b'\t'..=b'\r' | 0x1b | b' '..=b'~');
            input.holds_merged_strings()
                || (input.file.is_none()
                    && input.name.starts_with(".rodata")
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
        let alignment = Size(1 << piece.range.end.value().trailing_zeros().min(63));
        let is_between_inputs = self.unread_inputs.is_some() && piece.input.is_none();
        let largest = if is_between_inputs { self.section.alignment } else { Size::ZERO };
        if size >= alignment || size > largest.max(LARGEST_PADDING) {
            return false;
        }
        let before = self.pieces[self.first..].last();
        let starts_input = piece.input.is_some() && before.is_none_or(|b| b.input != piece.input);
        let bytes = piece.bytes();
        let is_nop_fill = matches!(bytes, [0x66 | 0x0f | 0x90, ..] | [0x00, 0xbf] | [0xc0, 0x46])
            && before.is_some_and(|before| before.content == Content::Function)
            && self.section.executable
            && bytes.iter().all(|byte| NOP_BYTES.contains(byte));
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

    /// The input that holds `address`, and the next address at which an input starts or ends.
    fn input_at(&mut self, address: Address) -> (Option<usize>, Option<Address>) {
        let Some(unread) = &mut self.unread_inputs else { return (None, None) };
        let inputs = &self.inputs.all[unread.clone()];
        unread.start += inputs.iter().take_while(|input| input.range.end <= address).count();
        match self.inputs.all[unread.clone()].first() {
            Some(input) if input.range.contains(address) => {
                (Some(unread.start), Some(input.range.end))
            }
            next => (None, next.map(|input| input.range.start)),
        }
    }
}

/// The bytes that the NOPs of x86-64 and Thumb are made of.
const NOP_BYTES: &[u8] =
    &[0x00, 0x0f, 0x1f, 0x2e, 0x40, 0x44, 0x46, 0x66, 0x80, 0x84, 0x90, 0xbf, 0xc0, 0xcc];
