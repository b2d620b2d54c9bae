//! The report for a terminal or a CI log.

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};
use size_check_analysis::By;
use size_check_budget::{ImageReport, RegionRow, Report, Status, View};
use size_check_elf::Size;

use crate::diagnostic::{self, Colour};
use crate::grid::{self, Grid, Holds};
use crate::reach::{self, Block, Phrase};
use crate::shorten::cut;
use crate::text::{self, printable, wrap};
use crate::{Page, escape, owners};

pub(crate) const WIDTH: usize = 80;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const NEAR: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();

pub(crate) fn render(report: &Report, page: &Page) -> String {
    let mut blocks = Vec::new();
    for image in report.images.iter().filter(|image| !image.regions.is_empty()) {
        blocks.push(heading(image));
        match (report.view, &image.listing) {
            (View::Gate, _) => gate(image, page, &mut blocks),
            (View::Top(by) | View::Diff(by), _) => {
                blocks.extend(image.bin_delta.map(|_| lines(&Grid::changes(image)).join("\n")));
                blocks.extend(owner_lists(image, by, page));
                blocks.push(caveats(image));
            }
            (View::Unused | View::Why, _) => {
                blocks.extend(reach::blocks(image, page.rows, page.width).iter().map(laid_out));
                blocks.push(caveats(image));
            }
            (_, Some(listing)) => {
                blocks.push(lines(&Grid::sections(listing)).join("\n"));
                blocks.push(grid::free_segments(listing).collect::<Vec<_>>().join("\n"));
            }
            (_, None) => blocks.push(lines(&Grid::regions(image)).join("\n")),
        }
    }
    if !report.gone.is_empty() {
        blocks.push(aside(&format!("Gone since the baseline: {}.", report.gone.join(", "))));
    }
    // With nothing measured, the problems on stderr say it all.
    if report.view == View::Gate && !blocks.is_empty() {
        blocks.push(verdict(report));
    }
    let blocks = blocks.into_iter().filter(|block| !block.is_empty()).map(|block| block + "\n");
    escape::disarm(&blocks.collect::<Vec<_>>().join("\n"))
}

fn laid_out(block: &Block) -> String {
    let paragraph = |phrases: &Vec<Phrase>| {
        let text = Phrase::join(phrases, |name| format!("`{}`", cut(&printable(name), WIDTH - 4)));
        wrap(&text, WIDTH - 2).join("\n  ")
    };
    let lines = match block {
        Block::Grid(grid) => lines(grid),
        Block::Sentences(sentences) => sentences.iter().map(paragraph).collect(),
        Block::Lines { title, lines } => [title.to_string()]
            .into_iter()
            .chain(lines.iter().map(|line| format!("  {line}")))
            .collect(),
    };
    lines.join("\n")
}

fn owner_lists(image: &ImageReport, by: By, page: &Page) -> impl Iterator<Item = String> {
    owners::lists(&image.regions).map(move |(region, rows)| {
        let list = lines(&owners::grid(region, rows, by, page.rows, page.width)).join("\n");
        format!("{}  {}\n{list}", paint(BOLD, &printable(&region.name)), owners::total(region))
    })
}

fn caveats(image: &ImageReport) -> String {
    text::caveats(image).map(|caveat| aside(&caveat)).collect::<Vec<_>>().join("\n")
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Dim text of any length, with its later lines indented.
fn aside(text: &str) -> String {
    paint(DIM, &wrap(&printable(text), WIDTH - 2).join("\n  "))
}

fn heading(image: &ImageReport) -> String {
    let elf = image.elf.as_ref().filter(|&elf| *elf != image.name).cloned();
    let change = image.change.map(|change| format!("({})", text::change(change)));
    let details = elf.into_iter().chain(text::toolchain(image)).chain(change);
    let details: Vec<_> = details.map(|detail| printable(&detail)).collect();
    let name = printable(&image.name);
    let fits = details.iter().map(|detail| detail.len() + 2).sum::<usize>() + name.len() <= WIDTH;
    let mut heading =
        [vec![paint(BOLD, &name)], details].concat().join(if fits { "  " } else { "\n" });
    if !image.scripts.is_empty() && image.scripts != [image.name.clone()] {
        let paths = image.scripts.iter().map(|path| cut(path, WIDTH - "  read ,".len()));
        heading +=
            &format!("\n{}", aside(&format!("read {}", paths.collect::<Vec<_>>().join(", "))));
    }
    heading
}

fn lines(grid: &Grid) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(grid.columns.iter().map(|column| column.title));
    table.add_rows(grid.rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (column, stated) in table.column_iter_mut().zip(&grid.columns) {
        column.set_padding((0, 2));
        if stated.holds == Holds::Numbers {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let lines = table.lines().enumerate();
    lines
        .map(
            |(index, line)| {
                if index == 0 { paint(BOLD, line.trim_end()) } else { line.trim_end().to_owned() }
            },
        )
        .collect()
}

fn gate(image: &ImageReport, page: &Page, blocks: &mut Vec<String>) {
    const MOST_CHANGES: usize = 5;
    blocks.extend([usage(image), caveats(image)]);
    blocks.extend(image.groups.first().map(|_| lines(&Grid::groups(image)).join("\n")));
    blocks.extend(owner_lists(image, By::Symbol, &Page { rows: MOST_CHANGES, ..page.clone() }));
    for (shown, more) in text::runs(&image.findings) {
        blocks.extend(
            shown.iter().map(|finding| diagnostic::of_finding(finding).render(Colour::Ansi)),
        );
        blocks.extend(more);
    }
    let allowed = image.allowed.iter().map(|allowed| aside(&text::allowed(allowed)));
    blocks.push(allowed.collect::<Vec<_>>().join("\n"));
}

fn usage(image: &ImageReport) -> String {
    let mut plain = lines(&Grid::usage(image)).into_iter();
    let mut shown: Vec<_> = plain.next().into_iter().collect();
    let width = plain.clone().map(|line| line.chars().count()).max().unwrap_or(0);
    let bar_width = WIDTH.saturating_sub(width + "   100%".len()).clamp(1, 16);
    let over = |size: Size| paint(BAD, &format!("  └ over by {}", size.exact()));
    for (row, line) in grid::shown_regions(image).zip(&mut plain) {
        shown.push(match row.share.map(|share| grid::bar(share, bar_width)) {
            Some((bar, percent)) => {
                format!("{line:width$}  {} {percent:>4}", paint(colour(row), &bar))
            }
            None => line,
        });
        shown.extend(row.over.map(over));
        shown.extend(
            row.stack_and_heap
                .map(|room| paint(DIM, &format!("  └ {room} of room for stack and heap"))),
        );
    }
    shown.extend(plain);
    shown.extend(image.bin_over.map(over));
    shown.join("\n")
}

fn colour(row: &RegionRow) -> Style {
    match row.over {
        Some(_) => BAD,
        None if row.is_near_budget() => NEAR,
        None => GOOD,
    }
}

fn verdict(report: &Report) -> String {
    let status = report.status();
    let style = if status == Status::Passed { GOOD } else { BAD }.bold();
    let mut verdict = format!("{}: {}", paint(style, text::status(status)), text::tally(report));
    if let Some(baseline) = &report.baseline {
        verdict = verdict + "\n" + &aside(&format!("Compared with {baseline}."));
    }
    let findings = report.images.iter().flat_map(|image| &image.findings);
    if let Some(worst) =
        findings.filter(|finding| finding.help.is_some()).min_by_key(|finding| finding.level)
    {
        verdict = verdict
            + "\n"
            + &aside(&format!("For the cause and an example: `size-check explain {}`", worst.code));
    }
    verdict
}
