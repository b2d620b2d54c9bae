//! Where a firmware's sections lie and what they use.
//!
//! [`Image`] answers every question about one linked ELF. It measures and never judges: what counts
//! as a fault is for the rules of `size-check-budget`.
//!
//! Each folder uses only those before it: `names`, `layout`, `startup`, `inputs`, `owners`, `reach`,
//! `advice`, `stack`. `image` stands above them all, and `causes` and `constructors` above that.

#![warn(clippy::disallowed_methods)]

pub mod advice;
mod causes;
mod constructors;
mod from_map;
mod image;
pub mod inputs;
mod layout;
mod names;
mod owners;
pub mod reach;
pub mod stack;
mod startup;

pub use causes::{Cause, CauseKind, Explanation};
pub use constructors::{Constructor, ConstructorArray, Constructors, LostConstructors};
pub use from_map::elf_from_map;
pub use image::*;
pub use layout::*;
pub use names::*;
pub use owners::*;
pub use startup::{
    Blind, Defect, Ending, Miss, ONE_LOOP, STEP_LIMIT, StartupRun, Sweep, TableMove, VIEWS_APART,
};
