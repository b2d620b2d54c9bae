//! Gives every byte of every allocated section exactly one owner.
//!
//! Symbols go first. What they leave is split by the map's input sections, and named by what it
//! looks like. A file comes from the most exact source that has one: the DWARF definition, the
//! map's object, the DWARF unit's code ranges, the symbol table's unit.
//!
//! Inlined code is then charged to its author, and a constant with no name to what refers to it.
//! Code that the linker folded counts towards one of its names.

mod constants;
mod copies;
mod crates;
mod doubt;
mod inlined;
mod marks;
mod objects;
mod owner;
mod source_root;
mod sources;
mod stripped;
mod symbols;
mod tasks;
mod units;
mod unnamed;
mod unwind;

use std::sync::Arc;

use size_check_base::{Address, AddressRange, FastMap, FastSet};
use size_check_elf::{DebugInfo, SectionId, Symbol, SymbolPlace};

use super::Inlines;
use crate::inputs::{Input, Inputs};
use crate::layout::{Layout, Placed};
use crate::names::symbols::is_veneer;
use crate::names::{is_language_crate, is_toolchain_file};
pub use doubt::Doubt;
use objects::{Object, Objects};
pub use owner::{Charge, Content, Maker, Owner};
pub use source_root::SourceRoot;
use sources::Sources;
pub(crate) use sources::root_as_built;
pub(crate) use sources::stem;
pub use stripped::Stripped;
use symbols::Claim;

pub struct Attribution {
    pub evidence: Evidence,
    /// Those outside the toolchain's units, if it was made to the depth of files from DWARF.
    pub(crate) inlines: Option<Inlines>,
    /// Whether it was made to the depth of files.
    has_files: bool,
    /// The files that DWARF names.
    source_files: FastSet<Arc<str>>,
    /// Whether any of those is not the toolchain's.
    has_own_sources: bool,
    /// The functions that GCC also named `.LTHUNK` and a number, lowest first in each section.
    thunk_targets: FastMap<SectionId, Vec<AddressRange>>,
    /// For each of [`Layout::placed`], pieces that tile its run range.
    sections: Vec<(SectionId, Vec<OwnedRange>)>,
}

/// What an attribution was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    pub symbols: bool,
    pub dwarf: bool,
    pub map: bool,
}

/// How much is read. DWARF takes most of the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Symbols,
    Files,
}

#[derive(Clone, Debug)]
pub struct OwnedRange {
    pub range: AddressRange,
    pub owner: Owner,
    pub maker: Maker,
}

impl Attribution {
    /// Fails only on damaged DWARF.
    pub fn new(
        layout: &Layout,
        inputs: &Inputs,
        project: &SourceRoot,
        depth: Depth,
    ) -> Result<Self, size_check_elf::Error> {
        let (elf, no_info) = (layout.elf, DebugInfo::default());
        let mut claims = symbols::claims(layout, inputs, depth);
        let has_namesakes =
            claims.iter().flatten().any(|it| it.renamed_by_lto || tasks::is_unnamed(it));
        let info = match depth {
            Depth::Files if elf.has_dwarf() => elf.debug_info()?,
            // Symbols need it only to tell namesakes apart, so damage is no error.
            Depth::Symbols if has_namesakes => elf.debug_info().unwrap_or(&no_info),
            _ => &no_info,
        };
        tasks::name(elf, info, &mut claims);
        let sources = Sources::new(elf, info, project, &claims);
        let objects = Objects::new(layout, inputs, &sources, &claims);

        let sections = layout.placed.iter().zip(&claims).map(|(placed, claims)| {
            (placed.section.id, pieces(placed, claims, inputs, &objects, &sources))
        });
        let mut attribution = Self {
            sections: sections.collect(),
            thunk_targets: layout.placed.iter().zip(&claims).filter_map(thunk_targets).collect(),
            inlines: None,
            has_files: depth == Depth::Files,
            has_own_sources: sources.has_own_files,
            source_files: sources.files,
            evidence: Evidence {
                symbols: !elf.is_stripped(),
                dwarf: !info.units.is_empty(),
                map: inputs.has_map(),
            },
        };
        if depth == Depth::Files {
            unwind::charge_to_functions(elf, &mut attribution);
        }
        if depth == Depth::Files && elf.has_dwarf() {
            let inlines = Inlines::outside_toolchain(elf, project)?;
            attribution.source_files.extend(inlines.paths().cloned());
            inlined::charge(layout, &inlines, &sources::overlaid(&claims), &mut attribution);
            attribution.inlines = Some(inlines);
        }
        constants::charge(layout, &claims, inputs, &objects, &mut attribution);
        if attribution.evidence.dwarf {
            copies::tell_apart(&claims, &mut attribution);
        }
        Ok(attribution)
    }

    /// Lowest first. Empty for a section that is not allocated.
    pub fn pieces(&self, section: SectionId) -> &[OwnedRange] {
        self.position(section).map_or(&[], |index| &self.sections[index].1)
    }

    pub fn owner_at(&self, section: SectionId, address: Address) -> Option<&Owner> {
        Some(&self.piece_at(section, address)?.owner)
    }

