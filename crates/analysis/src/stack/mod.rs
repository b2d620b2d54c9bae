//! The deepest use of the stack.

mod annotations;
mod usage;

pub use annotations::*;
pub use usage::*;
