//! budgets.toml, findings and the rules that raise them.
//!
//! A check has two steps. [`check`] measures one image and runs the rules that need nothing else.
//! [`conclude`] runs those that look across images, applies `allow` and `levels`, and decides.

mod check;
mod code;
pub mod config;
mod finding;
mod forbidden;
mod listing;
mod problem;
mod regions;
mod report;
mod rules;
mod verdict;

pub use check::{Checked, Inputs, check, list_regions};
pub use code::Code;
pub use finding::{Finding, Level};
pub use listing::{Listing, SectionRow, SegmentRow};
pub use problem::{Problem, did_you_mean};
pub use report::{Allowed, ImageReport, RegionRow, Report, Status, View};
pub use verdict::{Outcome, Policy, conclude};
