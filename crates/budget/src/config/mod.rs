//! What budgets.toml states. The command line builds the same types.

mod amount;
mod forbidden;
mod images;
mod keys;
mod matrix;
mod path_pattern;
mod reader;
mod schema;
mod stack;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use size_check_analysis::{Kind, Pattern};
use size_check_base::{Address, AddressRange, Excerpt, Problem, Size, SourceFile};

use crate::{Code, Level};
pub use amount::Amount;
pub use forbidden::Forbidden;
pub use path_pattern::PathPattern;
pub(crate) use stack::StatedName;
pub use stack::{Annotation, StackConfig};

pub(crate) fn schema(codes: &[Code]) -> String {
    schema::generate(&keys::TOP_LEVEL, codes)
}

/// `codes` are those that `allow` and `levels` may name.
pub(crate) fn parse(
    path: &Path,
    bytes: &[u8],
    codes: &[Code],
) -> Result<Vec<ImageConfig>, Vec<Problem>> {
    reader::Reader::read(path, bytes, codes, images::read)
}

/// A value, and where the user gave it.
#[derive(Clone, Debug)]
pub struct Stated<T> {
    pub value: T,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub enum Place {
    #[default]
    CommandLine,
    File(Arc<SourceFile>, Range<usize>),
}

impl<T> Stated<T> {
    pub fn typed(value: T) -> Self {
        Self { value, place: Place::CommandLine }
    }

    pub fn excerpt(&self) -> Option<Excerpt> {
        self.place.excerpt()
    }
}

impl Place {
    pub fn is_typed(&self) -> bool {
        matches!(self, Self::CommandLine)
    }

    pub fn excerpt(&self) -> Option<Excerpt> {
        let Self::File(file, range) = self else { return None };
        Some(file.excerpt(range.clone()))
    }

    /// The file's text, and this place's part of it.
    pub(crate) fn in_text(&self) -> Option<(&str, Range<usize>)> {
        let Self::File(file, range) = self else { return None };
        Some((&file.text, range.clone()))
    }

    /// Where the entry starts in the file. Images that inherit one from `[defaults]` share it.
    pub(crate) fn offset(&self) -> Option<usize> {
        Some(self.in_text()?.1.start)
    }
}

/// One image, with `[defaults]` filled in. Paths start from the process's working directory.
#[derive(Clone, Debug, Default)]
pub struct ImageConfig {
    pub name: String,
    pub place: Place,
    /// The folder of budgets.toml.
    pub folder: PathBuf,

    pub build: Vec<Stated<Vec<String>>>,
    pub build_dir: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    pub bin: Option<Stated<String>>,
    pub elf: Option<Stated<PathBuf>>,

    /// As written, since the linkers' search decides what they mean.
    pub linker_script: Option<Stated<Vec<PathBuf>>>,
    pub link_dir: Option<PathBuf>,
    pub search_dirs: Vec<PathBuf>,
    pub defsyms: Vec<(String, String)>,
    pub map: Option<Stated<PathBuf>>,

