//! The edges from a function, through its unwind records, to personality routines and to the type
//! information that its handlers catch.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{
    Binding, Elf, FrameRecord, FrameRecordKind, IndexEntry, Linker, Unwinding, caught_types, prel31,
};

use super::pieces::Cut;
use super::{Builder, Content, Keeps, Piece};
use crate::inputs::{Inputs, Origin};
use crate::reach::digraph::NodeId;
use crate::reach::{Root, Via};

/// An entry of the search table in `.eh_frame_hdr`.
const SEARCH_ENTRY: Size = Size(8);

pub(super) struct Tables {
    /// By the code that they cover.
    index: Vec<IndexEntry>,
    frames: Vec<FrameRecord>,
}

impl Tables {
    pub fn read(elf: &Elf, inputs: &Inputs) -> Self {
        let mut index: Vec<_> = elf.unwind_index().collect();
        // A script may put the index into another section, where only its two labels show it.
        if let [Some(start), Some(end)] = ["__exidx_start", "__exidx_end"].map(|n| elf.label(n))
            && let Some(section) = elf.loaded_section_at(start.address)
            && index.is_empty()
        {
            index =
                elf.index_entries(section, AddressRange { start: start.address, end: end.address });
        }
        index.sort_by_key(|entry| entry.code);

        let own_section = elf.section_named(".eh_frame").map(|section| section.run);
        let listed = inputs.all.iter().filter(|input| input.name() == ".eh_frame");
        let listed = AddressRange::joined(listed.map(|input| input.range), Size(8));
        let frames = own_section.map_or(listed, |range| vec![range]).into_iter();
        let frames = frames.filter_map(|range| {
            Some(elf.frame_records(elf.loaded_section_at(range.start)?, range))
        });
        Self { index, frames: frames.flatten().collect() }
    }

    pub fn cuts(&self) -> Vec<Cut> {
        let mut cuts = Vec::new();
        let mut record = |range: AddressRange, table: Option<Address>| {
            cuts.extend([(range.start, Content::UnwindRecord), (range.end, Content::Unnamed)]);
            cuts.extend(table.map(|table| (table, Content::ExceptionTable)));
        };
        for entry in &self.index {
            match entry.unwinding {
                Unwinding::Table(table) => record(entry.range, Some(table)),
                Unwinding::Impossible | Unwinding::Inline => record(entry.range, None),
            }
        }
        for frame in &self.frames {
            match frame.kind {
                FrameRecordKind::Function { exception_table, .. } => {
                    record(frame.range, exception_table)
                }
                FrameRecordKind::Common { .. } => record(frame.range, None),
            }
        }
        cuts
    }

    pub fn add_edges(&self, builder: &mut Builder) {
        self.add_index(builder);
        self.add_frames(builder);
        let pieces = builder.pieces;
        let routines =
            ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1", "__aeabi_unwind_cpp_pr2"];
        let address_of = |name| Some(pieces.symbols.iter().find(|it| it.is_named(name))?.address);
        let routines = routines.map(address_of);
        for entry in self.index.iter().filter(|entry| entry.unwinding == Unwinding::Inline) {
            routines[0].inspect(|&routine| link(builder, entry.range.start, routine));
        }
        for (node, table) in pieces.nodes().filter(|(_, p)| p.content == Content::ExceptionTable) {
            let targets = match builder.elf.architecture.has_unwind_index {
                true => arm_table_targets(builder, table, routines),
                false => caught_types(table.range.start, table.bytes()),
            };
            let starts = targets.into_iter().filter_map(|target| {
                pieces.at(target).filter(|(_, piece)| target - piece.range.start <= Size(1))
            });
            starts.for_each(|(to, _)| builder.edges.add(node, to, Via::Unwind));
        }
    }

    fn add_index(&self, builder: &mut Builder) {
        let pieces = builder.pieces;
        // With KEEP on `.ARM.exidx`, GNU ld keeps every function that had an entry. Equal entries
        // are merged, so it is not certain which functions those were.
        let is_kept = builder.elf.linker == Linker::Gnu
            && Keeps::of(builder.layout.script).cover(".ARM.exidx.text.f", Origin::default());
        for (position, entry) in self.index.iter().enumerate() {
            let Some(record) = pieces.node_at(entry.range.start) else { continue };
            let next = self.index.get(position + 1).map(|next| next.code);
            let covered = AddressRange {
                start: entry.code,
                end: next.unwrap_or(entry.code + Size(u64::MAX)),
            };
            // Linkers merge equal entries, so one may serve the functions that follow its own.
            let count = if matches!(entry.unwinding, Unwinding::Table(_)) { 1 } else { usize::MAX };
            let is_code = |(_, piece): &(_, &Piece)| {
                piece.content == Content::Function || piece.range.contains(entry.code)
            };
            for (function, _) in pieces.within(covered).take(count).filter(is_code) {
                builder.edges.add(function, record, Via::Unwind);
                if is_kept {
                    builder.edges.add(NodeId::ORIGIN, function, Via::Nearby);
                }
            }
            if let Unwinding::Table(table) = entry.unwinding {
                link(builder, entry.range.start, table);
            }
        }
    }

    fn add_frames(&self, builder: &mut Builder) {
        let pieces = builder.pieces;
        let search_table = builder.elf.section_named(".eh_frame_hdr").map(|section| section.id);
        // lld keeps what the records refer to, unless that is code or in a group.
        let is_lld = builder.elf.linker == Linker::Lld;
        let keep = |builder: &mut Builder, address| {
            let node = pieces.node_at(address).filter(|_| is_lld);
            node.inspect(|&node| builder.edges.add_root(node, Root::UnwindTable));
        };
        for frame in &self.frames {
            let start = frame.range.start;
            match frame.kind {
                FrameRecordKind::Common { personality: None } => {}
                FrameRecordKind::Common { personality: Some(personality) } => {
                    link(builder, start, personality);
                    keep(builder, personality);
                }
                FrameRecordKind::Function { code, common, exception_table } => {
                    link(builder, code, start);
                    link(builder, start, common);
                    let record = pieces.node_at(start).zip(search_table);
                    builder
                        .overheads
                        .extend(record.map(|(node, table)| (node, table, SEARCH_ENTRY)));
                    let symbol = pieces.at(code).and_then(|(_, function)| function.symbol);
                    if let Some(table) = exception_table {
                        link(builder, start, table);
                        if symbol.is_none_or(|symbol| symbol.binding != Binding::Weak) {
                            keep(builder, table);
                        }
                    }
                }
            }
        }
    }
}

fn link(builder: &mut Builder, from: Address, to: Address) {
    if let [Some(from), Some(to)] = [from, to].map(|address| builder.pieces.node_at(address)) {
        builder.edges.add(from, to, Via::Unwind);
    }
}

/// The personality routine of an entry of `.ARM.extab`, and all that its other words may lead to.
/// A type's word is relative on bare metal, and may be absolute or lead to the GOT elsewhere.
fn arm_table_targets(
    builder: &Builder,
    table: &Piece,
    routines: [Option<Address>; 3],
) -> Vec<Address> {
    let words = builder.elf.words(table.bytes()).enumerate();
    let targets = words.filter_map(|(index, word)| match (index, word) {
        (_, 0) => None,
        (0, 0x8000_0000..) => *routines.get((word >> 24 & 0xf) as usize)?,
        _ => Some(prel31(table.range.start + Size(index as u64 * 4), word)),
    });
    targets.collect()
}
