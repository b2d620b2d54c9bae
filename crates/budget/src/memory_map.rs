//! Each region from its origin to its end, for a format that draws it.

use serde::Serialize;
use size_check_analysis::{Estimates, Footing, Layout, Placed, RegionId, Role};
use size_check_elf::{AddressRange, Size};

use crate::RegionRow;

#[derive(Clone, Debug)]
pub struct MemoryMap {
    /// Those that are not [`Filling::is_open`] add up to `used`. They adjoin, lowest first, except
    /// in a stand-in, which has only its sections.
    pub stretches: Vec<Stretch>,
    /// How far into the stretches the image reaches when it uses exactly its budget.
    pub budget_line: Option<Size>,
}

#[derive(Clone, Debug)]
pub struct Stretch {
    pub range: AddressRange,
    pub filling: Filling,
    pub section: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filling {
    Code,
    Constants,
    Data,
    Zeroed,
    /// A stack or a heap.
    Reserved,
    /// The stored copy of a section that runs elsewhere.
    LoadImage,
    /// Between sections, and counted as used.
    Gap,
    /// Inside the extent, and yet open to growth.
    Room,
    /// Above the extent.
    Free,
}

impl Filling {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Room | Self::Free)
    }

    fn of(placed: &Placed, footing: Footing) -> Self {
        let section = placed.section;
        match placed.role {
            _ if footing == Footing::Load => Self::LoadImage,
            Role::Stack | Role::Heap => Self::Reserved,
            _ if section.is_nobits() => Self::Zeroed,
            Role::Data => Self::Data,
            _ if section.executable => Self::Code,
            _ if section.writable => Self::Data,
            _ => Self::Constants,
        }
    }
}

impl Stretch {
    fn of_section(placed: &Placed, footing: Footing, range: AddressRange) -> Self {
        let section = Some(placed.section.name.to_string());
        Self { range, filling: Filling::of(placed, footing), section }
    }

    fn bare(filling: Filling, range: AddressRange) -> Self {
        Self { range, filling, section: None }
    }
}

/// `rows` must be the regions of `layout`, or its stand-ins.
pub(crate) fn fill(rows: &mut [RegionRow], layout: &Layout) {
    for (index, row) in rows.iter_mut().enumerate() {
        let (stretches, grows_down) = match layout.usage.get(index) {
            Some(usage) => (of_region(layout, RegionId(index)), usage.stack_below_statics),
            None => (of_stand_in(layout, row), false),
        };
        let budget_line = budget_line(&stretches, row, grows_down);
        row.map = Some(MemoryMap { stretches, budget_line });
    }
}

fn of_region(layout: &Layout, id: RegionId) -> Vec<Stretch> {
    let (bounds, usage) = (layout.region(id).range, &layout.usage[id.0]);
    let mut stretches = Vec::new();
    let mut reached = bounds.start;
    for (placed, footing, range) in layout.occupants(id) {
        let own = AddressRange { start: reached.max(range.start), ..range };
        let counted = own.meeting(&usage.counted).iter().filter_map(|part| part.overlap(own));
        stretches.extend(counted.map(|part| Stretch::of_section(placed, footing, part)));
        reached = reached.max(range.end);
    }
    let sections: Vec<_> = stretches.iter().map(|stretch| stretch.range).collect();
    let gaps =
        usage.counted.iter().flat_map(|part| part.without(part.meeting(&sections).iter().copied()));
    stretches.extend(gaps.map(|gap| Stretch::bare(Filling::Gap, gap)));

    let extent = AddressRange::new(bounds.start, usage.extent);
    let room = extent.without(usage.counted.iter().copied());
    stretches.extend(room.into_iter().map(|room| Stretch::bare(Filling::Room, room)));
    let free = bounds.without([extent]);
    stretches.extend(free.into_iter().map(|free| Stretch::bare(Filling::Free, free)));
    stretches.sort_by_key(|stretch| stretch.range);
    stretches
}

fn of_stand_in(layout: &Layout, row: &RegionRow) -> Vec<Stretch> {
    let [flash, _] = Estimates::NAMES;
    let stretches = layout.placed.iter().filter_map(|placed| {
        let section = placed.section;
        let (footing, range) = match row.name == flash {
            true if section.is_relocated() => (Footing::Load, section.load?),
            true => (Footing::Run, section.load?),
            false => (Footing::Run, Estimates::takes_ram(section).then_some(section.run)?),
        };
        (!range.is_empty()).then(|| Stretch::of_section(placed, footing, range))
    });
    stretches.collect()
}

/// An image grows into the lowest open stretch first, so what is pinned above that moves the line.
fn budget_line(stretches: &[Stretch], row: &RegionRow, grows_down: bool) -> Option<Size> {
    let (budget, used) = (row.budget?, row.used?);
    let mut offset = Size::ZERO;
    let mut open = Vec::new();
    for stretch in stretches {
        open.extend(stretch.filling.is_open().then_some((offset, stretch.range.size())));
        offset = offset + stretch.range.size();
    }
    let (mut left, over) = (budget - used, used - budget);
    match open.first() {
        Some(&(start, size)) if grows_down => return Some(start + size + over - left),
        Some(&(start, _)) if !over.is_zero() => return Some(start - over),
        _ => {}
    }
    for (start, size) in open {
        if left <= size {
            return Some(start + left);
        }
        left = left - size;
    }
    Some(budget)
}
