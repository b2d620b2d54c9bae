//! Follows an entry to the declaration that has its name, its file and its crate.
//!
//! An entry states only what differs from the one that it refers to, and after LTO that one is in
//! another unit. Such references wait until a walk is over, and are then followed unit by unit.

use std::sync::Arc;

use gimli::DebugInfoOffset;

use super::entry::Entry;
use super::index::Index;
use super::sections::Reader;
use super::unit::Open;

/// The most entries that are followed for one definition. It may refer to an abstract instance and
/// that to a declaration, and LTO doubles the chain.
pub(super) const LONGEST_CHAIN: usize = 8;

/// What is known of a function or a variable, as far as it has been followed.
pub(super) struct Declaration<'a> {
    /// The entry that was read last, or that is to be read next.
    pub entry: DebugInfoOffset,
    /// How many more entries may be read; 0 once there is none to go on to.
    pub steps_left: usize,
    pub file: Option<Arc<str>>,
    pub line: Option<u64>,
    pub name: Option<Reader<'a>>,
    /// GCC gives a C++ static no linkage name, and its plain name lacks its namespace.
    pub has_partial_name: bool,
    /// Until a linkage name is found.
    wants_name: bool,
}

impl<'a> Declaration<'a> {
    pub fn of(entry: DebugInfoOffset) -> Self {
        let steps_left = LONGEST_CHAIN;
        let (file, line, name) = (None, None, None);
        Self { entry, steps_left, file, line, name, has_partial_name: false, wants_name: true }
    }

    /// Reads on for as long as the references stay in the unit `open`.
    pub fn follow(&mut self, open: &mut Open<'_, 'a>) -> gimli::Result<()> {
        while self.steps_left > 0 && open.unit.bytes_at(self.entry).is_some() {
            let entry = open.unit.entry(self.entry)?;
            if self.file.is_none() {
                self.file = entry.file(gimli::DW_AT_decl_file).and_then(|index| open.file(index));
            }
            self.line = self.line.or_else(|| entry.number(gimli::DW_AT_decl_line));
            if self.wants_name {
                self.read_name(&entry);
            }
            self.steps_left -= 1;
            match entry.origin() {
                Some(origin) => self.entry = origin,
                None => {
                    self.steps_left = 0;
                    self.prefer_source(open, &entry);
                }
            }
        }
        Ok(())
    }

    fn read_name(&mut self, entry: &Entry<'_, 'a>) {
        let keys = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
        if let Some(key) = keys.into_iter().find(|&key| entry.has(key)) {
            self.name = entry.text(key);
            self.wants_name = key == gimli::DW_AT_name;
            self.has_partial_name = self.wants_name && entry.owner.is_cpp;
        }
    }

    /// GCC gives an old-style C definition, as all of newlib's are, the place of its prototype.
    fn prefer_source(&mut self, open: &Open, entry: &Entry) {
        let is_c = open.source.as_ref().is_some_and(|source| source.ends_with(".c"));
        let is_in_header = self.file.as_ref().is_some_and(|file| file.ends_with(".h"));
        if is_c && is_in_header && entry.has(gimli::DW_AT_external) {
            (self.file, self.line) = (open.source.clone(), None);
        }
    }
}

/// Takes each unfinished declaration through one more unit.
pub(super) fn follow_into_next_unit<'a>(
    index: &Index<'_, 'a>,
    declarations: &mut [Declaration<'a>],
) -> gimli::Result<()> {
    let unit_of = |entry| index.unit_holding(entry);
    let mut waiting: Vec<_> = declarations.iter_mut().filter(|it| it.steps_left > 0).collect();
    waiting.sort_by_key(|it| it.entry);
    for in_unit in waiting.chunk_by_mut(|a, b| unit_of(a.entry) == unit_of(b.entry)) {
        let mut open = Open::new(index.unit(unit_of(in_unit[0].entry))?)?;
        in_unit.iter_mut().try_for_each(|it| it.follow(&mut open))?;
    }
    Ok(())
}
