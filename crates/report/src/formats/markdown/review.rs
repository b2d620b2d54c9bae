//! The gate's report as one pull-request comment: the verdict, the table, the findings, the detail.
//!
//! Each part takes what room is left, failing images first, and the end says what found none.

use std::cmp::Reverse;

use size_check_analysis::{By, Change};
use size_check_base::Delta;
use size_check_budget::{Headroom, Level, RegionFigures, Status, Verdict};

use super::syntax::{self, block, code, gone, table, table_lines};
use crate::layout::diagnostic::{self, Colour};
use crate::layout::escape::{markup, printable};
use crate::layout::grid::{self, Grid, bytes, cell, names, numbers, words};
use crate::layout::shorten::cut;
use crate::layout::text::{self, count};
use crate::layout::{Page, causes, rows, stack};
use crate::lead::Lead;
use crate::report::{About, Report, View};

/// Lets a workflow find its earlier comment.
const MARKER: &str = "<!-- size-check -->";
/// GitHub refuses a comment of more than 65,536 characters. This leaves some for the last words.
const ROOM: usize = 64_000;
const BAR_WIDTH: usize = 10;
const MOST_CAUSES: usize = 5;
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

pub(super) fn render<V: View>(report: &Report<V>, page: &Page) -> String {
    let mut images: Vec<_> = report.images.iter().collect();
    images.sort_by_key(|image| Reverse(image.status()));
    let mut comment = Comment { text: opening(report), left_out: Vec::new() };

    let lines = table_lines(&overview(images.iter().map(|image| &image.about)));
    if lines.len() > 2 {
        comment.text += "\n";
        comment.add(lines.into_iter().map(|line| line + "\n"), ROOM * 6 / 10, "table row");
    }
    let problems = report.problems.iter().map(|problem| (None, diagnostic::of_problem(problem)));
    let mut diagnostics: Vec<_> = problems.collect();
    let mut unlisted = 0;
    for image in &images {
        let name = (images.len() > 1).then_some(&image.about.name);
        diagnostics
            .extend(image.about.problems.iter().map(|it| (name, diagnostic::of_problem(it))));
        let shown = text::runs(image.findings()).flat_map(|(shown, _)| shown);
        let shown: Vec<_> = shown.filter(|finding| finding.level != Level::Note).collect();
        unlisted +=
            image.findings().iter().filter(|it| it.level != Level::Note).count() - shown.len();
        diagnostics.extend(shown.into_iter().map(|it| (name, diagnostic::of_finding(it))));
    }
    diagnostics.sort_by_key(|(_, diagnostic)| diagnostic.level);
    let findings = diagnostics.iter().map(|(image, diagnostic)| {
        let image = image.map(|name| format!("\n**{}**\n", code(name))).unwrap_or_default();
        format!("{image}\n{}\n", block(&diagnostic.render(Colour::Plain)))
    });
    comment.add(findings, ROOM, "finding");
    comment.left_out.extend((unlisted > 0).then(|| count(unlisted, "repeated finding")));
    images.sort_by_key(|image| Reverse((image.status(), image.about.largest_change())));
    let details = images.iter().filter_map(|image| detail(&image.about, image.verdict()?, page));
    comment.add(details, ROOM, "detail block");

    if !comment.left_out.is_empty() {
        let parts = comment.left_out.join(", ");
        comment.text +=
            &format!("\nLeft out to fit one comment: {parts}. `--format json` has everything.\n");
    }
    comment.text
}

fn opening<V: View>(report: &Report<V>) -> String {
    let icon = match report.status() {
        Status::Passed if report.count(Level::Warning) == 0 => "✅",
        Status::Passed => "⚠️",
        Status::Failed | Status::Unchecked => "❌",
    };
    let tally = (!report.images.is_empty()).then(|| format!(": {}", report.tally()));
    let lead = report.lead().and_then(lead);
    let baseline = report.baseline.as_ref().map(|name| format!("Compared with {}.", code(name)));
    let facts: Vec<_> = [lead, baseline, gone(&report.gone)].into_iter().flatten().collect();
    let facts = if facts.is_empty() { String::new() } else { format!("\n{}\n", facts.join(" ")) };
    let status = text::status(report.status());
    format!("{MARKER}\n### {icon} size-check {status}{}\n{facts}", tally.unwrap_or_default())
}

fn lead(lead: Lead) -> Option<String> {
    Some(match lead {
        Lead::Problem(image, problem) => {
            let image = image.map(|image| format!(" in {}", code(&image.name)));
            format!("Problem{}: {}.", cell(image), code(&problem.message))
        }
        Lead::Failure(image, finding, _) => {
            format!("**{}** in {}: {}.", finding.code, code(&image.name), code(&finding.message))
        }
        Lead::Tightest(image, region) => format!(
            "Tightest: {} of {}, at **{}%** of its limit, {}.",
            code(&region.name),
            code(&image.name),
            region.share_of_limit()? / 100,
            text::headroom(region.headroom()?),
        ),
    })
}

