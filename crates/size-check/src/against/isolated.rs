//! Builds the images of a worktree, apart from the user's own build, and measures them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;

use super::damage::{Outputs, objects_of_project};
use super::evidence::{Evidence, Scene};
use super::provenance::{Traces, paths_in};
use super::redirect::Redirect;
use super::saved::Saved;
use super::trees::Trees;
use crate::build::paths::has_extension;
use crate::build::{BaseBuild, Listener};
use crate::project::{Building, Loaded, Needs, Project};
use crate::system::files::{self, resolved};

/// What is known of the user's side.
pub struct Users<'a> {
    pub project: &'a Project,
    /// Resolved.
    pub elf_paths: Vec<PathBuf>,
    /// Empty if the user's images were not built.
    pub loaded: &'a [&'a Loaded<'a>],
    pub listener: Option<Listener>,
    /// Whether the run stops if the user's outputs change during this build.
    pub is_last_try: bool,
}

pub struct Built {
    /// One for each image.
    pub outcomes: Vec<Outcome>,
    pub evidence: Evidence,
}

/// It has both parts where the image was measured, but may hold code of the user's checkout.
pub struct Outcome {
    pub saved: Option<Saved>,
    pub problems: Vec<Problem>,
}

pub fn cannot_prepare(cause: std::io::Error) -> Problem {
    Problem::new(format!("cannot prepare the base's files: {cause}"))
}

/// The files of `trees` must have their dates. `inspect` gets each sound image, with its index.
pub fn build(
    images: &[ImageConfig],
    config_path: &Path,
    trees: &Trees,
    users: &Users,
    inspect: &mut dyn FnMut(usize, (&Loaded, &Saved)),
) -> Result<Built, Problem> {
    let mut redirect = Redirect { trees, elf_paths: &users.elf_paths, shared: BTreeSet::new() };
    redirect.links(images).map_err(cannot_prepare)?;
    let (mut outcomes, mut buildable) = (Vec::new(), Vec::new());
    for mut image in images.iter().cloned() {
        redirect.image(&mut image);
        let problems = Vec::from_iter(cannot_be_built(&image, trees.worktree));
        buildable.extend(problems.is_empty().then_some(image));
        outcomes.push(Outcome { saved: None, problems });
    }
    let (worktree, listener) = (trees.worktree.to_owned(), users.listener.clone());
    let base = BaseBuild { worktree, variables: redirect.variables(), listener };
    let mut base = Project::new(buildable, Some(config_path.to_owned()), Building::OfBase(base));
    base.jobs = users.project.jobs;

    let started = files::now();
    let outputs = Outputs::before_the_base(&users.elf_paths, started);
    let loaded = base.load_all(&base.selected(), Needs::ELF);
    let traces = Traces::take(trees);
    let maps = users.loaded.iter().filter_map(|loaded| loaded.map_text());
    let linked =
        maps.flat_map(|map| paths_in(&map, trees)).filter(|it| has_extension(it, &["o", "obj"]));
    let linked = linked.filter(|object| trees.in_checkout(object).is_none());
    redirect.shared.extend(linked.filter_map(|object| Some(object.parent()?.to_owned())));
    let named = traces.folders_named.iter().chain(traces.folders_in_checkout());
    let shared = objects_of_project(redirect.shared.iter().chain(named), trees);
    let mut reachable = objects_of_project([&trees.checkout.to_owned()], trees);
    // Where the base has made an object in its own tree, the checkout's is the user's work.
    reachable.retain(|object| !traces.has_object(object));
    reachable.extend(shared.iter().cloned());
    if let Some(problem) = outputs.undo_damage(&reachable, trees, &traces, users.is_last_try) {
        return Err(problem);
    }

    let (top, checkout) = (trees.worktree.to_owned(), trees.checkout.to_owned());
    let mut evidence = Evidence::new(Scene { top, checkout, started, installed: Vec::new() });
    let read = trees.files.iter().filter(|file| traces.was_read(file) != Some(false));
    evidence.add_tree(read, &trees.links);
    let pending = outcomes.iter_mut().enumerate().filter(|(_, it)| it.problems.is_empty());
    for ((index, outcome), loaded) in pending.zip(&loaded) {
        evidence.add_image(loaded);
        let is_built = !loaded.config.build.is_empty();
        let saved = Saved::of(loaded, trees.worktree, trees.checkout);
        outcome.saved = saved.map_err(|found| outcome.problems = found).ok();
        if let Some(elf) = loaded.elf().filter(|_| is_built) {
            outcome.problems.extend(traces.check(&elf, &shared).err());
        }
        if let Some(saved) = outcome.saved.as_ref().filter(|_| outcome.problems.is_empty()) {
            inspect(index, (loaded, saved));
        }
    }
    Ok(Built { outcomes, evidence })
}

fn cannot_be_built(image: &ImageConfig, worktree: &Path) -> Option<Problem> {
    let mut paths = image.elf.iter().map(|elf| &elf.value).chain(&image.build_dir);
    if let Some(outside) = paths.find(|path| !resolved(path).starts_with(worktree)) {
        let message = format!("`{}` lies outside the repository", outside.shown());
        let help = "for --against, `elf` and `build-dir` must lie inside it";
        return Some(Problem::new(message).help(help));
    }
    (image.build.is_empty() && image.elf.as_ref().is_some_and(|elf| !elf.value.exists())).then(
        || {
            Problem::new(format!("image `{}` has no `build`", image.name)).help(
            "--against builds the base by its own budgets.toml; until that has `build`, compare \
             with --baseline",
        )
        },
    )
}
