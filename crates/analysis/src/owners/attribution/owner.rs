//! Whose some bytes are.

use std::sync::Arc;

use crate::names::StableName;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub content: Content,
    /// Where it is defined: a source file, from the project's folder where it lies inside that; or
    /// else an object.
    pub file: Option<Arc<str>>,
    /// The Rust crate or the static archive that defines it.
    pub library: Option<Arc<str>>,
    /// None where the bytes count for `file` and `library`.
    pub charge: Option<Arc<Charge>>,
}

/// Whom inlined code, or a constant that the source does not name, counts for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Charge {
    /// For a constant, the function or variable that refers to it.
    pub referrer: Option<StableName>,
    /// The inlined function that the code, or the reference, comes from.
    pub inlined: Option<StableName>,
    /// For a further copy of a static, whose owner's file also names its unit: the file alone.
    pub copy_from: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub library: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Content {
    Symbol(StableName),
    /// Code or data that no symbol covers.
    Unnamed,
    Strings,
    Constants,
    Unwind,
    /// Room that the script sets aside inside a section.
    Reserved,
    Padding,
    /// Between sections, and more than their alignment asks for.
    Gap,
}

/// What put some bytes into the link. It tells how far their owner can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maker {
    /// One of the project's objects, as far as is known.
    #[default]
    Project,
    /// Link-time optimisation of C or C++, whose objects do not tell the archives that went in.
    Lto,
    /// A library that comes compiled with the toolchain.
    Toolchain,
    /// The linker itself: its tables, its veneers and what the script says.
    Linker,
}

impl Owner {
    pub(crate) fn nobody(content: Content) -> Self {
        Self { content, file: None, library: None, charge: None }
    }

    /// Its own symbol, or else the one that refers to it.
    pub fn symbol(&self) -> Option<&StableName> {
        match &self.content {
            Content::Symbol(name) => Some(name),
            _ => self.charge.as_ref()?.referrer.as_ref(),
        }
    }

    pub fn inlined(&self) -> Option<&StableName> {
        self.charge.as_ref()?.inlined.as_ref()
    }

    /// The file that the bytes count for.
    pub fn charged_file(&self) -> Option<&Arc<str>> {
        self.charge.as_ref().map_or(&self.file, |charge| &charge.file).as_ref()
    }

    /// The crate or archive that the bytes count for.
    pub fn charged_library(&self) -> Option<&Arc<str>> {
        self.charge.as_ref().map_or(&self.library, |charge| &charge.library).as_ref()
    }
}

impl Content {
    /// Whether it is something that a source file gave rise to, and that has no name.
    pub fn is_anonymous(&self) -> bool {
        matches!(self, Self::Unnamed | Self::Strings | Self::Constants)
    }
}
