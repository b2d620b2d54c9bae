//! Runs the line program of one unit.

use gimli::{IncompleteLineProgram, LineRow};
use size_check_base::{Address, AddressRange};

use crate::dwarf::ranges::indices_within;
use crate::dwarf::sections::Reader;

/// Instructions that share their line.
pub(super) struct Row {
    pub range: AddressRange,
    /// An index in the unit's table of files.
    pub file: u64,
    pub line: Option<u64>,
}

/// The sequences of live code. With the sorted `sites`, only the rows that hold one.
pub(super) fn run(
    program: IncompleteLineProgram<Reader>,
    sites: Option<&[Address]>,
    mode_bit: u64,
) -> gimli::Result<Vec<Vec<Row>>> {
    let (mut rows, mut sequences, mut sequence) = (program.rows(), Vec::new(), Vec::new());
    let address = |row: &LineRow| Address::new(row.address() & !mode_bit);
    let mut has_line = vec![false; sites.map_or(0, <[_]>::len)];
    let (mut before, mut is_discarded, mut missing) = (None, false, has_line.len());
    while let Some((_, &row)) = rows.next_row()? {
        match before.replace(row) {
            None => is_discarded = address(&row) == Address::new(0),
            Some(before) if !is_discarded && address(&before) < address(&row) => {
                let range = AddressRange { start: address(&before), end: address(&row) };
                let held = sites.map(|sites| indices_within(sites, range));
                if held.as_ref().is_none_or(|held| !held.is_empty()) {
                    for has_line in &mut has_line[held.unwrap_or_default()] {
                        missing -= usize::from(!std::mem::replace(has_line, true));
                    }
                    let (file, line) = (before.file_index(), before.line().map(u64::from));
                    sequence.push(Row { range, file, line });
                }
            }
            Some(_) => {}
        }
        if row.end_sequence() {
            before = None;
            sequences.extend(Some(std::mem::take(&mut sequence)).filter(|it| !it.is_empty()));
            if sites.is_some() && missing == 0 {
                break;
            }
        }
    }
    Ok(sequences)
}
