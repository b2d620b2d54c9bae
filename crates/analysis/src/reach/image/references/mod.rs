//! The edges that instructions and words of data give.
//!
//! Each piece is split into code and data. The decoder lists the addresses that the code holds, and
//! `meaning` decides what each one says. `data` takes every word that reads like an address for
//! one, and `offsets` does so for distances. A number may pass for an address, so there can be too
//! many edges. An address that is computed at run time is not seen.

mod data;
mod meaning;
mod offsets;

use std::collections::HashMap;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{
    Code, Mark, MarkKind, Processor, Reference, Relocation, RelocationTarget, Usage,
};

use super::targets::{
    Bias, add_aliased, add_arrays_indexed_from_end, add_biased_pointer, add_end_pointer, can_refer,
    note_stray,
};
use super::{Builder, Content, Mention, Piece, ranges};
use crate::names::symbols::{is_veneer, walks_clone_table};
use crate::reach::Via;
use crate::reach::digraph::NodeId;
use meaning::{Circumstances, Meaning};

/// With more variables than this in reach of an anchor, all of its section counts as reached.
const MOST_ANCHORED: usize = 16;

/// Below this, a value that equals an address is more likely a number.
const SMALL_NUMBERS_END: Address = Address::new(1 << 20);

pub(super) fn add(builder: &mut Builder, processor: &dyn Processor, marks: &[Mark]) {
    let Builder { elf, layout, inputs, pieces, .. } = *builder;
    let mut scanner = Scanner {
        processor,
        relocations: elf.emitted_relocations(),
        bounds: ranges::startup_bounds(layout),
        vectors: layout.vector_table().map(|table| table.range()),
        offset_bases: offsets::got_bases(elf, inputs),
        relative_tables: Vec::new(),
        clone_table: elf.label("__TMC_END__").map(|label| label.address),
        blocks: anchor_blocks(builder, marks),
        block_hubs: HashMap::new(),
        literals: Vec::new(),
        builder,
    };
    let mut data = Vec::new();
    for (section, indices) in &pieces.sections {
        let first_mark = |id| marks.partition_point(|mark| mark.section.0 < id);
        let mut marks = &marks[first_mark(section.id.0)..first_mark(section.id.0 + 1)];
        for index in indices.clone() {
            let (node, piece) = (NodeId::of_piece(index), &pieces.all[index]);
            while marks.get(1).is_some_and(|next| next.address <= piece.range.start) {
                marks = &marks[1..];
            }
            let parts = split(piece, marks);
            data.extend(
                parts.iter().filter(|part| part.is_data).map(|part| (node, piece, part.range)),
            );
            if let [Part { is_code: false, is_data: true, range }] = parts[..] {
                scanner.self_relative(node, piece, range);
            }
            let ranges = parts.iter().filter(|part| part.is_code).map(|part| part.range);
            let bytes: Vec<_> = ranges.map(|it| (it.start, section.contents_at(it))).collect();
            let mut runs_on = false;
            if !bytes.is_empty() {
                let code = processor.references(&bytes, &|address| elf.word_in(section, address));
                scanner.code(node, piece, &code);
                runs_on = code.falls_through && parts.last().is_some_and(|part| part.is_code);
            }
            scanner.relocated(node, piece);
            let next = pieces.all[..indices.end].get(index + 1);
            if let Some(next) = next.filter(|next| next.is_nested || runs_on) {
                scanner.run_on(node, piece, NodeId::of_piece(index + 1), next);
            }
        }
    }
    scanner.literals.sort_unstable();
    scanner.literals.dedup();
    data.into_iter().for_each(|(node, piece, range)| scanner.data(node, piece, range));
    scanner.follow_relative_tables();
}

/// A stretch of a piece. It is both code and data where nothing tells which.
struct Part {
    range: AddressRange,
    is_code: bool,
    is_data: bool,
}

