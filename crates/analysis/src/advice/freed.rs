//! The bytes that a change frees, as ranges of each region. Ranges show where two changes overlap.

use size_check_base::{AddressRange, Size};
use size_check_elf::Section;

use crate::layout::{Area, Layout, StandIn};

/// By the index of the [`Area`]. Each list is sorted and disjoint.
#[derive(Clone, Debug, Default)]
pub struct Freed(Vec<Vec<AddressRange>>);

/// Which bytes go, of a section that is stored in one place and runs in another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    Both,
    Stored,
}

impl Freed {
    /// `ranges` are where the program sees them.
    pub fn new<'s>(
        layout: &Layout,
        copies: Copies,
        ranges: impl IntoIterator<Item = (&'s Section<'s>, AddressRange)>,
    ) -> Self {
        let mut by_region = vec![Vec::new(); layout.areas.len()];
        for (section, range) in ranges.into_iter().filter(|(_, range)| !range.is_empty()) {
            let [running, stored] = areas_of(layout, section).map(|it| it.map(Area::index));
            if let Some(region) = running.filter(|_| copies == Copies::Both) {
                by_region[region].push(range);
            }
            if let Some((region, load)) = stored.zip(section.load) {
                let start = load.start + (range.start - section.run.start);
                by_region[region].push(AddressRange::new(start, range.size()));
            }
        }
        Self(by_region.into_iter().map(|it| AddressRange::joined(it, Size::ZERO)).collect())
    }

    pub fn size_in(&self, region: usize) -> Size {
        Self::together([self], region)
    }

    /// What all of them free in `region`, with no byte counted twice.
    pub fn together<'f>(all: impl IntoIterator<Item = &'f Self>, region: usize) -> Size {
        let ranges = all.into_iter().filter_map(|it| it.0.get(region)).flatten().copied();
        AddressRange::joined(ranges, Size::ZERO).iter().map(|range| range.size()).sum()
    }
}

/// Where `section` runs, and where it is stored.
fn areas_of(layout: &Layout, section: &Section) -> [Option<Area>; 2] {
    if !layout.has_regions() {
        let stand_ins = [StandIn::Ram, StandIn::Flash];
        return stand_ins.map(|it| it.holds(section).then_some(Area::StandIn(it)));
    }
    let placed = layout.placed_of(section);
    [placed.and_then(|it| it.run_region), placed.and_then(|it| it.load_region)]
        .map(|region| region.map(Area::Region))
}
