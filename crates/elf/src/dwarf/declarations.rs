//! Follows an entry to the declaration that has its name, its file and its crate.
//!
//! An entry states only what differs from the one that it refers to, and after LTO that one is in
//! another unit. Such references wait until a walk is over, and are then followed unit by unit.

use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, UnitHeader};

use super::attributes::Entry;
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
        while let Some(offset) = self.entry.to_unit_offset(&open.unit.header)
            && self.steps_left > 0
        {
            let entry = open.unit.entry(offset)?;
            if let (None, Some(AttributeValue::FileIndex(index))) =
                (&self.file, entry.attr_value(gimli::DW_AT_decl_file))
            {
                self.file = open.file(index);
            }
            let line = || entry.attr_value(gimli::DW_AT_decl_line)?.udata_value();
            self.line = self.line.or_else(line);
            if self.wants_name {
                self.read_name(open, &entry)?;
            }
            self.steps_left -= 1;
            match open.origin(&entry) {
                Some(origin) => self.entry = origin,
                None => {
                    self.steps_left = 0;
                    self.prefer_source(open, &entry);
                }
            }
        }
        Ok(())
    }

    fn read_name(&mut self, open: &Open<'_, 'a>, entry: &Entry<'a>) -> gimli::Result<()> {
        let keys = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
        if let Some((key, name)) = keys.into_iter().find_map(|it| Some((it, entry.attr_value(it)?)))
        {
            let is_cpp =
                |it: gimli::DwLang| it.static_string().is_some_and(|it| it.contains("C_plus_plus"));
            self.name = open.dwarf.attr_string(&open.unit, name).ok();
            self.wants_name = key == gimli::DW_AT_name;
            self.has_partial_name = self.wants_name && open.language()?.is_some_and(is_cpp);
        }
        Ok(())
    }

    /// GCC gives an old-style C definition, as all of newlib's are, the place of its prototype.
    fn prefer_source(&mut self, open: &Open, entry: &Entry<'a>) {
        let is_c = open.source.as_ref().is_some_and(|source| source.ends_with(".c"));
        let is_in_header = self.file.as_ref().is_some_and(|file| file.ends_with(".h"));
        if is_c && is_in_header && entry.attr_value(gimli::DW_AT_external).is_some() {
            (self.file, self.line) = (open.source.clone(), None);
        }
    }
}

/// Takes each unfinished declaration through one more unit. `headers` are those of all units.
pub(super) fn follow_into_next_unit<'a>(
    dwarf: &Dwarf<Reader<'a>>,
    headers: &[UnitHeader<Reader<'a>>],
    declarations: &mut [Declaration<'a>],
) -> gimli::Result<()> {
    let unit_of = |entry: DebugInfoOffset| {
        headers.partition_point(|header| header.offset().0 <= entry.0).saturating_sub(1)
    };
    let mut waiting: Vec<_> = declarations.iter_mut().filter(|it| it.steps_left > 0).collect();
    waiting.sort_by_key(|it| it.entry);
    for in_unit in waiting.chunk_by_mut(|a, b| unit_of(a.entry) == unit_of(b.entry)) {
        let mut open = Open::new(dwarf, headers[unit_of(in_unit[0].entry)])?;
        in_unit.iter_mut().try_for_each(|it| it.follow(&mut open))?;
    }
    Ok(())
}
