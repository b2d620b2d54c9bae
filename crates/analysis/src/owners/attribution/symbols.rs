//! The bytes that each symbol owns, with no byte owned twice.

use std::collections::HashSet;
use std::sync::Arc;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Binding, SegmentType, Symbol, SymbolKind, SymbolPlace};
use size_check_linker::Target;

use super::marks::Marks;
use super::units::{UnitName, Units};
use super::{Content, Depth};
use crate::inputs::{Inputs, alias_order};
use crate::layout::{Layout, Placed};
use crate::names::StableName;
use crate::names::symbols::is_veneer;

#[derive(Clone)]
pub(super) struct Claim {
    /// A symbol with another inside it has a claim on each side of that.
    pub range: AddressRange,
    /// The symbol's own address.
    pub start: Address,
    pub content: Content,
    pub kind: SymbolKind,
    /// Whether GCC also named it `.LTHUNK` and a number.
    pub has_thunk_label: bool,
    pub rust_crate: Option<Arc<str>>,
    /// The source file that the symbol table gives for a static.
    pub unit: Option<Arc<str>>,
    /// Whether it is a static that only DWARF can tell from another of its name.
    pub renamed_by_lto: bool,
}

struct Candidate<'a> {
    symbol: Symbol<'a>,
    unit: UnitName,
    has_thunk_label: bool,
}

/// For each of [`Layout::placed`], lowest first.
pub(super) fn claims(layout: &Layout, inputs: &Inputs, depth: Depth) -> Vec<Vec<Claim>> {
    let elf = layout.elf;
    let thread_block = elf.segments.iter().find(|segment| segment.kind == SegmentType::TLS);
    let assigned: HashSet<_> = (layout.script.assignments())
        .filter_map(|assignment| match &assignment.target {
            Target::Symbol(name) => Some(name.as_bytes()),
            Target::Dot => None,
        })
        .collect();

    let mut candidates: Vec<Vec<Candidate>> = layout.placed.iter().map(|_| Vec::new()).collect();
    let mut units = Units::default();
    let mut marks = Marks::default();
    for (mut symbol, unit) in elf.symbols_with_units() {
        let SymbolPlace::Section(id) = symbol.place else { continue };
        let Ok(index) = layout.placed.binary_search_by_key(&id, |placed| placed.section.id) else {
            continue;
        };
        if symbol.is_assembler_mark() {
            let name = units.name(unit);
            if depth == Depth::Files {
                marks.add((id, symbol.address), unit, name);
            }
            continue;
        }
        if let (SymbolKind::ThreadLocal, Some(block)) = (symbol.kind, thread_block) {
            symbol.address = block.run.start + Size(symbol.address.value());
        }
        let is_entry = symbol.address == elf.architecture.code_address(elf.entry);
        let only_marks = symbol.size.is_zero()
            && symbol.kind != SymbolKind::Function
            && (assigned.contains(symbol.name_bytes())
                || is_empty_variable(&symbol)
                || (symbol.binding == Binding::Local && symbol.name_bytes().ends_with(b"_end"))
                || (is_boundary(&symbol.name()) && !(is_entry && symbol.is_named("_start"))));
        if !only_marks && layout.placed[index].section.run.contains(symbol.address) {
            candidates[index].push(Candidate {
                symbol,
                unit: units.name(unit),
                has_thunk_label: false,
            });
        }
    }
    let sections = layout.placed.iter().zip(candidates);
    let sections = sections.map(|(placed, mut candidates)| {
        for Candidate { symbol, unit, .. } in &mut candidates {
            if !matches!(unit, UnitName::File(_))
                && let Some(file) = marks.unit_of(placed.section.id, symbol.range(), elf.linker)
            {
                *unit = UnitName::File(file);
            }
        }
        innermost(extents(placed, candidates, inputs))
    });
    sections.collect()
}

/// Assembly may leave out a variable's size, but a C++ or Rust compiler that gives 0 means it.
fn is_empty_variable(symbol: &Symbol) -> bool {
    symbol.kind != SymbolKind::Untyped
        && matches!(symbol.name_bytes(), [b'_', b'Z', ..] | [b'_', b'R', b'N', ..])
}

/// Whether a label is named as linkers and their scripts name the ends of things.
fn is_boundary(name: &str) -> bool {
    const WORDS: &[&str] =
        &["start", "end", "stop", "begin", "base", "limit", "top", "load", "source", "pointer"];
    const AREAS: &[&str] = &["text", "data", "bss", "rodata", "stack", "heap", "uninit", "zero"];
    // `objcopy -I binary` and `ld -b binary` give a file's bytes no other name.
    if name.starts_with("_binary_") && name.ends_with("_start") {
        return false;
    }
    let lower = name.to_ascii_lowercase();
    // The word stands alone, as in `__HeapBase`, or after an area; `_send` has none.
    let has_word = |word: &&str| {
        lower.match_indices(word).any(|(at, _)| {
            let before = &lower[..at];
            !before.ends_with(|last: char| last.is_ascii_alphabetic())
                || name.as_bytes()[at].is_ascii_uppercase()
                || AREAS.iter().chain(&["ram", "rom", "flash"]).any(|area| before.ends_with(area))
        })
    };
    let bare = lower.trim_matches('_');
    let area = bare.trim_start_matches("si").strip_prefix(['s', 'e']).unwrap_or(bare);
    (name.starts_with('_') || ["end", "etext", "edata"].contains(&bare))
        && (WORDS.iter().any(has_word)
            || AREAS.iter().any(|known| area == *known || bare == *known))
}

