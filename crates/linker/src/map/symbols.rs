//! The symbols and the script's values that a map lists. Only a map with no ELF is read for them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use super::{MapFile, MapSection, lines, lld, take_hex};

#[derive(Debug, PartialEq, Eq)]
pub struct MapSymbol<'a> {
    /// Both linkers demangle it, unless they are told not to.
    pub name: Cow<'a, str>,
    /// lld shows the Thumb bit of a function, and GNU ld does not.
    pub address: u64,
    /// GNU ld lists no sizes, and only global symbols.
    pub size: Option<u64>,
}

/// The values of a map's symbols, and its regions.
type Facts<'a> = (HashMap<Cow<'a, str>, u64>, crate::Script);

impl<'a> MapFile<'a> {
    /// The symbols that the script assigns, with their values. lld shows only those of `name = .`.
    pub fn assigned_symbols(&self) -> Vec<(Cow<'a, str>, u64)> {
        if lld::is_map(self.text) {
            let rows = lines(self.text).filter_map(lld::row);
            let marks =
                rows.filter_map(|row| Some((row.entry.strip_suffix(b" = .")?, row.address)));
            return marks
                .map(|(name, value)| (String::from_utf8_lossy(name.trim_ascii()), value))
                .collect();
        }
        let assignments =
            lines(self.text).filter_map(gnu_value).filter_map(|(value, statement)| {
                let target = &statement[..memchr::memmem::find(statement, b" = ")?];
                // `PROVIDE (name = …)`
                let name = target.rsplit(|&byte| byte == b'(').next()?;
                (name != b"." && !statement.starts_with(b"ASSERT ("))
                    .then(|| (String::from_utf8_lossy(name), value))
            });
        assignments.collect()
    }

    /// The first line of the message of each ASSERT that GNU ld lists as false.
    pub(crate) fn failed_assertions(&self) -> impl Iterator<Item = String> {
        let mut lines = lines(self.text);
        let facts = OnceCell::new();
        std::iter::from_fn(move || {
            let is_failed = |&(value, it): &(u64, &[u8])| {
                value == 0
                    && it.starts_with(b"ASSERT (")
                    && self.size_exceeds(it, &facts) != Some(false)
            };
            let (_, statement) = lines.by_ref().filter_map(gnu_value).find(is_failed)?;
            let mut depth = 0i64;
            let comma = statement.iter().position(|&byte| {
                depth += i64::from(byte == b'(') - i64::from(byte == b')');
                byte == b',' && depth == 1
            });
            let first = &statement[comma.map_or(statement.len(), |at| at + 1)..];
            let first = [first].into_iter().chain(&mut lines).find(|it| !it.is_empty())?;
            let count = |paren| first.iter().filter(|&&byte| byte == paren).count();
            let closed = first.strip_suffix(b")").filter(|_| count(b')') > count(b'('));
            Some(String::from_utf8_lossy(closed.unwrap_or(first).trim_ascii()).into_owned())
        })
    }

    /// For `ASSERT ((size <= LENGTH (region)), …`, whether the map's figures show it to be false.
    ///
    /// After the link, GNU ld makes a symbol that was computed with ORIGIN an offset into some
    /// section. It then evaluates the ASSERT again for the map, and lists one that held as false.
    fn size_exceeds(&self, assertion: &[u8], facts: &OnceCell<Facts<'a>>) -> Option<bool> {
        let condition = std::str::from_utf8(assertion).ok()?.strip_prefix("ASSERT ((")?;
        let (symbol, region) = condition.split_once(")),")?.0.split_once(" <= LENGTH (")?;
        let (symbols, regions) = facts.get_or_init(|| {
            let regions = super::regions_from_map("".as_ref(), self.text).unwrap_or_default();
            (self.assigned_symbols().into_iter().collect(), regions)
        });
        let size = *symbols.get(symbol)?;
        // A map does not list the aliases of regions.
        Some(regions.region_index(region).is_some_and(|index| size > regions.regions[index].length))
    }
}

/// Reads an indented line under `section` of GNU ld's map.
pub(super) fn add_gnu_line<'a>(section: &mut MapSection<'a>, line: &'a [u8]) {
    const DATA: [&str; 5] = [" BYTE 0x", " SHORT 0x", " LONG 0x", " QUAD 0x", " SQUAD 0x"];
    let Some((address, rest)) = gnu_value(line) else { return };
    let name = String::from_utf8_lossy(rest);
    if name.starts_with("0x") {
        section.has_script_data |= DATA.iter().any(|command| name.contains(command));
    } else if !name.contains(" = ") && !name.starts_with("ASSERT (") && !name.starts_with('(') {
        section.symbols.push(MapSymbol { name, address, size: None });
    }
}

/// Reads a row under `section` of lld's map, less the indentation of an input section.
pub(super) fn add_lld_row<'a>(section: &mut MapSection<'a>, row: &lld::Row, entry: &'a [u8]) {
    const DATA: [&[u8]; 4] = [b"BYTE", b"SHORT", b"LONG", b"QUAD"];
    match entry.strip_prefix(lld::INDENT).map(String::from_utf8_lossy) {
        Some(name) => {
            section.symbols.push(MapSymbol { name, address: row.address, size: Some(row.size) });
        }
        None => section.has_script_data |= DATA.iter().any(|command| entry.starts_with(command)),
    }
}

/// `        0x20010000        _estack = …`
fn gnu_value(line: &[u8]) -> Option<(u64, &[u8])> {
    let mut rest = line.strip_prefix(b"  ")?.trim_ascii_start().strip_prefix(b"0x")?;
    Some((take_hex(&mut rest)?, rest.trim_ascii_start())).filter(|(_, rest)| !rest.is_empty())
}
