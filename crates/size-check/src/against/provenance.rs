//! Checks that the base's ELF was made from the base's files.
//!
//! Redirecting paths cannot ensure that, since a build may work one out in any way. So the result is
//! checked: a source file that went into the ELF must have been read in the base's own tree. The ELF
//! names its sources in DWARF and in the symbol table, and access times show what was read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath};
use size_check_elf::Elf;

use super::trees::{Trees, is_input, is_source, objects_in, stem};
use crate::build::paths::has_extension;
use crate::git::git;
use crate::system::files::{self, resolved};
use crate::system::paths_in_text::{absolute_paths, with_variables};

/// What the base's builds did. It is taken down before anything else reads their files.
pub struct Traces<'a> {
    trees: &'a Trees<'a>,
    /// None where the file system keeps no access times.
    read: Option<HashSet<&'a Path>>,
    /// The stems of the objects in the base's tree.
    own_objects: HashSet<String>,
    /// The absolute paths that the base's build files spell out, each with its file.
    mentions: Vec<(&'a Path, PathBuf)>,
    /// Those, and the ones that they make from variables, outside the user's checkout.
    pub folders_named: BTreeSet<PathBuf>,
}

impl<'a> Traces<'a> {
    pub fn take(trees: &'a Trees<'a>) -> Self {
        let files = || trees.files.iter().map(PathBuf::as_path);
        let read = trees.records_reads.then(|| files().filter(|it| trees.was_read(it)).collect());
        let own_objects = objects_in(trees.worktree).map(|object| stem(&object)).collect();
        let mut traces =
            Self { trees, read, own_objects, mentions: Vec::new(), folders_named: BTreeSet::new() };
        for file in files().filter(|file| is_build_file(file)) {
            if traces.was_read(file) != Some(false) {
                let text = fs::read_to_string(trees.worktree.join(file)).unwrap_or_default();
                traces.mentions.extend(paths_in(&text, trees).map(|path| (file, path)));
                let made = paths_in(&with_variables(&text), trees);
                traces.folders_named.extend(made.filter(|it| trees.in_checkout(it).is_none()));
            }
        }
        traces
    }

    /// The folders of the checkout that the build files spell out.
    pub fn folders_in_checkout(&self) -> impl Iterator<Item = &PathBuf> {
        self.mentions.iter().map(|(_, path)| path).filter(|it| self.trees.in_checkout(it).is_some())
    }

    pub fn was_read(&self, file: &Path) -> Option<bool> {
        Some(self.read.as_ref()?.contains(file))
    }

