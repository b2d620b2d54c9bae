//! The base's files beside the user's: which differ, and which the base's build has read.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File, FileTimes};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::build::paths::has_extension;
use crate::system::files::date;

/// Both folders are canonical.
pub struct Trees<'a> {
    pub checkout: &'a Path,
    pub worktree: &'a Path,
    /// The base's regular files, from the top of its tree.
    pub files: BTreeSet<PathBuf>,
    /// Its symbolic links, likewise.
    pub links: Vec<PathBuf>,
    /// The names of its source files, without their extensions.
    source_stems: HashSet<String>,
    /// Not so on a file system that is mounted with `noatime`.
    pub records_reads: bool,
}

/// A date before any build.
fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(946_684_800)
}

impl<'a> Trees<'a> {
    pub fn new(checkout: &'a Path, worktree: &'a Path) -> Self {
        let (mut files, mut links) = (BTreeSet::new(), Vec::new());
        for (path, kind) in walk(worktree, &[".git"]) {
            let path = path.strip_prefix(worktree).unwrap_or(&path).to_owned();
            if kind.is_symlink() {
                links.push(path);
            } else {
                files.insert(path);
            }
        }
        let source_stems = files.iter().filter(|file| is_source(file)).map(|it| stem(it)).collect();
        Self { checkout, worktree, files, links, source_stems, records_reads: false }
    }

    /// Makes every file of the base as old as the oldest of the user's. Should the two builds share
    /// objects, make then leaves them alone. A later access time shows that a file was read.
    pub fn backdate(&mut self) -> io::Result<()> {
        let dates = self.files.iter().filter_map(|file| date(&self.checkout.join(file)));
        self.set_all_dates(dates.min().unwrap_or(long_ago()))
    }

    /// For a tree that has kept a target folder: cargo then builds all of the tree's own code again.
    pub fn touch(&mut self) -> io::Result<()> {
        self.set_all_dates(SystemTime::now())
    }

    fn set_all_dates(&mut self, date: SystemTime) -> io::Result<()> {
        let backdate = |file: &PathBuf| set_dates(&self.worktree.join(file), date);
        if let Some(probe) = self.files.iter().find(|file| self.has_contents(file)) {
            backdate(probe)?;
            fs::read(self.worktree.join(probe))?;
            self.records_reads = self.was_read(probe);
        }
        self.files.iter().try_for_each(backdate)
    }

    fn has_contents(&self, file: &Path) -> bool {
        fs::metadata(self.worktree.join(file)).is_ok_and(|it| it.len() > 0)
    }

    /// Reading an empty file leaves no trace, and a file that is gone was used by the build.
    pub fn was_read(&self, file: &Path) -> bool {
        let accessed = fs::metadata(self.worktree.join(file)).and_then(|it| it.accessed());
        accessed.is_ok_and(|time| time > long_ago()) || !self.has_contents(file)
    }

    /// Whether the user's copy differs from the base's. It reads both, and so leaves a trace.
    pub fn is_changed(&self, file: &Path) -> bool {
        fs::read(self.checkout.join(file)).ok() != fs::read(self.worktree.join(file)).ok()
    }

    /// `path` from the top of the user's checkout, if it lies there.
    pub fn in_checkout<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(self.checkout).ok().filter(|_| !path.starts_with(self.worktree))
    }

    /// Whether `object` is named after one of the base's source files.
    pub fn has_source_of(&self, object: &Path) -> bool {
        self.source_stems.contains(&stem(object))
    }
}

/// Makes a file older than anything that it is built from.
pub fn outdate(path: &Path) -> io::Result<()> {
    set_dates(path, long_ago())
}

fn set_dates(path: &Path, modified: SystemTime) -> io::Result<()> {
    let times = FileTimes::new().set_accessed(long_ago()).set_modified(modified);
    File::options().read(true).write(cfg!(windows)).open(path)?.set_times(times)
}

/// The files and links below `top`, but for those in caches, such as cargo's, and in `skipped`.
pub fn walk(top: &Path, skipped: &[&str]) -> Vec<(PathBuf, fs::FileType)> {
    let (mut found, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        if entries.iter().any(|entry| entry.file_name() == "CACHEDIR.TAG") {
            continue;
        }
        for entry in
            entries.iter().filter(|entry| !skipped.iter().any(|it| entry.file_name() == *it))
        {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                Ok(kind) => found.push((entry.path(), kind)),
                Err(_) => {}
            }
        }
    }
    found
}

/// The object files below `top`.
pub fn objects_in(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    const LARGE_AND_BARREN: &[&str] =
        &[".git", "include", "share", "node_modules", "site-packages", "__pycache__"];
    walk(top, LARGE_AND_BARREN)
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| has_extension(path, &["o", "obj"]))
}

/// Whether a compiler or an assembler is run on it, which is not so for a header.
pub fn is_source(path: &Path) -> bool {
    has_extension(path, &["c", "cc", "cpp", "cxx", "s", "asm", "rs"])
}

/// Whether a build compiles, includes or links it.
pub fn is_input(path: &Path) -> bool {
    is_source(path) || has_extension(path, &["h", "hh", "hpp", "inc", "ld", "x", "a", "o"])
}

/// What `uart.c`, `uart.o` and `uart.c.obj` have in common.
pub fn stem(path: &Path) -> String {
    let name = path.file_name().map(OsStr::to_string_lossy).unwrap_or_default();
    name.split('.').next().unwrap_or_default().to_owned()
}
