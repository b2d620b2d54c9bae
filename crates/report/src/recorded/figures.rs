//! The sizes and budgets of a recorded image.

use std::mem::take;
use std::sync::Arc;

use serde::Deserialize;
use size_check_analysis::{self as analysis, Change, Explanation, Kind, RowName, Spare};
use size_check_base::{Address, AddressRange, Delta, Size};
use size_check_budget::config::Stated;
use size_check_budget::{ArtifactFigures, Figures, GroupFigures, RegionFigures, Total};

use super::Image;
use super::causes::Cause;
use super::stack::Stack;
use crate::json::Apart;

#[derive(Deserialize)]
pub(super) struct Region {
    name: String,
    kind: Option<Kind>,
    origin: Option<u64>,
    length: Option<Size>,
    /// Only the report of `regions` has none.
    #[serde(deserialize_with = "Option::deserialize")]
    used: Option<Size>,
    extent: Option<Size>,
    shared: Option<Size>,
    shared_with: Option<String>,
    max: Option<Size>,
    warn: Option<Size>,
    min_free: Option<Size>,
    max_growth: Option<Size>,
    stack_and_heap: Option<Size>,
    apart: Option<Apart>,
    previous_name: Option<String>,
    previous: Option<Size>,
    change: Option<String>,
    causes: Option<Vec<Cause>>,
    #[serde(default)]
    origins: Vec<Origin>,
    rows: Option<Vec<Row>>,
}

#[derive(Deserialize)]
struct Origin {
    name: String,
    delta: i64,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    size: Size,
    previous: Option<Size>,
    section: Option<String>,
    file: Option<String>,
    library: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Group {
    name: String,
    region: String,
    used: Size,
    #[serde(default)]
    doubtful: Size,
    delta: Option<i64>,
    max: Option<Size>,
}

#[derive(Deserialize)]
pub(super) struct Artifact {
    path: String,
    size: Size,
    max: Option<Size>,
}

/// None for an image that could not be measured.
pub(super) fn read(image: &mut Image) -> Option<Figures> {
    if image.bin_size.is_none() && image.regions.is_empty() {
        return None;
    }
    let mut figures = Figures::default();
    figures.bin = total(image.bin_size.unwrap_or_default(), image.max_bin, image.bin_previous);
    figures.is_bin_unknown = image.bin_size.is_none();
    figures.regions = take(&mut image.regions).into_iter().map(Region::read).collect();
    figures.groups = take(&mut image.groups).into_iter().map(Group::read).collect();
    figures.artifacts = (take(&mut image.artifacts).into_iter())
        .map(|it| ArtifactFigures { path: it.path, total: total(it.size, it.max, None) })
        .collect();
    figures.stack = image.stack.take().map(Stack::read);
    figures.is_preliminary = image.preliminary.unwrap_or_default();
    figures.is_hosted = image.hosted;
    figures.is_new = change(image.change.as_deref()) == Some(Change::New);
    figures.previous_name = image.previous_name.take();
    figures.is_recorded = true;
    Some(figures)
}

pub(super) fn total(used: Size, max: Option<Size>, previous: Option<Size>) -> Total {
    Total { used, max: max.map(Stated::typed), previous }
}

fn change(name: Option<&str>) -> Option<Change> {
    [Change::New, Change::Gone].into_iter().find(|change| Some(change.name()) == name)
}

impl Region {
    /// `regions` measures nothing, and `top` has rows with no older build.
    pub fn is_of_other_command(&self) -> bool {
        self.used.is_none() || (self.rows.is_some() && self.previous.is_none())
    }

    fn read(self) -> RegionFigures {
        let mut region = RegionFigures::default();
        region.name = self.name;
        region.kind = self.kind;
        region.range = (self.origin.zip(self.length))
            .map(|(origin, length)| AddressRange::new(Address::new(origin), length));
        region.total = total(self.used.unwrap_or_default(), self.max, self.previous);
        region.extent = self.extent;
        region.shared = self.shared.unwrap_or_default();
        region.shared_with = self.shared_with;
        region.spare = match self.apart {
            Some(Apart { stack, reset_stack, heap, is_for_interrupts, beneath }) => {
                Some(Spare::Apart { stack, reset_stack, heap, is_for_interrupts, beneath })
            }
            None => self.stack_and_heap.map(Spare::Shared),
        };
        [region.warn, region.min_free, region.max_growth] =
            [self.warn, self.min_free, self.max_growth].map(|size| size.map(Stated::typed));
        region.change = change(self.change.as_deref());
        region.previous_name = self.previous_name;
        region.explanation = self.causes.map(|causes| Explanation {
            causes: causes.into_iter().map(Cause::read).collect(),
            by_origin: self
                .origins
                .into_iter()
                .map(|it| (it.name, Delta(it.delta.into())))
                .collect(),
        });
        region.recorded_rows = self.rows.map(|rows| rows.into_iter().map(Row::read).collect());
        region
    }
}

impl Row {
    fn read(self) -> analysis::Row {
        analysis::Row {
            name: RowName::Plain(self.name.into()),
            section: self.section.map(Arc::from),
            file: self.file.map(Arc::from),
            library: self.library.map(Arc::from),
            size: self.size,
            previous: self.previous.unwrap_or_default(),
            has_namesake: false,
            instances: 0,
        }
    }
}

impl Group {
    fn read(self) -> GroupFigures {
        let Self { name, region, used, doubtful, delta, max } = self;
        let previous = delta.and_then(|it| u64::try_from(i128::from(used.0) - i128::from(it)).ok());
        GroupFigures { name, region, total: total(used, max, previous.map(Size)), doubtful }
    }
}
