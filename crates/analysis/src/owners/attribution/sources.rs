//! What DWARF says of an address, with paths as the user knows them.

use std::sync::Arc;

use size_check_base::{Address, AddressRange, FastMap, FastSet};
use size_check_elf::{DebugInfo, Definition, Elf, SymbolKind};

use super::SourceRoot;
use super::symbols::Claim;
use crate::inputs::UnitRanges;
use crate::names::{file_name, is_language_source};

pub(super) struct Sources {
    project: SourceRoot,
    /// Every file that defines something, or is a unit.
    pub files: FastSet<Arc<str>>,
    /// Whether any of those is not the toolchain's.
    pub has_own_files: bool,
    /// By address.
    definitions: Vec<Definition>,
    /// Those at an address where several members of an overlay each have a symbol, by address.
    rivals: Vec<Definition>,
    unit_files: Vec<Option<Arc<str>>>,
    /// By file name; None where several paths end in it.
    unit_paths: FastMap<String, Option<Arc<str>>>,
    /// By the symbol table's name for the unit, where DWARF describes one of its symbols.
    matched_units: FastMap<Arc<str>, Arc<str>>,
    unit_ranges: UnitRanges,
}

impl Sources {
    pub fn new(elf: &Elf, info: &DebugInfo, project: &SourceRoot, claims: &[Vec<Claim>]) -> Self {
        let mut definitions = info.definitions.clone();
        // Several units may describe one template; the first is the copy that was kept.
        definitions.sort_by_key(|definition| (definition.address, definition.file.is_none()));
        let mut starts: Vec<_> = claims.iter().flatten().map(|claim| claim.start).collect();
        starts.sort_unstable();
        let overlaid = overlaid(claims);
        let is_overlaid = |range| overlaid.iter().any(|shared| shared.overlap(range).is_some());
        let is_rival = |&mut Definition { address, .. }: &mut Definition| {
            overlaid.iter().any(|shared| shared.contains(address))
                && starts.get(starts.partition_point(|&it| it < address) + 1) == Some(&address)
        };
        let mut rivals: Vec<_> = definitions.extract_if(.., is_rival).collect();
        definitions.dedup_by_key(|definition| definition.address);

        let project = root_as_built(elf, info, project);
        let mut known: FastMap<Arc<str>, Arc<str>> = FastMap::default();
        let mut shown = |path: &Option<Arc<str>>| {
            let entry = known.entry(path.clone()?);
            Some(entry.or_insert_with_key(|path| project.show(path).into()).clone())
        };
        for definition in definitions.iter_mut().chain(&mut rivals) {
            definition.file = shown(&definition.file);
        }
        let unit_files: Vec<_> = info.units.iter().map(|unit| shown(&unit.source)).collect();
        let mut unit_paths = FastMap::default();
        for path in unit_files.iter().flatten() {
            let known = unit_paths.entry(file_name(path).to_owned()).or_insert(Some(path.clone()));
            known.take_if(|known| known != path);
        }

        let unit_ranges = UnitRanges::new(info.units.iter().map(|unit| &unit.ranges), |range| {
            starts.binary_search(&range.start).is_ok() && !is_overlaid(range)
        });
        let mut sources = Self {
            project,
            has_own_files: known.keys().any(|path| !is_language_source(path)),
            files: known.into_values().collect(),
            definitions,
            rivals,
            unit_files,
            unit_paths,
            matched_units: FastMap::default(),
            unit_ranges,
        };
        if !info.units.is_empty() {
            sources.match_units(claims);
        }
        sources
    }

    /// Tells which `util.c` of the symbol table is which of DWARF's.
    fn match_units(&mut self, claims: &[Vec<Claim>]) {
        let mut matched = FastMap::default();
        for claim in claims.iter().flatten() {
            if let Some(name) = &claim.unit
                && !matched.contains_key(name)
                && let Some(path) = self.unit_of_symbol(claim, None)
                && stem(path) == stem(name)
            {
                matched.insert(name.clone(), path.clone());
            }
        }
        // A path that is taken is not that of a namesake, which was compiled without DWARF.
        for path in matched.values() {
            self.unit_paths.remove(file_name(path));
        }
        self.matched_units = matched;
    }

