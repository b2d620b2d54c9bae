//! `load-outside-flash`: bytes that are to be flashed have a load address in RAM, or in nothing.
//!
//! objcopy reads sections and debug probes read LOAD segments, so both are tested.

use std::collections::HashSet;

use size_check_analysis::{Kind, Layout, Placed, RegionId, Role};
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Boot, SectionType, Segment};
use size_check_linker as linker;

use super::Subject;
use super::fixes::objcopy_without;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("load-outside-flash", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    if !is_flashed(layout) {
        return Vec::new();
    }
    let (strays, sound): (Vec<_>, Vec<_>) =
        layout.loaded().partition(|(placed, _)| is_stray(layout, placed));
    let with = layout.elf.flat_binary().size();
    let sound = AddressRange::hull(sound.into_iter().map(|(_, load)| load));
    let sizes = [with, sound.map_or(with, AddressRange::size)];
    let findings = (strays.iter())
        .map(|&(placed, load)| stray_section(subject, placed, load, strays.len() - 1, sizes));
    if may_have_a_loader(subject, &strays) {
        return findings.take(1).map(for_a_loader).collect();
    }
    let mut held = vec![Vec::new(); layout.elf.segments.len()];
    for placed in &layout.placed {
        placed.section.segment.inspect(|&index| held[index].push(placed));
    }
    let reported: HashSet<_> = strays.iter().filter_map(|(it, _)| it.section.segment).collect();
    let segments = (layout.elf.segments.iter().enumerate())
        .filter(|(index, segment)| segment.is_load() && !reported.contains(index));
    let segments =
        segments.filter_map(|(index, it)| stray_segment(subject, index, it, &held[index]));
    findings.chain(segments).collect()
}

/// `with` and `without` are the flat binary's size with and without all misplaced sections.
fn stray_section(
    subject: &Subject,
    placed: &Placed,
    load: AddressRange,
    others: usize,
    [with, without]: [Size; 2],
) -> Finding {
    let (layout, name) = (subject.layout, &placed.section.name);
    let others = match others {
        0 => String::new(),
        1 => ", with 1 other section,".to_owned(),
        count => format!(", with {count} other sections,"),
    };
    let place = if !layout.has_regions() {
        "in RAM".to_owned()
    } else {
        subject.whereabouts(placed.load_region)
    };
    let message = if with > without {
        format!("`{name}`{others} makes the flat binary {with} instead of {without}")
    } else {
        format!(
            "`{name}` is loaded {place}, not in flash; the flat binary is {with} with or without it"
        )
    };
    let (kind, size) = (placed.section.kind, load.size().exact());
    (subject.about(placed, CODE, message))
        .note(format!("it is {kind}, so its {size} are loaded at {}, {place}", load.start))
        .note(doubt(subject, placed))
        .help(fix(subject, placed))
}

/// Whether something outside the image may load its RAM, as on an application core.
fn may_have_a_loader(subject: &Subject, strays: &[(&Placed, AddressRange)]) -> bool {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let starts_bare = layout.vector_table().is_some()
        || matches!(elf.architecture.boot, Boot::VectorTable | Boot::Entry);
    if starts_bare || strays.iter().all(|(placed, _)| placed.section.is_all_zero()) {
        return false;
    }
    let region = layout.region_at(layout.boot_block.start);
    let origin = region.map(|region| layout.region(region).range.start);
    // A header proves a loader even beside a copy loop.
    if origin.into_iter().chain([layout.boot_block.start]).any(follows_a_loader_header) {
        return true;
    }
    let copies_for_itself = layout.conventions.labels(elf, |row| row.data_load).next().is_some()
        || layout.loaded().any(|(placed, _)| placed.section.is_relocated());
    // Code in a memory that is only guessed to be flash may have been loaded there as well.
    let runs_from_flash = region.is_some_and(|region| !is_kind_a_guess(subject, region));
    !copies_for_itself && !runs_from_flash
}

/// Whether `start` lies just past the start of a page, which leaves room for a loader's header.
fn follows_a_loader_header(start: Address) -> bool {
    const PAGE: u64 = 0x1000;
    const LARGEST_HEADER: u64 = 0x40;
    (1..=LARGEST_HEADER).contains(&(start.value() % PAGE))
}

fn is_kind_a_guess(subject: &Subject, region: RegionId) -> bool {
    subject.layout.region(region).kind.is_none_or(|kind| kind.because.is_guess())
}

fn for_a_loader(finding: Finding) -> Finding {
    let note = "that is sound if a loader puts each segment in its place and no .bin is made; \
                then `allow` this finding";
    finding.warning().note(note.to_owned())
}

/// Whether the image boots from flash. If that lies in no region, `outside-regions` says so.
fn is_flashed(layout: &Layout) -> bool {
    !layout.boots_from_ram
        && (!layout.has_regions() || layout.region_at(layout.boot_block.start).is_some())
}

