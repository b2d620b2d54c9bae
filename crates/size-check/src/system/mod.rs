//! Files, signals and the terminal.

pub mod files;
pub mod interrupt;
pub mod paths_in_text;
pub mod terminal;
