//! What is known about the link whose scripts are read.

use std::io;
use std::path::{Path, PathBuf};

/// The linker to follow where GNU ld and lld read one text differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Gnu,
    Lld,
}

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub dialect: Dialect,
    /// `-T`, in order.
    pub scripts: &'a [PathBuf],
    /// The link's working directory. If it is empty, paths stay as they were typed.
    pub link_dir: &'a Path,
    /// `-L`, usable as they are.
    pub search_dirs: &'a [PathBuf],
    /// `--defsym`: a name and the text of an expression.
    pub defsyms: &'a [(String, String)],
    /// The value of an absolute symbol of the linked ELF. It is called at most once per name, and
    /// only for names that MEMORY needs.
    pub elf_symbol: &'a dyn Fn(&str) -> Option<u64>,
    /// After [`io::ErrorKind::NotFound`] the next folder is tried. Other errors are reported.
    pub read: &'a dyn Fn(&Path) -> io::Result<Vec<u8>>,
}
