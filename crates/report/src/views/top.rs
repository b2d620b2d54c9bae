//! `top`: where the bytes went.

use size_check_analysis::{Breakdown, By, Ledger, Row};
use size_check_budget::RegionFigures;

use crate::layout::{Block, Page, rows};
use crate::report::{About, Manner, View};

pub struct Top {
    by: By,
    /// The rows of each region, where they show only a part of it.
    part: Option<Vec<Vec<Row>>>,
}

impl Top {
    /// `about` has the ledger, and gets the caveats.
    pub fn new(by: By, about: &mut About) -> Self {
        add_caveats(by, about);
        Self { by, part: None }
    }

    pub fn of_part(by: By, rows: Vec<Vec<Row>>, about: &mut About) -> Self {
        Self { part: Some(rows), ..Self::new(by, about) }
    }
}

impl View for Top {
    fn manner() -> Manner {
        Manner { title: "where the bytes went", drawn_as: Some("top"), ..Manner::PLAIN }
    }

    fn is_partial(&self) -> bool {
        self.part.is_some()
    }

    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let mut blocks = match (&self.part, &about.figures) {
            (_, None) => Vec::new(),
            (None, Some(figures)) => {
                rows::lists(figures, self.by, page, |it, at| self.rows(it, at))
            }
            (Some(part), Some(figures)) => {
                let regions = figures.regions.iter().zip(part).filter(|(_, rows)| !rows.is_empty());
                regions.map(|(region, rows)| list_of_part(region, rows, self.by, page)).collect()
            }
        };
        if blocks.is_empty() && self.by == By::String {
            blocks.push(Block::Line("No strings were found.".into()));
        }
        blocks.push(Block::Asides(about.qualifiers()));
        blocks
    }

    fn rows(&self, ledger: &Ledger, region: usize) -> Option<Vec<Row>> {
        match &self.part {
            Some(part) => part.get(region).cloned(),
            None => Some(ledger.rows(self.by, region)),
        }
    }

    fn by(&self) -> By {
        self.by
    }
}

/// The shares are of the part, and not of the region.
fn list_of_part<'a>(region: &'a RegionFigures, rows: &[Row], by: By, page: &Page) -> Block<'a> {
    let mut part = RegionFigures::default();
    part.total.used = rows.iter().map(|row| row.size).sum();
    let total = format!("{} of {}", part.total.used.exact(), region.total.used.exact());
    Block::List { region: &region.name, total, grid: rows::grid(&part, rows, by, page) }
}

/// Says why the rows tell less than they might, ahead of the other caveats.
pub(super) fn add_caveats(by: By, about: &mut About) {
    let Some(ledger) = about.ledger() else { return };
    let (new, old) = (&*ledger.contents, ledger.older.as_deref());
    let builds = match old {
        Some(old) if old.evidence != new.evidence => {
            vec![("the older build", old), ("the newer build", new)]
        }
        _ => vec![("the image", new)],
    };
    let lacks =
        builds.iter().filter_map(|&(which, build)| Some(format!("{which} {}", lack(by, build)?)));
    let outside =
        [("", Some(new)), ("of the older build ", old)].into_iter().filter_map(|(which, build)| {
            let size = build?.outside;
            (!size.is_zero())
                .then(|| format!("{} {which}lie in no region, and have no row", size.exact()))
        });
    let caveats: Vec<_> = lacks.chain(outside).collect();
    about.caveats.splice(0..0, caveats);
}

fn lack(by: By, build: &Breakdown) -> Option<&'static str> {
    let evidence = build.evidence;
    let entries = || build.regions.iter().flat_map(|region| &region.entries);
    Some(match by {
        By::Section | By::String => return None,
        _ if !evidence.symbols && (matches!(by, By::Symbol | By::Generic) || !evidence.map) => {
            "is stripped, so only its sections are known; give the ELF as the linker wrote it"
        }
        By::File if !evidence.dwarf && !evidence.map => {
            "has no DWARF, so few files are known; compile with -g, or give --map"
        }
        By::Library if !evidence.map && entries().all(|it| it.owner.library.is_none()) => {
            "has no map file, which alone names static libraries; link with -Wl,-Map=FILE, and \
             give --map"
        }
        _ => return None,
    })
}
