//! A word of which any bit may be unknown.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    /// The unknown bits are zero.
    pub bits: u32,
    /// Which bits are known.
    pub known: u32,
    /// Where it was loaded from, if it is unchanged since and the program did not put it there.
    pub source: Option<u32>,
}

impl Value {
    pub const UNKNOWN: Self = Self { bits: 0, known: 0, source: None };

    #[inline(always)]
    pub const fn of(bits: u32) -> Self {
        Self { bits, known: u32::MAX, source: None }
    }

    #[inline(always)]
    pub const fn partly(bits: u32, known: u32) -> Self {
        Self { bits: bits & known, known, source: None }
    }

    /// The word, if all of it is known.
    #[inline(always)]
    pub const fn get(self) -> Option<u32> {
        if self.known == u32::MAX { Some(self.bits) } else { None }
    }

    #[inline(always)]
    pub(crate) fn map(self, change: impl FnOnce(u32) -> u32) -> Self {
        if self.known == u32::MAX { Self::of(change(self.bits)) } else { Self::UNKNOWN }
    }

    #[inline(always)]
    pub(crate) fn with(self, other: Self, combine: impl FnOnce(u32, u32) -> u32) -> Self {
        if self.known & other.known == u32::MAX {
            Self::of(combine(self.bits, other.bits))
        } else {
            Self::UNKNOWN
        }
    }

    /// For a `change` that only moves or repeats bits, and fills the rest with zeros.
    #[inline(always)]
    pub(crate) fn move_bits(self, change: impl Fn(u32) -> u32) -> Self {
        Self { bits: change(self.bits), known: !change(!self.known), source: None }
    }

    #[inline(always)]
    pub(crate) fn not(self) -> Self {
        Self::partly(!self.bits, self.known)
    }

    #[inline(always)]
    pub(crate) fn and(self, other: Self) -> Self {
        self.not().or(other.not()).not()
    }

    #[inline(always)]
    pub(crate) fn or(self, other: Self) -> Self {
        let ones = self.bits | other.bits;
        Self { bits: ones, known: self.known & other.known | ones, source: None }
    }

    #[inline(always)]
    pub(crate) fn xor(self, other: Self) -> Self {
        Self::partly(self.bits ^ other.bits, self.known & other.known)
    }

    #[inline(always)]
    pub(crate) fn bit(self, number: u32) -> Option<bool> {
        if self.known >> number & 1 == 1 { Some(self.bits >> number & 1 == 1) } else { None }
    }

    #[inline(always)]
    pub(crate) fn is_zero(self) -> Option<bool> {
        if self.bits != 0 || self.known == u32::MAX { Some(self.bits == 0) } else { None }
    }
}
