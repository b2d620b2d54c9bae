//! What refers to what, in a linked image or among objects.
//!
//! The method is the linker's garbage collection, redone without its relocations. The image is cut
//! into pieces, one for each symbol and for what lies between. Decoded instructions, unwind tables
//! and words that read like addresses give the edges. What no root reaches is unused.
//!
//! Every doubt is resolved towards "used", since a number cannot be told from an address. So dead
//! code can be missed. What cannot be seen at all is an address that is used from outside the
//! image, and a root that the linker's command line names and no build file shows.

mod always_kept;
mod digraph;
mod dominators;
mod edits;
mod files;
mod flags;
mod image;
mod keepers;
mod lookup;
mod lost;
mod objects;
mod outline;
mod paths;
mod tables;
mod unused;
mod verdict;
mod why;

use serde::Serialize;

pub(crate) use digraph::{Edge, NodeId};
pub use edits::{Protected, ScriptEdit};
pub use flags::{FileWithoutFlags, Flag, FlagCheck, FlagEvidence, FlagStatus};
pub use image::Graph;
pub(crate) use image::{Content, Mention, Piece, stem};
pub(crate) use keepers::Keepers;
pub use lookup::{Kept, Matches, near_misses};
pub use lost::{LostTable, OpenTables};
pub use objects::UndefinedUse;
pub use outline::OutlineNode;
pub(crate) use tables::Placements;
pub use unused::{ItemKind, Saving, Unused, UnusedItem};
pub use verdict::{Reason, UnusedVerdict};
pub use why::{Chain, Explainer, Referrer, Step, StepKind};

/// How one piece keeps another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Root(Root),
    /// A call, a jump, or running on into the next function.
    Call,
    /// An instruction, a relocation or a table of known layout holds its address.
    Address,
    /// Through an unwind table.
    Unwind,
    /// A word of data reads like its address, or an offset from a section anchor may lead to it.
    Pointer,
    /// It lies beside what is referred to, and no map says whether the two belong together.
    Beside,
    /// They share an input section.
    Section,
    /// They share a COMDAT group.
    Group,
    /// An address at its end or shortly before its start may be meant for it.
    Nearby,
    /// From a node that stands for several pieces to one of them. No chain shows it.
    Member,
}

/// Why a piece is kept although nothing may refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Root {
    Entry,
    VectorTable,
    /// `.init`, `.fini`, and the arrays of constructors and destructors.
    Initializer,
    Keep,
    Retained,
    /// It lies between a start and an end symbol.
    Range,
    Export,
    /// The script or `--undefined` names it.
    Requested,
    /// The C library, the loader or the linker itself needs it.
    Runtime,
    /// Thread-local storage and overlays, to which references cannot be traced.
    Untraceable,
    /// It has a section of its own or no symbol, and no script or map says whether it is kept.
    Presumed,
    /// The linker keeps it for an unwind table, even where the function is unused.
    UnwindTable,
    /// There are signs that it is retained, and its object was not seen.
    PerhapsRetained,
    /// There are signs that an option of the linker, such as `--undefined`, names it.
    PerhapsRequested,
}

/// How strongly an edge or a path shows that the program needs a piece, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    Used,
    /// The program does not need it, but the linker cannot drop it apart from something used.
    Tied,
    Doubtful,
}

impl Via {
    pub(crate) fn strength(self) -> Strength {
        match self {
            Self::Section | Self::Group | Self::Root(Root::UnwindTable) => Strength::Tied,
            Self::Nearby | Self::Root(Root::PerhapsRetained | Root::PerhapsRequested) => {
                Strength::Doubtful
            }
            _ => Strength::Used,
        }
    }
}
