//! `diff`: what changed between two builds.

use size_check_analysis::{By, Change, Ledger, Row};
use size_check_base::Size;
use size_check_budget::{Figures, Total};

use super::top::add_caveats;
use crate::layout::grid::{Grid, cell, names, numbers, words};
use crate::layout::{Block, Page, causes, rows, stack};
use crate::report::{About, Manner, View};

const MOST_CAUSES: usize = 10;

pub struct Diff(By);

impl Diff {
    /// `about` has the ledger, and gets the caveats.
    pub fn new(by: By, about: &mut About) -> Self {
        add_caveats(by, about);
        Self(by)
    }
}

impl View for Diff {
    fn manner() -> Manner {
        Manner { title: "what changed", drawn_as: Some("diff"), ..Manner::PLAIN }
    }

    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let Some(figures) = &about.figures else { return Vec::new() };
        let mut blocks = vec![Block::Grid(totals(figures))];
        if self.0 == By::Symbol {
            let most = page.rows.min(MOST_CAUSES);
            blocks.push(Block::Causes(causes::lines(&figures.regions, most)));
            blocks.extend(causes::by_origin(figures, most, page.width).map(Block::Grid));
        }
        blocks.extend(rows::lists(figures, self.0, page, |ledger, at| self.rows(ledger, at)));
        let page = &Page { rows: page.rows.min(MOST_CAUSES), ..page.clone() };
        let changed = figures.stack.as_ref().filter(|stack| stack.has_changed());
        blocks.extend(stack::summary(changed, page).into_iter().map(Block::Grid));
        blocks.push(Block::Asides(about.qualifiers()));
        blocks
    }

    fn rows(&self, ledger: &Ledger, region: usize) -> Option<Vec<Row>> {
        Some(ledger.changes(self.0, region))
    }

    fn by(&self) -> By {
        self.0
    }
}

/// Each region and the flat binary in both builds.
fn totals(figures: &Figures) -> Grid {
    let row = |name: &str, total: &Total, change: Option<Change>| {
        let (old, new) = (cell(total.previous.map(Size::exact)), total.used.exact());
        [name.to_owned(), old, new, cell(total.delta()), cell(change.map(Change::name))]
    };
    let regions = figures.present_regions().map(|(_, it)| row(&it.name, &it.total, it.change));
    let flat_binary = (figures.is_hosted != Some(true) && !figures.is_bin_unknown)
        .then(|| row(".bin", &figures.bin, None));
    let [old, new, change] = ["Old", "New", "Change"].map(numbers);
    Grid::new([names("Region"), old, new, change, words("")], regions.chain(flat_binary).collect())
}