fn overview<'a>(images: impl Iterator<Item = &'a About>) -> Grid {
    let left = |headroom: Option<Headroom>| match headroom {
        Some(over @ Headroom::Over(_)) => format!("**{}**", text::headroom(over)),
        _ => bytes(headroom.and_then(Headroom::left)),
    };
    let mut rows = Vec::new();
    for (image, figures) in images.filter_map(|it| Some((&it.name, it.figures.as_ref()?))) {
        rows.extend(figures.present_regions().map(|(_, region)| {
            let bar = region.share_of_limit().map(|share| grid::bar(share, BAR_WIDTH));
            [
                image.clone(),
                region.name.clone(),
                region.total.used.exact(),
                change(region.total.delta(), figures.change().or(region.change)),
                bytes(region.limit()),
                left(region.headroom()),
                cell(bar.map(|(bar, percent)| format!("`{bar}` {percent}"))),
            ]
        }));
        let groups = figures.groups.iter().filter(|group| group.total.max.is_some());
        let groups =
            groups.map(|group| (format!("{}: {}", group.region, group.name), &group.total));
        let groups = groups.chain(figures.artifacts.iter().map(|it| (it.path.clone(), &it.total)));
        // Without a budget, a flat binary that is no larger than the regions' contents says nothing.
        let bin = figures.flat_binary().filter(|bin| {
            bin.max.is_some() || figures.regions.iter().all(|region| region.total.used < bin.used)
        });
        rows.extend(groups.chain(bin.map(|bin| (".bin".to_owned(), bin))).map(|(name, total)| {
            let (used, delta) = (total.used.exact(), change(total.delta(), None));
            [
                image.clone(),
                name,
                used,
                delta,
                bytes(total.max()),
                left(total.headroom()),
                String::new(),
            ]
        }));
    }
    let [used, change, limit, left] = ["Used", "Change", "Limit", "Left"].map(numbers);
    Grid::new([names("Image"), names("Region"), used, change, limit, left, words("Usage")], rows)
}

fn change(delta: Option<Delta>, change: Option<Change>) -> String {
    match (change, delta) {
        (Some(change), _) => change.name().into(),
        (None, Some(delta)) if delta.0 > 0 => format!("**{delta}**"),
        (None, delta) => cell(delta),
    }
}

/// The causes, in plain sight. Folded away is what changed, or with no baseline what is largest; then the notes and what is allowed.
fn detail(about: &About, verdict: &Verdict, page: &Page) -> Option<String> {
    let figures = about.figures.as_ref()?;
    let is_compared = figures.bin.previous.is_some();
    let page = &Page { rows: page.rows.min(MOST_LISTED), ..page.clone() };
    let list = |(index, region): (usize, &RegionFigures)| {
        let ledger = figures.ledger.as_ref()?;
        let changes = is_compared.then(|| ledger.changes(By::Symbol, index));
        let listed = changes.as_deref().unwrap_or(ledger.symbols(index));
        let room = region.spare.filter(|_| !is_compared);
        let room = room.map(|spare| format!(", and {}", text::spare(spare)));
        let heading = format!("{} {}{}", code(&region.name), rows::total(region), cell(room));
        let grid = rows::grid(region, listed, By::Symbol, page);
        (!listed.is_empty()).then(|| format!("{heading}\n\n{}", table(&grid)))
    };
    let origins = causes::by_origin(figures, page.rows, page.width).map(|grid| table(&grid));
    let lists = figures.regions.iter().enumerate().filter_map(list);
    let mut blocks: Vec<_> = origins.into_iter().chain(lists).collect();
    let causes = causes::lines(&figures.regions, MOST_CAUSES);
    let causes = causes
        .first()
        .map(|_| format!("\nWhy {} changed:\n\n{}\n", code(&about.name), syntax::causes(&causes)));
    let short = &Page { rows: MOST_CAUSES, ..page.clone() };
    let stack = stack::summary(figures.stack.as_ref(), short);
    let stack: String = stack.iter().map(|grid| format!("\n{}\n", table(grid))).collect();
    let stack =
        (!stack.is_empty()).then(|| format!("\nThe stack of {}:\n{stack}", code(&about.name)));
    let topic = match (blocks.is_empty(), is_compared) {
        (true, _) => "notes",
        (false, true) => "what changed",
        (false, false) => "largest symbols",
    };
    let notes = verdict.findings.iter().filter(|finding| finding.level == Level::Note);
    let notes = notes.map(|finding| format!("note[{}]: {}", finding.code, finding.message));
    let remarks = notes.chain(verdict.allowed.iter().map(text::allowed));
    let remarks: Vec<_> = remarks.map(|remark| printable(&remark)).collect();
    blocks.extend((!remarks.is_empty()).then(|| block(&remarks.join("\n"))));
    blocks.extend(about.qualifiers());
    let name = markup(&cut(&about.name, 100));
    let folded = (!blocks.is_empty()).then(|| {
        let body = blocks.join("\n\n");
        format!(
            "\n<details><summary><code>{name}</code>: {topic}</summary>\n\n{body}\n\n</details>\n"
        )
    });
    [causes, stack, folded].into_iter().flatten().reduce(|text, part| text + &part)
}
