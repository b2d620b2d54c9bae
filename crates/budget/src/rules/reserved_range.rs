//! `reserved-range`: the image touches memory that is kept for something else.

mod regions;

use size_check_analysis::Reservation;
use size_check_base::AddressRange;

use super::Results;
use super::footprint::{Footprint, Neighbour, Piece, Touch};
use crate::config::{ImageConfig, Reserved};
use crate::{Code, Finding, Level};
pub(super) use regions::check as check_regions;

pub(super) const CODE: Code = Code::new("reserved-range", Level::Error);

pub(crate) fn check(footprint: &Footprint, config: &ImageConfig, images: &[Neighbour]) -> Results {
    let mut results = Results::default();
    for entry in &config.reserved {
        let (title, ranges) = match &entry.value {
            Reserved::Range { name: Some(name), range } => {
                (format!("the range `{name}`"), vec![*range])
            }
            Reserved::Range { name: None, range } => ("a reserved range".to_owned(), vec![*range]),
            Reserved::Image(name) => match Neighbour::find(images, name, "range") {
                Ok(other) => (format!("image `{name}`"), other.flashed()),
                Err(problem) => {
                    results.problems.push(problem.at(entry.excerpt()));
                    continue;
                }
            },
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
    let named =
        config.reserved_images().filter_map(|(name, _)| images.iter().find(|it| it.name == name));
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
