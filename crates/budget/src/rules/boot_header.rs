//! `boot-header`: a loader would not find an x86 kernel's Multiboot header.

use size_check_analysis::Placed;
use size_check_base::{Address, Size};
use size_check_elf::{Elf, SectionType};

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("boot-header", Level::Error);

/// In one section. Code holds the magic number a few times at most.
const MOST_TRIED: usize = 64;

struct Version {
    name: &'static str,
    magic: u32,
    /// How many words add up to zero, the magic and the checksum included.
    summed: usize,
    alignment: Size,
    /// How much of the file a loader searches.
    searched: Size,
}

const VERSIONS: &[Version] = &[
    Version {
        name: "Multiboot",
        magic: 0x1bad_b002,
        summed: 3,
        alignment: Size(4),
        searched: Size::kib(8),
    },
    Version {
        name: "Multiboot 2",
        magic: 0xe852_50d6,
        summed: 4,
        alignment: Size(8),
        searched: Size::kib(32),
    },
];

struct Header<'a> {
    version: &'static Version,
    placed: &'a Placed<'a>,
    address: Address,
    /// In the file that the loader is given.
    offset: Size,
    size: Size,
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    // A kernel with no MEMORY can look like a hosted program, but it has a script.
    if !layout.elf.architecture.has_multiboot || (layout.is_hosted && !layout.script.has_sections) {
        return Vec::new();
    }
    let headers: Vec<Vec<_>> = VERSIONS.iter().map(|it| headers(subject, it)).collect();
    if headers.iter().all(Vec::is_empty) {
        return collected(subject).into_iter().collect();
    }
    let unseen = headers.iter().filter(|headers| !headers.iter().any(Header::is_found));
    unseen.filter_map(|headers| Some(finding(subject, headers.first()?))).collect()
}

impl Header<'_> {
    fn is_early(&self) -> bool {
        self.offset + self.size <= self.version.searched
    }

    fn is_found(&self) -> bool {
        self.is_early() && self.offset.0.is_multiple_of(self.version.alignment.0)
    }
}

fn headers<'a>(subject: &'a Subject, version: &'static Version) -> Vec<Header<'a>> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let (mut headers, binary) = (Vec::new(), elf.flat_binary());
    for (placed, load) in layout.loaded() {
        let section = placed.section;
        let mut magics = section.offsets_of(version.magic.to_le_bytes()).peekable();
        // A loader may carry another kernel's file as data.
        let carried = magics.peek().and_then(|_| section.offsets_of(*b"\x7fELF").next());
        for at in magics.take_while(|&at| carried.is_none_or(|start| at < start)).take(MOST_TRIED) {
            let bytes = &section.contents[at..];
            let words: Vec<_> = elf.words(bytes).take(version.summed).collect();
            let sum = words.iter().fold(0u32, |sum, &word| sum.wrapping_add(word));
            let Some(segment) = section.segment.map(|index| &elf.segments[index]) else { continue };
            if words.len() < version.summed || sum != 0 {
                continue;
            }
            let stored = load.start + Size(at as u64);
            let in_elf = Size(segment.file_offset) + (stored - segment.load.start);
            let header = Header {
                version,
                placed,
                address: section.run.start + Size(at as u64),
                offset: in_elf,
                size: Size(if version.summed == 3 { 12 } else { words[2].into() }),
            };
            let in_binary = Header { offset: stored - binary.start, ..header };
            let is_flat = states_addresses(elf, version, bytes) && in_binary.is_found();
            headers.push(if is_flat { in_binary } else { header });
        }
    }
    headers
}

/// Whether the header says where to load the file, which may then be a flat binary.
fn states_addresses<'a>(elf: &Elf<'a>, version: &Version, header: &'a [u8]) -> bool {
    const ADDRESS_FLAG: u32 = 1 << 16;
    const END_TAG: u32 = 0;
    const ADDRESS_TAG: u32 = 2;
    if version.summed == 3 {
        return elf.words(header).nth(1).is_some_and(|flags| flags & ADDRESS_FLAG != 0);
    }
    let tags = std::iter::successors(header.get(16..), |&tag| {
        tag.get((elf.words(tag).nth(1)? as usize).next_multiple_of(8).max(8)..)
    });
    let mut kinds = tags.map_while(|tag| Some(elf.words(tag).next()? & 0xffff));
    kinds.find(|kind| [END_TAG, ADDRESS_TAG].contains(kind)) == Some(ADDRESS_TAG)
}

fn finding(subject: &Subject, header: &Header) -> Finding {
    let (layout, Header { version, placed, offset, .. }) = (subject.layout, header);
    let (title, name) = (version.name, &placed.section.name);
    if header.is_early() {
        let alignment = version.alignment.0;
        let message = format!(
            "the {title} header is at offset {:#x}, which is not a multiple of {alignment}",
            offset.0
        );
        return subject.about(placed, CODE, message).help(format!(
            "write `.balign {alignment}` ahead of it, or give it `aligned({alignment})`"
        ));
    }
    let ahead = layout.loaded().filter(|(other, _)| other.section.id < placed.section.id);
    let ahead: Vec<_> = ahead.map(|(other, _)| other).collect();
    let is_stray_note = |it: &&&Placed| it.rule.is_none() && it.section.kind == SectionType::NOTE;
    let region = placed.rule.and_then(|rule| rule.region.as_ref());
    let region = region.map(|region| format!(" >{}", region.text)).unwrap_or_default();
    let help = if header.address - placed.section.run.start + header.size > Size::kib(4) {
        format!("give it a section of its own, and put `KEEP(*(.multiboot))` first in `{name}`")
    } else if let Some(note) = ahead.iter().find(is_stray_note) {
        let note = &note.section.name;
        format!("add to SECTIONS `{note} : {{ *({note}) }}{region}`, after `{name}`")
    } else if let Some(first) = ahead.first().map(|first| &first.section.name) {
        match placed.rule {
            Some(_) => format!("move `{name}` ahead of `{first}` in SECTIONS"),
            None => format!("put `KEEP(*({name}))` first in `{first}`"),
        }
    } else {
        "the linker pads the file to a page ahead of it: link with `-z max-page-size=0x1000`".into()
    };
    let message = format!(
        "the {title} header is at offset {:#x}, past the file's first {}",
        offset.0, version.searched
    );
    let note = "a loader searches no further, and refuses the kernel".to_owned();
    subject.about(placed, CODE, message).note(note).help(help)
}

fn collected(subject: &Subject) -> Option<Finding> {
    let script = subject.layout.script;
    let lost = subject.image.discarded().iter();
    let lost = lost.map(|input| &*input.name).find(|name| name.starts_with(".multiboot"))?;
    let mut inputs = script.sections().flat_map(|rule| rule.inputs().map(move |it| (rule, it)));
    let (rule, input) = inputs
        .find(|(_, input)| input.patterns.iter().any(|it| it.text.trim_end_matches('*') == lost))?;
    let finding = Finding::new(CODE, "the linker discarded the Multiboot header")
        .section(&rule.name.text)
        .at(script.excerpt(input.span))
        .help(format!(
            "nothing refers to it, so --gc-sections removes it; write `KEEP({})`",
            script.text(input.span)
        ));
    (!input.keep && rule.name.text != "/DISCARD/").then_some(finding)
}
