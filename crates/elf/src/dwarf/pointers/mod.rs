//! What the words of a program point to, by their types: for following function pointers.
//!
//! Each unit has its own copy of a type, so fields, signatures and classes are told apart by hashes
//! of what the copies share. Entries are read on demand, and one that is damaged reads as unknown.

mod classes;
mod entries;
mod kinds;
mod locals;
mod signatures;
mod words;

use std::ops::Range;

use gimli::DebugInfoOffset;
use size_check_base::FastMap;

pub use classes::Lineage;
pub use entries::Entries;
use kinds::{Kind, Member};
pub use locals::{Local, Locals, Piece};
pub use signatures::Signature;
pub use words::{Pointee, Word};

/// A type, or the type of a variable or of a function's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeRef(DebugInfoOffset);

/// Remembers what it has read. Each thread has its own.
pub struct PointerTypes<'d, 'a> {
    pub entries: &'d Entries<'d, 'a>,
    /// Each is an index in `all_kinds`.
    kinds: FastMap<TypeRef, usize>,
    all_kinds: Vec<Kind>,
    /// Each is a part of `all_members`.
    members: FastMap<TypeRef, Range<usize>>,
    all_members: Vec<Member>,
    /// Each is a part of `all_words`.
    words: FastMap<(TypeRef, u64), Range<usize>>,
    all_words: Vec<Word>,
    signatures: FastMap<TypeRef, Option<Signature>>,
    /// By the function's address.
    declarations: FastMap<u64, Option<TypeRef>>,
    lineages: FastMap<TypeRef, Lineage>,
}

impl<'d, 'a> PointerTypes<'d, 'a> {
    pub fn new(entries: &'d Entries<'d, 'a>) -> Self {
        Self {
            entries,
            kinds: FastMap::default(),
            all_kinds: Vec::new(),
            members: FastMap::default(),
            all_members: Vec::new(),
            words: FastMap::default(),
            all_words: Vec::new(),
            signatures: FastMap::default(),
            declarations: FastMap::default(),
            lineages: FastMap::default(),
        }
    }

    /// The variable that holds `address`, and where it starts.
    pub fn variable_at(&mut self, address: u64) -> Option<(TypeRef, u64)> {
        let (entries, all) = (self.entries, &self.entries.definitions);
        let &(start, _) = all[..all.partition_point(|it| it.0 <= address)].last()?;
        // Variables of no size share the address of the next one.
        let variable = entries.defined_at(start).take(8).find(|&it| {
            entries.read(it).is_some_and(|it| it.tag() == gimli::DW_TAG_variable)
                && self.size_of(it).is_some_and(|size| address - start < size)
        })?;
        Some((variable, start))
    }

    /// What the function at `address` returns.
    pub fn result_of(&self, address: u64) -> Option<TypeRef> {
        self.entries.function_at(address)
    }
}
