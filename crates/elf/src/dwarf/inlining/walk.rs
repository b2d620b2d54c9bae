//! Reads the instances of functions, and the line tables.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, Section as _};
use size_check_base::{Address, AddressRange};

use super::stretches::{self, Sequence};
use super::{FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position};
use crate::Elf;
use crate::dwarf::declarations::{Crates, Declaration, LONGEST_CHAIN, follow_into_next_unit};
use crate::dwarf::ranges::live_ranges;
use crate::dwarf::sections::Reader;
use crate::dwarf::unit::{Entry, Open};

/// `wanted` says of each unit whether its code is read.
pub fn read(elf: &Elf, dwarf: &Dwarf<Reader>, wanted: &[bool]) -> gimli::Result<Inlining> {
    let lists = [dwarf.ranges.debug_ranges().reader(), dwarf.ranges.debug_rnglists().reader()];
    let mut walk = Walk {
        mode_bit: elf.architecture.mode_bit,
        ranges_left: dwarf.debug_info.reader().len() + lists[0].len() + lists[1].len(),
        ..Walk::default()
    };
    let mut headers = Vec::new();
    let mut unread = dwarf.units();
    while let Some(header) = unread.next()? {
        walk.crates.start_unit(&header);
        if wanted.get(headers.len()) == Some(&true) {
            walk.unit(&mut Open::new(dwarf, header)?)?;
        }
        headers.push(header);
    }
    for _ in 0..LONGEST_CHAIN {
        follow_into_next_unit(dwarf, &headers, &mut walk.functions)?;
    }
    Ok(walk.finish())
}

#[derive(Default)]
struct Walk<'a> {
    mode_bit: u64,
    /// Any number of entries may name one list of ranges, so the total is limited by the input.
    ranges_left: usize,
    files: Files,
    functions: Vec<Declaration<'a>>,
    function_ids: HashMap<DebugInfoOffset, FunctionId>,
    crates: Crates,
    instances: Vec<Instance>,
    /// Where the functions start that have a symbol of their own.
    starts: HashSet<Address>,
    sequences: Vec<Sequence>,
    programs_run: HashSet<usize>,
}

impl<'a> Walk<'a> {
    fn unit(&mut self, open: &mut Open<'_, 'a>) -> gimli::Result<()> {
        let is_rust = open.language()? == Some(gimli::DW_LANG_Rust);
        let (first_function, first_instance) = (self.functions.len(), self.instances.len());
        self.files.of_unit.clear();

        let (header, abbreviations) = (open.unit.header, open.unit.abbreviations.clone());
        let mut entries = header.entries_raw(&abbreviations, None)?;
        // The functions that the walk is in, by depth. One with no live code has no instance.
        let mut enclosing: Vec<(isize, Option<InstanceId>)> = Vec::new();
        let mut entry = Entry::null();
        while !entries.is_empty() {
            let (depth, mut ahead) = (entries.next_depth(), entries.clone());
            let Some(abbreviation) = ahead.read_abbreviation()? else {
                entries = ahead;
                continue;
            };
            while enclosing.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let caller = enclosing.last().and_then(|&(_, instance)| instance);
            let is_function = abbreviation.tag() == gimli::DW_TAG_subprogram;
            let has_code = match abbreviation.tag() {
                gimli::DW_TAG_subprogram => (abbreviation.attributes().iter())
                    .any(|it| matches!(it.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)),
                gimli::DW_TAG_inlined_subroutine => caller.is_some(),
                _ => false,
            };
            let is_crate = is_rust && depth == 1;
            if has_code || is_crate {
                entries.read_entry(&mut entry)?;
            } else {
                ahead.skip_attributes(abbreviation.attributes())?;
                entries = ahead;
            }
            if is_crate {
                self.crates.add(open, &entry);
            }
            if has_code {
                enclosing.push((depth, self.add(open, &entry, caller.filter(|_| !is_function))?));
            } else if is_function {
                enclosing.push((depth, None));
            }
        }
        // Assembly has lines and may have no functions.
        if self.instances.len() > first_instance || open.source.is_some() {
            self.lines(open)?;
        }
        self.functions[first_function..].iter_mut().try_for_each(|it| it.follow(open))
    }

