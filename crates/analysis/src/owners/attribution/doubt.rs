//! The bytes that may be another's than their owner says, for want of evidence.

use super::{Attribution, Content, Maker};
use crate::names::symbols::is_toolchain_symbol;
use crate::names::{is_language_crate, is_language_source, is_toolchain_file};
use crate::owners::Entry;

/// What is not known of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// DWARF has no path for them.
    NoSource,
    /// GCC's LTO joins the static constructors of all files into a function with no DWARF.
    JoinedConstructors,
    /// They have no symbol, and nothing was found to refer to them.
    NoReferrer,
    /// They are Rust with no DWARF, which may hold what was inlined from any crate.
    NoFrames,
    /// LTO hides the archive that they came from.
    NoArchive,
}

impl Attribution {
    /// Why `entry` may come from another source file than the one that it is charged to.
    pub fn doubt_of_file(&self, entry: &Entry) -> Option<Doubt> {
        // A project with no DWARF of its own knows its files by their objects.
        let is_known = |file| !self.has_own_sources || self.source_files.contains(file);
        let is_joined = entry
            .owner
            .symbol()
            .is_some_and(|name| ["_sub_I_", "_sub_D_"].iter().any(|it| name.0.starts_with(it)));
        let doubt = if is_joined { Doubt::JoinedConstructors } else { Doubt::NoSource };
        (!entry.owner.charged_file().is_some_and(is_known) && is_projects(entry))
            .then(|| unless_anonymous(entry, doubt))
    }

    /// Why `entry` may come from another crate. `is_code` says whether its section is executable.
    pub fn doubt_of_crate(&self, entry: &Entry, is_code: bool) -> Option<Doubt> {
        let owner = &entry.owner;
        // A static's name has its crate, and nothing is inlined into it.
        let is_named_static =
            !is_code && owner.library.is_some() && matches!(owner.content, Content::Symbol(_));
        (owner.charged_file().is_none() && !is_named_static && is_projects(entry))
            .then(|| unless_anonymous(entry, Doubt::NoFrames))
    }

    /// Why `entry` may come from an archive, though it is charged to none.
    pub fn doubt_of_archive(&self, entry: &Entry) -> Option<Doubt> {
        let owner = &entry.owner;
        let is_merged = matches!(owner.content, Content::Strings | Content::Constants);
        let doubt = match entry.maker {
            Maker::Lto => Doubt::NoArchive,
            _ if is_merged && owner.symbol().is_none() && owner.file.is_none() => Doubt::NoReferrer,
            _ => return None,
        };
        (owner.charged_library().is_none() && is_projects(entry)).then_some(doubt)
    }
}

fn unless_anonymous(entry: &Entry, doubt: Doubt) -> Doubt {
    let is_orphan = entry.owner.symbol().is_none() && entry.owner.file.is_none();
    if is_orphan { Doubt::NoReferrer } else { doubt }
}

/// Whether it is code or data that is not known to be the toolchain's.
fn is_projects(Entry { owner, maker, .. }: &Entry) -> bool {
    let is_toolchain_library = |name: &str| is_language_crate(name) || is_toolchain_file(name);
    (owner.content.is_anonymous() || owner.symbol().is_some())
        && matches!(maker, Maker::Project | Maker::Lto)
        && !owner.charged_library().is_some_and(|name| is_toolchain_library(name))
        && !owner.charged_file().is_some_and(|path| is_language_source(path))
        && !(owner.inlined().is_none()
            && owner.symbol().is_some_and(|it| is_toolchain_symbol(&it.0)))
}
