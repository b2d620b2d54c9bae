//! A linked ELF as a whole.

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use object::read::elf::{FileHeader, SectionHeader, SectionTable};
use object::{Endian, Endianness, elf};
use size_check_base::{Address, AddressRange, Size};

use crate::error::file_bytes;
use crate::section::{read_sections, sections_from_segments};
use crate::segment::read_segments;
use crate::tables::{SymbolTable, Tables};
use crate::{Architecture, Boot, Error, Section, SectionId, SectionType, Segment, Symbol};

pub struct Elf<'file> {
    pub architecture: Architecture,
    pub linker: Linker,
    /// `e_entry` as written, with its Thumb bit.
    pub entry: Address,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section<'file>>,
    /// If false, `sections` holds stand-ins made from the LOAD segments.
    pub has_section_headers: bool,
    /// If false, it is an [`crate::Outline`]: its sections hold zeros, and its processor is unknown.
    pub has_contents: bool,
    pub is_64_bit: bool,
    pub(crate) endian: Endianness,
    /// The file offset at which the ELF header and the program headers end.
    headers_end: u64,
    /// ET_DYN: the loader chooses its addresses, and relocates each pointer.
    pub is_position_independent: bool,
    pub(crate) symbols: SymbolTable<'file>,
    pub(crate) labels: HashMap<&'file [u8], Symbol<'file>>,
    /// The indices in `symbols` of each section's own. Few runs need it.
    pub(crate) symbols_by_section: OnceLock<HashMap<SectionId, Vec<usize>>>,
    pub(crate) marks: OnceLock<Vec<crate::Mark>>,
    /// As far as they can be read, where `debug_info` is not at hand.
    pub(crate) units: OnceLock<Vec<crate::Unit>>,
    pub(crate) debug_info: OnceLock<Result<crate::DebugInfo, Error>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// lld writes its name into `.comment`.
    Lld,
    /// GNU ld writes no name, so every other linker is taken for it.
    Gnu,
}

impl<'file> Elf<'file> {
    pub fn parse(file: &'file [u8]) -> Result<Self, Error> {
        match file {
            [0x7f, b'E', b'L', b'F', 2, ..] => {
                Self::parse_as::<elf::FileHeader64<Endianness>>(file)
            }
            [0x7f, b'E', b'L', b'F', ..] => Self::parse_as::<elf::FileHeader32<Endianness>>(file),
            _ => Err(Error::not_elf(file)),
        }
    }

    fn parse_as<H: FileHeader<Endian = Endianness>>(file: &'file [u8]) -> Result<Self, Error> {
        let header_size = size_of::<H>() as u64;
        file_bytes(file, 0, header_size, || "the ELF header".into())?;
        let header = H::parse(file).map_err(Error::damaged("its ELF header"))?;
        let endian = header.endian().map_err(Error::damaged("its ELF header"))?;
        match header.e_type(endian) {
            elf::ET_EXEC | elf::ET_DYN => {}
            elf::ET_REL => return Err(Error::Unlinked),
            other => return Err(Error::NotAProgram(other.0)),
        }

        let table_end = |offset: H::Word, count: u16, entry_size: u16, what: &str| {
            let size = u64::from(count) * u64::from(entry_size);
            file_bytes(file, offset.into(), size, || what.into())
                .map(|_| offset.into().saturating_add(size))
        };
        let (phoff, phnum) = (header.e_phoff(endian), header.e_phnum(endian));
        let phend =
            table_end(phoff, phnum, header.e_phentsize(endian), "the program header table")?;
        let (shoff, shnum) = (header.e_shoff(endian), header.e_shnum(endian));
        table_end(shoff, shnum, header.e_shentsize(endian), "the section header table")?;
        let headers_end = if phoff.into() == header_size { phend } else { header_size };

        let segments = read_segments(header, endian, file)?;
        let table = header.sections(endian, file).map_err(Error::damaged("its section headers"))?;
        let mut sections = read_sections(&table, endian, file, &segments)?;
        check_symbol_table(&table, endian, file).map_err(Error::damaged("its symbol table"))?;
        let tables = Tables { sections: &sections, endian, is_64_bit: header.is_type_64() };
        let symbols = tables.of_type(elf::SHT_SYMTAB).next().map(|table| tables.symbols(table));
        let has_section_headers = sections.iter().any(|section| section.allocated);
        if !has_section_headers {
            sections = sections_from_segments(file, &segments, headers_end);
        }
        if !sections.iter().any(|s| s.load.is_some() && s.kind != SectionType::NOTE) {
            return Err(Error::NothingLoaded);
        }

        let comment = sections.iter().find(|section| section.name == ".comment");
        let by_lld = comment.is_some_and(|it| it.contents.windows(3).any(|text| text == b"LLD"));
        let elf = Self {
            architecture: Architecture::of(header.e_machine(endian), &sections, endian),
            linker: if by_lld { Linker::Lld } else { Linker::Gnu },
            entry: Address::new(header.e_entry(endian).into()),
            segments,
            has_section_headers,
            has_contents: sections.iter().all(|section| section.name != crate::outline::MARKER),
            is_64_bit: header.is_type_64(),
            endian,
            headers_end,
            is_position_independent: header.e_type(endian) == elf::ET_DYN,
            labels: HashMap::new(),
            symbols_by_section: OnceLock::new(),
            marks: OnceLock::new(),
            units: OnceLock::new(),
            debug_info: OnceLock::new(),
            symbols: symbols.unwrap_or_default(),
            sections,
        };
        Ok(Self { labels: elf.find_labels(), ..elf })
    }

