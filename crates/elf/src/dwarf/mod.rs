//! Where functions and variables are defined and what was inlined where, from DWARF 2 to 5.

mod compilation;
mod declarations;
mod inlining;
mod ranges;
mod sections;
mod unit;
mod walk;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use size_check_base::{Address, AddressRange};

use crate::{Elf, Error};
pub use compilation::Compilation;
pub use inlining::{
    FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position, Stretch,
};
pub(crate) use sections::MAX_UNPACKED;

#[derive(Debug, Default)]
pub struct DebugInfo {
    pub units: Vec<Unit>,
    /// What the linker discarded is left out, also where it seems to lie at address 0.
    pub definitions: Vec<Definition>,
    /// Not so with `-g1` or with line tables only, which leave out static variables too.
    pub has_types: bool,
}

/// A compile unit. Its paths, like all here, have `/` between their parts, and no `.` or `..`
/// that can be resolved.
#[derive(Debug)]
pub struct Unit {
    /// None where a unit stands for no one file, as in Rust and in GCC's LTO.
    pub source: Option<Arc<str>>,
    /// The compiler's working directory.
    pub folder: String,
    /// Its code, less the ranges that start at 0.
    pub ranges: Vec<AddressRange>,
}

/// A function, a part of one, or a variable.
#[derive(Clone, Debug)]
pub struct Definition {
    pub address: Address,
    /// An index in [`DebugInfo::units`].
    pub unit: usize,
    pub file: Option<Arc<str>>,
    pub line: Option<u64>,
    pub rust_crate: Option<Arc<str>>,
    /// As the symbol table would have it.
    pub name: Option<Arc<str>>,
    /// GCC gives a C++ static no linkage name, and its plain name lacks its namespace.
    pub has_partial_name: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u64,
}

impl Elf<'_> {
    pub fn has_dwarf(&self) -> bool {
        sections::find(self, ".debug_info").is_some()
    }

    /// Reads all of the DWARF on first use, in one pass that holds one unit at a time.
    pub fn debug_info(&self) -> Result<&DebugInfo, Error> {
        let info = self.debug_info.get_or_init(|| {
            let sections = sections::unpack(self)?;
            walk::read(self, &sections::borrow(self, &sections)).map_err(damaged)
        });
        info.as_ref().map_err(Error::clone)
    }

    /// The functions and lines of the code in those units that `is_wanted` accepts.
    pub fn inlining(&self, is_wanted: impl Fn(&Unit) -> bool) -> Result<Inlining, Error> {
        let info = self.debug_info()?;
        // A Rust unit with no code may still say which crate an inlined function is from.
        let matters = |unit: &Unit| unit.source.is_none() || !unit.ranges.is_empty();
        let wanted: Vec<_> = info.units.iter().map(|it| matters(it) && is_wanted(it)).collect();
        if !wanted.contains(&true) {
            return Ok(Inlining::default());
        }
        let sections = sections::unpack(self)?;
        inlining::read(self, &sections::borrow(self, &sections), &wanted).map_err(damaged)
    }

    /// Where the functions and variables at `addresses` are defined. A finding is valid without
    /// its line, so missing or damaged DWARF yields none, and no error.
    pub fn definitions(&self, addresses: &HashSet<Address>) -> HashMap<Address, SourceLine> {
        if addresses.is_empty() {
            return HashMap::new();
        }
        let Ok(info) = self.debug_info() else { return HashMap::new() };
        let wanted = info.definitions.iter().filter(|found| addresses.contains(&found.address));
        let lines = wanted.rev().filter_map(|found| {
            let file = found.file.as_deref()?;
            let inside = file.strip_prefix(&info.units[found.unit].folder);
            let file = inside.and_then(|rest| rest.strip_prefix('/')).unwrap_or(file).to_owned();
            Some((found.address, SourceLine { file, line: found.line? }))
        });
        lines.collect()
    }
}

fn damaged(cause: gimli::Error) -> Error {
    Error::Damaged { place: "its DWARF", cause: cause.to_string() }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
