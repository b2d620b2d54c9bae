//! One entry, and those below it. An attribute is decoded only when it is asked for.

use gimli::{AttributeValue, DebugInfoOffset, DwAt, DwTag, EntriesRaw, Error, Result, UnitOffset};
use gimli::{Reader as _, UnitRef};

use super::abbreviations::{Abbreviation, Attribute, read_number};
use super::index::IndexedUnit;
use super::sections::Reader;

/// The entries inside a function that hold code.
pub(super) const SCOPES: [DwTag; 4] = [
    gimli::DW_TAG_inlined_subroutine,
    gimli::DW_TAG_lexical_block,
    gimli::DW_TAG_try_block,
    gimli::DW_TAG_catch_block,
];

#[derive(Clone, Copy)]
pub(super) struct Entry<'u, 'a> {
    pub owner: &'u IndexedUnit<'u, 'a>,
    pub offset: DebugInfoOffset,
    abbreviation: &'u Abbreviation,
    /// From its attributes to the end of the unit.
    bytes: &'a [u8],
}

/// The entries below one, each ahead of its own children.
pub(super) struct Descendants<'u, 'a> {
    owner: &'u IndexedUnit<'u, 'a>,
    unread: &'a [u8],
    /// That of the next entry. The children are at 1.
    depth: usize,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    EndOfChildren,
    /// A stray mark for the end of the children then hides nothing.
    EndOfUnit,
}

impl<'u, 'a> Entry<'u, 'a> {
    /// `bytes` reaches to the end of the unit. None for the mark that ends a list of children.
    #[inline(always)]
    pub fn read(owner: &'u IndexedUnit<'u, 'a>, bytes: &mut &'a [u8]) -> Result<Option<Self>> {
        let offset = owner.offset_of(bytes);
        let mut input = owner.reader(bytes);
        let code = read_number(&mut input)?;
        *bytes = input.slice();
        if code == 0 {
            return Ok(None);
        }
        let abbreviation = owner.abbreviations.get(code);
        let abbreviation = abbreviation.ok_or(Error::InvalidAbbreviationCode(code))?;
        Ok(Some(Self { owner, offset, abbreviation, bytes }))
    }

    pub fn unit(&self) -> UnitRef<'u, Reader<'a>> {
        self.owner.unit.unit_ref(self.owner.dwarf)
    }

    pub fn tag(&self) -> DwTag {
        self.abbreviation.tag
    }

    #[inline]
    pub fn has(&self, key: DwAt) -> bool {
        self.abbreviation.may_have(key) && self.attributes().iter().any(|it| it.name == key)
    }

    /// None also if it is damaged.
    #[inline]
    pub fn value(&self, key: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        Some(self.decode(self.find(key)?)?.value())
    }

    pub fn number(&self, key: DwAt) -> Option<u64> {
        self.decode(self.find(key)?)?.udata_value()
    }

    pub fn address(&self, key: DwAt) -> Result<Option<u64>> {
        self.value(key).map_or(Ok(None), |value| self.unit().attr_address(value))
    }

