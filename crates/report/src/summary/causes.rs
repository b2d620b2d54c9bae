//! The causes of the change, over all images.

use std::cmp::Reverse;
use std::collections::HashMap;

use size_check_analysis::{Cause, CauseKind, Kind};
use size_check_base::{Delta, Size};

use crate::layout::causes::Line;
use crate::report::PerImage;

const MOST_CAUSES: usize = 5;
/// A cause is left out if the largest is this many times its size.
const NEGLIGIBLE: u64 = 20;
const KINDS: [(Option<Kind>, &str); 3] =
    [(Some(Kind::Flash), "flash"), (Some(Kind::Ram), "RAM"), (None, "other")];

pub(crate) struct SharedCause<'a> {
    /// As the image has it in which it is largest.
    pub cause: &'a Cause,
    pub images: Vec<&'a str>,
    /// For each of `images`, by [`KINDS`]. Boards name their regions differently.
    deltas: Vec<[Delta; 3]>,
    /// False if only links ahead of LTO have it, which differ from the older build throughout.
    is_certain: bool,
}

/// What it brings along, and so its wording, may differ from board to board.
fn identity(cause: &Cause) -> (&str, bool, bool) {
    (&cause.name, cause.delta.0 > 0, cause.kind == CauseKind::Gone)
}

/// Those that at least `least_shared` of the images have.
pub(super) fn largest<'a>(images: &[&'a PerImage], least_shared: usize) -> Vec<SharedCause<'a>> {
    let mut all: Vec<SharedCause> = Vec::new();
    let mut positions = HashMap::new();
    for about in images.iter().map(|image| &image.about) {
        for region in about.regions() {
            let kind = KINDS.iter().position(|it| it.0 == region.kind).unwrap_or_default();
            for cause in region.explanation.iter().flat_map(|it| &it.causes) {
                let at = *positions.entry(identity(cause)).or_insert(all.len());
                if at == all.len() {
                    let (images, deltas) = Default::default();
                    all.push(SharedCause { cause, images, deltas, is_certain: false });
                }
                all[at].add(&about.name, kind, cause);
                all[at].is_certain |= about.figures.as_ref().is_some_and(|it| !it.is_preliminary);
            }
        }
    }
    all.retain(|it| it.is_certain);
    let greatest = all.iter().map(SharedCause::magnitude).max().unwrap_or_default();
    all.retain(|it| it.images.len() >= least_shared && it.magnitude().0 > greatest.0 / NEGLIGIBLE);
    all.sort_by_cached_key(|it| Reverse((it.magnitude(), it.images.len())));
    all.truncate(MOST_CAUSES);
    all
}

impl<'a> SharedCause<'a> {
    fn add(&mut self, image: &'a str, kind: usize, cause: &'a Cause) {
        if self.images.last() != Some(&image) {
            self.images.push(image);
            self.deltas.push(Default::default());
        }
        self.deltas[self.images.len() - 1][kind].0 += cause.delta.0;
        if cause.delta.magnitude() > self.cause.delta.magnitude() {
            self.cause = cause;
        }
    }

    fn magnitude(&self) -> Size {
        self.deltas.iter().flatten().map(|delta| delta.magnitude()).max().unwrap_or_default()
    }

    /// Each kind of memory that it changes, with `+900 B`, `+900 B to +1,020 B` or `up to +8 B`.
    pub fn changes(&self) -> impl Iterator<Item = (&'static str, String)> {
        KINDS.iter().enumerate().filter_map(|(index, &(_, kind))| {
            let deltas = || self.deltas.iter().map(|it| it[index]);
            let least = deltas().min_by_key(|delta| delta.magnitude())?;
            let most = deltas().max_by_key(|delta| delta.magnitude()).filter(|it| it.0 != 0)?;
            let range = match least {
                _ if least == most => most.to_string(),
                Delta(0) => format!("up to {most}"),
                _ => format!("{least} to {most}"),
            };
            Some((kind, range))
        })
    }

    /// Whether it says what `line`, of one image's own list, does.
    pub fn covers(&self, line: &Line) -> bool {
        line.cause().is_some_and(|cause| identity(cause) == identity(self.cause))
    }
}
