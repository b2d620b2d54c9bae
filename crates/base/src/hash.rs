//! Hashing for inner loops, where the standard hasher would take most of the time.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

pub type FastMap<K, V> = HashMap<K, V, foldhash::fast::FixedState>;
pub type FastSet<T> = HashSet<T, foldhash::fast::FixedState>;

/// It may differ between builds of size-check, so it must not be stored.
pub fn hash_of(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
