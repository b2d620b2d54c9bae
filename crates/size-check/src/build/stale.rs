//! Notices an `elf` that the build no longer makes, as after a makefile's output is renamed.
//!
//! A date alone proves nothing: a tool that goes by content leaves a current ELF older than its
//! sources. So the ELF is refused only if the build's own account of its work names a newer,
//! different link of the same program, and nowhere names this one. A build that gives no account,
//! such as a script that computes its names, is believed. The other evidence is make's having no
//! rule for the ELF that it is asked to make.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use size_check_base::Problem;
use size_check_budget::config::ImageConfig;
use size_check_elf::Elf;

use crate::build::cargo::CargoBuild;
use crate::commands::init::Rehearsal;
use crate::system::files;

/// Keeps the search for other ELFs to a few milliseconds.
const MOST_ENTRIES: usize = 10_000;

/// To be called after the build of `config` has run.
pub fn refuse_leftover(config: &ImageConfig, cargo: Option<&CargoBuild>) -> Result<(), Problem> {
    let Some(elf) = config.elf.as_ref().filter(|_| !config.build.is_empty()) else { return Ok(()) };
    let folder = files::or_here(config.build_dir.as_ref().unwrap_or(&config.folder));
    let near = files_near(&elf.value, folder);
    let cause = match successor(&elf.value, config, cargo, folder, &near) {
        Some(successor) => format!("today's makes `{}` instead", successor.display()),
        None if is_goal_without_rule(&elf.value, config, folder, &near) => {
            "make has no rule for it".into()
        }
        None => return Ok(()),
    };
    let message = format!("`{}` is left from an earlier build: {cause}", elf.value.display());
    let help = "set `elf` to the file that the build makes, or add the command that makes this one to `build`";
    Err(Problem::new(message).at(elf.excerpt()).help(help))
}

/// `make app.elf` succeeds as long as the file exists, and then builds nothing at all.
fn is_goal_without_rule(elf: &Path, config: &ImageConfig, folder: &Path, near: &[PathBuf]) -> bool {
    let [step] = &config.build[..] else { return false };
    let is_makefile = |path: &&PathBuf| {
        let name = path.to_string_lossy().to_lowercase();
        name.ends_with("makefile") || name.ends_with(".mk")
    };
    let Some(goal) = step.value.iter().find(|word| names(word, elf)) else { return false };
    near.iter().filter(is_makefile).any(|makefile| date(makefile) > date(elf))
        && Rehearsal::of(&[], &step.value, &folder.to_string_lossy(), &config.env)
            .is_some_and(|make| make.has_no_rule_for(goal))
}

fn successor(
    path: &Path,
    config: &ImageConfig,
    cargo: Option<&CargoBuild>,
    folder: &Path,
    near: &[PathBuf],
) -> Option<PathBuf> {
    let bytes = files::map(path).ok()?;
    let elf = Elf::parse(&bytes).ok()?;
    let is_copy = |other: &PathBuf| holds(other, |other| contents(other).eq(contents(&elf)));
    let by_cargo: Vec<_> = cargo.into_iter().flat_map(CargoBuild::programs).collect();
    if by_cargo.iter().any(is_copy) {
        return None;
    }
    // Cargo lists every program, also those that were up to date.
    if config.build.len() == 1 && cargo.is_some() {
        return by_cargo
            .into_iter()
            .min_by_key(|it| (it.file_name() != path.file_name(), it.clone()));
    }

    let is_newer = |other: &PathBuf| date(other) > date(path);
    let mut others = near.to_vec();
    let is_relative = |other: &PathBuf| holds(other, |other| is_same_program(&elf, other));
    others.iter().find(|other| is_newer(other) && is_relative(other))?;

    let mut account = account(config, folder, path, &others)?;
    account.extend(by_cargo.iter().map(|program| format!("\n{}", program.display())));
    if names(&account, path) {
        return None;
    }
    others.retain(|other| names(&account, other) && is_relative(other));
    // A step that is not understood may derive the ELF from one of these. Then it is later than
    // that one, or a copy that was kept because nothing changed.
    let is_outdated = others.iter().all(|other| is_newer(other) && !is_copy(other));
    others.into_iter().next().filter(|_| is_outdated)
}

