//! `sections`: each LOAD segment with its sections, and then the sections that none holds.

use size_check_analysis::{Layout, RegionId};
use size_check_base::Size;
use size_check_elf::SegmentType;

use crate::json;
use crate::json::sections::{Listing, Section, Segment};
use crate::layout::grid::{Grid, cell, names, numbers, words};
use crate::layout::{Block, Page};
use crate::report::{About, View};

pub struct Sections(Listing);

impl Sections {
    pub fn new(layout: &Layout) -> Self {
        let name = |region: Option<RegionId>| Some(layout.region(region?).name.clone());
        let segments = layout.elf.segments.iter().enumerate().map(|(index, segment)| {
            let flags =
                [(segment.readable, 'r'), (segment.writable, 'w'), (segment.executable, 'x')];
            Segment {
                index,
                kind: segment.kind.to_string(),
                flags: flags
                    .into_iter()
                    .map(|(set, letter)| if set { letter } else { '-' })
                    .collect(),
                run_address: segment.run.start,
                load_address: segment.load.start,
                file_size: segment.load.size(),
                memory_size: segment.run.size(),
                header_size: layout.elf.headers_in(segment).map_or(Size::ZERO, |it| it.size()),
                costs_nothing: match segment.kind {
                    SegmentType::LOAD => None,
                    SegmentType::GNU_STACK => Some("it only sets the stack's permissions"),
                    SegmentType::GNU_RELRO => Some("it makes a part of a LOAD read-only"),
                    _ => Some("it only points at other bytes"),
                },
            }
        });
        let sections = layout.placed.iter().map(|placed| Section {
            name: placed.section.name.to_string(),
            kind: placed.section.kind.to_string(),
            size: placed.section.size(),
            segment: placed.section.segment,
            run_address: placed.section.run.start,
            run_region: name(placed.run_region),
            load_address: placed.section.load.map(|load| load.start),
            load_region: name(placed.load_region),
        });
        Self(Listing { segments: segments.collect(), sections: sections.collect() })
    }
}

impl View for Sections {
    fn blocks<'a>(&'a self, _: &'a About, _: &Page) -> Vec<Block<'a>> {
        let Listing { segments, sections } = &self.0;
        let held_by =
            |segment| sections.iter().filter(move |it| it.segment == segment).map(section_row);
        let mut rows = Vec::new();
        for segment in segments.iter().filter(|segment| segment.costs_nothing.is_none()) {
            let row = |name: String, flags: &str, size: Size| {
                let load = cell((!segment.file_size.is_zero()).then_some(segment.load_address));
                [
                    name,
                    flags.to_owned(),
                    size.exact(),
                    segment.run_address.to_string(),
                    load,
                    String::new(),
                ]
            };
            rows.push(row(format!("LOAD {}", segment.index), &segment.flags, segment.memory_size));
            if !segment.header_size.is_zero() {
                rows.push(row("  (ELF headers)".into(), "", segment.header_size));
            }
            rows.extend(held_by(Some(segment.index)));
        }
        if held_by(None).next().is_some() {
            rows.push(std::array::from_fn(|index| cell((index == 0).then_some("no segment"))));
            rows.extend(held_by(None));
        }
        let [size, run, load] = ["Size", "Run", "Load"].map(numbers);
        let grid =
            Grid::new([names("Section"), words("Type"), size, run, load, names("Region")], rows);
        let free = segments
            .iter()
            .filter_map(|it| Some(format!("{} costs nothing: {}", it.kind, it.costs_nothing?)));
        vec![Block::Grid(grid), Block::Items(free.collect())]
    }

    fn json(&self) -> Option<json::Fields<'_>> {
        Some(json::Fields::Sections(&self.0))
    }
}

fn section_row(section: &Section) -> [String; 6] {
    let region = match (&section.run_region, &section.load_region) {
        (Some(run), Some(load)) if run != load => format!("{run} AT {load}"),
        (run, _) => cell(run.as_ref()),
    };
    let (name, run) = (format!("  {}", section.name), section.run_address.to_string());
    [name, section.kind.clone(), section.size.exact(), run, cell(section.load_address), region]
}
