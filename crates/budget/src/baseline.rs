//! A saved build, to measure growth against. docs/review.md describes the file.
//!
//! Every release must open what an earlier one saved, so the `Stored` types are the format: they
//! change only with a new format number, and a migration from the old one.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use size_check_analysis::{
    Breakdown, Charge, Content, Entry, Evidence, Maker, Owner, RegionBytes, StableName,
};
use size_check_base::{Problem, ShowPath, Size};

use crate::stack::SavedStack;

/// Format 2 differs only in that it has no stack, and format 1 in that it has no charges either.
const FORMAT: u64 = 3;
const KIND: &str = "size-check baseline";
const MAX_FILE_SIZE: Size = Size::mib(256);
/// An entry takes far more memory than the 30 bytes in which it can be written.
const MAX_ENTRIES: usize = 1_500_000;
/// A region counts as this many entries, which bounds the regions too.
const REGION_WEIGHT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    pub images: Vec<BaselineImage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BaselineImage {
    /// None for an ELF that was checked with no budgets.toml.
    pub name: Option<String>,
    pub contents: Arc<Breakdown>,
    /// None if it could not be analysed, or was saved in a format before 3.
    pub stack: Option<Arc<SavedStack>>,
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
    #[serde(deserialize_with = "Option::deserialize")]
    bin_size: Option<Size>,
    estimated: bool,
    has_symbols: bool,
    has_dwarf: bool,
    has_map: bool,
    /// Not so for an image that was saved in format 1.
    #[serde(default)]
    has_charges: bool,
    outside_regions: Size,
    #[serde(borrow)]
    regions: Vec<StoredRegion<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stack: Option<Cow<'a, SavedStack>>,
}

#[derive(Serialize, Deserialize)]
struct StoredRegion<'a> {
    name: String,
    used: Size,
    #[serde(borrow, serialize_with = "write_entries", deserialize_with = "read_entries")]
    entries: Cow<'a, [Entry]>,
}

/// Reads only how many entries there are.
#[derive(Deserialize)]
struct Counted {
    images: Vec<CountedImage>,
}

#[derive(Deserialize)]
struct CountedImage {
    regions: Vec<CountedRegion>,
    stack: Option<CountedStack>,
}

