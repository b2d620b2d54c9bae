//! A section enters another region, which overlaps its own in part.
//!
//! A region inside another is a part or an alias of it. Two that overlap in part are a mistake in
//! MEMORY, usually an ORIGIN that moved while the LENGTH stayed.

use size_check_analysis::{Placed, RegionId, Role};
use size_check_base::AddressRange;

use super::CODE;
use crate::Finding;
use crate::rules::Subject;

pub(in crate::rules) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    let ids = || (0..layout.regions.len()).map(RegionId);
    let mut findings = Vec::new();
    for own in ids().filter(|&own| layout.placed_in(own).next().is_some()) {
        let bounds = layout.region(own).range;
        let crosses = |other: AddressRange| {
            bounds.overlap(other).is_some() && !bounds.covers(other) && !other.covers(bounds)
        };
        // The linker itself keeps the image's own code and data apart.
        let is_reserved = |other| {
            let has_table = |it: &Placed| {
                layout.vector_table().is_some_and(|table| table.section.id == it.section.id)
            };
            let mut members = layout.placed_in(other).filter(|it| !it.occupied.is_empty());
            !members.any(|it| matches!(it.role, Role::Code | Role::Data) || has_table(it))
        };
        let mut others = ids().filter(|&it| crosses(layout.region(it).range) && is_reserved(it));
        findings.extend(others.find_map(|other| intruder(subject, own, other)));
    }
    findings
}

fn intruder(subject: &Subject, own: RegionId, other: RegionId) -> Option<Finding> {
    let layout = subject.layout;
    let (mine, theirs) = (layout.region(own), layout.region(other));
    let is_main = |placed: &Placed| matches!(placed.role, Role::Code | Role::Data);
    // A page that is set aside inside the image's region is not the intruder.
    if !layout.placed_in(own).any(is_main) {
        return None;
    }
    let occupants = layout.occupants(own);
    let shared =
        occupants.iter().filter_map(|&(it, _, range)| Some((it, range.overlap(theirs.range)?)));
    let (sections, ranges): (Vec<_>, Vec<_>) = shared.unzip();
    let placed = *sections.first()?;

    let (name, region) = (&placed.section.name, &mine.name);
    let message = format!("`{name}` enters {}, which overlaps {region} in part", theirs.name);
    let (rest, is_above) = match mine.range.start < theirs.range.start {
        true => (AddressRange { end: theirs.range.start, ..mine.range }, true),
        false => (AddressRange { start: theirs.range.end, ..mine.range }, false),
    };
    let taken = AddressRange::covered_by(ranges).exact();
    let save = if is_above { format!(", and save the {taken}") } else { String::new() };
    let finding = (subject.about(placed, CODE, message).region(&theirs.name))
        .at(subject.region_line(own))
        .note(format!(
            "{region} is {}, and {} is {}; the image takes {taken} of it",
            mine.range, theirs.name, theirs.range
        ))
        .help(format!(
            "give {region} `ORIGIN = {}, LENGTH = {:#x}`{save}; or move {}",
            rest.start,
            rest.size().0,
            theirs.name
        ));
    Some(finding)
}
