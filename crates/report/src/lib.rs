//! The tables, Markdown and JSON that size-check prints.
//!
//! Renderers compute nothing, so every format shows the same figures.

mod diagnostic;
mod grid;
mod json;
mod markdown;
mod table;
mod text;

use size_check_budget::{Problem, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For a terminal or a log, with ANSI colours that the caller strips where they do not belong.
    Table,
    Markdown,
    Json,
}

pub fn render(report: &Report, format: Format) -> String {
    match format {
        Format::Table => table::render(report),
        Format::Markdown => markdown::render(report),
        Format::Json => json::render(report),
    }
}

/// A problem as it goes to stderr, with ANSI colours.
pub fn render_problem(problem: &Problem) -> String {
    diagnostic::of_problem(problem).render(diagnostic::Colour::Ansi) + "\n"
}
