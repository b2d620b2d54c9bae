//! The store's files, in one flat folder.
//!
//! There is no index and no lock. Each file is written whole under another name and then renamed,
//! and is checked when it is read. So runs may overlap or be killed, and two stores merge by copying.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use size_check_base::{Problem, ShowPath, Size};
use size_check_budget::Baseline;
use size_check_budget::config::Amount;
use size_check_budget::stored::{Digest, Sealed, Unusable};

use super::Miss;
use crate::system::files;
use crate::system::terminal::tell;

const PLACE_VARIABLE: &str = "SIZE_CHECK_STORE";
const BOUND_VARIABLE: &str = "SIZE_CHECK_STORE_MAX";
const DEFAULT_BOUND: Size = Size::mib(256);
const BASELINE: &str = "baseline";
/// What a file is called while it is written.
const UNFINISHED: &str = "unfinished";
const HOUR: Duration = Duration::from_secs(3600);

pub struct Folder {
    pub path: PathBuf,
    pub bound: Size,
    has_grown: Cell<bool>,
    has_failed: Cell<bool>,
}

pub struct StoredFile {
    pub name: String,
    pub size: Size,
    last_used: SystemTime,
}

impl Folder {
    /// None if the user has turned the store off.
    pub fn locate(git_folder: &Path) -> Result<Option<Self>, Problem> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let path = match variable(PLACE_VARIABLE) {
            Some(value) if value.eq_ignore_ascii_case("off") => return Ok(None),
            Some(value) => PathBuf::from(value),
            None => git_folder.join("size-check"),
        };
        let refuse = |cause: &str| Problem::new(format!("{BOUND_VARIABLE}: {cause}"));
        let bound = match variable(BOUND_VARIABLE).map(|it| it.to_string_lossy().parse()) {
            None => DEFAULT_BOUND,
            Some(Ok(Amount::Bytes(bound))) => bound,
            Some(Ok(Amount::Share { .. })) => return Err(refuse("give a size, such as 64M")),
            Some(Err(cause)) => return Err(refuse(&cause)),
        };
        let (has_grown, has_failed) = Default::default();
        Ok(Some(Self { path: files::resolved(&path), bound, has_grown, has_failed }))
    }

    pub fn get<T: Sealed>(&self, stem: &str) -> Result<T, Miss> {
        let name = format!("{stem}.{}", T::EXTENSION);
        T::open(&name, &self.read(&name)?).map_err(Miss::Unusable)
    }

    pub fn put<T: Sealed>(&self, stem: &str, item: &T) {
        let name = format!("{stem}.{}", T::EXTENSION);
        self.write(&name, &item.seal(&name));
    }

    /// For a file whose name follows from its contents.
    pub fn put_once<T: Sealed>(&self, stem: &str, item: &T) {
        let name = format!("{stem}.{}", T::EXTENSION);
        self.write_once(&name, &item.seal(&name));
    }

    /// A baseline is a file like any that `--save-baseline` writes. Its name is its checksum.
    pub fn baseline(&self, digest: Digest) -> Result<Baseline, Miss> {
        let bytes = self.read(&format!("{digest}.{BASELINE}"))?;
        let parsed = (Digest::of(&*bytes) == digest).then(|| Baseline::parse(&self.path, &bytes));
        parsed.and_then(Result::ok).ok_or(Miss::Unusable(Unusable::Damaged))
    }

    pub fn put_baseline(&self, bytes: &[u8]) {
        self.write_once(&format!("{}.{BASELINE}", Digest::of(bytes)), bytes);
    }

    /// Counts as a use of the file, which keeps it for longer.
    fn read(&self, name: &str) -> Result<Vec<u8>, Miss> {
        let path = self.path.join(name);
        let metadata = fs::symlink_metadata(&path).map_err(|_| Miss::Absent)?;
        if !metadata.is_file() || Size(metadata.len()) > self.bound.max(DEFAULT_BOUND) {
            return Err(Miss::Unusable(Unusable::Damaged));
        }
        if metadata.modified().is_ok_and(|date| is_older_than(date, HOUR)) {
            let file = File::options().append(true).open(&path);
            file.and_then(|file| file.set_modified(SystemTime::now())).ok();
        }
        fs::read(path).map_err(|_| Miss::Absent)
    }

    pub(super) fn write_once(&self, name: &str, bytes: &[u8]) {
        if self.read(name).ok().as_deref() != Some(bytes) {
            self.write(name, bytes);
        }
    }

    /// Nothing waits for the disk: a file that a power cut has damaged is a miss like any other.
    fn write(&self, name: &str, bytes: &[u8]) {
        let write = || -> std::io::Result<()> {
            fs::create_dir_all(&self.path)?;
            let (prefix, suffix) = (format!("{}-", &name[..16]), format!(".{UNFINISHED}"));
            let mut builder = tempfile::Builder::new();
            builder.prefix(&prefix).suffix(&suffix);
            let mut file = builder.make_in(&self.path, |path| File::create_new(path))?;
            std::io::Write::write_all(&mut file, bytes)?;
            file.persist(self.path.join(name)).map(drop).map_err(|failure| failure.error)
        };
        self.has_grown.set(true);
        if let Err(cause) = write()
            && !self.has_failed.replace(true)
        {
            tell(&format!("cannot write to the store `{}`: {cause}", self.path.shown()));
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    /// Only the store's own files: the user may have named a folder that has others.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| Self::extension_of(name).is_some()).collect()
    }

    /// None for a name that is not one of the store's.
    pub fn extension_of(name: &str) -> Option<&str> {
        const EXTENSIONS: &[&str] = &["build", "inputs", "setting", "step", BASELINE, UNFINISHED];
        let (stem, extension) = name.split_once('.')?;
        let is_ours = stem.get(..16)?.bytes().all(|byte| byte.is_ascii_hexdigit())
            && stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        (is_ours && EXTENSIONS.contains(&extension)).then_some(extension)
    }

    pub fn files(&self) -> Vec<StoredFile> {
        let describe = |name: String| {
            let metadata = fs::symlink_metadata(self.path.join(&name)).ok()?;
            let (size, last_used) = (Size(metadata.len()), metadata.modified().ok()?);
            metadata.is_file().then_some(StoredFile { name, size, last_used })
        };
        self.names().into_iter().filter_map(describe).collect()
    }

    pub fn clear(&self) -> Result<(), Problem> {
        self.files().iter().map(|file| self.path.join(&file.name)).try_for_each(|path| {
            let cannot = |cause| Problem::new(format!("cannot remove `{}`: {cause}", path.shown()));
            fs::remove_file(&path).map_err(cannot)
        })
    }

    /// Brings the folder within its bound, by removing what has gone unused for longest. Baselines
    /// are most of its size and `history` can do without them, so they go first, down to a half.
    pub fn prune(&self) {
        if !self.has_grown.replace(false) {
            return;
        }
        let remove = |file: &StoredFile| drop(fs::remove_file(self.path.join(&file.name)));
        let (unfinished, mut files): (Vec<_>, Vec<_>) =
            self.files().into_iter().partition(StoredFile::is_unfinished);
        // A younger one may belong to a run that is still going.
        unfinished.iter().filter(|it| is_older_than(it.last_used, HOUR)).for_each(remove);
        files.sort_by(|a, b| (a.last_used, &a.name).cmp(&(b.last_used, &b.name)));

        let mut total: Size = files.iter().map(|file| file.size).sum();
        let is_baseline = |file: &StoredFile| file.name.ends_with(BASELINE);
        let mut baselines: Size = files.iter().filter(|it| is_baseline(it)).map(|it| it.size).sum();
        files.retain(|file| {
            let goes = total > self.bound && baselines.0 > self.bound.0 / 2 && is_baseline(file);
            if goes {
                remove(file);
                (total, baselines) = (total - file.size, baselines - file.size);
            }
            !goes
        });
        // Every record needs one of these few files, so they go last.
        files.sort_by_key(|file| file.name.ends_with("inputs"));
        for file in &files {
            if total > self.bound {
                remove(file);
                total = total - file.size;
            }
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.prune();
    }
}

impl StoredFile {
    pub fn is_unfinished(&self) -> bool {
        self.name.ends_with(UNFINISHED)
    }
}

fn is_older_than(date: SystemTime, age: Duration) -> bool {
    date.elapsed().is_ok_and(|elapsed| elapsed > age)
}
