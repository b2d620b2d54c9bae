//! Finds the entries that have an address, and the declarations that they lead to.

use std::ops::Range;
use std::sync::Arc;

use gimli::DebugInfoOffset;
use size_check_base::{Address, FastMap, hash_of, parallel};

use super::declarations::{Declaration, LONGEST_CHAIN, follow_into_next_unit};
use super::entry::Entry;
use super::index::Index;
use super::ranges::live_ranges;
use super::sections::threads_for;
use super::unit::Open;
use crate::{DebugInfo, Definition, Elf, SymbolPlace, Unit};

pub(super) fn read(elf: &Elf, index: &Index) -> gimli::Result<DebugInfo> {
    index.damage?;
    let at_zero = names_at_zero(elf);
    let blank = || Walk {
        mode_bit: elf.architecture.mode_bit,
        has_symbol_at_zero: !at_zero.is_empty(),
        ..Walk::default()
    };
    let (threads, count) = (threads_for(index.dwarf), index.unit_count());
    // Units differ much in size, so there are more batches than threads.
    let batches = count.min(threads * 16);
    let read_batch = |(): &mut (), batch: usize| {
        blank().units(elf, index, count * batch / batches..count * (batch + 1) / batches)
    };
    let mut walk = blank();
    for batch in parallel::map(batches, threads, &read_batch) {
        walk.append(batch?);
    }

    for _ in 0..LONGEST_CHAIN {
        walk.turn_to_local_types();
        follow_into_next_unit(index, &mut walk.found)?;
    }
    Ok(walk.finish(&at_zero))
}

#[derive(Default)]
struct Walk<'a> {
    mode_bit: u64,
    has_symbol_at_zero: bool,
    has_types: bool,
    units: Vec<Unit>,
    found: Vec<Declaration<'a>>,
    /// For each of `found`, its address, the index of its unit, and its first entry.
    places: Vec<(Address, usize, DebugInfoOffset)>,
    crates: Vec<(DebugInfoOffset, Option<Arc<str>>)>,
    classes: Vec<(u64, DebugInfoOffset)>,
    /// The type of each member function of a local class or a lambda that names no file itself.
    unplaced_members: FastMap<DebugInfoOffset, DebugInfoOffset>,
}

impl<'a> Walk<'a> {
    fn units(
        mut self,
        elf: &Elf,
        index: &Index<'_, 'a>,
        numbers: Range<usize>,
    ) -> gimli::Result<Self> {
        for number in numbers {
            let unit = index.unit(number)?;
            self.unit(&mut Open::new(unit)?)?;
            self.units.push(unit.describe(elf)?.0);
        }
        Ok(self)
    }

    /// `next` has the units that follow.
    fn append(&mut self, next: Self) {
        let first = self.units.len();
        self.places.extend(next.places.into_iter().map(|(at, unit, it)| (at, first + unit, it)));
        self.has_types |= next.has_types;
        self.units.extend(next.units);
        self.found.extend(next.found);
        self.crates.extend(next.crates);
        self.classes.extend(next.classes);
        self.unplaced_members.extend(next.unplaced_members);
    }

    fn unit(&mut self, open: &mut Open<'_, 'a>) -> gimli::Result<()> {
        let (is_rust, first) = (open.unit.is_rust, self.found.len());
        self.crates.push((open.unit.start(), None));

        let mut entries = open.unit.all_entries()?;
        // The depth of the outermost function that the walk is in.
        let mut function_depth = None;
        let mut local_types: Vec<(usize, DebugInfoOffset)> = Vec::new();
        while let Some((entry, depth)) = entries.next()? {
            function_depth = function_depth.filter(|&outer| outer < depth);
            while local_types.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            if is_rust && depth == 1 {
                let name = (entry.tag() == gimli::DW_TAG_namespace).then(|| entry.name()).flatten();
                self.crates.push((entry.offset, name.map(|it| it.to_string_lossy().into())));
            }
            match entry.tag() {
                gimli::DW_TAG_subprogram => {
                    function_depth.get_or_insert(depth);
                    if let Some(&(_, owner)) = local_types.last()
                        && !entry.has(gimli::DW_AT_decl_file)
                    {
                        self.unplaced_members.insert(entry.offset, owner);
                    }
                    self.add_function(&entry)?;
                }
                gimli::DW_TAG_variable => {
                    variable_address(&entry).into_iter().for_each(|at| self.add(at, &entry));
                }
                // The members of a lambda or another local class are defined inside it.
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type
                    if function_depth.is_some() =>
                {
                    local_types.push((depth, entry.offset));
                }
                // The members of other types are most of C++'s DWARF, and have no addresses.
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                    if !is_rust && entry.has(gimli::DW_AT_containing_type) {
                        let name = entry.name().map(|name| hash_of(name.slice()));
                        self.classes.extend(name.map(|name| (name, entry.offset)));
                    }
                    entries.try_to_skip_children(&entry);
                }
                gimli::DW_TAG_inlined_subroutine
                | gimli::DW_TAG_enumeration_type
                | gimli::DW_TAG_call_site
                | gimli::DW_TAG_GNU_call_site => entries.try_to_skip_children(&entry),
                tag => self.has_types |= tag == gimli::DW_TAG_base_type,
            }
        }

