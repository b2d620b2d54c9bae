//! What an image uses, beside what it may use and what it used before. Every format shows these.

use std::sync::OnceLock;

use size_check_analysis::{
    Area, Breakdown, Change, Explanation, Image, Kind, Ledger, Reservation, Row, Spare,
};
use size_check_base::{AddressRange, Size};

use crate::config::{Amount, ImageConfig, Place, RegionConfig, Reserved, Stated};
use crate::stack::StackFigures;
use crate::total::{Headroom, Standing, Total};

#[derive(Default)]
pub struct Figures {
    /// The image's regions, then those that only the baseline has. Where none are known, the
    /// estimates of flash and RAM stand in for them.
    pub regions: Vec<RegionFigures>,
    /// The flat binary.
    pub bin: Total,
    /// Whether the ELF does not tell the size of that. `bin` is then empty.
    pub is_bin_unknown: bool,
    /// Whether it is a container that also stores what runs in RAM, which no flash region counts.
    pub is_bin_a_container: bool,
    pub groups: Vec<GroupFigures>,
    pub artifacts: Vec<ArtifactFigures>,
    /// None if nothing needs the stack's depth, or if it cannot be analysed.
    pub stack: Option<StackFigures>,
    /// The ranges that budgets.toml reserves by address.
    pub reserved: Vec<Reservation>,
    /// Whether an operating system loads it. A baseline does not say.
    pub is_hosted: Option<bool>,
    /// Whether the link is not the build's last, so that no flat binary is made of it.
    pub is_preliminary: bool,
    /// Whether the baseline lacks this image.
    pub is_new: bool,
    /// What the baseline calls it, if it was renamed.
    pub previous_name: Option<String>,
    /// Who owns each region's bytes, in the order of `regions`. None if nothing needs that.
    pub ledger: Option<Ledger>,
    /// Whether they come from a JSON report, which has no ledger.
    pub is_recorded: bool,
    /// For each region, what keeps the most. The first finding that needs it works it out.
    pub(crate) whole: OnceLock<Vec<Explanation>>,
}

#[derive(Clone, Debug, Default)]
pub struct RegionFigures {
    pub name: String,
    pub kind: Option<Kind>,
    /// None for an estimate, and for a region that only a baseline has.
    pub range: Option<AddressRange>,
    /// Where budgets.toml gives its origin or its length, if it does.
    pub(crate) declared_at: Option<Place>,
    pub total: Total,
    pub extent: Option<Size>,
    /// The bytes of its memory that count in other regions, and so are not free.
    pub shared: Size,
    /// The names of those regions.
    pub shared_with: Option<String>,
    /// The room for the main stack and a heap, in the region that has that stack.
    pub spare: Option<Spare>,
    pub warn: Option<Stated<Size>>,
    pub min_free: Option<Stated<Size>>,
    pub max_growth: Option<Stated<Size>>,
    pub change: Option<Change>,
    pub previous_name: Option<String>,
    /// What its change comes from. None with no older build.
    pub explanation: Option<Explanation>,
    /// What changed, where a JSON report stands in for the ledger.
    pub recorded_rows: Option<Vec<Row>>,
}

#[derive(Clone, Debug)]
pub struct GroupFigures {
    pub name: String,
    pub region: String,
    pub total: Total,
    /// The bytes beyond `used` that may be its own too. It passes only with room for them.
    pub doubtful: Size,
}

/// A file that the build made beside the ELF.
#[derive(Clone, Debug)]
pub struct ArtifactFigures {
    pub path: String,
    pub total: Total,
}

impl Figures {
    /// `budgets` has one entry for each region, or for each of the two estimates.
    pub(crate) fn new(image: &Image, config: &ImageConfig, budgets: &[RegionConfig]) -> Self {
        let (layout, is_preliminary) = (image.layout(), image.link().is_preliminary);
        let regions = layout.areas.iter().map(|&area| {
            let total = Total { used: layout.used_in(area), ..Total::default() };
            let bare = RegionFigures {
                name: layout.name_of(area).to_owned(),
                total,
                ..Default::default()
            };
            match area {
                Area::StandIn(stand_in) => RegionFigures { kind: Some(stand_in.kind()), ..bare },
                Area::Region(id) => RegionFigures {
                    kind: layout.kind(Some(id)),
                    range: Some(layout.region(id).range),
                    extent: Some(layout.usage[id.0].extent),
                    shared: layout.usage[id.0].shared.size(),
                    shared_with: layout.sharers(id),
                    spare: layout.stack.as_ref().filter(|it| it.region == id).map(|it| it.spare),
                    ..bare
                },
            }
        });
        let max = config.max_bin.clone().filter(|_| !is_preliminary);
        let bin = layout.binary.size().map(|used| Total { used, max, previous: None });
        let reserved = config.reserved.iter().filter_map(|entry| match entry.value.clone() {
            Reserved::Range { name, range } => Some(Reservation { name, range }),
            Reserved::Image(_) => None,
        });
        Self {
            regions: regions.zip(budgets).map(|(it, budget)| it.with(budget)).collect(),
            is_bin_unknown: bin.is_none(),
            is_bin_a_container: bin.is_some() && layout.binary.flat().is_none(),
            bin: bin.unwrap_or_default(),
            reserved: reserved.collect(),
            is_hosted: Some(layout.is_hosted),
            is_preliminary,
            ..Self::default()
        }
    }

    /// The figures of a build that a baseline holds.
    pub fn of_saved(contents: &Breakdown) -> Self {
        let total = |used| Total { used, ..Total::default() };
        let regions = contents.regions.iter().map(|region| RegionFigures {
            name: region.name.clone(),
            total: total(region.used()),
            ..RegionFigures::default()
        });
        Self {
            regions: regions.collect(),
            bin: contents.bin_size.map(total).unwrap_or_default(),
            is_bin_unknown: contents.bin_size.is_none(),
            ..Self::default()
        }
    }

