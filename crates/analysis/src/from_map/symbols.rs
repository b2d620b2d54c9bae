//! The functions and variables of one section of a map.
//!
//! lld lists every symbol with its size. GNU ld lists only global ones and no sizes, so each runs
//! to the next. A static is then known by its own input section, as `-ffunction-sections` makes it.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::SymbolKind;
use size_check_linker::{MapInput, MapSection};

use super::Input;

pub(super) fn of_section(section: &MapSection) -> Vec<(String, AddressRange, SymbolKind)> {
    let mut listed = sized_or_not(section);
    listed.sort_by_key(|&(_, address, _)| address);
    let mut inputs: Vec<_> = section.inputs.iter().collect();
    inputs.sort_by_key(|input| input.address);

    let mut symbols = Vec::new();
    let mut ahead = &listed[..];
    for (index, input) in inputs.iter().enumerate() {
        let end = input.address.saturating_add(input.size);
        let end = inputs.get(index + 1).map_or(end, |next| end.min(next.address));
        ahead = &ahead[ahead.partition_point(|&(_, address, _)| address < input.address)..];
        let inside;
        (inside, ahead) = ahead.split_at(ahead.partition_point(|&(_, address, _)| address < end));

        let is_code = Input::of(&input.name) == Input::Code;
        let kind = if is_code { SymbolKind::Function } else { SymbolKind::Object };
        let mut add = |name: &str, start: u64, size: Option<u64>| {
            let next = inside.get(inside.partition_point(|&(_, address, _)| address <= start));
            let size = size.unwrap_or(next.map_or(end, |&(_, address, _)| address) - start);
            symbols.push((
                name.to_owned(),
                AddressRange::new(Address::new(start), Size(size)),
                kind,
            ));
        };
        let own_name = symbol_of(input);
        // The section has the linked name, which is how an ELF's symbol is known.
        let mangled = own_name.filter(|name| name.starts_with("_Z") || name.starts_with("_R"));
        for &(name, address, size) in inside {
            add(mangled.filter(|_| address == input.address).unwrap_or(name), address, size);
        }
        let has_first = inside.first().is_some_and(|it| it.1 == input.address || it.2.is_some());
        if let Some(name) = own_name.filter(|_| !has_first) {
            add(name, input.address, None);
        }
    }
    symbols
}

/// Without Arm's mapping symbols, and without the Thumb bit that follows from them.
fn sized_or_not<'a>(section: &'a MapSection) -> Vec<(&'a str, u64, Option<u64>)> {
    let (mut is_thumb, mut symbols) = (false, Vec::new());
    for symbol in &section.symbols {
        if symbol.name.starts_with('$') {
            is_thumb = symbol.name.starts_with("$t");
        } else {
            let size = symbol.size.filter(|&size| size > 0);
            symbols.push((&*symbol.name, symbol.address & !u64::from(is_thumb), size));
        }
    }
    symbols
}

/// `parse` for `.text.parse` and `.text.unlikely.parse`.
fn symbol_of<'a>(input: &'a MapInput) -> Option<&'a str> {
    const GROUPS: &[&str] = &[
        "startup.",
        "unlikely.",
        "hot.",
        "exit.",
        "rel.ro.local.",
        "rel.ro.",
        "rel.local.",
        "rel.",
    ];
    let (kind, name) = input.name.strip_prefix('.')?.split_once('.')?;
    let name = GROUPS.iter().find_map(|group| name.strip_prefix(group)).unwrap_or(name);
    let is_merged = name.split('.').any(|part| {
        let width = part.strip_prefix("str").or(part.strip_prefix("cst"));
        width.is_some_and(|width| width.parse::<u8>().is_ok())
    });
    let is_group = GROUPS.iter().any(|group| group.strip_suffix('.') == Some(name));
    let is_named = !is_merged && !is_group && !name.is_empty() && !name.starts_with('.');
    (is_named && kind != "ARM" && Input::of(kind) != Input::Unknown).then_some(name)
}
