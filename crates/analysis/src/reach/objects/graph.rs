//! The graph of a set of objects.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{
    Architecture, Binding, MarkKind, ObjectPlace, ObjectRelocation, ObjectSymbol, ObjectSymbolRole,
    Processor, Section, SectionId, Usage,
};
use size_check_linker::Script;

use super::is_unwind_index;
use super::selection::{self, Definitions};
use crate::inputs::{NamedObject, is_item, place_of};
use crate::names::sections::is_ordinary_input;
use crate::reach::always_kept::{always_kept, kept_symbol};
use crate::reach::digraph::{Digraph, Edges, NodeId};
use crate::reach::edits::Editor;
use crate::reach::image::{Keeps, words};
use crate::reach::{Root, Via};

const ENTRY_POINTS: [&str; 4] = ["main", "_start", "Reset_Handler", "Reset"];

pub(super) struct ObjectGraph<'o> {
    pub spans: Vec<Span<'o>>,
    pub digraph: Digraph,
    pub undefined: BTreeMap<&'o [u8], Undefined>,
}

/// A function or a variable with the bytes up to the next, or the bytes ahead of the first.
pub(super) struct Span<'o> {
    pub object: usize,
    pub section: &'o Section<'o>,
    offsets: Range<u64>,
    /// Those at its start, the best name first.
    pub symbols: Vec<&'o ObjectSymbol<'o>>,
}

pub(super) struct Undefined {
    pub node: NodeId,
    pub users: Vec<NodeId>,
}

impl Span<'_> {
    pub fn size(&self) -> Size {
        let whole = Size(self.offsets.end - self.offsets.start);
        self.symbols
            .first()
            .map(|symbol| symbol.size)
            .filter(|size| !size.is_zero())
            .map_or(whole, |size| size.min(whole))
    }
}

impl<'o> ObjectGraph<'o> {
    pub fn new(
        objects: &'o [NamedObject<'o>],
        script: &'o Script,
        editor: &Editor,
    ) -> Result<Self, Box<Architecture>> {
        let mut entries: HashSet<&[u8]> = ENTRY_POINTS.map(str::as_bytes).into();
        entries.extend(script.entry.iter().map(|entry| entry.text.as_bytes()));
        let is_linked = selection::linked(objects, &entries);
        let definitions = selection::definitions(objects, &is_linked);
        let (mut spans, mut by_section) = (Vec::new(), BTreeMap::new());
        for (index, named) in objects.iter().enumerate().filter(|&(index, _)| is_linked[index]) {
            let duplicates = selection::duplicates(index, named, &definitions);
            cut(index, named, &duplicates, &mut spans, &mut by_section);
        }

        let mut linker = Linker {
            edges: Edges::between(spans.len()),
            spans: &spans,
            by_section: &by_section,
            definitions: &definitions,
            section_hubs: HashMap::new(),
            has_section_anchors: false,
            undefined: BTreeMap::new(),
        };
        for (index, named) in objects.iter().enumerate().filter(|&(index, _)| is_linked[index]) {
            let object = &named.object;
            linker.add_object(index, named, object.processor().ok_or(object.architecture)?);
        }
        linker.add_roots(objects, script, editor, &entries);
        let Linker { edges, undefined, .. } = linker;
        Ok(Self { digraph: edges.finish(), undefined, spans })
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Span<'o>)> {
        self.spans.iter().enumerate().map(|(index, span)| (NodeId::of_piece(index), span))
    }
}

/// Each section's spans, by its object and its index there.
type BySection = BTreeMap<(usize, SectionId), Range<usize>>;

/// Cuts each section of an object into spans, at its functions and variables.
fn cut<'o>(
    object: usize,
    named: &'o NamedObject<'o>,
    duplicates: &HashSet<SectionId>,
    spans: &mut Vec<Span<'o>>,
    by_section: &mut BySection,
) {
    let mut symbols: Vec<_> =
        named.placed_symbols().filter(|(_, it)| !it.name.starts_with(b".L")).collect();
    symbols.sort_by_key(|&(place, symbol)| (place, std::cmp::Reverse(symbol.size), symbol.binding));
    let takes_part = |section: &&Section| {
        section.allocated
            && !section.size().is_zero()
            && !duplicates.contains(&section.id)
            && !is_unwind_index(&section.name)
    };
    for section in named.object.sections.iter().filter(takes_part) {
        let size = section.size().0;
        let position = |offset| symbols.partition_point(|&(place, _)| place < (section.id, offset));
        let first = spans.len();
        spans.push(Span { object, section, offsets: 0..size, symbols: Vec::new() });
        for &((_, offset), symbol) in &symbols[position(0)..position(size)] {
            let last = spans.len() - 1;
            if spans[last].offsets.start == offset {
                spans[last].symbols.push(symbol);
            } else {
                spans[last].offsets.end = offset;
                spans.push(Span { object, section, offsets: offset..size, symbols: vec![symbol] });
            }
        }
        by_section.insert((object, section.id), first..spans.len());
    }
}

