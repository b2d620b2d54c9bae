//! `why`: the chain that keeps a symbol in the image.

use serde::Serialize;
use size_check_analysis::reach::{Kept, Step};
use size_check_base::Size;

use crate::json;
use crate::layout::Phrase::{Name, Words};
use crate::layout::grid::{Grid, cell, fit, more, names, numbers, words};
use crate::layout::{Block, Page};
use crate::report::{About, View};

/// The symbols that match, the one that keeps the most first.
pub struct Why(pub Vec<Kept>);

impl View for Why {
    fn blocks<'a>(&'a self, _: &'a About, page: &Page) -> Vec<Block<'a>> {
        let Some((first, others)) = self.0.split_first() else { return Vec::new() };
        let size = first.size.map_or("imported".to_owned(), Size::exact);
        let outcome = match first.retained {
            Some(_) if first.size.is_none() => "comes from a shared library.".to_owned(),
            Some(bytes) => format!("and what only it keeps come to {}.", bytes.exact()),
            None => {
                "is reached by nothing; `size-check unused` says what would remove it.".to_owned()
            }
        };
        let steps = &first.chain.steps;
        let blocks = [
            steps.first().map(|_| Block::Grid(chain(steps, page.width))),
            Some(Block::Sentences(vec![vec![
                Name(first.name.clone()),
                Words(format!(" ({size}) {outcome}")),
            ]])),
            others.first().map(|_| Block::Grid(other_matches(others, page))),
        ];
        blocks.into_iter().flatten().collect()
    }

    fn json(&self) -> impl Serialize {
        json::reach::Why::from(&self.0[..])
    }
}

fn other_matches(others: &[Kept], page: &Page) -> Grid {
    let rows = others.iter().take(page.rows).map(|other| {
        let retained = other.retained.map_or("unused".to_owned(), Size::exact);
        [cell(other.size.map(Size::exact)), retained, other.name.clone(), cell(other.kept_by())]
    });
    let rest = others.get(page.rows).map(|_| more(others.len() - page.rows, 2));
    let mut cells: Vec<_> = rows.chain(rest).collect();
    fit(&mut cells, page.width);
    Grid::new([numbers("Size"), numbers("Keeps"), names("Also matches"), names("Kept by")], cells)
}

fn chain(steps: &[Step], width: usize) -> Grid {
    /// Of a longer chain, this many steps are shown at each end.
    const END: usize = 25;
    let row = |step: &Step| {
        let line = step.referenced_at.as_ref().or(step.root.and(step.defined_at.as_ref()));
        [step.how().to_string(), step.name.clone(), cell(line)]
    };
    let (head, rest) = steps.split_at(steps.len().min(END));
    let (middle, tail) = rest.split_at(rest.len().saturating_sub(END));
    let gap = middle.first().map(|_| more(middle.len(), 1));
    let mut cells: Vec<_> = head.iter().map(row).chain(gap).chain(tail.iter().map(row)).collect();
    fit(&mut cells, width);
    Grid::new([words("Via"), names("Symbol"), names("From")], cells)
}
