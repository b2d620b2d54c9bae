//! `sparse-image`: contents for a distant non-volatile memory make the flat binary mostly filler.

use std::collections::BTreeMap;

use size_check_analysis::{Kind, Placed, Role};
use size_check_base::{AddressRange, Size};

use super::fixes::objcopy_without;
use super::{Subject, load_outside_flash};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("sparse-image", Level::Warning);

const LARGEST_HARMLESS: Size = Size::mib(1);
/// A command that names more sections than this is of no use to a reader.
const MOST_NAMED: usize = 100;

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    if layout.binary.flat().is_none_or(|span| span.size() <= LARGEST_HARMLESS) {
        return Vec::new();
    }
    if layout.boots_from_ram {
        return distant_zeros(subject).into_iter().collect();
    }
    // Sections that other rules report would be counted twice.
    let is_in_order = |placed: &Placed| {
        !load_outside_flash::is_stray(layout, placed)
            && (!layout.has_regions() || placed.load_region.is_some())
    };
    let sound: Vec<_> = layout.loaded().filter(|(placed, _)| is_in_order(placed)).collect();
    let flash = layout.regions.iter().filter(|region| region.is(Kind::Flash));
    let flash = AddressRange::joined(flash.map(|region| region.range), Size::ZERO);
    let boot_flash = flash.into_iter().find(|flash| flash.covers(layout.boot_block));
    let is_distant = |load: AddressRange| !boot_flash.unwrap_or(layout.boot_block).covers(load);
    let (distant, near): (Vec<_>, Vec<_>) = sound.iter().partition(|(_, load)| is_distant(*load));
    let span = |sections: &[_]| {
        AddressRange::hull(sections.iter().map(|&(_, load)| load))
            .map_or(Size::ZERO, AddressRange::size)
    };
    let (with, without) = (span(&sound), span(&near));
    let stored: Size = sound.iter().map(|(_, load)| load.size()).sum();
    if with <= LARGEST_HARMLESS || stored + stored >= with {
        return Vec::new();
    }

    let mut help = "flash the ELF or a .hex, and `allow` this finding".to_owned();
    if distant.len() <= MOST_NAMED {
        let command = objcopy_without(distant.iter().map(|(placed, _)| &*placed.section.name));
        help += &format!("; or write a .bin of {without} with `{command}`");
    }
    let blocks = layout.blocks();
    let mut first_in_block = BTreeMap::new();
    for &(placed, load) in &distant {
        let block = blocks.partition_point(|block| block.end < load.end);
        first_in_block.entry(block).or_insert((placed, load));
    }
    let findings = first_in_block.into_values().map(|(placed, load)| {
        let name = &placed.section.name;
        let message = format!("`{name}` makes a flat binary of {with} for {stored} of contents");
        let finding = subject.about(placed, CODE, message);
        finding.note(how_far(subject, placed, load)).help(&help)
    });
    findings.collect()
}

/// For an image that runs from RAM. A debugger loads it by segments, so distant contents are fine,
/// unless they are zeros that were made PROGBITS by mistake.
fn distant_zeros(subject: &Subject) -> Option<Finding> {
    let layout = subject.layout;
    let is_mistake = |&(placed, load): &(&Placed, AddressRange)| {
        !layout.boot_block.covers(load) && placed.role != Role::Data && placed.section.is_all_zero()
    };
    let (mistakes, rest): (Vec<_>, Vec<_>) = layout.loaded().partition(is_mistake);
    let &(placed, load) = mistakes.first().filter(|_| !layout.is_hosted)?;
    let with = layout.elf.flat_binary().size();
    let without = AddressRange::hull(rest.iter().map(|&(_, load)| load))?.size();
    let message =
        format!("`{}` makes the flat binary {with} instead of {without}", placed.section.name);
    let finding = (subject.about(placed, CODE, message))
        .note(how_far(subject, placed, load))
        .help(format!("it holds only zeros; {}", subject.no_load_fix(placed)));
    (without + without < with).then_some(finding)
}

fn how_far(subject: &Subject, placed: &Placed, load: AddressRange) -> String {
    let place = placed.load_region.map(|region| format!(", in {}", subject.region_name(region)));
    let (place, code) = (place.unwrap_or_default(), subject.layout.boot_block.start);
    format!("it is stored at {}{place}, far from the code at {code}", load.start)
}
