//! `accounting`: notes on why a figure is not the one that the linker prints.

use size_check_analysis::{Placed, RegionId};
use size_check_elf::{Linker, Size};

use super::Subject;
use crate::{Code, Finding};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, region) in subject.layout.regions.iter().enumerate() {
        let notes = [room_to_grow, stored_at_an_address, nobits_charged, full_without_script];
        let notes = notes.into_iter().filter_map(|note| note(subject, RegionId(index)));
        findings.extend(notes.map(|note| {
            Finding::new(Code::Accounting, format!("{} {note}", region.name)).region(&region.name)
        }));
    }
    findings
}

fn room_to_grow(subject: &Subject, region: RegionId) -> Option<String> {
    let usage = &subject.layout.usage[region.0];
    let room = usage.extent - usage.used;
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
    let stored = || layout.loaded().filter(|(placed, _)| placed.load_region == Some(region));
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

fn nobits_charged(subject: &Subject, region: RegionId) -> Option<String> {
    let layout = subject.layout;
    let charged = layout.placed.iter().find(|placed| {
        let stated =
            placed.rule.and_then(|rule| layout.region_named(&rule.load_region.as_ref()?.text));
        stated == Some(region)
            && placed.run_region != stated
            && placed.section.is_nobits()
            && !placed.occupied.is_empty()
    });
    let charged = charged.filter(|_| layout.elf.linker == Linker::Lld)?;
    Some(format!(
        "stores nothing for the NOBITS section `{}`, though lld's table charges for it",
        charged.section.name
    ))
}

fn full_without_script(subject: &Subject, region: RegionId) -> Option<String> {
    let layout = subject.layout;
    let (bounds, used) = (layout.region(region).range, layout.usage[region.0].used);
    let inside = layout.placed.iter().filter(|placed| placed.run_region == Some(region));
    let last = inside.filter(|it| !it.occupied.is_empty()).max_by_key(|it| it.occupied.end)?;
    let is_close = |less: Size| less <= bounds.size() && bounds.size() - less < Size(64);
    let fills_it = is_close(used) || is_close(last.occupied.end - bounds.start);
    let may_take_the_rest = fills_it && bounds.size() >= Size::kib(1) && last.rule.is_none();
    (may_take_the_rest && last.section.is_all_zero()).then(|| {
        format!(
            "counts all of `{}` as used: only the script's SECTIONS can tell whether it takes \
             whatever is left",
            last.section.name,
        )
    })
}
