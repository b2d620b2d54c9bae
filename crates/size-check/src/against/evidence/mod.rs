//! Finds what a build depended on beside its commit, so that the store can watch it.
//!
//! No system lets an ordinary process list what its children read. So this goes by what the build
//! has left (DWARF, the map, dependency files), and by what its commands and build files name: paths,
//! variables and programs. That finds too much rather than too little, and too much costs a build.

mod outside;
mod rust;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::provenance::{Named, is_build_file};
use super::saved::Watched;
use super::trees::{is_input, walk};
use crate::build::paths::has_extension;
use crate::git::git;
use crate::project::Loaded;
use crate::store::inputs::{self, Dependencies};
use crate::store::{CommitId, Store, is_ci_noise};
use crate::system::files::{self, resolved};
use crate::system::interrupt;
use crate::system::paths_in_text::{absolute_paths, with_variables};

/// Compilers and build tools read these by themselves, though no build file names them.
const READ_BY_TOOLS: &str = "CC CXX LD AS AR CFLAGS CXXFLAGS CPPFLAGS ASFLAGS LDFLAGS CPATH \
    C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH COMPILER_PATH GCC_EXEC_PREFIX VPATH MAKEFILES \
    MAKEFLAGS CMAKE_TOOLCHAIN_FILE RUSTFLAGS RUSTC_WRAPPER ZEPHYR_BASE PICO_SDK_PATH IDF_PATH";
/// These name where programs and caches are, of which the build uses a small part.
const SEARCH_PATHS: &[&str] =
    &["PATH", "LD_LIBRARY_PATH", "CARGO_HOME", "RUSTUP_HOME", "PWD", "OLDPWD", "_"];
/// Makefiles and scripts, which a build may reach by a name that it works out.
const INSTRUCTIONS: &[&str] =
    &["mak", "make", "gmk", "rules", "rsp", "bash", "bat", "cmd", "ps1", "pl", "rb", "lua"];
/// A longer file is data.
const LONGEST_INSTRUCTIONS: usize = 1 << 20;
const ASKING_FOR_TAGS: &[&str] = &["describe", "vergen", "git-version"];
const ASKING_FOR_BRANCH: &[&str] = &["--abbrev-ref", "symbolic-ref", "--show-current"];

/// Where and when a commit was built.
pub struct Scene {
    /// A worktree, or the checkout itself. Both are canonical.
    pub top: PathBuf,
    pub checkout: PathBuf,
    pub started: SystemTime,
    /// The folders in `top` that hold tools, and belong to no commit.
    pub installed: Vec<PathBuf>,
}

pub struct Evidence {
    scene: Scene,
    /// The files that the build is known to have read.
    used: BTreeSet<PathBuf>,
    /// The files and folders that it may have read.
    named: BTreeSet<PathBuf>,
    /// The words of its commands and build files.
    words: HashSet<String>,
    /// The commit's files that it read, and that are neither code nor build files by their names.
    others: Vec<PathBuf>,
    /// Each Cargo.lock, from the top of the tree.
    lock_files: Vec<PathBuf>,
    /// The names of the source files that it read, without their extensions.
    source_stems: HashSet<String>,
}

impl Evidence {
    pub fn new(scene: Scene) -> Self {
        let (used, named, words, others, lock_files, source_stems) = Default::default();
        Self { scene, used, named, words, others, lock_files, source_stems }
    }

