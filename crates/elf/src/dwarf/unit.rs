//! One unit, opened for reading.

use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, DwLang, Dwarf, UnitHeader, UnitOffset, UnitRef};
use size_check_base::{Address, FastMap, join_source_path};

use super::attributes::Entry;
use super::ranges::{all_ranges, is_live};
use super::sections::Reader;
use crate::{Elf, Unit};

/// A unit with its abbreviations and its table of files.
pub(super) struct Open<'d, 'a> {
    pub dwarf: &'d Dwarf<Reader<'a>>,
    pub unit: gimli::Unit<Reader<'a>>,
    pub folder: String,
    pub source: Option<Arc<str>>,
    files: FastMap<u64, Option<Arc<str>>>,
}

impl<'d, 'a> Open<'d, 'a> {
    pub fn new(
        dwarf: &'d Dwarf<Reader<'a>>,
        header: UnitHeader<Reader<'a>>,
    ) -> gimli::Result<Self> {
        let unit = dwarf.unit(header)?;
        let folder = unit.comp_dir.map(|folder| folder.to_string_lossy()).unwrap_or_default();
        let name =
            unit.name.map(|name| name.to_string_lossy()).filter(|name| name != "<artificial>");
        let source = name.map(|name| join_source_path(&[&folder, &name]).into());
        Ok(Self {
            dwarf,
            folder: join_source_path(&[&folder]),
            source,
            unit,
            files: FastMap::default(),
        })
    }

    /// Also how many ranges that took reading.
    pub fn describe(&self, elf: &Elf) -> gimli::Result<(Unit, usize)> {
        let unit = self.unit.unit_ref(self.dwarf);
        let root = unit.entry(unit.header.root_offset())?;
        let producer = root.attr_value(gimli::DW_AT_producer);
        let text = |text: Option<Reader>| text.unwrap_or_default().to_string_lossy().into();
        let all = all_ranges(unit, &root, elf.architecture.mode_bit)?;
        let count = all.len();
        let (ranges, lost): (Vec<_>, Vec<_>) = all.into_iter().partition(is_live);
        let code_at_zero = elf.loaded_section_at(Address::new(0)).is_some_and(|it| it.executable);
        let is_rust = self.language()? == Some(gimli::DW_LANG_Rust);
        let described = Unit {
            name: text(unit.name),
            source: self.source.clone().filter(|_| !is_rust),
            folder: self.folder.clone(),
            producer: text(producer.and_then(|value| unit.attr_string(value).ok())),
            ranges,
            lost_code: lost.len() > usize::from(code_at_zero),
        };
        Ok((described, count))
    }

    pub fn language(&self) -> gimli::Result<Option<DwLang>> {
        let root = self.unit.entry(self.unit.header.root_offset())?;
        Ok(match root.attr_value(gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => Some(language),
            _ => None,
        })
    }

    pub fn global(&self, offset: UnitOffset) -> DebugInfoOffset {
        DebugInfoOffset(self.unit.header.offset().0.saturating_add(offset.0))
    }

    /// The entry that `entry` is an instance or the definition of.
    pub fn origin(&self, entry: &Entry<'a>) -> Option<DebugInfoOffset> {
        let origins = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
        match origins.into_iter().find_map(|name| entry.attr_value(name))? {
            AttributeValue::UnitRef(offset) => Some(self.global(offset)),
            AttributeValue::DebugInfoRef(offset) => Some(offset),
            _ => None,
        }
    }

    pub fn file(&mut self, index: u64) -> Option<Arc<str>> {
        if let Some(known) = self.files.get(&index) {
            return known.clone();
        }
        let unit = self.unit.unit_ref(self.dwarf);
        let path = || {
            let header = unit.line_program.as_ref()?.header();
            let entry = header.file(index)?;
            // Directory 0 is the working directory itself, which may be a relative path.
            let folder = entry.directory(header).filter(|_| entry.directory_index() != 0);
            let folder = folder.and_then(|folder| text(unit, folder)).unwrap_or_default();
            let name = text(unit, entry.path_name())?;
            // rustc gives another crate's file as that crate's working directory and a path below
            // it. `--remap-path-prefix` can make that directory relative, though not to this unit's.
            let is_of_other_crate = !folder.is_empty()
                && name.contains(['/', '\\'])
                && self.language() == Ok(Some(gimli::DW_LANG_Rust));
            let start = if is_of_other_crate { "" } else { &self.folder };
            Some(join_source_path(&[start, &folder, &name]).into())
        };
        let path = path();
        self.files.entry(index).or_insert(path).clone()
    }
}

pub(super) fn text<'a>(
    unit: UnitRef<Reader<'a>>,
    value: AttributeValue<Reader<'a>>,
) -> Option<String> {
    Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned())
}
