//! What the rules that look across images keep of each one, once its files are closed.

use size_check_analysis::{Layout, Role};
use size_check_base::{Address, AddressRange, Problem, Size};
use size_check_elf::Section;

use crate::config::{ImageConfig, Reserved};

/// The memory that an image touches.
pub(crate) struct Footprint {
    /// In the order of [`Touch`], so that a finding names the most direct overlap.
    pub pieces: Vec<Piece>,
    /// None for an image that is never flashed.
    pub flat_binary: Option<AddressRange>,
    pub stack_top: Option<Address>,
    pub regions: Vec<(String, AddressRange)>,
}

/// An image that another may have to keep clear of, or to lie inside.
pub(crate) struct Neighbour<'a> {
    pub name: &'a str,
    /// None if it could not be read.
    pub footprint: Option<&'a Footprint>,
    pub problem: Option<&'a Problem>,
}

pub(crate) struct Piece {
    pub range: AddressRange,
    pub section: Option<String>,
    pub touch: Touch,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Touch {
    Stored,
    /// Variables or code in RAM.
    Runs,
    /// A NOBITS section, which a script may have only to mark the reserved range.
    SetAside,
    /// File bytes of a LOAD segment: padding, the ELF headers, or a NOBITS section between others.
    Segment,
}

impl<'a> Neighbour<'a> {
    /// The footprint of the image `name`, or why the `what` that needs it cannot be checked.
    pub fn find(images: &[Self], name: &str, what: &str) -> Result<&'a Footprint, Problem> {
        let image = images.iter().find(|image| image.name == name);
        image.and_then(|image| image.footprint).ok_or_else(|| Problem {
            help: image.and_then(|image| image.problem).map(|cause| cause.message.clone()),
            ..Problem::new(format!(
                "this {what} cannot be checked: image `{name}` could not be read"
            ))
        })
    }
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
            flat_binary: layout.binary.flat().filter(|_| !layout.is_hosted),
            stack_top: (layout.vector_table().map(|table| table.initial_sp))
                .or(layout.stack.as_ref().map(|stack| stack.top)),
            regions: layout.regions.iter().map(|it| (it.name.clone(), it.range)).collect(),
        }
    }

    /// Each section that has contents, with where they are stored.
    pub fn stored(&self) -> impl Iterator<Item = (&str, AddressRange)> {
        let stored =
            self.pieces.iter().filter(|it| it.touch == Touch::Stored && !it.range.is_empty());
        stored.filter_map(|piece| Some((piece.section.as_deref()?, piece.range)))
    }

    /// Its ranges in flash. RAM is left out, as a bootloader and its application may share that.
    pub fn flashed(&self) -> Vec<AddressRange> {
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
