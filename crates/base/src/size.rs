//! A number of bytes.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// Arithmetic saturates. `Display` rounds (`187.2 KiB`); [`Size::exact`] does not.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Size(pub u64);

/// The change in a size. `Display` is exact and signed: `+1,000 B`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Delta(pub i128);

impl Size {
    pub const ZERO: Self = Self(0);

    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// In hundredths of a percent, rounded down. None if `whole` is zero.
    pub fn share_of(self, whole: Self) -> Option<u64> {
        let share = (u128::from(self.0) * 10_000).checked_div(whole.0.into())?;
        Some(share.try_into().unwrap_or(u64::MAX))
    }

    /// `191,692 B`
    pub fn exact(self) -> String {
        let digits = self.0.to_string();
        let mut text = String::new();
        for (index, digit) in digits.chars().enumerate() {
            if index > 0 && (digits.len() - index).is_multiple_of(3) {
                text.push(',');
            }
            text.push(digit);
        }
        text + " B"
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(60, "EiB"), (50, "PiB"), (40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
        let Some((shift, name)) = units.into_iter().find(|(shift, _)| self.0 >> shift > 0) else {
            return write!(f, "{} B", self.0);
        };
        let unit = 1u64 << shift;
        if self.0.is_multiple_of(unit) {
            return write!(f, "{} {name}", self.0 / unit);
        }
        let tenths = (u128::from(self.0) * 10 + u128::from(unit / 2)) >> shift;
        write!(f, "{}.{} {name}", tenths / 10, tenths % 10)
    }
}

impl Delta {
    pub fn between(old: Size, new: Size) -> Self {
        Self(i128::from(new.0) - i128::from(old.0))
    }

    pub fn magnitude(self) -> Size {
        Size(self.0.unsigned_abs().try_into().unwrap_or(u64::MAX))
    }

    /// Zero for a change that shrinks.
    pub fn growth(self) -> Size {
        self.max(Self(0)).magnitude()
    }
}

impl fmt::Display for Delta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = ["-", "", "+"][(self.0.signum() + 1) as usize];
        write!(f, "{sign}{}", self.magnitude().exact())
    }
}

impl Sum for Delta {
    fn sum<I: Iterator<Item = Self>>(deltas: I) -> Self {
        Self(deltas.map(|delta| delta.0).sum())
    }
}

impl Add for Size {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Size {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn only_a_whole_number_of_units_has_no_decimal() {
        let shown = [0, 1023, 1024, 1025, 191_692, 1 << 28, u64::MAX].map(|n| Size(n).to_string());
        assert_eq!(
            shown,
            ["0 B", "1023 B", "1 KiB", "1.0 KiB", "187.2 KiB", "256 MiB", "16.0 EiB"]
        );
    }

    #[test]
    fn exact_sizes_group_thousands() {
        let shown = [0, 999, 1000, 268_435_456].map(|n| Size(n).exact());
        assert_eq!(shown, ["0 B", "999 B", "1,000 B", "268,435,456 B"]);
    }
}