    /// Stores `ledger`, and copies the older build's sizes from it.
    pub fn enter(&mut self, ledger: Ledger) {
        self.bin.previous = ledger.previous_bin_size().filter(|_| !self.is_bin_unknown);
        self.regions.resize_with(ledger.regions.len(), RegionFigures::default);
        for (index, region) in self.regions.iter_mut().enumerate().filter(|_| ledger.is_compared) {
            let (account, before) = (&ledger.regions[index], ledger.before(index));
            region.name = account.name.clone();
            region.previous_name = account.previous_name.clone();
            region.total.previous = Some(before.map_or(Size::ZERO, |before| before.used()));
            region.change = Change::of(before.is_some(), ledger.now(index).is_some());
        }
        self.ledger = Some(ledger);
    }

    /// Finds the causes of each region's change. `image` is the newer build, unless that is a
    /// baseline too.
    pub fn explain(&mut self, image: Option<&Image>) {
        let ledger = self.ledger.as_ref().filter(|ledger| ledger.is_compared);
        let explanations = ledger.map(|ledger| Explanation::of_change(ledger, image));
        for (region, explanation) in self.regions.iter_mut().zip(explanations.unwrap_or_default()) {
            region.explanation = Some(explanation);
        }
    }

    /// A region's rows: what `pick` takes from the ledger, or else what a report recorded.
    pub fn rows(
        &self,
        region: usize,
        pick: impl FnOnce(&Ledger, usize) -> Option<Vec<Row>>,
    ) -> Option<Vec<Row>> {
        match &self.ledger {
            Some(ledger) => pick(ledger, region),
            None => self.regions[region].recorded_rows.clone(),
        }
    }

    pub fn change(&self) -> Option<Change> {
        self.is_new.then_some(Change::New)
    }

    /// None where its size is not known; and for a hosted program, unless it has a budget.
    pub fn flat_binary(&self) -> Option<&Total> {
        let is_flashed =
            self.is_hosted != Some(true) && !self.is_preliminary && !self.is_bin_unknown;
        (is_flashed || self.bin.max.is_some()).then_some(&self.bin)
    }

    /// The regions and their indices, without the empty banks that a chip family's script declares.
    pub fn present_regions(&self) -> impl Iterator<Item = (usize, &RegionFigures)> {
        let is_absent =
            |it: &RegionFigures| it.length() == Some(Size::ZERO) && it.total.used.is_zero();
        self.regions.iter().enumerate().filter(move |(_, region)| !is_absent(region))
    }
}

impl RegionFigures {
    pub(crate) fn with(self, budget: &RegionConfig) -> Self {
        let in_bytes = |amount: &Option<Stated<Amount>>| amount.as_ref()?.in_bytes(self.length());
        let [max, warn, min_free, max_growth] =
            [&budget.max, &budget.warn, &budget.min_free, &budget.max_growth].map(in_bytes);
        let is_declared = budget.origin.is_some() || budget.length.is_some();
        Self {
            declared_at: is_declared.then(|| budget.place.clone()),
            total: Total { max, ..self.total },
            warn,
            min_free,
            max_growth,
            ..self
        }
    }

    pub fn length(&self) -> Option<Size> {
        Some(self.range?.size())
    }

    /// The most that it can use while the other regions stay as they are.
    pub fn capacity(&self) -> Option<Size> {
        Some(self.length()? - self.shared)
    }

    pub fn free(&self) -> Option<Size> {
        Some(self.capacity()? - self.total.used)
    }

    /// The most that `max` and `min-free` let the image use.
    pub fn budget(&self) -> Option<Size> {
        self.budgets().map(|it| it.value).min()
    }

    /// What `max` and `min-free` each let it use.
    pub(crate) fn budgets(&self) -> impl Iterator<Item = Stated<Size>> + use<> {
        let by_min_free = self.capacity().zip(self.min_free.clone());
        let by_min_free = by_min_free.map(|(all, free)| Stated { value: all - free.value, ..free });
        self.total.max.clone().into_iter().chain(by_min_free)
    }

    /// Its budget, or its capacity if that is less.
    pub fn limit(&self) -> Option<Size> {
        self.budget().into_iter().chain(self.capacity()).min()
    }

    pub fn headroom(&self) -> Option<Headroom> {
        Some(Headroom::of(self.total.used, self.limit()?))
    }

    /// How full its memory is, in hundredths of a percent: of the length, or else of the budget.
    pub fn share(&self) -> Option<u64> {
        (self.total.used + self.shared).share_of(self.length().or(self.budget())?)
    }

    /// In hundredths of a percent.
    pub fn share_of_limit(&self) -> Option<u64> {
        self.total.used.share_of(self.limit()?)
    }

    pub fn standing(&self) -> Standing {
        match (self.headroom(), &self.warn) {
            (Some(Headroom::Over(_)), _) => Standing::Over,
            (_, Some(warn)) if self.total.used > warn.value => Standing::Near,
            _ => Standing::Within,
        }
    }

    /// Whether it is full by design, as one for a vector table or for option bytes is.
    pub fn is_cut_to_fit(&self) -> bool {
        let used = self.total.used;
        self.length() == Some(used) && self.budget().is_none_or(|budget| budget == used)
    }

    /// Orders regions by how close they are to failing.
    pub fn tightness(&self) -> Option<impl Ord + use<>> {
        Some((self.standing() == Standing::Over, !self.is_cut_to_fit(), self.share_of_limit()?))
    }
}