/// The files that may be ELFs or makefiles, the nearest to `elf` first.
fn files_near(elf: &Path, build_folder: &Path) -> Vec<PathBuf> {
    let own_folder = files::or_here(elf.parent().unwrap_or(elf));
    let mut folders = VecDeque::from([own_folder.to_owned(), build_folder.to_owned()]);
    let (mut found, mut seen, mut left) = (Vec::new(), HashSet::new(), MOST_ENTRIES);
    while let Some(folder) = folders.pop_front().filter(|_| left > 0) {
        if !seen.insert(fs::canonicalize(&folder).ok()) {
            continue;
        }
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(left) {
            left -= 1;
            let path = folder.strip_prefix(".").unwrap_or(&folder).join(entry.file_name());
            let is_wanted = path.extension() == elf.extension()
                || path
                    .extension()
                    .is_none_or(|it| ["elf", "axf", "out", "mk"].iter().any(|known| it == *known));
            match entry.file_type() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                Ok(kind) if kind.is_dir() => folders.push_back(path),
                Ok(kind) if kind.is_file() && is_wanted => found.push(path),
                _ => {}
            }
        }
    }
    found
}

/// The text in which the build names its outputs. None if make cannot give its part.
fn account(config: &ImageConfig, folder: &Path, elf: &Path, others: &[PathBuf]) -> Option<String> {
    let read = |path: PathBuf| {
        let bytes = files::map(&path).ok().filter(|bytes| !bytes.starts_with(b"\x7fELF"));
        bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
    };
    let elfs = others.iter().filter(|other| holds(other, |_| true)).map(PathBuf::as_path);
    let elfs: Vec<_> = elfs.chain([elf]).map(|path| path.to_string_lossy().into_owned()).collect();
    let mut texts = Vec::new();
    for words in config.build.iter().map(|step| &step.value) {
        match Rehearsal::of(&elfs, words, &folder.to_string_lossy(), &config.env) {
            Some(make) => texts.push(make.has_succeeded.then(|| make.commands())?),
            None => {
                texts.extend(words.iter().flat_map(|word| [word.clone(), read(folder.join(word))]))
            }
        }
    }
    // CMake and Meson write their rules into the build folder, whatever command starts them.
    for above in elf.ancestors().skip(1) {
        texts.push(read(above.join("build.ninja")));
        let targets = read(above.join("CMakeFiles/TargetDirectories.txt"));
        texts.extend(targets.lines().map(|target| read(Path::new(target).join("build.make"))));
    }
    Some(texts.join("\n"))
}

/// Whether a word of `text` can be a path to `file`, from whichever folder.
fn names(text: &str, file: &Path) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
    [std::path::absolute(file), fs::canonicalize(file)].iter().flatten().any(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        text.match_indices(&*name).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            let ahead = before.trim_end_matches(|c| is_in_name(c) || c == '/');
            let folder = before[ahead.len()..].trim_start_matches("-o");
            let is_whole = !after.starts_with(is_in_name) && !folder.ends_with(is_in_name);
            // Only what follows a variable or a `..` is known.
            let known =
                if ahead.ends_with('$') { folder.trim_start_matches(is_in_name) } else { folder };
            let known = known.rsplit("./").next().unwrap_or(known).replace("//", "/");
            let resolves =
                || fs::canonicalize(format!("{folder}{name}")).is_ok_and(|it| it == *file);
            let file = file.to_string_lossy().replace('\\', "/");
            is_whole
                && (file.ends_with(&format!("{known}{name}"))
                    || (folder.starts_with('/') && resolves()))
        })
    })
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

fn holds(path: &Path, test: impl FnOnce(&Elf) -> bool) -> bool {
    files::map(path).is_ok_and(|bytes| Elf::parse(&bytes).is_ok_and(|elf| test(&elf)))
}

fn date(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}
