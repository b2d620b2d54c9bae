//! Reads the instances of functions, and the line tables.

use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, Section as _};
use size_check_base::{Address, AddressRange, FastMap, FastSet};

use super::stretches::{self, Sequence};
use super::{FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position};
use crate::dwarf::attributes::{Entry, descend, is_extent, is_origin};
use crate::dwarf::declarations::{Declaration, LONGEST_CHAIN, follow_into_next_unit};
use crate::dwarf::ranges::{live_ranges, within};
use crate::dwarf::sections::Reader;
use crate::dwarf::unit::Open;
use crate::{DebugInfo, Definition, Elf, Unit};

/// The entries that inlined code may lie in.
const SCOPES: [gimli::DwTag; 4] = [
    gimli::DW_TAG_inlined_subroutine,
    gimli::DW_TAG_lexical_block,
    gimli::DW_TAG_try_block,
    gimli::DW_TAG_catch_block,
];

/// `wanted` says of each unit whether its code is read. With the sorted `sites`, only those
/// instructions are.
pub fn read(
    elf: &Elf,
    dwarf: &Dwarf<Reader>,
    info: &DebugInfo,
    wanted: &[bool],
    sites: Option<&[Address]>,
) -> gimli::Result<Inlining> {
    let lists = [dwarf.ranges.debug_ranges().reader(), dwarf.ranges.debug_rnglists().reader()];
    let mut walk = Walk {
        mode_bit: elf.architecture.mode_bit,
        ranges_left: dwarf.debug_info.reader().len() + lists[0].len() + lists[1].len(),
        sites,
        ..Walk::default()
    };
    let holders = sites.map(|sites| starts_of_holders(info, sites));
    let is_read = |it: &&Definition| holders.as_ref().is_none_or(|all| all.contains(&it.address));
    let mut definitions = info.definitions.iter().filter(is_read).peekable();
    let (mut unread, mut headers) = (dwarf.units(), Vec::new());
    while let Some(header) = unread.next()? {
        let index = headers.len();
        let own = std::iter::from_fn(|| definitions.next_if(|it| it.unit == index));
        let mut entries: Vec<_> = own.map(|it| it.entry).collect();
        entries.dedup();
        if let Some(unit) = info.units.get(index).filter(|_| wanted[index]) {
            walk.unit(&mut Open::new(dwarf, header)?, unit, &entries)?;
        }
        headers.push(header);
    }
    for _ in 0..LONGEST_CHAIN {
        follow_into_next_unit(dwarf, &headers, &mut walk.functions)?;
    }
    Ok(walk.finish(info))
}

/// For each site, the address of the last definition up to it.
fn starts_of_holders(info: &DebugInfo, sites: &[Address]) -> FastSet<Address> {
    let mut starts: Vec<_> = info.definitions.iter().map(|it| it.address).collect();
    starts.sort_unstable();
    let last_up_to = |site| starts[..starts.partition_point(|start| start <= site)].last().copied();
    sites.iter().filter_map(last_up_to).collect()
}

#[derive(Default)]
struct Walk<'s, 'a> {
    mode_bit: u64,
    /// Any number of entries may name one list of ranges, so the total is limited by the input.
    ranges_left: usize,
    sites: Option<&'s [Address]>,
    /// Those of the unit at hand that have no line yet, and those that have one.
    asked: FastSet<Address>,
    answered: FastSet<Address>,
    files: Files,
    functions: Vec<Declaration<'a>>,
    function_ids: FastMap<DebugInfoOffset, FunctionId>,
    instances: Vec<Instance>,
    /// Where the functions start that have a symbol of their own.
    starts: FastSet<Address>,
    sequences: Vec<Sequence>,
    programs_run: FastSet<usize>,
}

impl<'a> Walk<'_, 'a> {
    /// `definitions` are the entries of its functions and variables.
    fn unit(
        &mut self,
        open: &mut Open<'_, 'a>,
        unit: &Unit,
        definitions: &[DebugInfoOffset],
    ) -> gimli::Result<()> {
        let (first_function, first_instance) = (self.functions.len(), self.instances.len());
        self.files.of_unit.clear();
        let header = open.unit.header;
        for offset in definitions.iter().filter_map(|it| it.to_unit_offset(&header)) {
            let entry = open.unit.entry(offset)?;
            if entry.tag() == gimli::DW_TAG_subprogram {
                self.function(open, &entry)?;
            }
        }
        let outermost = self.instances[first_instance..].iter().filter(|it| it.caller.is_none());
        let code = outermost.flat_map(|it| &it.ranges).chain(&unit.ranges);
        let sites = code.flat_map(|&range| within(self.sites.unwrap_or_default(), range));
        self.asked = sites.copied().filter(|site| !self.answered.contains(site)).collect();
        // Assembly has lines and may have no functions.
        if (self.instances.len() > first_instance || open.source.is_some()) && !self.has_all_lines()
        {
            self.lines(open)?;
        }
        self.functions[first_function..].iter_mut().try_for_each(|it| it.follow(open))
    }

    fn function(&mut self, open: &mut Open<'_, 'a>, entry: &Entry<'a>) -> gimli::Result<()> {
        let Some(outermost) = self.add(open, entry, None)? else { return Ok(()) };
        let (header, abbreviations) = (open.unit.header, open.unit.abbreviations.clone());
        let is_call = |key| matches!(key, gimli::DW_AT_call_file | gimli::DW_AT_call_line);
        let is_wanted = |key| is_extent(key) || is_origin(key) || is_call(key);
        // The instance that the walk is in at each depth.
        let mut callers = vec![outermost];
        descend((&header, &abbreviations), entry.offset(), (&SCOPES, is_wanted), |scope, depth| {
            callers.truncate(depth as usize);
            let mut instance = callers.last().copied();
            if scope.tag() == gimli::DW_TAG_inlined_subroutine {
                instance = self.add(open, scope, instance)?;
            }
            callers.extend(instance);
            Ok(instance.is_some())
        })
    }

    fn is_asked_for(&self, range: AddressRange) -> bool {
        self.sites.is_none_or(|sites| !within(sites, range).is_empty())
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
        if self.sites.is_some() && !ranges.iter().any(|&range| self.is_asked_for(range)) {
            return Ok(None);
        }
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

    fn has_all_lines(&self) -> bool {
        self.sites.is_some() && self.asked.is_empty()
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
                    if self.is_asked_for(range) {
                        for site in within(self.sites.unwrap_or_default(), range) {
                            self.answered.extend(self.asked.take(site));
                        }
                        let file = self.files.in_unit(open, before.file_index());
                        let line = before.line().map(u64::from);
                        sequence.extend(file.map(|file| (range, position(file, line))));
                    }
                }
                Some(_) => {}
            }
            before = (!row.end_sequence()).then_some(row);
            if row.end_sequence() && !sequence.is_empty() {
                self.sequences.push(std::mem::take(&mut sequence));
                if self.has_all_lines() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn finish(mut self, info: &DebugInfo) -> Inlining {
        let functions = self.functions.iter().map(|it| Function {
            name: it.name.map(|name| name.to_string_lossy().into()),
            defined_at: it.file.as_ref().map(|file| position(self.files.id(file), it.line)),
            rust_crate: info.crate_of(it.entry),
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
    ids: FastMap<Arc<str>, FileId>,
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
