//! Reads single entries, and what kind of type each describes.

use std::cell::OnceCell;
use std::rc::Rc;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, DwLang, DwTag, Dwarf, UnitHeader, UnitRef};
use size_check_base::hash_of;

use super::super::sections::Reader;
use super::super::unit::Entry;
use super::{PointerTypes, TypeRef};

/// The most references that are followed from one entry, as damaged ones may go round in a circle.
pub(super) const LONGEST_CHAIN: usize = 32;

pub(super) struct Entries<'d, 'a> {
    dwarf: &'d Dwarf<Reader<'a>>,
    units: Vec<(UnitHeader<Reader<'a>>, OnceCell<Option<Unit<'a>>>)>,
}

pub(super) struct Unit<'a> {
    opened: gimli::Unit<Reader<'a>>,
    pub language: Option<DwLang>,
    has_types: OnceCell<bool>,
}

pub(super) struct Found<'u, 'a> {
    pub unit: UnitRef<'u, Reader<'a>>,
    pub owner: &'u Unit<'a>,
    pub entry: Entry<'a>,
}

/// A type without its typedefs and qualifiers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Void,
    Unknown,
    Number { size: u64, is_float: bool },
    Pointer(Option<TypeRef>),
    Function(TypeRef),
    Array { element: TypeRef, length: u64 },
    Record(Record),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Record {
    pub entry: TypeRef,
    /// 0 if it has none.
    pub name: u64,
    /// None for a declaration.
    pub size: Option<u64>,
    pub is_cpp: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub name: u64,
    pub offset: u64,
    pub kind: TypeRef,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Field,
    Base,
    /// Its offset is only known at run time.
    VirtualBase,
    /// Of a Rust enum.
    Variant,
    VirtualTable,
    /// The second half of a `&dyn Trait`, with the trait's name.
    TraitTable(u64),
}

impl<'d, 'a> Entries<'d, 'a> {
    pub fn new(dwarf: &'d Dwarf<Reader<'a>>) -> Self {
        let mut unread = dwarf.units();
        let headers = std::iter::from_fn(|| unread.next().ok()?);
        Self { dwarf, units: headers.map(|header| (header, OnceCell::new())).collect() }
    }

    fn open(&self, index: usize) -> Option<&Unit<'a>> {
        let (header, unit) = self.units.get(index)?;
        let open = || {
            let opened = self.dwarf.unit(*header).ok()?;
            let root = opened.entry(header.root_offset()).ok()?;
            let language = match root.attr_value(gimli::DW_AT_language) {
                Some(AttributeValue::Language(language)) => Some(language),
                _ => None,
            };
            Some(Unit { opened, language, has_types: OnceCell::new() })
        };
        unit.get_or_init(open).as_ref()
    }

    pub fn read(&self, TypeRef(at): TypeRef) -> Option<Found<'_, 'a>> {
        let after = self.units.partition_point(|(header, _)| header.offset().0 <= at.0);
        let owner = self.open(after.checked_sub(1)?)?;
        let entry = owner.opened.entry(at.to_unit_offset(&owner.opened.header)?).ok()?;
        Some(Found { unit: owner.opened.unit_ref(self.dwarf), owner, entry })
    }

    pub fn roots(&self) -> impl Iterator<Item = Found<'_, 'a>> {
        let root = |header: &UnitHeader<Reader>| header.offset().0 + header.root_offset().0;
        self.units.iter().filter_map(move |(it, _)| self.read(TypeRef(DebugInfoOffset(root(it)))))
    }

    /// The entry, and then each that it is an instance or the definition of.
    pub fn with_origins(&self, at: TypeRef) -> impl Iterator<Item = Found<'_, 'a>> {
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

    /// Shows `visit` each entry below this one that has one of `tags`, and goes below those for which
    /// it returns true. It is also given the entry's depth.
    pub fn descend(
        &self,
        tags: &[DwTag],
        mut visit: impl FnMut(&Self, isize) -> bool,
    ) -> Option<()> {
        let mut entries = self.unit.entries_raw(Some(self.entry.offset())).ok()?;
        let mut found = Self { entry: Entry::null(), ..*self };
        entries.read_entry(&mut found.entry).ok()?;
        // The depth at which `entries` was last started, and the one below which all is skipped.
        let (mut base, mut deepest) = (0, isize::MAX);
        while let depth @ 1.. = base + entries.next_depth() {
            let mut ahead = entries.clone();
            let Some(abbreviation) = ahead.read_abbreviation().ok()? else {
                entries = ahead;
                continue;
            };
            let is_wanted = depth <= deepest && tags.contains(&abbreviation.tag());
            if depth <= deepest {
                deepest = depth;
            }
            if !is_wanted && !abbreviation.has_children() {
                ahead.skip_attributes(abbreviation.attributes()).ok()?;
                entries = ahead;
                continue;
            }
            entries.read_entry(&mut found.entry).ok()?;
            if is_wanted && visit(&found, depth) {
                deepest = isize::MAX;
            } else if let Some(AttributeValue::UnitRef(next)) =
                found.entry.attr_value(gimli::DW_AT_sibling)
                && next > found.entry.offset()
            {
                (entries, base) = (self.unit.entries_raw(Some(next)).ok()?, depth);
            }
        }
        Some(())
    }

    /// DWARF 2 gives it as an expression. A union's members have none.
    fn offset_in_record(&self) -> Option<u64> {
        let Some(location) = self.entry.attr_value(gimli::DW_AT_data_member_location) else {
            return Some(0);
        };
        let mut operations = match location.exprloc_value() {
            Some(expression) => expression.operations(self.unit.encoding()),
            None => return location.udata_value(),
        };
        match operations.next().ok()?? {
            gimli::Operation::PlusConstant { value } => Some(value),
            _ => None,
        }
    }

    fn member(&self, record: Option<&[u8]>, depth: isize) -> Option<Member> {
        // A static member is only declared here, and a bit field is no pointer.
        if self.entry.has_attr(gimli::DW_AT_declaration)
            || self.entry.has_attr(gimli::DW_AT_bit_size)
        {
            return None;
        }
        let (name, offset) = (self.name().unwrap_or_default(), self.offset_in_record());
        let role = match self.tag() {
            gimli::DW_TAG_inheritance if offset.is_some() => Role::Base,
            gimli::DW_TAG_inheritance => Role::VirtualBase,
            _ if depth > 1 => Role::Variant,
            _ if name.starts_with(b"_vptr") => Role::VirtualTable,
            _ => match record.filter(|_| name == b"vtable").and_then(super::classes::dyn_trait) {
                Some(name) => Role::TraitTable(name),
                None => Role::Field,
            },
        };
        let kind = self.reference(gimli::DW_AT_type)?;
        Some(Member { name: hash_of(name), offset: offset.unwrap_or(0), kind, role })
    }
}

