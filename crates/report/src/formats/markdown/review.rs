//! The gate's report as one pull-request comment: the verdict, the table, the findings, the detail.
//!
//! Each part takes what room is left, failing images first, and the end says what found none.

use size_check_analysis::{By, Change};
use size_check_base::Delta;
use size_check_budget::{Headroom, Level, RegionFigures, Status};

use super::comment::{Comment, ROOM};
use super::several;
use super::syntax::{self, block, code, gone, table, table_lines};
use crate::layout::diagnostic::{self, Colour, Diagnostic};
use crate::layout::escape::{markup, printable};
use crate::layout::grid::{self, Grid, bytes, cell, names, numbers, words};
use crate::layout::shorten::cut;
use crate::layout::{Page, causes, rows, stack, text};
use crate::lead::Lead;
use crate::report::{About, PerImage, Report};
use crate::summary::{self, SharedCause};

/// Lets a workflow find its earlier comment.
const MARKER: &str = "<!-- size-check -->";
const BAR_WIDTH: usize = 10;
const MOST_CAUSES: usize = 5;
const MOST_LISTED: usize = 10;

pub(super) fn render(report: &Report, page: &Page) -> String {
    let (images, summary) = (report.worst_first(), report.summary());
    let mut comment = Comment::new(opening(report));
    let regions = table_lines(&overview(images.iter().map(|image| &image.about)));
    match &summary {
        None => comment.add_table(regions.clone(), ROOM * 6 / 10, "table row"),
        Some(summary) => {
            comment.add_table(table_lines(&several::overview(summary)), ROOM * 6 / 10, "image");
            comment.add(several::caveats(report, summary), ROOM * 7 / 10, "caveat");
            comment.text += if summary.causes.is_empty() { "" } else { "\nWhy they changed:\n\n" };
            comment.add(several::causes(report, summary), ROOM, "cause");
        }
    }

    let plain =
        |diagnostic: &Diagnostic| format!("\n{}\n", block(&diagnostic.render(Colour::Plain)));
    let problems = report.problems.iter().map(|problem| plain(&diagnostic::of_problem(problem)));
    let findings = summary::diagnostics(&images);
    let graver = findings.iter().filter(|shared| shared.diagnostic.level != Level::Note);
    let shown = graver.map(|shared| match &summary {
        None => plain(&shared.diagnostic),
        Some(summary) => several::finding(report, shared, summary.is_long()),
    });
    comment.add(problems.chain(shown), ROOM, "finding");
    let listed = images.iter().flat_map(|it| text::runs(it.findings())).flat_map(|(it, _)| it);
    let listed = listed.filter(|finding| finding.level != Level::Note).count();
    let all = report.count(Level::Error) + report.count(Level::Warning);
    comment.leave_out(all - listed, "repeated finding");

    let Some(summary) = summary else {
        let details = images.iter().filter_map(|it| detail(it, remarks(it), &[], page));
        comment.add(details, ROOM, "detail block");
        return comment.finish();
    };
    let details = (summary.in_full().into_iter())
        .filter_map(|image| detail(image, Vec::new(), &summary.causes, page));
    let (ahead, behind): (Vec<_>, Vec<_>) = details.partition(|_| !summary.is_long());
    comment.add(ahead, ROOM, "detail block");
    if images.iter().any(|image| image.has_content()) {
        comment.text += "\n<details><summary>All regions, and notes</summary>\n";
        comment.add_table(regions, ROOM, "table row");
        comment.add(behind, ROOM, "detail block");
        comment.add(several::remarks(report, &summary, &findings), ROOM, "note");
        comment.text += "\n</details>\n";
    }
    comment.finish()
}

pub(super) fn icon(status: Status, has_warning: bool) -> &'static str {
    match status {
        Status::Passed if has_warning => "⚠️",
        Status::Passed => "✅",
        Status::Failed | Status::Unchecked => "❌",
    }
}

fn opening(report: &Report) -> String {
    let icon = icon(report.status(), report.count(Level::Warning) > 0);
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

pub(super) fn left(headroom: Option<Headroom>) -> String {
    match headroom {
        Some(over @ Headroom::Over(_)) => format!("**{}**", text::headroom(over)),
        _ => bytes(headroom.and_then(Headroom::left)),
    }
}

pub(super) fn change(delta: Option<Delta>, change: Option<Change>) -> String {
    match (change, delta) {
        (Some(change), _) => change.name().into(),
        (None, Some(delta)) if delta.0 > 0 => format!("**{delta}**"),
        (None, delta) => cell(delta),
    }
}

/// The notes and what is allowed, then the caveats.
fn remarks(image: &PerImage) -> Vec<String> {
    let notes = image.findings().iter().filter(|finding| finding.level == Level::Note);
    let notes = notes.map(|finding| format!("note[{}]: {}", finding.code, finding.message));
    let lines: Vec<_> = notes.chain(image.allowed()).map(|remark| printable(&remark)).collect();
    let lines = (!lines.is_empty()).then(|| block(&lines.join("\n")));
    lines.into_iter().chain(image.about.qualifiers()).collect()
}

/// The causes that are not `told` yet, in plain sight. Folded away is what changed, or with no
/// baseline what is largest; then the `remarks`.
fn detail(
    image: &PerImage,
    remarks: Vec<String>,
    told: &[SharedCause],
    page: &Page,
) -> Option<String> {
    let about = &image.about;
    let figures = image.verdict().and(about.figures.as_ref())?;
    let is_compared = figures.bin.previous.is_some();
    let page = &Page { rows: page.rows.min(MOST_LISTED), ..page.clone() };
    let list = |(index, region): (usize, &RegionFigures)| {
        let changes = figures.rows(index, |it, at| is_compared.then(|| it.changes(By::Symbol, at)));
        let listed = changes.as_deref().or_else(|| Some(about.ledger()?.symbols(index)))?;
        let room = region.spare.filter(|_| !is_compared);
        let room = room.map(|spare| format!(", and {}", text::spare(spare)));
        let heading = format!("{} {}{}", code(&region.name), rows::total(region), cell(room));
        let grid = rows::grid(region, listed, By::Symbol, page);
        (!listed.is_empty()).then(|| format!("{heading}\n\n{}", table(&grid)))
    };
    let origins = causes::by_origin(figures, page.rows, page.width).map(|grid| table(&grid));
    let lists = figures.regions.iter().enumerate().filter_map(list);
    let mut blocks: Vec<_> = origins.into_iter().chain(lists).collect();
    let mut causes = causes::lines(&figures.regions, MOST_CAUSES);
    causes.retain(|line| !told.iter().any(|shared| shared.covers(line)));
    let causes = causes
        .iter()
        .find_map(causes::Line::cause)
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
    blocks.extend(remarks);
    let name = markup(&cut(&about.name, 100));
    let folded = (!blocks.is_empty()).then(|| {
        let body = blocks.join("\n\n");
        format!(
            "\n<details><summary><code>{name}</code>: {topic}</summary>\n\n{body}\n\n</details>\n"
        )
    });
    [causes, stack, folded].into_iter().flatten().reduce(|text, part| text + &part)
}
