//! The report for a terminal or a CI log.

mod several;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};
use size_check_budget::{Figures, Headroom, Standing, Status};

use crate::layout::diagnostic::{self, Colour};
use crate::layout::escape::{self, printable};
use crate::layout::grid::{self, Grid, Holds};
use crate::layout::shorten::{cut, shorten};
use crate::layout::text::{self, wrap};
use crate::layout::{Block, Page, Phrase, WIDTH, advice, causes};
use crate::report::{About, PerImage, Report};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const NEAR: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();

pub(super) fn render(report: &Report, page: &Page) -> String {
    let whole = |image: &PerImage| section(&image.about, &image.blocks(page));
    let mut blocks = match report.summary() {
        Some(summary) => several::blocks(report, &summary, page),
        None => report.images.iter().filter(|it| it.has_content()).flat_map(whole).collect(),
    };
    if !report.gone.is_empty() {
        blocks.push(aside(&format!("Gone since the baseline: {}.", report.gone.join(", "))));
    }
    // With nothing measured, the problems on stderr say it all.
    if report.manner.judges && !blocks.is_empty() {
        blocks.push(verdict(report));
    }
    let blocks = blocks.into_iter().filter(|block| !block.is_empty()).map(|block| block + "\n");
    escape::disarm(&blocks.collect::<Vec<_>>().join("\n"))
}

fn section(about: &About, blocks: &[Block]) -> Vec<String> {
    [heading(about)].into_iter().chain(blocks.iter().map(laid_out)).collect()
}

