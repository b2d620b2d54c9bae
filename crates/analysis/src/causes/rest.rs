//! The causes that need no graph: what changed size, what is gone, and what has no symbol.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use size_check_base::{Delta, Size};

use super::shares::{Share, Shares};
use super::{Cause, CauseKind};
use crate::names::StableName;
use crate::owners::Ledger;

/// A symbol stands alone if it has one part in this many of all that changed size.
const NOTABLE_PART: u64 = 20;

/// By the index of a share, the changes of the functions that are inlined in it, with their files.
type Inside<'l> = HashMap<usize, BTreeMap<(&'l StableName, Option<&'l Arc<str>>), i128>>;

/// For all that is left in `shares`. `is_told` accepts the files that have a cause of their own.
pub(super) fn causes(
    ledger: &Ledger,
    region: usize,
    shares: &Shares,
    is_told: impl Fn(&str) -> bool,
) -> Vec<Cause> {
    let left = shares.all.iter().enumerate().filter(|(_, share)| share.delta != Delta(0));
    let changed = left.clone().filter(|(_, share)| share.kind == CauseKind::Changed);
    let movement: Size = changed.map(|(_, share)| share.delta.magnitude()).sum();
    let mut sets: BTreeMap<_, Vec<&Share>> = BTreeMap::new();
    for (index, share) in left {
        let is_notable = share.delta.magnitude().0 >= movement.0.div_ceil(NOTABLE_PART);
        let (origin, alone) = match share.kind {
            CauseKind::Changed => (None, is_notable.then_some(index)),
            _ => (share.origin(), None),
        };
        sets.entry((share.kind, origin, alone)).or_default().push(share);
    }
    let inside = inside(ledger, region, shares, sets.keys().filter_map(|key| key.2));

    let named = sets.into_iter().filter_map(|((kind, origin, alone), set)| {
        let largest = set.iter().min_by_key(|share| super::largest_first(share.delta))?;
        let delta: Delta = set.iter().map(|share| share.delta).sum();
        let parts = alone.and_then(|at| inside.get(&at)).into_iter().flatten();
        let parts = parts.filter(|((_, file), _)| !file.is_some_and(|it| is_told(it)));
        let main_part = parts.max_by_key(|&(_, change)| change * delta.0.signum());
        let main_part =
            main_part.filter(|&(_, change)| change * delta.0.signum() * 3 >= delta.0.abs());
        Some(Cause {
            others: set.len() - 1,
            inlined: main_part.map(|((function, _), _)| function.to_string()),
            origin: match main_part {
                Some(((_, file), _)) => file.cloned(),
                None if set.len() == 1 => largest.origin(),
                None => origin,
            },
            ..Cause::new(kind, largest.name.to_string(), delta)
        })
    });
    let unnamed = shares.unnamed.iter();
    named
        .chain(unnamed.map(|(name, &delta)| Cause::new(CauseKind::Unnamed, name.clone(), delta)))
        .collect()
}

/// After link-time optimisation, a function's name says little about which source changed.
fn inside<'l>(
    ledger: &'l Ledger,
    region: usize,
    shares: &Shares,
    wanted: impl Iterator<Item = usize>,
) -> Inside<'l> {
    let mut inside: Inside = wanted.map(|at| (at, BTreeMap::new())).collect();
    let builds = [(1, ledger.now(region)), (-1, ledger.before(region))];
    for (sign, build) in builds.into_iter().take(if inside.is_empty() { 0 } else { 2 }) {
        for entry in build.iter().flat_map(|it| &it.entries) {
            if let Some(function) = entry.owner.inlined()
                && let Some(parts) =
                    shares.position(&entry.owner).and_then(|at| inside.get_mut(&at))
            {
                let change = parts.entry((function, entry.owner.charged_file())).or_default();
                *change += sign * i128::from(entry.size.0);
            }
        }
    }
    inside
}
