//! Which older image or region a newer one continues, where their names differ.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use size_check_base::Size;

use crate::owners::{Breakdown, Content, RegionBytes};

type Named<'a> = (&'a str, Arc<Breakdown>);

/// Pairs each of `newcomers` with the one of `gone` that is most like it, if it has at least half of
/// that one's symbols. A pair has the newer name first.
pub fn pair_images(gone: &[Named], newcomers: &[Named]) -> Vec<(String, String)> {
    let newcomers: Vec<_> = newcomers.iter().map(|(name, new)| (name, landmarks(new))).collect();
    let mut candidates = Vec::new();
    for (name, old) in gone.iter().filter(|_| !newcomers.is_empty()) {
        let old = landmarks(old);
        for (newcomer, new) in &newcomers {
            let shared = old.intersection(new).count();
            let different = old.len() + new.len() - 2 * shared;
            let is_alike = shared > 0 && 2 * shared >= old.len();
            candidates
                .extend(is_alike.then(|| (different, newcomer.to_string(), name.to_string())));
        }
    }
    one_to_one(candidates)
}

/// The names of an image's symbols; or, if it is stripped, of its sections.
fn landmarks(image: &Breakdown) -> HashSet<String> {
    let entries = image.regions.iter().flat_map(|region| &region.entries);
    let names = entries.filter_map(|entry| match &entry.owner.content {
        Content::Symbol(name) => Some(name.to_string()),
        _ => entry.section.as_deref().filter(|_| !image.evidence.symbols).map(str::to_owned),
    });
    names.collect()
}

/// The regions that were renamed, with the newer name first. They are known by the sections that
/// they hold, then by their address, or in a saved baseline, which has none, by a part of the name.
pub(crate) fn renamed_regions(old: &Breakdown, new: &Breakdown) -> Vec<(String, String)> {
    let mut candidates = Vec::new();
    let gone: Vec<_> = old.regions.iter().filter(|it| new.region(&it.name).is_none()).collect();
    for newer in new.regions.iter().filter(|it| old.region(&it.name).is_none()) {
        let sections = sections(newer);
        for older in &gone {
            let shared = bytes_in(older, &sections);
            let is_same_place = match older.origin {
                Some(origin) => Some(origin) == newer.origin,
                None => older.name.contains(&newer.name) || newer.name.contains(&older.name),
            };
            if is_same_place || !shared.is_zero() {
                let rank = (Reverse((shared, is_same_place)), candidates.len());
                candidates.push((rank, newer.name.clone(), older.name.clone()));
            }
        }
    }
    one_to_one(candidates)
}

impl RegionBytes {
    /// For a new region: how much those of its sections grew that `old` had in another one.
    pub fn growth_of_moved_sections(&self, old: &Breakdown) -> Size {
        let own = sections(self);
        let home = old.regions.iter().max_by_key(|older| bytes_in(older, &own));
        home.map_or(Size::ZERO, |home| bytes_in(self, &sections(home)) - bytes_in(home, &own))
    }
}

fn sections(region: &RegionBytes) -> HashSet<&str> {
    region.entries.iter().filter_map(|entry| entry.section.as_deref()).collect()
}

fn bytes_in(region: &RegionBytes, sections: &HashSet<&str>) -> Size {
    let entries = region.entries.iter();
    let entries =
        entries.filter(|it| it.section.as_deref().is_some_and(|it| sections.contains(it)));
    entries.map(|entry| entry.size).sum()
}

/// Takes the pairs with the lowest rank first, and each name once.
fn one_to_one<R: Ord>(mut candidates: Vec<(R, String, String)>) -> Vec<(String, String)> {
    candidates.sort_unstable();
    let mut pairs: Vec<(String, String)> = Vec::new();
    for (_, new, old) in candidates {
        if pairs.iter().all(|pair| pair.0 != new && pair.1 != old) {
            pairs.push((new, old));
        }
    }
    pairs
}
