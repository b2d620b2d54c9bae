//! What kind of type an entry describes, and which members it has.

use std::rc::Rc;

use gimli::{AttributeValue, DwTag};
use size_check_base::hash_of;

use super::entries::{Entries, Found, LONGEST_CHAIN};
use super::{PointerTypes, TypeRef};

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

impl Found<'_, '_> {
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
        self.kinds.get(&kind).copied().unwrap_or_else(|| self.resolve_aliases(kind))
    }

    #[cold]
    fn resolve_aliases(&mut self, kind: TypeRef) -> Kind {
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
                found.descend(&tags, describes_member, |child, depth| {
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

fn describes_member(key: gimli::DwAt) -> bool {
    use gimli::{DW_AT_bit_size, DW_AT_data_member_location, DW_AT_declaration};
    matches!(key, gimli::DW_AT_name | gimli::DW_AT_type)
        || [DW_AT_data_member_location, DW_AT_declaration, DW_AT_bit_size].contains(&key)
}

const RECORDS: [DwTag; 3] =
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
            found.descend(
                &[gimli::DW_TAG_subrange_type],
                |_| true,
                |range, _| {
                    let by_bound = || range.number(gimli::DW_AT_upper_bound)?.checked_add(1);
                    let own = range.number(gimli::DW_AT_count).or_else(by_bound);
                    length = length.saturating_mul(own.unwrap_or(0));
                    false
                },
            );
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
