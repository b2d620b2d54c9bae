//! `outside-regions`: a section lies in no region, so no budget covers it.

use size_check_analysis::{Placed, Side};

use super::{Subject, load_outside_flash};
use crate::{Code, Finding, Level};

pub const CODE: Code = Code::new("outside-regions", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    subject.layout.placed.iter().filter_map(|placed| outside(subject, placed)).collect()
}

fn outside(subject: &Subject, placed: &Placed) -> Option<Finding> {
    let layout = subject.layout;
    let (side, range, _) =
        placed.ranges().find(|(_, range, region)| region.is_none() && !range.is_empty())?;
    let verb = match side {
        Side::Run => "lies",
        Side::Load if load_outside_flash::is_stray(layout, placed) => return None,
        Side::Load => "is stored",
    };
    let nearest = (layout.regions.iter())
        .min_by_key(|region| (region.range.is_empty(), region.range.distance(range)))?;
    let message = format!("`{}` {verb} at {range}, in no memory region", placed.section.name);
    let help = format!(
        "move it into a region; or, if the device has memory there, declare it in MEMORY, or in \
         budgets.toml as `NAME = {{ origin = {}, length = {} }}`",
        range.start,
        range.size().0,
    );
    let nearest = format!("the nearest is {}, at {}", nearest.name, nearest.range);
    Some(subject.about(placed, CODE, message).note(nearest).help(help))
}
