//! budgets.toml, findings and the rules that raise them.
//!
//! A check has two steps. [`check`] measures one image and runs the rules that need nothing else.
//! [`conclude`] runs those that look across images, applies `allow` and `levels`, and decides.

mod baseline;
mod check;
mod code;
pub mod config;
mod finding;
mod forbidden;
mod graph;
mod groups;
mod inputs;
mod lineage;
mod listing;
mod margin;
mod memory_map;
mod owners;
mod problem;
mod ratchet;
mod regions;
mod report;
mod rules;
mod stated_names;
mod unused;
mod verdict;
mod why;

pub use baseline::{Baseline, BaselineImage};
pub use check::{Checked, Request, check, list_regions, measure};
pub use code::Code;
pub use finding::{Finding, Level};
pub use graph::{FileBytes, GraphRequest};
pub use inputs::Inputs;
pub use listing::{Listing, SectionRow, SegmentRow};
pub use margin::Margin;
pub use memory_map::{Filling, MemoryMap, Stretch};
pub use owners::{Older, diff_saved, gone_images};
pub use problem::{Problem, did_you_mean};
pub use ratchet::{Lowered, Ratchet};
pub use report::{
    Allowed, Change, GroupRow, ImageReport, OwnerRow, RegionRow, Report, Rest, Status, View,
};
pub use unused::{BuildLines, UnusedGroup, UnusedReport, unused_in_objects};
pub use verdict::{Outcome, Policy, conclude};
pub use why::{OtherMatch, WhyReport};
