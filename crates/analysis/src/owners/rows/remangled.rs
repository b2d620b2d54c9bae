//! Pairs the Rust names that differ between two builds only because the mangling does.
//!
//! A baseline keeps demangled names, so the pairing goes by their text. One legacy name often
//! stands for several of v0, and those become one row.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_base::Size;

use crate::names::StableName;
use crate::owners::{Breakdown, Content};

#[derive(Default)]
pub(super) struct Remangled {
    /// The name of the row that a symbol goes into.
    pub names: HashMap<StableName, StableName>,
    /// The crate that the new build gives a row. Without DWARF it is read from the mangled name.
    pub crates: HashMap<StableName, Arc<str>>,
}

/// A name whose size differs between the builds.
struct Changed<'a> {
    name: &'a StableName,
    /// In the old and the new build.
    sizes: [Size; 2],
    is_legacy: bool,
    likenesses: [Option<String>; 4],
}

pub(super) fn pair(old: &Breakdown, new: &Breakdown) -> Remangled {
    let mut sizes: HashMap<&StableName, [Size; 2]> = HashMap::new();
    let mut crates = HashMap::new();
    for (side, build) in [old, new].into_iter().enumerate() {
        for entry in build.regions.iter().flat_map(|region| &region.entries) {
            let Content::Symbol(name) = &entry.owner.content else { continue };
            // C++ names are kept mangled, so only Rust's have a colon.
            if name.0.contains(':') {
                let size = &mut sizes.entry(name).or_default()[side];
                *size = *size + entry.size;
                if side == 1 && !(old.evidence.dwarf && new.evidence.dwarf) {
                    crates.extend(entry.owner.library.clone().map(|it| (name.clone(), it)));
                }
            }
        }
    }
    let changed = sizes.into_iter().filter(|(_, [old, new])| old != new).map(|(name, sizes)| {
        let (is_legacy, likenesses) = name.likenesses();
        Changed { name, sizes, is_legacy, likenesses }
    });
    let mut changed: Vec<_> = changed.collect();
    changed.sort_unstable_by_key(|it| it.name);

    let mut names = HashMap::new();
    for step in 0..4 {
        // A trait and a method alone make a pair only once the mangling is known to have changed.
        if step == 2 && names.is_empty() {
            break;
        }
        let mut alike: HashMap<&str, Vec<&Changed>> = HashMap::new();
        for it in changed.iter().filter(|it| !names.contains_key(it.name)) {
            if let Some(likeness) = &it.likenesses[step] {
                alike.entry(likeness).or_default().push(it);
            }
        }
        for group in alike.values() {
            let Some(joined) = [0, 1].into_iter().find_map(|side| join(group, side)) else {
                continue;
            };
            let row = joined[0];
            if let Some(library) = joined.iter().find_map(|name| crates.get(*name)).cloned() {
                crates.insert(row.clone(), library);
            }
            names.extend(joined.into_iter().map(|name| (name.clone(), row.clone())));
        }
    }
    Remangled { names, crates }
}

/// The legacy names that only the build `side` has, and the v0 names that take their bytes in the
/// other. The first names the row: the new name of a single pair, or else a legacy one.
fn join<'a>(group: &[&Changed<'a>], side: usize) -> Option<Vec<&'a StableName>> {
    let those = |accepts: &dyn Fn(&Changed) -> bool| -> Vec<_> {
        group.iter().filter(|it| accepts(it)).map(|it| it.name).collect()
    };
    let legacy = those(&|it| it.is_legacy && it.sizes[1 - side].is_zero());
    let v0 = those(&|it| !it.is_legacy && it.sizes[1 - side] > it.sizes[side]);
    match (legacy.len(), v0.len()) {
        (0, _) | (_, 0) => None,
        (_, 1) if side == 0 => Some([v0, legacy].concat()),
        _ => Some([legacy, v0].concat()),
    }
}
