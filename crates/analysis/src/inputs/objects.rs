//! The object files of a link, and where an input section comes from.

use size_check_elf::{Binding, ObjectFile, ObjectPlace, ObjectSymbolRole, SectionId};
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

    /// The retained sections that can be told by their names.
    pub(crate) fn retained_sections(&self) -> impl Iterator<Item = &str> {
        let retained = self.object.sections.iter().filter(|section| section.retained);
        retained
            .map(|section| &*section.name)
            .filter(|name| !matches!(*name, ".text" | ".rodata" | ".data" | ".bss"))
    }

    pub(crate) fn retained_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let is_retained =
            |id: SectionId| self.object.sections.get(id.0).is_some_and(|s| s.retained);
        self.placed_symbols().filter(move |&(id, ..)| is_retained(id)).map(|(_, name, _)| name)
    }

    /// The names of each COMDAT group's symbols, for the groups that have several.
    pub(crate) fn grouped_symbols(&self) -> Vec<Vec<&[u8]>> {
        let mut groups = vec![Vec::new(); self.object.groups.len()];
        let group_of = self.group_of_sections();
        for (id, name, _) in self.placed_symbols() {
            if let Some(&Some(group)) = group_of.get(id.0) {
                groups[group].push(name);
            }
        }
        groups.retain(|names| names.len() > 1);
        groups
    }

    /// For each section, its index in [`ObjectFile::groups`].
    pub(crate) fn group_of_sections(&self) -> Vec<Option<usize>> {
        let mut group_of = vec![None; self.object.sections.len()];
        for (group, members) in self.object.groups.iter().enumerate() {
            for member in members {
                if let Some(slot) = group_of.get_mut(member.0) {
                    *slot = Some(group);
                }
            }
        }
        group_of
    }

    /// The section, name and binding of each function and variable.
    pub(crate) fn placed_symbols(&self) -> impl Iterator<Item = (SectionId, &[u8], Binding)> {
        self.object.symbols.iter().filter_map(|symbol| match (symbol.place, symbol.role) {
            (
                ObjectPlace::Section { id, .. },
                ObjectSymbolRole::Function | ObjectSymbolRole::Variable,
            ) => Some((id, symbol.name, symbol.binding)),
            _ => None,
        })
    }
}
