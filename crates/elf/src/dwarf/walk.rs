//! Finds the entries that have an address, and the declarations that they lead to.

use std::collections::HashMap;

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, UnitRef};
use size_check_base::Address;

use super::declarations::{Crates, Declaration, LONGEST_CHAIN, follow_into_next_unit};
use super::ranges::live_ranges;
use super::sections::Reader;
use super::unit::{Entry, Open};
use crate::{DebugInfo, Definition, Elf, SymbolPlace, Unit};

pub(super) fn read(elf: &Elf, dwarf: &Dwarf<Reader>) -> gimli::Result<DebugInfo> {
    let mut walk = Walk {
        mode_bit: elf.architecture.mode_bit,
        at_zero: names_at_zero(elf),
        ..Walk::default()
    };
    let mut headers = Vec::new();
    let mut unread = dwarf.units();
    while let Some(header) = unread.next()? {
        let mut open = Open::new(dwarf, header)?;
        walk.unit(&mut open)?;
        walk.units.push(open.describe(elf)?.0);
        headers.push(header);
    }

    for _ in 0..LONGEST_CHAIN {
        walk.turn_to_local_types();
        follow_into_next_unit(dwarf, &headers, &mut walk.found)?;
    }
    Ok(walk.finish())
}

#[derive(Default)]
struct Walk<'a> {
    mode_bit: u64,
    has_types: bool,
    /// The symbols that really lie at address 0.
    at_zero: Vec<String>,
    units: Vec<Unit>,
    found: Vec<Declaration<'a>>,
    /// For each of `found`, its address, the index of its unit, and its first entry.
    places: Vec<(Address, usize, DebugInfoOffset)>,
    crates: Crates,
    /// The type of each member function of a local class or a lambda that names no file itself.
    unplaced_members: HashMap<DebugInfoOffset, DebugInfoOffset>,
}

impl<'a> Walk<'a> {
    fn unit(&mut self, open: &mut Open<'_, 'a>) -> gimli::Result<()> {
        let unit = open.unit.unit_ref(open.dwarf);
        let is_rust = open.language()? == Some(gimli::DW_LANG_Rust);
        let first = self.found.len();
        self.crates.start_unit(&unit.header);

        let mut entries = unit.entries_raw(None)?;
        // The depth at which `entries` was last started.
        let mut base_depth = 0;
        // The depth of the outermost function that the walk is in.
        let mut function_depth = None;
        let mut local_types: Vec<(isize, DebugInfoOffset)> = Vec::new();
        let mut entry = Entry::null();
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), base_depth + entries.next_depth());
            let mut ahead = entries.clone();
            let Some(abbreviation) = ahead.read_abbreviation()? else {
                entries = ahead;
                continue;
            };
            function_depth = function_depth.filter(|&outer| outer < depth);
            while local_types.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let global = open.global(offset);
            let has = |name| abbreviation.attributes().iter().any(|spec| spec.name() == name);
            let (has_address, is_type) = match abbreviation.tag() {
                gimli::DW_TAG_subprogram => {
                    function_depth.get_or_insert(depth);
                    if let Some(&(_, owner)) = local_types.last()
                        && !has(gimli::DW_AT_decl_file)
                    {
                        self.unplaced_members.insert(global, owner);
                    }
                    (has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges), false)
                }
                gimli::DW_TAG_variable => (has(gimli::DW_AT_location), false),
                // The members of a lambda or another local class are defined inside it.
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type
                    if function_depth.is_some() =>
                {
                    local_types.push((depth, global));
                    (false, false)
                }
                gimli::DW_TAG_structure_type
                | gimli::DW_TAG_class_type
                | gimli::DW_TAG_inlined_subroutine
                | gimli::DW_TAG_enumeration_type => (false, has(gimli::DW_AT_sibling)),
                tag => {
                    self.has_types |= tag == gimli::DW_TAG_base_type;
                    (false, false)
                }
            };
            let is_crate = is_rust && depth == 1;
            if !has_address && !is_type && !is_crate {
                ahead.skip_attributes(abbreviation.attributes())?;
                entries = ahead;
                continue;
            }

            entries.read_entry(&mut entry)?;
            if is_crate {
                self.crates.add(open, &entry);
            }
            if has_address {
                self.add(unit, &entry, global)?;
            } else if let Some(AttributeValue::UnitRef(next)) =
                entry.attr_value(gimli::DW_AT_sibling)
                && is_type
                && next > offset
                && let Ok(after) = unit.entries_raw(Some(next))
            {
                // Skip the type's members: they are most of C++'s DWARF, and have no addresses.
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
        let may_be_live = addresses.into_iter().filter(|&at| at != 0 || !self.at_zero.is_empty());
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

    fn finish(self) -> DebugInfo {
        let definitions = self.found.into_iter().zip(self.places).filter_map(|(found, place)| {
            let ((address, unit, entry), name) =
                (place, found.name.map(|name| name.to_string_lossy()));
            let is_at_zero = |name: &str| self.at_zero.iter().any(|live| live == name);
            (address != Address::new(0) || name.as_deref().is_some_and(is_at_zero)).then(|| {
                Definition {
                    address,
                    unit,
                    entry,
                    rust_crate: self.crates.of(&found),
                    name: name.filter(|_| !found.has_partial_name).map(Into::into),
                    file: found.file,
                    line: found.line,
                    has_partial_name: found.has_partial_name,
                }
            })
        });
        DebugInfo {
            definitions: definitions.collect(),
            units: self.units,
            has_types: self.has_types,
        }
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
