//! An image in one line: its verdict, its memory, and the limit that it is nearest to.

use size_check_analysis::Kind;
use size_check_base::{Delta, Size};
use size_check_budget::{Figures, Headroom, Level, Status, Total};

use crate::report::PerImage;

pub(crate) struct Line<'a> {
    pub name: &'a str,
    pub status: Status,
    pub has_warning: bool,
    pub is_new: bool,
    pub flash: Option<Memory>,
    pub ram: Option<Memory>,
    pub tightest: Option<Limit<'a>>,
}

/// All the regions of one kind.
#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub used: Size,
    pub delta: Option<Delta>,
}

/// A region, a group, an artifact, the flat binary or the stack against its limit.
pub(crate) struct Limit<'a> {
    pub name: &'a str,
    /// In hundredths of a percent.
    pub share: u64,
    pub headroom: Headroom,
    /// Full by design, as a region for a vector table is.
    is_cut_to_fit: bool,
}

impl<'a> Line<'a> {
    pub fn of(image: &'a PerImage) -> Self {
        let figures = image.about.figures.as_ref();
        Self {
            name: &image.about.name,
            status: image.status(),
            has_warning: image.has(Level::Warning),
            is_new: figures.is_some_and(|figures| figures.is_new),
            flash: figures.and_then(|figures| Memory::of(figures, Kind::Flash)),
            ram: figures.and_then(|figures| Memory::of(figures, Kind::Ram)),
            tightest: figures.and_then(|figures| limits(figures).rev().max_by_key(Limit::rank)),
        }
    }
}

impl Memory {
    fn of(figures: &Figures, kind: Kind) -> Option<Self> {
        let totals =
            || figures.regions.iter().filter(|it| it.kind == Some(kind)).map(|it| &it.total);
        // A baseline does not say of which kind a region was that is gone.
        let is_unsure = (figures.regions.iter())
            .any(|it| it.kind.is_none() && it.total.delta().is_some_and(|delta| delta.0 != 0));
        // The older build's figures are those of its last link, which may have added LTO.
        let is_unsure = is_unsure || figures.is_preliminary;
        totals().next()?;
        let delta = totals().map(Total::delta).sum::<Option<Delta>>().filter(|_| !is_unsure);
        Some(Self { used: totals().map(|total| total.used).sum(), delta })
    }
}

impl Limit<'_> {
    pub fn rank(&self) -> (bool, bool, u64) {
        (self.headroom.over().is_some(), !self.is_cut_to_fit, self.share)
    }
}

fn limits(figures: &Figures) -> impl DoubleEndedIterator<Item = Limit<'_>> {
    let regions = figures
        .regions
        .iter()
        .map(|region| (&*region.name, region.total.used, region.limit(), region.is_cut_to_fit()));
    let groups = figures.groups.iter().map(|group| (&*group.name, &group.total));
    let artifacts = (figures.artifacts.iter())
        .map(|it| (it.path.rsplit('/').next().unwrap_or_default(), &it.total));
    let others = groups.chain(artifacts).chain([(".bin", &figures.bin)]);
    // A signed image may be padded to the size of its slot.
    let others = others.map(|(name, it)| (name, it.used, it.max(), it.max() == Some(it.used)));
    let stack = figures.stack.iter().filter(|it| it.has_budget() && it.headroom().is_some());
    let stack = stack.map(|stack| ("stack", stack.main.used, stack.limit(), false));
    regions.chain(others).chain(stack).filter_map(|(name, used, limit, is_cut_to_fit)| {
        let (share, headroom) = (used.share_of(limit?)?, Headroom::of(used, limit?));
        Some(Limit { name, share, headroom, is_cut_to_fit })
    })
}