    pub fn text(&self, key: DwAt) -> Option<Reader<'a>> {
        self.unit().attr_string(self.decode(self.find(key)?)?.raw_value()).ok()
    }

    pub fn name(&self) -> Option<Reader<'a>> {
        self.text(gimli::DW_AT_name)
    }

    /// None also if it leads to a type in a unit of its own, which is not read.
    #[inline]
    pub fn reference(&self, key: DwAt) -> Option<DebugInfoOffset> {
        let found @ (attribute, bytes) = self.find(key)?;
        let in_unit = match attribute.form {
            // Nearly all have this form.
            gimli::DW_FORM_ref4 => self.owner.reader(bytes).read_u32().ok()? as usize,
            _ => match self.decode(found)?.raw_value() {
                AttributeValue::UnitRef(at) => at.0,
                AttributeValue::DebugInfoRef(at) => return Some(at),
                _ => return None,
            },
        };
        Some(DebugInfoOffset(self.owner.start().0.saturating_add(in_unit)))
    }

    /// The attribute that leads to the entry that this one is an instance or the definition of.
    #[inline]
    pub fn origin_key(&self) -> Option<DwAt> {
        [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification]
            .into_iter()
            .find(|&it| self.has(it))
    }

    pub fn origin(&self) -> Option<DebugInfoOffset> {
        self.reference(self.origin_key()?)
    }

    /// Of a member. DWARF 2 gives it as an expression, and a union's members have none.
    pub fn offset_in_record(&self) -> Option<u64> {
        let Some(location) = self.value(gimli::DW_AT_data_member_location) else { return Some(0) };
        let Some(expression) = location.exprloc_value() else { return location.udata_value() };
        match expression.operations(self.owner.unit.encoding()).next().ok()?? {
            gimli::Operation::PlusConstant { value } => Some(value),
            _ => None,
        }
    }

    /// Of an array, with all its dimensions. 0 if one is not known.
    pub fn length(&self) -> Result<u64> {
        let mut length = 1u64;
        self.descend(|range, _| {
            if range.tag() == gimli::DW_TAG_subrange_type {
                let by_bound = || range.number(gimli::DW_AT_upper_bound)?.checked_add(1);
                let own = range.number(gimli::DW_AT_count).or_else(by_bound);
                length = length.saturating_mul(own.unwrap_or(0));
            }
            Ok(false)
        })?;
        Ok(length)
    }

    pub fn children(&self) -> Result<Vec<Self>> {
        let mut children = Vec::new();
        self.descend(|&child, _| {
            children.push(child);
            Ok(false)
        })?;
        Ok(children)
    }

    pub fn descendants(&self, reach: Reach) -> Result<Descendants<'u, 'a>> {
        let depth = usize::from(self.abbreviation.has_children || reach == Reach::EndOfUnit);
        Ok(Descendants { owner: self.owner, unread: self.after()?, depth, reach })
    }

    /// Shows `visit` each child with its depth, and then the children of those for which it returns true.
    #[inline(always)]
    pub fn descend(&self, mut visit: impl FnMut(&Self, usize) -> Result<bool>) -> Result<()> {
        let (mut entries, mut deepest) = (self.descendants(Reach::EndOfChildren)?, 1);
        while let Some((entry, depth)) = entries.next()? {
            deepest = deepest.min(depth);
            if depth == deepest && visit(&entry, depth)? {
                deepest = depth + 1;
            } else {
                entries.try_to_skip_children(&entry);
            }
        }
        Ok(())
    }

    #[inline]
    fn attributes(&self) -> &'u [Attribute] {
        self.owner.abbreviations.attributes(self.abbreviation)
    }

    /// With the bytes from its value on.
    #[inline(always)]
    fn find(&self, key: DwAt) -> Option<(Attribute, &'a [u8])> {
        if !self.abbreviation.may_have(key) {
            return None;
        }
        let mut at = 0;
        for &attribute in self.attributes() {
            if attribute.name == key {
                return Some((attribute, self.bytes.get(at..)?));
            }
            at += self.size_of(attribute, at).ok()?;
        }
        None
    }

    fn decode(&self, found: (Attribute, &'a [u8])) -> Option<gimli::Attribute<Reader<'a>>> {
        let specification = self.owner.abbreviations.specification(found.0);
        self.decoder(found.1).read_attribute_inline(specification).ok()
    }

    fn decoder(&self, bytes: &'a [u8]) -> EntriesRaw<'u, Reader<'a>> {
        let unit = &self.owner.unit;
        EntriesRaw::new(
            self.owner.reader(bytes),
            unit.encoding(),
            &unit.abbreviations,
            UnitOffset(0),
        )
    }

    /// Of the attribute whose value is `at` bytes into the entry's.
    #[inline(always)]
    fn size_of(&self, attribute: Attribute, at: usize) -> Result<usize> {
        attribute.size.map_or_else(|| self.measure(attribute, at), |size| Ok(size.into()))
    }

    fn measure(&self, attribute: Attribute, at: usize) -> Result<usize> {
        let bytes = self.bytes_from(at)?;
        if let (gimli::DW_FORM_exprloc, &[length @ ..0x80, ..]) = (attribute.form, bytes) {
            return Ok(1 + usize::from(length));
        }
        let mut decoder = self.decoder(bytes);
        decoder.skip_attributes(&[self.owner.abbreviations.specification(attribute)])?;
        Ok(decoder.next_offset().0)
    }

    #[inline(always)]
    fn bytes_from(&self, at: usize) -> Result<&'a [u8]> {
        let mut input = self.owner.reader(self.bytes);
        input.skip(at).map(|()| input.slice())
    }

    /// The rest of the unit.
    #[inline(always)]
    fn after(&self) -> Result<&'a [u8]> {
        let add = |at, &attribute| self.size_of(attribute, at).map(|size| at + size);
        self.bytes_from(match self.abbreviation.size {
            Some(size) => size.into(),
            None => self.attributes().iter().try_fold(0, add)?,
        })
    }
}

impl<'u, 'a> Descendants<'u, 'a> {
    /// With its depth.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<(Entry<'u, 'a>, usize)>> {
        while self.depth > 0 && !self.unread.is_empty() {
            let Some(entry) = Entry::read(self.owner, &mut self.unread)? else {
                self.depth -= usize::from(self.depth > 1 || self.reach == Reach::EndOfChildren);
                continue;
            };
            let depth = self.depth;
            self.unread = entry.after()?;
            self.depth += usize::from(entry.abbreviation.has_children);
            return Ok(Some((entry, depth)));
        }
        Ok(None)
    }

    /// `entry` is the one that was read last. Only GCC says where its children end.
    #[inline(always)]
    pub fn try_to_skip_children(&mut self, entry: &Entry<'u, 'a>) {
        if entry.abbreviation.has_children
            && let Some(next) = entry.reference(gimli::DW_AT_sibling)
            && next > entry.offset
            && let Some(unread) = self.owner.bytes_at(next)
        {
            (self.unread, self.depth) = (unread, self.depth - 1);
        }
    }
}