    pub regions: Vec<RegionConfig>,
    pub groups: Vec<GroupConfig>,
    pub max_bin: Option<Stated<Size>>,
    pub max_unused: Option<Stated<Size>>,
    pub artifacts: Vec<Artifact>,
    pub inside: Option<Stated<Slot>>,
    pub forbid: Vec<Stated<Forbidden>>,
    pub reserved: Vec<Stated<Reserved>>,
    pub placements: Vec<Stated<Placement>>,
    pub symbols: SymbolNames,
    pub stack: StackConfig,
    pub allow: Vec<Stated<Allow>>,
    /// The last entry for a code holds; no level turns the code off.
    pub levels: Vec<(Code, Option<Level>)>,
    /// For an ELF given on the command line: the image in budgets.toml whose budgets it skips.
    pub passed_over: Option<Stated<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct RegionConfig {
    pub name: String,
    pub place: Place,
    pub origin: Option<Address>,
    pub length: Option<Size>,
    pub kind: Option<Kind>,
    pub max: Option<Stated<Amount>>,
    pub warn: Option<Stated<Amount>>,
    pub min_free: Option<Stated<Amount>>,
    pub max_growth: Option<Stated<Amount>>,
}

#[derive(Clone, Debug)]
pub struct GroupConfig {
    pub name: String,
    pub place: Place,
    /// A byte belongs to the group if any of them matches its owner.
    pub members: Vec<Stated<Member>>,
    /// By region.
    pub max: Vec<(Stated<String>, Stated<Amount>)>,
}

#[derive(Clone, Debug)]
pub enum Member {
    File(PathPattern),
    Library(Pattern),
    Symbol(Pattern),
}

/// A file that the build makes beside the ELF.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub path: Stated<PathBuf>,
    pub max: Stated<Size>,
}

/// A region of a bootloader, from which it starts an application.
#[derive(Clone, Debug)]
pub struct Slot {
    pub image: Stated<String>,
    pub region: Stated<String>,
    /// From the region's origin to the application's first byte.
    pub offset: Size,
}

#[derive(Clone, Debug)]
pub enum Reserved {
    Range {
        name: Option<String>,
        range: AddressRange,
    },
    /// Whatever the image of this name stores.
    Image(String),
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub subject: PlacementSubject,
    pub pattern: Pattern,
    pub region: Option<Stated<String>>,
    pub storage: Option<Storage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlacementSubject {
    Section,
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Nobits,
    Progbits,
}

/// The names that this firmware's startup code uses, where no known SDK has them.
#[derive(Clone, Debug, Default)]
pub struct SymbolNames {
    pub data_load: Option<Stated<String>>,
    pub data: Option<[Stated<String>; 2]>,
    pub bss: Option<[Stated<String>; 2]>,
    pub stack_top: Option<Stated<String>>,
    pub min_stack: Option<Stated<String>>,
    pub vector_table: Option<Stated<String>>,
}

#[derive(Clone, Debug)]
pub struct Allow {
    pub code: Code,
    pub section: Option<Pattern>,
    pub symbol: Option<Pattern>,
    pub region: Option<String>,
    /// Without it, the entry accepts no finding about a group.
    pub group: Option<Pattern>,
    pub reason: Option<String>,
}

impl ImageConfig {
    /// None for an ELF on the command line, whose name is only its path.
    pub fn stated_name(&self) -> Option<&str> {
        (!self.place.is_typed()).then_some(&self.name)
    }

    /// What `levels` makes of a finding's `own` level. None if it turns the code off.
    pub(crate) fn level_of(&self, code: Code, own: Level) -> Option<Level> {
        self.levels
            .iter()
            .rfind(|(stated, _)| *stated == code)
            .map_or(Some(own), |&(_, level)| level)
    }

    pub fn limits_growth(&self) -> bool {
        self.stack.max_growth.is_some()
            || self.regions.iter().any(|region| region.max_growth.is_some())
    }

    /// Whether it has a budget or a rule that would be skipped if its ELF were checked alone.
    pub fn has_budgets(&self) -> bool {
        let counts = [self.regions.len(), self.groups.len(), self.forbid.len()];
        let counts = counts.into_iter().chain([self.reserved.len(), self.placements.len()]);
        let counts = counts.chain([self.artifacts.len(), self.inside.iter().len()]);
        let counts = counts.chain([self.stack.is_stated().into()]);
        counts.sum::<usize>() > 0 || self.max_bin.is_some() || self.max_unused.is_some()
    }

    /// The images that must be read to judge this one.
    pub fn neighbours(&self) -> impl Iterator<Item = &str> {
        self.stated_neighbours().map(|(name, _)| name)
    }

    fn stated_neighbours(&self) -> impl Iterator<Item = (&str, &Place)> {
        let bootloader = self.inside.iter().map(|slot| &slot.value.image);
        self.reserved_images().chain(bootloader.map(|name| (&*name.value, &name.place)))
    }

    /// The other images that this one must not overlap.
    pub(crate) fn reserved_images(&self) -> impl Iterator<Item = (&str, &Place)> {
        self.reserved.iter().filter_map(|reserved| match &reserved.value {
            Reserved::Image(name) => Some((name.as_str(), &reserved.place)),
            Reserved::Range { .. } => None,
        })
    }
}

impl RegionConfig {
    /// `self`, with what it leaves open taken from `base`.
    pub(crate) fn over(self, base: &Self) -> Self {
        let base = base.clone();
        Self {
            origin: self.origin.or(base.origin),
            length: self.length.or(base.length),
            kind: self.kind.or(base.kind),
            max: self.max.or(base.max),
            warn: self.warn.or(base.warn),
            min_free: self.min_free.or(base.min_free),
            max_growth: self.max_growth.or(base.max_growth),
            ..self
        }
    }
}

impl SymbolNames {
    /// The names that stand alone: all but the start and end of `.data` and `.bss`.
    pub(crate) fn single(&self) -> [Option<&Stated<String>>; 4] {
        [&self.data_load, &self.stack_top, &self.min_stack, &self.vector_table].map(Option::as_ref)
    }
}