    fn add(
        &mut self,
        open: &mut Open<'_, 'a>,
        entry: &Entry<'a>,
        caller: Option<InstanceId>,
    ) -> gimli::Result<Option<InstanceId>> {
        if self.ranges_left == 0 {
            return Ok(None);
        }
        let mut ranges = live_ranges(open.unit.unit_ref(open.dwarf), entry, self.mode_bit)?;
        self.ranges_left = self.ranges_left.saturating_sub(ranges.len());
        ranges.retain(|range| range.start < range.end);
        // Several units may describe one template; the first is the copy that was kept.
        if caller.is_none() && !ranges.first().is_some_and(|it| self.starts.insert(it.start)) {
            return Ok(None);
        }
        let origin = caller.and_then(|_| open.origin(entry)).unwrap_or(open.global(entry.offset()));
        let function = *self.function_ids.entry(origin).or_insert_with(|| {
            self.functions.push(Declaration::of(origin));
            FunctionId(self.functions.len() as u32 - 1)
        });
        let called_at = match entry.attr_value(gimli::DW_AT_call_file) {
            Some(AttributeValue::FileIndex(index)) => self.files.in_unit(open, index),
            _ => None,
        };
        let line = entry.attr_value(gimli::DW_AT_call_line).and_then(|line| line.udata_value());
        let called_at = called_at.map(|file| position(file, line));
        self.instances.push(Instance { function, ranges, caller, called_at });
        Ok(Some(InstanceId(self.instances.len() as u32 - 1)))
    }

    fn lines(&mut self, open: &mut Open<'_, 'a>) -> gimli::Result<()> {
        let program = open.unit.line_program.clone();
        let Some(program) = program.filter(|it| self.programs_run.insert(it.header().offset().0))
        else {
            return Ok(());
        };
        let (mut rows, mut sequence) = (program.rows(), Sequence::new());
        let mut before: Option<gimli::LineRow> = None;
        let mut is_discarded = false;
        while let Some((_, &row)) = rows.next_row()? {
            let address = |row: gimli::LineRow| Address::new(row.address() & !self.mode_bit);
            match before {
                None => is_discarded = address(row) == Address::new(0),
                Some(before) if !is_discarded && address(before) < address(row) => {
                    let range = AddressRange { start: address(before), end: address(row) };
                    let file = self.files.in_unit(open, before.file_index());
                    let line = before.line().map(u64::from);
                    sequence.extend(file.map(|file| (range, position(file, line))));
                }
                Some(_) => {}
            }
            before = (!row.end_sequence()).then_some(row);
            if row.end_sequence() && !sequence.is_empty() {
                self.sequences.push(std::mem::take(&mut sequence));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Inlining {
        let functions = self.functions.iter().map(|it| Function {
            name: it.name.map(|name| name.to_string_lossy().into()),
            defined_at: it.file.as_ref().map(|file| position(self.files.id(file), it.line)),
            rust_crate: self.crates.of(it),
        });
        Inlining {
            functions: functions.collect(),
            files: self.files.paths,
            stretches: stretches::cut(&self.instances, self.sequences),
            instances: self.instances,
        }
    }
}

fn position(file: FileId, line: Option<u64>) -> Position {
    Position { file, line: line.and_then(|it| u32::try_from(it).ok()).filter(|&it| it > 0) }
}

/// Gives each path one number, whichever units name it.
#[derive(Default)]
struct Files {
    paths: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, FileId>,
    /// By their index in the current unit's table, as far as they were asked for.
    of_unit: Vec<Option<FileId>>,
}

impl Files {
    fn id(&mut self, path: &Arc<str>) -> FileId {
        *self.ids.entry(path.clone()).or_insert_with(|| {
            self.paths.push(path.clone());
            FileId(self.paths.len() as u32 - 1)
        })
    }

    fn in_unit(&mut self, open: &mut Open, index: u64) -> Option<FileId> {
        let slot = usize::try_from(index).ok()?;
        if let Some(&Some(known)) = self.of_unit.get(slot) {
            return Some(known);
        }
        let id = self.id(&open.file(index)?);
        self.of_unit.resize(self.of_unit.len().max(slot + 1), None);
        self.of_unit[slot] = Some(id);
        Some(id)
    }
}
