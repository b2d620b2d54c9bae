//! Map files: which input section of which object lies at each address.
//!
//! A map has no grammar, so it is not read whole. Lines that give a section's address and size are
//! taken, and all others are skipped: symbols, patterns, fill, and whatever a new linker adds. The
//! table of regions is strict: a row that cannot be read is a problem.

mod gnu;
mod lld;
mod options;
mod regions;
mod symbols;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use size_check_base::{Problem, ShowPath};

use crate::Result;
use crate::files::refuse_binary;
pub use options::{EmptySections, LinkOptions};
pub use regions::regions_from_map;
pub use symbols::MapSymbol;

/// The layout that a map file of GNU ld or lld lists.
#[derive(Debug, Default)]
pub struct MapFile<'a> {
    pub sections: Vec<MapSection<'a>>,
    text: &'a [u8],
}

/// An output section.
#[derive(Debug, Default)]
pub struct MapSection<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    /// Where it would be stored, if it has contents.
    pub load_address: u64,
    pub size: u64,
    /// Only lld lists it.
    pub alignment: Option<u64>,
    /// Those that are not empty, in the map's order. GNU ld may list merged strings with the size
    /// that they had before merging, so one can overlap the next.
    pub inputs: Vec<MapInput<'a>>,
    /// This and the next are read only by [`MapFile::parse_with_symbols`].
    pub symbols: Vec<MapSymbol<'a>>,
    /// Whether the script puts bytes of its own into it, as with `LONG(…)`.
    pub has_script_data: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct MapInput<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    pub size: u64,
    /// None for what the linker made or merged itself.
    pub file: Option<InputFile<'a>>,
}

/// `main.o` or `libc.a(memcpy.o)`, as the link spelled it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InputFile<'a>(Cow<'a, str>);

impl<'a> MapFile<'a> {
    pub fn parse(path: &Path, bytes: &'a [u8]) -> Result<Self> {
        Self::read(path, bytes, false)
    }

    /// For a map that has no ELF beside it.
    pub fn parse_with_symbols(path: &Path, bytes: &'a [u8]) -> Result<Self> {
        Self::read(path, bytes, true)
    }

    fn read(path: &Path, bytes: &'a [u8], with_symbols: bool) -> Result<Self> {
        require_text(path, bytes)?;
        let sections = match lld::is_map(bytes) {
            true => lld::sections(bytes, with_symbols),
            false => gnu::sections(path, bytes, with_symbols)?,
        };
        Ok(Self { sections, text: bytes })
    }

    /// The input sections that GNU ld left out, and that were not empty. lld lists none. It does not
    /// take parsing the whole map.
    pub fn discarded(bytes: &'a [u8]) -> Vec<MapInput<'a>> {
        if lld::is_map(bytes) { Vec::new() } else { gnu::discarded(bytes) }
    }

    /// Every object that the map mentions, also those of which nothing is loaded. `discarded` is
    /// what [`Self::discarded`] gives for it.
    pub fn files(&self, discarded: &[MapInput<'a>]) -> HashSet<InputFile<'a>> {
        let unloaded = if lld::is_map(self.text) { lld::unloaded(self.text) } else { Vec::new() };
        let linked = self.sections.iter().flat_map(|section| &section.inputs);
        let all = linked.chain(discarded).chain(&unloaded);
        let mut files: Vec<_> = all.filter_map(|input| input.file.as_ref()).collect();
        files.dedup();
        files.into_iter().cloned().collect()
    }

    pub fn is_map(bytes: &[u8]) -> bool {
        lld::is_map(bytes) || regions::find_default_row(bytes).is_some()
    }

    /// Whether `bytes` is lld's map, which has no table of regions.
    pub fn is_from_lld(bytes: &[u8]) -> bool {
        lld::is_map(bytes)
    }
}

impl InputFile<'_> {
    pub fn archive(&self) -> Option<&str> {
        self.split().map(|(archive, _)| archive)
    }

    /// The object's path, or its name in the archive.
    pub fn object(&self) -> &str {
        self.split().map_or(&self.0, |(_, member)| member)
    }

    /// From the right, since a folder may be called `Program Files (x86)`.
    fn split(&self) -> Option<(&str, &str)> {
        self.0.strip_suffix(')')?.rsplit_once('(')
    }
}

fn require_text(path: &Path, bytes: &[u8]) -> Result<()> {
    refuse_binary(path, bytes, "a map file")?;
    if !bytes.trim_ascii_end().contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
        return Err(Problem::new(format!("the lines of `{}` end in CR alone", path.shown()))
            .help("link again, or convert its line ends to LF or CRLF"));
    }
    Ok(())
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]).map(move |end| {
        let line = &bytes[start..end];
        start = end + 1;
        line.trim_ascii_end()
    })
}

/// Takes a hexadecimal number that is a whole word off the front of `text`.
fn take_hex(text: &mut &[u8]) -> Option<u64> {
    let (word, rest) = text.split_at(memchr::memchr(b' ', text).unwrap_or(text.len()));
    *text = rest;
    u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok()
}
