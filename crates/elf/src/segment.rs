//! Program headers: what a probe or a loader writes to memory.

use std::fmt;

use object::elf;
use object::read::elf::{FileHeader, ProgramHeader};
use size_check_base::{Address, AddressRange, Size};

use crate::Error;
use crate::error::file_bytes;

pub(crate) const MAX_SEGMENTS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Segment {
    pub kind: SegmentType,
    /// `p_vaddr` and `p_memsz`
    pub run: AddressRange,
    /// `p_paddr` and `p_filesz`: the bytes that are flashed.
    pub load: AddressRange,
    pub file_offset: u64,
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
}

/// `p_type`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentType(elf::ProgramType);

impl SegmentType {
    pub const LOAD: Self = Self(elf::PT_LOAD);
    pub const DYNAMIC: Self = Self(elf::PT_DYNAMIC);
    pub const GNU_STACK: Self = Self(elf::PT_GNU_STACK);
    pub const GNU_RELRO: Self = Self(elf::PT_GNU_RELRO);
    pub const TLS: Self = Self(elf::PT_TLS);
}

impl Segment {
    pub fn is_load(&self) -> bool {
        self.kind == SegmentType::LOAD
    }

    /// Where this segment loads the `size` bytes at `offset` in the file, if it holds them.
    pub(crate) fn load_address_of(&self, offset: u64, size: Size) -> Option<Address> {
        let start = self.load.start + Size(offset.checked_sub(self.file_offset)?);
        (self.is_load() && start + size <= self.load.end).then_some(start)
    }
}

pub(crate) fn read_segments<H: FileHeader>(
    header: &H,
    endian: H::Endian,
    file: &[u8],
) -> Result<Vec<Segment>, Error> {
    let headers =
        header.program_headers(endian, file).map_err(Error::damaged("its program headers"))?;
    if headers.len() > MAX_SEGMENTS {
        return Err(Error::TooManySegments(headers.len()));
    }
    let mut segments = Vec::with_capacity(headers.len());
    for (index, header) in headers.iter().enumerate() {
        let range = |start: H::Word, size: H::Word| {
            AddressRange::new(Address::new(start.into()), Size(size.into()))
        };
        let flags = header.p_flags(endian).0;
        let segment = Segment {
            kind: SegmentType(header.p_type(endian)),
            run: range(header.p_vaddr(endian), header.p_memsz(endian)),
            load: range(header.p_paddr(endian), header.p_filesz(endian)),
            file_offset: header.p_offset(endian).into(),
            readable: flags & elf::PF_R.0 != 0,
            writable: flags & elf::PF_W.0 != 0,
            executable: flags & elf::PF_X.0 != 0,
        };
        if segment.is_load() {
            let size = segment.load.size().0;
            file_bytes(file, segment.file_offset, size, || format!("segment {index}"))?;
        }
        segments.push(segment);
    }

    // Some linkers leave every p_paddr 0; objcopy then goes by run address.
    let loads = || segments.iter().filter(|segment| segment.is_load() && !segment.run.is_empty());
    if loads().count() > 1 && loads().all(|segment| segment.load.start == Address::new(0)) {
        for segment in &mut segments {
            segment.load = AddressRange::new(segment.run.start, segment.load.size());
        }
    }
    Ok(segments)
}

impl fmt::Display for SegmentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            elf::PT_NULL => "NULL",
            elf::PT_LOAD => "LOAD",
            elf::PT_DYNAMIC => "DYNAMIC",
            elf::PT_INTERP => "INTERP",
            elf::PT_NOTE => "NOTE",
            elf::PT_PHDR => "PHDR",
            elf::PT_TLS => "TLS",
            elf::PT_GNU_EH_FRAME => "GNU_EH_FRAME",
            elf::PT_GNU_STACK => "GNU_STACK",
            elf::PT_GNU_RELRO => "GNU_RELRO",
            elf::PT_GNU_PROPERTY => "GNU_PROPERTY",
            elf::PT_ARM_EXIDX => "EXIDX",
            other => return write!(f, "{:#x}", other.0),
        })
    }
}
