//! The folders in which the link of one cargo program found its scripts.

use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath};

use super::link_order::{self, Package};
use super::out_dir::{Generated, differ};
use super::{BuildScript, CargoBuild, Executable, shortened};
use crate::build::paths;

pub struct SearchPath<'a> {
    workspace_root: &'a Path,
    own_package: Package,
    /// The build scripts that ran for the program, each with its package's place in cargo's order.
    /// Cargo does not say in which order it took two that have the same place.
    runs: Vec<(usize, &'a BuildScript)>,
}

impl<'a> SearchPath<'a> {
    pub(super) fn of(build: &'a CargoBuild, program: &Executable) -> Self {
        let mut above = program.path.ancestors().skip(1);
        let is_example = program.path.parent().is_some_and(|it| it.ends_with("examples"));
        let profile = above.nth(is_example.into()).unwrap_or(Path::new(""));
        let own_package = program.package.clone();
        let lock = std::fs::read_to_string(build.workspace_root.join("Cargo.lock"));
        let order = link_order::from(&own_package, &lock.unwrap_or_default(), &|from, to| {
            let takes_dev = is_example && *from == own_package;
            let (manifest, features) = build.built.get(from).cloned().unwrap_or_default();
            let manifest = std::fs::read_to_string(manifest).unwrap_or_default();
            let mut linked = link_order::linked(&manifest, &features, to, takes_dev);
            linked.retain(|it| build.built.contains_key(it));
            linked
        });

        // With a target, cargo keeps its scripts in TRIPLE/PROFILE/build and the host's in
        // PROFILE/build. `build.build-dir` changes only what lies above those.
        let tail =
            Path::new(paths::name(paths::folder(profile))).join(paths::name(profile)).join("build");
        let is_for_target =
            |run: &BuildScript| run.out_dir.ancestors().any(|it| it.ends_with(&tail));
        let has_target = build.build_scripts.iter().any(is_for_target);
        let runs = build.build_scripts.iter().filter(|run| !has_target || is_for_target(run));
        let runs = runs.filter_map(|run| {
            let place = match &order {
                Some(order) => order.iter().position(|it| *it == run.package_id)?,
                None => (run.package_id != own_package).into(),
            };
            Some((place, run))
        });
        let mut runs: Vec<_> = runs.collect();
        runs.sort_by_key(|(place, run)| (*place, &run.out_dir));
        Self { workspace_root: &build.workspace_root, own_package, runs }
    }

    /// The `-L` folders in cargo's order: by package, but with every folder in a build script's own
    /// OUT_DIR ahead of the others.
    pub fn dirs(&self) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        for &(place, run) in &self.runs {
            for dir in self.dirs_of(run) {
                dirs.push(((!dir.starts_with(shortened(&run.out_dir)), place), dir));
            }
        }
        dirs.sort_by_key(|(rank, _)| *rank);
        dirs.into_iter().map(|(_, dir)| dir).collect()
    }

    fn dirs_of(&self, run: &'a BuildScript) -> impl Iterator<Item = PathBuf> {
        run.linked_paths.iter().map(|path| {
            let kinds = ["native=", "dependency=", "crate=", "framework=", "all="];
            let path = kinds.iter().find_map(|kind| path.strip_prefix(kind)).unwrap_or(path);
            shortened(&self.workspace_root.join(path))
        })
    }

    /// Where this build put `generated`.
    pub fn locate(&self, generated: &Generated) -> Result<PathBuf, Problem> {
        let package = generated.package.as_ref().unwrap_or(&self.own_package.name);
        let mut runs = self.runs.iter().map(|(_, run)| run);
        let run = runs.find(|run| run.package_id.name == *package);
        let run = run.ok_or_else(|| {
            Problem::new(format!("no build script of `{package}` ran for this program"))
                .help("write `$OUT_DIR/FILE`, or `$OUT_DIR:PACKAGE/FILE` for a dependency's")
        })?;
        Ok(shortened(&run.out_dir).join(&generated.below))
    }

    /// Refuses a script that was read if the linker may as well have taken a different one. Without
    /// `--target`, cargo's messages do not tell a build dependency's run from the program's.
    pub fn require_certain(&self, script: &Path) -> Result<(), Problem> {
        let folders = |run: &'a BuildScript| self.dirs_of(run).chain([shortened(&run.out_dir)]);
        for &(place, run) in &self.runs {
            let rivals =
                self.runs.iter().filter(|(it, rival)| *it == place && !std::ptr::eq(*rival, run));
            for name in folders(run).filter_map(|folder| script.strip_prefix(folder).ok()) {
                let others = rivals.clone().flat_map(|(_, rival)| folders(rival));
                let mut others = others.map(|folder| folder.join(name));
                if let Some(other) = others.find(|other| differ(other, script)) {
                    let [script, other] = [script, &other].map(Path::shown);
                    let message = format!(
                        "cargo does not say whether the link read `{script}` or `{other}`, which differ"
                    );
                    return Err(Problem::new(message).help(
                        "add `--target` to the build, even the host's, so that cargo keeps the \
                         build dependencies apart",
                    ));
                }
            }
        }
        Ok(())
    }
}
