//! The room that a new budget leaves above today's use.

use size_check_base::Size;

use crate::config::Amount;

/// What `--margin` says: bytes, or a share of today's use. None is the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Margin(pub Option<Amount>);

const DEFAULT_SHARE: Amount = Amount::Share { numerator: 5, denominator: 100 };
/// 5% of a small image would not hold one more function.
const DEFAULT_AT_LEAST: Size = Size(256);

impl Margin {
    /// A margin in bytes is exact. A share is rounded up to a figure that reads well, by less than
    /// the margin itself.
    pub fn budget_for(self, used: Size) -> Size {
        let room = match self.0 {
            Some(Amount::Bytes(room)) => return used + room,
            Some(share) => share.of(Some(used)).unwrap_or_default(),
            None => DEFAULT_SHARE.of(Some(used)).unwrap_or_default().max(DEFAULT_AT_LEAST),
        };
        let step = [1024, 256].into_iter().find(|&step| step <= room.0).unwrap_or(1);
        Size((used + room).0.checked_next_multiple_of(step).unwrap_or(u64::MAX))
    }

    /// The same in a region. A budget at its `length` could never fail before the link does, so
    /// where the margin reaches that far, the budget allows half of what is free.
    pub fn budget_within(self, used: Size, length: Option<Size>) -> Size {
        let budget = self.budget_for(used);
        let Some(length) = length.filter(|&length| budget >= length) else { return budget };
        let room = length.0.saturating_sub(used.0) / 2;
        let step = [1024, 256].into_iter().find(|&step| step * 4 <= room).unwrap_or(1);
        Size((used.0 + room) / step * step).min(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_below_the_length_of_a_region_that_is_not_full() {
        let within = |used| Margin(None).budget_within(Size(used), Some(Size(256 << 10))).0;
        assert_eq!([100_000, 254_000, 256 << 10].map(within), [103 << 10, 258_048, 256 << 10]);
        for used in 240_000..256 << 10 {
            assert!((used..256 << 10).contains(&within(used)), "{used}");
        }
    }

    #[test]
    fn budgets_above_a_use() {
        let cases = [
            (None, 0, 256),
            (None, 400, 768),
            (None, 100_000, 103 * 1024),
            (None, u64::MAX, u64::MAX),
            (Some("0"), 1001, 1001),
            (Some("0%"), 1001, 1001),
            (Some("2K"), 1001, 3049),
            (Some("10%"), 1000, 1100),
            (Some("10%"), 100_000, 108 * 1024),
        ];
        for (margin, used, budget) in cases {
            let margin = Margin(margin.map(|text| text.parse().unwrap()));
            assert_eq!(margin.budget_for(Size(used)), Size(budget), "{margin:?} over {used}");
        }
    }
}