    /// In an overlay, it is the one from a unit named as the symbol's own, or as its `object`.
    pub fn definition(&self, claim: &Claim, object: Option<&str>) -> Option<&Definition> {
        find(&self.definitions, claim.start).or_else(|| {
            let name = claim.unit.as_deref().or(object)?;
            let first = self.rivals.partition_point(|rival| rival.address < claim.start);
            let here = self.rivals[first..].iter().take_while(|it| it.address == claim.start);
            let unit = |rival: &Definition| self.unit_files[rival.unit].as_deref();
            let mut alike = here.filter(|rival| unit(rival).map(stem) == Some(stem(name)));
            alike.next().filter(|first| alike.all(|other| other.unit == first.unit))
        })
    }

    /// The source file of the unit whose code holds `address`.
    pub fn unit_at(&self, address: Address) -> Option<&Arc<str>> {
        self.unit_files[self.unit_ranges.unit_at(address)?].as_ref()
    }

    /// The source file of the unit that a symbol was compiled in, whichever header defines it.
    pub fn unit_of_symbol(&self, claim: &Claim, object: Option<&str>) -> Option<&Arc<str>> {
        match self.definition(claim, object) {
            Some(definition) => self.unit_files[definition.unit].as_ref(),
            None => self.unit_at(claim.start),
        }
    }

    /// The symbol table's name for a unit, with its folder if DWARF has it.
    pub fn path_of_unit(&self, name: &Arc<str>) -> Arc<str> {
        let bare = name.rsplit_once(" #").map_or(&**name, |(bare, _)| bare);
        let by_name = || self.unit_paths.get(file_name(bare))?.as_ref();
        self.matched_units.get(name).or_else(by_name).unwrap_or(name).clone()
    }

    pub fn shown(&self, path: &str) -> Arc<str> {
        self.project.show(path).into()
    }
}

/// What a source and its object have in common: `uart` of `src/uart.S` and `libhal.a(uart.o)`.
pub(crate) fn stem(path: &str) -> &str {
    let name = path.rsplit(['/', '(']).next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

/// The addresses that several sections' symbols share, of which DWARF does not say which it means.
pub(super) fn overlaid(claims: &[Vec<Claim>]) -> Vec<AddressRange> {
    let spans = claims.iter().filter_map(|claims| {
        Some(AddressRange { start: claims.first()?.range.start, end: claims.last()?.range.end })
    });
    let mut spans: Vec<_> = spans.collect();
    spans.sort_unstable();
    let mut reached = Address::new(0);
    let shared = spans.into_iter().filter_map(|span| {
        let end = reached.min(span.end);
        reached = reached.max(span.end);
        (span.start < end).then_some(AddressRange { end, ..span })
    });
    shared.collect()
}

fn find(definitions: &[Definition], address: Address) -> Option<&Definition> {
    let index = definitions.binary_search_by_key(&address, |definition| definition.address);
    definitions.get(index.ok()?)
}

/// Where `project` lay when the image was built. `main` is the one function that is surely the
/// project's own; failing that, the entry point.
pub fn root_as_built(elf: &Elf, info: &DebugInfo, project: &SourceRoot) -> SourceRoot {
    let defined_at = |address| {
        let mut here = info.definitions.iter().filter(|it| it.address == address);
        here.find_map(|it| Some(project.as_built(&info.units[it.unit].folder, it.file.as_ref()?)))
    };
    let from_main = || {
        info.definitions.first()?;
        let main = elf.symbols().find(|s| s.kind == SymbolKind::Function && s.is_named("main"));
        let entry = elf.architecture.code_address(elf.entry);
        main.map(|main| main.address).into_iter().chain([entry]).find_map(defined_at)
    };
    from_main().unwrap_or_else(|| project.clone())
}
