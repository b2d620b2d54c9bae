//! A region's bytes summed up by symbol, section, file or library, alone or beside an older build.
//!
//! Every entry goes into exactly one row, so sizes add up to `used` and deltas to its change.

mod fields;
mod finest;
mod generics;
mod ledger;
mod lineage;
mod moved_files;
mod parts;
mod remangled;

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use size_check_base::{Delta, FastMap, Size};

use crate::names::StableName;
use crate::owners::{Breakdown, Content, Entry, Evidence, RegionBytes};
pub use fields::open_variables;
pub use finest::{Part, SymbolKey};
pub use ledger::{Account, Change, Ledger};
pub use lineage::pair_images;
pub use parts::Selection;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    #[default]
    Symbol,
    /// By symbol, with one row for all instances of a generic or a template.
    Generic,
    Section,
    File,
    Library,
    /// Only an image has these rows, through [`Breakdown::strings`]: a baseline holds no text.
    String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub name: RowName,
    /// Each of these is known if all of the row's bytes share it.
    pub section: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub library: Option<Arc<str>>,
    pub size: Size,
    /// Its size in the older build; zero where there is none.
    pub previous: Size,
    /// Whether another row has the same name, so that only the file tells them apart.
    pub has_namesake: bool,
    /// How many instances of a generic or a template it sums up. Zero for any other row.
    pub instances: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RowName {
    Symbol(StableName),
    /// The strings and other constants with no name that a symbol refers to.
    ConstantsOf(StableName),
    /// A string, without its closing zero.
    Text(Arc<str>),
    /// A section, a file or a library.
    Plain(Arc<str>),
    /// Bytes with no owner of the kind asked for: what they are, and in which section.
    Bracketed(&'static str, Option<Arc<str>>),
}

/// A build, and perhaps an older one to hold it against.
struct Comparison {
    evidence: Evidence,
    /// With a map on one side only, unnamed bytes are told apart differently, so they are not.
    is_coarse: bool,
    /// The new name of each old file that is the same file elsewhere.
    moved: FastMap<Arc<str>, Arc<str>>,
    remangled: remangled::Remangled,
}

impl Comparison {
    pub fn new(old: Option<&Breakdown>, new: &Breakdown) -> Self {
        let remangled = old.map(|old| remangled::pair(old, new)).unwrap_or_default();
        Self {
            evidence: new.evidence,
            is_coarse: old.is_some_and(|old| old.evidence.map != new.evidence.map),
            moved: old.map(|old| moved_files::pair(old, new)).unwrap_or_default(),
            remangled,
        }
    }

    /// Every row of one region, the largest first.
    pub fn rows(&self, by: By, old: Option<&RegionBytes>, new: Option<&RegionBytes>) -> Vec<Row> {
        // Growing by doubling would take too much memory for the symbols of a large baseline.
        let entries = [old, new].into_iter().flatten().map(|it| it.entries.len());
        let mut rows: Vec<Row> =
            Vec::with_capacity(if by == By::Symbol { entries.sum() } else { 0 });
        // Names are long and few are shared, so each is hashed once, and files only for those few.
        let mut firsts: FastMap<RowName, usize> =
            FastMap::with_capacity_and_hasher(rows.capacity(), Default::default());
        let mut namesakes: FastMap<usize, FastMap<Option<Arc<str>>, usize>> = FastMap::default();
        for (is_old, region) in [(false, new), (true, old)] {
            for entry in region.iter().flat_map(|region| &region.entries) {
                let row = self.row_of(by, entry, is_old);
                let mut index = *firsts.entry(row.name.clone()).or_insert(rows.len());
                if matches!(row.name, RowName::Symbol(_))
                    && rows.get(index).is_some_and(|first| first.file != row.file)
                {
                    let by_file = namesakes.entry(index).or_default();
                    index = *by_file.entry(row.file.clone()).or_insert(rows.len());
                }
                match rows.get_mut(index) {
                    Some(known) => known.absorb(row),
                    None => rows.push(row),
                }
            }
        }
        for (first, others) in namesakes {
            settle_namesakes(&mut rows, [first].into_iter().chain(others.into_values()).collect());
        }
        rows.retain(|row| !row.size.is_zero() || !row.previous.is_zero());
        if by == By::Generic {
            rows = generics::sum(rows);
        }
        rows.sort_unstable_by(|a, b| b.size.cmp(&a.size).then_with(|| a.key().cmp(&b.key())));
        rows
    }

    fn row_of(&self, by: By, entry: &Entry, is_old: bool) -> Row {
        let owner = &entry.owner;
        // By symbol, inlined code stays with its function.
        let (file, library) = match (by, &owner.content) {
            (By::Symbol | By::Generic, Content::Symbol(_)) => {
                (owner.file.as_ref(), owner.library.as_ref())
            }
            _ => (owner.charged_file(), owner.charged_library()),
        };
        let file = file.filter(|_| is_old).and_then(|file| self.moved.get(file)).or(file);
        let plain = |name: Option<&Arc<str>>| name.cloned().map(RowName::Plain);
        let symbol = self.symbol_of(entry);
        let has_owner = symbol.is_some();
        let remangled = symbol.filter(|_| is_old).and_then(|name| self.remangled.crates.get(name));
        let library = remangled.or(library);
        let name = match by {
            By::Symbol | By::Generic | By::String => None,
            By::Section => plain(entry.section.as_ref()),
            By::File => {
                plain(file).or(has_owner.then_some(RowName::Bracketed("unknown file", None)))
            }
            By::Library => plain(library).or_else(|| {
                let words = if self.evidence.map { "in no library" } else { "unknown library" };
                (has_owner || file.is_some()).then_some(RowName::Bracketed(words, None))
            }),
        };
        let (size, previous) =
            if is_old { (Size::ZERO, entry.size) } else { (entry.size, Size::ZERO) };
        Row {
            name: name.unwrap_or_else(|| self.content_name(entry)),
            section: entry.section.clone(),
            file: file.cloned(),
            library: library.cloned(),
            size,
            previous,
            has_namesake: false,
            instances: 0,
        }
    }

    fn symbol_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a StableName> {
        let name = entry.owner.symbol()?;
        Some(self.remangled.names.get(name).unwrap_or(name))
    }

    fn content_name(&self, entry: &Entry) -> RowName {
        let section = || entry.section.clone();
        let symbol = self.symbol_of(entry);
        if let Some(referrer) =
            symbol.filter(|_| entry.owner.content.is_anonymous() && !self.is_coarse)
        {
            return RowName::ConstantsOf(referrer.clone());
        }
        match &entry.owner.content {
            Content::Symbol(name) => RowName::Symbol(symbol.unwrap_or(name).clone()),
            _ if self.is_coarse && entry.section.is_some() => {
                RowName::Bracketed("unnamed", section())
            }
            Content::Unnamed => RowName::Bracketed("unnamed", section()),
            Content::Reserved => RowName::Bracketed("reserved", section()),
            Content::Strings => RowName::Bracketed("merged strings", None),
            Content::Constants => RowName::Bracketed("merged constants", None),
            Content::Unwind => RowName::Bracketed("unwind tables", None),
            Content::Padding => RowName::Bracketed("padding", None),
            Content::Gap => RowName::Bracketed("gap between sections", None),
        }
    }
}

/// Marks the statics that share a name, and joins a symbol whose file only one build knows.
fn settle_namesakes(rows: &mut [Row], indices: Vec<usize>) {
    match indices[..] {
        // The new build's rows come first.
        [new, old]
            if rows[new].previous.is_zero()
                && rows[old].size.is_zero()
                && (rows[new].file.is_none() || rows[old].file.is_none()) =>
        {
            rows[new].previous = std::mem::take(&mut rows[old].previous);
        }
        _ => indices.into_iter().for_each(|index| rows[index].has_namesake = true),
    }
}

impl Row {
    pub fn delta(&self) -> Delta {
        Delta::between(self.previous, self.size)
    }

    pub fn change(&self) -> Option<Change> {
        Change::of(!self.previous.is_zero(), !self.size.is_zero())
    }

    /// Sorts the largest change first.
    fn rank_of_change(&self) -> Reverse<(Size, Delta)> {
        Reverse((self.delta().magnitude(), self.delta()))
    }

    fn key(&self) -> (&RowName, &Option<Arc<str>>) {
        (&self.name, &self.file)
    }

    fn absorb(&mut self, other: Self) {
        // Where a row lies now matters more than where it lay.
        if self.size.is_zero() == other.size.is_zero() {
            self.section.take_if(|section| Some(&*section) != other.section.as_ref());
            self.file.take_if(|file| Some(&*file) != other.file.as_ref());
            self.library.take_if(|library| Some(&*library) != other.library.as_ref());
        }
        self.size = self.size + other.size;
        self.previous = self.previous + other.previous;
    }
}

impl fmt::Display for RowName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(name) => name.fmt(f),
            Self::ConstantsOf(name) => write!(f, "[constants of {name}]"),
            Self::Plain(name) | Self::Text(name) => f.write_str(name),
            Self::Bracketed(what, None) => write!(f, "[{what}]"),
            Self::Bracketed(what, Some(section)) => write!(f, "[{what} in {section}]"),
        }
    }
}
