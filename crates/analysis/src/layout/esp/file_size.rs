//! The size of the file that `esptool elf2image` writes with its default options.
//!
//! The file is a header, the segments with a small header each, a checksum and a SHA-256. The cache
//! maps flash by pages, so a flash segment must lie as far into a page of the file as its address
//! lies into a page. RAM segments fill the gaps that this leaves, and zeros fill the rest.

use std::collections::VecDeque;

use size_check_base::{Address, Size};
use size_check_elf::{Elf, SectionType};
use size_check_linker::{BinaryOp, ExprKind, Item, Script};

use super::APP_DESCRIPTION;
use super::chips::Chip;

const FILE_HEADER: u64 = 24;
const SEGMENT_HEADER: u64 = 8;
const WORD: u64 = 4;
/// The checksum is the last byte of a block of this size.
const BLOCK: u64 = 16;
const DIGEST: u64 = 32;
const MOST_SEGMENTS: usize = 16;
const SEGMENT_LIMIT: u64 = 16 << 20;
const USUAL_PAGE: Size = Size::kib(64);
/// An old bootloader of the ESP32 does not map a last page that holds fewer bytes than this.
const LEAST_IN_LAST_PAGE: u64 = 0x24;

struct Segment<'a> {
    /// That of its first section.
    name: &'a str,
    start: Address,
    length: u64,
}

/// None where esptool refuses the ELF.
pub(super) fn file_size(elf: &Elf, script: &Script, chip: &Chip) -> Option<Size> {
    let page = page_size(elf, script, chip)?.0;
    let mut segments = segments(elf, chip);
    if segments.len() > MOST_SEGMENTS || segments.iter().any(|it| it.length >= SEGMENT_LIMIT) {
        return None;
    }
    // A loader looks for the description of the program at the start of the file.
    segments.sort_by_key(|it| (![APP_DESCRIPTION, ".dram0.bootdesc"].contains(&it.name), it.start));
    let (flash, ram): (Vec<_>, Vec<_>) =
        segments.iter().partition(|it| chip.maps_flash_at(it.start));
    let page_of = |segment: &Segment| segment.start.value() / page;
    if flash.windows(2).any(|pair| page_of(pair[0]) == page_of(pair[1]))
        || flash.iter().any(|it| !it.start.is_aligned(Size(WORD)))
    {
        return None;
    }

    let mut ram: VecDeque<_> = ram.iter().map(|it| it.length).collect();
    let mut written = FILE_HEADER;
    for segment in flash {
        let offset = segment.start.value() % page;
        while (written + SEGMENT_HEADER) % page != offset {
            let gap = filler_length(written, offset, page)?;
            let filler = match ram.pop_front() {
                Some(length) if gap > SEGMENT_HEADER && length <= gap => length,
                Some(length) => {
                    ram.push_front(if gap > SEGMENT_HEADER { length - gap } else { length });
                    gap
                }
                None => gap,
            };
            written += SEGMENT_HEADER + filler;
        }
        written += SEGMENT_HEADER + segment.length;
        if chip.pads_last_page {
            written += LEAST_IN_LAST_PAGE.saturating_sub(written % page);
        }
    }
    written += ram.iter().map(|length| SEGMENT_HEADER + length).sum::<u64>();
    Some(Size((written + 1).next_multiple_of(BLOCK) + DIGEST))
}

/// The length of a segment that brings the contents of the next one to `offset` in a page. esptool
/// always aims at the next page, even if this one has room. It fails where the length would be 0.
fn filler_length(written: u64, offset: u64, page: u64) -> Option<u64> {
    let (distance, headers) = (page - written % page + offset, 2 * SEGMENT_HEADER);
    let length = distance.checked_sub(headers).unwrap_or(distance + page - headers);
    (length > 0).then_some(length)
}

/// Each section with contents is padded to whole words, and joins the one before it if they touch.
fn segments<'a>(elf: &'a Elf, chip: &Chip) -> Vec<Segment<'a>> {
    // esptool goes by the type and the address, and not by SHF_ALLOC.
    let stored = elf.sections.iter().filter(|section| {
        (section.kind == SectionType::PROGBITS || section.kind.is_function_array())
            && section.run.start.value() != 0
            && !section.run.is_empty()
    });
    let mut segments: Vec<Segment> = Vec::new();
    let mut previous = Address::new(0);
    for section in stored {
        let (start, length) = (section.run.start, section.size().0.next_multiple_of(WORD));
        match segments.last_mut() {
            Some(last)
                if last.start + Size(last.length) == start
                    && !chip.has_seam_between(previous, start) =>
            {
                last.length += length;
            }
            _ => segments.push(Segment { name: &section.name, start, length }),
        }
        previous = start;
    }
    segments
}

/// ESP-IDF states it in the application's description since 5.4. Up to 5.2 it had a symbol for it,
/// and 5.3 has it only in the script. Failing those, it is the largest page that the description opens.
fn page_size(elf: &Elf, script: &Script, chip: &Chip) -> Option<Size> {
    const MAGIC: u32 = 0xabcd_5432;
    /// The byte of `esp_app_desc_t` that holds the logarithm of the page size, or 0.
    const PAGE_FIELD: usize = 180;

    let has = |page: Size| chip.pages().find(|&it| it == page);
    let description = elf.section_named(APP_DESCRIPTION).filter(|it| {
        chip.pages().count() > 1
            && chip.maps_flash_at(it.run.start)
            && elf.word_in(it, it.run.start) == Some(MAGIC)
    });
    let Some(description) = description else { return has(USUAL_PAGE) };
    if let Some(&power @ 1..) = description.contents.get(PAGE_FIELD) {
        return has(Size(1u64.checked_shl(power.into())?));
    }
    let stated = elf.absolute_symbol("_esp_mmu_block_size").or_else(|| spacer_alignment(script));
    let file_start = description.run.start.back(Size(FILE_HEADER + SEGMENT_HEADER));
    (stated.and_then(|page| has(Size(page))))
        .or(chip.pages().rfind(|&page| file_start.is_aligned(page)))
        .or(has(USUAL_PAGE))
}

/// The number in `. = ALIGN(0x8000) + 0x20`, which ends the spacer between code and constants.
fn spacer_alignment(script: &Script) -> Option<u64> {
    let spacer = script.sections().find(|rule| rule.name.text == ".flash_rodata_dummy")?;
    let mut alignment = None;
    for item in &spacer.items {
        let Item::Assignment(assignment) = item else { continue };
        assignment.value.walk(&mut |term| {
            if let ExprKind::Binary(BinaryOp::Align, _, to) = &term.kind
                && let ExprKind::Number(to) = to.kind
            {
                alignment = Some(to);
            }
        });
    }
    alignment
}
