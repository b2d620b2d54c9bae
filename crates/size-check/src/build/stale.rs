//! Notices an `elf` that the build no longer makes, as after a makefile's output is renamed.
//!
//! It only reads files: even a dry run of make can change them. An ELF that this run wrote is never
//! stale. An old date proves nothing either, since a tool that goes by content leaves a current ELF
//! older than its sources. So there must be a newer, different link of the same program, and one of:
//!
//! - Cargo's messages, the generated rules or an edited recipe name that link, and not this ELF.
//! - A makefile was edited, and make did not link this ELF again after one of its sources changed.
//!
//! The one case that needs no other link is `make app.elf` with no rule for that goal.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_elf::Elf;

use super::cargo::CargoBuild;
use super::paths;
use super::paths::has_extension;
use super::recipe::Recipe;
use super::survey::{self, ask_elf};
use crate::system::files::{self, date};

/// Keeps the search for other files to a few milliseconds.
const MOST_FILES: usize = 10_000;

/// One image's build often links the ELF of the next image too.
static FIRST_BUILD_STARTED: OnceLock<SystemTime> = OnceLock::new();

pub struct Watch<'a> {
    config: &'a ImageConfig,
    date_before: Option<SystemTime>,
}

impl<'a> Watch<'a> {
    pub fn before_build(config: &'a ImageConfig) -> Self {
        FIRST_BUILD_STARTED.get_or_init(SystemTime::now);
        Self { config, date_before: config.elf.as_ref().and_then(|elf| date(&elf.value)) }
    }

    pub fn refuse_leftover(self, cargo: Option<&CargoBuild>) -> Result<(), Problem> {
        let Some(elf) = &self.config.elf else { return Ok(()) };
        let (path, now) = (&elf.value, date(&elf.value));
        let is_written = now != self.date_before || now.as_ref() >= FIRST_BUILD_STARTED.get();
        if is_written || self.config.build.is_empty() {
            return Ok(());
        }
        let near = survey::walk(&[paths::folder(path), super::folder(self.config)]);
        let near: Vec<_> = near.take(MOST_FILES).collect();
        let recipe = Recipe::read(self.config, path, &near);
        let cause = match successor(path, self.config, cargo, &recipe, &near) {
            Some(successor) => format!("today's makes `{}` instead", successor.shown()),
            None if recipe.is_goal_without_rule(path) => "make has no rule for it".into(),
            None => return Ok(()),
        };
        let message = format!("`{}` is left from an earlier build: {cause}", path.shown());
        let help = "set `elf` to the file that the build makes, or add the command that makes this one to `build`";
        Err(Problem::new(message).at(elf.excerpt()).help(help))
    }
}

/// The file that the build now makes in place of the ELF at `path`.
fn successor(
    path: &Path,
    config: &ImageConfig,
    cargo: Option<&CargoBuild>,
    recipe: &Recipe,
    near: &[PathBuf],
) -> Option<PathBuf> {
    let bytes = files::map(path).ok()?;
    let elf = Elf::parse(&bytes).ok()?;
    let is_copy = |it: &PathBuf| ask_elf(it, |it| contents(it).eq(contents(&elf))) == Some(true);
    let by_cargo: Vec<_> = cargo.into_iter().flat_map(CargoBuild::programs).collect();
    if by_cargo.iter().any(is_copy) {
        return None;
    }
    // Cargo lists every program, also those that were up to date.
    if config.build.len() == 1 && cargo.is_some() {
        let namesake_first = |it: &PathBuf| (it.file_name() != path.file_name(), it.clone());
        return by_cargo.into_iter().min_by_key(namesake_first);
    }

    let is_newer = |other: &PathBuf| date(other) > date(path);
    let is_relative = |it: &&PathBuf| ask_elf(it, |it| is_same_program(&elf, it)) == Some(true);
    let others =
        || near.iter().filter(|it| survey::may_be_elf(it) || it.extension() == path.extension());
    let newer: Vec<_> = others().filter(|it| is_newer(it)).filter(is_relative).collect();
    // A step may keep the ELF as it is when it would write the same bytes again.
    if newer.is_empty() || newer.iter().copied().any(is_copy) {
        return None;
    }
    if recipe.has_dropped(path) {
        let named = others().filter(|it| by_cargo.contains(it) || recipe.names(it));
        let named: Vec<_> = named.filter(is_relative).collect();
        // If the build names an older link, a step that is not understood may derive ours from it.
        if let Some(first) = named.first().filter(|_| named.iter().copied().all(is_newer)) {
            return Some(first.to_path_buf());
        }
    }
    let changed = recipe.has_newer_makefile.then(|| source_change(&elf, path, near))??;
    newer.into_iter().find(|other| date(other) >= Some(changed)).cloned()
}

/// When a source of `elf` changed, if one did after the link. The symbol table has only the name of
/// each source, so every file of that name, and every object named after it, must be newer.
fn source_change(elf: &Elf, path: &Path, near: &[PathBuf]) -> Option<SystemTime> {
    let sources: HashSet<_> = elf.unit_names().collect();
    let changes = sources.into_iter().filter_map(|source| {
        let source = Path::new(&*source);
        let (name, stem) = (source.file_name()?, source.file_stem()?);
        let changed = near.iter().filter(|it| it.ends_with(name)).map(|it| date(it)).min()??;
        let mut objects = near.iter().filter(|it| {
            it.file_stem().is_some_and(|it| it == name || it == stem)
                && has_extension(it, &["o", "obj"])
        });
        (Some(changed) > date(path) && objects.all(|it| date(it) > date(path))).then_some(changed)
    });
    changes.min()
}

/// Whether `other` defines at least half of the symbols of `elf`.
fn is_same_program(elf: &Elf, other: &Elf) -> bool {
    let [own, theirs] = [elf, other]
        .map(|it| it.symbols().map(|symbol| symbol.name().to_string()).collect::<HashSet<_>>());
    elf.architecture == other.architecture && own.intersection(&theirs).count() * 2 >= own.len()
}

fn contents<'a>(elf: &'a Elf) -> impl Iterator<Item = impl PartialEq + use<'a>> {
    elf.sections.iter().filter(|it| it.allocated).map(|it| (it.run, it.contents))
}
