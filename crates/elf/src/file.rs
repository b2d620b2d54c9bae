//! A linked ELF as a whole.

use std::collections::HashMap;
use std::fmt;

use object::read::elf::FileHeader;
use object::{Endian, Endianness, elf};

use crate::error::file_bytes;
use crate::section::{read_sections, sections_from_segments};
use crate::segment::read_segments;
use crate::symbol::{SymbolTable, SymbolUnit};
use crate::{
    Address, AddressRange, Architecture, Error, Section, SectionType, Segment, Size, Symbol,
    SymbolKind, SymbolPlace,
};

pub struct Elf<'file> {
    pub architecture: Architecture,
    pub linker: Linker,
    /// `e_entry` as written, with its Thumb bit.
    pub entry: Address,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section<'file>>,
    /// If not, `sections` holds stand-ins made from the LOAD segments.
    pub has_section_headers: bool,
    pub is_64_bit: bool,
    pub(crate) endian: Endianness,
    /// The file offset at which the ELF header and the program headers end.
    headers_end: u64,
    /// ET_DYN: the loader chooses its addresses, and relocates each pointer.
    pub is_position_independent: bool,
    pub(crate) symbols: SymbolTable<'file>,
    labels: HashMap<&'file [u8], Symbol<'file>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// lld signs `.comment`.
    Lld,
    /// GNU ld leaves no signature, so it stands for every other linker.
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
        let has_section_headers = sections.iter().any(|section| section.allocated);
        if !has_section_headers {
            sections = sections_from_segments(file, &segments, headers_end);
        }
        if !sections.iter().any(|s| s.load.is_some() && s.kind != SectionType::NOTE) {
            return Err(Error::NothingLoaded);
        }

        let contents =
            |name| sections.iter().find(|s| s.name == name).map_or(&[][..], |s| s.contents);
        let symbols = SymbolTable::read(header, endian, &table, file)?;
        let by_lld = contents(".comment").windows(3).any(|text| text == b"LLD");
        Ok(Self {
            architecture: Architecture::of(header, endian, contents(".ARM.attributes")),
            linker: if by_lld { Linker::Lld } else { Linker::Gnu },
            entry: Address::new(header.e_entry(endian).into()),
            segments,
            has_section_headers,
            is_64_bit: header.is_type_64(),
            endian,
            headers_end,
            is_position_independent: header.e_type(endian) == elf::ET_DYN,
            labels: symbols.labels(),
            symbols,
            sections,
        })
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
        let headers_on_own_page = self.architecture == Architecture::X86_64
            && self
                .segments
                .iter()
                .filter(|segment| segment.is_load())
                .all(|s| s.load.start == s.run.start)
            && self.segments.iter().any(|segment| self.headers_in(segment) == Some(segment.load));
        !self.architecture.is_cortex_m()
            && (self.maps_its_headers()
                || headers_on_own_page
                || self.section_named(".note.ABI-tag").is_some())
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'file>> {
        self.symbols.iter()
    }

    /// Each symbol and assembler mark, and for a local one its translation unit.
    pub fn symbols_with_units(
        &self,
    ) -> impl Iterator<Item = (Symbol<'file>, Option<SymbolUnit<'file>>)> {
        self.symbols.with_assembler_marks()
    }

    /// The source files that the symbol table names, mostly without their folders.
    pub fn unit_names(&self) -> impl Iterator<Item = std::borrow::Cow<'file, str>> {
        self.symbols.unit_names()
    }

    /// Whether no function or variable is named.
    pub fn is_stripped(&self) -> bool {
        !self.symbols().any(|symbol| matches!(symbol.place, SymbolPlace::Section(_)))
    }

    /// The functions and variables that take room in `range` of `section`.
    pub fn symbols_within(
        &self,
        section: &Section,
        range: AddressRange,
    ) -> impl Iterator<Item = Symbol<'file>> {
        self.symbols.in_section(section.id).filter(move |symbol| {
            symbol.kind != SymbolKind::ThreadLocal && symbol.range().overlap(range).is_some()
        })
    }

    /// A symbol that marks an address or holds a number, as linker scripts and `--defsym` make.
    pub fn label(&self, name: &str) -> Option<Symbol<'file>> {
        self.labels.get(name.as_bytes()).copied()
    }

    pub fn absolute_symbol(&self, name: &str) -> Option<u64> {
        let label = self.label(name).filter(|label| label.place == SymbolPlace::Absolute)?;
        Some(label.address.value())
    }

    /// `value` as this ELF's symbol table would hold it.
    pub fn truncate(&self, value: u64) -> u64 {
        if self.is_64_bit { value } else { value & u64::from(u32::MAX) }
    }

    /// The 32-bit words of `bytes`, in the target's byte order.
    pub fn words(&self, bytes: &'file [u8]) -> impl Iterator<Item = u32> + use<'file> {
        let endian = self.endian;
        bytes.as_chunks().0.iter().map(move |&word| endian.read_u32(word))
    }
}

impl fmt::Display for Linker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lld => "lld",
            Self::Gnu => "GNU ld",
        })
    }
}
