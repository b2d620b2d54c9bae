//! Where a firmware's sections lie and what they use.
//!
//! [`Image`] answers every question about one linked ELF. It measures and never judges: what counts
//! as a fault is for the rules of `size-check-budget`.

mod attribution;
mod breakdown;
mod conventions;
pub mod graph;
mod image;
mod kind;
mod layout;
mod memory_map;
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
    Attribution, AttributionError, Content, Depth, Evidence, Owner, Piece, SourceRoot, Stripped,
};
pub use breakdown::{Breakdown, Entry, RegionBytes};
pub use conventions::{Bounds, Convention, Conventions};
pub use image::{FileBytes, FindFile, Image, Link, MapUse, Owners, Reach, STRIPPED_HELP};
pub use kind::Kind;
pub use layout::Layout;
pub use memory_map::{Filling, MemoryMap, Stretch};
pub use names::{ExactName, Names, Pattern, StableName};
pub use placement::{Footing, Placed};
pub use region::{Region, RegionId};
pub use replay::Computed;
pub use role::Role;
pub use rows::{Account, By, Change, Ledger, Row, RowName, pair_images};
pub use stack::Stack;
pub use usage::{Estimates, Usage};
pub use vectors::{VectorTable, Vectors};
