//! Each region and the flat binary from start to end, for a format that draws them.

use serde::Serialize;
use size_check_base::{AddressRange, Size};

use super::{Area, Layout, Placed, RegionId, Role, Side, StandIn};

#[derive(Clone, Debug)]
pub struct MemoryMap {
    /// Those that are used add up to `used`. They adjoin, lowest first, except
    /// in a stand-in, which has only its sections.
    pub stretches: Vec<Stretch>,
    /// Whether the image grows towards the origin, as it does above a stack.
    grows_down: bool,
}

#[derive(Clone, Debug)]
pub struct Stretch {
    pub range: AddressRange,
    pub filling: Filling,
    pub section: Option<String>,
    /// Whether it counts towards the region's `used`.
    pub is_used: bool,
    /// Whether a section's contents are loaded here.
    pub is_stored: bool,
    /// The name of the [`Reservation`] that it is part of.
    pub reserved_for: Option<String>,
}

/// A range that the image must keep clear of.
#[derive(Clone, Debug)]
pub struct Reservation {
    pub name: Option<String>,
    pub range: AddressRange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filling {
    Code,
    Constants,
    Data,
    Zeroed,
    StackOrHeap,
    /// The stored copy of a section that runs elsewhere.
    LoadImage,
    /// Between sections, and counted as used.
    Gap,
    /// Inside the extent, and yet open to growth.
    Room,
    /// Above the extent.
    Free,
    /// Part of a [`Reservation`] with no section in it, or memory that counts in another region.
    Reserved,
    /// What a flat binary has between its sections.
    Filler,
}

impl Filling {
    fn of(placed: &Placed, side: Side) -> Self {
        let section = placed.section;
        match placed.role {
            _ if side == Side::Load => Self::LoadImage,
            Role::Stack | Role::Heap => Self::StackOrHeap,
            _ if section.is_nobits() => Self::Zeroed,
            Role::Data => Self::Data,
            _ if section.executable => Self::Code,
            _ if section.writable => Self::Data,
            _ => Self::Constants,
        }
    }
}

impl Stretch {
    fn of_section(placed: &Placed, side: Side, range: AddressRange) -> Self {
        let section = Some(placed.section.name.to_string());
        let is_stored = placed.section.load.is_some_and(|load| load.covers(range));
        Self { section, is_stored, ..Self::bare(Filling::of(placed, side), range) }
    }

    fn bare(filling: Filling, range: AddressRange) -> Self {
        let is_used = !matches!(filling, Filling::Room | Filling::Free);
        Self { range, filling, section: None, is_used, is_stored: false, reserved_for: None }
    }

    /// Cut where `reserved` starts and ends, unless a section or another reservation has it.
    fn cut_by(self, reserved: &Reservation) -> Vec<Self> {
        let is_vacant = self.section.is_none() && self.filling != Filling::Reserved;
        let Some(range) = self.range.overlap(reserved.range).filter(|_| is_vacant) else {
            return vec![self];
        };
        let rest = self.range.without([range]).into_iter();
        let mut pieces: Vec<_> = rest.map(|range| Self { range, ..self.clone() }).collect();
        let reserved_for = reserved.name.clone();
        pieces.push(Self { range, filling: Filling::Reserved, reserved_for, ..self });
        pieces.sort_by_key(|piece| piece.range);
        pieces
    }
}

impl Layout<'_> {
    /// One for each region, or for each stand-in.
    pub fn memory_maps(&self) -> Vec<MemoryMap> {
        let maps = self.areas.iter().map(|&area| match area {
            Area::Region(id) => MemoryMap {
                stretches: of_region(self, id),
                grows_down: self.usage[id.0].stack_below_statics,
            },
            Area::StandIn(it) => MemoryMap { stretches: of_stand_in(self, it), grows_down: false },
        });
        maps.collect()
    }

    /// What `objcopy -O binary` writes, lowest first. Empty if another tool makes the binary.
    pub fn flat_binary_map(&self) -> Vec<Stretch> {
        let Some(span) = self.binary.flat() else { return Vec::new() };
        let mut stretches = of_stand_in(self, StandIn::Flash);
        stretches.sort_by_key(|stretch| stretch.range);
        let filler = span.without(stretches.iter().map(|it| it.range));
        stretches.extend(filler.into_iter().map(|range| Stretch::bare(Filling::Filler, range)));
        stretches.sort_by_key(|stretch| stretch.range);
        stretches
    }
}

fn of_region(layout: &Layout, id: RegionId) -> Vec<Stretch> {
    let (bounds, usage) = (layout.region(id).range, &layout.usage[id.0]);
    let mut stretches = Vec::new();
    let mut reached = bounds.start;
    for (placed, side, range) in layout.occupants(id) {
        let own = AddressRange { start: reached.max(range.start), ..range };
        let counted = own.meeting(&usage.counted).iter().filter_map(|part| part.overlap(own));
        stretches.extend(counted.map(|part| Stretch::of_section(placed, side, part)));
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

    let name = layout.sharers(id);
    let shared = usage.shared.ranges.iter().map(|&range| Reservation { name: name.clone(), range });
    cut(stretches, &shared.collect::<Vec<_>>())
}

fn cut(stretches: Vec<Stretch>, reserved: &[Reservation]) -> Vec<Stretch> {
    reserved.iter().fold(stretches, |stretches, reserved| {
        stretches.into_iter().flat_map(|stretch| stretch.cut_by(reserved)).collect()
    })
}

fn of_stand_in(layout: &Layout, stand_in: StandIn) -> Vec<Stretch> {
    let stretches = layout.placed.iter().filter_map(|placed| {
        let section = placed.section;
        let (side, range) = match stand_in {
            StandIn::Flash if section.is_relocated() => (Side::Load, section.load?),
            StandIn::Flash => (Side::Run, section.load?),
            StandIn::Ram => {
                (Side::Run, layout.counts_in(stand_in, section).then_some(section.run)?)
            }
        };
        (!range.is_empty()).then(|| Stretch::of_section(placed, side, range))
    });
    stretches.collect()
}

impl MemoryMap {
    /// The stretches, in which what is `reserved` no longer passes for free room or for a gap.
    pub fn stretches_with(&self, reserved: &[Reservation]) -> Vec<Stretch> {
        cut(self.stretches.clone(), reserved)
    }

    /// How far into the stretches an image that has `used` reaches when it uses exactly `budget`. It
    /// grows into the lowest open stretch first, so what is pinned above that moves the line.
    pub fn line_at(&self, budget: Size, used: Size) -> Size {
        let mut offset = Size::ZERO;
        let mut open = Vec::new();
        for stretch in &self.stretches {
            let is_open = matches!(stretch.filling, Filling::Room | Filling::Free);
            open.extend(is_open.then_some((offset, stretch.range.size())));
            offset = offset + stretch.range.size();
        }
        let (mut left, over) = (budget - used, used - budget);
        match open.first() {
            Some(&(start, size)) if self.grows_down => return start + size + over - left,
            Some(&(start, _)) if !over.is_zero() => return start - over,
            _ => {}
        }
        for (start, size) in open {
            if left <= size {
                return start + left;
            }
            left = left - size;
        }
        budget
    }
}
