//! `region-overflow`: a section's run or load range passes the end of its region.

use size_check_analysis::{RegionId, Side};

use super::Subject;
use crate::{Code, Finding, Level};

pub const CODE: Code = Code::new("region-overflow", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    (0..subject.layout.regions.len())
        .filter_map(|index| overflow(subject, RegionId(index)))
        .collect()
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
    let excess = past_the_end().map(|(_, (_, range, _))| range.end).max()? - region.range.end;

    let (name, section) = (&region.name, &placed.section.name);
    let what = match side {
        Side::Run => format!("`{section}`"),
        Side::Load => format!("the stored copy of `{section}`"),
    };
    let mut finding = subject
        .about(placed, CODE, format!("{name} overflows by {}: {what} does not fit", excess.exact()))
        .region(name)
        .note(format!("it takes {range}, and {name} ends at {}", region.range.end))
        .help(format!(
            "save {}, or correct the LENGTH of {name} if the device has more",
            excess.exact()
        ));
    if side == Side::Load && placed.rule.is_some_and(|rule| rule.load_address.is_some()) {
        finding = finding.note(format!(
            "linkers do not check `AT(address)` against MEMORY; they do check `AT>{name}`"
        ));
    }
    finding.excerpt = finding.excerpt.or_else(|| subject.region_line(id));
    Some(finding)
}
