//! `--against REV`: builds the merge base in a temporary worktree, and measures it.

mod environment;
mod git;
mod worktree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use size_check_budget::config::{self, ImageConfig};
use size_check_budget::{Baseline, BaselineImage, Problem, View};
use size_check_elf::join_source_path;

use crate::plan::Plan;
use crate::reference::{Builds, Reference};
use crate::{files, interrupt, schedule};
pub use git::REPOSITORY_VARIABLES;
use git::git;
use worktree::Worktree;

const FULL_HISTORY: &str = "fetch the whole history: `fetch-depth: 0` for actions/checkout, `GIT_DEPTH: 0` on GitLab, or \
     `git fetch --unshallow`";

pub fn build_merge_base(revision: &str, plan: &Plan) -> Result<Reference, Vec<Problem>> {
    let Some(config) = &plan.config_path else {
        let problem = Problem::new("--against needs a budgets.toml, to know how to build the base");
        return Err(problem.help("for one ELF, give the older one with --baseline").into());
    };
    let cannot = |error: anyhow::Error| {
        Problem::new(format!("cannot check out the merge base with `{revision}`: {error:#}"))
    };
    let folder = files::or_here(config.parent().unwrap_or(Path::new("")));
    let repository =
        PathBuf::from(git(folder, &[&"rev-parse", &"--show-toplevel"]).map_err(cannot)?);
    let inside = git(folder, &[&"rev-parse", &"--show-prefix"]).map_err(cannot)?;
    let name = config.file_name().unwrap_or_default();
    // No base would ever have it, so every image would be new and escape `max-growth`.
    if git(folder, &[&"check-ignore", &"--quiet", &"--", &name]).is_ok() {
        let problem =
            Problem::new(format!("git ignores `{}`, so the base has none", config.display()));
        return Err(problem.help("commit it, or compare with --baseline").into());
    }
    let commit = merge_base(&repository, revision)?;
    let title = format!("{revision} at {}", &commit[..commit.len().min(10)]);

    // It is declared ahead of the worktree, so a signal takes effect after that is removed.
    let _held = interrupt::hold();
    let worktree = Worktree::add(&repository, &commit).map_err(cannot)?;
    let config = worktree.path.join(inside).join(name);
    let in_base = |problems: Vec<Problem>| {
        let reword = |it: Problem| Problem { message: format!("in {title}: {}", it.message), ..it };
        problems.into_iter().map(reword).collect()
    };
    // The change that first adds budgets.toml has only new images.
    let mut images = match config.exists() {
        true => config::parse(&config, &files::map(&config)?).map_err(in_base)?,
        false => Vec::new(),
    };
    let variables = environment::redirected(&repository, &worktree.path);
    for image in &mut images {
        image.env.splice(0..0, variables.iter().cloned());
    }
    let (baseline, failures) = measure(images, config, &worktree.path, plan);
    let failures = failures.into_iter().map(|(name, problems)| (name, in_base(problems))).collect();
    Ok(Reference { title, builds: Builds::Measured { baseline, failures } })
}

fn merge_base(repository: &Path, revision: &str) -> Result<String, Problem> {
    let git = |arguments: &[&dyn AsRef<_>]| git(repository, arguments).ok();
    if git(&[&"rev-parse", &"--is-shallow-repository"]).is_some_and(|answer| answer == "true") {
        let message = "this is a shallow clone, in which the merge base cannot be found";
        return Err(Problem::new(message).help(FULL_HISTORY));
    }
    let name = format!("{revision}^{{commit}}");
    let commit =
        git(&[&"rev-parse", &"--verify", &"--end-of-options", &name]).ok_or_else(|| {
            Problem::new(format!("git knows no revision `{revision}`"))
                .help("fetch it first; in CI, a branch is usually there only as `origin/NAME`")
        })?;
    git(&[&"merge-base", &"HEAD", &commit])
        .ok_or_else(|| Problem::new(format!("HEAD and `{revision}` have no commit in common")))
}

/// Builds those of the base's images that today's plan reports on.
fn measure(
    images: Vec<ImageConfig>,
    config: PathBuf,
    worktree: &Path,
    today: &Plan,
) -> (Baseline, HashMap<String, Vec<Problem>>) {
    let is_named = |image: &ImageConfig, name: &str| image.name == name;
    let gone = images.iter().filter(|old| !today.images.iter().any(|new| is_named(new, &old.name)));
    let gone =
        gone.map(|old| BaselineImage { name: Some(old.name.clone()), contents: <_>::default() });
    let gone: Vec<_> = gone.collect();

    let mut failures = HashMap::new();
    let wanted = |old: &ImageConfig| today.selected().any(|new| is_named(new, &old.name));
    let mut kept = Vec::new();
    for image in images.into_iter().filter(wanted) {
        match escapes(&image, worktree) {
            Some(problem) => drop(failures.insert(image.name, vec![problem])),
            None => kept.push(image),
        }
    }
    let plan = Plan {
        worktree: Some(worktree.to_owned()),
        is_saved: true,
        ..Plan::of_images(kept, Some(config), View::Sections)
    };
    let report = schedule::check_all(&plan);
    let mut baseline = plan.baseline_of(&report);
    baseline.images.extend(gone);
    for (config, image) in plan.images.iter().zip(report.images) {
        let mut problems = image.problems;
        if config.build.is_empty() && config.elf.as_ref().is_some_and(|elf| !elf.value.exists()) {
            problems = vec![Problem::new(format!("image `{}` has no `build`", image.name)).help(
                "--against builds the base by its own budgets.toml; until that has `build`, \
                 compare with --baseline",
            )];
        }
        failures.extend((!problems.is_empty()).then_some((image.name, problems)));
    }
    (baseline, failures)
}

/// Refuses an image whose build would write over the user's own.
fn escapes(image: &ImageConfig, worktree: &Path) -> Option<Problem> {
    let resolved = |path: &Path| PathBuf::from(join_source_path(&[&path.to_string_lossy()]));
    let mut paths = image.elf.iter().map(|elf| &elf.value).chain(&image.build_dir);
    let outside = paths.find(|path| !resolved(path).starts_with(resolved(worktree)))?;
    let message = format!("`{}` lies outside the repository", outside.display());
    Some(Problem::new(message).help("for --against, `elf` and `build-dir` must lie inside it"))
}
