//! What DWARF says of an image's units, functions and variables. The folder `dwarf` reads it.

use std::fmt;
use std::sync::Arc;

use gimli::DebugInfoOffset;
use size_check_base::{Address, AddressRange, FastMap};

#[derive(Debug, Default)]
pub struct DebugInfo {
    pub units: Vec<Unit>,
    /// What the linker discarded is left out, also where it seems to lie at address 0.
    pub definitions: Vec<Definition>,
    /// Not so with `-g1` or with line tables only, which leave out static variables too.
    pub has_types: bool,
    /// Where the entries of each unit start, and those of each crate: a namespace at its top.
    pub(crate) crates: Vec<(DebugInfoOffset, Option<Arc<str>>)>,
    /// The C++ classes with virtual functions that some unit describes whole, by the hash of their name.
    pub(crate) classes: FastMap<u64, DebugInfoOffset>,
}

impl DebugInfo {
    pub(crate) fn crate_of(&self, entry: DebugInfoOffset) -> Option<Arc<str>> {
        self.crates[..self.crates.partition_point(|&(start, _)| start <= entry)].last()?.1.clone()
    }
}

/// A compile unit. Its paths, like all here, have `/` between their parts, and no `.` or `..`
/// that can be resolved.
#[derive(Debug)]
pub struct Unit {
    /// As the compiler was given it.
    pub name: String,
    /// Its whole path. None where a unit stands for no one file, as in Rust and in GCC's LTO.
    pub source: Option<Arc<str>>,
    /// The compiler's working directory.
    pub folder: String,
    /// The compiler, which for GCC is followed by its options.
    pub producer: String,
    /// Its code, less the ranges that start at 0. A range lies within one input section.
    pub ranges: Vec<AddressRange>,
    /// Whether some of its code has no address, because the linker dropped it.
    pub lost_code: bool,
}

impl Unit {
    /// rustc calls itself `clang LLVM` too.
    pub fn is_from_llvm(&self) -> bool {
        self.producer.contains("clang")
    }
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
    pub(crate) entry: DebugInfoOffset,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u64,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
