//! Reads single entries, by their offsets or by the address that they describe.

use std::sync::OnceLock;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, DwLang, DwTag, Dwarf, UnitHeader, UnitRef};

use super::super::attributes::{Entry, descend};
use super::super::sections::Reader;
use super::TypeRef;
use crate::Definition;

/// The most references that are followed from one entry, as damaged ones may go round in a circle.
pub(super) const LONGEST_CHAIN: usize = 32;

/// Several threads may read at once.
pub struct Entries<'d, 'a> {
    dwarf: &'d Dwarf<Reader<'a>>,
    units: Vec<(UnitHeader<Reader<'a>>, LazyUnit<'a>)>,
    /// By address. Of several units that describe one function, the first has the kept copy.
    pub(super) definitions: Vec<&'d Definition>,
}

/// None if it is damaged.
type LazyUnit<'a> = OnceLock<Option<Box<Unit<'a>>>>;

pub(super) struct Unit<'a> {
    opened: gimli::Unit<Reader<'a>>,
    pub language: Option<DwLang>,
    has_types: OnceLock<bool>,
}

pub(super) struct Found<'u, 'a> {
    pub unit: UnitRef<'u, Reader<'a>>,
    pub owner: &'u Unit<'a>,
    pub entry: Entry<'a>,
}

impl<'d, 'a> Entries<'d, 'a> {
    pub(super) fn new(dwarf: &'d Dwarf<Reader<'a>>, definitions: &'d [Definition]) -> Self {
        let mut unread = dwarf.units();
        let headers = std::iter::from_fn(|| unread.next().ok()?);
        let mut definitions: Vec<_> = definitions.iter().collect();
        definitions.sort_by_key(|it| it.address);
        Self { dwarf, units: headers.map(|it| (it, OnceLock::new())).collect(), definitions }
    }

    pub(super) fn definitions_at(&self, address: u64) -> &[&'d Definition] {
        let first = self.definitions.partition_point(|it| it.address.value() < address);
        let onward = &self.definitions[first..];
        &onward[..onward.partition_point(|it| it.address.value() == address)]
    }

    pub(super) fn function_at(&self, address: u64) -> Option<TypeRef> {
        self.definitions_at(address).first().map(|it| TypeRef(it.entry))
    }

    fn open(&self, index: usize) -> Option<&Unit<'a>> {
        let (header, unit) = self.units.get(index)?;
        let open = || {
            // Its table of files is large, and of no use here.
            let opened = gimli::Unit { line_program: None, ..self.dwarf.unit(*header).ok()? };
            let root = opened.entry(header.root_offset()).ok()?;
            let language = match root.attr_value(gimli::DW_AT_language) {
                Some(AttributeValue::Language(language)) => Some(language),
                _ => None,
            };
            Some(Box::new(Unit { opened, language, has_types: OnceLock::new() }))
        };
        unit.get_or_init(open).as_deref()
    }

    pub(super) fn read(&self, TypeRef(at): TypeRef) -> Option<Found<'_, 'a>> {
        let after = self.units.partition_point(|(header, _)| header.offset().0 <= at.0);
        let owner = self.open(after.checked_sub(1)?)?;
        let entry = owner.opened.entry(at.to_unit_offset(&owner.opened.header)?).ok()?;
        Some(Found { unit: owner.opened.unit_ref(self.dwarf), owner, entry })
    }

    /// The entry, and then each that it is an instance or the definition of.
    pub(super) fn with_origins(&self, at: TypeRef) -> impl Iterator<Item = Found<'_, 'a>> {
        std::iter::successors(self.read(at), |found| self.read(found.origin()?)).take(LONGEST_CHAIN)
    }
}

impl Unit<'_> {
    pub fn is_cpp(&self) -> bool {
        self.language.and_then(|it| it.static_string()).is_some_and(|it| it.contains("C_plus_plus"))
    }

    /// Not so for assembly, with `-g1`, and in Rust's own libraries. Their functions seem to have
    /// no parameters.
    pub fn has_types(&self) -> bool {
        let find = || {
            let mut entries = self.opened.entries_raw(None).ok()?;
            while !entries.is_empty() {
                let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
                if abbreviation.attributes().iter().any(|it| it.name() == gimli::DW_AT_byte_size) {
                    return Some(());
                }
                entries.skip_attributes(abbreviation.attributes()).ok()?;
            }
            None
        };
        *self.has_types.get_or_init(|| find().is_some())
    }
}

impl<'u, 'a> Found<'u, 'a> {
    pub fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub fn id(&self) -> TypeRef {
        TypeRef(DebugInfoOffset(self.unit.header.offset().0 + self.entry.offset().0))
    }

    pub fn number(&self, key: DwAt) -> Option<u64> {
        self.entry.attr_value(key)?.udata_value()
    }

    pub fn text(&self, key: DwAt) -> Option<&'a [u8]> {
        Some(self.unit.attr_string(self.entry.attr_value(key)?).ok()?.slice())
    }

    pub fn name(&self) -> Option<&'a [u8]> {
        self.text(gimli::DW_AT_name)
    }

    pub fn reference(&self, key: DwAt) -> Option<TypeRef> {
        let base = self.unit.header.offset().0;
        match self.entry.attr_value(key)? {
            AttributeValue::UnitRef(at) => Some(DebugInfoOffset(base.saturating_add(at.0))),
            AttributeValue::DebugInfoRef(at) => Some(at),
            // A type in a unit of its own, which is not read.
            _ => Some(DebugInfoOffset(usize::MAX)),
        }
        .map(TypeRef)
    }

    pub fn origin(&self) -> Option<TypeRef> {
        let origin = self.reference(gimli::DW_AT_abstract_origin);
        origin.or_else(|| self.reference(gimli::DW_AT_specification))
    }

    /// As [`descend`] does. None if an entry is damaged.
    pub fn descend(
        &self,
        tags: &[DwTag],
        is_wanted: impl Fn(DwAt) -> bool,
        mut visit: impl FnMut(&Self, isize) -> bool,
    ) -> Option<()> {
        let mut found = Self { entry: Entry::null(), ..*self };
        let unit = (&self.unit.header, &*self.unit.abbreviations);
        let show = |entry: &mut Entry<'a>, depth| {
            std::mem::swap(&mut found.entry, entry);
            let goes_below = visit(&found, depth);
            std::mem::swap(&mut found.entry, entry);
            Ok(goes_below)
        };
        descend(unit, self.entry.offset(), (tags, is_wanted), show).ok()
    }
}
