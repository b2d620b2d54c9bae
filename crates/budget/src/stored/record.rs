//! What is known of one image at one commit, and what must still be so for that to hold.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use size_check_analysis::{Breakdown, Image, Kind};
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::Elf;

use super::{Digest, Sealed};
use crate::config::{ImageConfig, RegionConfig};
use crate::{Figures, RegionFigures, Total};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Names a file of [`Inputs`], which many commits share.
    pub inputs: Digest,
    /// Of the tags that `git describe` could find, if the build asks for them.
    pub tags: Option<Digest>,
    /// Or why the build failed.
    pub result: Result<Measurement, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Names a baseline that has this image alone.
    pub baseline: Digest,
    regions: Vec<Region>,
    /// None where the ELF does not tell.
    bin_size: Option<Size>,
    is_hosted: Option<bool>,
    is_preliminary: bool,
    /// Whether the link failed for want of room.
    pub has_overflowed: bool,
    pub compilers: Vec<String>,
    /// The compilers of the newer build, if this one was made as its base.
    pub beside: Option<Vec<String>>,
    pub own_path: Option<OwnPath>,
}

/// Said of an image that holds the path of the folder that it was built in, as `__FILE__` makes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnPath {
    /// Its size holds only beside a checkout whose path is this long.
    pub checkout_length: usize,
    /// The most that it can be larger for having been built under a longer path than that.
    pub surplus: Size,
    pub is_of_checkout: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Region {
    name: String,
    /// budgets.toml may set a budget under any of them.
    aliases: Vec<String>,
    is_flash: Option<bool>,
    origin_and_length: Option<(u64, Size)>,
    used: Size,
}

/// What a build depended on, beside its commit.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Inputs(pub Vec<Input>);

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    /// A file, or a folder with all that is in it.
    Contents(Rooted, Stamp),
    Exists(Rooted, bool),
    /// One that is otherwise taken for noise, and a hash of its value.
    Variable(String, Digest),
}

/// A path from the checkout, from a folder that a variable names, or else from the top.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Rooted(pub Option<String>, pub String);

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// Of the sizes and dates. While these are the same, the contents need not be read.
    pub seen: Digest,
    pub contents: Digest,
}

/// The name of each variable and tool, with one byte of its hash: enough to say which one differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SettingParts(pub Vec<(String, u8)>);

impl Sealed for Record {
    const EXTENSION: &str = "build";
}

impl Sealed for Inputs {
    const EXTENSION: &str = "inputs";
}

impl Sealed for SettingParts {
    const EXTENSION: &str = "setting";
}

impl Measurement {
    pub fn new(image: &Image, figures: &Figures, baseline: Digest) -> Self {
        let script = image.link().script;
        let regions = figures.regions.iter().map(|region| Region {
            name: region.name.clone(),
            aliases: script.aliases_of(&region.name).into_iter().map(str::to_owned).collect(),
            is_flash: region.kind.map(|kind| kind == Kind::Flash),
            origin_and_length: region.range.map(|range| (range.start.value(), range.size())),
            used: region.total.used,
        });
        Self {
            baseline,
            regions: regions.collect(),
            bin_size: (!figures.is_bin_unknown).then_some(figures.bin.used),
            is_hosted: figures.is_hosted,
            is_preliminary: figures.is_preliminary,
            has_overflowed: image.link().failure.is_some(),
            compilers: Self::compilers_of(image.layout().elf),
            beside: None,
            own_path: None,
        }
    }

    /// What the tools wrote of themselves, sorted. Many scripts discard `.comment`, and leave DWARF.
    pub fn compilers_of(elf: &Elf) -> Vec<String> {
        let comment = elf.section_named(".comment").map_or(&[][..], |section| section.contents);
        let comment = String::from_utf8_lossy(comment);
        let mut names: BTreeSet<_> = comment.split('\0').map(str::to_owned).collect();
        names.remove("");
        if names.is_empty() {
            // GCC's options follow its version.
            let version = |producer: &str| Some(producer.split(" -").next()?.to_owned());
            names.extend(elf.units().iter().filter_map(|unit| version(&unit.producer)));
        }
        names.into_iter().collect()
    }

    /// Gives the regions of its baseline their origins again, by which a renamed one is known.
    pub fn restore_origins(&self, contents: &mut Breakdown) {
        for (region, own) in contents.regions.iter_mut().zip(&self.regions) {
            region.origin = own.origin_and_length.map(|(origin, _)| Address::new(origin));
        }
    }

    /// With the budgets of `config`.
    pub fn figures(&self, config: &ImageConfig) -> Figures {
        let no_budget = RegionConfig::default();
        let is_exact = |name: &String| self.regions.iter().any(|it| it.has_name(name));
        let regions = self.regions.iter().map(|region| {
            let budget = config.regions.iter().find(|it| {
                region.has_name(&it.name)
                    || (it.name.eq_ignore_ascii_case(&region.name) && !is_exact(&it.name))
            });
            let range = |(origin, length)| AddressRange::new(Address::new(origin), length);
            let bare = RegionFigures {
                name: region.name.clone(),
                kind: region.is_flash.map(|it| if it { Kind::Flash } else { Kind::Ram }),
                range: region.origin_and_length.map(range),
                total: Total { used: region.used, ..Total::default() },
                ..RegionFigures::default()
            };
            bare.with(budget.unwrap_or(&no_budget))
        });
        let max = config.max_bin.clone().filter(|_| !self.is_preliminary);
        Figures {
            regions: regions.collect(),
            bin: Total { used: self.bin_size.unwrap_or_default(), max, previous: None },
            is_bin_unknown: self.bin_size.is_none(),
            is_hosted: self.is_hosted,
            is_preliminary: self.is_preliminary,
            ..Figures::default()
        }
    }

    /// The same, with the change from `older`, which `step` explains.
    pub fn figures_after(&self, config: &ImageConfig, older: &Self, step: &super::Step) -> Figures {
        let mut figures = self.figures(config);
        figures.bin.previous = older.bin_size;
        for region in &mut figures.regions {
            step.explain(region);
            let name = region.previous_name.as_ref().unwrap_or(&region.name);
            let named = |is_same: fn(&str, &str) -> bool| {
                older.regions.iter().find(|it| is_same(&it.name, name))
            };
            let before = named(|a, b| a == b).or(named(str::eq_ignore_ascii_case));
            region.total.previous = Some(before.map_or(Size::ZERO, |it| it.used));
        }
        figures
    }
}

impl Region {
    fn has_name(&self, name: &String) -> bool {
        self.name == *name || self.aliases.contains(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flat_binary_of_unknown_size_stays_unknown() {
        let figures = |size: &str| {
            let stored = format!(
                r#"{{"baseline": 1, "regions": [], "bin_size": {size}, "is_preliminary": false,
                    "has_overflowed": false, "compilers": []}}"#
            );
            let measurement: Measurement = serde_json::from_str(&stored).unwrap();
            let figures = measurement.figures(&ImageConfig::default());
            figures.flat_binary().map(|bin| bin.used)
        };
        assert_eq!([figures("208"), figures("null")], [Some(Size(208)), None]);
    }
}
