//! Who owns each byte: by symbol, by file and by library, and how that differs between two builds.

mod attribution;
mod breakdown;
mod inlines;
mod lines;
mod rows;

pub use attribution::{
    Attribution, Charge, Content, Depth, Doubt, Evidence, Maker, OwnedRange, Owner, SourceRoot,
    Stripped,
};
pub use breakdown::{Breakdown, Entry, RegionBytes};
pub use inlines::{Frame, InlinedCopy, Inlines};
pub use lines::Lines;
pub use rows::{
    Account, By, Change, Ledger, Part, Row, RowName, Selection, SymbolKey, open_variables,
    pair_images,
};
