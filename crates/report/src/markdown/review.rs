//! The gate's report as one pull-request comment: the verdict, the table, the findings, the detail.
//!
//! Each part takes what room is left, failing images first, and the end says what found none.

use std::cmp::Reverse;

use size_check_analysis::By;
use size_check_budget::{Change, ImageReport, Level, RegionRow, Report, Status};
use size_check_elf::Delta;

use super::syntax::{block, code, table, table_lines};
use super::{LIST_WIDTH, gone};
use crate::diagnostic::{self, Colour};
use crate::grid::{self, Grid, cell, names, numbers, words};
use crate::shorten::cut;
use crate::text::{self, count, markup};
use crate::{Page, owners};

/// Lets a workflow find its earlier comment.
const MARKER: &str = "<!-- size-check -->";
/// GitHub refuses a comment of more than 65,536 characters. This leaves some for the last words.
const ROOM: usize = 64_000;
const BAR_WIDTH: usize = 10;
const MOST_LISTED: usize = 10;

struct Comment {
    text: String,
    left_out: Vec<String>,
}

impl Comment {
    /// Adds those of `parts` that fit under `limit`, and counts the others as `noun`s.
    fn add(&mut self, parts: impl IntoIterator<Item = String>, limit: usize, noun: &str) {
        let mut missing = 0;
        for part in parts {
            if self.text.len() + part.len() <= limit {
                self.text += &part;
            } else {
                missing += 1;
            }
        }
        self.left_out.extend((missing > 0).then(|| count(missing, noun)));
    }
}

pub(super) fn render(report: &Report, page: &Page) -> String {
    let mut images: Vec<_> = report.images.iter().collect();
    images.sort_by_key(|image| Reverse(image.status));
    let mut comment = Comment { text: opening(report), left_out: Vec::new() };

    let lines = table_lines(&overview(&images));
    if lines.len() > 2 {
        comment.text += "\n";
        comment.add(lines.into_iter().map(|line| line + "\n"), ROOM * 6 / 10, "table row");
    }
    let problems = report.problems.iter().map(|problem| (None, diagnostic::of_problem(problem)));
    let mut diagnostics: Vec<_> = problems.collect();
    let mut unlisted = 0;
    for image in &images {
        let name = (images.len() > 1).then_some(&image.name);
        diagnostics.extend(image.problems.iter().map(|it| (name, diagnostic::of_problem(it))));
        let shown = text::runs(&image.findings).flat_map(|(shown, _)| shown);
        let shown: Vec<_> = shown.filter(|finding| finding.level != Level::Note).collect();
        unlisted +=
            image.findings.iter().filter(|it| it.level != Level::Note).count() - shown.len();
        diagnostics.extend(shown.into_iter().map(|it| (name, diagnostic::of_finding(it))));
    }
    diagnostics.sort_by_key(|(_, diagnostic)| diagnostic.level);
    let findings = diagnostics.iter().map(|(image, diagnostic)| {
        let image = image.map(|name| format!("\n**{}**\n", code(name))).unwrap_or_default();
        format!("{image}\n{}\n", block(&diagnostic.render(Colour::Plain)))
    });
    comment.add(findings, ROOM, "finding");
    comment.left_out.extend((unlisted > 0).then(|| count(unlisted, "repeated finding")));
    images.sort_by_key(|image| Reverse((image.status, largest_change(image))));
    comment.add(images.iter().filter_map(|image| detail(image, page)), ROOM, "detail block");

    if !comment.left_out.is_empty() {
        let parts = comment.left_out.join(", ");
        comment.text +=
            &format!("\nLeft out to fit one comment: {parts}. `--format json` has everything.\n");
    }
    comment.text
}

fn opening(report: &Report) -> String {
    let icon = match report.status() {
        Status::Passed if report.count(Level::Warning) == 0 => "✅",
        Status::Passed => "⚠️",
        Status::Failed | Status::Unchecked => "❌",
    };
    let tally = (!report.images.is_empty()).then(|| format!(": {}", text::tally(report)));
    let tightest = report.tightest().map(|(image, row, share)| {
        format!(
            "Tightest: {} of {}, at **{}%** of its limit, {}.",
            code(&row.name),
            code(&image.name),
            share / 100,
            text::margin(row.left, row.over).unwrap_or_default(),
        )
    });
    let baseline = report.baseline.as_ref().map(|name| format!("Compared with {}.", code(name)));
    let facts: Vec<_> = [tightest, baseline, gone(report)].into_iter().flatten().collect();
    let facts = if facts.is_empty() { String::new() } else { format!("\n{}\n", facts.join(" ")) };
    let status = text::status(report.status());
    format!("{MARKER}\n### {icon} size-check {status}{}\n{facts}", tally.unwrap_or_default())
}

