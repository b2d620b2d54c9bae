//! `advise`: ways to save bytes, in a table and then one by one.

use size_check_analysis::advice::Advice;
use size_check_base::Delta;

use crate::json;
use crate::layout::grid::{Grid, names, numbers, words};
use crate::layout::{Block, Page};
use crate::report::{About, Manner, View};

pub struct Advise {
    /// Largest first.
    pub advice: Vec<Advice>,
    pub tried: Vec<Tried>,
}

/// One build of `--try`.
pub struct Tried {
    /// Lines of a cargo profile.
    pub settings: Vec<String>,
    /// For each region. None if the build failed.
    pub deltas: Option<Vec<(String, Delta)>>,
}

impl View for Advise {
    fn manner() -> Manner {
        Manner { title: "advice", ..Manner::PLAIN }
    }

    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let mut blocks = match &self.advice[..] {
            [] => vec![Block::Line("No way to save bytes was found.".into())],
            advice => vec![Block::Grid(overview(advice))],
        };
        blocks.extend(self.advice.iter().map(|advice| Block::Advice(advice, page.rows)));
        blocks.extend(self.tried.first().map(|_| Block::Grid(trials(&self.tried))));
        blocks.push(Block::Asides(about.qualifiers()));
        blocks
    }

    fn json(&self) -> Option<json::Fields<'_>> {
        let tried = self.tried.iter().map(|Tried { settings, deltas }| json::advice::Tried {
            settings,
            delta: deltas.as_ref().map(|all| all.iter().map(|(it, by)| (&**it, *by)).collect()),
        });
        let advice = self.advice.iter().map(Into::into).collect();
        Some(json::Fields::Advise(json::advice::Advise { advice, tried: tried.collect() }))
    }
}

/// A row for each region that a piece of advice saves in.
fn overview(all: &[Advice]) -> Grid {
    let mut rows = Vec::new();
    for advice in all {
        let first = rows.len();
        let saves = advice.saves.iter();
        rows.extend(saves.map(|(region, size)| [size.exact(), region.clone(), String::new()]));
        rows.extend(advice.saves.is_empty().then(|| ["?", "", ""].map(String::from)));
        rows[first][2] = advice.message.clone();
    }
    Grid::new([numbers("Saves"), names("Region"), words("Advice")], rows)
}

fn trials(all: &[Tried]) -> Grid {
    let mut rows = Vec::new();
    for Tried { settings, deltas } in all {
        let first = rows.len();
        let changed = deltas.iter().flatten().filter(|(_, delta)| delta.0 != 0);
        rows.extend(changed.map(|(region, by)| [by.to_string(), region.clone(), String::new()]));
        if rows.len() == first {
            rows.push([if deltas.is_some() { "none" } else { "failed" }, "", ""].map(String::from));
        }
        rows[first][2] = settings.join(", ");
    }
    Grid::new([numbers("Change"), names("Region"), words("Built with")], rows)
}
