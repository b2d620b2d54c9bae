//! One renderer for each format that size-check writes.
//!
//! Renderers compute nothing, so every format shows the same figures. Names come from the user's
//! files, so each renderer escapes them for its own syntax.

mod diagnostic;
mod escape;
mod github;
mod grid;
mod html;
mod json;
mod junit;
mod markdown;
mod owners;
mod reach;
mod shorten;
mod table;
mod text;

use size_check_budget::{Problem, Report};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// For a terminal or a log, with ANSI colours that the caller strips where they do not belong.
    #[default]
    Table,
    Markdown,
    Json,
    /// The table, and a workflow command for each finding.
    Github,
    Junit,
    Html,
}

/// Where a report is shown.
#[derive(Clone, Debug)]
pub struct Page {
    /// How many owners to list for a region. JSON lists them all.
    pub rows: usize,
    /// The columns that a list of owners may take.
    pub width: usize,
    /// The folder that the report's paths start from, as seen from the top of the repository.
    pub folder: String,
}

pub fn render(report: &Report, format: Format, page: &Page) -> String {
    match format {
        Format::Table => table::render(report, page),
        Format::Markdown => escape::disarm(&markdown::render(report, page)),
        Format::Json => escape::json(&json::render(report)),
        Format::Github => github::render(report, page),
        Format::Junit => junit::render(report),
        Format::Html => html::render(report, page),
    }
}

/// A problem as it goes to stderr, with ANSI colours.
pub fn render_problem(problem: &Problem) -> String {
    escape::disarm(&diagnostic::of_problem(problem).render(diagnostic::Colour::Ansi)) + "\n"
}

/// A line as it goes to stderr.
pub fn render_line(line: &str) -> String {
    escape::disarm(&escape::printable(line))
}
