//! Ways to save bytes, each with its figure and the change to make.
//!
//! Each code is a file in `codes` and a row of `CODES`. It looks at the `Evidence`, and most
//! take their figure from `removal`. A figure is a forecast: the compiler is not run again.

mod codes;
mod evidence;
mod formats;
mod freed;
mod lines;
mod proposal;
mod removal;
mod toolchain;

use std::cmp::Reverse;

use size_check_base::Size;

pub use codes::build_flags::ProfileSetting;
use codes::*;
use evidence::Evidence;
use freed::Freed;
pub use lines::add_lines;
use proposal::Proposal;
pub use proposal::{Change, Site};

use crate::reach::{Graph, Unused};

type Find = fn(&Evidence) -> Vec<Proposal>;

const CODES: &[(&str, Find)] = &[
    ("float-printf", float_printf::find),
    ("full-libc", full_libc::find),
    ("soft-double", soft_double::find),
    ("cpp-exceptions", cpp_exceptions::find),
    ("asserts", asserts::find),
    ("panic-messages", panic_messages::find),
    ("source-paths", source_paths::find),
    ("mostly-zero", mostly_zero::find),
    ("duplicate-data", duplicate_data::find),
    ("identical-code", identical_code::find),
    ("gc-sections", gc_sections::find),
    ("padding", padding::find),
    (ProfileSetting::CODE, build_flags::find),
];

/// A smaller saving is not worth a change, and alignment may swallow it.
pub const LEAST_SAVING: Size = Size(128);

#[derive(Clone, Debug)]
pub struct Advice {
    pub code: &'static str,
    /// What to do, in a few words.
    pub message: String,
    /// By region, the largest first. Empty where no figure can be known.
    pub saves: Vec<(String, Size)>,
    pub notes: Vec<String>,
    /// The most important first.
    pub sites: Vec<Site>,
    /// What is lost, or can behave differently.
    pub gives_up: Option<String>,
    pub change: Change,
    pub overlaps: Vec<Overlap>,
    freed: Freed,
}

/// Bytes that another piece of advice counts as well.
#[derive(Clone, Debug)]
pub struct Overlap {
    pub code: &'static str,
    pub region: String,
    pub size: Size,
}

impl Advice {
    fn new(code: &'static str, proposal: Proposal, regions: &[&str]) -> Self {
        let Proposal { message, freed, notes, sites, gives_up, change } = proposal;
        let freed = freed.unwrap_or_default();
        let saves = regions.iter().enumerate();
        let saves = saves.map(|(index, &name)| (name.to_owned(), freed.size_in(index)));
        let mut saves: Vec<_> = saves.filter(|(_, size)| !size.is_zero()).collect();
        saves.sort_by_key(|&(_, size)| Reverse(size));
        Self { code, message, saves, notes, sites, gives_up, change, overlaps: Vec::new(), freed }
    }

    pub fn codes() -> impl Iterator<Item = &'static str> {
        CODES.iter().map(|&(code, _)| code)
    }

    pub fn saves_in(&self, region: &str) -> Option<Size> {
        self.saves.iter().find(|(name, _)| name == region).map(|&(_, size)| size)
    }

    /// What following all of them saves in the region of that index.
    pub fn together(all: &[&Self], region: usize) -> Size {
        Freed::together(all.iter().map(|advice| &advice.freed), region)
    }

    /// Largest first, and those with no figure last.
    pub fn rank(all: &mut [Self]) {
        all.sort_by_key(|advice| Reverse(advice.largest_saving()));
    }

    fn largest_saving(&self) -> Option<Size> {
        self.saves.iter().map(|&(_, size)| size).max()
    }
}

/// `has_file` says whether a file of that name lies where the link ran.
pub(crate) fn find(graph: &Graph, has_file: &dyn Fn(&str) -> bool) -> Vec<Advice> {
    let Some(evidence) = Evidence::new(graph, Unused::of_image(graph), has_file) else {
        return Vec::new();
    };
    let regions: Vec<_> = graph.layout.areas.iter().map(|&it| graph.layout.name_of(it)).collect();
    let mut all = Vec::new();
    for &(code, find) in CODES {
        for proposal in find(&evidence) {
            let has_figure = proposal.freed.is_some();
            let advice = Advice::new(code, proposal, &regions);
            if !has_figure || advice.largest_saving() >= Some(LEAST_SAVING) {
                all.push(advice);
            }
        }
    }
    Advice::rank(&mut all);
    for own in 0..all.len() {
        let others = (0..all.len()).filter(|&other| other != own);
        all[own].overlaps =
            others.filter_map(|it| overlap(&all[own], &all[it], &regions)).collect();
    }
    all
}

/// In the region where it is largest.
fn overlap(own: &Advice, other: &Advice, regions: &[&str]) -> Option<Overlap> {
    const LEAST_OVERLAP: Size = Size(16);
    let shared = regions.iter().enumerate().map(|(index, name)| {
        let sum = own.freed.size_in(index) + other.freed.size_in(index);
        (sum - Advice::together(&[own, other], index), name)
    });
    let (size, region) = shared.max().filter(|&(size, _)| size >= LEAST_OVERLAP)?;
    Some(Overlap { code: other.code, region: region.to_string(), size })
}
