//! The report for a code review.

use size_check_budget::{ImageReport, Report, Status, View};
use size_check_elf::Size;

use crate::diagnostic::{self, Colour, Diagnostic};
use crate::grid::{self, Column, Grid};
use crate::text::{self, printable};

const BAR_WIDTH: usize = 10;

pub(crate) fn render(report: &Report) -> String {
    let mut blocks = Vec::new();
    if report.view == View::Gate || report.status() == Status::Unchecked {
        let tally = if report.images.is_empty() {
            String::new()
        } else {
            format!(": {}", text::tally(report))
        };
        blocks.push(format!("**size-check {}**{tally}", text::status(report.status())));
    }
    blocks.extend(report.problems.iter().map(|problem| fenced(&diagnostic::of_problem(problem))));
    for image in &report.images {
        let status = if report.view == View::Gate {
            format!(": {}", text::status(image.status))
        } else {
            String::new()
        };
        blocks.push(format!("### {}{status}", escape(&image.name)));
        let elf = image.elf.clone().filter(|elf| *elf != image.name);
        let scripts =
            (!image.scripts.is_empty()).then(|| format!("read {}", image.scripts.join(", ")));
        blocks.push(escape(
            &[elf, text::toolchain(image), scripts]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" · "),
        ));
        match (report.view, &image.listing) {
            _ if image.regions.is_empty() => {}
            (View::Gate, _) => gate(image, &mut blocks),
            (_, Some(listing)) => {
                blocks.push(table(&Grid::sections(listing)));
                blocks.push(list(grid::free_segments(listing)));
            }
            (_, None) => blocks.push(table(&Grid::regions(image))),
        }
        blocks
            .extend(image.problems.iter().map(|problem| fenced(&diagnostic::of_problem(problem))));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn gate(image: &ImageReport, blocks: &mut Vec<String>) {
    let over = |size: Size| format!("over by {}", size.exact());
    let remarks = grid::shown_regions(image).map(|row| {
        let bar = row
            .share
            .map(|share| grid::bar(share, BAR_WIDTH))
            .map(|(bar, percent)| format!("{bar} {percent}"));
        let room = row.stack_and_heap.map(|room| format!("{room} for stack and heap"));
        [bar, row.over.map(over), room].into_iter().flatten().collect::<Vec<_>>().join(", ")
    });
    let remarks: Vec<_> = remarks.chain([image.bin_over.map(over).unwrap_or_default()]).collect();
    let mut grid = Grid::usage(image);
    if remarks.iter().any(|remark| !remark.is_empty()) {
        grid.columns.push(Column { title: "Usage", is_numeric: false });
        grid.rows.iter_mut().zip(remarks).for_each(|(row, remark)| row.push(remark));
    }
    blocks.push(table(&grid));
    blocks.extend(image.estimated.map(|why| format!("Estimates: {why}.")));
    for (shown, more) in text::runs(&image.findings) {
        blocks.extend(shown.iter().map(|finding| fenced(&diagnostic::of_finding(finding))));
        blocks.extend(more);
    }
    blocks.push(list(
        image
            .allowed
            .iter()
            .map(|allowed| format!("allowed {}: {}", allowed.finding.code, text::allowed(allowed))),
    ));
}

fn table(grid: &Grid) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let titles = grid.columns.iter().map(|column| column.title.to_owned());
    let rules =
        grid.columns.iter().map(|column| if column.is_numeric { "--:" } else { ":--" }.to_owned());
    // Markdown drops the spaces that indent a section under its segment.
    let cell = |cell: &String| {
        cell.strip_prefix("  ")
            .map_or_else(|| escape(cell), |rest| format!("&emsp;{}", escape(rest)))
    };
    let rows = grid.rows.iter().map(|row| line(row.iter().map(cell).collect()));
    [line(titles.collect()), line(rules.collect())]
        .into_iter()
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {}", escape(&item))).collect::<Vec<_>>().join("\n")
}

/// A code block whose fence is longer than any run of backticks in it.
fn fenced(diagnostic: &Diagnostic) -> String {
    let body = diagnostic.render(Colour::Plain);
    let longest = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{body}\n{fence}")
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        if "\\`*_[]<>|~&#$!@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
