//! budgets.toml, baselines, and the rules that judge an image.
//!
//! A check has two steps. [`check`] holds one image against the rules that need nothing else.
//! [`conclude`] runs those that look across images, applies `allow` and `levels`, and decides.

#![warn(clippy::disallowed_methods)]

mod baseline;
mod code;
pub mod config;
mod figures;
mod finding;
mod gate;
mod groups;
mod margin;
mod older;
mod outdated;
mod ratchet;
mod regions;
mod remarks;
mod rules;
mod savings;
pub mod stack;
mod startup;
mod stated_names;
pub mod stored;
mod total;
mod verdict;

pub use baseline::{Baseline, BaselineImage};
pub use code::{Code, Level};
pub use figures::{ArtifactFigures, Figures, GroupFigures, RegionFigures};
pub use finding::{Finding, Item, Note};
pub use gate::{OwnerNeeds, check};
pub use margin::Margin;
pub use older::Older;
pub use ratchet::{Lowered, Ratchet};
pub use regions::{regions_of_script, with_image};
pub use remarks::Remarks;
pub use rules::unmatched_entry::unmatched_annotations;
pub use rules::{OUTSIDE_REGIONS, REGION_OVERFLOW, SCRIPT_MISMATCH, codes};
pub use startup::{Startup, StartupOutcome};
pub use total::{Headroom, Standing, Total};
pub use verdict::{Allowed, Outcome, Status, Verdict, conclude};

/// Reads `bytes`, the budgets.toml at `path`, and returns its images or every problem in it.
pub fn parse_config(
    path: &std::path::Path,
    bytes: &[u8],
) -> Result<Vec<config::ImageConfig>, Vec<size_check_base::Problem>> {
    config::parse(path, bytes, &codes().collect::<Vec<_>>())
}

/// The JSON schema of budgets.toml, for editors.
pub fn config_schema() -> String {
    config::schema(&codes().collect::<Vec<_>>())
}
