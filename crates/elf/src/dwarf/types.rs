//! The types of variables, read one entry at a time.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, HashMap};

use gimli::{AttributeValue, DebugInfoOffset, DwAt, Dwarf, Result, UnitHeader, UnitRef};

use super::attributes::Entry;
use super::sections::Reader;
use super::unit::text;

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
    dwarf: &'d Dwarf<Reader<'a>>,
    headers: Vec<UnitHeader<Reader<'a>>>,
    opened: HashMap<usize, gimli::Unit<Reader<'a>>>,
    records: Option<Records>,
}

/// Each struct and class with its size, by name. None where several of one name differ in size.
type Records = BTreeMap<String, Option<(TypeId, u64)>>;

/// An entry, with the start of its unit.
struct Found<'a> {
    entry: Entry<'a>,
    base: usize,
    name: Option<String>,
}

impl<'d, 'a> Types<'d, 'a> {
    pub fn new(dwarf: &'d Dwarf<Reader<'a>>) -> Result<Self> {
        let (mut headers, mut unread) = (Vec::new(), dwarf.units());
        while let Some(header) = unread.next()? {
            headers.push(header);
        }
        Ok(Self { dwarf, headers, opened: HashMap::new(), records: None })
    }

    /// The name of a function or a variable in its source.
    pub fn name_of(&mut self, definition: DebugInfoOffset) -> Result<Option<String>> {
        self.declared(definition, |found| found.name.clone())
    }

    /// None for a function.
    pub fn of_variable(&mut self, definition: DebugInfoOffset) -> Result<Option<TypeId>> {
        self.declared(definition, |it| {
            it.kind().filter(|_| it.entry.tag() != gimli::DW_TAG_subprogram)
        })
    }

    pub fn name(&mut self, kind: TypeId) -> Result<Option<String>> {
        Ok(self.read(kind.0)?.name)
    }