/// Cuts `piece` into code and data at its mapping symbols. Only the first of `marks` may lie at or
/// below its start.
fn split(piece: &Piece, marks: &[Mark]) -> Vec<Part> {
    let mut parts = Vec::new();
    let whole = |is_code, is_data| Part { range: piece.range, is_code, is_data };
    match piece.content {
        _ if piece.section.is_nobits() => {}
        Content::Text | Content::UnwindRecord => {}
        Content::Variable | Content::ExceptionTable => parts.push(whole(false, true)),
        Content::Function | Content::Unnamed if !marks.is_empty() => {
            let after = usize::from(marks[0].address <= piece.range.start);
            let marks_code = |mark: &Mark| mark.kind == MarkKind::Code;
            // Some compilers do not mark data, so bytes outside a function count as data too.
            let is_function = piece.content == Content::Function;
            let mut is_code = marks[..after].last().map_or(is_function, marks_code);
            let mut start = piece.range.start;
            let inside = marks[after..].iter().take_while(|mark| mark.address < piece.range.end);
            let changes = inside.map(|mark| (mark.address, marks_code(mark)));
            for (end, next_is_code) in changes.chain([(piece.range.end, false)]) {
                let range = AddressRange { start, end };
                parts.push(Part { range, is_code, is_data: !is_code || !is_function });
                (start, is_code) = (end, next_is_code);
            }
        }
        Content::Function => parts.push(whole(true, false)),
        Content::Slot => parts.push(whole(piece.section.executable, !piece.section.executable)),
        Content::Unnamed => parts.push(whole(piece.section.executable, true)),
    }
    parts
}

/// For each piece, the stretch of pieces that one section anchor may serve: its input section, or
/// without a map what follows one mapping symbol.
fn anchor_blocks(builder: &Builder, marks: &[Mark]) -> Vec<std::ops::Range<usize>> {
    let is_marked = |piece: &Piece| {
        let key = (piece.section.id, piece.range.start);
        marks.binary_search_by_key(&key, |mark| (mark.section, mark.address)).is_ok()
    };
    let is_data = |piece: &Piece| matches!(piece.content, Content::Variable | Content::Unnamed);
    let belong_together = |last: &Piece, next: &Piece| {
        is_data(last)
            && is_data(next)
            && last.section.id == next.section.id
            && last.input == next.input
            && (builder.inputs.has_map() || !is_marked(next))
    };
    let mut blocks = Vec::with_capacity(builder.pieces.all.len());
    for block in builder.pieces.all.chunk_by(belong_together) {
        let indices = blocks.len()..blocks.len() + block.len();
        blocks.resize(indices.end, indices);
    }
    blocks
}

struct Scanner<'s, 'b, 'a> {
    builder: &'s mut Builder<'b, 'a>,
    processor: &'s dyn Processor,
    relocations: Vec<Relocation<'a>>,
    bounds: Vec<ranges::StartupBounds<'a>>,
    vectors: Option<AddressRange>,
    offset_bases: Vec<Address>,
    /// The addresses that code takes, at which a table of offsets may start.
    relative_tables: Vec<Address>,
    /// An empty table of `crtbegin.o`, whose address is also that of the next variable.
    clone_table: Option<Address>,
    /// For each piece, the pieces that share a section anchor with it.
    blocks: Vec<std::ops::Range<usize>>,
    /// By a block's first piece.
    block_hubs: HashMap<usize, NodeId>,
    /// The words that an instruction loads, and whose meaning it has already given.
    literals: Vec<u64>,
}

