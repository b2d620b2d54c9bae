//! `reserved-range`: the image touches memory that is kept for something else.

use size_check_analysis::{Layout, Reservation, Role};
use size_check_base::{Address, AddressRange, Problem, Size};
use size_check_elf::Section;

use super::Results;
use crate::config::{ImageConfig, Reserved};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("reserved-range", Level::Error);

/// The memory that an image touches.
pub(crate) struct Footprint {
    /// In the order of [`Touch`], so that a finding names the most direct overlap.
    pieces: Vec<Piece>,
    /// None for an image that is never flashed.
    flat_binary: Option<AddressRange>,
    stack_top: Option<Address>,
}

/// An image that another may have to keep clear of.
pub(crate) struct Neighbour<'a> {
    pub name: &'a str,
    /// None if it could not be read.
    pub footprint: Option<&'a Footprint>,
    pub problem: Option<&'a Problem>,
}

struct Piece {
    range: AddressRange,
    section: Option<String>,
    touch: Touch,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Touch {
    Stored,
    /// Variables or code in RAM.
    Runs,
    /// A NOBITS section, which a script may have only to mark the reserved range.
    SetAside,
    /// File bytes of a LOAD segment: padding, the ELF headers, or a NOBITS section between others.
    Segment,
}

impl Footprint {
    pub fn of(layout: &Layout, config: &ImageConfig) -> Self {
        let mut pieces = Vec::new();
        for placed in layout.placed.iter().filter(|placed| !placed.occupied.is_empty()) {
            let section = placed.section;
            let mut add = |range, touch| {
                pieces.push(Piece { range, section: Some(section.name.to_string()), touch })
            };
            section.load.inspect(|&load| add(load, Touch::Stored));
            if section.is_nobits() && placed.role == Role::Other {
                add(section.run, Touch::SetAside);
                straddlers(layout, section, config).for_each(|range| add(range, Touch::Runs));
            } else if section.load != Some(section.run) {
                add(section.run, Touch::Runs);
            }
        }
        let segments = layout.elf.segments.iter().filter(|segment| {
            segment.is_load() && !segment.load.is_empty() && !layout.is_working_ram(segment.load)
        });
        pieces.extend(segments.map(|segment| Piece {
            range: segment.load,
            section: None,
            touch: Touch::Segment,
        }));
        pieces.sort_by_key(|piece| (piece.touch, piece.range));
        Self {
            pieces,
            flat_binary: (!layout.is_hosted).then(|| layout.elf.flat_binary()),
            stack_top: (layout.vector_table().map(|table| table.initial_sp))
                .or(layout.stack.as_ref().map(|stack| stack.top)),
        }
    }

