//! The small types that every other crate of size-check speaks in.

mod address;
mod hash;
pub mod parallel;
mod problem;
mod size;
mod source;
mod source_path;
mod wording;

pub use address::{Address, AddressRange};
pub use hash::{FastMap, FastSet, hash_of};
pub use problem::{Problem, did_you_mean, nearest};
pub use size::{Delta, Size};
pub use source::{Excerpt, SourceFile};
pub use source_path::{ShowPath, join_source_path};
pub use wording::count;
