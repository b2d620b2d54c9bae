//! Which function and which line each instruction comes from, through any depth of inlining.
//!
//! Linkers give the address 0 to the code that they discard, so a function that really starts
//! there is left out too.

mod lines;
mod stretches;
mod walk;

use std::ops::Index;
use std::sync::Arc;

use size_check_base::{Address, AddressRange};

pub(super) use walk::read;

#[derive(Debug, Default)]
pub struct Inlining {
    pub files: Vec<Arc<str>>,
    pub functions: Vec<Function>,
    /// A caller comes before what was inlined into it.
    pub instances: Vec<Instance>,
    /// Lowest first, and with no overlap.
    pub stretches: Vec<Stretch>,
}

/// An index in [`Inlining::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub u32);

/// An index in [`Inlining::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// An index in [`Inlining::instances`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstanceId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: FileId,
    /// None for code that the compiler made up, or merged from several lines.
    pub line: Option<u32>,
}

/// A function of the source. Several units may each describe it.
#[derive(Debug)]
pub struct Function {
    /// As the symbol table would have it, or else its plain name.
    pub name: Option<Arc<str>>,
    pub defined_at: Option<Position>,
    pub rust_crate: Option<Arc<str>>,
}

/// The code of a function: under a symbol of its own, or inlined at one call.
#[derive(Debug)]
pub struct Instance {
    pub function: FunctionId,
    /// They include what was inlined into it.
    pub ranges: Vec<AddressRange>,
    /// None unless it is inlined.
    pub caller: Option<InstanceId>,
    pub called_at: Option<Position>,
}

/// Instructions that share their innermost instance and their line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub range: AddressRange,
    /// None where DWARF has lines and no function, as for assembly and thunks.
    pub instance: Option<InstanceId>,
    pub position: Option<Position>,
}

impl Inlining {
    pub fn stretch_at(&self, address: Address) -> Option<&Stretch> {
        let index = self.stretches.partition_point(|it| it.range.end <= address);
        self.stretches.get(index).filter(|it| it.range.contains(address))
    }

    /// The stretches that overlap `range`.
    pub fn stretches_in(&self, range: AddressRange) -> &[Stretch] {
        let first = self.stretches.partition_point(|it| it.range.end <= range.start);
        let ahead = &self.stretches[first..];
        &ahead[..ahead.partition_point(|it| it.range.start < range.end)]
    }
}

impl Index<InstanceId> for Inlining {
    type Output = Instance;

    fn index(&self, id: InstanceId) -> &Instance {
        &self.instances[id.0 as usize]
    }
}

impl Index<FunctionId> for Inlining {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }
}
