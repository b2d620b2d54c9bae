//! The used bytes of each region, with their owners. It borrows nothing, so a baseline can hold it.

use std::sync::Arc;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::Section;

use super::{Attribution, Content, Evidence, Maker, OwnedRange, Owner};
use crate::layout::{Area, Layout, RegionId, StandIn};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Breakdown {
    pub evidence: Evidence,
    /// Whether the regions are the two stand-ins.
    pub estimated: bool,
    /// Whether no entry has its [`Owner::charge`], as in a baseline of format 1.
    pub lacks_charges: bool,
    /// None where the ELF does not tell it.
    pub bin_size: Option<Size>,
    pub regions: Vec<RegionBytes>,
    /// The bytes that lie in no region, and so in no entry.
    pub outside: Size,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegionBytes {
    pub name: String,
    /// None for a stand-in, and in a saved baseline.
    pub origin: Option<Address>,
    /// They add up to the region's `used`.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// None between sections.
    pub section: Option<Arc<str>>,
    pub owner: Owner,
    pub size: Size,
    /// A baseline keeps neither this nor `was_unnamed`.
    pub maker: Maker,
    /// Whether it is a function that a baseline of format 1 has as unnamed bytes.
    pub was_unnamed: bool,
}

impl Breakdown {
    pub fn new(layout: &Layout, attribution: &Attribution) -> Self {
        let ranges = || layout.placed.iter().flat_map(|placed| placed.ranges());
        let outside = ranges().filter(|(.., region)| region.is_none() && layout.has_regions());
        let regions = layout.areas.iter().map(|&area| match area {
            Area::Region(id) => region(layout, attribution, id),
            Area::StandIn(it) => stand_in(layout, attribution, it),
        });
        Self {
            evidence: attribution.evidence,
            estimated: !layout.has_regions(),
            lacks_charges: false,
            bin_size: layout.binary.size(),
            regions: regions.collect(),
            outside: outside.map(|(_, range, _)| range.size()).sum(),
        }
    }

    /// As a baseline of format 1 has it: all bytes count for the file and the library that define
    /// them.
    pub(crate) fn without_charges(&self) -> Self {
        let mut plain = Self { lacks_charges: true, ..self.clone() };
        let entries = plain.regions.iter_mut().flat_map(|region| &mut region.entries);
        for Entry { owner, was_unnamed, .. } in entries {
            if let Some(file) = owner.charge.take().and_then(|it| it.copy_from.clone()) {
                owner.file = Some(file);
            }
            if *was_unnamed {
                owner.content = Content::Unnamed;
            }
        }
        plain
    }

    pub fn region(&self, name: &str) -> Option<&RegionBytes> {
        Some(&self.regions[self.position(name)?])
    }

    /// The index of a region by its name, in any letter case unless that is ambiguous.
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let names = || self.regions.iter().map(|region| &region.name).enumerate();
        let mut alike = names().filter(|(_, own)| own.eq_ignore_ascii_case(name));
        let exact = names().find(|(_, own)| *own == name);
        Some(exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))?.0)
    }
}

impl Entry {
    /// For `part` of `piece`.
    pub(crate) fn of(section: Arc<str>, piece: &OwnedRange, part: AddressRange) -> Self {
        Self {
            section: Some(section),
            owner: piece.owner.clone(),
            size: part.size(),
            maker: piece.maker,
            was_unnamed: false,
        }
    }
}

impl RegionBytes {
    pub fn used(&self) -> Size {
        self.entries.iter().map(|entry| entry.size).sum()
    }
}

fn stand_in(layout: &Layout, attribution: &Attribution, stand_in: StandIn) -> RegionBytes {
    let sections = layout.elf.sections.iter().filter(|section| layout.counts_in(stand_in, section));
    let entries = sections.flat_map(|section| entries(attribution, section, section.run));
    RegionBytes { name: stand_in.name().to_owned(), origin: None, entries: entries.collect() }
}

fn region(layout: &Layout, attribution: &Attribution, id: RegionId) -> RegionBytes {
    let counted = &layout.usage[id.0].counted;
    let counted_in = |range: AddressRange| {
        let ahead = &counted[counted.partition_point(|part| part.end <= range.start)..];
        ahead.iter().map_while(move |part| part.overlap(range))
    };
    let mut all = Vec::new();
    let mut reached = layout.region(id).range.start;
    for (placed, _, range) in layout.occupants(id) {
        let section = placed.section;
        let gap = AddressRange { start: reached, end: range.start };
        let is_padding = gap.size() < section.alignment.max(Size(16));
        all.extend(counted_in(gap).map(|part| Entry {
            section: None,
            owner: Owner::nobody(if is_padding { Content::Padding } else { Content::Gap }),
            size: part.size(),
            maker: Maker::Linker,
            was_unnamed: false,
        }));
        for part in counted_in(AddressRange { start: reached.max(range.start), ..range }) {
            let as_it_runs = section.run.start + (part.start - range.start);
            all.extend(entries(attribution, section, AddressRange::new(as_it_runs, part.size())));
        }
        reached = reached.max(range.end);
    }
    let region = layout.region(id);
    RegionBytes { name: region.name.clone(), origin: Some(region.range.start), entries: all }
}

/// The owners of `range`, which is a part of the section's run range.
fn entries(
    attribution: &Attribution,
    section: &Section,
    range: AddressRange,
) -> impl Iterator<Item = Entry> {
    let name: Arc<str> = section.name.as_ref().into();
    let pieces = attribution.pieces(section.id);
    let ahead = &pieces[pieces.partition_point(|piece| piece.range.end <= range.start)..];
    ahead.iter().map_while(move |piece| {
        let entry = Entry::of(name.clone(), piece, piece.range.overlap(range)?);
        Some(Entry { was_unnamed: attribution.was_unnamed(section.id, piece.range), ..entry })
    })
}
