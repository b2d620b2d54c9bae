//! The parts that views are made of, and the wording that formats share.

pub(crate) mod advice;
pub(crate) mod causes;
pub(crate) mod diagnostic;
pub(crate) mod escape;
pub(crate) mod grid;
pub(crate) mod reason;
pub(crate) mod rows;
pub(crate) mod shorten;
pub(crate) mod stack;
pub(crate) mod text;

use size_check_analysis::advice::Advice;
use size_check_base::Delta;
use size_check_budget::{Figures, Finding};

use grid::Grid;

/// Where a report is shown.
#[derive(Clone, Debug)]
pub struct Page {
    /// How many rows a list may have. JSON lists them all.
    pub rows: usize,
    /// The columns that a list may take.
    pub width: usize,
    /// The folder that the report's paths start from, as seen from the top of the repository.
    pub folder: String,
}

/// The columns that running text may take.
pub(crate) const WIDTH: usize = 80;

pub enum Block<'a> {
    Grid(Grid),
    /// A region's rows, under its name and its total.
    List {
        region: &'a str,
        total: String,
        grid: Grid,
    },
    /// A row for each commit, the latest last. A format with little room leaves out the first ones.
    Log(Grid),
    /// One commit's change in each region, and its causes.
    Step {
        title: String,
        changes: Vec<(&'a str, Delta)>,
        causes: Vec<causes::Line<'a>>,
    },
    Causes(Vec<causes::Line<'a>>),
    /// Each region with a bar, and the flat binary.
    Usage(&'a Figures),
    /// Paragraphs with no gap between them.
    Sentences(Vec<Vec<Phrase>>),
    /// Lines to copy into a build file, or into budgets.toml.
    Lines {
        title: &'static str,
        lines: Vec<String>,
    },
    /// Statements under a title, with text from the user's files. With none, nothing is shown.
    Notes {
        title: &'static str,
        items: Vec<String>,
    },
    /// A list of short statements. They hold no text of the user's.
    Items(Vec<String>),
    /// Sentences that qualify the block above. They hold no text of the user's.
    Asides(Vec<String>),
    /// Asides that hold text from the user's files.
    Remarks(Vec<String>),
    Finding(&'a Finding),
    /// With the most sites to list.
    Advice(&'a Advice, usize),
    /// One line with no text of the user's.
    Line(String),
}

pub enum Phrase {
    Words(String),
    /// Text from the user's files, which a format must escape.
    Name(String),
}

impl Phrase {
    pub(crate) fn join(phrases: &[Self], quote: impl Fn(&str) -> String) -> String {
        let text = |phrase: &Self| match phrase {
            Self::Words(words) => words.clone(),
            Self::Name(name) => quote(name),
        };
        phrases.iter().map(text).collect()
    }
}
