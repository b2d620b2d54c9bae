//! The pieces that are kept although nothing may refer to them.

use std::collections::HashSet;

use size_check_base::{AddressRange, Size};
use size_check_elf::{Binding, Linker, SectionType, Symbol, SymbolKind};
use size_check_linker::LinkOptions;

use super::targets::can_refer;
use super::{Builder, Content, Keeps, Piece, keep, ranges};
use crate::inputs::{Input, NamedObject, Origin};
use crate::layout::Layout;
use crate::names::file_name;
use crate::names::sections::{
    describes_all_code, is_any_of, is_ordinary_input, names_ordinary_contents,
};
use crate::reach::always_kept::{always_kept, kept_symbol};
use crate::reach::digraph::NodeId;
use crate::reach::{Root, Via};

pub(super) fn add(builder: &mut Builder) {
    let Builder { layout, inputs, objects, pieces, .. } = *builder;
    let mut add_range = |range, root, accepts: &dyn Fn(&Piece) -> bool| {
        let within = pieces.within(range).filter(|(_, piece)| accepts(piece));
        within.for_each(|(node, _)| builder.edges.add_root(node, root));
    };
    add_range(AddressRange::new(layout.elf.entry, Size(1)), Root::Entry, &|_| true);
    for function in layout.elf.loader_hooks() {
        add_range(AddressRange::new(function, Size(1)), Root::Initializer, &|_| true);
    }
    if let Some(table) = layout.vector_table() {
        add_range(table.range(), Root::VectorTable, &|_| true);
    }
    let tables = ranges::tables(layout);
    let joined = |is_automatic| {
        let alike = tables.iter().filter(|table| table.is_automatic == is_automatic);
        AddressRange::joined(alike.map(|table| table.range), Size::ZERO)
    };
    joined(true).into_iter().for_each(|range| add_range(range, Root::Range, &|_| true));
    let is_entry = |piece: &Piece| {
        piece.content != Content::Function
            && piece.input.is_none_or(|input| !is_catch_all(&inputs.all[input]))
    };
    joined(false).into_iter().for_each(|range| add_range(range, Root::Range, &is_entry));
    if !inputs.has_map() {
        let kept = layout.placed.iter().flat_map(|placed| keep::kept_stretches(layout.elf, placed));
        let is_not_unwind = |piece: &Piece| piece.content != Content::UnwindRecord;
        let kept = AddressRange::joined(kept.filter(|range| !range.is_empty()), Size::ZERO);
        kept.into_iter().for_each(|range| add_range(range, Root::Keep, &is_not_unwind));
    }
    for index in pieces.untraceable.iter().cloned().flatten() {
        builder.edges.add_root(NodeId::of_piece(index), Root::Untraceable);
    }

    add_described(builder);

    let rules = Rules {
        keeps: Keeps::of(layout.script),
        knows_script: knows_script(layout),
        vector_sections: layout.conventions.names(|row| row.vector_sections).collect(),
        retained: objects.iter().flat_map(NamedObject::retained_sections).collect(),
    };
    add_sections(builder, &rules);
    add_symbols(builder);
    doubt_unseen_objects(builder);
}

/// Keeps what is pointed to from a section that has KEEP and is not loaded, such as a table for a
/// tool on the host.
fn add_described(builder: &mut Builder) {
    let Builder { elf, layout, pieces, .. } = *builder;
    let kept: HashSet<_> = keep::sections_with_keep(layout.script).collect();
    let sections = elf.sections.iter().filter(|section| {
        !section.allocated && kept.contains(&*section.name) && !describes_all_code(&section.name)
    });
    let words = sections.flat_map(|it| it.contents.chunks_exact(elf.pointer_size().0 as usize));
    for value in words.filter_map(|word| elf.pointer(word)) {
        if let Some((node, piece)) = pieces.at(value)
            && can_refer(builder, piece, value)
        {
            builder.edges.add_root(node, Root::Keep);
        }
    }
}

/// Whether the script's KEEP statements are known. A hosted link has the default ones.
pub fn knows_script(layout: &Layout) -> bool {
    layout.is_hosted || layout.has_whole_script()
}

/// Whether the input holds whatever its file defines, so that it is no entry of a table.
fn is_catch_all(input: &Input) -> bool {
    matches!(input.name(), ".text" | ".rodata" | ".data" | ".bss") || input.holds_merged_strings()
}

/// What makes an input section a root.
struct Rules<'r> {
    keeps: Keeps<'r>,
    knows_script: bool,
    vector_sections: Vec<&'r str>,
    retained: HashSet<&'r str>,
}

impl Rules<'_> {
    fn by_name(&self, section: &str) -> Option<Root> {
        let is_vectors = || is_any_of(section, &self.vector_sections);
        always_kept(section).or_else(|| is_vectors().then_some(Root::VectorTable))
    }

    fn for_input(&self, input: &Input) -> Option<Root> {
        let is_ordinary = is_ordinary_input(input.name());
        (if is_ordinary { None } else { self.by_name(input.name()) })
            .or_else(|| self.keeps.cover(input.name(), input.origin()).then_some(Root::Keep))
            .or_else(|| self.retained.contains(input.name()).then_some(Root::Retained))
            .or_else(|| (!self.knows_script && !is_ordinary).then_some(Root::Presumed))
    }
}

