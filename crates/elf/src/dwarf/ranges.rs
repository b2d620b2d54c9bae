//! The code that an entry covers, less what the linker discarded.

use gimli::{DebuggingInformationEntry, Range, RawRngListEntry, UnitRef};
use size_check_base::{Address, AddressRange};

use super::sections::Reader;

/// Leaves out all that is counted from address 0, which linkers give to a discarded section.
pub(super) fn live_ranges<'a>(
    unit: UnitRef<Reader<'a>>,
    entry: &DebuggingInformationEntry<Reader<'a>>,
    mode_bit: u64,
) -> gimli::Result<Vec<AddressRange>> {
    let mut ranges = all_ranges(unit, entry, mode_bit)?;
    ranges.retain(is_live);
    Ok(ranges)
}

/// Those of the `sorted` addresses that lie in `range`.
pub(super) fn within(sorted: &[Address], range: AddressRange) -> &[Address] {
    let onward = &sorted[sorted.partition_point(|&address| address < range.start)..];
    &onward[..onward.partition_point(|&address| address < range.end)]
}

pub(super) fn is_live(range: &AddressRange) -> bool {
    range.start != Address::new(0)
}

/// What was discarded starts at 0.
pub(super) fn all_ranges<'a>(
    unit: UnitRef<Reader<'a>>,
    entry: &DebuggingInformationEntry<Reader<'a>>,
    mode_bit: u64,
) -> gimli::Result<Vec<AddressRange>> {
    let ranges = match entry.attr_value(gimli::DW_AT_ranges) {
        Some(list) => listed(unit, list, mode_bit)?,
        // lld may give discarded code the address -1, and gimli fails when it adds the length.
        None => unit.die_ranges(entry).and_then(|mut it| it.next()).into_iter().flatten().collect(),
    };
    let address = |at: u64| Address::new(at & !mode_bit);
    let ranges = (ranges.into_iter())
        .map(|range| AddressRange { start: address(range.begin), end: address(range.end) });
    Ok(ranges.collect())
}

/// Reads the raw list, because gimli would add offsets to a discarded base address, and the sums
/// would look like live code.
fn listed<'a>(
    unit: UnitRef<Reader<'a>>,
    list: gimli::AttributeValue<Reader<'a>>,
    mode_bit: u64,
) -> gimli::Result<Vec<Range>> {
    // Before DWARF 5 linkers mark a discarded base with 1, since 0 means "no base" there.
    let is_discarded =
        |base: u64| if unit.header.version() < 5 { base == 1 } else { base & !mode_bit == 0 };
    let mut found = Vec::new();
    let Ok(Some(mut list)) = unit.attr_ranges(list) else { return Ok(found) };
    let mut has_live_base = true;
    while let Some(entry) = list.next_raw()? {
        match entry {
            RawRngListEntry::BaseAddress { addr } => has_live_base = !is_discarded(addr),
            RawRngListEntry::BaseAddressx { addr } => {
                has_live_base = !is_discarded(unit.address(addr)?);
            }
            RawRngListEntry::OffsetPair { .. } | RawRngListEntry::AddressOrOffsetPair { .. }
                if !has_live_base =>
            {
                found.push(Range { begin: 0, end: 0 });
                continue;
            }
            _ => {}
        }
        found.extend(list.convert_raw(entry)?);
    }
    Ok(found)
}
