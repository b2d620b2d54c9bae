//! Who owns each byte: by symbol, by file and by library, and how that differs between two builds.

mod attribution;
mod breakdown;
mod rows;

pub use attribution::{
    Attribution, Content, Depth, Evidence, OwnedRange, Owner, SourceRoot, Stripped,
};
pub use breakdown::{Breakdown, Entry, RegionBytes};
pub use rows::{Account, By, Change, Ledger, Row, RowName, pair_images};
