//! The functions and variables that an ELF holds and its symbol table does not name.
//!
//! `-x`, for the linker or for `strip`, drops the local symbols and keeps the others, so the ELF
//! does not look stripped. What they named is now a gap between symbols. DWARF may name it still.

use std::collections::HashSet;
use std::sync::Arc;

use size_check_base::{AddressRange, Size};
use size_check_elf::{
    Binding, Elf, Section, SectionId, SectionType, Symbol, SymbolKind, SymbolPlace,
};

use crate::layout::{Layout, Role};
use crate::names::Names;
use crate::names::symbols::is_veneer;

/// Bytes that are, or may be, a function or a variable with no symbol.
pub struct Stripped {
    pub section: SectionId,
    /// Up to whatever comes next, so perhaps too long.
    pub range: AddressRange,
    /// None where it could have any name.
    pub name: Option<Arc<str>>,
}

struct Gap<'a> {
    section: &'a Section<'a>,
    range: AddressRange,
    is_before_function: bool,
}

impl Stripped {
    /// Empty for an ELF that has all its symbols.
    pub fn find(layout: &Layout) -> Vec<Self> {
        let elf = layout.elf;
        let is_placed = |symbol: &Symbol| matches!(symbol.place, SymbolPlace::Section(_));
        let mut symbols: Vec<_> = elf.symbols().filter(is_placed).collect();
        symbols.sort_unstable_by_key(|symbol| (symbol.address, symbol.size));
        let holders = layout.placed.iter().filter(|placed| {
            !matches!(placed.role, Role::Stack | Role::Heap) && holds_symbols(placed.section)
        });
        let gaps: Vec<_> = holders.flat_map(|placed| gaps(placed.section, &symbols)).collect();
        let lost_locals = !gaps.is_empty() && lost_locals(elf, &symbols, &gaps);
        // Strings and other constants have no symbol in any ELF, so they prompt no search.
        let suspect_gaps = || gaps.iter().filter(|gap| gap.needs_symbol());
        if !lost_locals && suspect_gaps().next().is_none() {
            return Vec::new();
        }

        let info = elf.debug_info().ok();
        let mut definitions: Vec<_> = info.iter().flat_map(|it| &it.definitions).collect();
        // DWARF does not say which section an address is in. Those of a section that is not loaded,
        // such as defmt's, count from 0, and so seem to lie in the gaps of flash at 0.
        let is_unloaded = |it: &&Symbol| match it.place {
            SymbolPlace::Section(id) => elf.sections.get(id.0).is_some_and(|it| !it.allocated),
            _ => false,
        };
        let elsewhere =
            symbols.iter().filter(|it| it.kind == SymbolKind::Object).filter(is_unloaded);
        let elsewhere: HashSet<_> = elsewhere.map(|it| (it.address, it.name())).collect();
        definitions.retain(|it| {
            !elsewhere.contains(&(it.address, it.name.as_deref().unwrap_or("").into()))
        });
        definitions.sort_by_key(|it| (it.address, it.name.is_none()));
        definitions.dedup_by_key(|it| it.address);
        let inside = |range: AddressRange| {
            let from = |address| definitions.partition_point(|it| it.address < address);
            &definitions[from(range.start)..from(range.end)]
        };
        // DWARF lists every static only if all the code has it, and in full: `-g1` has no types.
        let mut functions = symbols.iter().filter(|it| {
            it.kind == SymbolKind::Function && !it.size.is_zero() && !is_veneer(it.name_bytes())
        });
        let is_complete = info.is_some_and(|it| it.has_types)
            && functions.all(|it| !inside(it.range()).is_empty())
            && suspect_gaps().all(|gap| {
                let end = inside(gap.range).first().map_or(gap.range.end, |it| it.address);
                !Gap { range: AddressRange { end, ..gap.range }, ..*gap }.needs_symbol()
            });

        let mut found = Vec::new();
        for &Gap { section: &Section { id: section, .. }, range, .. } in &gaps {
            let mut end = range.end;
            for definition in inside(range).iter().rev() {
                let range = AddressRange { start: definition.address, end };
                if definition.name.is_some() || (lost_locals && definition.has_partial_name) {
                    found.push(Self { section, range, name: definition.name.clone() });
                }
                end = range.start;
            }
            if lost_locals && !is_complete {
                found.push(Self { section, range, name: None });
            }
        }
        found
    }

