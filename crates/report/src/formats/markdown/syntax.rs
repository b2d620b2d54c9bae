//! GitHub's Markdown. Users' text goes into code spans and blocks, where nothing is a tag, a link,
//! an emoji or a mention; a backslash would not stop the last three.

use std::borrow::Cow;

use crate::layout::causes::Line;
use crate::layout::escape::printable;
use crate::layout::grid::{Grid, Holds};
use crate::layout::shorten::{cut, shorten};

const LONGEST_NAME: usize = 200;
/// Of a symbol in a sentence.
pub(super) const WIDEST_NAME: usize = 90;

pub(super) fn code(text: &str) -> String {
    let text = cut(&printable(text), LONGEST_NAME);
    let ticks = backticks(&text, 1);
    let space = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    if text.is_empty() { text } else { format!("{ticks}{space}{text}{space}{ticks}") }
}

pub(super) fn block(body: &str) -> String {
    let fence = backticks(body, 3);
    format!("{fence}text\n{body}\n{fence}")
}

/// A run of at least `least`, and longer than any in `text`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// The two lines of the heading, then a line for each row.
pub(super) fn table_lines(grid: &Grid) -> Vec<String> {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let titles = grid.columns.iter().map(|column| match &column.title {
        Cow::Borrowed(words) => (*words).to_owned(),
        Cow::Owned(name) => name_cell(name),
    });
    let rules = grid.columns.iter().map(|column| match column.holds {
        Holds::Numbers => "--:".to_owned(),
        Holds::Words | Holds::Names => ":--".to_owned(),
    });
    let rows = grid.rows.iter().map(|row| {
        let cells = row.iter().zip(&grid.columns).map(|(cell, column)| match column.holds {
            Holds::Names => name_cell(cell),
            Holds::Words | Holds::Numbers => cell.clone(),
        });
        line(cells.collect())
    });
    [line(titles.collect()), line(rules.collect())].into_iter().chain(rows).collect()
}

pub(super) fn table(grid: &Grid) -> String {
    table_lines(grid).join("\n")
}

/// The latest rows, so that the whole still fits a comment.
pub(super) fn log(grid: &Grid) -> String {
    const MOST_ROWS: usize = 100;
    let (mut lines, left_out) = (table_lines(grid), grid.rows.len().saturating_sub(MOST_ROWS));
    lines.drain(2..2 + left_out);
    match left_out {
        0 => lines.join("\n"),
        _ => format!(
            "The latest {MOST_ROWS} of {} commits:\n\n{}",
            grid.rows.len(),
            lines.join("\n")
        ),
    }
}

fn name_cell(name: &str) -> String {
    // Markdown drops the spaces that indent a section under its segment.
    let (indent, name) = name.strip_prefix("  ").map_or(("", name), |rest| ("&emsp;", rest));
    // A bar ends the cell even in a code span, and parsers differ on a backslash ahead of its own.
    indent.to_owned() + &code(name).replace(r"\|", "\\\u{2060}|").replace('|', r"\|")
}

/// A list item for each cause.
pub(super) fn causes(lines: &[Line]) -> String {
    let items = lines.iter().map(|line| {
        let changes =
            line.changes.iter().map(|(region, delta)| format!("**{delta}** {}", code(region)));
        let sentence = line.describe(|name| code(&shorten(name, WIDEST_NAME)), code);
        format!("- {}: {sentence}", changes.collect::<Vec<_>>().join(", "))
    });
    items.collect::<Vec<_>>().join("\n")
}

/// The sentence about the images that only the baseline has.
pub(super) fn gone(images: &[String]) -> Option<String> {
    const MOST_NAMED: usize = 10;
    let mut names: Vec<_> = images.iter().take(MOST_NAMED).map(|name| code(name)).collect();
    names.extend(images.get(MOST_NAMED).map(|_| format!("{} more", images.len() - MOST_NAMED)));
    (!names.is_empty()).then(|| format!("Gone since the baseline: {}.", names.join(", ")))
}
