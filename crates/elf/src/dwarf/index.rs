//! Finds an entry by its offset. A unit is opened on first use, and several threads may read at once.

use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, Error, Result, UnitHeader};
use gimli::{DebugAddrBase, DebugLocListsBase, DebugRngListsBase, DebugStrOffsetsBase};
use gimli::{Reader as _, Section as _};
use size_check_base::FastMap;

use super::abbreviations::Abbreviations;
use super::entry::{Descendants, Entry, Reach};
use super::sections::Reader;

pub(super) struct Index<'d, 'a> {
    pub dwarf: &'d Dwarf<Reader<'a>>,
    /// By unit.
    starts: Vec<usize>,
    units: Vec<LazyUnit<'d, 'a>>,
    /// LLVM's units share one.
    tables: Vec<OnceLock<Result<Arc<Abbreviations>>>>,
    /// Where each starts, lowest first.
    table_starts: Vec<usize>,
    /// Why the units end ahead of their section, if they do.
    pub damage: Result<()>,
}

struct LazyUnit<'d, 'a> {
    header: UnitHeader<Reader<'a>>,
    table: usize,
    opened: OnceLock<Result<Box<IndexedUnit<'d, 'a>>>>,
}

pub(super) struct IndexedUnit<'d, 'a> {
    pub dwarf: &'d Dwarf<Reader<'a>>,
    /// For gimli to look up strings, addresses and lists. It has no abbreviations and no lines.
    pub unit: gimli::Unit<Reader<'a>>,
    pub abbreviations: Arc<Abbreviations>,
    pub is_rust: bool,
    pub is_cpp: bool,
    /// From the first entry to the last.
    entries: Reader<'a>,
    end: usize,
    has_types: OnceLock<bool>,
}

impl<'d, 'a> Index<'d, 'a> {
    pub fn new(dwarf: &'d Dwarf<Reader<'a>>) -> Self {
        let (mut unread, mut units, mut tables) = (dwarf.units(), Vec::new(), FastMap::default());
        let damage = loop {
            let header = match unread.next() {
                Ok(Some(header)) => header,
                end => break end.map(drop),
            };
            let (key, new) = ((header.debug_abbrev_offset().0, header.encoding()), tables.len());
            let table = *tables.entry(key).or_insert(new);
            units.push(LazyUnit { header, table, opened: OnceLock::new() });
        };
        let starts = units.iter().map(|it| it.header.offset().0).collect();
        let mut table_starts: Vec<_> = tables.keys().map(|&(start, _)| start).collect();
        table_starts.sort_unstable();
        let tables = tables.iter().map(|_| OnceLock::new()).collect();
        Self { dwarf, starts, units, tables, table_starts, damage }
    }

    pub fn unit_count(&self) -> usize {
        self.units.len()
    }

    pub fn unit(&self, number: usize) -> Result<&IndexedUnit<'d, 'a>> {
        let LazyUnit { header, table, opened } =
            self.units.get(number).ok_or(Error::MissingUnitDie)?;
        let read_table = || {
            // A table ends with the next at the latest, so that no byte is kept many times.
            let (mut input, start) =
                (*self.dwarf.debug_abbrev.reader(), header.debug_abbrev_offset().0);
            let next = self.table_starts.get(self.table_starts.partition_point(|&it| it <= start));
            input.truncate(next.map_or(input.len(), |&next| next.min(input.len())))?;
            input.skip(start)?;
            Abbreviations::read(input, header).map(Arc::new)
        };
        let open = || {
            let abbreviations = self.tables[*table].get_or_init(read_table).clone()?;
            IndexedUnit::new(self.dwarf, *header, abbreviations).map(Box::new)
        };
        opened.get_or_init(open).as_deref().map_err(|&error| error)
    }

    pub fn unit_holding(&self, entry: DebugInfoOffset) -> usize {
        self.starts.partition_point(|&start| start <= entry.0).saturating_sub(1)
    }

    pub fn entry(&self, at: DebugInfoOffset) -> Result<Entry<'_, 'a>> {
        self.unit(self.unit_holding(at))?.entry(at)
    }

    /// The bytes of the entries and of their lists of ranges.
    pub fn size(&self) -> usize {
        let lists = &self.dwarf.ranges;
        let (old, new) = (lists.debug_ranges().reader(), lists.debug_rnglists().reader());
        self.dwarf.debug_info.reader().len() + old.len() + new.len()
    }
}

