//! The graph of a linked image.

mod cutter;
mod groups;
mod keep;
mod pieces;
mod ranges;
mod references;
mod relocations;
mod roots;
mod sharing;
mod targets;
mod unwind;

use std::collections::HashMap;
use std::rc::Rc;

use size_check_base::{Address, Size};
use size_check_elf::{Elf, Processor, Reference, RelocationTarget, SectionId, Unit};
use size_check_linker::{InputFile, LinkOptions};

use super::digraph::{Digraph, Edge, Edges, NodeId};
use super::{Root, Via};
use crate::inputs::{Input, Inputs, NamedObject, Objects, Units};
use crate::layout::Layout;
pub(super) use keep::{Keeps, selects, words};
pub(crate) use pieces::{Content, Piece, Pieces};
pub(crate) use ranges::stem;
pub(super) use roots::knows_script;
use targets::Bias;
pub(super) use targets::around_stray;

/// It shares what it was built from with the image, and borrows only from the files.
pub struct Graph<'a> {
    pub(crate) layout: Rc<Layout<'a>>,
    pub(crate) inputs: Rc<Inputs<'a>>,
    pub objects: Rc<Objects<'a>>,
    pub(crate) units: Units<'a>,
    pub(crate) pieces: Pieces<'a>,
    pub(crate) digraph: Digraph,
    /// An edge says that one piece refers to another. These say where, and to which byte.
    pub(crate) mentions: Vec<Mention>,
    /// What a shared library provides, by its name without a version.
    pub(super) imports: HashMap<&'a [u8], NodeId>,
    /// The bytes in the loader's tables that are there for a node.
    pub(super) overheads: Vec<(NodeId, SectionId, Size)>,
    /// The values that may be an address with an offset folded in, and the node that holds each.
    pub(super) strays: Vec<(NodeId, Address)>,
}

/// An instruction or a word of data that holds what may be an address.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub from: NodeId,
    pub reference: Reference,
}

impl<'a> Graph<'a> {
    /// The ELF must have symbols, and no two sections that share bytes of the file.
    pub(crate) fn new(
        layout: Rc<Layout<'a>>,
        inputs: Rc<Inputs<'a>>,
        objects: Rc<Objects<'a>>,
        processor: &dyn Processor,
        options: &LinkOptions,
    ) -> Self {
        let (elf, marks) = (layout.elf, layout.elf.marks());
        let tables = unwind::Tables::read(elf, &inputs);
        let pieces = Pieces::new(elf, processor, &inputs, tables.cuts());
        let units = Units::new(elf.units(), |range| {
            pieces.at(range.start).is_some_and(|(_, piece)| piece.range.start == range.start)
        });
        let labels = elf.symbols().filter(|symbol| symbol.size.is_zero());
        let mut labels: Vec<_> = labels.map(|symbol| symbol.address).collect();
        labels.sort_unstable();
        let mut builder = Builder {
            elf,
            layout: &layout,
            inputs: &inputs,
            objects: &objects.all,
            seen: &relocations::Seen::new(&inputs, &objects.all),
            labels,
            strays: Vec::new(),
            mentions: Vec::new(),
            pieces: &pieces,
            edges: Edges::between(pieces.all.len()),
            imports: HashMap::new(),
            overheads: Vec::new(),
        };
        roots::add(&mut builder);
        references::add(&mut builder, processor, marks);
        builder.add_dynamic_references();
        tables.add_edges(&mut builder);
        relocations::add(&mut builder);
        roots::doubt_requested(&mut builder, options);
        groups::add(&mut builder);
        if inputs.has_map() {
            sharing::tie_inputs(&mut builder);
        } else {
            roots::presume_unnamed(&mut builder);
            sharing::tie_inferred(&mut builder, marks, &units.ranges.0);
        }
        let Builder { edges, imports, overheads, strays, mentions, .. } = builder;
        let digraph = edges.finish();
        Self {
            layout,
            inputs,
            objects,
            units,
            pieces,
            digraph,
            mentions,
            imports,
            overheads,
            strays,
        }
    }

