//! A link whose files are in memory.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_linker::{Dialect, Link, Script};

pub const BOTH: [Dialect; 2] = [Dialect::Gnu, Dialect::Lld];

pub struct Project {
    pub dialect: Dialect,
    pub scripts: Vec<PathBuf>,
    pub link_dir: PathBuf,
    pub search_dirs: Vec<PathBuf>,
    /// The names that were looked up in the ELF.
    pub elf_lookups: RefCell<Vec<String>>,
    files: Vec<(PathBuf, Vec<u8>)>,
    defsyms: Vec<(String, String)>,
    elf: Vec<(String, u64)>,
}

impl Project {
    /// A GNU link with `text` as `-T link.ld`.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self {
            dialect: Dialect::Gnu,
            scripts: vec!["link.ld".into()],
            link_dir: PathBuf::new(),
            search_dirs: Vec::new(),
            elf_lookups: RefCell::default(),
            files: vec![("link.ld".into(), text.as_ref().to_vec())],
            defsyms: Vec::new(),
            elf: Vec::new(),
        }
    }

    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
        self
    }

    pub fn file(mut self, path: &str, text: impl AsRef<[u8]>) -> Self {
        self.files.push((path.into(), text.as_ref().to_vec()));
        self
    }

    pub fn defsym(mut self, name: &str, value: &str) -> Self {
        self.defsyms.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn elf(mut self, name: &str, value: u64) -> Self {
        self.elf.push((name.to_owned(), value));
        self
    }

    pub fn load(&self) -> Result<Script, Problem> {
        Script::load(&Link {
            dialect: self.dialect,
            scripts: &self.scripts,
            link_dir: &self.link_dir,
            search_dirs: &self.search_dirs,
            defsyms: &self.defsyms,
            elf_symbol: &|name| {
                self.elf_lookups.borrow_mut().push(name.to_owned());
                self.elf.iter().find(|(symbol, _)| symbol == name).map(|&(_, value)| value)
            },
            read: &|path| self.read(path),
        })
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path.starts_with("locked") {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let file = self.files.iter().find(|(name, _)| name == path);
        file.map(|(_, bytes)| bytes.clone()).ok_or_else(|| ErrorKind::NotFound.into())
    }

    #[track_caller]
    pub fn script(&self) -> Script {
        self.load().unwrap()
    }

    #[track_caller]
    pub fn error(&self) -> Problem {
        self.load().map(|script| script.regions).unwrap_err()
    }

    /// The length of the region `R`.
    #[track_caller]
    pub fn length(&self) -> u64 {
        let script = self.script();
        script.regions[script.region_index("R").unwrap()].length
    }
}

/// A MEMORY command with the one region `R`.
pub fn memory(length: &str) -> String {
    format!("MEMORY {{ R : ORIGIN = 0x1000, LENGTH = {length} }}")
}

/// `before`, the region `R`, and `after`.
pub fn around(before: &str, length: &str, after: &str) -> Project {
    Project::new(format!("{before}\n{}\n{after}", memory(length)))
}

/// The text that an error marks.
pub fn marked(error: &Problem) -> &str {
    error.excerpt.as_ref().map_or("", |excerpt| &excerpt.text[excerpt.marked.clone()])
}

pub trait Shown {
    /// `FILE:LINE:COLUMN: MESSAGE`, or the message alone if it has no place.
    fn shown(&self) -> String;
}

impl Shown for Problem {
    fn shown(&self) -> String {
        let Some(at) = &self.excerpt else { return self.message.clone() };
        format!("{}:{}:{}: {}", at.path.display(), at.line, at.column, self.message)
    }
}
