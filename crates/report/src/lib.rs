//! What a command has to show, and the formats that show it.
//!
//! A command returns a [`Report`] of its own [`View`], which words its result as blocks that any
//! format can lay out. Nothing here measures or judges, so every format has the same figures.
//! Names come from the user's files, so each format escapes them for its own syntax.

#![warn(clippy::disallowed_methods)]

mod drawing;
mod formats;
mod json;
mod layout;
mod lead;
mod recorded;
mod report;
mod summary;
pub mod timeline;
pub mod views;

use size_check_base::Problem;

pub use drawing::Drawing;
pub use formats::Format;
pub use layout::Page;
pub use recorded::read_report;
pub use report::{About, Answer, AsView, Estimate, Manner, PerImage, Report, View};

use layout::{diagnostic, escape};

/// A problem as it goes to stderr, with ANSI colours.
pub fn render_problem(problem: &Problem) -> String {
    escape::disarm(&diagnostic::of_problem(problem).render(diagnostic::Colour::Ansi)) + "\n"
}

/// A line as it goes to stderr.
pub fn render_line(line: &str) -> String {
    escape::disarm(&escape::printable(line))
}
