//! The gate's report on several images: the summary, what they share, and then what is their own.

use std::collections::HashSet;

use size_check_budget::{Headroom, Level, Status};

use super::{BAD, BOLD, GOOD, NEAR, aside, lines, paint, section};
use crate::layout::diagnostic::Colour;
use crate::layout::escape::printable;
use crate::layout::grid::{Grid, cell, names, numbers, words};
use crate::layout::shorten::{cut, shorten};
use crate::layout::text::{self, wrap};
use crate::layout::{Block, Page, Phrase, WIDTH};
use crate::report::{PerImage, Report};
use crate::summary::{self, Line, Memory, Shared, Summary};

pub(super) fn blocks(report: &Report, summary: &Summary, page: &Page) -> Vec<String> {
    let in_full = summary.in_full();
    let is_in_full = |name: &str| in_full.iter().any(|image| image.about.name == name);
    let mut blocks = vec![overview(summary, page), causes(report, summary)];

    // Problems go to stderr.
    let findings = summary::diagnostics(&summary.images).into_iter();
    let findings = findings.filter(|shared| shared.diagnostic.code.is_some());
    let (own, common): (Vec<_>, Vec<_>) =
        findings.partition(|shared| matches!(shared.images[..], [only] if is_in_full(only)));
    let own: HashSet<_> = own.iter().map(|it| (it.images[0], it.diagnostic.message)).collect();
    let (notes, graver): (Vec<_>, Vec<_>) =
        common.iter().partition(|shared| shared.diagnostic.level == Level::Note);
    blocks.extend(graver.into_iter().map(|shared| finding(report, shared)));

    for &image in &in_full {
        let mut parts = image.blocks(page);
        parts.retain_mut(|part| match part {
            Block::Finding(finding) => own.contains(&(&*image.about.name, &*finding.message)),
            Block::Causes(lines) => {
                lines.retain(|line| !summary.causes.iter().any(|shared| shared.covers(line)));
                lines.iter().any(|line| line.cause().is_some())
            }
            _ => true,
        });
        blocks.extend(section(&image.about, &parts));
    }

    blocks.extend(notes.into_iter().map(|shared| finding(report, shared)));
    let others = summary.images.iter().copied().filter(|it| !is_in_full(&it.about.name));
    let others: Vec<_> = others.filter(|image| image.has_content()).collect();
    let remarks = summary::texts(&others, remarks).into_iter().map(|(remark, images)| {
        aside(&format!("{} ({})", remark.trim_end_matches('.'), whereabouts(report, &images)))
    });
    let hint = others.first().map(|_| aside("`--image NAME` shows the whole report on one image."));
    blocks.push(remarks.chain(hint).collect::<Vec<_>>().join("\n"));
    blocks
}

/// What must not be lost of an image that has no tables.
fn remarks(image: &PerImage) -> Vec<String> {
    let unlisted = text::runs(image.findings()).filter_map(|(_, more)| more).collect();
    [image.about.qualifiers(), unlisted, image.allowed()].concat()
}

fn overview(summary: &Summary, page: &Page) -> String {
    let all: Vec<_> = summary.lines().collect();
    let laid_out = |shows_left: bool| {
        let rows = all.iter().map(|line| row(line, shows_left));
        let [flash, flash_change, ram, ram_change, share, left] =
            ["Flash", "Change", "RAM", "Change", "", "Left"].map(numbers);
        let (image, status, tightest) = (names("Image"), words("Status"), names("Tightest"));
        let columns = [image, status, flash, flash_change, ram, ram_change, tightest, share, left];
        lines(&Grid::new(columns, rows.collect()))
    };
    let fits = |lines: &Vec<String>| lines[1..].iter().all(|it| it.chars().count() <= page.width);
    let mut shown = Some(laid_out(true)).filter(fits).unwrap_or_else(|| laid_out(false));
    for (text, line) in shown[1..].iter_mut().zip(&all) {
        let (word, style) = status(line);
        if let Some(start) = text.rfind(&format!("  {word}")).map(|at| at + 2) {
            text.replace_range(start..start + word.len(), &paint(style, word));
        }
    }
    shown.join("\n")
}

fn status(line: &Line) -> (&'static str, anstyle::Style) {
    match line.status {
        Status::Passed if line.has_warning => ("warning", NEAR),
        Status::Passed => (text::status(line.status), GOOD),
        Status::Failed | Status::Unchecked => (text::status(line.status), BAD),
    }
}

fn row(line: &Line, shows_left: bool) -> [String; 9] {
    const WIDEST_NAME: usize = 40;
    const WIDEST_LIMIT: usize = 16;
    let used = |memory: Option<Memory>| cell(memory.map(|it| it.used.exact()));
    let change = |memory: Option<Memory>| cell(memory.and_then(|it| it.delta));
    let tightest = line.tightest.as_ref();
    let left = tightest.filter(|_| shows_left).map(|limit| match limit.headroom {
        Headroom::Left(size) => size.exact(),
        over => text::headroom(over),
    });
    [
        cut(&printable(line.name), WIDEST_NAME),
        status(line).0.to_owned(),
        used(line.flash),
        if line.is_new { "new".to_owned() } else { change(line.flash) },
        used(line.ram),
        change(line.ram),
        cell(tightest.map(|limit| cut(&printable(limit.name), WIDEST_LIMIT))),
        cell(tightest.map(|limit| format!("{}%", limit.share / 100))),
        cell(left),
    ]
}

fn whereabouts(report: &Report, images: &[&str]) -> String {
    Phrase::join(&report.whereabouts(images), |name| format!("`{}`", printable(name)))
}

fn causes(report: &Report, summary: &Summary) -> String {
    let room = WIDTH - 2;
    let items = summary.causes.iter().map(|shared| {
        let changes: Vec<_> =
            shared.changes().map(|(kind, size)| format!("{size} {kind}")).collect();
        let heading = format!("{} {}", changes.join(", "), whereabouts(report, &shared.images));
        let name = |name: &str| format!("`{}`", shorten(name, room - "``,".len()));
        let sentence = shared.cause.describe(&name, &|place| cut(&printable(place), room));
        [wrap(&heading, room), wrap(&sentence, room)].concat().join("\n  ")
    });
    let title = summary.causes.first().map(|_| paint(BOLD, "Causes"));
    title.into_iter().chain(items).collect::<Vec<_>>().join("\n")
}

fn finding(report: &Report, shared: &Shared) -> String {
    let mut heading = whereabouts(report, &shared.images).replacen("in", "In", 1);
    if !shared.has_one_message() {
        heading += &format!("; shown for `{}`", printable(shared.images[0]));
    }
    let heading = paint(BOLD, &wrap(&(heading + ":"), WIDTH).join("\n"));
    let others = shared.other_errors().map(|(image, it)| aside(&format!("`{image}`: {it}")));
    let parts = [heading, shared.diagnostic.render(Colour::Ansi)].into_iter().chain(others);
    parts.collect::<Vec<_>>().join("\n")
}