    pub(super) fn piece(&self, node: NodeId) -> Option<&Piece<'a>> {
        self.pieces.all.get(node.piece()?)
    }

    pub(crate) fn input_of(&self, piece: &Piece) -> Option<&Input<'a>> {
        Some(&self.inputs.all[piece.input?])
    }

    pub(super) fn input_at(&self, address: Address) -> Option<&Input<'a>> {
        self.input_of(self.pieces.at(address)?.1)
    }

    /// The unit that each object was compiled from.
    pub(super) fn units_by_object(&self) -> HashMap<&InputFile<'a>, &Unit> {
        let object_of = |unit| self.input_at(self.units.start_of(unit)?)?.file();
        self.units.all.iter().filter_map(|unit| Some((object_of(unit)?, unit))).collect()
    }
}

/// Each module of this folder adds its own kind of edge to this.
struct Builder<'b, 'a> {
    elf: &'a Elf<'a>,
    layout: &'b Layout<'a>,
    inputs: &'b Inputs<'a>,
    objects: &'b [NamedObject<'a>],
    pieces: &'b Pieces<'a>,
    seen: &'b relocations::Seen,
    /// The addresses of the symbols that have no size, such as the script's. Sorted.
    labels: Vec<Address>,
    strays: Vec<(NodeId, Address)>,
    mentions: Vec<Mention>,
    edges: Edges,
    imports: HashMap<&'a [u8], NodeId>,
    overheads: Vec<(NodeId, SectionId, Size)>,
}

impl<'a> Builder<'_, 'a> {
    fn import(&mut self, name: &'a [u8]) -> NodeId {
        *self.imports.entry(name).or_insert_with(|| self.edges.add_node())
    }

    /// Adds an edge to the piece `to`, which holds `target`.
    fn refer(
        &mut self,
        from: NodeId,
        (to, target): (NodeId, Address),
        via: Via,
        site: Option<u32>,
    ) {
        let landing = self.offset_in_unnamed(to, target);
        self.edges.push(Edge { from, to, via, site, landing });
    }

    /// None unless `node` is a piece with no symbol, which may hold several objects.
    fn offset_in_unnamed(&self, node: NodeId, address: Address) -> Option<u32> {
        let piece = self.pieces.all.get(node.piece()?)?;
        let offset = (piece.content == Content::Unnamed).then(|| address - piece.range.start)?;
        offset.0.try_into().ok()
    }

    fn add_dynamic_references(&mut self) {
        for symbol in self.elf.dynamic_symbols() {
            match symbol.address.map(|address| self.pieces.node_at(address)) {
                Some(Some(node)) => self.edges.add_root(node, Root::Export),
                Some(None) => {}
                None => {
                    let import = self.import(symbol.name);
                    self.overheads.push((import, symbol.table, symbol.cost));
                }
            }
        }
        for table in self.elf.dynamic_relocations() {
            for relocation in table.relocations {
                // The initial values of thread-local variables have no address to trace.
                let holder = self.pieces.node_at(relocation.site);
                let from = holder.unwrap_or(NodeId::ORIGIN);
                let via = holder.map_or(Via::Root(Root::Untraceable), |_| Via::Address);
                self.overheads.push((from, table.table, table.entry_size));
                let to = match relocation.target {
                    RelocationTarget::Import(name) => Some(self.import(name)),
                    RelocationTarget::Symbol(address) => self.pieces.node_at(address),
                    RelocationTarget::Address(address) => {
                        if holder.is_some() {
                            targets::note_stray(self, from, address);
                            targets::add_end_pointer(self, from, address, None);
                            targets::add_biased_pointer(self, from, address, Bias::Stored, None);
                        }
                        self.pieces.node_at(address)
                    }
                    RelocationTarget::InPlace => None,
                };
                let site = self.offset_in_unnamed(from, relocation.site);
                match (to, relocation.target) {
                    (Some(to), RelocationTarget::Address(target)) => {
                        self.refer(from, (to, target), via, site)
                    }
                    (Some(to), _) => self.edges.add_at(from, to, via, site),
                    (None, _) => {}
                }
            }
        }
    }
}