    /// `read` has the commit's files that the build may have read, from the top of the tree.
    pub fn add_tree<'a>(&mut self, read: impl Iterator<Item = &'a PathBuf>, links: &[PathBuf]) {
        let top = self.scene.top.clone();
        for path in read.map(|file| top.join(file)) {
            if super::trees::is_source(&path) {
                self.source_stems.insert(super::trees::stem(&path));
            }
            let text = || files::read_text(&path).unwrap_or_default();
            let has_name = |name| path.ends_with(name);
            if is_build_file(&path)
                || has_extension(&path, INSTRUCTIONS)
                || ["build.rs", "CMakePresets.json"].into_iter().any(has_name)
            {
                self.add_instructions(&text(), path.parent().unwrap_or(&top));
            } else if has_extension(&path, &["rs"]) {
                rust::variables_in(&text()).for_each(|name| _ = self.words.insert(name.into()));
            } else if !is_input(&path) || has_extension(&path, &["inc"]) {
                self.others.push(path);
            }
        }
        self.named.extend(links.iter().map(|link| resolved(&top.join(link))));

        for (path, _) in walk(&top, &[".git"]) {
            let name = path.file_name().unwrap_or_default();
            if name == "Cargo.lock" {
                self.lock_files.extend(path.strip_prefix(&top).map(Path::to_owned));
            } else if name == ".ninja_deps"
                || name == "CMakeCache.txt"
                || has_extension(&path, &["d"])
            {
                self.add_listed(&files::read_text(&path).unwrap_or_default());
            }
        }
    }

    pub fn add_image(&mut self, loaded: &Loaded) {
        let config = loaded.config;
        let folder = resolved(config.build_dir.as_ref().unwrap_or(&config.folder));
        let words = config.build.iter().flat_map(|command| &command.value);
        for text in words.chain(config.env.iter().map(|(_, value)| value)) {
            self.add_instructions(text, &folder);
        }
        let scripts = loaded.ask_link(&[], |link, _| Ok(link.paths())).answer.unwrap_or_default();
        self.used.extend(scripts.iter().filter_map(|path| std::path::absolute(path).ok()));
        let in_dwarf = loaded.elf().map(|elf| Named::by(&elf).in_dwarf).unwrap_or_default();
        self.used.extend(in_dwarf.into_iter().filter(|path| path.is_absolute()));
        self.add_listed(&loaded.map_text().unwrap_or_default());
        // Cargo lists a program's sources beside it.
        let sources = loaded.elf_path.as_ref().map(|elf| elf.with_extension("d"));
        self.add_listed(&sources.and_then(|path| files::read_text(&path)).unwrap_or_default());
    }

    /// `text` is a build file or a word of a command, whose relative paths start from `folder`.
    fn add_instructions(&mut self, text: &str, folder: &Path) {
        let is_code = |line: &&str| !line.trim_start().starts_with('#') && !line.is_empty();
        for line in text.lines().filter(is_code) {
            let is_in_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
            let programs = line.split(|it| !is_in_name(it) && !"-+.".contains(it));
            for word in programs.chain(line.split(|it| !is_in_name(it))) {
                if !self.words.contains(word) {
                    self.words.insert(word.to_owned());
                }
            }
            if line.contains('/') {
                self.named.extend(self.scene.paths_in(&with_variables(line)));
                let words = line.split(|it: char| it.is_whitespace() || "\"'`;:,=()".contains(it));
                let upward = words.filter_map(|word| Some(&word[word.find("../")?..]));
                self.named.extend(upward.map(|path| resolved(&folder.join(path))));
            }
        }
    }

    /// Reads the scripts, and the text files that the build names, as in `include flags.inc`.
    fn follow_others(&mut self) {
        loop {
            let count = self.others.len();
            for path in std::mem::take(&mut self.others) {
                let Ok(bytes) = files::map(&path) else { continue };
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if !bytes.starts_with(b"#!") && !self.words.contains(&*name) {
                    self.others.push(path);
                } else if bytes.len() <= LONGEST_INSTRUCTIONS && !bytes.contains(&0) {
                    let folder = path.parent().unwrap_or(&path);
                    self.add_instructions(&String::from_utf8_lossy(&bytes), folder);
                }
            }
            if self.others.len() == count {
                return;
            }
        }
    }

    /// `text` is what a tool wrote of the files that it read.
    fn add_listed(&mut self, text: &str) {
        let from_path = |line: &'_ str| {
            let start = line[..line.find('/')?].rfind([' ', '\t']).map_or(0, |space| space + 1);
            Some(start)
        };
        let lines = text.split(['\n', '\r', '\0']);
        let lines: HashSet<_> = lines.filter_map(|it| Some(&it[from_path(it)?..])).collect();
        lines.into_iter().for_each(|line| self.used.extend(self.scene.paths_in(line)));
    }

    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.words.contains(*word))
    }

    /// Stores the list of what to watch. The error says why the builds must not be stored.
    pub fn watch(mut self, store: &Store, commit: &CommitId) -> Result<Watched, String> {
        self.follow_others();
        if interrupt::pending().is_some() {
            return Err("its build was interrupted".into());
        } else if store.setting.has_changed() {
            return Err("a compiler or a build tool changed while it was built".into());
        } else if self.scene.is_in_place() && self.mentions(ASKING_FOR_BRANCH) {
            return Err("its build asks git for the branch".into());
        }
        let by_tools: HashSet<_> = READ_BY_TOOLS.split(' ').collect();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            let is_read = self.words.contains(&*name) || by_tools.contains(&*name);
            if is_read && !SEARCH_PATHS.contains(&&*name) {
                self.add_instructions(&value, &self.scene.top.clone());
            }
        }
        self.used.extend(store.setting.programs_among(&self.words));

        let mut dependencies = Dependencies {
            contents: outside::to_watch(&self, &store.folder.path)?,
            presence: self.submodules(),
            variables: self.words.iter().filter(|it| is_ci_noise(it)).cloned().collect(),
        };
        if self.mentions(&["cargo", "rustc"]) {
            dependencies.contents.extend(rust::toolchains_and_settings(&self.scene)?);
            dependencies.contents.extend(rust::unlocked(&self.scene, &self.lock_files));
        }
        let inputs = store.keep_inputs(&inputs::take(&dependencies, &store.setting)?);
        let tags = self.mentions(ASKING_FOR_TAGS).then(|| store.tags_of(commit));
        Ok(Watched { commit: commit.clone(), inputs, tags })
    }

    /// A commit is built with the submodules that the user has set up, and without the others.
    fn submodules(&self) -> BTreeSet<PathBuf> {
        let (mut found, mut folders) = (BTreeSet::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let tree = self.scene.top.join(&folder);
            let is_parent = tree.join(".gitmodules").exists() && tree.join(".git").exists();
            let listed = is_parent.then(|| git(&tree, &[&"ls-files", &"--stage", &"-z"]).ok());
            let listed = listed.flatten().unwrap_or_default();
            let links = listed.split('\0').filter_map(|entry| entry.strip_prefix("160000 "));
            for (_, path) in links.filter_map(|link| link.split_once('\t')) {
                found.insert(self.scene.checkout.join(&folder).join(path).join(".git"));
                folders.push(folder.join(path));
            }
        }
        found
    }
}

impl Scene {
    fn is_in_place(&self) -> bool {
        self.top == self.checkout
    }

    /// Whether the file was written since the build began.
    pub fn has_written(&self, path: &Path) -> bool {
        files::date(path) >= Some(self.started)
    }

    fn paths_in(&self, text: &str) -> Vec<PathBuf> {
        let ranges = absolute_paths(text, &self.checkout.to_string_lossy());
        // What follows `https:` is no path.
        let paths = ranges.into_iter().map(|range| &text[range]);
        paths.filter(|path| !path.starts_with("//")).map(PathBuf::from).collect()
    }
}
