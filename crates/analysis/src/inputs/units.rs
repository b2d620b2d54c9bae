//! The compile units that the DWARF lists, and the code that each one covers.

use size_check_base::{Address, AddressRange};
use size_check_elf::Unit;

/// Finds the unit of an address. Sorted, each range with the index of its unit.
pub struct UnitRanges(pub Vec<(AddressRange, usize)>);

impl UnitRanges {
    /// The linker may leave a discarded function with an offset from 0 as its address, which can
    /// lie in real flash. `is_live` tells those from the ranges that start where something does.
    pub fn new<'u>(
        units: impl Iterator<Item = &'u Vec<AddressRange>>,
        is_live: impl Fn(AddressRange) -> bool,
    ) -> Self {
        let ranges =
            units.enumerate().flat_map(|(unit, all)| all.iter().map(move |&it| (it, unit)));
        let mut ranges: Vec<_> = ranges.filter(|&(it, _)| !it.is_empty() && is_live(it)).collect();
        // Several units may describe one inline function. The linker kept the first one's copy.
        ranges.sort_unstable_by_key(|&(range, unit)| (range.start, unit));
        ranges.dedup_by_key(|(range, _)| range.start);
        Self(ranges)
    }

    pub fn unit_at(&self, address: Address) -> Option<usize> {
        let below = self.0.partition_point(|(range, _)| range.start <= address);
        self.0[..below].last().filter(|(range, _)| range.contains(address)).map(|&(_, unit)| unit)
    }
}

/// How each unit was compiled.
pub struct Units<'a> {
    pub all: &'a [Unit],
    pub ranges: UnitRanges,
}

impl<'a> Units<'a> {
    pub fn new(all: &'a [Unit], is_live: impl Fn(AddressRange) -> bool) -> Self {
        Self { ranges: UnitRanges::new(all.iter().map(|unit| &unit.ranges), is_live), all }
    }

    pub fn at(&self, address: Address) -> Option<&Unit> {
        Some(&self.all[self.ranges.unit_at(address)?])
    }

    /// The address of some code that the linker took from `unit` itself.
    pub fn start_of(&self, unit: &Unit) -> Option<Address> {
        let is_own = |&start: &Address| self.at(start).is_some_and(|it| std::ptr::eq(it, unit));
        unit.ranges.iter().map(|range| range.start).find(is_own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_belongs_to_the_first_unit_whose_live_range_holds_it() {
        let range =
            |start, end| AddressRange { start: Address::new(start), end: Address::new(end) };
        let units = [vec![range(4, 90), range(32, 48)], vec![range(32, 40), range(48, 56)]];
        let ranges = UnitRanges::new(units.iter(), |it| it.start != Address::new(4));
        let found = [8, 32, 47, 48, 56].map(|address| ranges.unit_at(Address::new(address)));
        assert_eq!(found, [None, Some(0), Some(0), Some(1), None]);
    }
}
