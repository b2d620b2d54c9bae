//! Notices where the base's build wrote over the user's build, and sees that it is not used.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use size_check_base::{Problem, ShowPath};

use super::provenance::Traces;
use super::trees::{Trees, is_source, objects_in, outdate, stem};
use crate::build::paths::has_extension;
use crate::system::files::date;

/// The user's ELF files and all that is named after them, such as maps and flat binaries.
pub struct Outputs {
    files: Vec<(PathBuf, Option<SystemTime>)>,
    start: SystemTime,
}

impl Outputs {
    pub fn before_the_base(elf_paths: &[PathBuf], start: SystemTime) -> Self {
        let named_after = |elf: &PathBuf| {
            let beside = elf.parent().and_then(|folder| fs::read_dir(folder).ok());
            let beside = beside.into_iter().flatten().flatten().map(|entry| entry.path());
            let is_product =
                |path: &PathBuf| path == elf || has_extension(path, &["map", "bin", "hex", "uf2"]);
            beside.filter(|path| stem(path) == stem(elf) && is_product(path)).collect::<Vec<_>>()
        };
        let files = elf_paths.iter().flat_map(named_after).map(|it| (it.clone(), date(&it)));
        Self { files: files.collect(), start }
    }

    /// Sees that the user's next build makes again what may now hold the base's code. Nothing is
    /// deleted, since the user may have been building. `objects` are those that both builds can reach.
    pub fn undo_damage(
        self,
        objects: &[PathBuf],
        trees: &Trees,
        traces: &Traces,
        is_last_try: bool,
    ) -> Option<Problem> {
        let outputs = self.files.iter().filter(|(path, before)| date(path) != *before);
        let outputs: Vec<_> = outputs.map(|(path, _)| path).collect();
        let compiled = trees.files.iter().filter(|it| is_source(it));
        let compiled = compiled.filter(|source| traces.was_read(source) != Some(false));
        let compiled: BTreeSet<_> = compiled.map(|source| stem(source)).collect();
        let is_rewritten =
            |it: &&PathBuf| compiled.contains(&stem(it)) && date(it) >= Some(self.start);
        let objects: Vec<_> = objects.iter().filter(is_rewritten).collect();

        let (first, others) =
            (outputs.first().or(objects.first())?, outputs.len() + objects.len() - 1);
        outputs.iter().chain(&objects).for_each(|file| drop(outdate(file)));
        // A build that goes by contents, as SCons does, takes no notice of a date.
        for output in outputs.iter().filter(|_| is_last_try) {
            let mut aside = output.as_os_str().to_owned();
            aside.push(".withdrawn");
            fs::rename(output, aside).ok();
        }
        let others = if others == 0 { String::new() } else { format!(" and {others} more") };
        let message = format!(
            "the base's build wrote over your `{}`{others}, unless another build ran meanwhile; \
             outputs are renamed to *.withdrawn and objects backdated, so build again",
            first.shown()
        );
        Some(Problem::new(message).help(
            "if no other build ran: keep the build's outputs inside the repository, and name them \
             by relative paths; or compare with --baseline",
        ))
    }
}

/// The objects below `folders` that are named after the base's sources, and are not the base's own.
pub fn objects_of_project<'p>(
    folders: impl IntoIterator<Item = &'p PathBuf>,
    trees: &Trees,
) -> Vec<PathBuf> {
    const SYSTEM: &[&str] = &["/usr", "/bin", "/lib", "/etc", "/dev", "/proc", "/sys", "/nix"];
    // What holds a whole tree, as `/tmp` or a home folder does, holds other projects' builds too.
    let is_too_wide = |folder: &Path| {
        trees.worktree.starts_with(folder)
            || trees.checkout.parent().is_some_and(|parent| parent.starts_with(folder))
            || SYSTEM.iter().any(|system| folder.starts_with(system))
    };
    let folders: BTreeSet<_> = folders.into_iter().filter(|it| !is_too_wide(it)).collect();
    let is_nested =
        |folder: &Path| folders.iter().any(|it| *it != folder && folder.starts_with(it));
    let objects = folders.iter().filter(|it| !is_nested(it)).flat_map(|it| objects_in(it));
    objects.filter(|it| !it.starts_with(trees.worktree) && trees.has_source_of(it)).collect()
}
