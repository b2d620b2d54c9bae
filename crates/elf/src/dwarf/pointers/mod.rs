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

use std::rc::Rc;

use gimli::{DebugInfoOffset, Dwarf};
use size_check_base::FastMap;

use super::sections::Reader;
use crate::{DebugInfo, Elf};
pub use classes::Lineage;
pub use entries::Entries;
use kinds::{Kind, Member};
pub use locals::{Local, Locals};
pub use signatures::Signature;
pub use words::{Pointee, Word};

/// A type, or the type of a variable or of a function's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeRef(DebugInfoOffset);

pub struct PointerTypes<'d, 'a> {
    pub entries: Entries<'d, 'a>,
    word_size: u64,
    info: Option<&'d DebugInfo>,
    kinds: FastMap<TypeRef, Kind>,
    members: FastMap<TypeRef, Rc<[Member]>>,
    words: FastMap<(TypeRef, u64), Rc<[Word]>>,
    signatures: FastMap<TypeRef, Option<Signature>>,
    /// By the function's address.
    declarations: FastMap<u64, Option<TypeRef>>,
    lineages: FastMap<TypeRef, Rc<Lineage>>,
}

impl<'d, 'a> PointerTypes<'d, 'a> {
    pub(super) fn new(elf: &'d Elf, dwarf: &'d Dwarf<Reader<'a>>) -> Self {
        let info = elf.debug_info().ok().filter(|info| info.has_types);
        Self {
            entries: Entries::new(dwarf, info.map_or(&[], |info| &info.definitions)),
            word_size: elf.pointer_size().0,
            info,
            kinds: FastMap::default(),
            members: FastMap::default(),
            words: FastMap::default(),
            signatures: FastMap::default(),
            declarations: FastMap::default(),
            lineages: FastMap::default(),
        }
    }

    /// The variable that holds `address`, and where it starts.
    pub fn variable_at(&mut self, address: u64) -> Option<(TypeRef, u64)> {
        let all = &self.entries.definitions;
        let start = all[..all.partition_point(|it| it.address.value() <= address)].last()?;
        let start = start.address.value();
        // Variables of no size share the address of the next one.
        let sharing = self.entries.definitions_at(start).iter().take(8).map(|it| TypeRef(it.entry));
        let variable = sharing.collect::<Vec<_>>().into_iter().find(|&it| {
            self.entries.read(it).is_some_and(|it| it.tag() == gimli::DW_TAG_variable)
                && self.size(it).is_some_and(|size| address - start < size)
        })?;
        Some((variable, start))
    }

    /// What the function at `address` returns.
    pub fn result_of(&self, address: u64) -> Option<TypeRef> {
        self.entries.function_at(address)
    }
}