/// Resolves the relocations of the linked objects into edges.
struct Linker<'l, 'o> {
    edges: Edges,
    spans: &'l [Span<'o>],
    by_section: &'l BySection,
    definitions: &'l Definitions<'o>,
    has_section_anchors: bool,
    /// By a section's first span.
    section_hubs: HashMap<usize, NodeId>,
    undefined: BTreeMap<&'o [u8], Undefined>,
}

impl<'o> Linker<'_, 'o> {
    fn node_at(&self, object: usize, (section, offset): (SectionId, u64)) -> Option<NodeId> {
        let indices = self.by_section.get(&(object, section))?;
        let after =
            self.spans[indices.clone()].partition_point(|span| span.offsets.start <= offset);
        Some(NodeId::of_piece(indices.start + after - 1))
    }

    fn add_object(&mut self, index: usize, named: &'o NamedObject<'o>, processor: &dyn Processor) {
        let object = &named.object;
        self.has_section_anchors = object.architecture.has_section_anchors;
        let mut relocations = object.relocations.clone();
        relocations.sort_by_key(|relocation| (relocation.section, relocation.offset));
        let mut marks: Vec<_> = (object.symbols.iter())
            .filter_map(|symbol| match symbol.role {
                ObjectSymbolRole::Mark(kind) => Some((place_of(symbol)?, kind)),
                _ => None,
            })
            .collect();
        marks.sort_unstable();

        let own = self.by_section.range((index, SectionId(0))..(index + 1, SectionId(0)));
        for (_, indices) in own {
            self.edges.tie(indices.clone().map(NodeId::of_piece), Via::Section);
            for span in indices.clone().filter(|&span| self.spans[span].section.executable) {
                self.add_code(span, processor, &marks, &mut relocations);
            }
        }
        for members in &object.groups {
            let nodes: Vec<_> =
                members.iter().filter_map(|&id| self.node_at(index, (id, 0))).collect();
            self.edges.tie(nodes.into_iter(), Via::Group);
        }
        for relocation in &relocations {
            let symbol = &object.symbols[relocation.symbol];
            if !is_unwind_index(&object.sections[relocation.section.0].name) {
                if let Some(from) = self.node_at(index, (relocation.section, relocation.offset)) {
                    self.add_reference(index, from, symbol, relocation);
                }
            } else if place_of(symbol)
                .and_then(|(id, _)| object.sections.get(id.0))
                .is_none_or(|s| !s.executable)
            {
                // Exception tables and personality routines count as used, even those of an unused
                // function.
                self.add_reference(index, NodeId::ORIGIN, symbol, relocation);
            }
        }
    }

    /// Adds the references that have no relocation, and corrects the distances of those that do.
    fn add_code(
        &mut self,
        index: usize,
        processor: &dyn Processor,
        marks: &[((SectionId, u64), MarkKind)],
        relocations: &mut [ObjectRelocation],
    ) {
        let Span { object, section, ref offsets, .. } = self.spans[index];
        let position = |offset| marks.partition_point(|&(place, _)| place < (section.id, offset));
        let changes = marks[position(offsets.start)..position(offsets.end)].iter();
        let mut starts = vec![(offsets.start, MarkKind::Code)];
        starts.extend(changes.map(|&((_, offset), kind)| (offset, kind)));
        starts.push((offsets.end, MarkKind::Data));
        let parts = starts.windows(2).filter(|pair| pair[0].1 != MarkKind::Data).map(|pair| {
            let [start, end] =
                [pair[0].0, pair[1].0].map(|offset| section.run.start + Size(offset));
            (Address::new(pair[0].0), section.contents_at(AddressRange { start, end }))
        });
        let code = processor.references(&parts.collect::<Vec<_>>(), &|_| None);

        let from = NodeId::of_piece(index);
        for reference in &code.references {
            let (site, target) = (reference.site.value(), reference.target.value());
            let next = relocations.partition_point(|r| (r.section, r.offset) < (section.id, site));
            let own_relocation = relocations.get_mut(next).filter(|relocation| {
                relocation.section == section.id
                    && processor.is_relocated_at(reference, relocation.offset)
            });
            match (own_relocation, reference.usage) {
                (Some(relocation), Usage::Access) => {
                    let immediate = target.wrapping_sub(relocation.offset).wrapping_sub(4);
                    relocation.distance =
                        relocation.distance.map(|d| d.wrapping_add_unsigned(immediate));
                }
                (None, Usage::Branch | Usage::Literal | Usage::Relative)
                    if target < section.size().0 =>
                {
                    let to = self.node_at(object, (section.id, target));
                    to.inspect(|&to| self.edges.add(from, to, Via::Call));
                }
                _ => {}
            }
        }
        if code.falls_through && offsets.end < section.size().0 {
            self.edges.add(from, NodeId::of_piece(index + 1), Via::Call);
        }
    }

    fn add_reference(
        &mut self,
        object: usize,
        from: NodeId,
        symbol: &'o ObjectSymbol<'o>,
        relocation: &ObjectRelocation,
    ) {
        let (object, symbol) = match self.definitions.get(symbol.name) {
            Some(&definition) if symbol.binding != Binding::Local => definition,
            _ => (object, symbol),
        };
        if symbol.place == ObjectPlace::Undefined && symbol.binding == Binding::Global {
            let undefined = self.undefined.entry(symbol.name);
            let undefined = undefined
                .or_insert_with(|| Undefined { node: self.edges.add_node(), users: Vec::new() });
            if undefined.users.last() != Some(&from) {
                undefined.users.push(from);
            }
            return self.edges.add(from, undefined.node, Via::Address);
        }
        let Some((section, offset)) = place_of(symbol) else { return };
        let Some(indices) = self.by_section.get(&(object, section)) else { return };
        let target = &self.spans[indices.start].section;
        let offset = match symbol.role {
            _ if is_item(symbol) && !symbol.name.starts_with(b".L") => Some(offset),
            // It may be a section anchor, which serves the whole section.
            _ if self.has_section_anchors && !target.executable => None,
            _ if symbol.binding != Binding::Local => Some(offset),
            _ => relocation.distance.and_then(|distance| offset.checked_add_signed(distance)),
        };
        // A local label inside a function is a case of that function's own jump table. An edge from
        // the table would keep the function for as long as any constant beside it is used. The cold
        // part of a function may have no other way in, so it keeps its edge.
        let is_from_data = from.piece().is_some_and(|span| !self.spans[span].section.executable);
        let span = offset.and_then(|offset| self.node_at(object, (section, offset))?.piece());
        let is_entry = span.map(|span| &self.spans[span]).is_some_and(|span| {
            span.symbols.is_empty() || offset.is_some_and(|at| at - span.offsets.start <= 1)
        });
        let is_label = symbol.role == ObjectSymbolRole::Other && symbol.binding == Binding::Local;
        let is_cold = target.name.starts_with(".text.unlikely");
        if is_from_data && target.executable && is_label && !is_entry && !is_cold {
            return;
        }
        let to = span.map(NodeId::of_piece).unwrap_or_else(|| {
            let hub = self.section_hubs.entry(indices.start);
            *hub.or_insert_with(|| self.edges.add_hub(indices.clone().map(NodeId::of_piece)))
        });
        self.edges.add(from, to, Via::Address);
    }

    fn add_roots(
        &mut self,
        objects: &[NamedObject],
        script: &Script,
        editor: &Editor,
        entries: &HashSet<&[u8]>,
    ) {
        let keeps = Keeps::of(script);
        for (index, span) in self.spans.iter().enumerate() {
            let (named, name) = (&objects[span.object], &*span.section.name);
            let file = named.origin();
            let is_kept = keeps.cover(name, file)
                || (!span.section.is_nobits() && editor.role(name, file).is_some());
            let is_presumed = !script.has_sections && !is_ordinary_input(name);
            if is_kept || is_presumed || span.section.retained || always_kept(name).is_some() {
                self.edges.add_root(NodeId::of_piece(index), Root::Keep);
            }
        }
        // With no entry point the objects are a library, and any program may use what they export.
        let is_library = !entries.iter().any(|entry| self.definitions.contains_key(entry));
        let requested = words(script);
        for (name, &(object, symbol)) in self.definitions {
            if (is_library
                || entries.contains(name)
                || requested.contains(name)
                || kept_symbol(name).is_some())
                && let Some(node) = place_of(symbol).and_then(|place| self.node_at(object, place))
            {
                self.edges.add_root(node, Root::Entry);
            }
        }
    }
}
