//! Section headers: what objcopy writes to a flat binary.

use std::borrow::Cow;
use std::fmt;

use object::elf;
use object::read::elf::{FileHeader, SectionHeader, SectionTable};
use size_check_base::{Address, AddressRange, Size};

use crate::error::file_bytes;
use crate::{Error, Segment};

/// A section's index in [`crate::Elf::sections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub usize);

#[derive(Clone, Debug)]
pub struct Section<'file> {
    pub id: SectionId,
    pub name: Cow<'file, str>,
    pub kind: SectionType,
    /// Where the program finds it.
    pub run: AddressRange,
    /// Where its contents are stored. Only an allocated section with contents has this.
    pub load: Option<AddressRange>,
    /// The index of the LOAD segment that holds it.
    pub segment: Option<usize>,
    pub alignment: Size,
    pub allocated: bool,
    pub writable: bool,
    pub executable: bool,
    pub thread_local: bool,
    /// SHF_GNU_RETAIN. lld passes it on to the output section, and GNU ld does not.
    pub retained: bool,
    pub(crate) compressed: bool,
    /// `sh_link` and `sh_info`
    pub(crate) link: u32,
    pub(crate) info: u32,
    /// Empty for NOBITS.
    pub contents: &'file [u8],
}

/// `sh_type`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionType(pub(crate) elf::SectionType);

impl SectionType {
    pub const PROGBITS: Self = Self(elf::SHT_PROGBITS);
    pub const NOBITS: Self = Self(elf::SHT_NOBITS);
    pub const NOTE: Self = Self(elf::SHT_NOTE);

    /// ARM_EXIDX or X86_64_UNWIND, which have one number.
    pub fn is_unwind(self) -> bool {
        self.0 == elf::SHT_ARM_EXIDX
    }

    pub fn holds_constructors(self) -> bool {
        matches!(self.0, elf::SHT_INIT_ARRAY | elf::SHT_PREINIT_ARRAY)
    }

    /// An array of constructors or destructors.
    pub fn is_function_array(self) -> bool {
        matches!(self.0, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
    }

    /// A table that only a loader reads.
    pub fn is_for_the_loader(self) -> bool {
        matches!(
            self.0,
            elf::SHT_STRTAB
                | elf::SHT_RELA
                | elf::SHT_REL
                | elf::SHT_RELR
                | elf::SHT_HASH
                | elf::SHT_DYNAMIC
                | elf::SHT_DYNSYM
                | elf::SHT_GNU_HASH
                | elf::SHT_GNU_VERDEF
                | elf::SHT_GNU_VERNEED
                | elf::SHT_GNU_VERSYM
        )
    }
}

impl<'file> Section<'file> {
    pub fn size(&self) -> Size {
        self.run.size()
    }

    pub fn is_nobits(&self) -> bool {
        self.kind == SectionType::NOBITS
    }

    /// Whether it is stored at one address and runs at another.
    pub fn is_relocated(&self) -> bool {
        self.load.is_some_and(|load| load.start != self.run.start)
    }

    pub fn is_all_zero(&self) -> bool {
        self.contents.iter().all(|&byte| byte == 0)
    }

    /// Every offset in its contents at which `bytes` stand.
    pub fn offsets_of<const N: usize>(&self, bytes: [u8; N]) -> impl Iterator<Item = usize> {
        crate::occurrences::occurrences(self.contents, bytes)
    }

    /// The contents that the program finds at `range`, as far as this section has them.
    pub fn contents_at(&self, range: AddressRange) -> &'file [u8] {
        let offset = |address: Address| (address - self.run.start).0 as usize;
        let part = self.run.overlap(range);
        part.and_then(|part| self.contents.get(offset(part.start)..offset(part.end))).unwrap_or(&[])
    }
}