impl<'a> Scanner<'_, '_, 'a> {
    fn code(&mut self, from: NodeId, piece: &Piece, code: &Code) {
        let relocations = relocations_in(&self.relocations, piece.range);
        let has_relocations = !relocations.is_empty()
            && relocations.iter().all(|relocation| relocation.target != RelocationTarget::InPlace);
        let is_absolute = !self.builder.elf.is_position_independent;
        let has_address_operands = self.builder.elf.architecture.has_address_operands;
        let in_veneer = piece.name().is_some_and(is_veneer);
        let circumstances = Circumstances { has_relocations, in_veneer, ..Default::default() };
        let is_entry = piece.range.contains(self.builder.elf.entry);
        let takes = |address| {
            let is_value =
                |it: &Reference| matches!(it.usage, Usage::Value | Usage::Relative | Usage::Base);
            code.references.iter().any(|it| it.target == address && is_value(it))
        };
        let walked = ranges::labels_walked(&self.bounds, takes, is_entry);
        let clone_table = self.clone_table.filter(|_| piece.name().is_some_and(walks_clone_table));

        for (position, reference) in code.references.iter().enumerate() {
            let Reference { site, target, usage } = *reference;
            let offset = u32::try_from((site - piece.range.start).0).ok();
            if usage == Usage::Literal
                && code.references.get(position + 1).is_some_and(|value| value.site == site)
            {
                self.literals.push(target.value());
            }
            if usage == Usage::Relative && has_address_operands {
                self.relative_tables.push(target);
            }
            if usage == Usage::Literal || !piece.range.contains(target) {
                self.builder.mentions.push(Mention { from, reference: *reference });
            }
            if piece.range.contains(target) || Some(target) == clone_table {
                continue;
            }
            let is_bound = walked.iter().any(|&(at, _)| at == target);
            let is_only_bound = is_bound && is_only_bound(target, &walked, code);
            match Meaning::of(usage, Circumstances { is_bound, is_only_bound, ..circumstances }) {
                Meaning::Nothing => {}
                Meaning::Certain(via) => self.exact(from, target, via, offset),
                Meaning::PerhapsVariable => {
                    self.exact(from, target, Via::Nearby, offset);
                    add_end_pointer(self.builder, from, target, offset);
                }
                Meaning::Address => self.value(from, target, usage, code.reach, offset),
                Meaning::AddressOrOffset => {
                    if is_absolute {
                        self.value(from, target, usage, code.reach, offset);
                    }
                    self.offset_in_table(from, reference, offset);
                }
            }
        }
        if is_absolute && has_address_operands {
            add_arrays_indexed_from_end(self.builder, from, code);
        }
        if code.is_garbled && piece.content == Content::Function {
            self.unaligned(from, piece.section, piece.range);
        }
    }

    /// Adds the edge to whatever lies at `target`.
    fn exact(&mut self, from: NodeId, target: Address, via: Via, site: Option<u32>) {
        if let Some(to) = self.builder.pieces.node_at(target) {
            self.builder.refer(from, (to, target), via, site);
        }
    }

    /// Adds the edges of a value that may be an address: to what lies there, and to its neighbours.
    fn value(
        &mut self,
        from: NodeId,
        value: Address,
        usage: Usage,
        reach: [Size; 2],
        site: Option<u32>,
    ) {
        let hit = self.builder.pieces.at(value);
        if let Some((to, piece)) = hit {
            let is_certain = matches!(usage, Usage::Base | Usage::Relative);
            if is_certain || can_refer(self.builder, piece, value) {
                self.builder.refer(from, (to, value), Via::Address, site);
                self.anchored(from, to, value, reach, site);
            } else if value == piece.range.start && value >= SMALL_NUMBERS_END {
                // Code that copies a Thumb function clears the lowest bit of its address.
                self.builder.edges.add_at(from, to, Via::Nearby, site);
            }
        }
        if hit.is_none() {
            add_aliased(self.builder, from, value, site);
        }
        if usage != Usage::Base {
            note_stray(self.builder, from, value);
            add_end_pointer(self.builder, from, value, site);
            let bias = if usage == Usage::Indexed { Bias::Indexed } else { Bias::Folded };
            add_biased_pointer(self.builder, from, value, bias, site);
        }
    }

