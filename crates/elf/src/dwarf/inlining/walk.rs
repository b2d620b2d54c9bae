//! Reads the instances of functions, and the line tables.

use std::cmp::Reverse;
use std::sync::Arc;

use gimli::DebugInfoOffset;
use size_check_base::{Address, AddressRange, FastMap, FastSet, parallel};

use super::lines;
use super::stretches::{self, Sequence};
use super::{FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position};
use crate::dwarf::declarations::{Declaration, LONGEST_CHAIN, follow_into_next_unit};
use crate::dwarf::entry::{Entry, SCOPES};
use crate::dwarf::index::Index;
use crate::dwarf::ranges::{live_ranges, within};
use crate::dwarf::sections::threads_for;
use crate::dwarf::unit::Open;
use crate::{DebugInfo, Definition, Elf, Unit};

/// `wanted` says of each unit whether its code is read. With the sorted `sites`, only those
/// instructions are.
pub fn read(
    elf: &Elf,
    index: &Index,
    info: &DebugInfo,
    wanted: &[bool],
    sites: Option<&[Address]>,
) -> gimli::Result<Inlining> {
    let mut walk = Walk {
        mode_bit: elf.architecture.mode_bit,
        ranges_left: index.size(),
        sites,
        ..Walk::default()
    };
    let holders = sites.map(|sites| starts_of_holders(info, sites));
    let is_read = |it: &&Definition| holders.as_ref().is_none_or(|all| all.contains(&it.address));
    let mut definitions = info.definitions.iter().filter(is_read).peekable();
    let mut with_lines = Vec::new();
    for (number, unit) in info.units.iter().enumerate() {
        let own = std::iter::from_fn(|| definitions.next_if(|it| it.unit == number));
        let mut entries: Vec<_> = own.map(|it| it.entry).collect();
        entries.dedup();
        if wanted[number] {
            with_lines.extend(walk.unit(Open::new(index.unit(number)?)?, unit, &entries)?);
        }
    }
    // The longest programs start first, so that the threads end together.
    let mut order: Vec<_> = (0..with_lines.len()).collect();
    order.sort_by_key(|&it| Reverse(with_lines[it].length));
    let run = |(): &mut (), rank: usize| {
        let Unread { open, sites, .. } = &with_lines[order[rank]];
        let run = |program| lines::run(program, sites.as_deref(), walk.mode_bit);
        (order[rank], open.line_program.clone().map_or(Ok(Vec::new()), run))
    };
    let mut all_rows = parallel::map(order.len(), threads_for(index.dwarf), &run);
    all_rows.sort_by_key(|&(unit, _)| unit);
    for (unit, (_, rows)) in with_lines.into_iter().zip(all_rows) {
        walk.add_lines(unit, rows?);
    }
    for _ in 0..LONGEST_CHAIN {
        follow_into_next_unit(index, &mut walk.functions)?;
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
    /// Those that a unit has been found for.
    placed: FastSet<Address>,
    files: Files,
    functions: Vec<Declaration<'a>>,
    function_ids: FastMap<DebugInfoOffset, FunctionId>,
    instances: Vec<Instance>,
    /// Where the functions start that have a symbol of their own.
    starts: FastSet<Address>,
    sequences: Vec<Sequence>,
    programs_run: FastSet<usize>,
}

/// A unit whose lines are yet to be read.
struct Unread<'d, 'a> {
    open: Open<'d, 'a>,
    /// The bytes of its line program.
    length: usize,
    /// Its own, lowest first. None if all code is read.
    sites: Option<Vec<Address>>,
}

impl<'a> Walk<'_, 'a> {
    /// `definitions` are the entries of its functions and variables.
    fn unit<'d>(
        &mut self,
        mut open: Open<'d, 'a>,
        unit: &Unit,
        definitions: &[DebugInfoOffset],
    ) -> gimli::Result<Option<Unread<'d, 'a>>> {
        let (first_function, first_instance) = (self.functions.len(), self.instances.len());
        self.files.of_unit.clear();
        for &offset in definitions {
            let entry = open.unit.entry(offset)?;
            if entry.tag() == gimli::DW_TAG_subprogram {
                self.function(&mut open, &entry)?;
            }
        }
        self.functions[first_function..].iter_mut().try_for_each(|it| it.follow(&mut open))?;
        let outermost = self.instances[first_instance..].iter().filter(|it| it.caller.is_none());
        let code = outermost.flat_map(|it| &it.ranges).chain(&unit.ranges);
        let sites = self.sites.map(|all| {
            let inside = code.flat_map(|&range| within(all, range)).copied();
            let mut own: Vec<_> = inside.filter(|&site| self.placed.insert(site)).collect();
            own.sort_unstable();
            own
        });
        let Some(program) = open.line_program.as_ref().map(|it| it.header()) else {
            return Ok(None);
        };
        // Assembly has lines and may have no functions.
        let has_lines = (self.instances.len() > first_instance || open.source.is_some())
            && sites.as_ref().is_none_or(|sites| !sites.is_empty())
            && self.programs_run.insert(program.offset().0);
        let length = program.unit_length();
        Ok(has_lines.then_some(Unread { open, length, sites }))
    }

    fn function(&mut self, open: &mut Open<'_, 'a>, entry: &Entry) -> gimli::Result<()> {
        let Some(outermost) = self.add(open, entry, None)? else { return Ok(()) };
        // The instance that the walk is in at each depth.
        let mut callers = vec![outermost];
        entry.descend(|scope, depth| {
            if !SCOPES.contains(&scope.tag()) {
                return Ok(false);
            }
            callers.truncate(depth);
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
        entry: &Entry,
        caller: Option<InstanceId>,
    ) -> gimli::Result<Option<InstanceId>> {
        if self.ranges_left == 0 {
            return Ok(None);
        }
        let mut ranges = live_ranges(entry, self.mode_bit)?;
        self.ranges_left = self.ranges_left.saturating_sub(ranges.len());
        ranges.retain(|range| range.start < range.end);
        if self.sites.is_some() && !ranges.iter().any(|&range| self.is_asked_for(range)) {
            return Ok(None);
        }
        // Several units may describe one template; the first is the copy that was kept.
        if caller.is_none() && !ranges.first().is_some_and(|it| self.starts.insert(it.start)) {
            return Ok(None);
        }
        let origin = caller.and_then(|_| entry.origin()).unwrap_or(entry.offset);
        let function = *self.function_ids.entry(origin).or_insert_with(|| {
            self.functions.push(Declaration::of(origin));
            FunctionId(self.functions.len() as u32 - 1)
        });
        let file = entry.file(gimli::DW_AT_call_file).and_then(|it| self.files.in_unit(open, it));
        let called_at = file.map(|file| position(file, entry.number(gimli::DW_AT_call_line)));
        self.instances.push(Instance { function, ranges, caller, called_at });
        Ok(Some(InstanceId(self.instances.len() as u32 - 1)))
    }

    fn add_lines(&mut self, Unread { mut open, .. }: Unread, sequences: Vec<Vec<lines::Row>>) {
        self.files.of_unit.clear();
        let mut placed = |row: lines::Row| {
            Some((row.range, position(self.files.in_unit(&mut open, row.file)?, row.line)))
        };
        let sequences =
            sequences.into_iter().map(|rows| rows.into_iter().filter_map(&mut placed).collect());
        self.sequences.extend(sequences.filter(|it: &Sequence| !it.is_empty()));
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
