//! How the gate's report on several images opens, in every format: a line for each image, the worst
//! first, and then once what several of them share.

mod causes;
pub(crate) mod json;
mod line;
mod shared;

use std::cmp::Reverse;
use std::collections::HashSet;

use size_check_budget::{Level, Status};

use crate::layout::Phrase;
use crate::report::{PerImage, Report};
pub(crate) use causes::SharedCause;
pub(crate) use line::{Line, Memory};
pub(crate) use shared::{Shared, diagnostics, texts};

/// With more images than this, only those that stand out are shown in full, and at most this many.
const MOST_IN_FULL: usize = 3;
const MOST_NAMED: usize = 10;

pub(crate) struct Summary<'a> {
    /// The worst first.
    pub images: Vec<&'a PerImage>,
    /// The largest first. With few images, only those that are shared.
    pub causes: Vec<SharedCause<'a>>,
}

impl Report {
    /// None for one image, and for a command that gives no verdict.
    pub(crate) fn summary(&self) -> Option<Summary<'_>> {
        (self.manner.judges && self.images.len() > 1).then(|| {
            let images = self.worst_first();
            let least_shared = if images.len() > MOST_IN_FULL { 1 } else { 2 };
            Summary { causes: causes::largest(&images, least_shared), images }
        })
    }

    /// By status, then those with a warning, then the nearest to a limit.
    pub(crate) fn worst_first(&self) -> Vec<&PerImage> {
        let mut images: Vec<_> = self.images.iter().collect();
        images.sort_by_cached_key(|image| {
            let warns = image.status() == Status::Passed && image.has(Level::Warning);
            let tightness =
                Line::of(image).tightest.filter(|_| self.manner.judges).map(|it| it.rank());
            Reverse((image.status(), warns, tightness))
        });
        images
    }

    /// `in all 10 images`, `in all but a`, or `in a and b`.
    pub(crate) fn whereabouts(&self, images: &[&str]) -> Vec<Phrase> {
        const MOST_EXCEPTED: usize = 3;
        let words = |words: &str| vec![Phrase::Words(words.into())];
        let phrases = match self.images.len().saturating_sub(images.len()) {
            0 if images.len() > 2 => [words(&format!("in all {} images", images.len())), vec![]],
            others @ 1..=MOST_EXCEPTED if images.len() > 2 * others => {
                let named: HashSet<_> = images.iter().collect();
                let all = self.images.iter().map(|image| &*image.about.name);
                [words("in all but "), names(&Vec::from_iter(all.filter(|it| !named.contains(it))))]
            }
            _ => [words("in "), names(images)],
        };
        phrases.into_iter().flatten().collect()
    }
}

/// `a, b and c`, cut short where they are many.
fn names(images: &[&str]) -> Vec<Phrase> {
    let (named, rest) = images.split_at(images.len().min(MOST_NAMED));
    let names = named.iter().enumerate().flat_map(|(index, &name)| {
        let ahead = if index + 1 == images.len() { " and " } else { ", " };
        [Phrase::Words(ahead.into()), Phrase::Name(name.into())]
    });
    let more = rest.first().map(|_| Phrase::Words(format!(" and {} more", rest.len())));
    names.skip(1).chain(more).collect()
}

impl<'a> Summary<'a> {
    pub fn is_long(&self) -> bool {
        self.images.len() > MOST_IN_FULL
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        self.images.iter().map(|image| Line::of(image))
    }

    /// The images that get their own tables: of many, those that fail or have a cause to themselves,
    /// and the one whose stack changed the most.
    pub fn in_full(&self) -> Vec<&'a PerImage> {
        let stacks = self
            .images
            .iter()
            .rev()
            .filter_map(|it| Some((&it.about.name, it.about.stack()?.largest_change()?)));
        let deepened = stacks.max_by_key(|&(_, change)| change).map(|(name, _)| name);
        let stands_out = |image: &&PerImage| {
            let has_own_cause = self.causes.iter().any(|it| it.images == [&*image.about.name]);
            !self.is_long()
                || image.status() != Status::Passed
                || has_own_cause
                || deepened == Some(&image.about.name)
        };
        let images = self.images.iter().copied().filter(|image| image.has_content());
        images.filter(stands_out).take(MOST_IN_FULL).collect()
    }
}
