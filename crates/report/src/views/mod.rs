//! One module for each command: its result, and how that is worded.

mod advise;
mod diff;
mod gate;
mod history;
mod regions;
mod sections;
mod stack;
mod top;
mod unused;
mod why;

pub use advise::{Advise, Tried};
pub use diff::Diff;
pub use regions::Regions;
pub use sections::Sections;
pub use stack::Stack;
pub use top::Top;
pub use unused::Unused;
pub use why::Why;
