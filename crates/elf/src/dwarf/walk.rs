//! Finds the entries that have an address, and the declarations that they lead to.
//!
//! An entry states only what differs from the one that it refers to, and after LTO that one is in
//! another unit. Such references wait until the walk is over, and are then followed unit by unit.

use std::collections::HashMap;
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, UnitHeader, UnitOffset, UnitRef};
use size_check_base::{Address, join_source_path};

use super::ranges::live_ranges;
use super::sections::Reader;
use super::{DebugInfo, Definition, Unit};
use crate::{Elf, SymbolPlace};

/// The most entries that are followed for one definition. It may refer to an abstract instance and
/// that to a declaration, and LTO doubles the chain.
const LONGEST_CHAIN: usize = 8;

type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// A definition, as far as it has been followed.
struct Found<'a> {
    definition: Definition,
    /// The entry that was read last, or that is to be read next.
    entry: DebugInfoOffset,
    /// How many more entries may be read; 0 once there is none to go on to.
    steps_left: usize,
    wants_name: bool,
    name: Option<Reader<'a>>,
}

pub(super) fn read(elf: &Elf, dwarf: &Dwarf<Reader>) -> gimli::Result<DebugInfo> {
    let mut walk = Walk {
        mode_bit: elf.architecture.mode_bit,
        at_zero: names_at_zero(elf),
        ..Walk::default()
    };
    let mut headers = Vec::new();
    let mut unread = dwarf.units();
    while let Some(header) = unread.next()? {
        walk.unit(&mut Open::new(dwarf, header)?)?;
        headers.push(header);
    }

    let unit_of = |entry: DebugInfoOffset| {
        headers.partition_point(|header| header.offset().0 <= entry.0).saturating_sub(1)
    };
    for _ in 0..LONGEST_CHAIN {
        walk.turn_to_local_types();
        let mut waiting: Vec<_> = walk.found.iter_mut().filter(|f| f.steps_left > 0).collect();
        waiting.sort_by_key(|found| found.entry);
        for in_unit in waiting.chunk_by_mut(|a, b| unit_of(a.entry) == unit_of(b.entry)) {
            let mut open = Open::new(dwarf, headers[unit_of(in_unit[0].entry)])?;
            in_unit.iter_mut().try_for_each(|found| open.follow(found))?;
        }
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
    found: Vec<Found<'a>>,
    /// Each entry at the top of a Rust unit, with its name if it is a crate's namespace.
    crates: Vec<(DebugInfoOffset, Option<Arc<str>>)>,
    /// The type of each member function of a local class or a lambda that names no file itself.
    unplaced_members: HashMap<DebugInfoOffset, DebugInfoOffset>,
}

impl<'a> Walk<'a> {
    fn unit(&mut self, open: &mut Open<'_, 'a>) -> gimli::Result<()> {
        let unit = open.unit.unit_ref(open.dwarf);
        let root = unit.entry(unit.header.root_offset())?;
        let is_rust = root.attr_value(gimli::DW_AT_language)
            == Some(AttributeValue::Language(gimli::DW_LANG_Rust));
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
            let mut ahead = entries.clone();
            let Some(abbreviation) = ahead.read_abbreviation()? else {
                entries = ahead;
                continue;
            };
            function_depth = function_depth.filter(|&outer| outer < depth);
            while local_types.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let global = DebugInfoOffset(unit.header.offset().0 + offset.0);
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
                let name = entry.attr_value(gimli::DW_AT_name).and_then(|name| text(unit, name));
                let name = name.filter(|_| entry.tag() == gimli::DW_TAG_namespace);
                self.crates.push((global, name.map(Arc::from)));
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

        self.units.push(Unit {
            source: open.source.clone().filter(|_| !is_rust),
            folder: open.folder.clone(),
            ranges: live_ranges(unit, &root, self.mode_bit)?,
        });
        self.found[first..].iter_mut().try_for_each(|found| open.follow(found))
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
        self.found.extend(may_be_live.map(|address| Found {
            definition: Definition {
                address: Address::new(address),
                unit: self.units.len(),
                file: None,
                line: None,
                rust_crate: None,
                name: None,
                has_partial_name: false,
            },
            entry: offset,
            steps_left: LONGEST_CHAIN,
            wants_name: true,
            name: None,
        }));
        Ok(())
    }

    /// Where the references ended at a member that names no file, its type is read next.
    fn turn_to_local_types(&mut self) {
        for found in
            self.found.iter_mut().filter(|f| f.steps_left == 0 && f.definition.file.is_none())
        {
            if let Some(&owner) = self.unplaced_members.get(&found.entry) {
                (found.entry, found.steps_left) = (owner, 1);
            }
        }
    }

    fn finish(self) -> DebugInfo {
        let is_live = |found: &Found| {
            let name = found.name.map(|name| name.to_string_lossy());
            found.definition.address != Address::new(0)
                || name.is_some_and(|name| self.at_zero.iter().any(|live| *live == name))
        };
        let definitions = self.found.into_iter().filter(is_live).map(|found| {
            let holder = self.crates.partition_point(|&(start, _)| start <= found.entry);
            let rust_crate = self.crates[..holder].last().and_then(|(_, name)| name.clone());
            let name = found.name.filter(|_| !found.definition.has_partial_name);
            let name = name.map(|name| name.to_string_lossy().into());
            Definition { rust_crate, name, ..found.definition }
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

fn text<'a>(unit: UnitRef<Reader<'a>>, value: AttributeValue<Reader<'a>>) -> Option<String> {
    Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned())
}

/// A unit with its abbreviations and its table of files.
struct Open<'d, 'a> {
    dwarf: &'d Dwarf<Reader<'a>>,
    unit: gimli::Unit<Reader<'a>>,
    folder: String,
    source: Option<Arc<str>>,
    files: HashMap<u64, Option<Arc<str>>>,
}

impl<'d, 'a> Open<'d, 'a> {
    fn new(dwarf: &'d Dwarf<Reader<'a>>, header: UnitHeader<Reader<'a>>) -> gimli::Result<Self> {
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
            files: HashMap::new(),
        })
    }

    /// Reads on from `found.entry` for as long as the references stay in this unit.
    fn follow(&mut self, found: &mut Found<'a>) -> gimli::Result<()> {
        let start = self.unit.header.offset().0;
        while let Some(offset) = found.entry.to_unit_offset(&self.unit.header)
            && found.steps_left > 0
        {
            let entry = self.unit.entry(offset)?;
            let definition = &mut found.definition;
            if let (None, Some(AttributeValue::FileIndex(index))) =
                (&definition.file, entry.attr_value(gimli::DW_AT_decl_file))
            {
                definition.file = self.file(index);
            }
            let line = || entry.attr_value(gimli::DW_AT_decl_line)?.udata_value();
            definition.line = definition.line.or_else(line);
            if found.wants_name {
                let names =
                    [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
                let name = names.into_iter().find_map(|key| Some((key, entry.attr_value(key)?)));
                if let Some((key, name)) = name {
                    found.name = self.dwarf.attr_string(&self.unit, name).ok();
                    found.wants_name = key == gimli::DW_AT_name;
                    definition.has_partial_name = found.wants_name && self.is_cpp()?;
                }
            }
            let origins = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            found.steps_left -= 1;
            match origins.into_iter().find_map(|name| entry.attr_value(name)) {
                Some(AttributeValue::UnitRef(UnitOffset(offset))) => {
                    found.entry = DebugInfoOffset(start.saturating_add(offset));
                }
                Some(AttributeValue::DebugInfoRef(offset)) => found.entry = offset,
                _ => {
                    found.steps_left = 0;
                    self.prefer_source(&mut found.definition, &entry);
                }
            }
        }
        Ok(())
    }

    fn is_cpp(&self) -> gimli::Result<bool> {
        let root = self.unit.entry(self.unit.header.root_offset())?;
        Ok(matches!(
            root.attr_value(gimli::DW_AT_language),
            Some(AttributeValue::Language(language))
                if language.static_string().is_some_and(|name| name.contains("C_plus_plus"))
        ))
    }

    /// GCC gives an old-style C definition, as all of newlib's are, the place of its prototype.
    fn prefer_source(&self, definition: &mut Definition, entry: &Entry<'a>) {
        let is_c = self.source.as_ref().is_some_and(|source| source.ends_with(".c"));
        let is_in_header = definition.file.as_ref().is_some_and(|file| file.ends_with(".h"));
        if is_c && is_in_header && entry.attr_value(gimli::DW_AT_external).is_some() {
            (definition.file, definition.line) = (self.source.clone(), None);
        }
    }

    fn file(&mut self, index: u64) -> Option<Arc<str>> {
        let unit = self.unit.unit_ref(self.dwarf);
        let path = || {
            let header = unit.line_program.as_ref()?.header();
            let entry = header.file(index)?;
            // Directory 0 is the working directory itself, which may be a relative path.
            let folder = entry.directory(header).filter(|_| entry.directory_index() != 0);
            let folder = folder.and_then(|folder| text(unit, folder)).unwrap_or_default();
            Some(join_source_path(&[&self.folder, &folder, &text(unit, entry.path_name())?]).into())
        };
        self.files.entry(index).or_insert_with(path).clone()
    }
}