/// One claim for each set of aliases, by start and then from the longest. They may overlap.
fn extents(placed: &Placed, mut candidates: Vec<Candidate>, inputs: &Inputs) -> Vec<Claim> {
    candidates.sort_by(|Candidate { symbol: a, .. }, Candidate { symbol: b, .. }| {
        a.address.cmp(&b.address).then_with(|| alias_order(a, b))
    });
    candidates.dedup_by(|next, kept| {
        let (alias, first) = (next.symbol, kept.symbol);
        let is_same = alias.address == first.address && alias.size == first.size;
        // GCC gives a method that a thunk leads to a second name, which says nothing.
        if is_same && first.name_starts_with(".LTHUNK") {
            (kept.symbol, kept.has_thunk_label) = (alias, true);
        }
        is_same || (alias.address == first.address && alias.size.is_zero())
    });

    let section_end = placed.section.run.end;
    let mut claims: Vec<Claim> = Vec::with_capacity(candidates.len());
    let mut sized_end = placed.section.run.start;
    // Whether the last claim is an unsized routine, whose branch targets are labels too.
    let mut in_routine = false;
    for candidate in &candidates {
        let symbol = &candidate.symbol;
        let is_local_label = symbol.kind == SymbolKind::Untyped && symbol.binding == Binding::Local;
        let is_inside_last = claims.last().is_some_and(|last| last.range.contains(symbol.address));
        let mut range = AddressRange { end: symbol.range().end.min(section_end), ..symbol.range() };
        if symbol.size.is_zero() {
            if symbol.address < sized_end || (is_local_label && in_routine && is_inside_last) {
                continue;
            }
            // Assembly often states no size, so it runs up to whatever comes next.
            range.end = match inputs.at(placed.section.id, symbol.address) {
                Some(input) => input.range.end,
                None if inputs.of_section(placed.section.id).is_empty() => section_end,
                None => continue,
            };
        }
        if let Some(last) = claims.last_mut().filter(|last| last.range.end > sized_end) {
            last.range.end = last.range.end.min(symbol.address);
        }
        in_routine = symbol.size.is_zero() && !is_local_label && placed.section.executable;
        if !symbol.size.is_zero() {
            sized_end = sized_end.max(range.end);
        }
        claims.push(claim(candidate, range));
    }
    claims
}

fn claim(candidate: &Candidate, range: AddressRange) -> Claim {
    let linked = candidate.symbol.name();
    let (name, rust_crate) = StableName::of(&linked);
    // Compilers number these afresh in every build.
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| linked.starts_with(prefix));
    let content = if starts(&["GCC_except_table"]) {
        Content::Unwind
    } else if starts(&[".L.str", ".str."]) {
        Content::Strings
    } else if starts(&[".L", "anon.", "__unnamed_"]) || is_rust_allocation(&linked) {
        Content::Unnamed
    } else {
        Content::Symbol(name)
    };
    let has_suffix = || linked.split('@').next().is_some_and(|name| name.contains('.'));
    let (unit, renamed_by_lto) = match &candidate.unit {
        _ if rust_crate.is_some() => (None, false),
        // GNU ld lists its veneers behind the last unit's symbols.
        _ if is_veneer(linked.as_bytes()) => (None, false),
        UnitName::File(name) => (Some(name.clone()), false),
        UnitName::Meaningless => (None, false),
        UnitName::Unknown => (None, has_suffix()),
    };
    let (kind, has_thunk_label) = (candidate.symbol.kind, candidate.has_thunk_label);
    Claim {
        range,
        start: range.start,
        content,
        kind,
        has_thunk_label,
        rust_crate,
        unit,
        renamed_by_lto,
    }
}

/// `alloc_` and a hash of the bytes, as against a C function such as `alloc_page.isra.0`.
fn is_rust_allocation(linked: &str) -> bool {
    let hash = linked.strip_prefix("alloc_").and_then(|rest| rest.split('.').next());
    hash.is_some_and(|hash| hash.len() >= 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Gives each byte to the symbol that starts last before it, as an entry point inside a routine.
fn innermost(claims: Vec<Claim>) -> Vec<Claim> {
    let mut owned = Vec::with_capacity(claims.len());
    let mut open: Vec<Claim> = Vec::new();
    let mut reached = Address::new(0);
    for next in claims.into_iter().map(Some).chain([None]) {
        let limit = next.as_ref().map(|next| next.start);
        while let Some(mut inner) = open.pop() {
            let start = reached.max(inner.start);
            if let Some(limit) = limit.filter(|&limit| limit < inner.range.end) {
                if start < limit {
                    owned
                        .push(Claim { range: AddressRange { start, end: limit }, ..inner.clone() });
                    reached = limit;
                }
                open.push(inner);
                break;
            }
            if start < inner.range.end {
                (inner.range.start, reached) = (start, inner.range.end);
                owned.push(inner);
            }
        }
        open.extend(next);
    }
    owned
}
