//! Ranges that a program walks from one linker symbol to another.

use std::collections::HashMap;

use size_check_base::{Address, AddressRange};
use size_check_elf::{SymbolKind, SymbolPlace};
use size_check_linker::Name;

use crate::layout::{Bounds, Layout};
use crate::names::sections::names_ordinary_contents;
use crate::reach::tables::Placements;

/// Memory that startup code copies or clears as a whole, which makes nothing in it used.
pub(super) struct StartupBounds<'a> {
    range: AddressRange,
    /// The symbols at its start and its end, and the one for where it is copied from.
    pub labels: Vec<(Address, &'a str)>,
}

pub(super) fn startup_bounds<'a>(layout: &Layout<'a>) -> Vec<StartupBounds<'a>> {
    let (elf, conventions) = (layout.elf, &layout.conventions);
    let known = [conventions.bounds(elf, |row| row.data), conventions.bounds(elf, |row| row.bss)];
    let mut found: Vec<StartupBounds> = Vec::new();
    for Bounds { names, start, end } in known.into_iter().flatten().filter(|_| !layout.is_hosted) {
        let Some(range) = end.map(|end| AddressRange { start, end }) else { continue };
        let section = elf.loaded_section_at(start).filter(|section| section.is_relocated());
        let source = section.and_then(|s| Some((s.load?.start + (start - s.run.start), "source")));
        let labels = [(range.start, names[0]), (range.end, names[1])].into_iter().chain(source);
        // Scripts define the names of several SDKs, of which startup uses one pair.
        if range.is_empty() || found.iter().all(|bounds| bounds.range != range) {
            found.push(StartupBounds { range, labels: labels.collect() });
        }
    }
    found
}

/// If a function is the startup code, the labels of the ranges that it copies or clears. `takes`
/// says whether it loads an address. Any code may load both ends of a range for the variables
/// there, so it must also load the source of a copy, or be the entry point.
pub(super) fn labels_walked<'a>(
    bounds: &[StartupBounds<'a>],
    takes: impl Fn(Address) -> bool,
    is_entry: bool,
) -> Vec<(Address, &'a str)> {
    let walked = || bounds.iter().filter(|it| takes(it.range.start) && takes(it.range.end));
    let copies = |it: &StartupBounds| it.labels.get(2).is_some_and(|&(source, _)| takes(source));
    // An empty range proves nothing: its two ends are one address.
    if !walked().any(|bounds| copies(bounds) || (is_entry && !bounds.range.is_empty())) {
        return Vec::new();
    }
    let mut labels: Vec<_> = walked().flat_map(|bounds| &bounds.labels).copied().collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

/// A table between two symbols whose names differ in a word for start or end.
pub(super) struct Table {
    pub range: AddressRange,
    /// Whether the linker made the symbols, for a section that is named like a C identifier.
    pub is_automatic: bool,
}

pub(super) fn tables(layout: &Layout) -> Vec<Table> {
    let elf = layout.elf;
    let mut ends: HashMap<(String, _), [Option<Address>; 2]> = HashMap::new();
    let labels = elf.symbols().filter(|s| s.size.is_zero() && s.kind != SymbolKind::Function);
    for label in labels {
        if let SymbolPlace::Section(section) = label.place
            && let Some((stem, is_end)) = stem(&label.name())
        {
            ends.entry((stem, section)).or_default()[usize::from(is_end)] = Some(label.address);
        }
    }
    let tables = ends.into_iter().filter_map(|((stem, section), [start, end])| {
        let section = elf.sections.get(section.0)?;
        let range = AddressRange { start: start?, end: end? };
        let is_automatic = stem.strip_prefix("__*_") == Some(&section.name);
        let is_copied_whole = section.is_relocated() && range.covers(section.run);
        let is_table = !section.is_nobits() && !is_copied_whole && !names_ordinary_contents(&stem);
        (is_automatic || is_table).then_some(Table { range, is_automatic })
    });
    let mut tables: Vec<_> = tables.collect();
    tables.extend(tables_of_script(layout).map(|range| Table { range, is_automatic: false }));
    tables.sort_by_key(|table| table.range);
    tables
}

/// The tables that the script itself shows, whatever their symbols are called.
fn tables_of_script(layout: &Layout) -> impl Iterator<Item = AddressRange> {
    let elf = layout.elf;
    let mut placements = Placements::of(layout.script).0;
    placements.dedup_by_key(|placement| placement.bounds.map(|bounds| bounds.start));
    placements.into_iter().filter_map(|placement| {
        // The linker takes unwind records with their functions.
        let is_unwind = |it: &Name| it.text.starts_with(".ARM.") || it.text.starts_with(".eh_");
        let bounds =
            placement.bounds.filter(|_| !placement.input.patterns.iter().any(is_unwind))?;
        let section = elf.section_named(&placement.rule.name.text).filter(|it| !it.is_nobits())?;
        let start = elf.label(bounds.start)?.address;
        let end =
            bounds.end.and_then(|end| elf.label(end)).map_or(section.run.end, |it| it.address);
        AddressRange { start, end }.overlap(section.run)
    })
}

/// `name` with a star for its word for start or end, and whether that word means the end.
pub fn stem(name: &str) -> Option<(String, bool)> {
    const WORDS: [(&str, bool); 7] = [
        ("start", false),
        ("begin", false),
        ("base", false),
        ("end", true),
        ("stop", true),
        ("limit", true),
        ("top", true),
    ];
    let name = name.to_ascii_lowercase();
    let bare = name.trim_start_matches('_');
    let at_front = WORDS
        .iter()
        .filter(|(word, _)| bare.strip_prefix(word).is_some_and(|rest| rest.starts_with('_')));
    let at_front = at_front.map(|&(word, is_end)| (name.len() - bare.len(), word, is_end));
    let at_back = WORDS.iter().filter(|(word, _)| name.trim_end_matches('_').ends_with(word));
    let at_back = at_back.filter_map(|&(word, is_end)| Some((name.rfind(word)?, word, is_end)));
    if let Some((at, word, is_end)) = at_front.chain(at_back).next() {
        return Some((format!("{}*{}", &name[..at], &name[at + word.len()..]), is_end));
    }
    // `_scommands` and `_ecommands`
    let rest = bare.strip_prefix(['s', 'e']).filter(|_| bare.len() < name.len())?;
    Some((format!("_{rest}"), bare.starts_with('e')))
}

#[cfg(test)]
mod tests {
    use super::stem;

    #[test]
    fn the_two_ends_of_a_range_have_one_stem() {
        let pairs = [
            ["__start_commands", "__stop_commands"],
            ["__start_on_end", "__stop_on_end"],
            ["__init_array_start", "__init_array_end"],
            ["__copy_table_start__", "__copy_table_end__"],
            ["Drivers$$Base", "Drivers$$Limit"],
            ["_scommands", "_ecommands"],
        ];
        for [start, end] in pairs {
            let (found, is_end) = stem(start).expect(start);
            assert_eq!((stem(end), is_end), (Some((found, true)), false), "{start}");
        }
    }
}