    /// What a definition states, or else the declaration that it refers to.
    fn declared<T>(
        &mut self,
        mut at: DebugInfoOffset,
        get: fn(&Found) -> Option<T>,
    ) -> Result<Option<T>> {
        let origins = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
        for _ in 0..LONGEST_CHAIN {
            let found = self.read(at)?;
            match (get(&found), origins.into_iter().find_map(|key| found.reference(key))) {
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
        for &header in &self.headers {
            let unit = self.dwarf.unit(header)?;
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs()? {
                if !RECORDS.contains(&entry.tag()) {
                    continue;
                }
                let found = Found::new(unit.unit_ref(self.dwarf), entry.clone());
                if let (id, Some(size), Some(name)) =
                    (found.id(), found.number(gimli::DW_AT_byte_size), found.name)
                {
                    let known = records.entry(name).or_insert(Some((id, size)));
                    known.take_if(|(_, known)| *known != size);
                }
            }
        }
        Ok(self.records.insert(records))
    }

    /// A class with virtual functions is described only in the unit that has its virtual table.
    fn read_type(&mut self, kind: TypeId) -> Result<Found<'a>> {
        let found = self.read(kind.0)?;
        if RECORDS.contains(&found.entry.tag())
            && found.entry.has_attr(gimli::DW_AT_declaration)
            && let Some(name) = &found.name
            && let Some(&Some((whole, _))) = self.records()?.get(name)
        {
            return self.read(whole.0);
        }
        Ok(found)
    }

    pub fn size(&mut self, mut kind: TypeId) -> Result<Option<u64>> {
        let mut count = 1u64;
        for _ in 0..LONGEST_CHAIN {
            let found = self.read_type(kind)?;
            let is_pointer = [gimli::DW_TAG_pointer_type, gimli::DW_TAG_reference_type]
                .contains(&found.entry.tag());
            let pointer = is_pointer.then(|| self.headers[0].address_size().into());
            if let Some(size) = found.number(gimli::DW_AT_byte_size).or(pointer) {
                return Ok(size.checked_mul(count));
            }
            if found.entry.tag() == gimli::DW_TAG_array_type {
                for range in self.children(&found)? {
                    let by_bound = || range.number(gimli::DW_AT_upper_bound)?.checked_add(1);
                    let length = range.number(gimli::DW_AT_count).or_else(by_bound);
                    count = count.saturating_mul(length.unwrap_or(0));
                }
            }
            let Some(inner) = found.kind() else { break };
            kind = inner;
        }
        Ok(None)
    }

    pub fn shape(&mut self, mut kind: TypeId) -> Result<Shape> {
        for _ in 0..LONGEST_CHAIN {
            let found = self.read_type(kind)?;
            match (found.entry.tag(), found.kind()) {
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
    fn variants(&mut self, record: &Found) -> Result<Vec<Vec<Member>>> {
        let mut variants = vec![self.members(record)?];
        let children = self.children(record)?;
        for part in children.iter().filter(|it| it.entry.tag() == gimli::DW_TAG_variant_part) {
            let tag = self.members(part)?.into_iter();
            variants.push(tag.map(|it| Member { name: Some("[tag]".into()), ..it }).collect());
            for variant in self.children(part)? {
                for Member { kind, line, .. } in self.members(&variant)? {
                    let Some(kind) = kind else { continue };
                    let fields = self.read(kind.0)?;
                    let fields = self.members(&fields)?.into_iter();
                    variants.push(fields.map(|it| Member { line, ..it }).collect());
                }
            }
        }
        Ok(variants)
    }

    fn members(&mut self, record: &Found) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        for child in self.children(record)? {
            let is_member =
                [gimli::DW_TAG_member, gimli::DW_TAG_inheritance].contains(&child.entry.tag());
            // A static member of a class is only declared in it.
            if !is_member || child.entry.has_attr(gimli::DW_AT_declaration) {
                continue;
            }
            let kind = child.kind();
            let size = kind.map(|kind| self.size(kind)).transpose()?.flatten();
            let bits = child.number(gimli::DW_AT_data_bit_offset);
            let (offset, size) = match bits.zip(child.number(gimli::DW_AT_bit_size)) {
                Some((first, count)) => {
                    (first / 8, Some(count.saturating_add(first % 8).div_ceil(8)))
                }
                None => (child.offset_in_record(self.headers[0].encoding()), size),
            };
            let line = child.number(gimli::DW_AT_decl_line);
            members.push(Member { name: child.name, offset, size, kind, line });
        }
        Ok(members)
    }

    fn unit_of(&mut self, at: DebugInfoOffset) -> Result<UnitRef<'_, Reader<'a>>> {
        let index = self.headers.partition_point(|it| it.offset().0 <= at.0).saturating_sub(1);
        let unit = match self.opened.entry(index) {
            Occupied(known) => known.into_mut(),
            Vacant(place) => place.insert(self.dwarf.unit(self.headers[index])?),
        };
        Ok(unit.unit_ref(self.dwarf))
    }

    fn read(&mut self, at: DebugInfoOffset) -> Result<Found<'a>> {
        let unit = self.unit_of(at)?;
        let offset = gimli::UnitOffset(at.0.saturating_sub(unit.header.offset().0));
        Ok(Found::new(unit, unit.entry(offset)?))
    }

    fn children(&mut self, parent: &Found) -> Result<Vec<Found<'a>>> {
        let unit = self.unit_of(parent.id().0)?;
        let mut tree = unit.entries_tree(Some(parent.entry.offset()))?;
        let (mut children, mut unread) = (Vec::new(), tree.root()?.children());
        while let Some(child) = unread.next()? {
            children.push(Found::new(unit, child.entry().clone()));
        }
        Ok(children)
    }
}

impl<'a> Found<'a> {
    fn new(unit: UnitRef<Reader<'a>>, entry: Entry<'a>) -> Self {
        let name = entry.attr_value(gimli::DW_AT_name).and_then(|name| text(unit, name));
        Self { entry, base: unit.header.offset().0, name }
    }

    fn id(&self) -> TypeId {
        TypeId(DebugInfoOffset(self.base + self.entry.offset().0))
    }

    fn number(&self, key: DwAt) -> Option<u64> {
        self.entry.attr_value(key)?.udata_value()
    }

    fn reference(&self, key: DwAt) -> Option<DebugInfoOffset> {
        match self.entry.attr_value(key)? {
            AttributeValue::UnitRef(at) => Some(DebugInfoOffset(self.base.saturating_add(at.0))),
            AttributeValue::DebugInfoRef(at) => Some(at),
            _ => None,
        }
    }

    fn kind(&self) -> Option<TypeId> {
        self.reference(gimli::DW_AT_type).map(TypeId)
    }

    /// DWARF 2 gives it as an expression. A union's members have none.
    fn offset_in_record(&self, encoding: gimli::Encoding) -> u64 {
        let location = self.entry.attr_value(gimli::DW_AT_data_member_location);
        let computed = || match location?.exprloc_value()?.operations(encoding).next().ok()?? {
            gimli::Operation::PlusConstant { value } => Some(value),
            _ => None,
        };
        location.and_then(|it| it.udata_value()).or_else(computed).unwrap_or(0)
    }
}
