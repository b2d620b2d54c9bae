//! Where a firmware's sections lie and what they use.
//!
//! [`Layout::new`] puts an ELF and its script together. It measures and never judges: what counts
//! as a fault is for the rules of `size-check-budget`.

mod attribution;
mod breakdown;
mod conventions;
pub mod graph;
mod kind;
mod layout;
mod names;
mod placement;
mod region;
mod replay;
mod role;
mod rows;
mod stack;
mod usage;
mod vectors;

pub use attribution::{
    Attribution, AttributionError, Content, Depth, Evidence, Owner, Piece, Project, Stripped,
};
pub use breakdown::{Breakdown, Entry, RegionBytes};
pub use conventions::{Bounds, Convention, Conventions};
pub use kind::Kind;
pub use layout::Layout;
pub use names::{ExactName, Names, Pattern, StableName};
pub use placement::{Footing, Placed};
pub use region::{Region, RegionId};
pub use replay::Computed;
pub use role::Role;
pub use rows::{By, Comparison, Row, RowName};
pub use stack::Stack;
pub use usage::{Estimates, Usage};
pub use vectors::{VectorTable, Vectors};
