//! A saved build, to measure growth against. docs/review.md describes the file.
//!
//! Every release must open what an earlier one saved, so the `Stored` types are the format: they
//! change only with a new format number, and a migration from the old one.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use size_check_analysis::{Breakdown, Content, Entry, Evidence, Owner, RegionBytes, StableName};
use size_check_elf::Size;

use crate::Problem;

const FORMAT: u64 = 1;
const KIND: &str = "size-check baseline";
const MAX_FILE_SIZE: Size = Size::mib(256);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    pub images: Vec<BaselineImage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaselineImage {
    /// None for an ELF that was checked with no budgets.toml.
    pub name: Option<String>,
    pub contents: Arc<Breakdown>,
}

#[derive(Deserialize)]
struct StoredHeader {
    format: u64,
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Stored<'a> {
    #[serde(borrow)]
    images: Vec<StoredImage<'a>>,
}

/// A mistyped `name` must not pass for none: the image would count as new, and escape `max-growth`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredImage<'a> {
    name: Option<String>,
    bin_size: Size,
    estimated: bool,
    has_symbols: bool,
    has_dwarf: bool,
    has_map: bool,
    outside_regions: Size,
    #[serde(borrow)]
    regions: Vec<StoredRegion<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredRegion<'a> {
    name: String,
    used: Size,
    #[serde(borrow)]
    entries: Vec<StoredEntry<'a>>,
}

/// Section, content, symbol, file, library and size.
#[derive(Serialize, Deserialize)]
struct StoredEntry<'a>(
    Option<Cow<'a, str>>,
    #[serde(borrow)] Cow<'a, str>,
    Option<Cow<'a, str>>,
    Option<Cow<'a, str>>,
    Option<Cow<'a, str>>,
    Size,
);

const SYMBOL: &str = "symbol";
const CONTENTS: [(&str, Content); 7] = [
    ("unnamed", Content::Unnamed),
    ("strings", Content::Strings),
    ("constants", Content::Constants),
    ("unwind", Content::Unwind),
    ("reserved", Content::Reserved),
    ("padding", Content::Padding),
    ("gap", Content::Gap),
];

impl Baseline {
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Problem> {
        let refuse = |cause: &str| {
            Problem::new(format!("`{}` {cause}", path.display()))
                .help("give an ELF, or a file that --save-baseline wrote")
        };
        if Size(bytes.len() as u64) > MAX_FILE_SIZE {
            return Err(refuse(&format!("is larger than the limit of {MAX_FILE_SIZE}")));
        }
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        if !bytes.trim_ascii_start().starts_with(b"{") {
            return Err(refuse("is neither an ELF file nor a baseline in UTF-8"));
        }
        let damaged = |cause: String| refuse(&format!("is not a usable baseline: {cause}"));
        let header: StoredHeader =
            serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
        if header.kind.as_deref() != Some(KIND) {
            return Err(refuse("is a JSON report or some other JSON, not a baseline"));
        }
        if header.format != FORMAT {
            let cause = format!("has format {}; this size-check reads {FORMAT}", header.format);
            return Err(refuse(&cause).help("upgrade size-check"));
        }
        let stored: Stored =
            serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
        if stored.images.is_empty() {
            return Err(damaged("it has no image".into()));
        }
        let mut names = HashSet::new();
        if let Some(twice) = stored.images.iter().find(|image| !names.insert(&image.name)) {
            return Err(damaged(match &twice.name {
                Some(name) => format!("it lists image `{name}` twice"),
                None => "more than one of its images has no name".into(),
            }));
        }
        let images: Result<_, _> = stored.images.into_iter().map(StoredImage::restore).collect();
        Ok(Self { images: images.map_err(damaged)? })
    }

