//! The list that leads a comparison: the causes of an image's change, over all of its regions.

use std::cmp::Reverse;
use std::collections::HashMap;

use size_check_analysis::Cause;
use size_check_base::{Delta, count};
use size_check_budget::{Figures, RegionFigures};

use super::grid::{Grid, names, numbers};
use super::shorten::cut;

/// A cause, with its change in each region: an initialised variable takes both flash and RAM.
pub struct Line<'a> {
    pub changes: Vec<(&'a str, Delta)>,
    cause: Result<&'a Cause, usize>,
}

impl Line<'_> {
    /// None for the line that sums up the rest.
    pub(crate) fn cause(&self) -> Option<&Cause> {
        self.cause.ok()
    }

    /// `name` quotes a symbol or a crate, and `place` a file or a line.
    pub fn describe(
        &self,
        name: impl Fn(&str) -> String,
        place: impl Fn(&str) -> String,
    ) -> String {
        match self.cause {
            Ok(cause) => cause.describe(&name, &place),
            Err(number) => count(number, "smaller cause"),
        }
    }
}

/// The `most` largest, and then a line for the rest, so that each region's figures add up.
pub(crate) fn lines(regions: &[RegionFigures], most: usize) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut positions = HashMap::new();
    for region in regions {
        for cause in region.explanation.iter().flat_map(|it| &it.causes) {
            let key = (cause.kind, &cause.name, cause.others, &cause.origin, cause.delta.0 > 0);
            let at = *positions.entry(key).or_insert(lines.len());
            match lines.get_mut(at) {
                Some(line) => add(&mut line.changes, &region.name, cause.delta),
                None => lines
                    .push(Line { changes: vec![(&region.name, cause.delta)], cause: Ok(cause) }),
            }
        }
    }
    lines.sort_by_key(|line| Reverse(line.changes.iter().map(|it| it.1.magnitude()).max()));
    // A line for the rest takes as much room as one more cause.
    if lines.len() > most.saturating_add(1) {
        let rest = lines.split_off(most);
        let mut changes = Vec::new();
        rest.iter()
            .flat_map(|it| &it.changes)
            .for_each(|&(at, delta)| add(&mut changes, at, delta));
        changes.sort_by_key(|(name, _)| regions.iter().position(|it| it.name == *name));
        lines.push(Line { changes, cause: Err(rest.len()) });
    }
    lines
}

fn add<'a>(changes: &mut Vec<(&'a str, Delta)>, region: &'a str, delta: Delta) {
    match changes.iter_mut().find(|(name, _)| *name == region) {
        Some((_, sum)) => sum.0 += delta.0,
        None => changes.push((region, delta)),
    }
}

/// Whether the causes say more than the lists of symbols do.
pub(crate) fn add_to_rows(figures: &Figures) -> bool {
    let explanations = figures.regions.iter().filter_map(|region| region.explanation.as_ref());
    explanations.flat_map(|it| &it.causes).any(Cause::adds_to_rows)
}

/// The change by crate or folder, for each region that has several.
pub(crate) fn by_origin(figures: &Figures, most: usize, width: usize) -> Option<Grid> {
    let mut rows = Vec::new();
    for region in &figures.regions {
        let all = region.explanation.as_ref().map_or(&[][..], |it| &it.by_origin);
        let (shown, rest) = all.split_at(all.len().min(most));
        let more = rest
            .first()
            .map(|_| (format!("[{} more]", rest.len()), rest.iter().map(|it| it.1).sum()));
        let origins = shown.iter().cloned().chain(more);
        let room = width.saturating_sub(region.name.len() + "  +1,000,000 B  ".len());
        rows.extend(
            origins.map(|(name, delta)| [region.name.clone(), delta.to_string(), cut(&name, room)]),
        );
    }
    let columns = [names("Region"), numbers("Change"), names("Crate or folder")];
    (!rows.is_empty()).then(|| Grid::new(columns, rows))
}
