//! Opens a unit for its first entry alone.
//!
//! Most of the time that opening a C++ unit takes goes into its abbreviations and its table of
//! files. The first entry needs one abbreviation and no file.

use gimli::{DebugAbbrev, DebugAbbrevOffset, Dwarf, Reader as _, Section as _, Unit, UnitHeader};

use super::sections::Reader;

/// The unit has no line program, and no other entry of it can be read. `budget` is how many bytes
/// of abbreviations may still be searched, since any number of units may name one table.
pub(super) fn open<'a>(
    dwarf: &Dwarf<Reader<'a>>,
    header: UnitHeader<Reader<'a>>,
    budget: &mut usize,
) -> Option<Unit<Reader<'a>>> {
    let code = header.range_from(header.root_offset()..).ok()?.read_uleb128().ok()?;
    let table = dwarf.debug_abbrev.reader().slice().get(header.debug_abbrev_offset().0..)?;
    let mut rest = &table[..table.len().min(*budget)];
    let searchable = rest.len();
    let abbreviation = find(&mut rest, code);
    *budget -= searchable - rest.len();
    let abbreviation = abbreviation?;
    let alone = DebugAbbrev::new(&abbreviation, gimli::LittleEndian);
    let alone = alone.abbreviations(DebugAbbrevOffset(0)).ok()?;
    Unit::new_with_abbreviations(dwarf, header, alone.into()).ok()
}

/// The abbreviation `code`, with its DW_AT_stmt_list renamed to an attribute that nothing reads.
fn find(table: &mut &[u8], code: u64) -> Option<Vec<u8>> {
    const LINE_PROGRAM: u64 = gimli::DW_AT_stmt_list.0 as u64;
    const HAS_VALUE: u64 = gimli::DW_FORM_implicit_const.0 as u64;
    loop {
        let start = *table;
        let own = number(table).filter(|&own| own != 0)?;
        let (_tag, _has_children) = (number(table)?, number(table)?);
        let mut line_program = None;
        loop {
            let at = start.len() - table.len();
            match (number(table)?, number(table)?) {
                (0, _) => break,
                (_, HAS_VALUE) => drop(number(table)?),
                (LINE_PROGRAM, _) => line_program = Some(at),
                _ => {}
            }
        }
        if own == code {
            let mut found = start[..start.len() - table.len()].to_vec();
            line_program.inspect(|&at| found[at] = gimli::DW_AT_description.0 as u8);
            return Some(found);
        }
    }
}

/// Takes a LEB128 number off the front of `bytes`.
#[inline]
fn number(bytes: &mut &[u8]) -> Option<u64> {
    let (&first, rest) = bytes.split_first()?;
    if first < 0x80 {
        *bytes = rest;
        return Some(first.into());
    }
    let digits = bytes.split_off(..=bytes.iter().take(10).position(|&byte| byte < 0x80)?)?;
    Some(digits.iter().rfold(0, |value, &digit| value << 7 | u64::from(digit & 0x7f)))
}
