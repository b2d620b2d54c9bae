//! Object files and static libraries, before they are linked.

use std::borrow::Cow;

use object::read::archive::ArchiveFile;
use object::read::elf::{Crel, FileHeader};
use object::{Endian, Endianness, U32, elf};

use crate::section::read_sections;
use crate::tables::{SymbolEntry, Tables, entries};
use crate::{Architecture, Binding, Error, InstructionSet, MarkKind, Section, SectionId, Size};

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

    /// None where there is no decoder for the object's code.
    pub fn instruction_set(&self) -> Option<InstructionSet> {
        let is_arm_code =
            |symbol: &ObjectSymbol| symbol.role == ObjectSymbolRole::Mark(MarkKind::Arm);
        InstructionSet::of(self.architecture).filter(|_| !self.symbols.iter().any(is_arm_code))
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
        let attributes = sections.iter().find(|section| section.name == ".ARM.attributes");
        let architecture = Architecture::of(header, endian, attributes.map_or(&[], |s| s.contents));
        let is_arm = matches!(architecture, Architecture::Arm(_));

        let words = |section| entries::<U32<Endianness>>(section).iter().map(|w| w.get(endian));
        let extended = tables.of_type(elf::SHT_SYMTAB_SHNDX).take(1).flat_map(words);
        let symbols = tables.of_type(elf::SHT_SYMTAB).take(1).flat_map(|t| tables.symbols(t));
        let symbols: Vec<_> = (symbols.zip(extended.map(Some).chain(std::iter::repeat(None))))
            .map(|(entry, extended)| symbol(&entry, extended, is_arm))
            .collect();
        if symbols.iter().any(|symbol| symbol.name == b"__gnu_lto_slim") {
            return Err(Error::IntermediateCode);
        }

        let mut relocations = Vec::new();
        for table in &sections {
            let Some(section) = sections.get(table.info as usize).filter(|s| s.allocated) else {
                continue;
            };
            let listed = tables.relocations(table).into_iter();
            let listed = listed.filter(|entry| (entry.r_sym as usize) < symbols.len());
            relocations.extend(listed.map(|entry| ObjectRelocation {
                section: section.id,
                offset: entry.r_offset,
                symbol: entry.r_sym as usize,
                distance: match is_arm {
                    true => arm_distance(&entry, section, endian),
                    false => x86_distance(&entry, section),
                },
            }));
        }
        let members = |group| words(group).skip(1).map(|index| SectionId(index as usize)).collect();
        let groups = tables.of_type(elf::SHT_GROUP).map(members).collect();
        Ok(Self { member: None, architecture, symbols, relocations, groups, sections })
    }
}

const BITCODE: &[u8] = b"BC\xc0\xde";

fn symbol<'file>(
    entry: &SymbolEntry<'file>,
    extended: Option<u32>,
    is_arm: bool,
) -> ObjectSymbol<'file> {
    let role = match entry.kind {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => ObjectSymbolRole::Function,
        elf::STT_OBJECT | elf::STT_TLS => ObjectSymbolRole::Variable,
        _ => {
            MarkKind::of_name(entry.name()).map_or(ObjectSymbolRole::Other, ObjectSymbolRole::Mark)
        }
    };
    let offset = entry.value & !u64::from(is_arm && role == ObjectSymbolRole::Function);
    let in_section = |index: u32| ObjectPlace::Section { id: SectionId(index as usize), offset };
    let place = match entry.section {
        elf::SHN_UNDEF => ObjectPlace::Undefined,
        elf::SHN_ABS | elf::SHN_COMMON => ObjectPlace::NoSection,
        elf::SHN_XINDEX => extended.map_or(ObjectPlace::NoSection, in_section),
        index => in_section(index.0.into()),
    };
    ObjectSymbol { name: entry.name(), role, binding: entry.binding, place, size: Size(entry.size) }
}

/// Arm's relocations keep their addends in the bytes that they patch.
fn arm_distance(entry: &Crel, section: &Section, endian: Endianness) -> Option<i64> {
    let bytes = section.contents.get(usize::try_from(entry.r_offset).ok()?..)?;
    let word = endian.read_u32(*bytes.first_chunk()?);
    match entry.r_type {
        elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 | elf::R_ARM_TARGET2 => Some((word as i32).into()),
        elf::R_ARM_PREL31 => Some(((word << 1) as i32 >> 1).into()),
        _ => None,
    }
}

fn x86_distance(entry: &Crel, section: &Section) -> Option<i64> {
    match entry.r_type {
        // In code the operand counts from the instruction's end, which is usually its own.
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 if section.executable => {
            entry.r_addend.checked_add(4)
        }
        elf::R_X86_64_PC32 if section.name == ".eh_frame" => Some(entry.r_addend),
        elf::R_X86_64_64 | elf::R_X86_64_32 | elf::R_X86_64_32S => Some(entry.r_addend),
        _ => None,
    }
}
