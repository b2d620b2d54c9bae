//! Gives every byte of every allocated section exactly one owner.
//!
//! Symbols go first. What they leave is split by the map's input sections, and named by what it
//! looks like. A file comes from the most exact source that has one: the DWARF definition, the
//! map's object, the DWARF unit's code ranges, the symbol table's unit.
//!
//! Inlined code counts towards the function that it was inlined into, and code that the linker
//! folded towards one of its names.

mod marks;
mod objects;
mod source_root;
mod sources;
mod stripped;
mod symbols;
mod units;
mod unnamed;
mod unwind;

use std::collections::HashSet;
use std::sync::Arc;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{DebugInfo, SectionId, Symbol, SymbolPlace};

use crate::inputs::Inputs;
use crate::layout::{Layout, Placed};
use crate::names::{StableName, is_toolchain_file};
use objects::Objects;
pub use source_root::SourceRoot;
use sources::Sources;
pub(crate) use sources::stem;
pub use stripped::Stripped;
use symbols::Claim;

pub struct Attribution {
    pub evidence: Evidence,
    /// What the map gives to LTO's objects, which no longer tell the archives that they came from.
    pub merged_by_lto: Size,
    /// The files that DWARF names.
    source_files: HashSet<Arc<str>>,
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
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub content: Content,
    /// A source file, from the project's folder where it lies inside that; or else an object.
    pub file: Option<Arc<str>>,
    /// A Rust crate or a static archive.
    pub library: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Content {
    Symbol(StableName),
    /// Code or data that no symbol covers.
    Unnamed,
    Strings,
    Constants,
    Unwind,
    /// Room that the script sets aside inside a section.
    Reserved,
    Padding,
    /// Between sections, and more than their alignment asks for.
    Gap,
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
        let claims = symbols::claims(layout, inputs, depth);
        let has_namesakes = claims.iter().flatten().any(|claim| claim.renamed_by_lto);
        let info = match depth {
            Depth::Files if elf.has_dwarf() => elf.debug_info()?,
            // Symbols need it only to tell statics of one name apart, so damage is no error.
            Depth::Symbols if has_namesakes => elf.debug_info().unwrap_or(&no_info),
            _ => &no_info,
        };
        let sources = Sources::new(elf, info, project, &claims);
        let objects = Objects::new(layout, inputs, &sources, &claims);

        let sections = layout.placed.iter().zip(&claims).map(|(placed, claims)| {
            (placed.section.id, pieces(placed, claims, inputs, &objects, &sources))
        });
        let merged =
            inputs.all.iter().filter(|it| objects.of(Some(it)).is_some_and(|it| it.is_from_lto));
        let mut attribution = Self {
            sections: sections.collect(),
            merged_by_lto: merged.map(|input| input.range.size()).sum(),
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
        Ok(attribution)
    }

    /// Lowest first. Empty for a section that is not allocated.
    pub fn pieces(&self, section: SectionId) -> &[OwnedRange] {
        self.position(section).map_or(&[], |index| &self.sections[index].1)
    }

    pub fn owner_at(&self, section: SectionId, address: Address) -> Option<&Owner> {
        let pieces = self.pieces(section);
        let piece = pieces.get(pieces.partition_point(|piece| piece.range.end <= address))?;
        piece.range.contains(address).then_some(&piece.owner)
    }

    /// Whether `symbol` is the project's own, and not the toolchain's or a dependency's.
    pub fn is_own(&self, symbol: &Symbol) -> bool {
        let SymbolPlace::Section(section) = symbol.place else { return false };
        let Some(owner) = self.owner_at(section, symbol.address) else { return false };
        let is_foreign_library = |name: &str| {
            ["core", "alloc", "std", "compiler_builtins"].contains(&name) || is_toolchain_file(name)
        };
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

    /// The bytes of symbols with no file; or, beside DWARF's paths, with an object or a bare name.
    pub fn without_path(&self) -> Size {
        let has_path = |file| !self.evidence.dwarf || self.source_files.contains(file);
        let pieces = self.sections.iter().flat_map(|(_, pieces)| pieces);
        let pathless = pieces.filter(|OwnedRange { owner, .. }| {
            matches!(owner.content, Content::Symbol(_))
                && !owner.file.as_ref().is_some_and(has_path)
        });
        pathless.map(|piece| piece.range.size()).sum()
    }

    fn position(&self, section: SectionId) -> Option<usize> {
        self.sections.binary_search_by_key(&section, |(id, _)| *id).ok()
    }
}

impl Owner {
    pub(crate) fn nobody(content: Content) -> Self {
        Self { content, file: None, library: None }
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
        let object = objects.of(inputs.at(placed.section.id, claim.range.start));
        let defined = sources.definition(claim, object.and_then(|object| object.file.as_deref()));
        let file = (defined.and_then(|defined| defined.file.clone()))
            .or_else(|| object?.file.clone())
            .or_else(|| sources.unit_at(claim.start).cloned())
            .or_else(|| Some(sources.path_of_unit(claim.unit.as_ref()?)));
        let library = (defined.and_then(|defined| defined.rust_crate.clone()))
            .or_else(|| claim.rust_crate.clone())
            .or_else(|| object?.library.clone());
        let owner = Owner { content: claim.content.clone(), file, library };
        pieces.push(OwnedRange { range: claim.range, owner });
    }
    for mut gap in placed.section.run.without(claims.iter().map(|claim| claim.range)) {
        while !gap.is_empty() {
            let (input, edge) = inputs.locate(placed.section.id, gap.start);
            let input = input.map(|index| &inputs.all[index]);
            let range = AddressRange { end: edge.map_or(gap.end, |it| it.min(gap.end)), ..gap };
            gap.start = range.end;
            let content = unnamed::content(placed, range, input, inputs.has_map());
            let owner = match objects.of(input) {
                _ if content == Content::Padding && input.is_none() => Owner::nobody(content),
                Some(object) => {
                    Owner { content, file: object.file.clone(), library: object.library.clone() }
                }
                None => {
                    Owner { file: sources.unit_at(range.start).cloned(), ..Owner::nobody(content) }
                }
            };
            pieces.push(OwnedRange { range, owner });
        }
    }
    pieces.sort_by_key(|piece| piece.range.start);
    pieces
}