    /// Its ranges in flash. RAM is left out, as a bootloader and its application may share that.
    fn flashed(&self) -> Vec<AddressRange> {
        let flashed = self
            .pieces
            .iter()
            .filter(|piece| matches!(piece.touch, Touch::Stored | Touch::Segment));
        AddressRange::joined(flashed.map(|piece| piece.range), Size::ZERO)
    }
}

/// The variables of `section` that lie across an edge of a reserved range in RAM. They are a fault
/// even if their section only marks the range.
fn straddlers(
    layout: &Layout,
    section: &Section,
    config: &ImageConfig,
) -> impl Iterator<Item = AddressRange> {
    let ranges = config.reserved.iter().filter_map(|entry| match entry.value {
        Reserved::Range { range, .. } => Some(range),
        Reserved::Image(_) => None,
    });
    let inside = ranges.filter(|&range| section.run.covers(range) && layout.is_working_ram(range));
    inside.flat_map(|reserved| {
        let variables = layout.elf.symbols_within(section, reserved).map(|symbol| symbol.range());
        variables.filter(move |&variable| !reserved.covers(variable))
    })
}

pub(crate) fn check(footprint: &Footprint, config: &ImageConfig, images: &[Neighbour]) -> Results {
    let mut results = Results::default();
    for entry in &config.reserved {
        let (title, ranges) = match &entry.value {
            Reserved::Range { name: Some(name), range } => {
                (format!("the range `{name}`"), vec![*range])
            }
            Reserved::Range { name: None, range } => ("a reserved range".to_owned(), vec![*range]),
            Reserved::Image(name) => {
                let other = images.iter().find(|image| image.name == name);
                let Some(footprint) = other.and_then(|other| other.footprint) else {
                    let cause = other.and_then(|other| other.problem);
                    let problem = Problem::new(format!(
                        "this range cannot be checked: image `{name}` could not be read"
                    ));
                    results.problems.push(Problem {
                        help: cause.map(|cause| cause.message.clone()),
                        ..problem.at(entry.excerpt())
                    });
                    continue;
                };
                (format!("image `{name}`"), footprint.flashed())
            }
        };
        let touched = ranges.iter().find_map(|&range| touches(footprint, &title, range));
        let finding =
            touched.or_else(|| ranges.iter().find_map(|&range| filler(footprint, &title, range)));
        results.findings.extend(finding.map(|finding| finding.at(entry.excerpt())));
    }
    results
}

/// The flash of the images that `config` reserves, as far as they could be read.
pub(crate) fn of_neighbours(config: &ImageConfig, images: &[Neighbour]) -> Vec<Reservation> {
    let named = config.neighbours().filter_map(|name| images.iter().find(|it| it.name == name));
    let reserved = named.flat_map(|image| {
        let ranges = image.footprint.into_iter().flat_map(Footprint::flashed);
        ranges.map(|range| Reservation { name: Some(format!("image {}", image.name)), range })
    });
    reserved.collect()
}

fn touches(footprint: &Footprint, title: &str, reserved: AddressRange) -> Option<Finding> {
    let overlapping = || {
        footprint.pieces.iter().filter_map(|piece| Some((piece, piece.range.overlap(reserved)?)))
    };
    let names_the_area = |piece: &Piece| {
        piece.touch == Touch::SetAside
            && (reserved.covers(piece.range) || piece.range.covers(reserved))
    };
    let Some((piece, shared)) = overlapping().find(|(piece, _)| !names_the_area(piece)) else {
        let top = footprint.stack_top.filter(|&top| reserved.holds_stack_top(top))?;
        let finding = Finding::new(CODE, format!("the stack starts at {top}, inside {title}"));
        return Some(finding.help(format!("start the stack at or below {}", reserved.start)));
    };
    let area = overlapping()
        .find(|(piece, _)| names_the_area(piece))
        .and_then(|(piece, _)| piece.section.as_ref());
    let size = shared.size().exact();
    let (message, help) = match (&piece.section, area) {
        (Some(name), _) => (
            format!("`{name}` takes {size} of {title}"),
            "shrink or move the region in MEMORY so that it leaves the range out".to_owned(),
        ),
        (None, Some(area)) => (
            format!(
                "flashing the ELF erases {title}: `{area}` is NOBITS, but lies amid a LOAD \
                 segment's file bytes"
            ),
            format!(
                "move `{area}` after every loaded section of its region, or give it a segment of \
                 its own in PHDRS"
            ),
        ),
        (None, None) => (
            format!(
                "flashing the ELF overwrites {size} of {title} with a LOAD segment's padding or \
                 headers"
            ),
            "link with `--nmagic`, or give the sections on either side segments of their own in \
             PHDRS"
                .to_owned(),
        ),
    };
    let finding =
        Finding::new(CODE, message).note(format!("{} overlaps {reserved}", piece.range)).help(help);
    Some(Finding { section: piece.section.as_ref().or(area).cloned(), ..finding })
}

fn filler(footprint: &Footprint, title: &str, reserved: AddressRange) -> Option<Finding> {
    let binary = footprint.flat_binary.filter(|binary| binary.overlap(reserved).is_some())?;
    let message = format!("the filler of a flat binary would overwrite {title}");
    let help = "flash the ELF or a .hex, and `allow` this finding; or keep all contents on one \
                side of the range";
    let finding = Finding::new(CODE, message)
        .note(format!("no section touches {reserved}, but a .bin spans {binary}"))
        .help(help);
    Some(finding.warning())
}
