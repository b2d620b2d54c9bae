//! The paths of one unit: its own, and those of its table of files.

use std::sync::Arc;

use gimli::{AttributeValue, IncompleteLineProgram};
use size_check_base::{Address, FastMap, join_source_path};

use super::entry::Entry;
use super::index::IndexedUnit;
use super::ranges::{each_range, is_live};
use super::sections::Reader;
use crate::{Elf, Unit};

/// A unit with its table of files.
pub(super) struct Open<'d, 'a> {
    pub unit: &'d IndexedUnit<'d, 'a>,
    pub line_program: Option<IncompleteLineProgram<Reader<'a>>>,
    folder: String,
    pub source: Option<Arc<str>>,
    files: FastMap<u64, Option<Arc<str>>>,
}

impl IndexedUnit<'_, '_> {
    fn folder(&self) -> String {
        join_source_path(&[&self.unit.comp_dir.unwrap_or_default().to_string_lossy()])
    }

    fn source(&self) -> Option<Arc<str>> {
        let name = Some(self.unit.name?.to_string_lossy()).filter(|name| name != "<artificial>")?;
        let folder = self.unit.comp_dir.unwrap_or_default().to_string_lossy();
        Some(join_source_path(&[&folder, &name]).into())
    }

    /// Also how many ranges that took reading.
    pub fn describe(&self, elf: &Elf) -> gimli::Result<(Unit, usize)> {
        let root = self.root()?;
        let text = |text: Option<Reader>| text.unwrap_or_default().to_string_lossy().into();
        let (mut ranges, mut lost) = (Vec::new(), 0);
        each_range(&root, elf.architecture.mode_bit, |range| match is_live(&range) {
            true => ranges.push(range),
            false => lost += 1,
        })?;
        let count = ranges.len() + lost;
        let code_at_zero = elf.loaded_section_at(Address::new(0)).is_some_and(|it| it.executable);
        let described = Unit {
            name: text(self.unit.name),
            source: self.source().filter(|_| !self.is_rust),
            folder: self.folder(),
            producer: text(root.text(gimli::DW_AT_producer)),
            ranges,
            lost_code: lost > usize::from(code_at_zero),
        };
        Ok((described, count))
    }
}

impl<'d, 'a> Open<'d, 'a> {
    pub fn new(unit: &'d IndexedUnit<'d, 'a>) -> gimli::Result<Self> {
        let (folder, source, files) = (unit.folder(), unit.source(), FastMap::default());
        Ok(Self { unit, line_program: unit.line_program()?, folder, source, files })
    }

    pub fn file(&mut self, index: u64) -> Option<Arc<str>> {
        if let Some(known) = self.files.get(&index) {
            return known.clone();
        }
        let IndexedUnit { dwarf, unit, is_rust, .. } = self.unit;
        let text = |value| dwarf.attr_string(unit, value).ok().map(|it| it.to_string_lossy());
        let path = || {
            let header = self.line_program.as_ref()?.header();
            let entry = header.file(index)?;
            // Directory 0 is the working directory itself, which may be a relative path.
            let folder = entry.directory(header).filter(|_| entry.directory_index() != 0);
            let folder = folder.and_then(text).unwrap_or_default();
            let name = text(entry.path_name())?;
            // rustc gives another crate's file as that crate's working directory and a path below
            // it. `--remap-path-prefix` can make that directory relative, though not to this unit's.
            let is_of_other_crate = *is_rust && !folder.is_empty() && name.contains(['/', '\\']);
            let start = if is_of_other_crate { "" } else { &self.folder };
            Some(join_source_path(&[start, &folder, &name]).into())
        };
        let path = path();
        self.files.entry(index).or_insert(path).clone()
    }
}

impl Entry<'_, '_> {
    /// An index in the unit's table of files.
    pub fn file(&self, key: gimli::DwAt) -> Option<u64> {
        match self.value(key)? {
            AttributeValue::FileIndex(index) => Some(index),
            _ => None,
        }
    }
}