impl<'d, 'a> IndexedUnit<'d, 'a> {
    fn new(
        dwarf: &'d Dwarf<Reader<'a>>,
        header: UnitHeader<Reader<'a>>,
        abbreviations: Arc<Abbreviations>,
    ) -> Result<Self> {
        let unit = gimli::Unit {
            header,
            abbreviations: Arc::default(),
            name: None,
            comp_dir: None,
            low_pc: 0,
            str_offsets_base: DebugStrOffsetsBase(0),
            addr_base: DebugAddrBase(0),
            loclists_base: DebugLocListsBase(0),
            rnglists_base: DebugRngListsBase(0),
            line_program: None,
            dwo_id: None,
        };
        let entries = header.range_from(header.root_offset()..)?;
        let end = header.offset().0 + header.length_including_self();
        let (is_rust, is_cpp, has_types) = Default::default();
        let mut this =
            Self { dwarf, unit, abbreviations, is_rust, is_cpp, entries, end, has_types };
        for key in [
            gimli::DW_AT_language,
            gimli::DW_AT_str_offsets_base,
            gimli::DW_AT_addr_base,
            gimli::DW_AT_GNU_addr_base,
            gimli::DW_AT_loclists_base,
            gimli::DW_AT_rnglists_base,
            gimli::DW_AT_GNU_ranges_base,
        ] {
            match this.root()?.value(key) {
                Some(AttributeValue::Language(language)) => {
                    this.is_rust = language == gimli::DW_LANG_Rust;
                    this.is_cpp =
                        language.static_string().is_some_and(|it| it.contains("C_plus_plus"));
                }
                Some(AttributeValue::DebugStrOffsetsBase(it)) => this.unit.str_offsets_base = it,
                Some(AttributeValue::DebugAddrBase(it)) => this.unit.addr_base = it,
                Some(AttributeValue::DebugLocListsBase(it)) => this.unit.loclists_base = it,
                Some(AttributeValue::DebugRngListsBase(it)) => this.unit.rnglists_base = it,
                _ => {}
            }
        }
        // These may count from the bases.
        let root = this.root()?;
        let low_pc = root.address(gimli::DW_AT_low_pc)?.unwrap_or(0);
        let (name, comp_dir) = (root.name(), root.text(gimli::DW_AT_comp_dir));
        this.unit = gimli::Unit { name, comp_dir, low_pc, ..this.unit };
        Ok(this)
    }

    pub fn start(&self) -> DebugInfoOffset {
        DebugInfoOffset(self.unit.header.offset().0)
    }

    pub fn root(&self) -> Result<Entry<'_, 'a>> {
        Entry::read(self, &mut self.entries.slice())?.ok_or(Error::MissingUnitDie)
    }

    /// All but the root.
    pub fn all_entries(&self) -> Result<Descendants<'_, 'a>> {
        self.root()?.descendants(Reach::EndOfUnit)
    }

    pub fn entry(&self, at: DebugInfoOffset) -> Result<Entry<'_, 'a>> {
        let missing = Error::NoEntryAtGivenOffset(at.0 as u64);
        Entry::read(self, &mut self.bytes_at(at).ok_or(missing)?)?.ok_or(missing)
    }

    /// To the end of the unit. None if `at` is not in it.
    #[inline]
    pub fn bytes_at(&self, at: DebugInfoOffset) -> Option<&'a [u8]> {
        let length = self.end.checked_sub(at.0).filter(|&length| length > 0)?;
        self.entries.slice().get(self.entries.len().checked_sub(length)?..)
    }

    /// The opposite of [`Self::bytes_at`].
    #[inline]
    pub fn offset_of(&self, bytes: &[u8]) -> DebugInfoOffset {
        DebugInfoOffset(self.end - bytes.len())
    }

    #[inline]
    pub fn reader(&self, bytes: &'a [u8]) -> Reader<'a> {
        Reader::new(bytes, self.entries.endian())
    }

    /// Its header is parsed at each call.
    pub fn line_program(&self) -> Result<Option<gimli::IncompleteLineProgram<Reader<'a>>>> {
        let Some(AttributeValue::DebugLineRef(at)) = self.root()?.value(gimli::DW_AT_stmt_list)
        else {
            return Ok(None);
        };
        let gimli::Unit { header, comp_dir, name, .. } = self.unit;
        self.dwarf.debug_line.program(at, header.address_size(), comp_dir, name).map(Some)
    }

    /// Not so for assembly, with `-g1`, and in Rust's own libraries. Their functions seem to have
    /// no parameters.
    pub fn has_types(&self) -> bool {
        let find = || {
            let mut entries = self.all_entries().ok()?;
            while !entries.next().ok()??.0.has(gimli::DW_AT_byte_size) {}
            Some(())
        };
        *self.has_types.get_or_init(|| find().is_some())
    }
}

