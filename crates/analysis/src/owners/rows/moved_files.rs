//! Pairs the files that two builds know under different paths: another checkout, another version
//! of a dependency, an object in place of its source.
//!
//! A name alone does not make a pair, as every crate has a `lib.rs`. They must share a symbol too,
//! or one path must end with the whole of the other.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use size_check_base::{FastMap, FastSet};

use crate::names::{StableName, in_toolchain};
use crate::owners::attribution::stem;
use crate::owners::{Breakdown, Content};

/// Past this many files that share a name and a symbol, that symbol says nothing.
const MOST_CANDIDATES: usize = 64;

/// Something that a file holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Held<'a> {
    Symbol(&'a StableName),
    Other(&'a Content),
}

pub(super) fn pair(old: &Breakdown, new: &Breakdown) -> FastMap<Arc<str>, Arc<str>> {
    let (old, new) = (contents_by_file(old), contents_by_file(new));
    let mut holders: FastMap<(&str, Held), Vec<&Arc<str>>> = FastMap::default();
    for (&file, contents) in new.iter().filter(|(file, _)| !old.contains_key(*file)) {
        for &content in contents {
            holders.entry((stem(file), content)).or_default().push(file);
        }
    }

    let mut shared: BTreeMap<(&Arc<str>, &Arc<str>), usize> = BTreeMap::new();
    for (&file, contents) in old.iter().filter(|(file, _)| !new.contains_key(*file)) {
        let has_symbols = contents.iter().any(|content| matches!(content, Held::Symbol(_)));
        let telling = contents.iter().filter(|c| !has_symbols || matches!(c, Held::Symbol(_)));
        let candidates = telling.filter_map(|&content| holders.get(&(stem(file), content)));
        for &candidate in candidates.filter(|files| files.len() <= MOST_CANDIDATES).flatten() {
            *shared.entry((file, candidate)).or_default() += 1;
        }
    }

    for (long, short) in shortened(&old, &new) {
        shared.entry((long, short)).or_default();
    }
    for (long, short) in shortened(&new, &old) {
        shared.entry((short, long)).or_default();
    }

    let mut candidates: Vec<_> = shared.into_iter().collect();
    candidates.sort_by_key(|&((old, new), symbols)| Reverse((shared_ending(old, new), symbols)));
    let (mut pairs, mut taken) = (FastMap::default(), FastSet::default());
    for ((old, new), _) in candidates {
        if !pairs.contains_key(old) && taken.insert(new) {
            pairs.insert(old.clone(), new.clone());
        }
    }
    pairs
}

/// The files of one build that the other has without their first folders, as a prefix map leaves them.
fn shortened<'a, T>(
    long: &FastMap<&'a Arc<str>, T>,
    short: &FastMap<&'a Arc<str>, T>,
) -> Vec<(&'a Arc<str>, &'a Arc<str>)> {
    let is_telling = |path: &str| path.contains('/') && !path.starts_with("src/");
    let own = short.keys().filter(|file| !long.contains_key(*file) && is_telling(file));
    let own: FastMap<&str, _> = own.map(|&file| (&**file, file)).collect();
    let pairs = long.keys().filter(|file| !short.contains_key(*file)).filter_map(|&file| {
        Some((file, file.match_indices('/').find_map(|(at, _)| own.get(&file[at + 1..]).copied())?))
    });
    pairs.collect()
}

/// A baseline of format 1 has the toolchain's files under the paths of the machine that built them.
/// They get the paths that `new` has, so that a group's pattern matches both builds alike.
pub(super) fn shorten_toolchain_paths(old: &mut Arc<Breakdown>, new: &Breakdown) {
    let today = contents_by_file(new);
    let gone = contents_by_file(old).into_keys().filter(|file| !today.contains_key(file));
    let short: FastMap<Arc<str>, Arc<str>> =
        gone.filter_map(|file| Some((file.clone(), in_toolchain(file)?.into()))).collect();
    if short.is_empty() {
        return;
    }
    let entries = Arc::make_mut(old).regions.iter_mut().flat_map(|region| &mut region.entries);
    for file in entries.filter_map(|entry| entry.owner.file.as_mut()) {
        *file = short.get(file).unwrap_or(file).clone();
    }
}

fn contents_by_file(build: &Breakdown) -> FastMap<&Arc<str>, FastSet<Held<'_>>> {
    let mut files: FastMap<_, FastSet<_>> = FastMap::default();
    for owner in build.regions.iter().flat_map(|region| &region.entries).map(|entry| &entry.owner) {
        let defined = match &owner.content {
            Content::Symbol(name) => Held::Symbol(name),
            other => Held::Other(other),
        };
        let charged = owner.charge.as_ref().and(owner.inlined().or(owner.symbol()));
        let charged = owner.charged_file().zip(charged.map(Held::Symbol));
        for (file, held) in owner.file.as_ref().map(|it| (it, defined)).into_iter().chain(charged) {
            files.entry(file).or_default().insert(held);
        }
    }
    files
}

fn shared_ending(old: &str, new: &str) -> usize {
    old.rsplit('/').zip(new.rsplit('/')).skip(1).take_while(|(old, new)| old == new).count()
}