impl PointerTypes<'_, '_> {
    pub(super) fn kind(&mut self, kind: TypeRef) -> Kind {
        let (mut at, mut aliases) = (kind, Vec::new());
        let kind = loop {
            if let Some(&known) = self.kinds.get(&at) {
                break known;
            }
            aliases.push(at);
            match read_kind(&self.entries, at).filter(|_| aliases.len() < LONGEST_CHAIN) {
                Some(Read::Alias(next)) => at = next,
                Some(Read::Kind(kind)) => break kind,
                None => break Kind::Unknown,
            }
        };
        self.kinds.extend(aliases.into_iter().map(|alias| (alias, kind)));
        kind
    }

    pub(super) fn size(&mut self, mut kind: TypeRef) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..LONGEST_CHAIN {
            let size = match self.kind(kind) {
                Kind::Array { element, length } => {
                    (kind, count) = (element, count.checked_mul(length)?);
                    continue;
                }
                Kind::Number { size, .. } => size,
                Kind::Pointer(_) => self.word_size,
                Kind::Record(record) => self.whole(record).size?,
                Kind::Void | Kind::Unknown | Kind::Function(_) => return None,
            };
            return size.checked_mul(count);
        }
        None
    }

    pub(super) fn members(&mut self, record: Record) -> Rc<[Member]> {
        use gimli::{DW_TAG_inheritance, DW_TAG_member, DW_TAG_variant, DW_TAG_variant_part};
        let read = || {
            let mut members = Vec::new();
            if let Some(found) = self.entries.read(record.entry) {
                let tags = [DW_TAG_member, DW_TAG_inheritance, DW_TAG_variant_part, DW_TAG_variant];
                let name = found.name();
                found.descend(&tags, |child, depth| {
                    let has_variants = tags[2..].contains(&child.tag());
                    if !has_variants {
                        members.extend(child.member(name, depth));
                    }
                    has_variants
                });
            }
            members.into()
        };
        self.members.entry(record.entry).or_insert_with(read).clone()
    }
}

pub(super) const RECORDS: [DwTag; 3] =
    [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type];

enum Read {
    Kind(Kind),
    /// The entry has the type of this other one.
    Alias(TypeRef),
}

fn read_kind(entries: &Entries, at: TypeRef) -> Option<Read> {
    let found = entries.read(at)?;
    let (inner, size) = (found.reference(gimli::DW_AT_type), found.number(gimli::DW_AT_byte_size));
    Some(Read::Kind(match found.tag() {
        gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => match size? {
            0 => Kind::Void,
            size => {
                let encoding = found.entry.attr_value(gimli::DW_AT_encoding);
                let is_float = encoding == Some(AttributeValue::Encoding(gimli::DW_ATE_float));
                Kind::Number { size, is_float }
            }
        },
        gimli::DW_TAG_pointer_type
        | gimli::DW_TAG_reference_type
        | gimli::DW_TAG_rvalue_reference_type => Kind::Pointer(inner),
        gimli::DW_TAG_subroutine_type => Kind::Function(at),
        gimli::DW_TAG_array_type => {
            let mut length = 1u64;
            found.descend(&[gimli::DW_TAG_subrange_type], |range, _| {
                let by_bound = || range.number(gimli::DW_AT_upper_bound)?.checked_add(1);
                let own = range.number(gimli::DW_AT_count).or_else(by_bound);
                length = length.saturating_mul(own.unwrap_or(0));
                false
            });
            Kind::Array { element: inner?, length }
        }
        tag if RECORDS.contains(&tag) => Kind::Record(Record {
            entry: at,
            name: found.name().map_or(0, hash_of),
            size: size.filter(|_| !found.entry.has_attr(gimli::DW_AT_declaration)),
            is_cpp: found.owner.is_cpp(),
        }),
        gimli::DW_TAG_ptr_to_member_type | gimli::DW_TAG_unspecified_type => Kind::Unknown,
        // A typedef, a qualifier, a variable or a function.
        _ => match inner.or_else(|| found.origin()) {
            Some(next) => return Some(Read::Alias(next)),
            None => Kind::Void,
        },
    }))
}
