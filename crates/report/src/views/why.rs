//! `why`: the chain that keeps a symbol in the image.

use size_check_analysis::reach::{Kept, Matches, Referrer, Step};
use size_check_base::{Size, count};

use crate::json;
use crate::layout::Phrase::{Name, Words};
use crate::layout::grid::{Grid, cell, fit, more, names, numbers, words};
use crate::layout::{Block, Page, Phrase};
use crate::report::{About, View};

pub struct Why(pub Matches);

impl View for Why {
    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let Matches { kept, together, referrers: all } = &self.0;
        let Some((first, others)) = kept.split_first() else { return Vec::new() };
        let together = together.filter(|_| !others.is_empty()).map(|bytes| {
            let (number, bytes) = (kept.len(), bytes.exact());
            vec![Words(format!("The {number} matches and what only they keep come to {bytes}."))]
        });
        let sentences = [Some(outcome(first)), shared_tail(first), together];
        let steps = &first.chain.steps;
        let blocks = [
            steps.first().map(|_| Block::Grid(chain(steps, page.width))),
            Some(Block::Sentences(sentences.into_iter().flatten().collect())),
            all.first().map(|_| Block::Grid(referrers(all, page))),
            others.first().map(|_| Block::Grid(other_matches(others, page))),
            Some(Block::Asides(about.qualifiers())),
        ];
        blocks.into_iter().flatten().collect()
    }

    fn json(&self) -> Option<json::Fields<'_>> {
        Some(json::Fields::Why(json::reach::Why::from(&self.0)))
    }
}

fn outcome(kept: &Kept) -> Vec<Phrase> {
    let size = kept.size.map_or("imported".to_owned(), Size::exact);
    let copies = kept.copies.map(|number| format!(", inlined in {}", count(number, "place")));
    let outcome = match kept.retained {
        Some(_) if kept.size.is_none() => "comes from a shared library.".to_owned(),
        Some(bytes) => format!("and what only it keeps come to {}.", bytes.exact()),
        None => "is reached by nothing; `size-check unused` says what would remove it.".to_owned(),
    };
    vec![Name(kept.name.clone()), Words(format!(" ({size}{}) {outcome}", cell(copies)))]
}

fn shared_tail(kept: &Kept) -> Option<Vec<Phrase>> {
    let (name, size) = kept.shared_tail.as_ref()?;
    Some(vec![
        Words(format!("Its last {} are also ", size.exact())),
        Name(name.clone()),
        Words(", which other code keeps.".into()),
    ])
}

fn referrers(referrers: &[Referrer], page: &Page) -> Grid {
    let rows = referrers.iter().take(page.rows);
    let rows =
        rows.map(|it| [it.via.words().into(), it.name.clone(), cell(it.referenced_at.as_ref())]);
    let rest = referrers.get(page.rows).map(|_| more(referrers.len() - page.rows, 1));
    let mut cells: Vec<_> = rows.chain(rest).collect();
    fit(&mut cells, page.width);
    Grid::new([words("Via"), names("Referrer"), names("At")], cells)
}

fn other_matches(others: &[Kept], page: &Page) -> Grid {
    let rows = others.iter().take(page.rows).map(|other| {
        let retained = match other.retained {
            Some(_) if other.copies.is_some() => "inlined".to_owned(),
            retained => retained.map_or("unused".to_owned(), Size::exact),
        };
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
