//! Takes down the files that a build depended on beside its commit, and checks them later.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use size_check_base::ShowPath;
use size_check_budget::stored::{Digest, Input, Inputs, Stamp};

use super::Setting;
use crate::system::files;

/// A folder with more would take too long to check.
const MOST_FILES: usize = 100_000;

#[derive(Default)]
pub struct Dependencies {
    /// Files and folders. One that does not exist must stay away.
    pub contents: BTreeSet<PathBuf>,
    /// For these, it matters only whether they exist.
    pub presence: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
}

/// The error says why they cannot be watched.
pub fn take(dependencies: &Dependencies, setting: &Setting) -> Result<Inputs, String> {
    let cannot = |path: &Path| format!("`{}` cannot be watched for changes", path.shown());
    let rooted =
        |path: &Path| setting.rooted(path, &dependencies.variables).ok_or_else(|| cannot(path));
    let mut inputs = Vec::new();
    for path in &dependencies.contents {
        inputs.push(match path.exists() {
            true => Input::Contents(rooted(path)?, stamp(path).ok_or_else(|| cannot(path))?),
            false => Input::Exists(rooted(path)?, false),
        });
    }
    for path in &dependencies.presence {
        inputs.push(Input::Exists(rooted(path)?, path.exists()));
    }
    let variables = dependencies.variables.iter();
    inputs.extend(variables.map(|name| Input::Variable(name.clone(), setting.variable(name))));
    Ok(Inputs(inputs))
}

/// The error names the first one that has changed.
pub(super) fn check(inputs: &Inputs, setting: &Setting) -> Result<(), String> {
    inputs.0.iter().try_for_each(|input| {
        let (rooted, holds): (_, &dyn Fn(&Path) -> bool) = match input {
            Input::Variable(name, hash) if setting.variable(name) == *hash => return Ok(()),
            Input::Variable(name, _) => return Err(format!("${name}")),
            Input::Exists(rooted, existed) => (rooted, &|path| path.exists() == *existed),
            Input::Contents(rooted, stamp) => (rooted, &|path| is_unchanged(path, stamp)),
        };
        match setting.path(rooted) {
            Some(path) if holds(&path) => Ok(()),
            Some(path) => Err(format!("`{}`", path.shown())),
            None => Err("the environment".into()),
        }
    })
}

/// The files in and below a folder, sorted, less those of git and of caches. None if too many.
pub fn files_below(top: &Path) -> Option<Vec<PathBuf>> {
    let (mut found, mut folders, mut linked) = (Vec::new(), vec![top.to_owned()], BTreeSet::new());
    while let Some(folder) = folders.pop() {
        if folder.join("CACHEDIR.TAG").exists() {
            continue;
        }
        for entry in fs::read_dir(folder).ok()?.flatten() {
            let (path, kind) = (entry.path(), entry.file_type().ok()?);
            if path.ends_with(".git") || path.ends_with("__pycache__") {
                continue;
            } else if kind.is_file() || (kind.is_symlink() && path.is_file()) {
                found.push(path);
            } else if kind.is_dir() || (path.is_dir() && linked.insert(files::resolved(&path))) {
                folders.push(path);
            }
        }
        if found.len() > MOST_FILES {
            return None;
        }
    }
    found.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Some(found)
}

fn stamp(path: &Path) -> Option<Stamp> {
    let (files, seen) = survey(path)?;
    Some(Stamp { seen, contents: contents(path, &files, seen) })
}

/// On another machine all dates differ, and the contents decide.
fn is_unchanged(path: &Path, stamp: &Stamp) -> bool {
    survey(path).is_some_and(|(files, seen)| {
        seen == stamp.seen || contents(path, &files, seen) == stamp.contents
    })
}

/// The files that `path` stands for, and the digest of their names, sizes and dates.
fn survey(path: &Path) -> Option<(Vec<PathBuf>, Digest)> {
    let files = if path.is_dir() { files_below(path)? } else { vec![path.to_owned()] };
    let seen: Vec<_> = files.iter().map(|file| (file.as_os_str(), seen_of_file(file))).collect();
    let seen = Digest::of(&seen);
    Some((files, seen))
}

/// `history` asks for the same toolchain after every commit.
fn contents(top: &Path, files: &[PathBuf], seen: Digest) -> Digest {
    static KNOWN: LazyLock<Mutex<HashMap<Digest, Digest>>> = LazyLock::new(Mutex::default);
    let read = || {
        let each = files.iter().map(|file| (file.strip_prefix(top).ok(), contents_of_file(file)));
        Digest::of(&each.collect::<Vec<_>>())
    };
    *KNOWN.lock().expect("no holder panics").entry(seen).or_insert_with(read)
}

pub(super) fn seen_of_file(path: &Path) -> Option<Digest> {
    let metadata = fs::metadata(path).ok()?;
    Some(Digest::of(&(metadata.len(), metadata.modified().ok(), identity(&metadata))))
}

/// These change also where a copy keeps its source's date.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> (u64, i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> Option<std::time::SystemTime> {
    metadata.created().ok()
}

/// A large program is known by its size and its two ends, which hold its build id and the size of
/// each of its sections. Reading every compiler on a machine would take seconds.
pub(super) fn contents_of_file(path: &Path) -> Option<Digest> {
    const END: usize = 4096;
    let bytes = files::map(path).ok()?;
    let is_program = match bytes[..] {
        // The type of an ELF tells a program from an object.
        [0x7f, b'E', b'L', b'F', ..] => matches!(bytes.get(16..18), Some([2 | 3, 0])),
        [b'M', b'Z', ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => true,
        _ => false,
    };
    Some(match is_program && bytes.len() > 4 * END {
        true => Digest::of(&(bytes.len(), &bytes[..END], &bytes[bytes.len() - END..])),
        false => Digest::of(&bytes[..]),
    })
}
