//! Checks that the base's ELF was made from the base's files.
//!
//! Redirecting paths cannot ensure that, since a build may work one out in any way. So the result is
//! checked: a source file that went into the ELF must have been read in the base's own tree. The ELF
//! names its sources in DWARF and in the symbol table, and access times show what was read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_elf::Elf;

use super::git::git;
use super::paths_in_text::absolute_paths;
use super::trees::{Trees, has_extension, is_source, objects_in, stem};
use crate::system::files::{self, resolved};

/// What the base's builds did. It is taken down before anything else reads their files.
pub struct Traces<'a> {
    trees: &'a Trees<'a>,
    /// None where the file system keeps no access times.
    read: Option<HashSet<&'a Path>>,
    /// The stems of the objects in the base's tree.
    own_objects: HashSet<String>,
    /// The absolute paths in the base's build files, each with its file.
    pub mentions: Vec<(&'a Path, PathBuf)>,
}

impl<'a> Traces<'a> {
    pub fn take(trees: &'a Trees<'a>) -> Self {
        let files = || trees.files.iter().map(PathBuf::as_path);
        let read = trees.records_reads.then(|| files().filter(|it| trees.was_read(it)).collect());
        let own_objects = objects_in(trees.worktree).map(|object| stem(&object)).collect();
        let mut traces = Self { trees, read, own_objects, mentions: Vec::new() };
        for file in files().filter(|file| is_build_file(file)) {
            if traces.was_read(file) != Some(false) {
                let text = fs::read_to_string(trees.worktree.join(file)).unwrap_or_default();
                let paths = absolute_paths(&text, &trees.checkout.to_string_lossy());
                let paths = paths.into_iter().map(|range| resolved(Path::new(&text[range])));
                traces.mentions.extend(paths.map(|path| (file, path)));
            }
        }
        traces
    }

    pub fn was_read(&self, file: &Path) -> Option<bool> {
        Some(self.read.as_ref()?.contains(file))
    }

    /// `shared_objects` are those that lie where both builds can reach them.
    pub fn check(&self, elf: &Elf, shared_objects: &[PathBuf]) -> Result<(), Problem> {
        let named = named_sources(elf);
        let doubt = (self.named_in_checkout(&named))
            .or_else(|| self.compiled_elsewhere(&named, shared_objects))
            .or_else(|| self.led_to_checkout())
            .or_else(|| self.compiled_nothing());
        let Some(doubt) = doubt else { return Ok(()) };
        Err(Problem::new(format!("the base may hold the code of your checkout: {doubt}")).help(
            "keep the build's sources and objects inside the repository, and name them by \
             relative paths; or compare with --baseline",
        ))
    }

    /// A compiler cache may give the base an object with the checkout's path in it, but it reads
    /// the base's copy of the source first.
    fn named_in_checkout(&self, named: &BTreeSet<PathBuf>) -> Option<String> {
        let trees = self.trees;
        let is_tracked = |file: &Path| {
            git(trees.checkout, &[&"ls-files", &"--error-unmatch", &"--", &file]).is_ok()
        };
        let is_foreign = |file: &&Path| match self.was_read(file) {
            _ if !trees.files.contains(*file) => is_tracked(file),
            Some(was_read) => !was_read,
            None => trees.is_changed(file) || (is_source(file) && !self.has_object(file)),
        };
        let in_checkout = named.iter().filter_map(|path| trees.in_checkout(path));
        let file = in_checkout.filter(is_foreign).find(|file| !self.is_prebuilt(file))?;
        Some(format!("its DWARF names your `{}`, and not the base's", file.display()))
    }

