//! What bytes are summed by: the memory regions, or two estimates where no region is known.

use size_check_base::Size;
use size_check_elf::Section;

use super::{Kind, Layout, RegionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Region(RegionId),
    StandIn(StandIn),
}

/// An estimate of flash or of RAM, from the flags of the sections alone. It has no length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIn {
    Flash,
    Ram,
}

impl Area {
    pub(super) fn all(regions: usize) -> Vec<Self> {
        match regions {
            0 => StandIn::ALL.map(Self::StandIn).into(),
            _ => (0..regions).map(RegionId).map(Self::Region).collect(),
        }
    }

    /// Its place in [`Layout::areas`].
    pub fn index(self) -> usize {
        match self {
            Self::Region(RegionId(index)) => index,
            Self::StandIn(stand_in) => stand_in as usize,
        }
    }
}

impl StandIn {
    pub const ALL: [Self; 2] = [Self::Flash, Self::Ram];

    pub fn name(self) -> &'static str {
        if self == Self::Flash { "FLASH" } else { "RAM" }
    }

    pub fn kind(self) -> Kind {
        if self == Self::Flash { Kind::Flash } else { Kind::Ram }
    }

    /// By the flags alone. [`Layout::counts_in`] also knows the image's chip.
    pub fn holds(self, section: &Section) -> bool {
        let takes_ram = section.is_nobits() || section.writable || section.is_relocated();
        if self == Self::Flash { section.load.is_some() } else { section.allocated && takes_ram }
    }
}

impl Layout<'_> {
    /// If not, all figures are estimates.
    pub fn has_regions(&self) -> bool {
        matches!(self.areas[0], Area::Region(_))
    }

    pub fn name_of(&self, area: Area) -> &str {
        match area {
            Area::Region(id) => &self.region(id).name,
            Area::StandIn(stand_in) => stand_in.name(),
        }
    }

    /// The names of the regions that use some of the memory of `region`.
    pub fn sharers(&self, region: RegionId) -> Option<String> {
        let names = self.usage[region.0].shared.with.iter().map(|&id| &*self.region(id).name);
        Some(names.collect::<Vec<_>>().join(" and ")).filter(|names| !names.is_empty())
    }

    pub fn counts_in(&self, stand_in: StandIn, section: &Section) -> bool {
        match (&self.esp, stand_in) {
            (Some(esp), StandIn::Ram) => {
                section.allocated && esp.runs_in_ram(section) && !esp.is_spacer(section)
            }
            _ => stand_in.holds(section),
        }
    }

    pub fn used_in(&self, area: Area) -> Size {
        match area {
            Area::Region(id) => self.usage[id.0].used,
            Area::StandIn(it) => {
                self.elf.sections.iter().filter(|s| self.counts_in(it, s)).map(Section::size).sum()
            }
        }
    }

    /// Where `section` runs, and where its copy is stored.
    pub fn areas_of(&self, section: &Section) -> impl Iterator<Item = Area> {
        let ranges = self.placed_of(section).into_iter().flat_map(|placed| placed.ranges());
        let stand_ins = StandIn::ALL
            .into_iter()
            .filter(|&it| !self.has_regions() && self.counts_in(it, section));
        ranges.filter_map(|(.., id)| id.map(Area::Region)).chain(stand_ins.map(Area::StandIn))
    }
}
