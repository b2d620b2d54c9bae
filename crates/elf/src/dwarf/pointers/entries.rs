//! Reads single entries, by their offsets or by the address that they describe.

use gimli::{DebugInfoOffset, DwAt};

use super::super::entry::Entry;
use super::super::index::Index;
use super::TypeRef;
use crate::{DebugInfo, Definition, Elf};

/// The most references that are followed from one entry, as damaged ones may go round in a circle.
pub(super) const LONGEST_CHAIN: usize = 32;

/// Several threads may read at once.
pub struct Entries<'d, 'a> {
    index: &'d Index<'d, 'a>,
    /// None unless it has types.
    pub(super) info: Option<&'d DebugInfo>,
    pub(super) word_size: u64,
    /// By address. Of several units that describe one function, the first has the kept copy.
    pub(super) definitions: Vec<(u64, &'d Definition)>,
}

impl<'d, 'a> Entries<'d, 'a> {
    pub(in crate::dwarf) fn new(elf: &'d Elf, index: &'d Index<'d, 'a>) -> Self {
        let info = elf.debug_info().ok().filter(|info| info.has_types);
        let definitions = info.iter().flat_map(|info| &info.definitions);
        let mut definitions: Vec<_> = definitions.map(|it| (it.address.value(), it)).collect();
        definitions.sort_by_key(|&(address, _)| address);
        Self { index, info, word_size: elf.pointer_size().0, definitions }
    }

    pub(super) fn defined_at(&self, address: u64) -> impl Iterator<Item = TypeRef> {
        let onward = &self.definitions[self.definitions.partition_point(|it| it.0 < address)..];
        onward.iter().take_while(move |it| it.0 == address).map(|(_, it)| TypeRef(it.entry))
    }

    pub(super) fn function_at(&self, address: u64) -> Option<TypeRef> {
        self.defined_at(address).next()
    }

    pub(super) fn read(&self, TypeRef(at): TypeRef) -> Option<Entry<'d, 'a>> {
        self.index.entry(at).ok()
    }

    /// The entry, and then each that it is an instance or the definition of.
    pub(super) fn with_origins(&self, at: TypeRef) -> impl Iterator<Item = Entry<'d, 'a>> {
        let origin = |entry: &Entry| self.index.entry(entry.origin()?).ok();
        std::iter::successors(self.read(at), origin).take(LONGEST_CHAIN)
    }
}

impl Entry<'_, '_> {
    /// One that leads to a type in a unit of its own reads as unknown, and not as `void`.
    #[inline]
    pub(super) fn type_ref(&self, key: DwAt) -> Option<TypeRef> {
        let unreadable = || self.has(key).then_some(DebugInfoOffset(usize::MAX));
        self.reference(key).or_else(unreadable).map(TypeRef)
    }

    /// What it is declared with, or else the entry that says so.
    #[inline]
    pub(super) fn declared_type(&self) -> Option<TypeRef> {
        self.type_ref(gimli::DW_AT_type).or_else(|| self.type_ref(self.origin_key()?))
    }
}