pub(crate) fn read_sections<'file, H: FileHeader>(
    table: &SectionTable<'file, H>,
    endian: H::Endian,
    file: &'file [u8],
    segments: &[Segment],
) -> Result<Vec<Section<'file>>, Error> {
    let mut sections = Vec::with_capacity(table.len());
    for (index, header) in table.iter().enumerate() {
        let name =
            table.section_name(endian, header).map_err(Error::damaged("its section names"))?;
        let name = String::from_utf8_lossy(name);
        let has = |flag: elf::SectionFlags| header.sh_flags(endian).0 & flag.0 != 0;
        let kind = SectionType(header.sh_type(endian));
        let size = Size(header.sh_size(endian).into());
        let offset = header.sh_offset(endian).into();
        let run = AddressRange::new(Address::new(header.sh_addr(endian).into()), size);
        let contents = match kind.0 {
            elf::SHT_NOBITS | elf::SHT_NULL => &[],
            _ => file_bytes(file, offset, size.0, || format!("section `{name}`"))?,
        };
        let allocated = has(elf::SHF_ALLOC);
        let (segment, load) = if !allocated {
            (None, None)
        } else if contents.is_empty() {
            (segments.iter().position(|segment| segment.is_load() && segment.run.covers(run)), None)
        } else {
            let holder = (segments.iter().enumerate())
                .find_map(|(index, segment)| Some((index, segment.load_address_of(offset, size)?)));
            // lld before 10.0.1 wrote PROGBITS sections that no segment holds.
            let start = holder.map_or(run.start, |(_, start)| start);
            (holder.map(|(index, _)| index), Some(AddressRange::new(start, size)))
        };
        sections.push(Section {
            id: SectionId(index),
            name,
            kind,
            run,
            load,
            segment,
            alignment: Size(header.sh_addralign(endian).into().max(1)),
            allocated,
            writable: has(elf::SHF_WRITE),
            executable: has(elf::SHF_EXECINSTR),
            thread_local: has(elf::SHF_TLS),
            retained: has(elf::SHF_GNU_RETAIN),
            compressed: has(elf::SHF_COMPRESSED),
            link: header.sh_link(endian),
            info: header.sh_info(endian),
            contents,
        });
    }
    Ok(sections)
}

/// Stand-ins for an ELF with no section headers: each LOAD's file bytes, and its zeroed tail.
pub(crate) fn sections_from_segments<'file>(
    file: &'file [u8],
    segments: &[Segment],
    headers_end: u64,
) -> Vec<Section<'file>> {
    let mut sections = Vec::new();
    for (index, segment) in segments.iter().enumerate().filter(|(_, segment)| segment.is_load()) {
        let stored = file_bytes(file, segment.file_offset, segment.load.size().0, String::new);
        let stored = stored.unwrap_or_default();
        let mut skipped =
            (headers_end.saturating_sub(segment.file_offset) as usize).min(stored.len());
        if skipped > 0 {
            // The padding between the ELF headers and the first section is no content either.
            skipped += stored[skipped..].iter().take_while(|&&byte| byte == 0).count();
        }
        let stored_end = segment.run.start + segment.load.size();
        let skip = Size(skipped as u64);
        let parts = [
            (SectionType::PROGBITS, "", segment.run.start + skip, stored_end, &stored[skipped..]),
            (SectionType::NOBITS, ", zeroed", stored_end, segment.run.end, &[][..]),
        ];
        for (kind, suffix, start, end, contents) in parts.into_iter().filter(|part| part.2 < part.3)
        {
            sections.push(Section {
                id: SectionId(sections.len()),
                name: format!("[segment {index}{suffix}]").into(),
                kind,
                run: AddressRange { start, end },
                load: (!contents.is_empty())
                    .then(|| AddressRange { start: segment.load.start + skip, ..segment.load }),
                segment: Some(index),
                alignment: Size(1),
                allocated: true,
                writable: segment.writable,
                executable: segment.executable,
                thread_local: false,
                retained: false,
                compressed: false,
                link: 0,
                info: 0,
                contents,
            });
        }
    }
    sections
}

impl fmt::Display for SectionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            elf::SHT_PROGBITS => "PROGBITS",
            elf::SHT_NOBITS => "NOBITS",
            elf::SHT_NOTE => "NOTE",
            elf::SHT_STRTAB => "STRTAB",
            elf::SHT_RELA => "RELA",
            elf::SHT_REL => "REL",
            elf::SHT_RELR => "RELR",
            elf::SHT_HASH => "HASH",
            elf::SHT_DYNAMIC => "DYNAMIC",
            elf::SHT_DYNSYM => "DYNSYM",
            elf::SHT_INIT_ARRAY => "INIT_ARRAY",
            elf::SHT_FINI_ARRAY => "FINI_ARRAY",
            elf::SHT_PREINIT_ARRAY => "PREINIT_ARRAY",
            elf::SHT_GNU_HASH => "GNU_HASH",
            elf::SHT_GNU_VERDEF => "VERDEF",
            elf::SHT_GNU_VERNEED => "VERNEED",
            elf::SHT_GNU_VERSYM => "VERSYM",
            elf::SHT_ARM_EXIDX => "UNWIND",
            other => return write!(f, "{:#x}", other.0),
        })
    }
}