#[derive(Deserialize)]
struct CountedStack {
    roots: Vec<IgnoredAny>,
    frames: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct CountedRegion {
    entries: Vec<IgnoredAny>,
}

/// Section, content, symbol, file, library, size and perhaps a charge.
#[derive(Serialize, Deserialize)]
struct StoredEntry<'a>(
    Option<Cow<'a, str>>,
    #[serde(borrow)] Cow<'a, str>,
    Option<Cow<'a, str>>,
    Option<Cow<'a, str>>,
    Option<Cow<'a, str>>,
    Size,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<StoredCharge<'a>>,
);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredCharge<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    referrer: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copy_from: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    library: Option<Cow<'a, str>>,
}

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
    /// Whether `bytes` were saved as a baseline, even if they are damaged since.
    pub fn is_meant(bytes: &[u8]) -> bool {
        let marker = format!("\"{KIND}\"");
        bytes.windows(marker.len()).any(|window| window == marker.as_bytes())
    }

    /// With `newer`'s images in place of their namesakes. None if an image with no name would drop
    /// several that have one.
    pub fn updated_with(mut self, newer: Self) -> Option<Self> {
        if newer.images.iter().any(|image| image.name.is_none()) {
            return (self.images.len() == 1).then_some(newer);
        }
        self.images.retain(|image| image.name.is_some());
        for image in newer.images {
            match self.images.iter_mut().find(|old| old.name == image.name) {
                Some(old) => *old = image,
                None => self.images.push(image),
            }
        }
        Some(self)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Problem> {
        let refuse = |cause: &str| {
            Problem::new(format!("`{}` {cause}", path.shown()))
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
        if !(1..=FORMAT).contains(&header.format) {
            let cause =
                format!("has format {}; this size-check reads 1 to {FORMAT}", header.format);
            return Err(refuse(&cause).help("upgrade size-check"));
        }
        let counted: Counted =
            serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
        let regions = counted.images.iter().flat_map(|image| &image.regions);
        let stacks = counted.images.iter().flat_map(|image| &image.stack);
        let stacks = stacks.map(|stack| stack.roots.len() + stack.frames.len());
        within_limit(
            regions.map(|region| region.entries.len() + REGION_WEIGHT).chain(stacks).sum(),
        )
        .map_err(damaged)?;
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
    /// It fails where the file would pass a limit, and so could not be read again.
    pub fn to_bytes(&self) -> Result<Vec<u8>, String> {
        let regions = self.images.iter().flat_map(|image| &image.contents.regions);
        let stacks = self.images.iter().flat_map(|image| &image.stack);
        let stacks = stacks.map(|stack| stack.roots.len() + stack.frames.len());
        within_limit(regions.map(|it| it.entries.len() + REGION_WEIGHT).chain(stacks).sum())?;
        let json = |image| serde_json::to_string(&StoredImage::of(image)).expect("plain data");
        let images: Vec<_> = self.images.iter().map(json).collect();
        let text =
            format!(r#"{{"format":{FORMAT},"kind":"{KIND}","images":[{}]}}"#, images.join(","));
        let mut lines = Vec::with_capacity(text.len() + text.len() / 16);
        let (mut in_string, mut escaped, mut before) = (false, false, 0);
        for byte in text.bytes() {
            // An entry's charge follows its size, and stays on its line.
            let is_charge = matches!(lines[..], [.., b'0'..=b'9', b',']);
            if !in_string && !is_charge && matches!((before, byte), (b'[' | b',', b'[' | b'{')) {
                lines.push(b'\n');
            }
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            before = byte;
            lines.push(byte);
        }
        lines.push(b'\n');
        match Size(lines.len() as u64) > MAX_FILE_SIZE {
            true => Err(format!("it is larger than the limit of {MAX_FILE_SIZE}")),
            false => Ok(lines),
        }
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
            has_charges: !contents.lacks_charges,
            outside_regions: contents.outside,
            regions: contents.regions.iter().map(StoredRegion::of).collect(),
            stack: image.stack.as_deref().map(Cow::Borrowed),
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
            lacks_charges: !self.has_charges,
            bin_size: self.bin_size,
            regions: regions?,
            outside: self.outside_regions,
        };
        let stack = self.stack.map(|stack| stack.into_owned().into());
        Ok(BaselineImage { name: self.name, contents: contents.into(), stack })
    }
}

impl<'a> StoredRegion<'a> {
    fn of(region: &'a RegionBytes) -> Self {
        Self { name: region.name.clone(), used: region.used(), entries: (&region.entries).into() }
    }

    fn restore(self) -> Result<RegionBytes, String> {
        let sum: u128 = self.entries.iter().map(|entry| u128::from(entry.size.0)).sum();
        if sum != self.used.0.into() {
            return Err(format!("the entries of `{}` do not add up to its `used`", self.name));
        }
        Ok(RegionBytes { name: self.name, origin: None, entries: self.entries.into_owned() })
    }
}

fn within_limit(entries: usize) -> Result<(), String> {
    match entries > MAX_ENTRIES {
        true => Err(format!("it has more entries than the limit of {MAX_ENTRIES}")),
        false => Ok(()),
    }
}

/// Sorted, and with those of one owner added up.
fn write_entries<S: Serializer>(entries: &[Entry], serializer: S) -> Result<S::Ok, S::Error> {
    fn text(text: &Option<Arc<str>>) -> Option<Cow<'_, str>> {
        text.as_deref().map(Cow::Borrowed)
    }
    fn name(name: &Option<StableName>) -> Option<Cow<'_, str>> {
        name.as_ref().map(|name| Cow::Borrowed(&*name.0))
    }
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_unstable();
    let alike = entries.chunk_by(|a, b| (&a.section, &a.owner) == (&b.section, &b.owner));
    serializer.collect_seq(alike.map(|alike| {
        let Entry { section, owner, .. } = alike[0];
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
            owner.charge.as_deref().map(|charge| StoredCharge {
                referrer: name(&charge.referrer),
                inlined: name(&charge.inlined),
                copy_from: text(&charge.copy_from),
                file: text(&charge.file),
                library: text(&charge.library),
            }),
        )
    }))
}

/// Converts each entry as it is read, and keeps one copy of each section's and file's name.
fn read_entries<'de, D: Deserializer<'de>>(source: D) -> Result<Cow<'de, [Entry]>, D::Error> {
    struct Entries;

    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<Entry>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list of entries")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Entry>, A::Error> {
            let (mut entries, mut names) = (Vec::new(), HashSet::<Arc<str>>::new());
            let mut shared = |name: Option<Cow<str>>| {
                let name = name?;
                let known = names.get(&*name).cloned().unwrap_or_else(|| name.into());
                names.insert(known.clone());
                Some(known)
            };
            while let Some(StoredEntry(section, kind, symbol, file, library, size, charge)) =
                list.next_element()?
            {
                let content = match (CONTENTS.iter().find(|(name, _)| *name == kind), symbol) {
                    (Some((_, known)), None) => known.clone(),
                    (None, Some(name)) if kind == SYMBOL => {
                        Content::Symbol(StableName(name.into()))
                    }
                    _ => {
                        return Err(de::Error::custom(format!(
                            "it has an entry of the unknown kind `{kind}`"
                        )));
                    }
                };
                let charge = charge.map(|charge| {
                    Arc::new(Charge {
                        referrer: shared(charge.referrer).map(StableName),
                        inlined: shared(charge.inlined).map(StableName),
                        copy_from: shared(charge.copy_from),
                        file: shared(charge.file),
                        library: shared(charge.library),
                    })
                });
                let owner = Owner { content, file: shared(file), library: shared(library), charge };
                entries.push(Entry {
                    section: shared(section),
                    owner,
                    size,
                    maker: Maker::default(),
                    was_unnamed: false,
                });
            }
            entries.shrink_to_fit();
            Ok(entries)
        }
    }
    source.deserialize_seq(Entries).map(Cow::Owned)
}
