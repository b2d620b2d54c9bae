//! `accounting`: notes on why a figure is not the one that the linker prints.

use size_check_analysis::{Layout, Placed, RegionId};
use size_check_base::{Problem, Size};
use size_check_elf::Linker;

use super::{Results, Subject};
use crate::{Code, Finding, Headroom, Level};

pub(super) const CODE: Code = Code::new("accounting", Level::Note);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut nobits_charged = nobits_charged(subject.layout);
    for (index, region) in subject.layout.regions.iter().enumerate() {
        let id = RegionId(index);
        let notes = [
            room_to_grow(subject, id),
            stored_at_an_address(subject, id),
            nobits_charged[index].take(),
            full_without_script(subject, id),
        ];
        findings.extend(notes.into_iter().flatten().map(|note| {
            Finding::new(CODE, format!("{} {note}", region.name)).region(&region.name)
        }));
    }
    findings
}

fn room_to_grow(subject: &Subject, region: RegionId) -> Option<String> {
    let usage = &subject.layout.usage[region.0];
    let room = usage.room(subject.layout.region(region));
    let what = if usage.stack_below_statics {
        "the stack's room below the statics"
    } else {
        "room that the image can grow into"
    };
    (!room.is_zero()).then(|| {
        format!("spans {}, of which {room} is {what}, and not counted as used", usage.extent)
    })
}

fn stored_at_an_address(subject: &Subject, region: RegionId) -> Option<String> {
    let layout = subject.layout;
    let stored = || layout.loaded_in(region);
    let is_counted = |placed: &Placed| {
        !placed.section.is_relocated() || placed.rule.is_some_and(|rule| rule.load_region.is_some())
    };
    let counted = stored().filter(|(placed, _)| is_counted(placed));
    let table_ends = counted.map(|(_, load)| load.end).max();
    let omitted = stored().filter(|(placed, load)| {
        !is_counted(placed)
            && Some(load.end) > table_ends
            && placed.rule.is_some_and(|rule| rule.load_address.is_some())
    });
    let (placed, _) = omitted.min_by_key(|(_, load)| load.start)?;
    Some(format!(
        "includes the stored copy of `{}`, which the linker's table omits for AT(address)",
        placed.section.name
    ))
}

/// For each region, a note if lld's table counts a NOBITS section as stored in it.
fn nobits_charged(layout: &Layout) -> Vec<Option<String>> {
    let mut notes = vec![None; layout.regions.len()];
    let nobits =
        layout.placed.iter().filter(|it| it.section.is_nobits() && !it.occupied.is_empty());
    for placed in nobits.filter(|_| layout.elf.linker == Linker::Lld) {
        let stated =
            placed.rule.and_then(|rule| layout.region_named(&rule.load_region.as_ref()?.text));
        if let Some(RegionId(index)) = stated.filter(|_| placed.run_region != stated) {
            notes[index].get_or_insert(format!(
                "stores nothing for the NOBITS section `{}`, though lld's table charges for it",
                placed.section.name
            ));
        }
    }
    notes
}

fn full_without_script(subject: &Subject, region: RegionId) -> Option<String> {
    Some(format!(
        "counts all of `{}` as used: only the script's SECTIONS can tell whether it takes \
         whatever is left",
        may_take_the_rest(subject.layout, region)?.section.name,
    ))
}

/// A section that may be a heap which takes the rest of its region: it is all zeros, ends with the
/// region, and has no statement in the script that would tell.
fn may_take_the_rest<'l>(layout: &'l Layout, region: RegionId) -> Option<&'l Placed<'l>> {
    let (bounds, used) = (layout.region(region).range, layout.usage[region.0].used);
    let inside = layout.placed_in(region).filter(|placed| placed.run_region == Some(region));
    let last = inside.filter(|it| !it.occupied.is_empty()).max_by_key(|it| it.occupied.end)?;
    let fills_it =
        fills(bounds.size(), used) || fills(bounds.size(), last.occupied.end - bounds.start);
    let is_unknown = fills_it && bounds.size() >= Size::kib(1) && last.rule.is_none();
    (is_unknown && last.section.is_all_zero()).then_some(last)
}

fn fills(length: Size, taken: Size) -> bool {
    taken <= length && length - taken < Size(64)
}

/// Refuses a budget on a region that such a heap may fill. The region would always look full, so
/// `max` would always fail and `max-growth` never.
pub(super) fn check_undecided_budgets(subject: &Subject, results: &mut Results) {
    let layout = subject.layout;
    for (index, (region, usage)) in layout.regions.iter().zip(&layout.usage).enumerate() {
        let row = &subject.figures.regions[index];
        let Some(last) = may_take_the_rest(layout, RegionId(index)) else { continue };
        let size = last.occupied.size();
        let decides = row.headroom().and_then(Headroom::over).is_some_and(|over| over <= size)
            || (row.max_growth.is_some() && row.total.previous.is_some());
        let is_full_behind_others =
            fills(region.range.size(), usage.used + usage.shared.size()) && size < usage.used;
        if decides && is_full_behind_others && !layout.has_whole_script() {
            let message = format!(
                "the budget of {} cannot be checked: `{}` may take whatever is left of it",
                region.name, last.section.name
            );
            let help = "give the linker script that has SECTIONS, with `-T` or `linker-script`";
            results.problems.push(Problem::new(message).help(help));
        }
    }
}