pub(super) fn is_stray(layout: &Layout, placed: &Placed) -> bool {
    let stored_nowhere =
        layout.has_regions() && placed.load_region.is_none() && placed.section.is_relocated();
    (stored_nowhere || layout.is_stored_in_ram(placed)) && is_flashed(layout)
}

fn fix(subject: &Subject, placed: &Placed) -> String {
    let (section, name) = (placed.section, &*placed.section.name);
    let (ram, flash) = (subject.run_region_name(placed), subject.flash_name());
    if !subject.layout.elf.has_section_headers {
        return "check the ELF before it is stripped, to learn which section this is".into();
    }
    if placed.rule.is_some_and(|rule| matches!(rule.kind, Some((linker::SectionType::NoLoad, _)))) {
        return format!(
            "the script already says (NOLOAD), so this ELF is stale or its lld is older than \
             10.0.1; link it again with a current linker, or leave the section out with `{}`",
            objcopy_without([name]),
        );
    }
    if subject.layout.vector_table().is_some_and(|table| table.section.id == section.id) {
        return format!(
            "the core reads its vector table before any code runs: make it the first section, and \
             end it with `}} >{flash}`"
        );
    }
    // (NOLOAD) is wrong for `.data` even if it is all zero now: its next value would be lost.
    let is_copied = placed.role == Role::Data && !name.contains("bss");
    if section.is_all_zero() && !is_copied {
        return format!("it holds only zeros; {}", subject.no_load_fix(placed));
    }
    let is_only_read = section.kind == SectionType::NOTE || section.kind.is_function_array();
    let tail = match placed.rule {
        _ if is_only_read => format!(">{flash}"),
        Some(rule) if rule.region.is_none() => format!("AT>{flash}"),
        _ => format!(">{ram} AT>{flash}"),
    };
    let line = match placed.rule {
        Some(rule) if rule.load_address.is_some() => {
            format!("drop its AT(…) and end it with `}} {tail}`")
        }
        Some(_) => format!("end it with `}} {tail}`"),
        None => format!("{} `{name} : {{ *({name}) }} {tail}`", subject.declare(placed)),
    };
    if is_only_read {
        return format!("it needs no RAM; {line}, after the code");
    }
    format!(
        "its initial values must be stored in flash: {line}, and have startup copy them from \
         `LOADADDR({name})`"
    )
}

/// If we only guessed that the memory is RAM, a note on how to state what it is.
fn doubt(subject: &Subject, placed: &Placed) -> Option<String> {
    if !subject.layout.has_regions() {
        let note = "with no linker script, RAM is told from the ELF alone; give the script (-T) \
                    to be sure";
        return (!placed.section.is_all_zero()).then(|| note.into());
    }
    let region = placed.load_region?;
    let name = subject.region_name(region);
    is_kind_a_guess(subject, region).then(|| {
        format!(
            "if {name} is non-volatile, say so in budgets.toml: `{name} = {{ kind = \"flash\" }}`"
        )
    })
}

/// File bytes of a segment that belong to no loaded section, and that a probe cannot flash.
fn stray_segment(
    subject: &Subject,
    index: usize,
    segment: &Segment,
    inside: &[&Placed],
) -> Option<Finding> {
    let layout = subject.layout;
    let held = || inside.iter().filter_map(|placed| placed.section.load);
    let sections = AddressRange::hull(held());
    let regions = |ram: bool| {
        layout
            .regions
            .iter()
            .filter(move |region| region.is(Kind::Ram) == ram)
            .map(|region| region.range)
    };
    let unexplained = segment.load.without(held().chain(layout.elf.headers_in(segment)));
    let stray =
        unexplained.into_iter().flat_map(|range| range.without(regions(false))).find(|&range| {
            if !layout.has_regions() {
                return layout.looks_like_ram(range) && sections.is_none();
            }
            // Scripts leave holes between their flash regions, and padding may cross those.
            let is_padding = sections.is_some_and(|sections| sections.covers(range));
            let overflows = sections
                .is_some_and(|sections| layout.region_at(sections.end.back(Size(1))).is_none());
            regions(true).any(|ram| ram.overlap(range).is_some()) || !(is_padding || overflows)
        })?;

    let message = format!(
        "LOAD segment {index} has {} of file bytes outside flash, at {stray}",
        stray.size().exact()
    );
    let inside =
        inside.iter().find(|placed| placed.section.is_nobits() && !placed.occupied.is_empty());
    let finding = match inside {
        Some(placed) => subject
            .about(placed, CODE, message)
            .note(format!("they stand for the NOBITS section `{}`", placed.section.name)),
        None => Finding::new(CODE, message),
    };
    let help = "give each memory a segment of its own in PHDRS, and put sections that store \
                nothing last in theirs, or in `:NONE`";
    let note = "objcopy leaves them out, but a probe that flashes the ELF writes them";
    Some(finding.note(note.to_owned()).help(help))
}
