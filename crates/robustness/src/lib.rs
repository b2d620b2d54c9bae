//! What must hold for any input, however damaged.
//!
//! Each of the [`targets`] takes bytes down one path of size-check, and panics if anything on the
//! way does or if the figures do not reconcile. `fuzz/` runs them under libFuzzer, and
//! `tests/mutations` on seeded mutations.

mod examples;
mod image;
mod reports;
#[cfg(feature = "seeds")]
pub mod seeds;
pub mod targets;
