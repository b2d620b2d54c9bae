//! Markdown, to paste into a review.

mod review;
mod syntax;

use size_check_budget::{ImageReport, Report, View};

use crate::diagnostic::{self, Colour};
use crate::grid::{self, Grid};
use crate::reach::{self, Block, Phrase};
use crate::{Page, owners, text};
use syntax::{block, code, table};

/// A browser wraps what is wider.
const LIST_WIDTH: usize = 170;

pub(crate) fn render(report: &Report, page: &Page) -> String {
    if report.view == View::Gate {
        return review::render(report, page);
    }
    let problem = |problem| block(&diagnostic::of_problem(problem).render(Colour::Plain));
    let mut blocks: Vec<_> = report.problems.iter().map(problem).collect();
    for image in &report.images {
        let change = image.change.map(|change| format!(" ({})", text::change(change)));
        blocks.push(format!("### {}{}", code(&image.name), change.unwrap_or_default()));
        if !image.regions.is_empty() {
            body(report.view, image, page, &mut blocks);
        }
        blocks.extend(text::caveats(image));
        blocks.extend(image.problems.iter().map(problem));
    }
    blocks.extend(gone(report));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn body(view: View, image: &ImageReport, page: &Page, blocks: &mut Vec<String>) {
    match (view, &image.listing) {
        (View::Top(by) | View::Diff(by), _) => {
            blocks.extend(image.bin_delta.map(|_| table(&Grid::changes(image))));
            for (region, rows) in owners::lists(&image.regions) {
                blocks.push(format!("{} **{}**", code(&region.name), owners::total(region)));
                blocks.push(table(&owners::grid(region, rows, by, page.rows, LIST_WIDTH)));
            }
        }
        (View::Unused | View::Why, _) => {
            blocks.extend(reach::blocks(image, page.rows, LIST_WIDTH).iter().map(laid_out));
        }
        (_, Some(listing)) => {
            blocks.push(table(&Grid::sections(listing)));
            blocks.push(grid::free_segments(listing).map(|line| format!("- {line}\n")).collect());
        }
        (_, None) => blocks.push(table(&Grid::regions(image))),
    }
}

fn laid_out(part: &Block) -> String {
    match part {
        Block::Grid(grid) => table(grid),
        Block::Sentences(sentences) => {
            let paragraphs = sentences.iter().map(|phrases| Phrase::join(phrases, code));
            paragraphs.collect::<Vec<_>>().join("\n\n")
        }
        Block::Lines { title, lines } => format!("{title}\n\n{}", block(&lines.join("\n"))),
    }
}

fn gone(report: &Report) -> Option<String> {
    const MOST_NAMED: usize = 10;
    let mut names: Vec<_> = report.gone.iter().take(MOST_NAMED).map(|name| code(name)).collect();
    names.extend(
        report.gone.get(MOST_NAMED).map(|_| format!("{} more", report.gone.len() - MOST_NAMED)),
    );
    (!names.is_empty()).then(|| format!("Gone since the baseline: {}.", names.join(", ")))
}