fn add_sections(builder: &mut Builder, rules: &Rules) {
    let (pieces, inputs, has_map) = (builder.pieces, builder.inputs, builder.inputs.has_map());
    let by_input: Vec<_> = inputs.all.iter().map(|input| rules.for_input(input)).collect();
    let code = pieces.sections.iter().map(|(section, _)| section).filter(|s| s.executable);
    let main_code = code.max_by_key(|section| section.size()).map(|section| section.id);
    // Without a map, a symbol is taken to have the section that the compiler names after it.
    let mut prefixes = vec![".text.", ".rodata.", ".data.", ".bss."];
    prefixes.retain(|prefix| !has_map && rules.keeps.may_cover(prefix));
    for (section, indices) in &pieces.sections {
        let has_own_name = !names_ordinary_contents(&section.name) && Some(section.id) != main_code;
        let by_section = match section.kind {
            kind if kind.is_function_array() => Some(Root::Initializer),
            SectionType::NOTE => Some(Root::Runtime),
            _ if has_map => None,
            _ => (always_kept(&section.name))
                .or((has_own_name && !rules.knows_script).then_some(Root::Presumed)),
        };
        for index in indices.clone() {
            let piece = &pieces.all[index];
            let by_map = match piece.input {
                Some(input) => by_input[input],
                // Bytes in no input section come from the script itself, as with `LONG(0)`.
                None => (has_map && piece.content == Content::Unnamed).then_some(Root::Keep),
            };
            let by_symbol_name = || {
                let symbol = piece.symbol?;
                let is_kept = prefixes.iter().any(|prefix| {
                    rules.keeps.cover(&format!("{prefix}{}", symbol.name()), Origin::default())
                });
                is_kept.then_some(Root::Keep)
            };
            // A linker takes unwind records with their functions, whatever KEEP says.
            if piece.content != Content::UnwindRecord
                && let Some(root) = by_section.or(by_map).or_else(by_symbol_name)
            {
                builder.edges.add_root(NodeId::of_piece(index), root);
            }
        }
    }
}

fn add_symbols(builder: &mut Builder) {
    let (layout, map, objects) = (builder.layout, &builder.inputs.map, builder.objects);
    let mut requested = keep::words(layout.script);
    requested.extend(map.iter().flat_map(|map| map.requested_symbols()));
    requested.extend(map.iter().flat_map(|map| map.defsym_operands()));

    let retained: HashSet<_> = objects.iter().flat_map(NamedObject::retained_symbols).collect();
    let vector_symbols: Vec<_> = layout.conventions.names(|row| row.vector_symbols).collect();
    // The script's words include the labels that it defines, and those keep nothing.
    let is_defined_by_object =
        |symbol: &&Symbol| symbol.kind != SymbolKind::Untyped || !symbol.size.is_zero();
    for symbol in builder.pieces.symbols.iter().filter(is_defined_by_object) {
        let name = symbol.name_bytes();
        let is_requested = || symbol.binding != Binding::Local && requested.contains(name);
        let is_vectors = || {
            layout.vector_table().is_none()
                && vector_symbols.iter().any(|known| symbol.is_named(known))
        };
        let root = (kept_symbol(name))
            .or_else(|| retained.contains(name).then_some(Root::Retained))
            .or_else(|| is_requested().then_some(Root::Requested))
            .or_else(|| is_vectors().then_some(Root::VectorTable));
        if let Some(root) = root
            && let Some(node) = builder.pieces.node_of(symbol)
        {
            builder.edges.add_root(node, root);
        }
    }
}

/// Marks what may have the `retain` attribute, which only its object shows. lld also flags the
/// output section. Under GNU ld the only sign is an unusual section name, as glibc has them.
fn doubt_unseen_objects(builder: &mut Builder) {
    let seen: HashSet<_> = builder.objects.iter().map(|it| file_name(&it.path)).collect();
    for (node, piece) in builder.pieces.nodes() {
        let Some(input) = piece.input.map(|input| &builder.inputs.all[input]) else { continue };
        let has_own_name = builder.elf.linker == Linker::Gnu && !is_ordinary_input(input.name());
        if (has_own_name || piece.section.retained)
            && input.file().is_some()
            && !seen.contains(file_name(input.origin().path()))
            && (!is_ordinary_input(input.name()) || !input.is_prebuilt)
        {
            builder.edges.add_root(node, Root::PerhapsRetained);
        }
    }
}

/// Without a map: unnamed bytes that nothing refers to may be there for a KEEP, so they count as
/// used.
pub(super) fn presume_unnamed(builder: &mut Builder) {
    let referenced = builder.edges.referenced();
    for (node, piece) in builder.pieces.nodes() {
        if piece.content == Content::Unnamed && !referenced[node.index()] {
            builder.edges.add_root(node, Root::Presumed);
        }
    }
}

/// Marks what `-u` and similar options may keep. The image does not record those, but a build file
/// may show them.
pub(super) fn doubt_requested(builder: &mut Builder, options: &LinkOptions) {
    let Builder { inputs, pieces, .. } = *builder;
    for symbol in pieces.symbols.iter().filter(|it| it.binding != Binding::Local) {
        if options.may_keep(symbol.name_bytes())
            && let Some(node) = pieces.node_of(symbol)
        {
            builder.edges.add_root(node, Root::PerhapsRequested);
        }
    }
    // lld's map does not say why it took a library's member. If nothing refers to it, `-u` did.
    let member = |node: NodeId| {
        let input = &inputs.all[pieces.all.get(node.piece()?)?.input?];
        input.file().filter(|file| input.is_prebuilt && file.archive().is_some())
    };
    if builder.elf.linker == Linker::Lld {
        let from_outside = builder.edges.iter().filter(|it| {
            it.via != Via::Member && it.via != Via::Nearby && member(it.from) != member(it.to)
        });
        let wanted: HashSet<_> = from_outside.filter_map(|edge| member(edge.to)).collect();
        for (node, piece) in pieces.nodes() {
            if piece.symbol.is_some_and(|symbol| symbol.binding != Binding::Local)
                && member(node).is_some_and(|file| !wanted.contains(file))
            {
                builder.edges.add_root(node, Root::PerhapsRequested);
            }
        }
    }
}