fn overview(images: &[&ImageReport]) -> Grid {
    let margin = |left, over: Option<_>| match over {
        Some(_) => format!("**{}**", cell(text::margin(None, over))),
        None => cell(left),
    };
    let mut rows = Vec::new();
    for image in images {
        let name = || image.name.clone();
        rows.extend(grid::shown_regions(image).map(|row| {
            let bar = row.share_of_limit().map(|share| grid::bar(share, BAR_WIDTH));
            [
                name(),
                row.name.clone(),
                cell(row.used.map(|used| used.exact())),
                change(row.delta, image.change.or(row.change)),
                cell(row.limit()),
                margin(row.left, row.over),
                cell(bar.map(|(bar, percent)| format!("`{bar}` {percent}"))),
            ]
        }));
        let groups = image.groups.iter().filter(|group| group.max.is_some());
        rows.extend(groups.map(|group| {
            let (what, used) = (format!("{}: {}", group.region, group.name), group.used.exact());
            let (delta, left) = (change(group.delta, None), margin(group.left, group.over));
            [name(), what, used, delta, cell(group.max), left, String::new()]
        }));
        // Without a budget, a flat binary that is no larger than the regions' contents says nothing.
        let is_telling = |size| image.regions.iter().all(|row| row.used < Some(size));
        let size = image.bin_size.filter(|&size| {
            image.max_bin.is_some() || (image.hosted != Some(true) && is_telling(size))
        });
        rows.extend(size.map(|size| {
            let (delta, left) =
                (change(image.bin_delta, None), margin(image.bin_left, image.bin_over));
            [name(), ".bin".into(), size.exact(), delta, cell(image.max_bin), left, String::new()]
        }));
    }
    let columns = [
        names("Image"),
        names("Region"),
        numbers("Used"),
        numbers("Change"),
        numbers("Limit"),
        numbers("Left"),
        words("Usage"),
    ];
    Grid::new(columns, rows)
}

fn change(delta: Option<Delta>, change: Option<Change>) -> String {
    match (change, delta) {
        (Some(change), _) => text::change(change).into(),
        (None, Some(delta)) if delta.0 > 0 => format!("**{delta}**"),
        (None, delta) => cell(delta),
    }
}

fn largest_change(image: &ImageReport) -> Option<u64> {
    image.regions.iter().filter_map(|row| Some(row.delta?.magnitude().0)).max()
}

/// What changed, or with no baseline what is largest; then the notes and what is allowed.
fn detail(image: &ImageReport, page: &Page) -> Option<String> {
    let is_compared = image.bin_delta.is_some();
    let list = |region: &RegionRow| {
        let rows = if is_compared { region.rows.as_ref()? } else { &region.symbols };
        let grid = owners::grid(region, rows, By::Symbol, page.rows.min(MOST_LISTED), LIST_WIDTH);
        let room = region.stack_and_heap.filter(|_| !is_compared);
        let room = room.map(|room| format!(", and {room} of room for stack and heap"));
        let heading = format!("{} {}{}", code(&region.name), owners::total(region), cell(room));
        (!rows.is_empty()).then(|| format!("{heading}\n\n{}", table(&grid)))
    };
    let mut blocks: Vec<_> = image.regions.iter().filter_map(list).collect();
    let topic = match (blocks.is_empty(), is_compared) {
        (true, _) => "notes",
        (false, true) => "what changed",
        (false, false) => "largest symbols",
    };
    let notes = image.findings.iter().filter(|finding| finding.level == Level::Note);
    let notes = notes.map(|finding| format!("note[{}]: {}", finding.code, finding.message));
    let remarks = notes.chain(image.allowed.iter().map(text::allowed));
    let remarks: Vec<_> = remarks.map(|remark| text::printable(&remark)).collect();
    blocks.extend((!remarks.is_empty()).then(|| block(&remarks.join("\n"))));
    blocks.extend(text::caveats(image));
    let name = markup(&cut(&image.name, 100));
    (!blocks.is_empty()).then(|| {
        let body = blocks.join("\n\n");
        format!(
            "\n<details><summary><code>{name}</code>: {topic}</summary>\n\n{body}\n\n</details>\n"
        )
    })
}