    pub(crate) fn piece_at(&self, section: SectionId, address: Address) -> Option<&OwnedRange> {
        let pieces = self.pieces(section);
        let piece = pieces.get(pieces.partition_point(|piece| piece.range.end <= address))?;
        piece.range.contains(address).then_some(piece)
    }

    /// Whether `symbol` is the project's own, and not the toolchain's or a dependency's.
    pub fn is_own(&self, symbol: &Symbol) -> bool {
        let SymbolPlace::Section(section) = symbol.place else { return false };
        let Some(owner) = self.owner_at(section, symbol.address) else { return false };
        let is_foreign_library = |name: &str| is_language_crate(name) || is_toolchain_file(name);
        // A crate from a registry has its version in its folder's name.
        let is_released = |file: &str| {
            let version = file.split_once('/').and_then(|(folder, _)| folder.rsplit_once('-'));
            version.is_some_and(|(_, it)| {
                it.split('.').filter_map(|n| n.parse::<u32>().ok()).count() == 3
            })
        };
        !owner.library.as_deref().is_some_and(is_foreign_library)
            && match owner.file.as_deref() {
                Some(file) => !is_toolchain_file(file) && !is_released(file),
                None if owner.library.is_some() => true,
                None => {
                    let is_reserved =
                        symbol.name_starts_with("_") && !symbol.name_starts_with("_Z");
                    !self.evidence.dwarf && !is_reserved
                }
            }
    }

    /// Whether a baseline of format 1 has these bytes as unnamed, though they have a symbol.
    pub(super) fn was_unnamed(&self, section: SectionId, range: AddressRange) -> bool {
        let all = self.thunk_targets.get(&section).map_or(&[][..], Vec::as_slice);
        let next = all.get(all.partition_point(|it| it.end <= range.start));
        next.is_some_and(|it| it.contains(range.start))
    }

    fn position(&self, section: SectionId) -> Option<usize> {
        self.sections.binary_search_by_key(&section, |(id, _)| *id).ok()
    }
}

fn pieces<'m>(
    placed: &Placed,
    claims: &[Claim],
    inputs: &'m Inputs,
    objects: &Objects<'m>,
    sources: &Sources,
) -> Vec<OwnedRange> {
    let mut pieces = Vec::with_capacity(claims.len() + 1);
    for claim in claims {
        let input = inputs.at(placed.section.id, claim.range.start);
        let object = objects.of(input);
        let defined = sources.definition(claim, object.and_then(|object| object.file.as_deref()));
        let file = (defined.and_then(|defined| defined.file.clone()))
            .or_else(|| object?.file.clone())
            .or_else(|| sources.unit_at(claim.start).cloned())
            .or_else(|| Some(sources.path_of_unit(claim.unit.as_ref()?)));
        let library = (defined.and_then(|defined| defined.rust_crate.clone()))
            .or_else(|| claim.rust_crate.clone())
            .or_else(|| object?.library.clone());
        let owner = Owner { content: claim.content.clone(), file, library, charge: None };
        let maker = match &claim.content {
            Content::Symbol(name) if is_veneer(name.0.as_bytes()) => Maker::Linker,
            _ => maker_of(input, object),
        };
        pieces.push(OwnedRange { range: claim.range, owner, maker });
    }
    for mut gap in placed.section.run.without(claims.iter().map(|claim| claim.range)) {
        while !gap.is_empty() {
            let (input, edge) = inputs.locate(placed.section.id, gap.start);
            let input = input.map(|index| &inputs.all[index]);
            let range = AddressRange { end: edge.map_or(gap.end, |it| it.min(gap.end)), ..gap };
            gap.start = range.end;
            let content = unnamed::content(placed, range, input, inputs.has_map());
            let object = objects.of(input);
            let maker = match unnamed::is_linkers(placed, &content, input, inputs.has_map()) {
                true => Maker::Linker,
                false => maker_of(input, object),
            };
            let owner = match object {
                _ if content == Content::Padding && input.is_none() => Owner::nobody(content),
                Some(object) => Owner {
                    file: object.file.clone(),
                    library: object.library.clone(),
                    ..Owner::nobody(content)
                },
                None => {
                    Owner { file: sources.unit_at(range.start).cloned(), ..Owner::nobody(content) }
                }
            };
            pieces.push(OwnedRange { range, owner, maker });
        }
    }
    pieces.sort_by_key(|piece| piece.range.start);
    pieces
}

fn thunk_targets(
    (placed, claims): (&Placed, &Vec<Claim>),
) -> Option<(SectionId, Vec<AddressRange>)> {
    let ranges: Vec<_> = claims.iter().filter(|it| it.has_thunk_label).map(|it| it.range).collect();
    (!ranges.is_empty()).then_some((placed.section.id, ranges))
}

fn maker_of(input: Option<&Input>, object: Option<&Object>) -> Maker {
    match input.zip(object) {
        Some((_, object)) if object.is_from_lto => Maker::Lto,
        // Every `.rlib` counts as prebuilt, though most are the project's dependencies.
        Some((input, object)) if input.is_prebuilt && object.has_one_source => Maker::Toolchain,
        _ => Maker::Project,
    }
}
