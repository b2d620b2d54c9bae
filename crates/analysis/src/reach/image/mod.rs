//! The graph of a linked image.

mod cutter;
mod groups;
mod inputs;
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
use std::thread;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Architecture, Compilation, Elf, RelocationTarget, SectionId};
use size_check_linker::{InputFile, LinkOptions, MapFile};

use super::digraph::{Digraph, Edges, NodeId};
use super::{NamedObject, Root, Via};
use crate::layout::Layout;
pub(super) use inputs::{Input, Inputs};
pub(super) use keep::{Keeps, words};
pub(super) use pieces::{Content, Piece, Pieces};
pub(super) use ranges::stem;
pub(super) use roots::knows_script;
use targets::Bias;
pub(super) use targets::around_stray;

pub struct Graph<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) map: Option<&'a MapFile<'a>>,
    pub(super) inputs: Inputs<'a>,
    pub(super) pieces: Pieces<'a>,
    pub(super) digraph: Digraph,
    /// What a shared library provides, by its name without a version.
    pub(super) imports: HashMap<&'a [u8], NodeId>,
    /// The bytes in the loader's tables that are there for a node.
    pub(super) overheads: Vec<(NodeId, SectionId, Size)>,
    /// The values that may be an address with an offset folded in, and the node that holds each.
    pub(super) strays: Vec<(NodeId, Address)>,
    pub(super) compilations: Vec<Compilation>,
    /// Each range of code with its index in `compilations`. Sorted.
    compiled_ranges: Vec<(AddressRange, usize)>,
}

#[derive(Debug)]
pub enum GraphError {
    Unsupported(Architecture),
    Stripped,
    Damaged(size_check_elf::Error),
    /// The map is from another link: it lacks this section, or has it elsewhere or in another size.
    OtherLink(String),
}

impl<'a> Graph<'a> {
    /// `objects` are any that went into the link. They show relocations, `retain` and groups.
    pub fn new(
        layout: &'a Layout<'a>,
        map: Option<&'a MapFile<'a>>,
        objects: &[NamedObject],
        options: &LinkOptions,
    ) -> Result<Self, GraphError> {
        let elf = layout.elf;
        let processor = elf.processor().ok_or(GraphError::Unsupported(elf.architecture))?;
        if elf.is_stripped() {
            return Err(GraphError::Stripped);
        }
        if elf.sections_overlap() {
            return Err(GraphError::Damaged(size_check_elf::Error::SectionsOverlap));
        }
        let cut = || {
            let inputs = map.map(|map| Inputs::new(elf, map)).transpose()?.unwrap_or_default();
            let tables = unwind::Tables::read(elf, &inputs);
            Ok((Pieces::new(elf, processor, &inputs, tables.cuts()), inputs, tables))
        };
        let (cut, (marks, compilations)) = side_by_side(cut, || (elf.marks(), elf.compilations()));
        let (pieces, inputs, tables) = cut?;
        let mut compiled_ranges: Vec<_> = (compilations.iter().enumerate())
            .flat_map(|(index, unit)| unit.ranges.iter().map(move |&range| (range, index)))
            // What the linker dropped may have kept an offset from 0, and so lie in real flash.
            .filter(|(range, _)| {
                pieces.at(range.start).is_some_and(|(_, it)| it.range.start == range.start)
            })
            .collect();
        compiled_ranges.sort_unstable_by_key(|&(range, index)| (range.start.value(), index));
        compiled_ranges.dedup_by_key(|(range, _)| range.start);

        let seen = relocations::Seen::new(&inputs, objects);
        let labels = elf.symbols().filter(|symbol| symbol.size.is_zero());
        let mut labels: Vec<_> = labels.map(|symbol| symbol.address).collect();
        labels.sort_unstable();
        let mut builder = Builder {
            elf,
            seen: &seen,
            labels,
            strays: Vec::new(),
            pieces: &pieces,
            edges: Edges::between(pieces.all.len()),
            imports: HashMap::new(),
            overheads: Vec::new(),
        };
        roots::add(&mut builder, layout, map, &inputs, objects);
        references::add(&mut builder, layout, processor, &marks, &inputs, map.is_some());
        builder.add_dynamic_references();
        tables.add_edges(&mut builder, layout);
        relocations::add(&mut builder, &inputs, objects);
        roots::doubt_requested(&mut builder, &inputs, options);
        groups::add(&mut builder, objects);
        if map.is_some() {
            sharing::tie_inputs(&mut builder, &inputs);
        } else {
            roots::presume_unnamed(&mut builder);
            sharing::tie_inferred(&mut builder, &marks, &compiled_ranges);
        }
        let Builder { edges, imports, overheads, mut strays, .. } = builder;
        // The toolchain's own code refers to no table of the project's.
        let input_of = |node: NodeId| Some(&inputs.all[pieces.all.get(node.piece()?)?.input?]);
        strays.retain(|&(node, _)| input_of(node).is_some_and(|input| !input.is_prebuilt));
        let digraph = edges.finish();
        Ok(Self {
            layout,
            map,
            inputs,
            pieces,
            digraph,
            imports,
            overheads,
            strays,
            compilations,
            compiled_ranges,
        })
    }

    pub(super) fn piece(&self, node: NodeId) -> Option<&Piece<'a>> {
        self.pieces.all.get(node.piece()?)
    }

    pub(super) fn input_of(&self, piece: &Piece) -> Option<&Input<'a>> {
        Some(&self.inputs.all[piece.input?])
    }

    /// The unit that each object was compiled from.
    pub(super) fn units_by_object(&self) -> HashMap<&'a InputFile<'a>, &Compilation> {
        let object_of = |unit| self.input_of(self.pieces.at(self.start_of(unit)?)?.1)?.file;
        self.compilations.iter().filter_map(|unit| Some((object_of(unit)?, unit))).collect()
    }

    /// The address of some code of `unit`'s own.
    pub(super) fn start_of(&self, unit: &Compilation) -> Option<Address> {
        // A unit also describes the inline functions of which another's copy was kept.
        let is_own =
            |&start: &Address| self.compilation_at(start).is_some_and(|it| std::ptr::eq(it, unit));
        unit.ranges.iter().map(|range| range.start).find(is_own)
    }

    pub(super) fn compilation_at(&self, address: Address) -> Option<&Compilation> {
        let after = self.compiled_ranges.partition_point(|(range, _)| range.start <= address);
        let &(range, index) = self.compiled_ranges[..after].last()?;
        range.contains(address).then(|| &self.compilations[index])
    }
}

/// Runs `second` on another thread, if one can be had.
fn side_by_side<A, B: Send>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, &second);
        let first = first();
        match worker.map(|worker| worker.join()) {
            Ok(Ok(second)) => (first, second),
            Ok(Err(panic)) => std::panic::resume_unwind(panic),
            Err(_) => (first, second()),
        }
    })
}

struct Builder<'b, 'a> {
    elf: &'a Elf<'a>,
    pieces: &'b Pieces<'a>,
    seen: &'b relocations::Seen,
    /// The addresses of the symbols that have no size, such as the script's. Sorted.
    labels: Vec<Address>,
    strays: Vec<(NodeId, Address)>,
    edges: Edges,
    imports: HashMap<&'a [u8], NodeId>,
    overheads: Vec<(NodeId, SectionId, Size)>,
}

impl<'a> Builder<'_, 'a> {
    fn import(&mut self, name: &'a [u8]) -> NodeId {
        *self.imports.entry(name).or_insert_with(|| self.edges.add_node())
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
                to.inspect(|&to| self.edges.add(from, to, via));
            }
        }
    }
}
