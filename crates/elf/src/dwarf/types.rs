//! The types of variables, read one entry at a time.

use std::collections::BTreeMap;

use gimli::{DebugInfoOffset, Result};

use super::entry::Entry;
use super::index::Index;

/// The most references that are followed from one entry, as damaged ones may go round in a circle.
const LONGEST_CHAIN: usize = 32;

const RECORDS: [gimli::DwTag; 2] = [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type];

#[derive(Clone, Copy)]
pub(super) struct TypeId(DebugInfoOffset);

pub(super) enum Shape {
    Plain,
    Array {
        element: TypeId,
    },
    /// The members of a struct, or of each variant of a union or an enum, which then overlap.
    Record {
        variants: Vec<Vec<Member>>,
    },
}

pub(super) struct Member {
    /// None for a base class and for an anonymous struct.
    pub name: Option<String>,
    pub offset: u64,
    /// None where only another unit describes its type.
    pub size: Option<u64>,
    pub kind: Option<TypeId>,
    pub line: Option<u64>,
}

pub(super) struct Types<'d, 'a> {
    index: &'d Index<'d, 'a>,
    records: Option<Records>,
}

/// Each struct and class with its size, by name. None where several of one name differ in size.
type Records = BTreeMap<String, Option<(TypeId, u64)>>;

impl<'d, 'a> Types<'d, 'a> {
    pub fn new(index: &'d Index<'d, 'a>) -> Self {
        Self { index, records: None }
    }

    /// The name of a function or a variable in its source.
    pub fn name_of(&mut self, definition: DebugInfoOffset) -> Result<Option<String>> {
        self.declared(definition, name)
    }

    /// None for a function.
    pub fn of_variable(&mut self, definition: DebugInfoOffset) -> Result<Option<TypeId>> {
        self.declared(definition, |it| kind_of(it).filter(|_| it.tag() != gimli::DW_TAG_subprogram))
    }

    pub fn name(&mut self, kind: TypeId) -> Result<Option<String>> {
        Ok(name(&self.index.entry(kind.0)?))
    }

    /// What a definition states, or else the declaration that it refers to.
    fn declared<T>(
        &mut self,
        mut at: DebugInfoOffset,
        get: fn(&Entry) -> Option<T>,
    ) -> Result<Option<T>> {
        for _ in 0..LONGEST_CHAIN {
            let found = self.index.entry(at)?;
            match (get(&found), found.origin()) {
                (None, Some(origin)) => at = origin,
                (value, _) => return Ok(value),
            }
        }
        Ok(None)
    }

    /// A struct or a class whose name `is_wanted` accepts.
    pub fn named(&mut self, is_wanted: &dyn Fn(&str) -> bool) -> Result<Option<TypeId>> {
        let mut records = self.records()?.iter();
        Ok(records.find(|(name, _)| is_wanted(name)).and_then(|(_, it)| Some(it.as_ref()?.0)))
    }

    fn records(&mut self) -> Result<&Records> {
        if let Some(records) = self.records.take() {
            return Ok(self.records.insert(records));
        }
        let mut records = Records::new();
        for number in 0..self.index.unit_count() {
            let mut entries = self.index.unit(number)?.all_entries()?;
            while let Some((entry, _)) = entries.next()? {
                if RECORDS.contains(&entry.tag())
                    && let Some(size) = entry.number(gimli::DW_AT_byte_size)
                    && let Some(name) = name(&entry)
                {
                    let known = records.entry(name).or_insert(Some((TypeId(entry.offset), size)));
                    known.take_if(|(_, known)| *known != size);
                }
            }
        }
        Ok(self.records.insert(records))
    }

    /// A class with virtual functions is described only in the unit that has its virtual table.
    fn read_type(&mut self, kind: TypeId) -> Result<Entry<'d, 'a>> {
        let found = self.index.entry(kind.0)?;
        if RECORDS.contains(&found.tag())
            && found.has(gimli::DW_AT_declaration)
            && let Some(name) = name(&found)
            && let Some(&Some((whole, _))) = self.records()?.get(&name)
        {
            return self.index.entry(whole.0);
        }
        Ok(found)
    }

