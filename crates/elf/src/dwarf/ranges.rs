//! The code that an entry covers, less what the linker discarded.

use gimli::{AttributeValue, Range, RawRngListEntry, UnitRef};
use size_check_base::{Address, AddressRange};

use super::entry::Entry;
use super::sections::Reader;

/// Leaves out all that is counted from address 0, which linkers give to a discarded section.
pub(super) fn live_ranges(entry: &Entry, mode_bit: u64) -> gimli::Result<Vec<AddressRange>> {
    let mut ranges = Vec::new();
    each_range(entry, mode_bit, |range| ranges.extend(Some(range).filter(is_live)))?;
    Ok(ranges)
}

/// The indices of those of the `sorted` addresses that lie in `range`.
pub(super) fn indices_within(sorted: &[Address], range: AddressRange) -> std::ops::Range<usize> {
    let first = sorted.partition_point(|&address| address < range.start);
    first..first + sorted[first..].partition_point(|&address| address < range.end)
}

pub(super) fn within(sorted: &[Address], range: AddressRange) -> &[Address] {
    &sorted[indices_within(sorted, range)]
}

pub(super) fn is_live(range: &AddressRange) -> bool {
    range.start != Address::new(0)
}

/// What was discarded starts at 0.
pub(super) fn each_range(
    entry: &Entry,
    mode_bit: u64,
    mut visit: impl FnMut(AddressRange),
) -> gimli::Result<()> {
    let address = |at: u64| Address::new(at & !mode_bit);
    let mut found =
        |it: Range| visit(AddressRange { start: address(it.begin), end: address(it.end) });
    match entry.value(gimli::DW_AT_ranges) {
        Some(list) => listed(entry.unit(), list, mode_bit, &mut found)?,
        None => single(entry).into_iter().for_each(found),
    }
    Ok(())
}

fn single(entry: &Entry) -> Option<Range> {
    let begin = entry.address(gimli::DW_AT_low_pc).ok()??;
    let end = match entry.value(gimli::DW_AT_high_pc)? {
        // lld may give discarded code the address -1.
        AttributeValue::Udata(size) => begin.checked_add(size)?,
        end => entry.unit().attr_address(end).ok()??,
    };
    Some(Range { begin, end })
}

/// Reads the raw list, because gimli would add offsets to a discarded base address, and the sums
/// would look like live code.
fn listed<'a>(
    unit: UnitRef<Reader<'a>>,
    list: AttributeValue<Reader<'a>>,
    mode_bit: u64,
    found: &mut dyn FnMut(Range),
) -> gimli::Result<()> {
    // Before DWARF 5 linkers mark a discarded base with 1, since 0 means "no base" there.
    let is_discarded =
        |base: u64| if unit.header.version() < 5 { base == 1 } else { base & !mode_bit == 0 };
    let Ok(Some(mut list)) = unit.attr_ranges(list) else { return Ok(()) };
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
                found(Range { begin: 0, end: 0 });
                continue;
            }
            _ => {}
        }
        list.convert_raw(entry)?.into_iter().for_each(&mut *found);
    }
    Ok(())
}
