//! Why a file cannot be measured.

use size_check_base::Problem;

use crate::segment::MAX_SEGMENTS;

/// The most DWARF that compressed sections may unpack to.
pub(crate) const MAX_UNPACKED: size_check_base::Size = size_check_base::Size::mib(512);

/// Each message continues a sentence that starts with the file's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("is empty")]
    Empty,
    #[error("is {0}, not an ELF file")]
    OtherFormat(&'static str),
    #[error("is not an ELF file: it does not start with the ELF magic number")]
    NotElf,
    #[error("is an object file that has not been linked, so it has no addresses yet")]
    Unlinked,
    #[error("is an ELF file of type {0}, not a linked program")]
    NotAProgram(u16),
    #[error("is truncated: {what} ends at byte {end}, but the file has {length} bytes")]
    Truncated { what: String, end: u128, length: usize },
    #[error("is damaged in {place}: {cause}")]
    Damaged { place: &'static str, cause: String },
    #[error("has {0} program headers; the limit is {MAX_SEGMENTS}")]
    TooManySegments(usize),
    #[error("has more than {MAX_UNPACKED} of DWARF when unpacked, which is the limit")]
    TooMuchDwarf,
    #[error("holds no code or data")]
    NothingLoaded,
    #[error("is damaged in its section headers: two sections share bytes of the file")]
    SectionsOverlap,
    #[error("is a thin archive, which only names its objects")]
    ThinArchive,
    #[error("holds a compiler's intermediate code for link-time optimization, not machine code")]
    IntermediateCode,
}

impl Error {
    /// What is wrong with the ELF or the object at `path`.
    pub fn in_file(&self, path: impl std::fmt::Display) -> Problem {
        Problem::new(format!("`{path}` {self}")).help(self.help())
    }

    fn help(&self) -> &'static str {
        match self {
            Self::OtherFormat(_) | Self::NotElf | Self::Unlinked | Self::NotAProgram(_) => {
                "give the ELF that the linker wrote, which a .bin, .hex or .uf2 is made from"
            }
            Self::Empty | Self::Truncated { .. } | Self::Damaged { .. } => {
                "the link or a copy may have been cut short; build it again"
            }
            Self::SectionsOverlap => "build it again",
            Self::ThinArchive => "give the objects themselves",
            Self::IntermediateCode => "give the linked ELF, or compile without `-flto`",
            Self::TooManySegments(_) => {
                "name the sections in the script, so that they share segments"
            }
            Self::TooMuchDwarf => "link without --compress-debug-sections",
            Self::NothingLoaded => {
                "if it is a separate debug file, give the full ELF; otherwise the linker kept \
                 nothing, so check that it was given the script (-T) and the entry point"
            }
        }
    }

    /// For bytes without the ELF magic number.
    pub(crate) fn not_elf(bytes: &[u8]) -> Self {
        let hex_after =
            |skip| bytes.get(skip..10).is_some_and(|b| b.iter().all(u8::is_ascii_hexdigit));
        match bytes {
            [] => Self::Empty,
            [b':', ..] if hex_after(1) => Self::OtherFormat("an Intel HEX file"),
            [b'S', ..] if hex_after(1) => Self::OtherFormat("a Motorola S-record file"),
            _ if bytes.starts_with(b"UF2\n") => Self::OtherFormat("a UF2 file"),
            _ if bytes.starts_with(b"!<arch>") => Self::OtherFormat("a static library"),
            _ if bytes.starts_with(b"version https://git-lfs") => {
                Self::OtherFormat("a Git LFS pointer")
            }
            _ if bytes.iter().take(512).any(|&byte| byte == 0) => {
                Self::OtherFormat("a raw binary or another binary format")
            }
            _ => Self::NotElf,
        }
    }

    pub(crate) fn damaged(place: &'static str) -> impl Fn(object::Error) -> Self {
        move |cause| Self::Damaged { place, cause: cause.to_string() }
    }
}

/// The `size` bytes at `offset`, or an error that names `what` they were to be.
pub(crate) fn file_bytes(
    file: &[u8],
    offset: u64,
    size: u64,
    what: impl FnOnce() -> String,
) -> Result<&[u8], Error> {
    let end = u128::from(offset) + u128::from(size);
    match size {
        0 => Ok(&[]),
        _ if end <= file.len() as u128 => Ok(&file[offset as usize..end as usize]),
        _ => Err(Error::Truncated { what: what(), end, length: file.len() }),
    }
}
