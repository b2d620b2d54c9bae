//! Linker scripts and map files as memory regions, with source spans.
//!
//! [`Script::load`] parses the script language of GNU ld and lld, expands every INCLUDE and
//! evaluates MEMORY. [`regions_from_map`] reads the same regions from GNU ld's map file, and
//! [`MapFile`] the input sections from either linker's. None touches a file: bytes come in through
//! arguments and callbacks.
//!
//! Text that either linker accepts is accepted, and [`Dialect`] decides where the two read it
//! differently. A region that cannot be evaluated is a [`Problem`], never a guess. A script is
//! read to its last byte, or the problem has the place at which reading stopped.

#![warn(clippy::disallowed_methods)]

mod evaluate;
mod files;
mod lexer;
mod limits;
mod link;
mod load;
mod map;
mod memory;
mod number;
mod overflow;
mod parser;
mod preprocessor;
mod script;
mod source;
mod syntax;

use size_check_base::Problem;

pub use evaluate::Context;
pub use limits::TOTAL_BYTES as MAX_SCRIPT_BYTES;
pub use link::{Dialect, Link};
pub use map::{
    EmptySections, InputFile, LinkOptions, MapFile, MapInput, MapSection, MapSymbol,
    regions_from_map,
};
pub use overflow::{LinkFailure, Overflow, PassedAddress};
pub use script::{Attributes, MemoryRegion, Script};
pub use source::{FileId, Span};
pub use syntax::*;

type Result<T> = std::result::Result<T, Problem>;
