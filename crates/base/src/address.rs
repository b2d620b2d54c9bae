//! Addresses and ranges of them.

use std::fmt;
use std::ops::{Add, Sub};

use serde::Serialize;

use crate::Size;

/// Wider than any target's addresses, so that a range may end at 2^64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Address(u128);

impl Address {
    pub const fn new(value: u64) -> Self {
        Self(value as u128)
    }

    /// The address as a 64-bit linker holds it.
    pub fn value(self) -> u64 {
        self.0 as u64
    }

    /// The largest alignment that it has.
    pub fn natural_alignment(self) -> Size {
        Size(1 << self.value().trailing_zeros().min(63))
    }

    pub fn is_aligned(self, alignment: Size) -> bool {
        self.0.is_multiple_of(alignment.0.max(1).into())
    }

    /// The address that lies `size` lower, or 0.
    pub fn back(self, size: Size) -> Self {
        Self(self.0.saturating_sub(size.0.into()))
    }
}

impl Add<Size> for Address {
    type Output = Self;
    fn add(self, size: Size) -> Self {
        Self(self.0 + u128::from(size.0))
    }
}

/// How far `self` lies above `lower`, or 0.
impl Sub for Address {
    type Output = Size;
    fn sub(self, lower: Self) -> Size {
        Size(self.0.saturating_sub(lower.0).try_into().unwrap_or(u64::MAX))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `start..end`. It is empty unless `end` is above `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AddressRange {
    pub start: Address,
    pub end: Address,
}

impl AddressRange {
    pub fn new(start: Address, size: Size) -> Self {
        Self { start, end: start + size }
    }

    pub fn size(self) -> Size {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn contains(self, address: Address) -> bool {
        self.start <= address && address < self.end
    }

    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// Whether a stack that grows down from `top` puts its first word in this range.
    pub fn holds_stack_top(self, top: Address) -> bool {
        self.start < top && top <= self.end
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let shared = Self { start: self.start.max(other.start), end: self.end.min(other.end) };
        (!shared.is_empty()).then_some(shared)
    }

    /// The bytes between the two ranges; 0 where they touch or overlap.
    pub fn distance(self, other: Self) -> Size {
        (self.start - other.end).max(other.start - self.end)
    }

    /// The smallest range that covers all of `ranges`.
    pub fn hull(ranges: impl IntoIterator<Item = Self>) -> Option<Self> {
        ranges
            .into_iter()
            .reduce(|a, b| Self { start: a.start.min(b.start), end: a.end.max(b.end) })
    }

    /// `ranges`, lowest first, with those that lie at most `gap` apart made one.
    pub fn joined(ranges: impl IntoIterator<Item = Self>, gap: Size) -> Vec<Self> {
        let mut ranges: Vec<_> = ranges.into_iter().collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, range| {
            let joins = range.distance(*next) <= gap;
            if joins {
                range.end = range.end.max(next.end);
            }
            joins
        });
        ranges
    }

    /// How many bytes `ranges` cover, with those that they share counted once.
    pub fn covered_by(ranges: impl IntoIterator<Item = Self>) -> Size {
        Self::joined(ranges, Size::ZERO).into_iter().map(Self::size).sum()
    }

    /// The ranges of `sorted` that overlap or touch this one. They must not overlap each other.
    pub fn meeting(self, sorted: &[Self]) -> &[Self] {
        let onward = &sorted[sorted.partition_point(|other| other.end < self.start)..];
        &onward[..onward.partition_point(|other| other.start <= self.end)]
    }

    /// The parts of this range that none of `others` covers, lowest first.
    pub fn without(self, others: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut covered: Vec<_> = others.into_iter().filter_map(|r| r.overlap(self)).collect();
        covered.sort_unstable();
        covered.push(Self { start: self.end, end: self.end });
        let mut start = self.start;
        let mut left = Vec::new();
        for range in covered {
            if range.start > start {
                left.push(Self { start, end: range.start });
            }
            start = start.max(range.end);
        }
        left
    }
}

impl fmt::Display for AddressRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.start, self.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(start: u64, end: u64) -> AddressRange {
        AddressRange { start: Address::new(start), end: Address::new(end) }
    }

    #[test]
    fn a_range_may_end_at_the_top_of_the_address_space() {
        let top = AddressRange::new(Address::new(u64::MAX - 15), Size(16));
        assert!(top.contains(Address::new(u64::MAX)));
        assert_eq!(top.size(), Size(16));
    }

    #[test]
    fn without_takes_unsorted_and_overlapping_ranges() {
        let others = [range(50, 70), range(0, 20), range(55, 60), range(80, 80), range(95, 200)];
        assert_eq!(range(10, 100).without(others), [range(20, 50), range(70, 95)]);
    }
}
