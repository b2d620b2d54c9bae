//! The segments and sections of an image, for the `sections` command.

use serde::Serialize;
use size_check_analysis::{Layout, RegionId};
use size_check_elf::{Address, Segment, SegmentType, Size};

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub segments: Vec<SegmentRow>,
    pub sections: Vec<SectionRow>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SegmentRow {
    pub index: usize,
    #[serde(rename = "type")]
    pub kind: String,
    pub flags: String,
    pub run_address: Address,
    pub load_address: Address,
    pub file_size: Size,
    pub memory_size: Size,
    /// How many of its file bytes are the ELF headers and the padding after them.
    pub header_size: Size,
    /// For every type but LOAD: why it takes no memory of its own.
    pub costs_nothing: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SectionRow {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub size: Size,
    pub segment: Option<usize>,
    pub run_address: Address,
    pub run_region: Option<String>,
    pub load_address: Option<Address>,
    pub load_region: Option<String>,
}

impl Listing {
    pub(crate) fn of(layout: &Layout) -> Self {
        let name = |region: Option<RegionId>| Some(layout.region(region?).name.clone());
        let segments = layout.elf.segments.iter().enumerate().map(|(index, segment)| SegmentRow {
            index,
            kind: segment.kind.to_string(),
            flags: flags(segment),
            run_address: segment.run.start,
            load_address: segment.load.start,
            file_size: segment.load.size(),
            memory_size: segment.run.size(),
            header_size: layout
                .elf
                .headers_in(segment)
                .map_or(Size::ZERO, |headers| headers.size()),
            costs_nothing: match segment.kind {
                SegmentType::LOAD => None,
                SegmentType::GNU_STACK => Some("it only sets the stack's permissions"),
                SegmentType::GNU_RELRO => Some("it makes a part of a LOAD read-only"),
                _ => Some("it only points at other bytes"),
            },
        });
        let sections = layout.placed.iter().map(|placed| SectionRow {
            name: placed.section.name.to_string(),
            kind: placed.section.kind.to_string(),
            size: placed.section.size(),
            segment: placed.section.segment,
            run_address: placed.section.run.start,
            run_region: name(placed.run_region),
            load_address: placed.section.load.map(|load| load.start),
            load_region: name(placed.load_region),
        });
        Self { segments: segments.collect(), sections: sections.collect() }
    }
}

fn flags(segment: &Segment) -> String {
    let flags = [(segment.readable, 'r'), (segment.writable, 'w'), (segment.executable, 'x')];
    flags.into_iter().map(|(set, letter)| if set { letter } else { '-' }).collect()
}
