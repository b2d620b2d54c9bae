//! Reads only the attributes of an entry that are wanted. To skip one takes a fifth of the time.

use gimli::{Abbreviation, AttributeValue, DwAt, EntriesRaw, UnitOffset};

use super::sections::Reader;

pub(super) type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// `entries` has just read the `abbreviation` of the entry at `offset`.
#[inline(always)]
pub(super) fn read_wanted<'a>(
    entries: &mut EntriesRaw<Reader<'a>>,
    (offset, abbreviation): (UnitOffset, &Abbreviation),
    is_wanted: impl Fn(DwAt) -> bool,
    entry: &mut Entry<'a>,
) -> gimli::Result<()> {
    (entry.offset, entry.tag) = (offset, abbreviation.tag());
    entry.attrs.clear();
    let (all, mut unread) = (abbreviation.attributes(), 0);
    for (index, &attribute) in all.iter().enumerate().filter(|(_, it)| is_wanted(it.name())) {
        if unread < index {
            entries.skip_attributes(&all[unread..index])?;
        }
        entry.attrs.push(entries.read_attribute(attribute)?);
        unread = index + 1;
    }
    if unread < all.len() { entries.skip_attributes(&all[unread..]) } else { Ok(()) }
}

/// Whether it tells which code an entry covers.
pub(super) fn is_extent(key: DwAt) -> bool {
    matches!(key, gimli::DW_AT_low_pc | gimli::DW_AT_high_pc | gimli::DW_AT_ranges)
}

/// Whether it leads to the entry that this one is an instance or the definition of.
pub(super) fn is_origin(key: DwAt) -> bool {
    matches!(key, gimli::DW_AT_abstract_origin | gimli::DW_AT_specification)
}

/// Where to go on so as to skip the children of `entry`. Only GCC says so.
pub(super) fn sibling(entry: &Entry) -> Option<UnitOffset> {
    match entry.attr_value_raw(gimli::DW_AT_sibling)? {
        AttributeValue::UnitRef(next) if next > entry.offset() => Some(next),
        _ => None,
    }
}

/// Shows `visit` each entry below the one at `parent` that has one of `tags`, with its depth and the
/// attributes that `is_wanted` accepts. It goes below those for which `visit` returns true.
#[inline(always)]
pub(super) fn descend<'a>(
    (header, abbreviations): (&gimli::UnitHeader<Reader<'a>>, &gimli::Abbreviations),
    parent: UnitOffset,
    (tags, is_wanted): (&[gimli::DwTag], impl Fn(DwAt) -> bool),
    mut visit: impl FnMut(&mut Entry<'a>, isize) -> gimli::Result<bool>,
) -> gimli::Result<()> {
    let (mut entries, mut entry) =
        (header.entries_raw(abbreviations, Some(parent))?, Entry::null());
    let Some(own) = entries.read_abbreviation()? else { return Ok(()) };
    entries.skip_attributes(own.attributes())?;
    // The depth at which `entries` was last started, and the one below which all is skipped.
    let (mut base, mut deepest) = (0, isize::MAX);
    while let depth @ 1.. = base + entries.next_depth()
        && !entries.is_empty()
    {
        let offset = entries.next_offset();
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        let is_shown = depth <= deepest && tags.contains(&abbreviation.tag());
        deepest = deepest.min(depth);
        if !is_shown && !abbreviation.has_children() {
            entries.skip_attributes(abbreviation.attributes())?;
            continue;
        }
        let is_read = |key| key == gimli::DW_AT_sibling || (is_shown && is_wanted(key));
        read_wanted(&mut entries, (offset, abbreviation), is_read, &mut entry)?;
        if is_shown && visit(&mut entry, depth)? {
            deepest = isize::MAX;
        } else if let Some(next) = sibling(&entry) {
            (entries, base) = (header.entries_raw(abbreviations, Some(next))?, depth);
        }
    }
    Ok(())
}
