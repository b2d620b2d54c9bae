//! Finds an entry by its offset. A unit is opened on first use, and several threads may read at once.

use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, Error, Result, UnitHeader};
use gimli::{DebugAddrBase, DebugLocListsBase, DebugRngListsBase, DebugStrOffsetsBase};
use gimli::{Reader as _, Section as _};
use size_check_base::FastMap;

use super::abbreviations::Abbreviations;
use super::entry::Entry;
use super::sections::Reader;

pub(super) struct Index<'d, 'a> {
    pub dwarf: &'d Dwarf<Reader<'a>>,
    /// By unit.
    starts: Vec<usize>,
    units: Vec<LazyUnit<'d, 'a>>,
    /// LLVM's units share one.
    tables: Vec<OnceLock<Result<Arc<Abbreviations>>>>,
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
        let tables = tables.iter().map(|_| OnceLock::new()).collect();
        Self { dwarf, starts, units, tables, damage }
    }

    pub fn unit_count(&self) -> usize {
        self.units.len()
    }

    pub fn unit(&self, number: usize) -> Result<&IndexedUnit<'d, 'a>> {
        let LazyUnit { header, table, opened } =
            self.units.get(number).ok_or(Error::MissingUnitDie)?;
        let read_table = || {
            let mut input = *self.dwarf.debug_abbrev.reader();
            input.skip(header.debug_abbrev_offset().0)?;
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
            let mut entries = self.root().ok()?.descendants().ok()?;
            while !entries.next().ok()??.0.has(gimli::DW_AT_byte_size) {}
            Some(())
        };
        *self.has_types.get_or_init(|| find().is_some())
    }
}