        self.found[first..].iter_mut().try_for_each(|found| found.follow(open))
    }

    fn add_function(&mut self, entry: &Entry) -> gimli::Result<()> {
        if let Some(start) = entry.address(gimli::DW_AT_low_pc)? {
            self.add(start & !self.mode_bit, entry);
        } else if entry.has(gimli::DW_AT_ranges) {
            let parts = live_ranges(entry, self.mode_bit)?;
            parts.iter().for_each(|part| self.add(part.start.value(), entry));
        }
        Ok(())
    }

    fn add(&mut self, address: u64, entry: &Entry) {
        if address != 0 || self.has_symbol_at_zero {
            self.found.push(Declaration::of(entry.offset));
            self.places.push((Address::new(address), self.units.len(), entry.offset));
        }
    }

    /// Where the references ended at a member that names no file, its type is read next.
    fn turn_to_local_types(&mut self) {
        for found in self.found.iter_mut().filter(|f| f.steps_left == 0 && f.file.is_none()) {
            if let Some(&owner) = self.unplaced_members.get(&found.entry) {
                (found.entry, found.steps_left) = (owner, 1);
            }
        }
    }

    /// `at_zero` names the symbols that really lie at address 0.
    fn finish(self, at_zero: &[String]) -> DebugInfo {
        let Self { units, has_types, crates, .. } = self;
        // Of several units that describe one class, the first counts.
        let classes = self.classes.into_iter().rev().collect();
        let info = DebugInfo { definitions: Vec::new(), units, has_types, crates, classes };
        let definitions = self.found.into_iter().zip(self.places).filter_map(|(found, place)| {
            let ((address, unit, entry), name) =
                (place, found.name.map(|name| name.to_string_lossy()));
            let is_at_zero = |name: &str| at_zero.iter().any(|live| live == name);
            (address != Address::new(0) || name.as_deref().is_some_and(is_at_zero)).then(|| {
                Definition {
                    address,
                    unit,
                    entry,
                    rust_crate: info.crate_of(found.entry),
                    name: name.filter(|_| !found.has_partial_name).map(Into::into),
                    file: found.file,
                    line: found.line,
                    has_partial_name: found.has_partial_name,
                }
            })
        });
        DebugInfo { definitions: definitions.collect(), ..info }
    }
}

/// The symbols that lie at address 0. Linkers also give that address to what they discard, so
/// only its name tells whether a definition at 0 is live.
fn names_at_zero(elf: &Elf) -> Vec<String> {
    const MOST_ALIASES: usize = 16;
    let symbols = elf.symbols().filter(|symbol| {
        symbol.address == Address::new(0)
            && !symbol.size.is_zero()
            && matches!(symbol.place, SymbolPlace::Section(_))
    });
    symbols.take(MOST_ALIASES).map(|symbol| symbol.name().into_owned()).collect()
}

fn variable_address(entry: &Entry) -> Option<u64> {
    use gimli::Operation::{Address, AddressIndex, Piece, PlusConstant};
    let (unit, location) = (entry.unit(), entry.value(gimli::DW_AT_location)?.exprloc_value()?);
    let mut operations = location.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        Address { address } => address,
        AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    match operations.next().ok()? {
        None | Some(Piece { .. }) => Some(address),
        // LLVM merges globals, and locates each from the start of the block.
        Some(PlusConstant { value }) if address != 0 => address.checked_add(value),
        // A local whose value is that address, and which does not live there.
        Some(_) => None,
    }
}
