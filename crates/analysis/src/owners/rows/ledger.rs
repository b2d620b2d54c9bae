//! The owners of an image's bytes, region by region, alone or beside those of an older build.

use std::sync::{Arc, OnceLock};

use size_check_base::{Problem, Size};

use super::lineage::renamed_regions;
use super::{By, Comparison, Row, RowName, moved_files};
use crate::owners::{Breakdown, Entry, Owner, RegionBytes};

pub struct Ledger {
    /// The build as it was measured.
    pub measured: Arc<Breakdown>,
    /// The same, as it is compared: with no charges if the older build has none.
    pub contents: Arc<Breakdown>,
    /// With today's names for its regions. None also where a new image is held against nothing.
    pub older: Option<Arc<Breakdown>>,
    pub is_compared: bool,
    /// Those of `contents`, and then those that are gone.
    pub regions: Vec<Account>,
    pub(super) comparison: Comparison,
}

/// One region in both builds.
pub struct Account {
    pub name: String,
    /// What the older build calls it, if it was renamed.
    pub previous_name: Option<String>,
    /// Its index in each build that has it.
    newer: Option<usize>,
    older: Option<usize>,
    symbols: OnceLock<Vec<Row>>,
}

/// Said of what only one of two builds has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    New,
    Gone,
}

impl Ledger {
    pub fn alone(contents: Arc<Breakdown>) -> Self {
        Self { is_compared: false, ..Self::of_new_image(contents) }
    }

    /// Every byte counts as growth.
    pub fn of_new_image(contents: Arc<Breakdown>) -> Self {
        Self::new(None, contents, &[])
    }

    pub fn against(mut older: Arc<Breakdown>, contents: Arc<Breakdown>) -> Result<Self, Problem> {
        if older.estimated != contents.estimated {
            let which = if older.estimated { "older" } else { "newer" };
            let message = format!(
                "the builds cannot be compared: only the {which} one has no memory regions"
            );
            return Err(Problem::new(message)
                .help("measure both with the linker script: give -T, or --image"));
        }
        let renamed = renamed_regions(&older, &contents);
        for (name, previous) in &renamed {
            let regions = Arc::make_mut(&mut older).regions.iter_mut();
            regions.filter(|it| it.name == *previous).for_each(|it| it.name = name.clone());
        }
        if older.lacks_charges {
            moved_files::shorten_toolchain_paths(&mut older, &contents);
        }
        // A comparison is between like and like.
        let is_plain = older.lacks_charges || contents.lacks_charges;
        let [older, newer] = [older, contents.clone()]
            .map(|it| if is_plain && !it.lacks_charges { it.without_charges().into() } else { it });
        Ok(Self { measured: contents, ..Self::new(Some(older), newer, &renamed) })
    }

    fn new(
        older: Option<Arc<Breakdown>>,
        contents: Arc<Breakdown>,
        renamed: &[(String, String)],
    ) -> Self {
        let account = |name: &String, newer| Account {
            name: name.clone(),
            previous_name: renamed.iter().find(|pair| pair.0 == *name).map(|pair| pair.1.clone()),
            newer,
            older: older.as_ref().and_then(|older| older.position(name)),
            symbols: OnceLock::new(),
        };
        let own = contents.regions.iter().enumerate().map(|(at, it)| account(&it.name, Some(at)));
        let gone = older.iter().flat_map(|older| &older.regions);
        let gone = gone.filter(|it| contents.position(&it.name).is_none());
        let regions = own.chain(gone.map(|it| account(&it.name, None))).collect();
        let comparison = Comparison::new(older.as_deref(), &contents);
        Self { measured: contents.clone(), contents, older, is_compared: true, regions, comparison }
    }

    pub fn now(&self, region: usize) -> Option<&RegionBytes> {
        Some(&self.contents.regions[self.regions[region].newer?])
    }

    pub fn before(&self, region: usize) -> Option<&RegionBytes> {
        Some(&self.older.as_ref()?.regions[self.regions[region].older?])
    }

    /// Every symbol of either build, the largest first.
    pub fn symbols(&self, region: usize) -> &[Row] {
        let rows = || self.comparison.rows(By::Symbol, self.before(region), self.now(region));
        self.regions[region].symbols.get_or_init(rows)
    }

    /// The largest first. Their sizes add up to the region's `used`.
    pub fn rows(&self, by: By, region: usize) -> Vec<Row> {
        self.comparison.rows(by, self.before(region), self.now(region))
    }

    /// The rows that differ, the largest change first. They add up to the region's change.
    pub fn changes(&self, by: By, region: usize) -> Vec<Row> {
        if by == By::Symbol {
            return self.changed_symbols(region).into_iter().cloned().collect();
        }
        let mut rows = self.rows(by, region);
        rows.retain(|row| row.size != row.previous);
        rows.sort_by_key(Row::rank_of_change);
        rows
    }

    pub(crate) fn changed_symbols(&self, region: usize) -> Vec<&Row> {
        let mut rows: Vec<_> =
            self.symbols(region).iter().filter(|it| it.size != it.previous).collect();
        rows.sort_by_key(|row| row.rank_of_change());
        rows
    }

    /// Says so where a change is put down to other owners than `top` would give it.
    pub fn caveat(&self) -> Option<String> {
        let has_changed = |region| !self.changed_symbols(region).is_empty();
        let is_plain = self.older.as_ref().is_some_and(|older| older.lacks_charges);
        (is_plain && (0..self.regions.len()).any(has_changed)).then(|| {
            "the baseline has format 1, so a change in inlined code counts for its caller, and one \
             in strings for nobody; save it again to see their owners"
                .into()
        })
    }

    /// Whether the rows say whose the strings and other constants are.
    pub(crate) fn names_referrers(&self) -> bool {
        !self.contents.lacks_charges && !self.comparison.is_coarse
    }

    /// The row that a constant of [`Self::measured`] is in, where they do not.
    pub(crate) fn row_without_referrer(&self, entry: &Entry) -> RowName {
        let owner = Owner { charge: None, ..entry.owner.clone() };
        self.comparison.content_name(&Entry { owner, ..entry.clone() })
    }

    pub fn previous_bin_size(&self) -> Option<Size> {
        let size = self.older.as_ref().map_or(Some(Size::ZERO), |older| older.bin_size);
        size.filter(|_| self.is_compared)
    }
}

impl Change {
    pub fn of(in_older: bool, in_newer: bool) -> Option<Self> {
        (in_older != in_newer).then_some(if in_newer { Self::New } else { Self::Gone })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Gone => "gone",
        }
    }
}
