//! Files, signals and the terminal.

pub mod files;
pub mod interrupt;
pub mod terminal;