    /// GCC's section anchors and LLVM's merged globals reach several variables from one address.
    fn anchored(
        &mut self,
        from: NodeId,
        anchor: NodeId,
        value: Address,
        reach: [Size; 2],
        site: Option<u32>,
    ) {
        let Some(block) = anchor.piece().map(|index| self.blocks[index].clone()) else { return };
        if block.len() == 1 || reach == [Size::ZERO; 2] {
            return;
        }
        let pieces = &self.builder.pieces.all[block.clone()];
        let first = pieces.partition_point(|piece| piece.range.end <= value.back(reach[0]));
        let end = pieces.partition_point(|piece| piece.range.start <= value + reach[1]);
        // Only a map shows where the variables of one object end.
        let via = if self.builder.inputs.has_map() { Via::Pointer } else { Via::Beside };
        let edges = &mut self.builder.edges;
        if end - first <= MOST_ANCHORED {
            let nodes = (block.start + first..block.start + end).map(NodeId::of_piece);
            nodes.for_each(|node| edges.add_at(from, node, via, site));
        } else {
            let hub = self.block_hubs.entry(block.start);
            let hub = *hub.or_insert_with(|| edges.add_hub(block.map(NodeId::of_piece)));
            edges.add_at(from, hub, via, site);
        }
    }

    /// As `exact`, unless `value` lies where no pointer can lead, such as inside a function.
    fn guess(&mut self, from: NodeId, value: Address, via: Via, site: Option<u32>) {
        if let Some((to, piece)) = self.builder.pieces.at(value)
            && can_refer(self.builder, piece, value)
        {
            self.builder.refer(from, (to, value), via, site);
        }
    }

    /// Adds the edges that `--emit-relocs` left in the ELF.
    fn relocated(&mut self, from: NodeId, piece: &Piece) {
        if piece.content == Content::UnwindRecord {
            return;
        }
        for relocation in relocations_in(&self.relocations, piece.range) {
            if let RelocationTarget::Symbol(start) = relocation.target
                && let Some(to) = self.builder.pieces.node_at(start)
            {
                let site = self.builder.offset_in_unnamed(from, relocation.site);
                self.builder.edges.add_at(from, to, Via::Address, site);
            }
        }
    }

    /// Links code to the piece that it falls through into, and a variable to one nested in it.
    fn run_on(&mut self, from: NodeId, piece: &Piece, to: NodeId, next: &Piece) {
        if next.is_nested && piece.content != Content::Function {
            self.builder.edges.add(from, to, Via::Pointer);
            self.builder.edges.add(to, from, Via::Pointer);
        } else if next.input == piece.input && piece.content != Content::Slot {
            self.builder.edges.add(from, to, Via::Call);
        }
    }
}

/// Whether startup code loads `value` only as a bound of what it copies or clears. The first
/// variable has the same address, but a use of that would load it once more than there are labels.
fn is_only_bound(value: Address, labels: &[(Address, &str)], code: &Code) -> bool {
    let mut uses =
        code.references.iter().filter(|it| it.target == value && it.usage != Usage::Access);
    let labels = labels.iter().filter(|&&(address, _)| address == value);
    uses.nth(labels.count()).is_none()
}

fn relocations_in<'r, 'a>(all: &'r [Relocation<'a>], range: AddressRange) -> &'r [Relocation<'a>] {
    let first = |address| all.partition_point(|relocation| relocation.site < address);
    &all[first(range.start)..first(range.end)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_that_is_loaded_more_often_than_it_has_labels_is_also_a_variable() {
        let at = Address::new(0x2000_0010);
        let cases: [(&[&str], &[Usage], bool); 4] = [
            (&["_sdata"], &[Usage::Value, Usage::Access], true),
            (&["_sdata"], &[Usage::Value, Usage::Base], false),
            (&["_edata", "_sbss"], &[Usage::Value; 2], true),
            (&["_edata", "_sbss"], &[Usage::Value; 3], false),
        ];
        for (names, usages, expected) in cases {
            let labels: Vec<_> = names.iter().map(|&name| (at, name)).collect();
            let references =
                usages.iter().map(|&usage| Reference { site: Address::new(8), target: at, usage });
            let code = Code { references: references.collect(), ..Code::default() };
            assert_eq!(is_only_bound(at, &labels, &code), expected, "{names:?} {usages:?}");
        }
    }
}