    /// `shared_objects` are those that lie where both builds can reach them.
    pub fn check(&self, elf: &Elf, shared_objects: &[PathBuf]) -> Result<(), Problem> {
        let named = Named::by(elf);
        let doubt = (self.named_in_checkout(&named.in_dwarf))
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
    /// the base's copy of the source first, and puts the object into the base's tree.
    fn named_in_checkout(&self, named: &BTreeSet<PathBuf>) -> Option<String> {
        let trees = self.trees;
        let is_tracked = |file: &Path| {
            git(trees.checkout, &[&"ls-files", &"--error-unmatch", &"--", &file]).is_ok()
        };
        let is_foreign = |file: &&Path| match self.was_read(file) {
            _ if !trees.files.contains(*file) => is_tracked(file),
            _ if is_source(file) && !self.has_object(file) => true,
            Some(was_read) => !was_read,
            None => trees.is_changed(file),
        };
        let in_checkout = named.iter().filter_map(|path| trees.in_checkout(path));
        let file = in_checkout.filter(is_foreign).find(|file| !self.is_prebuilt(file))?;
        Some(format!("its DWARF names your `{}`, and not the base's", file.shown()))
    }

    /// For builds with no DWARF, or with its paths rewritten, in which only the names are left.
    fn compiled_elsewhere(&self, named: &Named, shared: &[PathBuf]) -> Option<String> {
        let trees = self.trees;
        let shared: HashMap<_, _> = shared.iter().map(|object| (stem(object), object)).collect();
        let is_own = |file: &Path| {
            let was_read =
                || self.was_read(file) == Some(true) && !shared.contains_key(&stem(file));
            named.in_dwarf.contains(&trees.worktree.join(file))
                || self.has_object(file)
                || was_read()
        };
        let sources = trees.files.iter().filter(|file| is_source(file));
        let (own, unused): (Vec<_>, Vec<_>) = sources.partition(|file| is_own(file));
        // Each board may have a `board.c`, of which a build compiles one.
        let own: HashSet<_> = own.iter().map(|file| stem(file)).collect();
        unused.iter().filter(|file| !own.contains(&stem(file))).find_map(|file| {
            let object = shared.get(&stem(file));
            let is_suspect = match (named.has(file), object) {
                (Likeness::None, None) => false,
                (Likeness::Path, _) | (Likeness::Name, Some(_)) => true,
                _ => trees.is_changed(file),
            };
            (is_suspect && !self.is_prebuilt(file)).then(|| match object {
                Some(object) => format!("both builds can reach `{}`", object.shown()),
                None => {
                    format!("it seems to hold `{}`, and did not compile the base's", file.shown())
                }
            })
        })
    }

    /// A header that has only macros leaves no name in the ELF.
    fn led_to_checkout(&self) -> Option<String> {
        self.mentions.iter().find_map(|(build_file, path)| {
            // The top alone is often no more than the folder that a container mounts it on.
            let folder = self.trees.in_checkout(path).filter(|it| it.parent().is_some())?;
            let mut below =
                self.trees.files.iter().filter(|it| it.starts_with(folder) && is_input(it));
            below.find(|file| self.was_read(file) != Some(true) && self.trees.is_changed(file))?;
            Some(format!("its `{}` names `{}`", build_file.shown(), path.shown()))
        })
    }

    fn compiled_nothing(&self) -> Option<String> {
        let read = self.read.as_ref()?;
        let is_code = |file: &&Path| is_source(file) || is_binary(file);
        let has_sources = self.trees.files.iter().any(|file| is_source(file));
        (has_sources && !read.iter().any(is_code))
            .then(|| "its build read none of the base's source files".to_owned())
    }

    pub fn has_object(&self, source: &Path) -> bool {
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

/// The files that an ELF was compiled from.
pub struct Named {
    /// Resolved where they are absolute.
    pub in_dwarf: BTreeSet<PathBuf>,
    /// By file name: its paths in DWARF. There are none if only the symbol table has it.
    pub by_name: HashMap<OsString, Vec<PathBuf>>,
}

/// How much of a file's path an ELF has.
enum Likeness {
    None,
    Name,
    Path,
}

impl Named {
    pub fn by(elf: &Elf) -> Self {
        let no_info = Default::default();
        let info = elf.debug_info().unwrap_or(&no_info);
        let units = info.units.iter().map(|unit| &unit.source);
        let paths =
            units.chain(info.definitions.iter().map(|definition| &definition.file)).flatten();
        let paths: BTreeSet<_> = paths.map(|path| Path::new(&**path)).collect();
        let in_dwarf: BTreeSet<_> = paths
            .into_iter()
            .map(|it| if it.is_absolute() { resolved(it) } else { it.into() })
            .collect();
        let name = |path: &Path| path.file_name().unwrap_or_default().to_owned();
        let mut by_name: HashMap<_, _> =
            elf.unit_names().map(|it| (name(Path::new(&*it)), Vec::new())).collect();
        in_dwarf.iter().for_each(|path| by_name.entry(name(path)).or_default().push(path.clone()));
        Self { in_dwarf, by_name }
    }

    /// `-ffile-prefix-map` leaves a path that is relative, or that leads nowhere.
    fn has(&self, file: &Path) -> Likeness {
        match file.file_name().and_then(|name| self.by_name.get(name)) {
            Some(paths) if paths.iter().any(|path| file.ends_with(path)) => Likeness::Path,
            Some(paths) if paths.is_empty() => Likeness::Name,
            Some(paths) if paths.iter().any(|it| it.ends_with(file) && !it.exists()) => {
                Likeness::Name
            }
            _ => Likeness::None,
        }
    }
}

pub fn paths_in(text: &str, trees: &Trees) -> impl Iterator<Item = PathBuf> + use<> {
    let ranges = absolute_paths(text, &trees.checkout.to_string_lossy());
    let paths: BTreeSet<_> = ranges.into_iter().map(|range| PathBuf::from(&text[range])).collect();
    paths.into_iter().map(|path| resolved(&path))
}

fn is_binary(file: &Path) -> bool {
    has_extension(file, &["a", "lib", "o", "obj", "elf"])
}

pub fn is_build_file(file: &Path) -> bool {
    let names = ["makefile", "gnumakefile", "cmakelists", "sconstruct", "meson"];
    names.contains(&&*stem(file).to_lowercase())
        || has_extension(file, &["mk", "cmake", "ninja", "sh", "py", "toml", "ini"])
}
