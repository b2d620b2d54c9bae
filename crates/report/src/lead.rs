//! What a report for a reviewer says first, and which image it opens on.

use size_check_base::{Problem, Size};
use size_check_budget::{Finding, RegionFigures, Standing};

use crate::report::{About, PerImage, Report};

pub(crate) enum Lead<'a> {
    /// Of one image, or of the whole run.
    Problem(Option<&'a About>, &'a Problem),
    /// With the finding's region, if that is over its limit.
    Failure(&'a About, &'a Finding, Option<&'a RegionFigures>),
    /// Nothing failed, and this region is the closest to it.
    Tightest(&'a About, &'a RegionFigures),
}

impl Report {
    /// None where there are no images, so that the problems are all that the report has.
    pub(crate) fn lead(&self) -> Option<Lead<'_>> {
        self.images.first()?;
        let of_run = self.problems.first().map(|problem| Lead::Problem(None, problem));
        let of_image =
            || self.abouts().find_map(|it| Some(Lead::Problem(Some(it), it.problems.first()?)));
        of_run.or_else(of_image).or_else(|| self.failure()).or_else(|| self.tightest())
    }

    /// The one that failed, or else changed the most, or else is the tightest.
    pub(crate) fn opening_image(&self) -> Option<&About> {
        let changed = self.abouts().filter(|it| it.largest_change() > Some(Size::ZERO));
        let changed = changed.rev().max_by_key(|it| it.largest_change());
        match self.lead() {
            Some(Lead::Problem(Some(image), _) | Lead::Failure(image, ..)) => Some(image),
            Some(Lead::Tightest(image, _)) => changed.or(Some(image)),
            Some(Lead::Problem(None, _)) | None => changed,
        }
    }

    /// The gravest finding of the image that is furthest over a limit, or else of the first.
    fn failure(&self) -> Option<Lead<'_>> {
        let failures = self.images.iter().filter_map(|image| {
            let finding = image.failures().next()?;
            let region = image.about.regions().iter().find(|it| is_about(finding, it));
            Some((&image.about, finding, region.filter(|it| it.standing() == Standing::Over)))
        });
        let (image, finding, region) =
            failures.rev().max_by_key(|(.., region)| region.and_then(|it| it.share_of_limit()))?;
        Some(Lead::Failure(image, finding, region))
    }

    fn tightest(&self) -> Option<Lead<'_>> {
        let regions =
            self.abouts().flat_map(|about| about.regions().iter().map(move |it| (about, it)));
        let regions = regions.filter(|(_, region)| region.tightness().is_some());
        let (image, region) = regions.rev().max_by_key(|(_, region)| region.tightness())?;
        Some(Lead::Tightest(image, region))
    }

    fn abouts(&self) -> impl DoubleEndedIterator<Item = &About> {
        self.images.iter().map(|image| &image.about)
    }
}

impl PerImage {
    /// The findings that fail it, the gravest first.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings().iter().filter(|it| self.verdict().is_some_and(|own| own.fails_on(it)))
    }
}

impl About {
    pub(crate) fn largest_change(&self) -> Option<Size> {
        self.regions().iter().filter_map(|it| Some(it.total.delta()?.magnitude())).max()
    }
}

/// Whether `finding` is about `region` as a whole, and not about a group in it.
pub(crate) fn is_about(finding: &Finding, region: &RegionFigures) -> bool {
    finding.group.is_none() && finding.region.as_ref() == Some(&region.name)
}