    /// For builds with no DWARF, or with its paths rewritten, in which only the names are left.
    fn compiled_elsewhere(&self, named: &BTreeSet<PathBuf>, shared: &[PathBuf]) -> Option<String> {
        let trees = self.trees;
        let mut by_stem: HashMap<_, Vec<&Path>> = HashMap::new();
        for path in named {
            by_stem.entry(stem(path)).or_default().push(path);
        }
        let shared: HashMap<_, _> = shared.iter().map(|object| (stem(object), object)).collect();
        let is_own = |file: &Path| {
            named.contains(&trees.worktree.join(file))
                || self.was_read(file).unwrap_or_else(|| self.has_object(file))
        };
        let sources = trees.files.iter().filter(|file| is_source(file));
        let (own, unused): (Vec<_>, Vec<_>) = sources.partition(|file| is_own(file));
        // Each board may have a `board.c`, of which a build compiles one.
        let own: HashSet<_> = own.iter().map(|file| stem(file)).collect();
        unused.iter().filter(|file| !own.contains(&stem(file))).find_map(|file| {
            let mut names = by_stem.get(&stem(file)).into_iter().flatten();
            let is_named = names.any(|name| name.ends_with(file) || file.ends_with(name));
            let object = shared.get(&stem(file));
            let is_suspect = match (is_named, object) {
                (true, Some(_)) => true,
                (false, None) => false,
                _ => trees.is_changed(file),
            };
            (is_suspect && !self.is_prebuilt(file)).then(|| match object {
                Some(object) => format!("both builds can reach `{}`", object.display()),
                None => format!("it names `{}`, and did not compile the base's", file.display()),
            })
        })
    }

    /// A header that has only macros leaves no name in the ELF.
    fn led_to_checkout(&self) -> Option<String> {
        self.mentions.iter().find_map(|(build_file, path)| {
            // The top alone is often no more than the folder that a container mounts it on.
            let folder = self.trees.in_checkout(path).filter(|it| it.parent().is_some())?;
            let mut below = self.trees.files.iter().filter(|file| file.starts_with(folder));
            below.find(|file| self.was_read(file) != Some(true) && self.trees.is_changed(file))?;
            Some(format!("its `{}` names `{}`", build_file.display(), path.display()))
        })
    }

    fn compiled_nothing(&self) -> Option<String> {
        let read = self.read.as_ref()?;
        let is_input = |file: &&Path| is_source(file) || is_binary(file);
        let has_sources = self.trees.files.iter().any(|file| is_source(file));
        (has_sources && !read.iter().any(is_input))
            .then(|| "its build read none of the base's source files".to_owned())
    }

    fn has_object(&self, source: &Path) -> bool {
        self.own_objects.contains(&stem(source))
    }

    /// Whether a library that the base has checked in was compiled from a file of this name.
    fn is_prebuilt(&self, source: &Path) -> bool {
        let name = source.file_name().unwrap_or_default().as_encoded_bytes();
        let binaries = self.trees.files.iter().filter(|file| is_binary(file));
        let used = binaries.filter(|file| self.was_read(file) != Some(false));
        used.filter_map(|file| files::map(&self.trees.worktree.join(file)).ok())
            .any(|bytes| memchr::memmem::find(&bytes, name).is_some())
    }
}

/// The files that `elf` was compiled from: resolved where it has their whole path.
pub fn named_sources(elf: &Elf) -> BTreeSet<PathBuf> {
    let info = elf.debug_info().unwrap_or_default();
    let units = info.units.iter().map(|unit| &unit.source);
    let paths = units.chain(info.definitions.iter().map(|definition| &definition.file)).flatten();
    let mut paths: BTreeSet<_> = paths.map(|path| PathBuf::from(&**path)).collect();
    paths.extend(elf.unit_names().map(|name| PathBuf::from(&*name)));
    paths.into_iter().map(|path| if path.is_absolute() { resolved(&path) } else { path }).collect()
}

fn is_binary(file: &Path) -> bool {
    has_extension(file, &["a", "lib", "o", "obj", "elf"])
}

fn is_build_file(file: &Path) -> bool {
    let names = ["makefile", "gnumakefile", "cmakelists", "sconstruct", "meson"];
    names.contains(&&*stem(file).to_lowercase())
        || has_extension(file, &["mk", "cmake", "ninja", "sh", "py", "toml", "ini"])
}
