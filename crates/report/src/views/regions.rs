//! `regions`: the memory that a script declares.

use size_check_analysis::Region;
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
            [name.clone(), cell(*kind), start, end, exact_if_rounded(range.size())]
        });
        let [origin, end, size] = ["Origin", "End", "Size"].map(numbers);
        vec![Block::Grid(Grid::new(
            [names("Region"), words("Kind"), origin, end, size],
            rows.collect(),
        ))]
    }

    fn json_regions(&self) -> Vec<json::Region<'_>> {
        let regions = self.0.iter().map(|region| json::Region {
            name: &region.name,
            kind: region.kind,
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
