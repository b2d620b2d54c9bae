//! Writes an ELF that has the sections and the symbols of an image, and none of its contents.
//!
//! A map file tells that much. As an ELF it is measured like any other image, and
//! [`crate::Elf::has_contents`] tells a reader not to look at the bytes.

use object::elf;
use size_check_base::{Address, AddressRange, Size};

use crate::{Linker, SymbolKind};

/// The empty section by which an outline is known.
pub(crate) const MARKER: &str = ".size-check.outline";

const HEADER_SIZE: u64 = 64;
const SEGMENT_HEADER_SIZE: u64 = 56;
const SYMBOL_SIZE: u64 = 24;

pub struct Outline {
    pub linker: Linker,
    pub sections: Vec<OutlineSection>,
    /// The symbols that the script assigns.
    pub labels: Vec<(String, Address)>,
}

pub struct OutlineSection {
    pub name: String,
    pub run: AddressRange,
    /// Where it is stored, if it has contents.
    pub load: Option<Address>,
    pub alignment: Size,
    pub writable: bool,
    pub executable: bool,
    pub thread_local: bool,
    pub symbols: Vec<(String, AddressRange, SymbolKind)>,
}

#[derive(Default)]
struct SectionHeader {
    name: u64,
    kind: u32,
    flags: u64,
    address: u64,
    offset: u64,
    size: u64,
    link: u64,
    alignment: u64,
}

impl Outline {
    pub const MOST_SECTIONS: usize = crate::segment::MAX_SEGMENTS;
    /// The file has a zero for each byte of the contents.
    pub const MOST_STORED: Size = Size::mib(256);

    /// A little-endian ELF64 for no machine. None past the two limits above.
    pub fn to_elf(&self) -> Option<Vec<u8>> {
        let stored = |it: &OutlineSection| it.load.map_or(Size::ZERO, |_| it.run.size());
        let total: Size = self.sections.iter().map(stored).sum();
        if self.sections.len() > Self::MOST_SECTIONS || total > Self::MOST_STORED {
            return None;
        }
        let count = self.sections.len() as u64;
        let (mut strings, mut segments) = (vec![0], Vec::new());
        let mut headers = vec![SectionHeader::default()];
        // The gap keeps the first section from looking like a program that loads its own headers.
        let mut offset = HEADER_SIZE + count * SEGMENT_HEADER_SIZE + 8;
        for section in &self.sections {
            let (address, size) = (section.run.start.value(), section.run.size().0);
            let flag = |is_set: bool, flag: elf::SectionFlags| if is_set { flag.0 } else { 0 };
            headers.push(SectionHeader {
                name: add_string(&mut strings, &section.name),
                kind: if section.load.is_some() { elf::SHT_PROGBITS } else { elf::SHT_NOBITS }.0,
                flags: elf::SHF_ALLOC.0
                    | flag(section.writable, elf::SHF_WRITE)
                    | flag(section.executable, elf::SHF_EXECINSTR)
                    | flag(section.thread_local, elf::SHF_TLS),
                address,
                offset,
                size,
                link: 0,
                alignment: section.alignment.0,
            });
            let access = 4 | u64::from(section.writable) << 1 | u64::from(section.executable);
            let load = section.load.map_or(address, Address::value);
            put(&mut segments, &[(elf::PT_LOAD.0.into(), 4), (access, 4)]);
            put(
                &mut segments,
                &[offset, address, load, stored(section).0, size, 1].map(|it| (it, 8)),
            );
            offset += stored(section).0;
        }

        let comment = if self.linker == Linker::Lld { &b"LLD"[..] } else { &[] };
        let symbols = self.symbol_table(&mut strings);
        let names =
            [MARKER, ".comment", ".symtab", ".strtab"].map(|it| add_string(&mut strings, it));
        let kinds = [elf::SHT_PROGBITS, elf::SHT_PROGBITS, elf::SHT_SYMTAB, elf::SHT_STRTAB];
        let strings_index = count + names.len() as u64;
        let mut tail = Vec::new();
        for ((name, kind), bytes) in
            names.into_iter().zip(kinds).zip([&[], comment, &symbols, &strings])
        {
            let (offset, size) = (offset + tail.len() as u64, bytes.len() as u64);
            let (kind, link) = (kind.0, strings_index);
            headers.push(SectionHeader { name, kind, offset, size, link, ..<_>::default() });
            tail.extend(bytes);
        }
        let table_offset = offset + tail.len() as u64;
        for it in &headers {
            put(&mut tail, &[(it.name, 4), (it.kind.into(), 4), (it.flags, 8), (it.address, 8)]);
            put(
                &mut tail,
                &[(it.offset, 8), (it.size, 8), (it.link, 8), (it.alignment, 8), (0, 8)],
            );
        }

        let mut head = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
        // The type, no machine, the version and no entry point; then where the two tables are.
        put(&mut head, &[(elf::ET_EXEC.0.into(), 2), (0, 2), (1, 4), (u64::MAX, 8)]);
        put(&mut head, &[(HEADER_SIZE, 8), (table_offset, 8), (0, 4)]);
        let sizes =
            [HEADER_SIZE, SEGMENT_HEADER_SIZE, count, 64, headers.len() as u64, strings_index];
        put(&mut head, &sizes.map(|it| (it, 2)));
        head.extend(segments);

        let mut file = vec![0; offset as usize + tail.len()];
        file[..head.len()].copy_from_slice(&head);
        file[offset as usize..].copy_from_slice(&tail);
        Some(file)
    }

    fn symbol_table(&self, strings: &mut Vec<u8>) -> Vec<u8> {
        let mut table = vec![0; SYMBOL_SIZE as usize];
        let mut add = |name: &str, range: AddressRange, kind: elf::SymbolType, section: u64| {
            let info = u64::from(elf::STB_GLOBAL.0 << 4 | kind.0);
            put(&mut table, &[(add_string(strings, name), 4), (info, 2), (section, 2)]);
            put(&mut table, &[(range.start.value(), 8), (range.size().0, 8)]);
        };
        for (index, section) in (1..).zip(&self.sections) {
            for (name, range, kind) in &section.symbols {
                let is_code = *kind == SymbolKind::Function;
                add(name, *range, if is_code { elf::STT_FUNC } else { elf::STT_OBJECT }, index);
            }
        }
        for (name, value) in &self.labels {
            add(
                name,
                AddressRange::new(*value, Size::ZERO),
                elf::STT_NOTYPE,
                elf::SHN_ABS.0.into(),
            );
        }
        table
    }
}

/// Appends each value in its number of bytes.
fn put(bytes: &mut Vec<u8>, fields: &[(u64, usize)]) {
    for &(value, width) in fields {
        bytes.extend(&value.to_le_bytes()[..width]);
    }
}

fn add_string(strings: &mut Vec<u8>, text: &str) -> u64 {
    let offset = strings.len() as u64;
    strings.extend(text.bytes().chain([0]));
    offset
}
