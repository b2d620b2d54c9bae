//! The object files of a link, and where an input section comes from.

use std::collections::HashMap;

use size_check_elf::{ObjectFile, ObjectPlace, ObjectSymbol, ObjectSymbolRole, SectionId};
use size_check_linker::InputFile;

use crate::names::{file_name, is_toolchain_file};

/// The objects that the user gave, and those of the project that the map names.
#[derive(Default)]
pub struct Objects<'a> {
    pub all: Vec<NamedObject<'a>>,
    /// How many of the project's files that the map names could not be read.
    pub unseen: usize,
}

pub struct NamedObject<'a> {
    /// The object file, or the library that holds it.
    pub path: String,
    pub object: ObjectFile<'a>,
}

/// The file of an input section. The default is for what the linker made, and for an unknown file.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origin<'f> {
    pub archive: Option<&'f str>,
    /// The object's path, or its name in the archive.
    pub object: &'f str,
}

impl<'f> Origin<'f> {
    pub fn of(file: Option<&'f InputFile>) -> Self {
        file.map(|file| Self { archive: file.archive(), object: file.object() }).unwrap_or_default()
    }

    /// The file on disk: the archive, or else the object.
    pub fn path(self) -> &'f str {
        self.archive.unwrap_or(self.object)
    }

    pub fn is_prebuilt(self) -> bool {
        is_toolchain_file(self.path())
    }

    /// The link and the user may spell a folder differently.
    pub fn without_folders(self) -> Self {
        Self { archive: self.archive.map(file_name), object: file_name(self.object) }
    }

    /// `main.o` or `libboard.a(uart.o)`
    pub fn label(self) -> String {
        match self.archive {
            Some(archive) => format!("{}({})", file_name(archive), self.object),
            None => self.object.to_owned(),
        }
    }
}

impl<'a> Objects<'a> {
    /// Adds an object file, or each member of a library.
    pub fn add(&mut self, path: &str, bytes: &'a [u8]) -> Result<(), size_check_elf::Error> {
        let named = |object| NamedObject { path: path.to_owned(), object };
        self.all.extend(ObjectFile::parse_all(bytes)?.into_iter().map(named));
        Ok(())
    }
}

impl NamedObject<'_> {
    pub fn origin(&self) -> Origin<'_> {
        match &self.object.member {
            Some(member) => Origin { archive: Some(&self.path), object: member },
            None => Origin { archive: None, object: &self.path },
        }
    }

    /// The sections with the `retain` attribute, less those whose name every object has.
    pub(crate) fn retained_sections(&self) -> impl Iterator<Item = &str> {
        let retained = self.object.sections.iter().filter(|section| section.retained);
        retained
            .map(|section| &*section.name)
            .filter(|name| !matches!(*name, ".text" | ".rodata" | ".data" | ".bss"))
    }

    pub(crate) fn retained_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let is_retained =
            |id: SectionId| self.object.sections.get(id.0).is_some_and(|s| s.retained);
        self.placed_symbols().filter(move |&((id, _), _)| is_retained(id)).map(|(_, it)| it.name)
    }

    /// The functions and variables of each COMDAT group.
    pub(crate) fn grouped_symbols(&self) -> Vec<Vec<&ObjectSymbol<'_>>> {
        let groups = self.object.groups.iter().enumerate();
        let group_of: HashMap<_, _> =
            groups.flat_map(|(group, ids)| ids.iter().map(move |&id| (id, group))).collect();
        let mut groups = vec![Vec::new(); self.object.groups.len()];
        for ((id, _), symbol) in self.placed_symbols() {
            if let Some(&group) = group_of.get(&id) {
                groups[group].push(symbol);
            }
        }
        groups
    }

    /// Each function and variable, with its section and its offset there.
    pub(crate) fn placed_symbols(
        &self,
    ) -> impl Iterator<Item = ((SectionId, u64), &ObjectSymbol<'_>)> {
        let symbols = self.object.symbols.iter().filter(|symbol| is_item(symbol));
        symbols.filter_map(|symbol| Some((place_of(symbol)?, symbol)))
    }
}

/// Whether it is a function or a variable, and not a label or a section's symbol.
pub(crate) fn is_item(symbol: &ObjectSymbol) -> bool {
    matches!(symbol.role, ObjectSymbolRole::Function | ObjectSymbolRole::Variable)
}

pub(crate) fn place_of(symbol: &ObjectSymbol) -> Option<(SectionId, u64)> {
    match symbol.place {
        ObjectPlace::Section { id, offset } => Some((id, offset)),
        ObjectPlace::Undefined | ObjectPlace::NoSection => None,
    }
}
