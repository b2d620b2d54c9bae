//! The gate: each region against its budget, what changed, and the findings.

use size_check_analysis::{By, Ledger, Row};
use size_check_budget::{Figures, Headroom, Startup, StartupOutcome, Total, Verdict};

use crate::json;
use crate::layout::grid::{Grid, bytes, cell, names, numbers};
use crate::layout::{Block, Page, causes, rows, stack, text};
use crate::report::{About, Manner, View};

const MOST_CHANGES: usize = 5;

impl View for Verdict {
    fn manner() -> Manner {
        Manner { drawn_as: Some("gate"), judges: true, ..Manner::PLAIN }
    }

    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let mut blocks = Vec::from_iter(about.figures.as_ref().map(Block::Usage));
        blocks.push(Block::Asides(about.qualifiers()));
        blocks.extend(self.startup.as_ref().and_then(startup));
        if let Some(figures) = &about.figures {
            blocks.extend(figures.groups.first().map(|_| Block::Grid(groups(figures))));
            blocks.extend(figures.artifacts.first().map(|_| Block::Grid(artifacts(figures))));
            let page = &Page { rows: MOST_CHANGES, ..page.clone() };
            blocks
                .extend(stack::summary(figures.stack.as_ref(), page).into_iter().map(Block::Grid));
            // A finding about growth has the causes itself.
            let is_told = self.findings.iter().flat_map(|it| &it.notes).any(|it| it.has_sentences);
            if !is_told && causes::add_to_rows(figures) {
                blocks.push(Block::Causes(causes::lines(&figures.regions, MOST_CHANGES)));
            }
            blocks.extend(rows::lists(figures, By::Symbol, page, |it, at| self.rows(it, at)));
        }
        for (shown, more) in text::runs(&self.findings) {
            blocks.extend(shown.iter().map(Block::Finding).chain(more.map(Block::Line)));
        }
        blocks.push(Block::Remarks(self.allowed.iter().map(text::allowed).collect()));
        blocks
    }

    fn json(&self) -> Option<json::Fields<'_>> {
        Some(json::Fields::Gate(json::gate::Gate {
            startup: self.startup.as_ref().map(Into::into),
        }))
    }

    fn rows(&self, ledger: &Ledger, region: usize) -> Option<Vec<Row>> {
        ledger.is_compared.then(|| ledger.changes(By::Symbol, region))
    }

    fn verdict(&self) -> Option<&Verdict> {
        Some(self)
    }
}

fn left(total: &Total) -> String {
    match total.headroom() {
        Some(Headroom::Left(size)) => size.exact(),
        over => cell(over.map(text::headroom)),
    }
}

fn artifacts(figures: &Figures) -> Grid {
    let rows = figures
        .artifacts
        .iter()
        .map(|it| [it.path.clone(), it.total.used.exact(), bytes(it.total.max()), left(&it.total)]);
    let [size, budget, left] = ["Size", "Budget", "Left"].map(numbers);
    Grid::new([names("Artifact"), size, budget, left], rows.collect())
}

/// None where an error says it.
fn startup(startup: &Startup) -> Option<Block<'static>> {
    let entry = if startup.reaches_main { ", and comes to main" } else { "" };
    Some(match &startup.outcome {
        StartupOutcome::Verified => {
            Block::Asides(vec![format!("Startup verified: it sets up .data and .bss{entry}.")])
        }
        StartupOutcome::Faulty => return None,
        // In `merge`, the reason comes from a file.
        StartupOutcome::NotFollowed(reason) => {
            Block::Remarks(vec![format!("Startup not verified: {reason}.")])
        }
    })
}

fn groups(figures: &Figures) -> Grid {
    let rows = figures.groups.iter().map(|group| {
        let total = &group.total;
        let (name, region) = (group.name.clone(), group.region.clone());
        [name, region, total.used.exact(), cell(total.delta()), bytes(total.max()), left(total)]
    });
    let [used, change, budget, left] = ["Used", "Change", "Budget", "Left"].map(numbers);
    Grid::new([names("Group"), names("Region"), used, change, budget, left], rows.collect())
}