fn laid_out(block: &Block) -> String {
    let paragraph = |phrases: &Vec<Phrase>| {
        let text = Phrase::join(phrases, |name| format!("`{}`", cut(&printable(name), WIDTH - 4)));
        wrap(&text, WIDTH - 2).join("\n  ")
    };
    let lines = match block {
        Block::Grid(grid) | Block::Log(grid) => lines(grid),
        Block::Step { title, changes, causes: lines } => {
            let changes = changes.iter().map(|(region, it)| format!("{it} {}", printable(region)));
            let changes = changes.collect::<Vec<_>>().join(", ");
            let mut heading =
                wrap(&format!("{}: {changes}", printable(title)), WIDTH - 2).join("\n  ");
            heading = paint(BOLD, &heading);
            [heading].into_iter().chain(causes(lines).into_iter().skip(1)).collect()
        }
        Block::List { region, total, grid } => {
            [vec![format!("{}  {total}", paint(BOLD, &printable(region)))], lines(grid)].concat()
        }
        Block::Causes(lines) => causes(lines),
        Block::Usage(figures) => usage(figures),
        Block::Sentences(sentences) => sentences.iter().map(paragraph).collect(),
        Block::Lines { title, lines } => [title.to_string()]
            .into_iter()
            .chain(lines.iter().map(|line| format!("  {}", printable(line))))
            .collect(),
        Block::Notes { title, items } => {
            let title = items.first().map(|_| paint(BOLD, title));
            title.into_iter().chain(items.iter().map(|it| text::bullet(it, WIDTH))).collect()
        }
        Block::Items(items) => items.clone(),
        Block::Asides(texts) | Block::Remarks(texts) => texts.iter().map(|it| aside(it)).collect(),
        Block::Finding(finding) => vec![diagnostic::of_finding(finding).render(Colour::Ansi)],
        Block::Advice(it, sites) => vec![advice::render(it, *sites, Colour::Ansi)],
        Block::Line(line) => vec![line.clone()],
    };
    lines.join("\n")
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Dim text of any length, with its later lines indented.
fn aside(text: &str) -> String {
    paint(DIM, &wrap(&printable(text), WIDTH - 2).join("\n  "))
}

fn heading(about: &About) -> String {
    let details = about.details().chain(about.change().map(|change| format!("({change})")));
    let details: Vec<_> = details.map(|detail| printable(&detail)).collect();
    let (name, files) = (printable(&about.name), about.file_names());
    let fits = details.iter().map(|detail| detail.len() + 2).sum::<usize>() + name.len() <= WIDTH;
    let mut heading =
        [vec![paint(BOLD, &name)], details].concat().join(if fits { "  " } else { "\n" });
    if !files.is_empty() && files != [about.name.clone()] {
        let paths: Vec<_> = files.iter().map(|path| cut(path, WIDTH - "  read ,".len())).collect();
        heading += &format!("\n{}", aside(&format!("read {}", paths.join(", "))));
    }
    heading
}

fn lines(grid: &Grid) -> Vec<String> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(grid.columns.iter().map(|it| printable(&it.title)));
    table.add_rows(grid.rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (column, stated) in table.column_iter_mut().zip(&grid.columns) {
        column.set_padding((0, 2));
        if stated.holds == Holds::Numbers {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let mut lines = table.lines().map(|line| line.trim_end().to_owned());
    lines.next().map(|header| paint(BOLD, &header)).into_iter().chain(lines).collect()
}

/// The figures stand under each other at the left, and the sentence is wrapped beside them.
fn causes(lines: &[causes::Line]) -> Vec<String> {
    let changes = || lines.iter().flat_map(|line| &line.changes);
    let delta_width = changes().map(|it| it.1.to_string().len()).max().unwrap_or(0);
    let region_width = changes().map(|it| it.0.chars().count().min(16)).max().unwrap_or(0);
    let indent = delta_width + region_width + 3;
    let room = WIDTH.saturating_sub(indent);
    let mut shown: Vec<_> = lines.first().map(|_| paint(BOLD, "Causes")).into_iter().collect();
    for line in lines {
        let name = |name: &str| format!("`{}`", shorten(name, room - "``,".len()));
        let sentence = wrap(&line.describe(name, |place| cut(&printable(place), room)), room);
        for row in 0..sentence.len().max(line.changes.len()) {
            let figure = line.changes.get(row).map(|(region, delta)| {
                format!("{:>delta_width$} {}", delta.to_string(), cut(&printable(region), 16))
            });
            let (figure, words) = (grid::cell(figure), grid::cell(sentence.get(row)));
            shown.push(format!("{figure:indent$}{words}").trim_end().to_owned());
        }
    }
    shown
}

fn usage(figures: &Figures) -> Vec<String> {
    let mut plain = lines(&Grid::usage(figures)).into_iter();
    let mut shown: Vec<_> = plain.next().into_iter().collect();
    let width = plain.clone().map(|line| line.chars().count()).max().unwrap_or(0);
    let bar_width = WIDTH.saturating_sub(width + "   100%".len()).clamp(1, 16);
    let over = |headroom: Option<Headroom>| {
        Some(paint(BAD, &format!("  └ over by {}", headroom?.over()?.exact())))
    };
    for ((_, region), line) in figures.present_regions().zip(&mut plain) {
        let colour = match region.standing() {
            Standing::Within => GOOD,
            Standing::Near => NEAR,
            Standing::Over => BAD,
        };
        shown.push(match region.share().map(|share| grid::bar(share, bar_width)) {
            Some((bar, percent)) => format!("{line:width$}  {} {percent:>4}", paint(colour, &bar)),
            None => line,
        });
        shown.extend(over(region.headroom()));
        if !region.shared.is_zero() {
            let others = printable(region.shared_with.as_deref().unwrap_or("another region"));
            let shared = format!("  └ shares its memory: {} go to {others}", region.shared.exact());
            shown.push(paint(DIM, &shared));
        }
        let room = region.spare.map(|spare| format!("  └ {}", text::spare(spare)));
        shown.extend(room.map(|room| paint(DIM, &room)));
    }
    shown.extend(plain.chain(over(figures.bin.headroom())));
    shown
}

fn verdict(report: &Report) -> String {
    let status = report.status();
    let style = if status == Status::Passed { GOOD } else { BAD }.bold();
    let worst = report.findings().filter(|it| it.help.is_some()).min_by_key(|it| it.level);
    let asides = [
        report.baseline.as_ref().map(|baseline| format!("Compared with {baseline}.")),
        worst.map(|it| format!("For the cause and an example: `size-check explain {}`", it.code)),
    ];
    let verdict = format!("{}: {}", paint(style, text::status(status)), report.tally());
    asides.iter().flatten().fold(verdict, |text, line| text + "\n" + &aside(line))
}
