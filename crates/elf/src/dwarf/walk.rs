//! Finds the entries that have an address, and the declarations that they lead to.

use std::sync::Arc;

use gimli::{DebugInfoOffset, Dwarf, UnitHeader, UnitRef};
use size_check_base::{Address, FastMap, hash_of, parallel};

use super::attributes::{Entry, is_extent, read_wanted, sibling};
use super::declarations::{Declaration, LONGEST_CHAIN, follow_into_next_unit};
use super::ranges::live_ranges;
use super::sections::{Reader, threads_for};
use super::unit::{Open, text};
use crate::{DebugInfo, Definition, Elf, SymbolPlace, Unit};

pub(super) fn read(elf: &Elf, dwarf: &Dwarf<Reader>) -> gimli::Result<DebugInfo> {
    let (mut unread, mut headers) = (dwarf.units(), Vec::new());
    while let Some(header) = unread.next()? {
        headers.push(header);
    }
    let at_zero = names_at_zero(elf);
    let blank = || Walk {
        mode_bit: elf.architecture.mode_bit,
        has_symbol_at_zero: !at_zero.is_empty(),
        ..Walk::default()
    };
    let threads = threads_for(dwarf);
    // Units differ much in size, so there are more batches than threads.
    let batches: Vec<_> = headers.chunks(headers.len().div_ceil(threads * 16).max(1)).collect();
    let read_batch = |(): &mut (), index: usize| blank().units(elf, dwarf, batches[index]);
    let mut walk = blank();
    for batch in parallel::map(batches.len(), threads, &read_batch) {
        walk.append(batch?);
    }

    for _ in 0..LONGEST_CHAIN {
        walk.turn_to_local_types();
        follow_into_next_unit(dwarf, &headers, &mut walk.found)?;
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
        dwarf: &Dwarf<Reader<'a>>,
        headers: &[UnitHeader<Reader<'a>>],
    ) -> gimli::Result<Self> {
        for &header in headers {
            let mut open = Open::new(dwarf, header)?;
            self.unit(&mut open)?;
            self.units.push(open.describe(elf)?.0);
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
        let unit = open.unit.unit_ref(open.dwarf);
        let is_rust = open.language()? == Some(gimli::DW_LANG_Rust);
        let first = self.found.len();
        self.crates.push((DebugInfoOffset(unit.header.offset().0), None));

        let mut entries = unit.entries_raw(None)?;
        // The depth at which `entries` was last started.
        let mut base_depth = 0;
        // The depth of the outermost function that the walk is in.
        let mut function_depth = None;
        let mut local_types: Vec<(isize, DebugInfoOffset)> = Vec::new();
        let mut entry = Entry::null();
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), base_depth + entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            function_depth = function_depth.filter(|&outer| outer < depth);
            while local_types.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let global = open.global(offset);
            let has = |name| abbreviation.attributes().iter().any(|spec| spec.name() == name);
            let (mut has_address, mut may_skip_children, mut is_class) = (false, false, false);
            match abbreviation.tag() {
                gimli::DW_TAG_subprogram => {
                    function_depth.get_or_insert(depth);
                    if let Some(&(_, owner)) = local_types.last()
                        && !has(gimli::DW_AT_decl_file)
                    {
                        self.unplaced_members.insert(global, owner);
                    }
                    has_address = has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges);
                }
                gimli::DW_TAG_variable => has_address = has(gimli::DW_AT_location),
                // The members of a lambda or another local class are defined inside it.
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type
                    if function_depth.is_some() =>
                {
                    local_types.push((depth, global));
                }
                // The members of other types are most of C++'s DWARF, and have no addresses.
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                    is_class = !is_rust && has(gimli::DW_AT_containing_type);
                    may_skip_children = true;
                }
                gimli::DW_TAG_inlined_subroutine | gimli::DW_TAG_enumeration_type => {
                    may_skip_children = abbreviation.has_children();
                }
                tag => self.has_types |= tag == gimli::DW_TAG_base_type,
            }
            let is_crate = is_rust && depth == 1;
            if !has_address && !may_skip_children && !is_crate {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }

            let is_wanted = |key| match key {
                gimli::DW_AT_sibling => may_skip_children,
                gimli::DW_AT_name => is_crate || is_class,
                _ => has_address && (is_extent(key) || key == gimli::DW_AT_location),
            };
            read_wanted(&mut entries, (offset, abbreviation), is_wanted, &mut entry)?;
            let name = || text(unit, entry.attr_value(gimli::DW_AT_name)?);
            if is_crate {
                let is_namespace = entry.tag() == gimli::DW_TAG_namespace;
                self.crates.push((global, is_namespace.then(name).flatten().map(Arc::from)));
            } else if is_class {
                self.classes.extend(name().map(|name| (hash_of(name.as_bytes()), global)));
            }
            if has_address {
                self.add(unit, &entry, global)?;
            } else if let Some(Ok(after)) = sibling(&entry).map(|it| unit.entries_raw(Some(it))) {
                (entries, base_depth) = (after, depth);
            }
        }

        self.found[first..].iter_mut().try_for_each(|found| found.follow(open))
    }

    fn add(
        &mut self,
        unit: UnitRef<Reader<'a>>,
        entry: &Entry<'a>,
        offset: DebugInfoOffset,
    ) -> gimli::Result<()> {
        let addresses = if entry.tag() == gimli::DW_TAG_variable {
            variable_address(unit, entry).into_iter().collect()
        } else if let Some(start) = entry.attr_value(gimli::DW_AT_low_pc) {
            unit.attr_address(start)?.map(|start| start & !self.mode_bit).into_iter().collect()
        } else {
            let ranges = live_ranges(unit, entry, self.mode_bit)?;
            ranges.iter().map(|range| range.start.value()).collect::<Vec<_>>()
        };
        let may_be_live = addresses.into_iter().filter(|&at| at != 0 || self.has_symbol_at_zero);
        for address in may_be_live {
            self.found.push(Declaration::of(offset));
            self.places.push((Address::new(address), self.units.len(), offset));
        }
        Ok(())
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

fn variable_address<'a>(unit: UnitRef<Reader<'a>>, entry: &Entry<'a>) -> Option<u64> {
    use gimli::Operation::{Address, AddressIndex, Piece, PlusConstant};
    let location = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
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