    /// Sorted, with one entry to a line, so that a checked-in baseline has small diffs.
    pub fn to_bytes(&self) -> Vec<u8> {
        let json = |image| serde_json::to_string(&StoredImage::of(image)).expect("plain data");
        let images: Vec<_> = self.images.iter().map(json).collect();
        let text =
            format!(r#"{{"format":{FORMAT},"kind":"{KIND}","images":[{}]}}"#, images.join(","));
        let mut lines = Vec::with_capacity(text.len() + text.len() / 16);
        let (mut in_string, mut escaped, mut before) = (false, false, 0);
        for byte in text.bytes() {
            if !in_string && matches!((before, byte), (b'[' | b',', b'[' | b'{')) {
                lines.push(b'\n');
            }
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            before = byte;
            lines.push(byte);
        }
        lines.push(b'\n');
        lines
    }

    /// The older build of the image `name`. Where either has no name, a lone image is the one.
    pub fn find(&self, name: Option<&str>) -> Option<&BaselineImage> {
        match &self.images[..] {
            [only] if only.name.is_none() || name.is_none() => Some(only),
            images => images.iter().find(|image| image.name.as_deref() == name),
        }
    }
}

impl<'a> StoredImage<'a> {
    fn of(image: &'a BaselineImage) -> Self {
        let contents = &*image.contents;
        Self {
            name: image.name.clone(),
            bin_size: contents.bin_size,
            estimated: contents.estimated,
            has_symbols: contents.evidence.symbols,
            has_dwarf: contents.evidence.dwarf,
            has_map: contents.evidence.map,
            outside_regions: contents.outside,
            regions: contents.regions.iter().map(StoredRegion::of).collect(),
        }
    }

    fn restore(self) -> Result<BaselineImage, String> {
        let mut names = HashSet::new();
        if let Some(twice) = self.regions.iter().find(|region| !names.insert(&region.name)) {
            return Err(format!("it lists region `{}` twice", twice.name));
        }
        let regions: Result<_, _> = self.regions.into_iter().map(StoredRegion::restore).collect();
        let contents = Breakdown {
            evidence: Evidence {
                symbols: self.has_symbols,
                dwarf: self.has_dwarf,
                map: self.has_map,
            },
            estimated: self.estimated,
            bin_size: self.bin_size,
            regions: regions?,
            outside: self.outside_regions,
        };
        Ok(BaselineImage { name: self.name, contents: contents.into() })
    }
}

impl<'a> StoredRegion<'a> {
    fn of(region: &'a RegionBytes) -> Self {
        let mut entries: Vec<_> = region.entries.iter().collect();
        entries.sort_unstable();
        let alike = entries.chunk_by(|a, b| (&a.section, &a.owner) == (&b.section, &b.owner));
        let entries = alike.map(|alike| {
            let Entry { section, owner, .. } = alike[0];
            let text = |text: &'a Option<Arc<str>>| text.as_deref().map(Cow::Borrowed);
            let known = CONTENTS.iter().find(|(_, content)| *content == owner.content);
            let symbol = match &owner.content {
                Content::Symbol(StableName(name)) => Some(Cow::Borrowed(&**name)),
                _ => None,
            };
            StoredEntry(
                text(section),
                known.map_or(SYMBOL, |(name, _)| name).into(),
                symbol,
                text(&owner.file),
                text(&owner.library),
                alike.iter().map(|entry| entry.size).sum(),
            )
        });
        Self { name: region.name.clone(), used: region.used(), entries: entries.collect() }
    }

    fn restore(self) -> Result<RegionBytes, String> {
        let sum: u128 = self.entries.iter().map(|entry| u128::from(entry.5.0)).sum();
        if sum != self.used.0.into() {
            return Err(format!("the entries of `{}` do not add up to its `used`", self.name));
        }
        let entries = self.entries.into_iter().map(|entry| {
            let StoredEntry(section, content, symbol, file, library, size) = entry;
            let content = match (CONTENTS.iter().find(|(name, _)| *name == content), symbol) {
                (Some((_, known)), None) => known.clone(),
                (None, Some(name)) if content == SYMBOL => Content::Symbol(StableName(name.into())),
                _ => return Err(format!("it has an entry of the unknown kind `{content}`")),
            };
            let owner =
                Owner { content, file: file.map(Arc::from), library: library.map(Arc::from) };
            Ok(Entry { section: section.map(Arc::from), owner, size })
        });
        Ok(RegionBytes { name: self.name, entries: entries.collect::<Result<_, _>>()? })
    }
}
