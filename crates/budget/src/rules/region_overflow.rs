//! `region-overflow`: a section's run or load range passes the end of its region, or the link failed
//! for want of room.

pub(crate) mod failed_link;

use size_check_analysis::{Layout, RegionId, Side};
use size_check_base::{Problem, Size};

use super::culprits::culprits;
use super::{Results, Subject};
use crate::{Code, Finding, Level};

pub const CODE: Code = Code::new("region-overflow", Level::Error);

const PRELIMINARY: &str = "this is the first of the build's links; the last can have other sizes, \
    most of all where it adds LTO";

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let (layout, failure) = (subject.layout, subject.image.link().failure);
    let regions = (0..layout.regions.len()).map(RegionId);
    let mut findings: Vec<_> = regions.filter_map(|id| overflow(subject, id)).collect();
    if let Some(failure) = failure {
        failed_link::add(&mut findings, failure, layout.script, Some(layout));
        if findings.is_empty() {
            let problem = Problem::new(format!("the link failed: {}", failure.messages.join("; ")));
            results.problems.push(problem.help("if that ASSERT is about room, give its script"));
        }
    }
    // A map that shows an overflow is all that its link left.
    let has_stopped_the_link = failure.is_some() || !layout.elf.has_contents;
    let findings = findings.into_iter().map(|finding| {
        let region = finding.region.as_ref().and_then(|name| layout.region_named(name));
        let list = region.map(|RegionId(index)| culprits(subject, index)).unwrap_or_default();
        let note = subject.image.link().is_preliminary.then(|| PRELIMINARY.to_owned());
        Finding { has_stopped_the_link, ..finding.note(note).list(list) }
    });
    results.findings.extend(findings);
}

/// As the linkers count it: to the end of the last section.
fn excess(layout: &Layout, id: RegionId) -> Size {
    layout.usage[id.0].extent - layout.region(id).range.size()
}

fn advice(excess: Option<Size>, region: &str) -> String {
    let amount = excess.map_or("some bytes".into(), Size::exact);
    format!("save {amount}, or correct the LENGTH of {region} if the device has more")
}

fn overflow(subject: &Subject, id: RegionId) -> Option<Finding> {
    let layout = subject.layout;
    let region = layout.region(id);
    let past_the_end = || {
        let ranges = layout
            .placed_in(id)
            .flat_map(|placed| placed.ranges().map(move |range| (placed, range)));
        ranges.filter(|(_, (_, range, holder))| {
            *holder == Some(id) && !range.is_empty() && range.end > region.range.end
        })
    };
    let (placed, (side, range, _)) = past_the_end().min_by_key(|(_, (_, range, _))| range.start)?;
    let excess = excess(layout, id);

    let (name, section) = (&region.name, &placed.section.name);
    let what = match side {
        Side::Run => format!("`{section}`"),
        Side::Load => format!("the stored copy of `{section}`"),
    };
    let mut finding = subject
        .about(placed, CODE, format!("{name} overflows by {}: {what} does not fit", excess.exact()))
        .region(name)
        .note(format!("it takes {range}, and {name} ends at {}", region.range.end))
        .help(advice(Some(excess), name));
    if side == Side::Load && placed.rule.is_some_and(|rule| rule.load_address.is_some()) {
        finding = finding.note(format!(
            "linkers do not check `AT(address)` against MEMORY; they do check `AT>{name}`"
        ));
    }
    // Where the linker refused, the section's statement is sound, and the region is too small.
    let is_refused = subject.image.link().failure.is_some();
    finding.excerpt = finding.excerpt.filter(|_| !is_refused).or_else(|| subject.region_line(id));
    Some(finding)
}
