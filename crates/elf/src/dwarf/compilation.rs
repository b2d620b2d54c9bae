//! How each unit was compiled, and which line an instruction comes from.

use std::collections::{HashMap, HashSet};

use gimli::{Section as _, UnitRef};
use size_check_base::{Address, AddressRange, join_source_path};

use super::sections::{self, Reader};
use crate::{Elf, SourceLine};

#[derive(Debug)]
pub struct Compilation {
    /// The source file, as the compiler was given it.
    pub source: String,
    /// The compiler's working directory.
    pub folder: String,
    /// False in Rust and in GCC's LTO, where a unit has code from many files.
    pub has_one_source: bool,
    /// The compiler, which for GCC is followed by its options.
    pub producer: String,
    /// Its code. A range lies within one input section.
    pub ranges: Vec<AddressRange>,
    /// Whether some of its code has no address, because the linker dropped it.
    pub lost_code: bool,
}

impl Elf<'_> {
    /// The Cortex core that most files were compiled for, or else the one that the headers name.
    pub fn core_name(&self) -> Option<String> {
        let compilations = self.compilations();
        let options = compilations.iter().flat_map(|it| it.producer.split(' '));
        let mut cores: Vec<_> = options.filter_map(|it| it.strip_prefix("-mcpu=")).collect();
        // The wrong multilib brings units for an older core.
        cores.retain(|core| core.starts_with("cortex-"));
        cores.sort_unstable();
        match cores.chunk_by(PartialEq::eq).max_by_key(|same| same.len()) {
            Some(same) => Some(same[0].to_owned()),
            None => self.architecture.processor?.core_name(&self.sections, self.endian),
        }
    }

    /// A unit whose DWARF is damaged is left out.
    pub fn compilations(&self) -> Vec<Compilation> {
        let code_at_zero = self.loaded_section_at(Address::new(0)).is_some_and(|s| s.executable);
        let mut found = Vec::new();
        self.each_unit(|unit, ranges| {
            let root = unit.entry(unit.header.root_offset())?;
            let producer = root.attr_value(gimli::DW_AT_producer);
            let text = |text: Option<Reader>| text.unwrap_or_default().to_string_lossy().into();
            let (lost, ranges): (Vec<_>, _) =
                ranges.into_iter().partition(|range| range.start == Address::new(0));
            let source: String = text(unit.name);
            let is_rust = root.attr_value(gimli::DW_AT_language)
                == Some(gimli::AttributeValue::Language(gimli::DW_LANG_Rust));
            found.push(Compilation {
                has_one_source: !is_rust && source != "<artificial>",
                source,
                folder: text(unit.comp_dir),
                producer: text(producer.and_then(|value| unit.attr_string(value).ok())),
                ranges,
                lost_code: lost.len() > usize::from(code_at_zero),
            });
            Ok(())
        });
        found
    }

    /// The lines that the instructions at `sites` come from, where the DWARF has them.
    pub fn lines_at(&self, sites: impl Iterator<Item = Address>) -> HashMap<Address, SourceLine> {
        let mut sites: Vec<_> = sites.collect();
        sites.sort_unstable();
        sites.dedup();
        let within = |range: AddressRange| {
            let rest = &sites[sites.partition_point(|&site| site < range.start)..];
            &rest[..rest.partition_point(|&site| site < range.end)]
        };
        let mut found = HashMap::new();
        if sites.is_empty() {
            return found;
        }
        let mut programs_run = HashSet::new();
        self.each_unit(|unit, ranges| {
            if ranges.into_iter().all(|range| within(range).is_empty()) {
                return Ok(());
            }
            let program = unit.line_program.clone();
            let Some(program) = program.filter(|it| programs_run.insert(it.header().offset().0))
            else {
                return Ok(());
            };
            let mut rows = program.rows();
            let mut before: Option<gimli::LineRow> = None;
            let mut was_dropped = false;
            while let Some((header, &row)) = rows.next_row()? {
                match before {
                    // What the linker dropped starts at 0, and may seem to cover live code.
                    None => was_dropped = row.address() == 0,
                    Some(before) if !was_dropped => {
                        let [start, end] = [before, row]
                            .map(|row| self.architecture.code_address(Address::new(row.address())));
                        for &site in within(AddressRange { start, end }) {
                            found.extend(line(unit, header, &before).map(|line| (site, line)));
                        }
                    }
                    Some(_) => {}
                }
                before = (!row.end_sequence()).then_some(row);
            }
            Ok(())
        });
        found
    }

    /// `visit` is given each unit with the ranges of its code.
    fn each_unit(
        &self,
        mut visit: impl FnMut(UnitRef<Reader>, Vec<AddressRange>) -> gimli::Result<()>,
    ) {
        let Ok(sections) = sections::unpack(self) else { return };
        let dwarf = sections::borrow(self, &sections);
        // Any number of units may name one list of ranges, so the total is limited by the input.
        let lists = [dwarf.ranges.debug_ranges().reader(), dwarf.ranges.debug_rnglists().reader()];
        let mut budget = (dwarf.debug_info.reader().len() + lists[0].len() + lists[1].len()) * 4;
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let Ok(unit) = dwarf.unit(header) else { continue };
            let unit = unit.unit_ref(&dwarf);
            ranges(unit, &mut budget).and_then(|ranges| visit(unit, ranges)).ok();
        }
    }
}

fn ranges(unit: UnitRef<Reader>, budget: &mut usize) -> gimli::Result<Vec<AddressRange>> {
    let mut found = Vec::new();
    let mut ranges = unit.unit_ranges()?;
    while let Some(range) = ranges.next()?.filter(|_| *budget > 0) {
        *budget -= 1;
        found.push(AddressRange { start: Address::new(range.begin), end: Address::new(range.end) });
    }
    Ok(found)
}

fn line<'a>(
    unit: UnitRef<Reader<'a>>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    row: &gimli::LineRow,
) -> Option<SourceLine> {
    let entry = row.file(header)?;
    let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy());
    // Directory 0 is the compiler's working directory, which says nothing to the reader.
    let folder = entry.directory(header).filter(|_| entry.directory_index() != 0).and_then(text);
    let file = join_source_path(&[&folder.unwrap_or_default(), &text(entry.path_name())?]);
    Some(SourceLine { file, line: row.line()?.get() })
}