    pub fn size(&mut self, mut kind: TypeId) -> Result<Option<u64>> {
        let mut count = 1u64;
        for _ in 0..LONGEST_CHAIN {
            let found = self.read_type(kind)?;
            let is_pointer =
                [gimli::DW_TAG_pointer_type, gimli::DW_TAG_reference_type].contains(&found.tag());
            let pointer = is_pointer.then(|| found.unit().header.address_size().into());
            if let Some(size) = found.number(gimli::DW_AT_byte_size).or(pointer) {
                return Ok(size.checked_mul(count));
            }
            if found.tag() == gimli::DW_TAG_array_type {
                count = count.saturating_mul(found.length()?);
            }
            let Some(inner) = kind_of(&found) else { break };
            kind = inner;
        }
        Ok(None)
    }

    pub fn shape(&mut self, mut kind: TypeId) -> Result<Shape> {
        for _ in 0..LONGEST_CHAIN {
            let found = self.read_type(kind)?;
            match (found.tag(), kind_of(&found)) {
                (gimli::DW_TAG_array_type, Some(element)) => return Ok(Shape::Array { element }),
                (gimli::DW_TAG_union_type, _) => {
                    let variants = self.members(&found)?.into_iter().map(|it| vec![it]).collect();
                    return Ok(Shape::Record { variants });
                }
                (gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type, _) => {
                    return Ok(Shape::Record { variants: self.variants(&found)? });
                }
                (
                    gimli::DW_TAG_typedef
                    | gimli::DW_TAG_const_type
                    | gimli::DW_TAG_volatile_type
                    | gimli::DW_TAG_atomic_type,
                    Some(inner),
                ) => kind = inner,
                _ => break,
            }
        }
        Ok(Shape::Plain)
    }

    /// Rust describes an enum, and the state of an async function, as a struct with a variant part.
    /// Each variant is one member there, whose type is a struct of the whole enum's size.
    fn variants(&mut self, record: &Entry) -> Result<Vec<Vec<Member>>> {
        let mut variants = vec![self.members(record)?];
        let children = record.children()?;
        for part in children.iter().filter(|it| it.tag() == gimli::DW_TAG_variant_part) {
            let tag = self.members(part)?.into_iter();
            variants.push(tag.map(|it| Member { name: Some("[tag]".into()), ..it }).collect());
            for variant in part.children()? {
                for Member { kind, line, .. } in self.members(&variant)? {
                    let Some(kind) = kind else { continue };
                    let fields = self.index.entry(kind.0)?;
                    let fields = self.members(&fields)?.into_iter();
                    variants.push(fields.map(|it| Member { line, ..it }).collect());
                }
            }
        }
        Ok(variants)
    }

    fn members(&mut self, record: &Entry) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        for child in record.children()? {
            let is_member =
                [gimli::DW_TAG_member, gimli::DW_TAG_inheritance].contains(&child.tag());
            // A static member of a class is only declared in it.
            if !is_member || child.has(gimli::DW_AT_declaration) {
                continue;
            }
            let kind = kind_of(&child);
            let size = kind.map(|kind| self.size(kind)).transpose()?.flatten();
            let bits = child.number(gimli::DW_AT_data_bit_offset);
            let (offset, size) = match bits.zip(child.number(gimli::DW_AT_bit_size)) {
                Some((first, count)) => {
                    (first / 8, Some(count.saturating_add(first % 8).div_ceil(8)))
                }
                None => (child.offset_in_record().unwrap_or(0), size),
            };
            let line = child.number(gimli::DW_AT_decl_line);
            members.push(Member { name: name(&child), offset, size, kind, line });
        }
        Ok(members)
    }
}

fn name(entry: &Entry) -> Option<String> {
    Some(entry.name()?.to_string_lossy().into_owned())
}

fn kind_of(entry: &Entry) -> Option<TypeId> {
    entry.reference(gimli::DW_AT_type).map(TypeId)
}