    pub fn names(&self) -> Option<Names<'_>> {
        Some(Names::new(self.name.as_deref()?.into()))
    }
}

impl Gap<'_> {
    /// Whether it lies where a compiler gives everything a symbol, and is more than padding.
    fn needs_symbol(&self) -> bool {
        let Self { section, range, .. } = *self;
        let padding = range.end.natural_alignment().min(section.alignment.max(Size(8)));
        match section.writable && !section.executable {
            true => range.size() >= padding,
            false => self.is_before_function && !range.is_empty() && !is_filler(section, range),
        }
    }
}

/// Whether what the section holds normally has symbols. The linker's and the unwinder's tables
/// never do.
fn holds_symbols(section: &Section) -> bool {
    const TABLES: &[&str] =
        &[".eh_frame", ".gcc_except", ".ARM.ex", ".sframe", ".got", ".plt", ".iplt", ".interp"];
    matches!(section.kind, SectionType::PROGBITS | SectionType::NOBITS)
        && !section.thread_local
        && !TABLES.iter().any(|name| section.name.starts_with(name))
}

/// `symbols` are sorted. A routine of no stated size runs up to the next symbol.
fn gaps<'a>(section: &'a Section<'a>, symbols: &[Symbol]) -> Vec<Gap<'a>> {
    let ahead = &symbols[symbols.partition_point(|it| it.address < section.run.start)..];
    let inside = ahead.iter().take_while(|it| it.address < section.run.end);
    let inside = inside.filter(|it| it.place == SymbolPlace::Section(section.id));
    let named = inside.filter(|it| !it.size.is_zero() || it.kind == SymbolKind::Function);
    let (mut gaps, mut reached, mut is_open) = (Vec::new(), section.run.start, false);
    for next in named.map(Some).chain([None]) {
        let range =
            AddressRange { start: reached, end: next.map_or(section.run.end, |it| it.address) };
        if range.start < range.end && !is_open && !is_filler(section, range) {
            let is_before_function = next.is_some_and(|it| it.kind == SymbolKind::Function);
            gaps.push(Gap { section, range, is_before_function });
        }
        if let Some(symbol) = next {
            is_open = symbol.size.is_zero() && symbol.address >= reached;
            reached = reached.max(symbol.range().end);
        }
    }
    gaps
}

/// Whether `range` is what linkers and assemblers put between functions: zeros, traps and no-ops.
fn is_filler(section: &Section, range: AddressRange) -> bool {
    const BYTES: &[u8] = b"\x00\xff\xd4\xbf\xc0\x46\xcc\x90\x66\x2e\x0f\x1f\x40\x44\x80\x84";
    section.executable && section.contents_at(range).iter().all(|byte| BYTES.contains(byte))
}

/// Tells an ELF that lost its local symbols from one that never had a static.
fn lost_locals(elf: &Elf, symbols: &[Symbol], gaps: &[Gap]) -> bool {
    let is_global_function =
        |it: &&Symbol| it.kind == SymbolKind::Function && it.binding != Binding::Local;
    let functions: HashSet<_> =
        symbols.iter().filter(is_global_function).map(|it| it.address).collect();
    // The linker adds locals of its own even under `-x`: veneers, their marks, and hidden globals.
    let has_kept_one = elf.symbols_with_units().any(|(symbol, unit)| {
        unit.is_some_and(|unit| !unit.name().is_empty())
            || (symbol.is_assembler_mark() && functions.contains(&symbol.address))
    });
    // `strip -g` drops the files' names and keeps the statics; `strip -x` does the opposite.
    let has_static = symbols.iter().any(|it| {
        it.binding == Binding::Local
            && !it.is_hidden
            && !it.size.is_zero()
            && !is_veneer(it.name_bytes())
    });
    !has_kept_one
        && (elf.architecture.always_has_marks
            || gaps.iter().any(|gap| gap.is_before_function)
            || !(has_static || elf.unit_names().any(|name| !name.is_empty())))
}