#[cfg(test)]
mod tests {
    use gimli::{DW_AT_byte_size, DW_AT_decl_line, DW_AT_location, DW_AT_type, SectionId};

    use super::*;

    /// The codes are out of order, as compilers other than GCC and LLVM may have them.
    #[rustfmt::skip]
    const ABBREVIATIONS: &[u8] = &[
        // 200: a unit with children.
        0xc8, 1, 0x11, 1, 0, 0,
        // 1: a variable with a location, a name, a line of 77, and a type in a form of its own choice.
        1, 0x34, 0, 0x02, 0x18, 0x03, 0x08, 0x3b, 0x21, 0xcd, 0, 0x49, 0x16, 0, 0,
        // 7: a base type with a size.
        7, 0x24, 0, 0x0b, 0x0b, 0, 0,
        0,
    ];

    /// The base type is at offset 14, and the variable's location is too long for a length of one byte.
    fn unit() -> Vec<u8> {
        let variable = [&[1, 0x82, 1][..], &[0x96; 130], b"x\0", &[0x11, 14]].concat();
        let rest = [&[5, 0, 1, 4, 0, 0, 0, 0, 0xc8, 1, 7, 4][..], &variable, &[7, 2, 0]].concat();
        [&(rest.len() as u32).to_le_bytes()[..], &rest].concat()
    }

    fn with_index<T>(abbreviations: &[u8], info: &[u8], read: impl FnOnce(&Index) -> T) -> T {
        let section = |id| match id {
            SectionId::DebugAbbrev => abbreviations,
            SectionId::DebugInfo => info,
            _ => &[],
        };
        let load = |id| Result::Ok(Reader::new(section(id), gimli::RunTimeEndian::Little));
        read(&Index::new(&Dwarf::load(load).unwrap()))
    }

    #[test]
    fn each_attribute_is_found_behind_those_whose_size_varies() {
        with_index(ABBREVIATIONS, &unit(), |index| {
            let children = index.unit(0).unwrap().root().unwrap().children().unwrap();
            let [_, variable, last] = children[..] else { panic!("{} children", children.len()) };
            let location = variable.value(DW_AT_location).and_then(|it| it.exprloc_value());
            assert_eq!(location.map(|it| it.0.len()), Some(130));
            assert_eq!(variable.name().map(|it| it.slice()), Some(&b"x"[..]));
            assert_eq!(variable.number(DW_AT_decl_line), Some(77));
            assert_eq!(variable.number(DW_AT_byte_size), None);
            let kind = index.entry(variable.reference(DW_AT_type).unwrap()).unwrap();
            assert_eq!([kind, last].map(|it| it.number(DW_AT_byte_size)), [Some(4), Some(2)]);
        });
    }

    #[test]
    fn a_stray_end_of_children_hides_no_entry() {
        let mut info = unit();
        info[14..16].fill(0);
        with_index(ABBREVIATIONS, &info, |index| {
            let mut entries = index.unit(0).unwrap().all_entries().unwrap();
            assert_eq!(std::iter::from_fn(|| entries.next().unwrap()).count(), 2);
        });
    }

    #[test]
    fn damage_is_an_error() {
        let count = |index: &Index| Ok(index.unit(0)?.root()?.children()?.len());
        let twice = [&ABBREVIATIONS[..6], ABBREVIATIONS].concat();
        assert_eq!(with_index(&twice, &unit(), count), Err(Error::DuplicateAbbreviationCode(200)));
        let nameless = [&ABBREVIATIONS[..9], &[0], &ABBREVIATIONS[10..]].concat();
        assert_eq!(with_index(&nameless, &unit(), count), Err(Error::AttributeNameZero));
        let mut info = unit();
        info[14] = 9;
        assert_eq!(with_index(ABBREVIATIONS, &info, count), Err(Error::InvalidAbbreviationCode(9)));
        // The location now reaches past the unit.
        (info[14], info[18]) = (7, 0x7f);
        assert!(matches!(with_index(ABBREVIATIONS, &info, count), Err(Error::UnexpectedEof(_))));
    }
}
