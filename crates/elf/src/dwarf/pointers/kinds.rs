//! What kind of type an entry describes, and which members it has.

use std::ops::Range;

use gimli::{AttributeValue, DwTag};
use size_check_base::hash_of;

use super::super::entry::Entry;
use super::entries::{Entries, LONGEST_CHAIN};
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
    pub entry: TypeRef,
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

impl Entry<'_, '_> {
    fn member(&self, record: &Entry, depth: usize) -> Option<Member> {
        // A static member is only declared here, and a bit field is no pointer.
        if self.has(gimli::DW_AT_declaration) || self.has(gimli::DW_AT_bit_size) {
            return None;
        }
        // Names lie far from their entries, so one is read only where it may matter.
        let name = || self.name().unwrap_or_default().slice();
        let offset = self.offset_in_record();
        let of_trait = || super::classes::dyn_trait(record.name()?.slice());
        let role = match self.tag() {
            gimli::DW_TAG_inheritance if offset.is_some() => Role::Base,
            gimli::DW_TAG_inheritance => Role::VirtualBase,
            _ if depth > 1 => Role::Variant,
            _ if self.has(gimli::DW_AT_artificial) && name().starts_with(b"_vptr") => {
                Role::VirtualTable
            }
            _ if self.owner.is_rust && name() == b"vtable" => {
                of_trait().map_or(Role::Field, Role::TraitTable)
            }
            _ => Role::Field,
        };
        let kind = self.type_ref(gimli::DW_AT_type)?;
        Some(Member { entry: TypeRef(self.offset), offset: offset.unwrap_or(0), kind, role })
    }
}

impl PointerTypes<'_, '_> {
    pub(super) fn kind(&mut self, kind: TypeRef) -> Kind {
        let index = self.kind_index(kind, 1);
        self.all_kinds[index]
    }

    /// The depth ends a chain of aliases that goes round in a circle.
    #[inline(always)]
    fn kind_index(&mut self, at: TypeRef, depth: usize) -> usize {
        self.kinds.get(&at).copied().unwrap_or_else(|| self.add_kind(at, depth))
    }

    fn add_kind(&mut self, at: TypeRef, depth: usize) -> usize {
        let index = match read_kind(self.entries, at).filter(|_| depth < LONGEST_CHAIN) {
            Some(Read::Alias(next)) => self.kind_index(next, depth + 1),
            read => {
                self.all_kinds.push(if let Some(Read::Kind(kind)) = read {
                    kind
                } else {
                    Kind::Unknown
                });
                self.all_kinds.len() - 1
            }
        };
        self.kinds.insert(at, index);
        index
    }

    /// Of a variable or a type.
    pub fn size_of(&mut self, mut kind: TypeRef) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..LONGEST_CHAIN {
            let size = match self.kind(kind) {
                Kind::Array { element, length } => {
                    (kind, count) = (element, count.checked_mul(length)?);
                    continue;
                }
                Kind::Number { size, .. } => size,
                Kind::Pointer(_) => self.entries.word_size,
                Kind::Record(record) => self.whole(record).size?,
                Kind::Void | Kind::Unknown | Kind::Function(_) => return None,
            };
            return size.checked_mul(count);
        }
        None
    }

    /// Their indices in `all_members`.
    pub(super) fn members(&mut self, record: Record) -> Range<usize> {
        let read = || {
            let first = self.all_members.len();
            if let Some(found) = self.entries.read(record.entry) {
                _ = found.descend(|child, depth| {
                    if let gimli::DW_TAG_member | gimli::DW_TAG_inheritance = child.tag() {
                        self.all_members.extend(child.member(&found, depth));
                    }
                    Ok(matches!(child.tag(), gimli::DW_TAG_variant_part | gimli::DW_TAG_variant))
                });
            }
            first..self.all_members.len()
        };
        self.members.entry(record.entry).or_insert_with(read).clone()
    }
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
    let (inner, size) =
        (|| found.type_ref(gimli::DW_AT_type), || found.number(gimli::DW_AT_byte_size));
    Some(Read::Kind(match found.tag() {
        gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => match size()? {
            0 => Kind::Void,
            size => {
                let encoding = found.value(gimli::DW_AT_encoding);
                let is_float = encoding == Some(AttributeValue::Encoding(gimli::DW_ATE_float));
                Kind::Number { size, is_float }
            }
        },
        gimli::DW_TAG_pointer_type
        | gimli::DW_TAG_reference_type
        | gimli::DW_TAG_rvalue_reference_type => Kind::Pointer(inner()),
        gimli::DW_TAG_subroutine_type => Kind::Function(at),
        gimli::DW_TAG_array_type => Kind::Array { element: inner()?, length: found.length().ok()? },
        tag if RECORDS.contains(&tag) => Kind::Record(Record {
            entry: at,
            name: found.name().map_or(0, |name| hash_of(name.slice())),
            size: size().filter(|_| !found.has(gimli::DW_AT_declaration)),
            is_cpp: found.owner.is_cpp,
        }),
        gimli::DW_TAG_ptr_to_member_type | gimli::DW_TAG_unspecified_type => Kind::Unknown,
        // A typedef, a qualifier, a variable or a function.
        _ => match found.declared_type() {
            Some(next) => return Some(Read::Alias(next)),
            None => Kind::Void,
        },
    }))
}
