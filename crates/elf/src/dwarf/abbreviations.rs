//! Which attributes the entries of a unit have, and how many bytes each takes.
//!
//! gimli's table lacks those sizes, so it works them out anew for each entry that is stepped over.

use std::ops::Range;

use gimli::{
    AttributeSpecification, DwAt, DwChildren, DwForm, DwTag, Error, Reader as _, Result, UnitHeader,
};
use size_check_base::FastMap;

use super::sections::Reader;

#[derive(Default)]
pub(super) struct Abbreviations {
    /// Those with the codes 1, 2, 3 and so on, as GCC and LLVM number them.
    in_order: Vec<Abbreviation>,
    others: FastMap<u64, Abbreviation>,
    attributes: Vec<Attribute>,
    constants: Vec<i64>,
}

pub(super) struct Abbreviation {
    pub tag: DwTag,
    pub has_children: bool,
    /// The bytes of all its attributes, unless those of one vary.
    pub size: Option<u16>,
    attributes: Range<u32>,
    /// A bit for each attribute's name, which several names share.
    name_bits: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Attribute {
    pub name: DwAt,
    pub form: DwForm,
    /// None if it varies.
    pub size: Option<u8>,
    /// The index of its value among the table's constants, if its form is `implicit_const`.
    constant: u16,
}

impl Abbreviations {
    /// `input` holds the table, and `unit` is one that uses it.
    pub fn read(mut input: Reader, unit: &UnitHeader<Reader>) -> Result<Self> {
        let mut table = Self::default();
        // Some linkers leave out the last table's end.
        while !input.is_empty()
            && let code @ 1.. = read_number(&mut input)?
        {
            let abbreviation = table.read_one(&mut input, unit)?;
            if table.get(code).is_some() {
                return Err(Error::DuplicateAbbreviationCode(code));
            } else if code - 1 == table.in_order.len() as u64 {
                table.in_order.push(abbreviation);
            } else {
                table.others.insert(code, abbreviation);
            }
        }
        table.in_order.shrink_to_fit();
        table.attributes.shrink_to_fit();
        Ok(table)
    }

    fn read_one(&mut self, input: &mut Reader, unit: &UnitHeader<Reader>) -> Result<Abbreviation> {
        let (tag, has_children) = match (DwTag(read_code(input)?), DwChildren(input.read_u8()?)) {
            (gimli::DW_TAG_null, _) => return Err(Error::AbbreviationTagZero),
            (tag, children @ DwChildren(0 | 1)) => (tag, children == gimli::DW_CHILDREN_yes),
            (_, children) => return Err(Error::InvalidAbbreviationChildren(children)),
        };
        let (first, mut total, mut name_bits) = (self.attributes.len() as u32, Some(0u16), 0);
        loop {
            let (name, form) = (DwAt(read_code(input)?), DwForm(read_code(input)?));
            match (name, form) {
                (DwAt(0), DwForm(0)) => break,
                (DwAt(0), _) => return Err(Error::AttributeNameZero),
                (_, DwForm(0)) => return Err(Error::AttributeFormZero),
                _ => {}
            }
            let mut attribute = Attribute { name, form, size: None, constant: 0 };
            if form == gimli::DW_FORM_implicit_const {
                let index = self.constants.len().try_into();
                attribute.constant = index.map_err(|_| Error::UnsupportedAttributeForm(form))?;
                self.constants.push(input.read_sleb128()?);
            }
            attribute.size = self.specification(attribute).size(unit).map(|size| size as u8);
            total = total.zip(attribute.size).and_then(|(sum, own)| sum.checked_add(own.into()));
            name_bits |= name_bit(name);
            self.attributes.push(attribute);
        }
        let attributes = first..self.attributes.len() as u32;
        Ok(Abbreviation { tag, has_children, size: total, attributes, name_bits })
    }

    #[inline]
    pub fn get(&self, code: u64) -> Option<&Abbreviation> {
        let index = usize::try_from(code.wrapping_sub(1)).ok();
        index.and_then(|index| self.in_order.get(index)).or_else(|| self.others.get(&code))
    }

    #[inline]
    pub fn attributes(&self, of: &Abbreviation) -> &[Attribute] {
        &self.attributes[of.attributes.start as usize..of.attributes.end as usize]
    }

    /// What gimli needs to decode it.
    #[inline]
    pub fn specification(&self, attribute: Attribute) -> AttributeSpecification {
        let Attribute { name, form, constant, .. } = attribute;
        let is_constant = form == gimli::DW_FORM_implicit_const;
        let value = is_constant.then(|| self.constants[usize::from(constant)]);
        AttributeSpecification::new(name, form, value)
    }
}

impl Abbreviation {
    /// A quick test that is mostly false where it lacks the attribute.
    #[inline]
    pub fn may_have(&self, name: DwAt) -> bool {
        self.name_bits & name_bit(name) != 0
    }
}

#[inline(always)]
fn read_code(input: &mut Reader) -> Result<u16> {
    read_number(input)?.try_into().map_err(|_| Error::BadUnsignedLeb128)
}

/// Nearly all take one byte, and gimli's loop is not inlined.
#[inline(always)]
pub(super) fn read_number(input: &mut Reader) -> Result<u64> {
    match *input.slice() {
        [small @ ..0x80, ..] => input.skip(1).map(|()| small.into()),
        _ => input.read_uleb128(),
    }
}

fn name_bit(name: DwAt) -> u64 {
    1 << (name.0 % 64)
}
