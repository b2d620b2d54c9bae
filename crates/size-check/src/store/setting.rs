//! What every build of this run has in common: the variables, the tools and size-check itself.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use size_check_budget::stored::{Digest, FORMAT, Rooted, SettingParts};

use super::{inputs, noise};
use crate::system::files;
use crate::system::paths_in_text::absolute_paths;

const CHECKOUT: &str = "checkout";

/// A program counts if it has one of these names, as `arm-none-eabi-gcc-12` has `gcc`.
const TOOLS: &str = "gcc g++ cc c++ cpp clang clang++ ld lld as ar objcopy strip make gmake cmake \
    ninja meson rustc cargo rustup zig armclang armlink iccarm ilinkarm";

pub struct Setting {
    pub digest: Digest,
    pub parts: SettingParts,
    /// The checkout and the folders that variables name, the longest first. Stored paths start from
    /// these, so that they hold no variable's value.
    roots: Vec<(String, PathBuf)>,
    /// The folders of PATH.
    search_path: Vec<PathBuf>,
    /// Each tool, with its size and dates as they were.
    tools: Vec<(PathBuf, Option<Digest>)>,
}

impl Setting {
    pub(super) fn take(checkout: &Path, left_out: &[String]) -> Self {
        let top = checkout.to_string_lossy();
        let mut roots = vec![(CHECKOUT.to_owned(), checkout.to_owned())];
        let mut parts = BTreeMap::new();
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if noise::never_counts(&name) || left_out.contains(&name) {
                continue;
            }
            let text = value.to_string_lossy();
            let paths = absolute_paths(&text, &top).into_iter().map(|it| PathBuf::from(&text[it]));
            roots.extend(paths.enumerate().map(|(index, path)| (format!("{name}#{index}"), path)));
            if !noise::is_ci_noise(&name) {
                parts.insert(format!("${name}"), hash_of_variable(&name, checkout));
            }
        }
        roots.sort_by_cached_key(|(label, path)| {
            (std::cmp::Reverse(path.components().count()), label != CHECKOUT, label.clone())
        });

        let mut seen = HashSet::new();
        let search_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter(|folder| files::canonical(folder).is_ok_and(|it| seen.insert(it)))
            .collect();
        let mut tools = Vec::new();
        for (name, path) in search_path.iter().flat_map(|folder| tools_in(folder)) {
            // A compiler cache stands ahead of the compiler under the same name, so all count.
            let part = parts.entry(format!("`{name}`")).or_insert(Digest(0));
            *part = Digest::of(&(*part, inputs::contents_of_file(&path)));
            if let Some(libraries) = c_libraries(&name, &path) {
                let part = parts.entry(format!("the C library of `{name}`")).or_insert(Digest(0));
                *part = Digest::of(&(*part, libraries));
            }
            tools.push((path.clone(), inputs::seen_of_file(&path)));
        }
        // The version alone stays the same between releases, while what is measured may not.
        let program = env::current_exe().ok().and_then(|path| inputs::contents_of_file(&path));
        let own = (FORMAT, env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH, program);
        parts.insert("size-check itself".into(), Digest::of(&own));

        let hints = parts.iter().map(|(name, digest)| (name.clone(), digest.0 as u8));
        let digest = one_way(&Digest::of(&parts).0.to_le_bytes());
        Self { digest, parts: SettingParts(hints.collect()), roots, search_path, tools }
    }

    /// Whether a tool was replaced while this run went on.
    pub fn has_changed(&self) -> bool {
        self.tools.iter().any(|(path, seen)| inputs::seen_of_file(path) != *seen)
    }

    pub(super) fn differences(&self, other: &SettingParts) -> Vec<String> {
        let [own, other] = [&self.parts, other].map(|it| it.0.iter().collect::<HashSet<_>>());
        let mut names: Vec<_> = own.symmetric_difference(&other).map(|it| it.0.clone()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Where a build would find the programs that have one of these `names`.
    pub fn programs_among(&self, names: &HashSet<String>) -> Vec<PathBuf> {
        let entries = self.search_path.iter().filter_map(|folder| fs::read_dir(folder).ok());
        let is_named = |it: &fs::DirEntry| names.contains(&*it.file_name().to_string_lossy());
        let paths = entries.flatten().flatten().filter(is_named).map(|entry| entry.path());
        paths.filter(|path| path.is_file()).collect()
    }

    /// None for a path that is not UTF-8. `named` are the variables of CI that count for this build.
    pub(super) fn rooted(&self, path: &Path, named: &BTreeSet<String>) -> Option<Rooted> {
        let counts = |label: &str| {
            let name = label.rsplit_once('#').map_or(label, |(name, _)| name);
            !noise::is_ci_noise(name) || named.contains(name)
        };
        let mut below = self
            .roots
            .iter()
            .filter(|(label, root)| path.starts_with(root) && counts(label))
            .filter_map(|(label, root)| Some((Some(label.clone()), path.strip_prefix(root).ok()?)));
        let (label, rest) = below.next().unwrap_or((None, path));
        Some(Rooted(label, rest.to_str()?.to_owned()))
    }

    pub(super) fn path(&self, Rooted(label, rest): &Rooted) -> Option<PathBuf> {
        let Some(label) = label else { return Some(rest.into()) };
        let (_, root) = self.roots.iter().find(|(known, _)| known == label)?;
        Some(if rest.is_empty() { root.clone() } else { root.join(rest) })
    }

    pub(super) fn variable(&self, name: &str) -> Digest {
        let checkout = self.path(&Rooted(Some(CHECKOUT.into()), String::new()));
        hash_of_variable(name, &checkout.unwrap_or_default())
    }
}

/// A path into the checkout counts from its top, so that another clone has the same hash.
fn hash_of_variable(name: &str, checkout: &Path) -> Digest {
    let Some(value) = env::var_os(name) else { return Digest(0) };
    let value = match value.to_str() {
        Some(text) => text.replace(&*checkout.to_string_lossy(), "\0").into_bytes(),
        None => value.into_encoded_bytes(),
    };
    one_way(&[name.as_bytes(), b"=", &value].concat())
}

fn one_way(bytes: &[u8]) -> Digest {
    Digest::of(&hmac_sha256::Hash::hash(bytes))
}

/// The sizes of a cross GCC's `libc.a`. Distributions update it apart from the compiler, and only a
/// map would show that a link has used it.
fn c_libraries(name: &str, compiler: &Path) -> Option<[Option<u64>; 3]> {
    let target = name.trim_end_matches(".exe").strip_suffix("-gcc")?;
    let compiler = files::resolved(compiler);
    let prefix = compiler.parent()?.parent()?;
    Some(["", "lib", "lib/picolibc"].map(|folder| {
        Some(fs::metadata(prefix.join(folder).join(target).join("lib/libc.a")).ok()?.len())
    }))
}

/// By name.
fn tools_in(folder: &Path) -> BTreeMap<String, PathBuf> {
    let known: HashSet<_> = TOOLS.split(' ').collect();
    let is_tool = |name: &str| {
        let mut words = name.trim_end_matches(".exe").rsplit('-');
        let last = words.find(|word| !word.starts_with(|first: char| first.is_ascii_digit()));
        last.is_some_and(|word| known.contains(word.strip_prefix("ld.").map_or(word, |_| "ld")))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| is_tool(name)).map(|name| (name.clone(), folder.join(name))).collect()
}
