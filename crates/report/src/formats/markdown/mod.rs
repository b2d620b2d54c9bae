//! Markdown, to paste into a review.

mod comment;
mod review;
mod several;
mod syntax;

use crate::layout::diagnostic::{self, Colour};
use crate::layout::escape::{self, printable};
use crate::layout::grid::{Grid, cell};
use crate::layout::{Block, Page, Phrase, advice, text};
use crate::report::Report;
use syntax::{block, causes, code, gone, table};

/// A browser wraps what is wider.
const LIST_WIDTH: usize = 170;

pub(super) fn render(report: &Report, page: &Page) -> String {
    let page = &Page { width: LIST_WIDTH, ..page.clone() };
    if report.manner.judges {
        return escape::disarm(&review::render(report, page));
    }
    let problem = |problem| block(&diagnostic::of_problem(problem).render(Colour::Plain));
    let mut blocks: Vec<_> = report.problems.iter().map(problem).collect();
    for image in &report.images {
        let change = image.about.change().map(|change| format!(" ({change})"));
        blocks.push(format!("### {}{}", code(&image.about.name), cell(change)));
        blocks.extend(image.blocks(page).iter().map(laid_out));
        blocks.extend(image.about.problems.iter().map(problem));
    }
    blocks.extend(gone(&report.gone));
    blocks.retain(|block| !block.is_empty());
    escape::disarm(&(blocks.join("\n\n") + "\n"))
}

fn laid_out(part: &Block) -> String {
    match part {
        Block::Grid(grid) => table(grid),
        Block::List { region, total, grid } => {
            format!("{} **{total}**\n\n{}", code(region), table(grid))
        }
        Block::Log(grid) => syntax::log(grid),
        Block::Step { title, changes, causes: lines } => {
            let changes = changes.iter().map(|(region, it)| format!("**{it}** {}", code(region)));
            let changes = changes.collect::<Vec<_>>().join(", ");
            format!("{}: {changes}\n\n{}", code(title), causes(lines)).trim_end().to_owned()
        }
        Block::Causes(lines) => causes(lines),
        Block::Usage(figures) => table(&Grid::usage(figures)),
        Block::Sentences(sentences) => {
            let paragraphs = sentences.iter().map(|phrases| Phrase::join(phrases, code));
            paragraphs.collect::<Vec<_>>().join("\n\n")
        }
        Block::Lines { title, lines } => {
            let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
            format!("{title}\n\n{}", block(&lines.join("\n")))
        }
        Block::Notes { items, .. } if items.is_empty() => String::new(),
        Block::Notes { title, items } => {
            let items: Vec<_> = items.iter().map(|item| text::bullet(item, 100)).collect();
            format!("**{title}**\n\n{}", block(&items.join("\n")))
        }
        Block::Items(items) => items.iter().map(|item| format!("- {item}\n")).collect(),
        Block::Asides(texts) => texts.join("\n\n"),
        Block::Remarks(texts) if texts.is_empty() => String::new(),
        Block::Remarks(texts) => {
            block(&texts.iter().map(|it| printable(it)).collect::<Vec<_>>().join("\n"))
        }
        Block::Finding(finding) => block(&diagnostic::of_finding(finding).render(Colour::Plain)),
        Block::Advice(it, sites) => block(&advice::render(it, *sites, Colour::Plain)),
        Block::Line(line) => line.clone(),
    }
}
