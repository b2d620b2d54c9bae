//! The code that an entry covers, less what the linker discarded.

use gimli::{DebuggingInformationEntry, Range, RawRngListEntry, UnitRef};

use super::sections::Reader;
use crate::{Address, AddressRange};

/// Leaves out all that is counted from address 0, which linkers give to a discarded section.
pub(super) fn live_ranges<'a>(
    unit: UnitRef<Reader<'a>>,
    entry: &DebuggingInformationEntry<Reader<'a>>,
    thumb_bit: u64,
) -> gimli::Result<Vec<AddressRange>> {
    // The start of what was discarded may be -1, to which no length can be added.
    let Ok(mut unlisted) = unit.die_ranges(entry) else { return Ok(Vec::new()) };
    let ranges = match entry.attr_value(gimli::DW_AT_ranges) {
        Some(list) => listed(unit, list, thumb_bit)?,
        None => unlisted.next()?.into_iter().collect(),
    };
    let address = |at: u64| Address::new(at & !thumb_bit);
    let ranges = (ranges.into_iter())
        .map(|range| AddressRange { start: address(range.begin), end: address(range.end) });
    Ok(ranges.filter(|range| range.start != Address::new(0)).collect())
}

/// Offsets from a discarded base address look like live code, so the bases have to be seen.
fn listed<'a>(
    unit: UnitRef<Reader<'a>>,
    list: gimli::AttributeValue<Reader<'a>>,
    thumb_bit: u64,
) -> gimli::Result<Vec<Range>> {
    // Before DWARF 5 linkers write 1 here, and a base of 0 makes the offsets plain addresses.
    let is_discarded =
        |base: u64| if unit.header.version() < 5 { base == 1 } else { base & !thumb_bit == 0 };
    let mut found = Vec::new();
    let Some(mut list) = unit.attr_ranges(list)? else { return Ok(found) };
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
                continue;
            }
            _ => {}
        }
        found.extend(list.convert_raw(entry)?);
    }
    Ok(found)
}
