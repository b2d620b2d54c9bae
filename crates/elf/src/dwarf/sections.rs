//! The DWARF sections, unpacked where the linker compressed them.

use std::borrow::Cow;
use std::io::Read;

use gimli::{Dwarf, DwarfSections, EndianSlice, RunTimeEndian, Section as _, SectionId};
use object::{Endian, elf};
use size_check_base::{Size, parallel};

use crate::error::MAX_UNPACKED;
use crate::{Elf, Error, Section};

pub(super) type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// Location lists, macros and type units are large, and say nothing of where bytes come from.
const NEEDED: &[SectionId] = &[
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// By its `.debug_` name, or the `.zdebug_` one that `zlib-gnu` gives it.
pub(super) fn find<'a, 'file>(elf: &'a Elf<'file>, name: &str) -> Option<&'a Section<'file>> {
    let section = elf.section_named(name).or_else(|| elf.section_named(&name.replace(".d", ".zd")));
    section.filter(|section| !section.contents.is_empty())
}

pub(super) fn unpack<'file>(elf: &Elf<'file>) -> Result<DwarfSections<Cow<'file, [u8]>>, Error> {
    unpack_only(elf, NEEDED)
}

pub(super) fn unpack_with_locations<'file>(
    elf: &Elf<'file>,
) -> Result<DwarfSections<Cow<'file, [u8]>>, Error> {
    unpack_only(elf, &[NEEDED, &[SectionId::DebugLoc, SectionId::DebugLocLists]].concat())
}

fn unpack_only<'file>(
    elf: &Elf<'file>,
    ids: &[SectionId],
) -> Result<DwarfSections<Cow<'file, [u8]>>, Error> {
    let needed = |id: SectionId| ids.contains(&id).then(|| find(elf, id.name())).flatten();
    let claims = ids.iter().filter_map(|&id| Some(Packed::of(elf, needed(id)?)?.size));
    if claims.sum::<Size>() > MAX_UNPACKED {
        return Err(Error::TooMuchDwarf);
    }
    DwarfSections::load(|id| match needed(id) {
        None => Ok(Cow::default()),
        Some(section) if !is_packed(section) => Ok(Cow::Borrowed(section.contents)),
        Some(section) => {
            Packed::of(elf, section).and_then(Packed::unpack).map(Cow::Owned).ok_or_else(|| {
                let cause = format!("`{}` cannot be unpacked with zlib or zstd", section.name);
                Error::Damaged { place: "its DWARF", cause }
            })
        }
    })
}

impl<'file> Elf<'file> {
    /// The strings of the DWARF that start with `prefix` and a byte that `is_next`. They name
    /// discarded functions too. This is quick, and so finds none where the DWARF is compressed.
    pub fn debug_strings(&self, prefix: &str, is_next: fn(&u8) -> bool) -> Vec<&'file [u8]> {
        let section = find(self, SectionId::DebugStr.name()).filter(|it| !is_packed(it));
        let bytes = section.map(|section| section.contents).unwrap_or_default();
        let found = memchr::memmem::find_iter(bytes, prefix);
        let starts = found.filter(|&at| at == 0 || bytes[at - 1] == 0);
        let starts = starts.filter(|&at| bytes.get(at + prefix.len()).is_some_and(is_next));
        starts.map(|at| crate::tables::until_nul(&bytes[at..])).collect()
    }
}

pub(super) fn borrow<'a>(elf: &Elf, sections: &'a DwarfSections<Cow<[u8]>>) -> Dwarf<Reader<'a>> {
    let endian =
        if elf.endian.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
    sections.borrow(|bytes| Reader::new(bytes, endian))
}

/// How many threads are worth starting to read all units.
pub(super) fn threads_for(dwarf: &Dwarf<Reader>) -> usize {
    const BYTES_PER_THREAD: usize = 1 << 20;
    parallel::threads_for(dwarf.debug_info.reader().len() / BYTES_PER_THREAD)
}

fn is_packed(section: &Section) -> bool {
    section.compressed || section.name.starts_with(".zdebug")
}

struct Packed<'file> {
    method: elf::CompressionType,
    size: Size,
    bytes: &'file [u8],
}

impl<'file> Packed<'file> {
    fn of(elf: &Elf, section: &Section<'file>) -> Option<Self> {
        let (endian, contents) = (elf.endian, section.contents);
        let (method, size, bytes) = if !is_packed(section) {
            return None;
        } else if !section.compressed {
            let (size, bytes) = contents.strip_prefix(b"ZLIB")?.split_first_chunk()?;
            (elf::ELFCOMPRESS_ZLIB, u64::from_be_bytes(*size), bytes)
        } else if elf.is_64_bit {
            let (header, bytes) =
                object::from_bytes::<elf::CompressionHeader64<_>>(contents).ok()?;
            (header.ch_type.get(endian), header.ch_size.get(endian), bytes)
        } else {
            let (header, bytes) =
                object::from_bytes::<elf::CompressionHeader32<_>>(contents).ok()?;
            (header.ch_type.get(endian), header.ch_size.get(endian).into(), bytes)
        };
        Some(Self { method, size: Size(size), bytes })
    }

    /// The output grows as the stream yields it, and never past the size that is claimed.
    fn unpack(mut self) -> Option<Vec<u8>> {
        let size = self.size.0 as usize;
        let mut unpacked = Vec::new();
        match self.method {
            elf::ELFCOMPRESS_ZLIB => {
                let inflate = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
                unpacked = inflate(self.bytes, size).ok()?;
            }
            // lld compresses in parallel, into several frames.
            elf::ELFCOMPRESS_ZSTD => {
                while !self.bytes.is_empty() && unpacked.len() < size {
                    let frame = ruzstd::decoding::StreamingDecoder::new(&mut self.bytes).ok()?;
                    frame.take((size - unpacked.len()) as u64).read_to_end(&mut unpacked).ok()?;
                }
            }
            _ => return None,
        }
        (unpacked.len() == size).then_some(unpacked)
    }
}
