//! The scripts of one link, parsed, with MEMORY evaluated.

use std::collections::HashMap;
use std::sync::OnceLock;

use size_check_base::{Excerpt, SourceFile};

use crate::{Assertion, Assignment, Item, Name, OutputSection, Span, Statement, Target};

#[derive(Debug, Default)]
pub struct Script {
    /// Every file that was read, in order. A file that is included twice appears twice.
    pub files: Vec<SourceFile>,
    /// In script order.
    pub regions: Vec<MemoryRegion>,
    /// The top level and SECTIONS, flattened in order.
    pub statements: Vec<Statement>,
    /// Every ASSERT, wherever it stands.
    pub assertions: Vec<Assertion>,
    /// Some SECTIONS command was read.
    pub has_sections: bool,
    /// INSERT or OVERWRITE_SECTIONS is used, so `statements` is not in layout order.
    pub inserts: bool,
    /// Some SECTIONS has no INSERT, so the linker's default script is not in play.
    pub replaces_default_layout: bool,
    /// PHDRS has a FILEHDR or PHDRS keyword, or SIZEOF_HEADERS is used.
    pub maps_headers: bool,
    pub entry: Option<Name>,
    /// The symbols that evaluating MEMORY read, with the value taken. A value that a later
    /// assignment replaces is left out, so each of these can be compared with the ELF's.
    pub memory_symbols: Vec<(String, u64)>,
    /// Positions in `regions`, by name and by alias.
    pub(crate) region_names: HashMap<String, usize>,
    /// The position of each assignment, as [`Statement::assignment`] takes it, sorted by symbol.
    by_symbol: OnceLock<Vec<(u32, u32)>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryRegion {
    pub name: String,
    pub attributes: Attributes,
    pub origin: u64,
    /// `origin + length` may reach or pass 2^64, as with `LENGTH = -1`.
    pub length: u64,
    /// From the name to the end of the length.
    pub span: Span,
}

/// Each is true only if it is granted, and not behind a `!`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

impl Script {
    /// The position in `regions` of a region, by its name or a REGION_ALIAS.
    pub fn region_index(&self, name_or_alias: &str) -> Option<usize> {
        self.region_names.get(name_or_alias).copied()
    }

    /// The other names of a region, sorted.
    pub fn aliases_of(&self, region: &str) -> Vec<&str> {
        let index = self.region_index(region);
        let names = self.region_names.iter().filter(|&(_, &own)| Some(own) == index);
        let mut names: Vec<&str> = names.map(|(it, _)| &**it).filter(|it| *it != region).collect();
        names.sort_unstable();
        names
    }

    /// # Panics
    ///
    /// If the span is from another script.
    pub fn excerpt(&self, span: Span) -> Excerpt {
        self.files[span.file.0 as usize].excerpt(span.range())
    }

    /// # Panics
    ///
    /// If the span is from another script.
    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file.0 as usize].text[span.range()]
    }

    pub fn sections(&self) -> impl Iterator<Item = &OutputSection> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Section(section) => Some(&**section),
            Statement::Assignment(_) => None,
        })
    }

    /// The assignments to `symbol`, in order.
    pub fn assignments_to(&self, symbol: &str) -> impl Iterator<Item = &Assignment> {
        let at = |&(statement, item): &(u32, u32)| {
            self.statements[statement as usize].assignment(item as usize)
        };
        let name = move |position: &(u32, u32)| match &at(position)?.target {
            Target::Symbol(name) => Some(name.as_str()),
            Target::Dot => None,
        };
        let sorted = self.by_symbol.get_or_init(|| {
            let all = (0..).zip(&self.statements).flat_map(|(index, statement)| {
                (0..statement.item_count() as u32).map(move |item| (index, item))
            });
            let mut positions: Vec<_> = all.filter(|position| name(position).is_some()).collect();
            positions.sort_by_cached_key(name);
            positions
        });
        let onward = &sorted[sorted.partition_point(|position| name(position) < Some(symbol))..];
        onward.iter().take_while(move |position| name(position) == Some(symbol)).filter_map(at)
    }

    /// All assignments in order, those inside output sections too.
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.statements.iter().flat_map(|statement| {
            (0..statement.item_count()).filter_map(|item| statement.assignment(item))
        })
    }
}

impl Statement {
    /// How many items a section has; 1 for an assignment.
    fn item_count(&self) -> usize {
        match self {
            Self::Assignment(_) => 1,
            Self::Section(section) => section.items.len(),
        }
    }

    fn assignment(&self, item: usize) -> Option<&Assignment> {
        match self {
            Self::Assignment(assignment) => Some(assignment),
            Self::Section(section) => match &section.items[item] {
                Item::Assignment(assignment) => Some(assignment),
                Item::Input(_) | Item::Data { .. } => None,
            },
        }
    }
}
