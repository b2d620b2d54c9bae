//! `regions`: the memory that a script declares.

use size_check_analysis::{Because, Region};
use size_check_base::Size;

use crate::json;
use crate::layout::grid::{Grid, cell, names, numbers, words};
use crate::layout::{Block, Page};
use crate::report::{About, View};

pub struct Regions(pub Vec<Region>);

impl View for Regions {
    fn blocks<'a>(&'a self, _: &'a About, _: &Page) -> Vec<Block<'a>> {
        let rows = self.0.iter().map(|Region { name, kind, range, .. }| {
            let [start, end] = [range.start, range.end].map(|address| address.to_string());
            let (kind, why) = kind.map(|it| (it.value, in_words(it.because))).unzip();
            [name.clone(), cell(kind), start, end, exact_if_rounded(range.size()), cell(why)]
        });
        let [origin, end, size] = ["Origin", "End", "Size"].map(numbers);
        vec![Block::Grid(Grid::new(
            [names("Region"), words("Kind"), origin, end, size, words("Kind from")],
            rows.collect(),
        ))]
    }

    fn json_regions(&self) -> Vec<json::Region<'_>> {
        let regions = self.0.iter().map(|region| json::Region {
            name: &region.name,
            kind: region.kind.map(|kind| kind.value),
            kind_because: region.kind.map(|kind| kind.because),
            origin: Some(region.range.start),
            length: Some(region.range.size()),
            ..json::Region::default()
        });
        regions.collect()
    }
}

fn exact_if_rounded(size: Size) -> String {
    Some(size.to_string()).filter(|shown| !shown.contains('.')).unwrap_or_else(|| size.exact())
}

fn in_words(because: Because) -> &'static str {
    match because {
        Because::Stated => "budgets.toml",
        Because::Chip => "its address",
        Because::Name => "its name",
        Because::HoldsVariables => "the variables in it",
        Because::AdjoinsVariables => "the variables beside it",
        Because::Attributes => "its attributes",
        Because::HoldsImage => "the image in it",
        Because::HoldsStack => "the stack in it",
        Because::Written => "writable contents",
        Because::OnlyRead => "read-only contents",
    }
}
