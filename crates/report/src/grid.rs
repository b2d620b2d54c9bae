//! The cells of each table, before a renderer lays them out.

use size_check_budget::{ImageReport, Listing, RegionRow, SectionRow};
use size_check_elf::Size;

use crate::text;

pub(crate) struct Column {
    pub title: &'static str,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    Numbers,
    /// Our own.
    Words,
    /// Text from the user's files, which a renderer must escape.
    Names,
}

pub(crate) struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub(crate) const fn words(title: &'static str) -> Column {
    Column { title, holds: Holds::Words }
}

pub(crate) const fn names(title: &'static str) -> Column {
    Column { title, holds: Holds::Names }
}

pub(crate) const fn numbers(title: &'static str) -> Column {
    Column { title, holds: Holds::Numbers }
}

pub(crate) fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Grid {
    /// Leaves out the columns in which no row has anything.
    pub fn new<const N: usize>(columns: [Column; N], rows: Vec<[String; N]>) -> Self {
        let kept: [bool; N] =
            std::array::from_fn(|index| rows.iter().any(|row| !row[index].is_empty()));
        fn keep<T, const N: usize>(cells: [T; N], kept: [bool; N]) -> Vec<T> {
            cells.into_iter().zip(kept).filter_map(|(cell, kept)| kept.then_some(cell)).collect()
        }
        Self {
            columns: keep(columns, kept),
            rows: rows.into_iter().map(|row| keep(row, kept)).collect(),
        }
    }

    /// A row for each of [`shown_regions`], then one for the flat binary.
    pub fn usage(image: &ImageReport) -> Self {
        let regions = shown_regions(image).map(|row| {
            let (used, change) = (row.used.map(Size::exact), row.change.map(text::change));
            let change = change.map_or(cell(row.delta), str::to_owned);
            let [budget, left, length] = [row.budget, row.left, row.length].map(cell);
            [row.name.clone(), cell(row.kind), cell(used), change, budget, left, length]
        });
        let flat_binary = (image.hosted != Some(true) || image.max_bin.is_some()).then(|| {
            let (size, change) = (cell(image.bin_size.map(Size::exact)), cell(image.bin_delta));
            let [max, left] = [image.max_bin, image.bin_left].map(cell);
            [".bin".into(), String::new(), size, change, max, left, String::new()]
        });
        let [used, change, budget, left, size] =
            ["Used", "Change", "Budget", "Left", "Size"].map(numbers);
        let columns = [names("Region"), words("Kind"), used, change, budget, left, size];
        Self::new(columns, regions.chain(flat_binary).collect())
    }

    pub fn groups(image: &ImageReport) -> Self {
        let rows = image.groups.iter().map(|row| {
            let left = row.left.map(|left| left.to_string()).or(text::margin(None, row.over));
            let (name, region) = (row.name.clone(), row.region.clone());
            [name, region, row.used.exact(), cell(row.delta), cell(row.max), cell(left)]
        });
        let [used, change, budget, left] = ["Used", "Change", "Budget", "Left"].map(numbers);
        Self::new([names("Group"), names("Region"), used, change, budget, left], rows.collect())
    }

    /// Each region and the flat binary in two builds.
    pub fn changes(image: &ImageReport) -> Self {
        let row = |name: &str, sizes: [Option<Size>; 2], delta, change: Option<_>| {
            let [old, new] = sizes.map(|size| cell(size.map(Size::exact)));
            [name.to_owned(), old, new, cell(delta), cell(change.map(text::change))]
        };
        let regions = shown_regions(image).map(|region| {
            row(&region.name, [region.previous, region.used], region.delta, region.change)
        });
        let flat_binary = (image.hosted != Some(true))
            .then(|| row(".bin", [image.bin_previous, image.bin_size], image.bin_delta, None));
        let columns =
            [names("Region"), numbers("Old"), numbers("New"), numbers("Change"), words("")];
        Self::new(columns, regions.chain(flat_binary).collect())
    }

    pub fn regions(image: &ImageReport) -> Self {
        let row = |row: &RegionRow| {
            [
                row.name.clone(),
                cell(row.kind),
                cell(row.origin),
                cell(row.end()),
                cell(row.length.map(exact_if_rounded)),
            ]
        };
        let columns =
            [names("Region"), words("Kind"), numbers("Origin"), numbers("End"), numbers("Size")];
        Self::new(columns, image.regions.iter().map(row).collect())
    }

    /// Each LOAD segment with its sections, then the sections that none holds.
    pub fn sections(listing: &Listing) -> Self {
        let held_by = |segment| {
            let sections =
                listing.sections.iter().filter(move |section| section.segment == segment);
            sections.map(section_row)
        };
        let mut rows = Vec::new();
        for segment in listing.segments.iter().filter(|segment| segment.costs_nothing.is_none()) {
            let load = (!segment.file_size.is_zero()).then_some(segment.load_address);
            let name = format!("LOAD {}", segment.index);
            rows.push([
                name,
                segment.flags.clone(),
                segment.memory_size.exact(),
                segment.run_address.to_string(),
                cell(load),
                String::new(),
            ]);
            if !segment.header_size.is_zero() {
                let [name, size] = ["  (ELF headers)".to_owned(), segment.header_size.exact()];
                rows.push([
                    name,
                    String::new(),
                    size,
                    segment.run_address.to_string(),
                    cell(load),
                    String::new(),
                ]);
            }
            rows.extend(held_by(Some(segment.index)));
        }
        if held_by(None).next().is_some() {
            rows.push(std::array::from_fn(|index| cell((index == 0).then_some("no segment"))));
            rows.extend(held_by(None));
        }
        Self::new(
            [
                names("Section"),
                words("Type"),
                numbers("Size"),
                numbers("Run"),
                numbers("Load"),
                names("Region"),
            ],
            rows,
        )
    }
}

/// Scripts for a family of chips declare banks of length 0, which say nothing about an image.
pub(crate) fn shown_regions(image: &ImageReport) -> impl Iterator<Item = &RegionRow> {
    let is_absent =
        |row: &RegionRow| row.length == Some(Size::ZERO) && row.used == Some(Size::ZERO);
    image.regions.iter().filter(move |row| !is_absent(row))
}

/// One line for each segment that takes no memory.
pub(crate) fn free_segments(listing: &Listing) -> impl Iterator<Item = String> {
    listing.segments.iter().filter_map(|segment| {
        Some(format!("{} costs nothing: {}", segment.kind, segment.costs_nothing?))
    })
}

/// A usage bar of `width` characters, and the percentage. Only a full region reads 100%.
pub(crate) fn bar(share: u64, width: usize) -> (String, String) {
    let filled = (share.min(10_000) as usize * width)
        .div_ceil(10_000)
        .min(width - usize::from(share < 10_000));
    ("█".repeat(filled) + &"░".repeat(width - filled), format!("{}%", share / 100))
}

fn exact_if_rounded(size: Size) -> String {
    Some(size.to_string()).filter(|shown| !shown.contains('.')).unwrap_or_else(|| size.exact())
}

fn section_row(section: &SectionRow) -> [String; 6] {
    let region = match (&section.run_region, &section.load_region) {
        (Some(run), Some(load)) if run != load => format!("{run} AT {load}"),
        (run, _) => cell(run.as_ref()),
    };
    [
        format!("  {}", section.name),
        section.kind.clone(),
        section.size.exact(),
        section.run_address.to_string(),
        cell(section.load_address),
        region,
    ]
}
