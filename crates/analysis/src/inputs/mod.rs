//! What went into the link: input sections, objects and compile units.
//!
//! Both `owners` and `reach` stand on this one model.

mod objects;
mod sections;
mod units;

use std::cmp::Reverse;

use size_check_elf::{Symbol, SymbolKind};

pub use objects::{NamedObject, Objects, Origin};
pub(crate) use objects::{is_item, place_of};
pub use sections::{Input, Inputs};
pub use units::{UnitRanges, Units};

/// Orders the symbols at one address: the longest, then a typed one, then a global one.
pub(crate) fn alias_rank(symbol: &Symbol) -> impl Ord + use<> {
    (Reverse(symbol.size), symbol.kind == SymbolKind::Untyped, symbol.binding)
}
