//! Finds scripts as the linkers do, and turns their bytes into text.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath, SourceFile};

use crate::{Link, Result, limits};

/// Lets the parser borrow one file while it reads the next.
pub(crate) type Store = typed_arena::Arena<SourceFile>;

pub(crate) struct Files<'a> {
    link: &'a Link<'a>,
    /// From SEARCH_DIR.
    script_dirs: Vec<PathBuf>,
    store: &'a Store,
    count: usize,
    /// How many input files were opened to see whether they are scripts.
    looked_at: usize,
    bytes: usize,
}

/// Where a script is looked for, besides the `-L` and SEARCH_DIR folders.
#[derive(Clone, Copy, Default)]
pub(crate) struct Search<'p> {
    pub first: Option<&'p Path>,
    pub skips_link_dir: bool,
    pub last: Option<&'p Path>,
}

impl<'a> Files<'a> {
    pub(crate) fn new(link: &'a Link<'a>, store: &'a Store) -> Self {
        Self { link, script_dirs: Vec::new(), store, count: 0, looked_at: 0, bytes: 0 }
    }

    pub(crate) fn add_search_dir(&mut self, dir: &str) -> Result<()> {
        let dir = self.link.link_dir.join(in_sysroot(dir).unwrap_or(dir));
        if !self.script_dirs.contains(&dir) {
            self.script_dirs.push(dir);
        }
        if self.script_dirs.len() > limits::SEARCH_DIRS {
            let limit = limits::SEARCH_DIRS;
            return Err(Problem::new(format!("SEARCH_DIR names over {limit} folders")));
        }
        Ok(())
    }

    /// Reads the first file of that name on the search path.
    pub(crate) fn open(&mut self, name: &Path, search: Search) -> Result<&'a SourceFile> {
        let (path, bytes) = self.find(name, search)?;
        self.count += 1;
        if self.count > limits::FILES {
            return Err(Problem::new(format!("the link reads over {} scripts", limits::FILES)));
        }
        refuse_binary(&path, &bytes, "a linker script")?;
        self.count_bytes(bytes.len()).map_err(|error| {
            Problem::new(format!("cannot read `{}`: {}", path.shown(), error.message))
        })?;
        Ok(self.store.alloc(SourceFile::new(&path, decode(&bytes))))
    }

    pub(crate) fn is_text(&mut self, name: &Path, search: Search) -> bool {
        self.looked_at += 1;
        let is_text = |(path, bytes): (PathBuf, Vec<u8>)| refuse_binary(&path, &bytes, "").is_ok();
        self.looked_at <= limits::FILES && self.find(name, search).is_ok_and(is_text)
    }

    /// Counts text that is read or repeated towards the limit on the total size.
    pub(crate) fn count_bytes(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > limits::TOTAL_BYTES {
            let limit = limits::TOTAL_BYTES >> 20;
            return Err(Problem::new(format!("the scripts expand to over {limit} MiB")));
        }
        Ok(())
    }

    fn find(&self, name: &Path, search: Search) -> Result<(PathBuf, Vec<u8>)> {
        let listed = self.link.search_dirs.iter().chain(&self.script_dirs).map(PathBuf::as_path);
        let folders = search
            .first
            .into_iter()
            .chain((!search.skips_link_dir).then_some(self.link.link_dir))
            .chain(listed)
            .chain(search.last)
            .take(if name.has_root() { 1 } else { usize::MAX });
        let mut tried = Vec::new();
        for folder in folders {
            let folder = if folder == Path::new(".") { Path::new("") } else { folder };
            if tried.contains(&folder) {
                continue;
            }
            let path = folder.join(name);
            match (self.link.read)(&path) {
                Ok(bytes) => return Ok((path, bytes)),
                Err(error) if error.kind() == ErrorKind::NotFound => tried.push(folder),
                Err(error) => {
                    return Err(Problem::new(format!("cannot read `{}`: {error}", path.shown())));
                }
            }
        }
        Err(not_found(name, &tried))
    }
}

/// The rest of a path that starts at the sysroot, which is empty unless the link names one.
pub(crate) fn in_sysroot(path: &str) -> Option<&str> {
    path.strip_prefix('=').or_else(|| path.strip_prefix("$SYSROOT"))
}

fn not_found(name: &Path, tried: &[&Path]) -> Problem {
    let message = format!("cannot find the linker script `{}`", name.shown());
    if name.has_root() {
        return Problem::new(message);
    }
    let folders: Vec<String> = tried
        .iter()
        .map(|folder| match folder.as_os_str().is_empty() {
            true => "the current folder".to_owned(),
            false => format!("`{}`", folder.shown()),
        })
        .collect();
    Problem::new(format!("{message}; looked in {}", folders.join(", ")))
        .help("name its folder with `-L DIR`, or with `search-dirs` in budgets.toml")
}

/// Bytes that are not UTF-8 are only ever met in comments, so replacing them loses nothing.
pub(crate) fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).into_owned()
}

pub(crate) fn refuse_binary(path: &Path, bytes: &[u8], wanted: &str) -> Result<()> {
    let path = path.shown();
    let found = match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Err(Problem::new(format!("`{path}` is UTF-16 text")).help("save it as UTF-8"));
        }
        [0x7f, b'E', b'L', b'F', ..] => "an ELF file",
        _ if bytes.starts_with(b"!<arch>\n") => "a library archive",
        _ if bytes[..bytes.len().min(1024)].contains(&0) => "a binary file or UTF-16 text",
        _ => return Ok(()),
    };
    Err(Problem::new(format!("`{path}` is {found}, not {wanted}")))
}
