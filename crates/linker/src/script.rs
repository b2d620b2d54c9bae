//! The scripts of one link, parsed, with MEMORY evaluated.

use std::collections::HashMap;

use crate::files::Store;
use crate::{Assignment, Error, Excerpt, Item, Link, Name, OutputSection, SourceFile, Span};
use crate::{Statement, Target, memory, parser};

#[derive(Debug, Default)]
pub struct Script {
    /// Every file that was read, in order. A file that is included twice appears twice.
    pub files: Vec<SourceFile>,
    /// In script order.
    pub regions: Vec<MemoryRegion>,
    /// The top level and SECTIONS, flattened in order.
    pub statements: Vec<Statement>,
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
    /// Reads the link's scripts and all that they include.
    pub fn load(link: &Link) -> Result<Script, Error> {
        let store = Store::default();
        let (mut script, declarations) = parser::parse(link, &store)?;
        script.files = store.into_files();
        memory::evaluate(&mut script, &declarations, link)?;
        Ok(script)
    }

    /// The position in `regions` of a region, by its name or a REGION_ALIAS.
    pub fn region_index(&self, name_or_alias: &str) -> Option<usize> {
        self.region_names.get(name_or_alias).copied()
    }

    /// # Panics
    ///
    /// If the span is from another script.
    pub fn excerpt(&self, span: Span) -> Excerpt {
        let file = &self.files[span.file.0];
        Excerpt::new(&file.path, &file.text, span.start..span.end)
    }

    /// # Panics
    ///
    /// If the span is from another script.
    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file.0].text[span.start..span.end]
    }

    pub fn sections(&self) -> impl Iterator<Item = &OutputSection> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Section(section) => Some(section),
            Statement::Assignment(_) => None,
        })
    }

    /// The assignments to `symbol`, in order.
    pub fn assignments_to(&self, symbol: &str) -> impl Iterator<Item = &Assignment> {
        self.assignments()
            .filter(move |it| matches!(&it.target, Target::Symbol(name) if name == symbol))
    }

    /// All assignments in order, those inside output sections too.
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.statements.iter().flat_map(|statement| {
            let (outside, items) = match statement {
                Statement::Assignment(assignment) => (Some(assignment), &[][..]),
                Statement::Section(section) => (None, &section.items[..]),
            };
            outside.into_iter().chain(items.iter().filter_map(|item| match item {
                Item::Assignment(assignment) => Some(assignment),
                Item::Input(_) | Item::Data { .. } => None,
            }))
        })
    }
}
