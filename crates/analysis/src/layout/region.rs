//! Memory regions.

use size_check_base::{Address, AddressRange, Size};
use size_check_linker::{Attributes, Script, Span};

use super::{Inferred, Kind};

/// A region's index in [`crate::Layout::regions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegionId(pub usize);

#[derive(Clone, Debug)]
pub struct Region {
    pub name: String,
    pub range: AddressRange,
    pub attributes: Attributes,
    /// Unknown until it is stated or inferred, and for a region that gives no clue.
    pub kind: Option<Inferred<Kind>>,
    /// Its line in the script or the map; none if only budgets.toml declares it.
    pub span: Option<Span>,
}

impl Region {
    /// A script's regions. Each keeps its index, so more may be added behind them.
    pub fn all_of(script: &Script) -> Vec<Self> {
        let regions = script.regions.iter().map(|region| Self {
            name: region.name.clone(),
            range: AddressRange::new(Address::new(region.origin), Size(region.length)),
            attributes: region.attributes,
            kind: None,
            span: Some(region.span),
        });
        regions.collect()
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind.is_some_and(|own| own.value == kind)
    }
}

/// The region that a script means by `name`, through its aliases.
pub(crate) fn named(regions: &[Region], script: &Script, name: &str) -> Option<RegionId> {
    let declared = || regions.iter().position(|region| region.name == name);
    script.region_index(name).or_else(declared).map(RegionId)
}

/// The smallest region that `accepts`, the first declared on a tie.
pub(crate) fn smallest(
    regions: &[Region],
    accepts: impl Fn(AddressRange) -> bool,
) -> Option<RegionId> {
    let holders = regions.iter().enumerate().filter(|(_, region)| accepts(region.range));
    holders.min_by_key(|(_, region)| region.range.size()).map(|(index, _)| RegionId(index))
}
