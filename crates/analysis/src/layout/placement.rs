//! Which region each section runs in and is stored in.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Linker, Section};
use size_check_linker::{OutputSection, Script};

use super::region::{named, smallest};
use super::replay::{Replay, Trace};
use super::{Esp, Region, RegionId, Role};

/// An allocated section in its regions.
pub struct Placed<'a> {
    pub section: &'a Section<'a>,
    /// The script's statement for it.
    pub rule: Option<&'a OutputSection>,
    pub role: Role,
    /// The section's run range, or just its start if it takes no room.
    pub occupied: AddressRange,
    pub run_region: Option<RegionId>,
    pub load_region: Option<RegionId>,
    /// Whether it only skips addresses whose memory counts in another region.
    pub is_spacer: bool,
    pub(crate) trace: Option<Trace>,
}

/// One of the two places that a section has: where it runs, or where it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Run,
    /// Only for a section that is stored away from its run address.
    Load,
}

impl Placed<'_> {
    /// Each range that the section takes, with its region.
    pub fn ranges(&self) -> impl Iterator<Item = (Side, AddressRange, Option<RegionId>)> + use<> {
        let load = self.section.load.filter(|_| self.section.is_relocated());
        let load = load.map(|load| (Side::Load, load, self.load_region));
        std::iter::once((Side::Run, self.occupied, self.run_region)).chain(load)
    }

    /// Whether it runs at an address that stays put when the firmware grows.
    pub fn is_pinned(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.run_is_pinned)
    }

    /// Whether the script makes it take whatever room is left.
    pub fn takes_the_rest(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| !trace.skips.is_empty())
    }
}

pub(super) fn place<'a>(
    elf: &'a Elf<'a>,
    script: &Script,
    regions: &[Region],
    replay: &mut Replay<'a>,
    esp: Option<&Esp>,
) -> Vec<Placed<'a>> {
    let mut placed: Vec<Placed> = Vec::new();
    for section in elf.sections.iter().filter(|section| section.allocated) {
        let (rule, trace) = replay.sections.remove(&section.id).unzip();
        // GNU ld lets the next section share the addresses of `.tbss`; lld does not.
        let shares_room = section.thread_local && section.is_nobits() && elf.linker == Linker::Gnu;
        let is_left_out = esp.is_some_and(|esp| esp.is_left_out(section));
        let size = if shares_room || is_left_out { Size::ZERO } else { section.size() };
        placed.push(Placed {
            section,
            rule,
            role: Role::of(&section.name, rule),
            occupied: AddressRange::new(section.run.start, size),
            run_region: None,
            load_region: None,
            is_spacer: esp.is_some_and(|esp| esp.is_spacer(section)),
            trace,
        });
    }

    let mut ranges: Vec<_> = (placed.iter().enumerate())
        .flat_map(|(index, placed)| {
            placed.ranges().map(move |(side, range, _)| (range, index, side))
        })
        .collect();
    ranges.sort_by_key(|&(range, index, _)| (range, index));

    let mut before = None;
    for (range, index, side) in ranges {
        let placed = &mut placed[index];
        let name = placed.rule.and_then(|rule| match side {
            Side::Run => rule.region.as_ref(),
            Side::Load => rule.load_region.as_ref(),
        });
        let stated = name.and_then(|name| named(regions, script, &name.text));
        let is_unplaced = side == Side::Run && placed.rule.is_none();
        let stated =
            stated.or_else(|| esp.filter(|_| is_unplaced)?.region_for(placed.section, regions));
        let is_appended = side == Side::Load
            && placed.rule.is_some_and(|rule| rule.load_address.is_some())
            && placed.trace.as_ref().is_some_and(|trace| !trace.load_is_pinned);
        // A copy at `AT(_etext)` belongs to the region of the section before it. If that region is
        // exactly full, the copy overflows it, even where another region starts there.
        let follows = before.filter(|&(end, _)| is_appended && end == range.start);
        let stated =
            stated.or(follows.and_then(|(_, it): (_, Choice)| it.stated.then_some(it.region)));
        let choice = choose(regions, range, placed.section.alignment, stated, before);
        if !range.is_empty() {
            before = choice.map(|choice| (range.end, choice));
        }
        let region = choice.map(|choice| choice.region);
        if side == Side::Run {
            placed.run_region = region;
        }
        if placed.section.load.is_some_and(|load| load.start == range.start) {
            placed.load_region = region;
        }
    }
    placed
}

#[derive(Clone, Copy)]
struct Choice {
    region: RegionId,
    /// Whether the script names the region, for this section or for one that it follows.
    stated: bool,
}

/// Picks the region for `range`. `stated` is the one that the script names. `before` is the end of
/// the next lower range, and what was chosen for it.
fn choose(
    regions: &[Region],
    range: AddressRange,
    alignment: Size,
    stated: Option<RegionId>,
    before: Option<(Address, Choice)>,
) -> Option<Choice> {
    let bounds = |region: RegionId| regions[region.0].range;
    let holder = smallest(regions, |bounds| bounds.contains(range.start) && bounds.covers(range))
        .or_else(|| smallest(regions, |bounds| bounds.contains(range.start)));
    let follows = before.filter(|&(end, _)| range.start - end < alignment.max(Size(8)));
    // Behind a section that overflows, a region goes on past its end, whatever else lies there.
    let overflowed = follows.filter(|&(end, it)| end > bounds(it.region).end).map(|it| it.1.region);
    let follows = follows.map(|(_, choice)| choice);

    // A section that starts past the end of its stated region has overflowed that region. The
    // exception is one that lies by itself in another region, which suggests that another script
    // linked this ELF.
    let stated = stated.filter(|&region| {
        let overflows = holder.is_none() || follows.is_some_and(|choice| choice.region == region);
        bounds(region).start <= range.start
            && (range.start <= bounds(region).end
                || (overflows && !range.is_empty())
                || overflowed == Some(region))
    });
    if let Some(region) = stated {
        return Some(Choice { region, stated: true });
    }
    // Orphans and AT(expr) carry on in the region of the section before them.
    let carried_on = follows.filter(|choice| match holder {
        Some(_) if overflowed.is_none() => {
            choice.stated && bounds(choice.region).contains(range.start)
        }
        _ => !range.is_empty(),
    });
    carried_on.or(holder.map(|region| Choice { region, stated: false }))
}
