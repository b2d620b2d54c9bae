//! The source lines that define functions and variables.

use std::collections::{HashMap, HashSet};
use std::fmt;

use gimli::{AttributeValue, DebuggingInformationEntry, EndianSlice, RunTimeEndian, UnitRef};
use object::Endian;

use crate::{Address, Architecture, Elf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u64,
}

type Reader<'file> = EndianSlice<'file, RunTimeEndian>;
type Entry<'file> = DebuggingInformationEntry<Reader<'file>>;

impl Elf<'_> {
    /// Where the functions and variables at `addresses` are defined, from one pass over the DWARF.
    /// The lines only adorn findings, so missing, compressed or damaged DWARF just yields fewer.
    pub fn definitions(&self, addresses: &HashSet<Address>) -> HashMap<Address, SourceLine> {
        let mut found = HashMap::new();
        if !addresses.is_empty() {
            self.find_definitions(addresses, &mut found).ok();
        }
        found
    }

    fn find_definitions(
        &self,
        addresses: &HashSet<Address>,
        found: &mut HashMap<Address, SourceLine>,
    ) -> gimli::Result<()> {
        let endian =
            if self.endian.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let dwarf = gimli::Dwarf::load(|id| {
            let section = self.section_named(id.name()).filter(|section| !section.compressed);
            gimli::Result::Ok(Reader::new(section.map_or(&[], |section| section.contents), endian))
        })?;
        let thumb_bit = u64::from(matches!(self.architecture, Architecture::Arm(_)));
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()?.filter(|_| found.len() < addresses.len()) {
            let unit = dwarf.unit(header)?;
            let unit = unit.unit_ref(&dwarf);
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs()? {
                let address = match entry.tag() {
                    gimli::DW_TAG_subprogram => {
                        function_address(unit, entry).map(|a| a & !thumb_bit)
                    }
                    gimli::DW_TAG_variable => variable_address(unit, entry),
                    _ => None,
                };
                // Linkers give address 0 to what they discarded.
                if let Some(address) = address.filter(|&address| address != 0).map(Address::new)
                    && addresses.contains(&address)
                    && let Some(line) = source_line(unit, entry)
                {
                    found.entry(address).or_insert(line);
                }
            }
        }
        Ok(())
    }
}

fn function_address<'file>(unit: UnitRef<Reader<'file>>, entry: &Entry<'file>) -> Option<u64> {
    unit.attr_address(entry.attr_value(gimli::DW_AT_low_pc)?).ok()?
}

fn variable_address<'file>(unit: UnitRef<Reader<'file>>, entry: &Entry<'file>) -> Option<u64> {
    let location = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
    match location.operations(unit.encoding()).next().ok()?? {
        gimli::Operation::Address { address } => Some(address),
        gimli::Operation::AddressIndex { index } => unit.address(index).ok(),
        _ => None,
    }
}

fn source_line<'file>(unit: UnitRef<Reader<'file>>, entry: &Entry<'file>) -> Option<SourceLine> {
    // A definition states only what differs from its declaration.
    let attribute = |name| {
        entry.attr_value(name).or_else(|| {
            let origin = (entry.attr_value(gimli::DW_AT_specification))
                .or_else(|| entry.attr_value(gimli::DW_AT_abstract_origin))?;
            let AttributeValue::UnitRef(offset) = origin else { return None };
            unit.entry(offset).ok()?.attr_value(name)
        })
    };
    let AttributeValue::FileIndex(index) = attribute(gimli::DW_AT_decl_file)? else { return None };
    let header = unit.line_program.as_ref()?.header();
    let entry = header.file(index)?;
    let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
    let name = text(entry.path_name())?;
    // Directory 0 is the compiler's working directory, which says nothing to the reader.
    let folder = entry.directory(header).filter(|_| entry.directory_index() != 0).and_then(text);
    let file = match folder {
        Some(folder) if !name.starts_with('/') => format!("{folder}/{name}"),
        _ => name,
    };
    Some(SourceLine { file, line: attribute(gimli::DW_AT_decl_line)?.udata_value()? })
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
