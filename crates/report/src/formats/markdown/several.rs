//! The parts of a review that only several images need.

use size_check_budget::{Level, Status};

use super::review::{change, icon, left};
use super::syntax::{WIDEST_NAME, block, code};
use crate::layout::Phrase;
use crate::layout::diagnostic::Colour;
use crate::layout::escape::{markup, printable};
use crate::layout::grid::{Grid, cell, names, numbers, words};
use crate::layout::shorten::{cut, shorten};
use crate::report::Report;
use crate::summary::{self, Line, Memory, Shared, Summary};

/// It has no bars and no bytes left, since GitHub would wrap the rows of a wider table.
pub(super) fn overview(summary: &Summary) -> Grid {
    let row = |line: Line| {
        let used = |memory: Option<Memory>| cell(memory.map(|it| it.used.exact()));
        let change = |memory: Option<Memory>| change(memory.and_then(|it| it.delta), None);
        let tightest = line.tightest.as_ref();
        [
            icon(line.status, line.has_warning).to_owned(),
            line.name.to_owned(),
            used(line.flash),
            if line.is_new { "new".to_owned() } else { change(line.flash) },
            used(line.ram),
            change(line.ram),
            cell(tightest.map(|limit| limit.name)),
            cell(tightest.map(|limit| match limit.headroom.over() {
                Some(_) => left(Some(limit.headroom)),
                None => format!("{}%", limit.share / 100),
            })),
        ]
    };
    let [flash, flash_change, ram, ram_change, usage] =
        ["Flash", "Change", "RAM", "Change", "Usage"].map(numbers);
    let status = words("");
    let [image, tightest] = ["Image", "Tightest"].map(names);
    let columns = [status, image, flash, flash_change, ram, ram_change, tightest, usage];
    Grid::new(columns, summary.lines().map(row).collect())
}

/// What qualifies the figures of the images that do not pass, such as a link that failed.
pub(super) fn caveats(report: &Report, summary: &Summary) -> Vec<String> {
    let failing = summary.images.iter().copied().filter(|it| it.status() != Status::Passed);
    let caveats = summary::texts(&failing.collect::<Vec<_>>(), |it| it.about.caveats.clone());
    let sentences = caveats
        .into_iter()
        .map(|(caveat, images)| format!("\n<sub>{}: {caveat}.</sub>\n", heading(report, &images)));
    sentences.collect()
}

fn heading(report: &Report, images: &[&str]) -> String {
    Phrase::join(&report.whereabouts(images), code).replacen("in", "In", 1)
}

/// A list item for each.
pub(super) fn causes(report: &Report, summary: &Summary) -> Vec<String> {
    let items = summary.causes.iter().map(|shared| {
        let changes: Vec<_> =
            shared.changes().map(|(kind, it)| format!("**{it}** {kind}")).collect();
        let images = Phrase::join(&report.whereabouts(&shared.images), code);
        let sentence = shared.cause.describe(&|name| code(&shorten(name, WIDEST_NAME)), &code);
        format!("- {} {images}: {sentence}\n", changes.join(", "))
    });
    items.collect()
}

/// Under the names of its images. Among many images it is folded to one line.
pub(super) fn finding(report: &Report, shared: &Shared, is_folded: bool) -> String {
    const LONGEST_MESSAGE: usize = 160;
    let (diagnostic, images) = (&shared.diagnostic, report.whereabouts(&shared.images));
    let others = shared.other_errors().map(|(image, it)| printable(&format!("{image}: {it}")));
    let body: Vec<_> = [diagnostic.render(Colour::Plain)].into_iter().chain(others).collect();
    let body = block(&body.join("\n"));
    let shown_for = |quote: &dyn Fn(&str) -> String| {
        cell(
            (!shared.has_one_message()).then(|| format!("; shown for {}", quote(shared.images[0]))),
        )
    };
    if !is_folded {
        let images = heading(report, &shared.images);
        return format!("\n**{images}**{}\n\n{body}\n", shown_for(&code));
    }
    let tagged = |text: &str| format!("<code>{}</code>", markup(&cut(text, LONGEST_MESSAGE)));
    format!(
        "\n<details><summary>{} <b>{}</b> {}{}: {}</summary>\n\n{body}\n\n</details>\n",
        if diagnostic.level == Level::Error { "❌" } else { "⚠️" },
        diagnostic.code.unwrap_or("problem"),
        Phrase::join(&images, tagged),
        shown_for(&tagged),
        tagged(diagnostic.message),
    )
}

/// The notes, the caveats and what is allowed, each once.
pub(super) fn remarks(report: &Report, summary: &Summary, findings: &[Shared]) -> Vec<String> {
    let notes = findings.iter().filter(|shared| shared.diagnostic.level == Level::Note).map(|it| {
        let (code, message) = (it.diagnostic.code.unwrap_or_default(), it.diagnostic.message);
        let example = (!it.has_one_message()).then(|| format!(" (as in {})", it.images[0]));
        (format!("note[{code}]: {message}{}", cell(example)), it.images.clone())
    });
    let others = summary::texts(&summary.images, |it| {
        let mut qualifiers = it.about.qualifiers();
        // Those of an image that does not pass stand under the table.
        let told = if it.status() == Status::Passed { 0 } else { it.about.caveats.len() };
        qualifiers.truncate(qualifiers.len() - told);
        [qualifiers, it.allowed()].concat()
    });
    let remarks = notes.chain(others).map(|(remark, images)| {
        format!("\n{}:\n\n{}\n", heading(report, &images), block(&printable(&remark)))
    });
    remarks.collect()
}
