//! Object files and static libraries, before they are linked.

use std::borrow::Cow;

use object::read::archive::ArchiveFile;
use object::read::elf::{Crel, FileHeader};
use object::{Endian, Endianness, U32, elf};
use size_check_base::Size;

use crate::arch::Undecoded;
use crate::section::read_sections;
use crate::tables::{SymbolEntry, Tables, entries};
use crate::{Architecture, Binding, Error, MarkKind, Processor, Section, SectionId};

pub struct ObjectFile<'file> {
    /// Its name in the static library that holds it.
    pub member: Option<Cow<'file, str>>,
    pub architecture: Architecture,
    pub sections: Vec<Section<'file>>,
    /// In the order of the symbol table.
    pub symbols: Vec<ObjectSymbol<'file>>,
    /// Those of the allocated sections.
    pub relocations: Vec<ObjectRelocation>,
    /// The sections of each COMDAT group, which a linker keeps or drops together.
    pub groups: Vec<Vec<SectionId>>,
}

#[derive(Clone, Copy, Debug)]
pub struct ObjectSymbol<'file> {
    pub name: &'file [u8],
    pub role: ObjectSymbolRole,
    pub binding: Binding,
    pub place: ObjectPlace,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectSymbolRole {
    Function,
    Variable,
    Mark(MarkKind),
    /// A label, or the symbol of a section or a file.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectPlace {
    /// The offset has no Thumb bit.
    Section {
        id: SectionId,
        offset: u64,
    },
    Undefined,
    /// An absolute or a common symbol.
    NoSection,
}

#[derive(Clone, Copy, Debug)]
pub struct ObjectRelocation {
    pub section: SectionId,
    pub offset: u64,
    /// An index in [`ObjectFile::symbols`].
    pub symbol: usize,
    /// How far from the symbol the target lies, where the relocation's type is one that says.
    pub distance: Option<i64>,
}

impl<'file> ObjectFile<'file> {
    /// Whether `file` starts like an object file or a static library.
    pub fn is_unlinked(file: &[u8]) -> bool {
        let is_relocatable = matches!(file.get(16..18), Some([1, 0] | [0, 1]));
        (file.starts_with(b"\x7fELF") && is_relocatable)
            || [&b"!<arch>"[..], b"!<thin>", BITCODE].iter().any(|magic| file.starts_with(magic))
    }

    /// The object that `file` is, or the objects of the static library that it is.
    pub fn parse_all(file: &'file [u8]) -> Result<Vec<Self>, Error> {
        if !file.starts_with(b"!<") {
            return Ok(vec![Self::parse(file)?]);
        }
        let damaged = Error::damaged("its table of members");
        let archive = ArchiveFile::parse(file).map_err(&damaged)?;
        if archive.is_thin() {
            return Err(Error::ThinArchive);
        }
        let mut objects = Vec::new();
        for member in archive.members() {
            let member = member.map_err(&damaged)?;
            let bytes = member.data(file).map_err(&damaged)?;
            // A library may hold other files, as Rust's do.
            if bytes.starts_with(b"\x7fELF") || bytes.starts_with(BITCODE) {
                let member = Some(String::from_utf8_lossy(member.name()));
                objects.push(Self { member, ..Self::parse(bytes)? });
            }
        }
        Ok(objects)
    }

    /// None unless it can read all of the object's code.
    pub fn processor(&self) -> Option<&'static dyn Processor> {
        let mark = ObjectSymbolRole::Mark(MarkKind::UndecodedCode);
        let has_undecoded_code = self.architecture.undecoded == Undecoded::Anywhere
            || self.symbols.iter().any(|symbol| symbol.role == mark);
        self.architecture.processor.filter(|_| !has_undecoded_code)
    }

    fn parse(file: &'file [u8]) -> Result<Self, Error> {
        match file {
            [0x7f, b'E', b'L', b'F', 2, ..] => Self::parse_as::<elf::FileHeader64<_>>(file),
            [0x7f, b'E', b'L', b'F', ..] => Self::parse_as::<elf::FileHeader32<_>>(file),
            _ if file.starts_with(BITCODE) => Err(Error::IntermediateCode),
            _ => Err(Error::not_elf(file)),
        }
    }

    fn parse_as<H: FileHeader<Endian = Endianness>>(file: &'file [u8]) -> Result<Self, Error> {
        let header = H::parse(file).map_err(Error::damaged("its ELF header"))?;
        let endian = header.endian().map_err(Error::damaged("its ELF header"))?;
        let table = header.sections(endian, file).map_err(Error::damaged("its section headers"))?;
        let sections = read_sections(&table, endian, file, &[])?;
        let tables = Tables { sections: &sections, endian, is_64_bit: header.is_type_64() };
        if tables.sections_overlap() {
            return Err(Error::SectionsOverlap);
        }
        let architecture = Architecture::of(header.e_machine(endian), &sections, endian);
        let symbols =
            tables.of_type(elf::SHT_SYMTAB).take(1).flat_map(|t| tables.symbols(t).iter());
        let symbols: Vec<_> = symbols.map(|entry| symbol(&entry, &architecture)).collect();
        if symbols.iter().any(|symbol| symbol.name == b"__gnu_lto_slim") {
            return Err(Error::IntermediateCode);
        }

        let mut relocations = Vec::new();
        for table in &sections {
            let Some(section) = sections.get(table.info as usize).filter(|s| s.allocated) else {
                continue;
            };
            // A REL table keeps each addend in the word that it patches.
            let addend = |entry: &Crel| match table.kind.0 {
                elf::SHT_REL => {
                    let word = section.contents.get(entry.r_offset as usize..)?.first_chunk()?;
                    Some(endian.read_i32(*word).into())
                }
                _ => Some(entry.r_addend),
            };
            let listed = tables.relocations(table).into_iter();
            let listed = listed.filter(|entry| (entry.r_sym as usize) < symbols.len());
            relocations.extend(listed.map(|entry| ObjectRelocation {
                section: section.id,
                offset: entry.r_offset,
                symbol: entry.r_sym as usize,
                distance: architecture.processor.zip(addend(&entry)).and_then(|(it, addend)| {
                    it.relocation_distance(entry.r_type.0, addend, section)
                }),
            }));
        }
        let words = |section| entries::<U32<Endianness>>(section).iter().map(|w| w.get(endian));
        let members = |group| words(group).skip(1).map(|index| SectionId(index as usize)).collect();
        let groups = tables.of_type(elf::SHT_GROUP).map(members).collect();
        Ok(Self { member: None, architecture, symbols, relocations, groups, sections })
    }
}

const BITCODE: &[u8] = b"BC\xc0\xde";

fn symbol<'file>(entry: &SymbolEntry<'file>, architecture: &Architecture) -> ObjectSymbol<'file> {
    let role = match entry.kind {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => ObjectSymbolRole::Function,
        elf::STT_OBJECT | elf::STT_TLS => ObjectSymbolRole::Variable,
        _ => (architecture.processor.and_then(|processor| processor.mark_kind(entry.name())))
            .map_or(ObjectSymbolRole::Other, ObjectSymbolRole::Mark),
    };
    let place = match entry.section_id {
        Some(id) => ObjectPlace::Section { id, offset: entry.address(architecture).value() },
        None if entry.section == elf::SHN_UNDEF => ObjectPlace::Undefined,
        None => ObjectPlace::NoSection,
    };
    ObjectSymbol { name: entry.name(), role, binding: entry.binding, place, size: Size(entry.size) }
}
