//! What can be asked of the units without reading their functions and variables.

use std::collections::{HashMap, HashSet};

use gimli::UnitRef;
use size_check_base::{Address, AddressRange, join_source_path};

use super::index::{Index, IndexedUnit};
use super::ranges;
use super::sections::{self, Reader};
use crate::{Elf, SourceLine, Unit};

impl Elf<'_> {
    /// The Cortex core that most files were compiled for, or else the one that the headers name.
    pub fn core_name(&self) -> Option<String> {
        let units = self.units();
        let options = units.iter().flat_map(|it| it.producer.split(' '));
        let mut cores: Vec<_> = options.filter_map(|it| it.strip_prefix("-mcpu=")).collect();
        // The wrong multilib brings units for an older core.
        cores.retain(|core| core.starts_with("cortex-"));
        cores.sort_unstable();
        match cores.chunk_by(PartialEq::eq).max_by_key(|same| same.len()) {
            Some(same) => Some(same[0].to_owned()),
            None => self.architecture.processor?.core_name(&self.sections, self.endian),
        }
    }

    /// Reads only the first entry of each. A unit whose DWARF is damaged is left out.
    pub fn units(&self) -> &[Unit] {
        if let Some(Ok(info)) = self.debug_info.get() {
            return &info.units;
        }
        self.units.get_or_init(|| {
            let mut found = Vec::new();
            self.each_unit(|_, unit| {
                found.push(unit);
                Ok(())
            });
            found
        })
    }

    /// The lines that the instructions at `sites` come from, where the DWARF has them.
    pub fn lines_at(&self, sites: impl Iterator<Item = Address>) -> HashMap<Address, SourceLine> {
        let mut sites: Vec<_> = sites.collect();
        sites.sort_unstable();
        sites.dedup();
        let within = |range| ranges::within(&sites, range);
        let mut found = HashMap::new();
        if sites.is_empty() {
            return found;
        }
        let mut programs_run = HashSet::new();
        self.each_unit(|unit, described| {
            if described.ranges.into_iter().all(|range| within(range).is_empty()) {
                return Ok(());
            }
            let program = unit.line_program()?;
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
                            found.extend(
                                line(unit.unit.unit_ref(unit.dwarf), header, &before)
                                    .map(|line| (site, line)),
                            );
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

    fn each_unit(&self, mut visit: impl FnMut(&IndexedUnit, Unit) -> gimli::Result<()>) {
        let Ok(sections) = sections::unpack(self) else { return };
        let dwarf = sections::borrow(self, &sections);
        let index = Index::new(&dwarf);
        // Any number of units may name one list of ranges, so the total is limited by the input.
        let mut budget = index.size() * 4;
        for open in (0..index.unit_count()).filter_map(|number| index.unit(number).ok()) {
            let Ok((unit, ranges_read)) = open.describe(self) else { continue };
            let Some(left) = budget.checked_sub(ranges_read) else { return };
            budget = left;
            visit(open, unit).ok();
        }
    }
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