    pub fn section_named(&self, name: &str) -> Option<&Section<'file>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The sections that have stored contents, each with its load range.
    pub fn loaded_sections(&self) -> impl Iterator<Item = (&Section<'file>, AddressRange)> {
        self.sections.iter().filter_map(|section| Some((section, section.load?)))
    }

    /// The loaded section that the program finds at `address`.
    pub fn loaded_section_at(&self, address: Address) -> Option<&Section<'file>> {
        self.loaded_sections().map(|(section, _)| section).find(|s| s.run.contains(address))
    }

    /// What `objcopy -O binary` writes: from the lowest loaded byte to the highest.
    pub fn flat_binary(&self) -> AddressRange {
        AddressRange::hull(self.loaded_sections().map(|(_, load)| load))
            .expect("`parse` refuses an ELF with nothing loaded")
    }

    /// The load range of the ELF headers and the padding after them, if `segment` carries them.
    pub fn headers_in(&self, segment: &Segment) -> Option<AddressRange> {
        if !segment.is_load() || segment.file_offset >= self.headers_end || segment.load.is_empty()
        {
            return None;
        }
        let starts = self.loaded_sections().map(|(_, load)| load.start);
        let first_section = starts.filter(|&start| segment.load.contains(start)).min();
        Some(AddressRange { end: first_section.unwrap_or(segment.load.end), ..segment.load })
    }

    /// Whether the first section follows the loaded ELF headers directly, as SIZEOF_HEADERS and
    /// the default scripts for an operating system have it.
    pub fn maps_its_headers(&self) -> bool {
        let Some((first, load)) = self.loaded_sections().min_by_key(|(_, load)| load.start) else {
            return false;
        };
        self.segments.iter().filter_map(|segment| self.headers_in(segment)).any(|headers| {
            headers.end == load.start
                && headers.size() - Size(self.headers_end) < first.alignment.max(Size(64))
        })
    }

    /// Whether an operating system loads it, so that it is never flashed.
    pub fn is_hosted(&self) -> bool {
        // With -z separate-code the headers have a page to themselves, ahead of the code.
        let headers_on_own_page = self.architecture.boot == Boot::Entry
            && self
                .segments
                .iter()
                .filter(|segment| segment.is_load())
                .all(|s| s.load.start == s.run.start)
            && self.segments.iter().any(|segment| self.headers_in(segment) == Some(segment.load));
        self.architecture.boot != Boot::VectorTable
            && (self.maps_its_headers()
                || headers_on_own_page
                || self.section_named(".note.ABI-tag").is_some())
    }

    /// `value` as this ELF's symbol table would hold it.
    pub fn truncate(&self, value: u64) -> u64 {
        if self.is_64_bit { value } else { value & u64::from(u32::MAX) }
    }

    pub fn is_little_endian(&self) -> bool {
        self.endian.is_little_endian()
    }

    pub fn pointer_size(&self) -> Size {
        Size(if self.is_64_bit { 8 } else { 4 })
    }

    /// The pointer that `bytes` starts with.
    #[inline]
    pub fn pointer(&self, bytes: &[u8]) -> Option<Address> {
        Some(Address::new(match self.is_64_bit {
            true => self.endian.read_u64(*bytes.first_chunk()?),
            false => self.endian.read_u32(*bytes.first_chunk()?).into(),
        }))
    }

    /// The 32-bit words of `bytes`, in the target's byte order.
    pub fn words(&self, bytes: &'file [u8]) -> impl Iterator<Item = u32> + use<'file> {
        let endian = self.endian;
        bytes.as_chunks().0.iter().map(move |&word| endian.read_u32(word))
    }

    /// The 32-bit word that the program finds at `address` of `section`.
    pub fn word_in(&self, section: &Section<'file>, address: Address) -> Option<u32> {
        self.words(section.contents_at(AddressRange::new(address, Size(4)))).next()
    }
}

/// The symbol table must name a table of strings, and hold whole entries.
fn check_symbol_table<H: FileHeader>(
    table: &SectionTable<H>,
    endian: H::Endian,
    file: &[u8],
) -> object::Result<()> {
    if let Some(symbols) = table.iter().find(|it| it.sh_type(endian) == elf::SHT_SYMTAB) {
        table.section(symbols.link(endian))?;
        symbols.data_as_array::<H::Sym, _>(endian, file)?;
    }
    Ok(())
}

impl fmt::Display for Linker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lld => "lld",
            Self::Gnu => "GNU ld",
        })
    }
}
