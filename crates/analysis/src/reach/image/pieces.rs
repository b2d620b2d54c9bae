//! The graph's nodes: one piece for each symbol of an image, and pieces for what lies between.

use std::ops::Range;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Processor, Section, SectionId, Symbol, SymbolKind, SymbolPlace};

use super::cutter::{Cutter, slot_size};
use crate::inputs::{Inputs, alias_order};
use crate::names::symbols::is_veneer;
use crate::reach::digraph::NodeId;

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
    pub fn new(
        elf: &'a Elf<'a>,
        processor: &dyn Processor,
        inputs: &Inputs,
        mut cuts: Vec<Cut>,
    ) -> Self {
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
        // LLVM labels a block of merged variables with `.L_MergedGlobals`.
        let place = |it: &Symbol| (section_of(it), it.address, it.name_starts_with(".L"));
        symbols.sort_by(|a, b| place(a).cmp(&place(b)).then_with(|| alias_order(a, b)));
        cuts.sort_by_key(|&(address, _)| address);

        let mut all = Vec::with_capacity(symbols.len() * 2);
        let mut sections = Vec::new();
        for section in elf.sections.iter().filter(|section| takes_part(section)) {
            let first_of = |id| symbols.partition_point(|symbol| section_of(symbol) < Some(id));
            let first_cut = |address| cuts.partition_point(|&(at, _)| at < address);
            let stored_end = section.run.start + Size(section.contents.len() as u64);
            let first = all.len();
            let mut cutter = Cutter {
                processor,
                section,
                symbols: &symbols,
                unread: first_of(section.id)..first_of(SectionId(section.id.0 + 1)),
                cuts: &cuts[first_cut(section.run.start)..first_cut(stored_end)],
                inputs,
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

    pub fn stretches(&self) -> &[AddressRange] {
        &self.stretches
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
