//! When a region will reach its limit, if it goes on growing as it has.

use serde::Serialize;
use size_check_base::{Delta, Size, count};
use size_check_budget::Headroom;

use super::{Series, Timeline};
use crate::layout::Phrase::{self, Name, Words};

/// Fewer changes than this make no rate.
const LEAST_COMMITS: usize = 10;
const RECENT_COMMITS: usize = 50;
/// The dates of a few days' commits say more about one merge than about a pace.
const LEAST_DAYS: u64 = 7;
const DAY: u64 = 86_400;

#[derive(Serialize)]
pub struct Forecast<'a> {
    pub region: &'a str,
    /// Its budget, or its length if it has none.
    limit: Size,
    is_budget: bool,
    left: Size,
    /// Over how many commits and days it grew by how much.
    commits: usize,
    days: Option<u64>,
    growth: Size,
    /// From the latest commit on.
    commits_left: u64,
    days_left: Option<u64>,
    /// The commit that has more than half of the growth, if one does.
    mostly_from: Option<&'a str>,
    /// Whether a step at which the compiler changed was left out.
    skips_compiler_change: bool,
}

impl<'a> Forecast<'a> {
    /// None for a region that has not grown, or that is past its limit already.
    pub(super) fn of(timeline: &'a Timeline, series: &'a Series) -> Option<Self> {
        let recent: Vec<_> = timeline.points(series).rev().take(RECENT_COMMITS + 1).collect();
        let (&(last, latest), &(first, _)) = recent.first().zip(recent.last())?;
        let has_new_compiler =
            |commit| timeline.measure(commit).is_some_and(|it| it.compiler_change.is_some());
        let steps = recent.windows(2).filter(|pair| !has_new_compiler(pair[0].0));
        let steps: Vec<_> = steps
            .map(|it| (it[0].0, Delta::between(it[1].1.total.used, it[0].1.total.used)))
            .collect();
        let growth = steps.iter().map(|&(_, delta)| delta).sum::<Delta>().growth();
        let left = latest.headroom().and_then(Headroom::left)?;
        if steps.len() < LEAST_COMMITS || growth.is_zero() {
            return None;
        }

        let commit = |index: usize| &timeline.commits[index].0;
        let days = u64::try_from(commit(last).time.saturating_sub(commit(first).time)).ok();
        let days = days.map(|seconds| seconds / DAY).filter(|&days| days >= LEAST_DAYS);
        let lasting = |span: u64| {
            let lasts = u128::from(left.0) * u128::from(span) / u128::from(growth.0);
            u64::try_from(lasts).unwrap_or(u64::MAX)
        };
        let largest = steps.iter().max_by_key(|&&(_, delta)| delta);
        Some(Self {
            region: &series.name,
            limit: latest.limit()?,
            is_budget: latest.budget() == latest.limit(),
            left,
            commits: steps.len(),
            days,
            growth,
            commits_left: lasting(steps.len() as u64),
            days_left: days.map(lasting),
            mostly_from: largest
                .filter(|it| it.1.growth().0 > growth.0 / 2)
                .map(|it| &*commit(it.0).id),
            skips_compiler_change: steps.len() + 1 < recent.len(),
        })
    }

    /// The answer, and then how it was worked out.
    pub(crate) fn sentences(&self) -> [Vec<Phrase>; 2] {
        let verb = if self.is_budget { "reaches its budget of" } else { "fills its" };
        let commits = match rough(self.commits_left) {
            0 => "less than one commit".to_owned(),
            commits => format!("about {}", count(commits as usize, "commit")),
        };
        let time = self.days_left.filter(|&days| days > 0).map(|days| match days {
            ..=90 => format!(", or {}", count(days as usize, "day")),
            91..=730 => format!(", or {} months", days * 12 / 365),
            _ => format!(", or {} years", rough(days / 365)),
        });
        let answer = format!(" {verb} {} in {commits}{}.", self.limit, time.unwrap_or_default());

        let days = self.days.map(|days| format!(" ({days} days)")).unwrap_or_default();
        let mut method = format!(
            "It has {} left, and grew by {} in the last {} measured commits{days}.",
            self.left.exact(),
            self.growth.exact(),
            self.commits,
        );
        if self.skips_compiler_change {
            method += " Changes of compiler are left out.";
        }
        if let Some(id) = self.mostly_from {
            let id = super::short_id(id);
            method +=
                &format!(" Over half of that is one commit, {id}, so the rate is a rough one.");
        }
        let start = Words("At the recent rate, ".into());
        [vec![start, Name(self.region.into()), Words(answer)], vec![Words(method)]]
    }
}

/// Rounded down to two digits.
fn rough(number: u64) -> u64 {
    let unit = 10u64.pow(number.checked_ilog10().unwrap_or(0).saturating_sub(1));
    number / unit * unit
}
