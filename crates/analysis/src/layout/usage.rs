//! How much of each region an image uses.

use size_check_base::{Address, AddressRange, Size};

use super::{Kind, Placed, Region, RegionId, Role, Side};

#[derive(Clone, Debug)]
pub struct Usage {
    /// From the origin to the highest byte that a section takes.
    pub extent: Size,
    /// The extent, less the room inside it that the image can still grow into, and less its spacers.
    pub used: Size,
    /// The ranges that make up `used`, lowest first.
    pub counted: Vec<AddressRange>,
    /// Whether some of that room is a stack below the statics, as flip-link lays RAM out.
    pub stack_below_statics: bool,
    pub shared: Shared,
}

/// The parts of a region that are neither used nor free: they are a second view of memory that
/// counts in other regions.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    /// Lowest first.
    pub ranges: Vec<AddressRange>,
    pub with: Vec<RegionId>,
}

impl Shared {
    pub fn size(&self) -> Size {
        self.ranges.iter().map(|range| range.size()).sum()
    }
}

impl Usage {
    /// The bytes inside the extent that the image can grow into.
    pub fn room(&self, region: &Region) -> Size {
        let extent = AddressRange::new(region.range.start, self.extent);
        let closed = self.counted.iter().chain(&self.shared.ranges).copied();
        extent.without(closed).into_iter().map(AddressRange::size).sum()
    }
}

struct Occupant<'p, 'a> {
    placed: &'p Placed<'a>,
    side: Side,
    range: AddressRange,
}

pub(crate) fn measure(
    regions: &[Region],
    placed: &[Placed],
    stack_top: Option<Address>,
) -> Vec<Usage> {
    let mut occupants: Vec<Vec<Occupant>> = regions.iter().map(|_| Vec::new()).collect();
    for placed in placed {
        for (side, range, region) in placed.ranges() {
            if let Some(RegionId(region)) = region {
                occupants[region].push(Occupant { placed, side, range });
            }
        }
    }
    let taken = placed.iter().flat_map(Placed::ranges).map(|(_, range, _)| range);
    let taken = AddressRange::joined(taken, Size::ZERO);
    let regions = regions.iter().zip(&mut occupants);
    regions.map(|(region, inside)| measure_region(region, inside, &taken, stack_top)).collect()
}

/// `taken` is all that the image occupies. Regions may overlap, so it can include addresses here
/// that another region's sections take.
fn measure_region(
    region: &Region,
    occupants: &mut [Occupant],
    taken: &[AddressRange],
    stack_top: Option<Address>,
) -> Usage {
    occupants.sort_by_key(|occupant| occupant.range);
    let floor = floor(region, occupants);
    let (mut gaps, mut room) = (Vec::new(), Vec::new());
    let mut stack_below_statics = false;
    let mut reached = region.range.start;
    for occupant in occupants.iter() {
        let gap = AddressRange { start: reached, end: occupant.range.start };
        if gap.start >= floor {
            gaps.extend(is_pinned(occupant, gap).then_some(gap));
        } else if let Some(top) = stack_top.filter(|&top| gap.holds_stack_top(top))
            && !region.is(Kind::Flash)
        {
            room.push(AddressRange { end: top, ..gap });
            stack_below_statics = true;
        }
        if let (Side::Run, Some(trace)) = (occupant.side, &occupant.placed.trace) {
            room.extend(trace.skips.iter().filter(|skip| skip.start >= floor));
        }
        room.extend(occupant.placed.is_spacer.then_some(occupant.range));
        reached = reached.max(occupant.range.end);
    }
    let extent = AddressRange { start: region.range.start, end: reached };
    let closed = extent.without(gaps).into_iter().chain(extent.meeting(taken).iter().copied());
    room.extend(extent.without(closed));
    let counted = extent.without(room);
    Usage {
        extent: extent.size(),
        used: counted.iter().map(|range| range.size()).sum(),
        counted,
        stack_below_statics,
        shared: Shared::default(),
    }
}

/// Where the region's main code or data starts. Those grow upwards, so only a gap above this
/// address can be room for them.
fn floor(region: &Region, occupants: &[Occupant]) -> Address {
    let largest = |accepts: fn(&Occupant) -> bool| {
        let accepted = occupants.iter().filter(|occupant| accepts(occupant));
        accepted.rev().max_by_key(|occupant| occupant.range.size())
    };
    let code = largest(|occupant| occupant.placed.section.executable);
    let data = (occupants.iter())
        .find(|occupant| occupant.side == Side::Run && occupant.placed.role == Role::Data);
    let main = code.into_iter().chain(data).min_by_key(|occupant| occupant.range.start);
    let main = main.or_else(|| largest(|_| true).filter(|_| !region.is(Kind::Ram)));
    main.map_or(region.range.start, |main| main.range.start + main.range.size().min(Size(1)))
}

/// Whether the section above `gap` stays where it is when those below it grow.
fn is_pinned(occupant: &Occupant, gap: AddressRange) -> bool {
    /// Without the script, a gap this large is not taken for the work of `. = ALIGN(n)`.
    const LARGEST_PADDING: Size = Size::kib(4);
    match (&occupant.placed.trace, occupant.side) {
        (Some(trace), Side::Run) => trace.run_is_pinned,
        (Some(trace), Side::Load) => trace.load_is_pinned,
        (None, _) => {
            let natural_alignment = gap.end.natural_alignment();
            gap.size()
                >= natural_alignment.min(LARGEST_PADDING).max(occupant.placed.section.alignment)
        }
    }
}
