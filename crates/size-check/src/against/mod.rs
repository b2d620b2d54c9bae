//! `--against REV`: builds the merge base in a temporary worktree, and measures it.
//!
//! The two builds must not touch each other. The user's is built and read first. The base's gets
//! its own copy of each path that can be seen ([`redirect`]). Then two checks look at what really
//! happened: [`damage`] for what it wrote, and [`provenance`] for what it read.

mod base_images;
mod cargo_env;
mod damage;
mod git;
mod paths_in_text;
mod provenance;
mod redirect;
mod trees;
mod worktree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use size_check_base::{Problem, Size};
use size_check_budget::config::ImageConfig;
use size_check_budget::{Baseline, BaselineImage};
use size_check_elf::Elf;

use crate::build::BaseBuild;
use crate::project::{Building, Builds, Loaded, Measured, Needs, Project, Reference};
use crate::system::files::{self, resolved};
use crate::system::interrupt;
use base_images::BaseConfig;
use damage::{Outputs, objects_of_project};
use git::git;
use provenance::{Named, Traces, paths_in};
use redirect::Redirect;
use trees::{Trees, has_extension, is_source};
use worktree::Worktree;

pub struct MergeBase {
    /// Canonical.
    checkout: PathBuf,
    /// Today's budgets.toml, from the top of the checkout.
    config: PathBuf,
    commit: String,
    title: String,
}

impl MergeBase {
    pub fn find(revision: &str, project: &Project) -> Result<Self, Problem> {
        let Some(config) = &project.config_path else {
            return Err(Problem::new(
                "--against needs a budgets.toml, to know how to build the base",
            )
            .help("for one ELF, give the older one with --baseline"));
        };
        let folder = files::or_here(config.parent().unwrap_or(Path::new("")));
        let ask = |what: &str| {
            git(folder, &[&"rev-parse", &what]).map(PathBuf::from).map_err(|error| {
                Problem::new(format!("cannot find the merge base with `{revision}`: {error:#}"))
            })
        };
        let checkout = resolved(&ask("--show-toplevel")?);
        let name = config.file_name().unwrap_or_default();
        // A generated file may name generated ones, of which no base has a copy.
        if git(folder, &[&"check-ignore", &"--quiet", &"--", &name]).is_ok() {
            let message = format!("git ignores `{}`, so the base has none", config.display());
            return Err(Problem::new(message).help("commit it, or compare with --baseline"));
        }
        let commit = git::merge_base(&checkout, revision)?;
        let title = format!("{revision} at {}", &commit[..commit.len().min(10)]);
        Ok(Self { config: ask("--show-prefix")?.join(name), checkout, commit, title })
    }

    /// Builds the older form of each selected image of `loaded`.
    pub fn build(self, project: &Project, loaded: &[Loaded]) -> Result<Reference, Vec<Problem>> {
        let today = &loaded.iter().filter(|it| project.selects(it.config)).collect::<Vec<_>>();
        let in_base = |problems: Vec<Problem>| {
            let reword = |it: Problem| Problem {
                message: format!("in {}: {}", self.title, it.message),
                ..it
            };
            problems.into_iter().map(reword).collect::<Vec<_>>()
        };
        // It is declared ahead of the worktree, so a signal takes effect after that is removed.
        let _held = interrupt::hold();
        let worktree = Worktree::add(&self.checkout, &self.commit)
            .map_err(|error| Problem::new(format!("cannot check out {}: {error:#}", self.title)))?;
        let mut trees = Trees::new(&self.checkout, &worktree.path);
        let config = BaseConfig::find(&trees, &self.config).map_err(in_base)?;
        let mut measured = measure(&config, &mut trees, project, today)?;
        measured.failures.values_mut().for_each(|it| *it = in_base(std::mem::take(it)));
        Ok(Reference { title: self.title, builds: Builds::Measured(measured) })
    }
}

fn measure(
    config: &BaseConfig,
    trees: &mut Trees,
    project: &Project,
    today: &[&Loaded],
) -> Result<Measured, Problem> {
    let cannot = |cause| Problem::new(format!("cannot prepare the base's files: {cause}"));
    trees.backdate().map_err(cannot)?;
    let elf_paths: Vec<_> =
        today.iter().filter_map(|it| it.elf_path.as_deref()).map(resolved).collect();
    let mut measured = Measured::default();
    let mut images = to_build(config, trees, project, today, &mut measured);
    let mut redirect = Redirect { trees, elf_paths: &elf_paths, shared: BTreeSet::new() };
    redirect.links(&images).map_err(cannot)?;
    images.retain_mut(|image| {
        redirect.image(image);
        let refusal = cannot_be_built(image, trees.worktree);
        refusal.map(|problem| measured.failures.insert(image.name.clone(), vec![problem])).is_none()
    });
    let base = BaseBuild { worktree: trees.worktree.to_owned(), variables: redirect.variables() };
    let mut base = Project::new(images, Some(config.path.clone()), Building::OfBase(base));
    base.jobs = project.jobs;

    let outputs = Outputs::before_the_base(&elf_paths, trees);
    let loaded = base.load_all(&base.selected(), Needs::ELF);
    let traces = Traces::take(trees);
    let maps = today.iter().filter_map(|loaded| loaded.map_text());
    let linked =
        maps.flat_map(|map| paths_in(&map, trees)).filter(|it| has_extension(it, &["o", "obj"]));
    let linked = linked.filter(|object| trees.in_checkout(object).is_none());
    redirect.shared.extend(linked.filter_map(|object| Some(object.parent()?.to_owned())));
    let named = traces.folders_named.iter().chain(traces.folders_in_checkout());
    let shared = objects_of_project(redirect.shared.iter().chain(named), trees);
    let reachable =
        [objects_of_project([&trees.checkout.to_owned()], trees), shared.clone()].concat();
    if let Some(problem) = outputs.undo_damage(&reachable, trees, &traces) {
        return Err(problem);
    }

    for loaded in &loaded {
        let (name, mut problems) = (&loaded.config.name, Vec::new());
        measured.baseline.images.extend(loaded.saved().map_err(|found| problems = found).ok());
        if let Some(elf) = loaded.elf().filter(|_| !loaded.config.build.is_empty()) {
            problems.extend(traces.check(&elf, &shared).err());
            measured.path_surplus.insert(name.clone(), path_surplus(&elf, trees));
        }
        measured.failures.extend((!problems.is_empty()).then(|| (name.clone(), problems)));
    }
    for loaded in today.iter().filter(|it| !must_have_built(config, trees, it)) {
        measured.failures.remove(&loaded.config.name);
    }
    Ok(measured)
}

/// The base's images that today's may continue. The others go into `measured` as empty, by name.
fn to_build(
    config: &BaseConfig,
    trees: &Trees,
    project: &Project,
    today: &[&Loaded],
    measured: &mut Measured,
) -> Vec<ImageConfig> {
    let (mut has_orphan, mut borrowed) = (false, Vec::new());
    for loaded in
        today.iter().filter(|it| config.images.iter().all(|old| old.name != it.config.name))
    {
        let name = &loaded.config.name;
        if let Some(old) = config.with_output_of(loaded.config, &project.images) {
            measured.renamed.insert(name.clone(), old.name.clone());
        } else if config.images.is_empty() || was_only_unlisted(loaded, trees, project) {
            borrowed.extend(config.borrowed.iter().find(|it| it.name == *name).cloned());
        } else {
            has_orphan = true;
        }
    }
    let (wanted, others): (Vec<_>, Vec<_>) = config.images.iter().cloned().partition(|old| {
        today.iter().any(|new| new.config.name == old.name)
            || measured.renamed.values().any(|name| *name == old.name)
            // Its contents may yet show that it is the orphan's older form.
            || (has_orphan && project.images.iter().all(|new| new.name != old.name))
    });
    let empty = |old: ImageConfig| BaselineImage { name: Some(old.name), ..<_>::default() };
    measured.baseline = Baseline { images: others.into_iter().map(empty).collect() };
    [wanted, borrowed].concat()
}

/// Whether the base can build an image that its budgets.toml lacks: it has all of the sources, and no
/// other image writes the same ELF.
fn was_only_unlisted(loaded: &Loaded, trees: &Trees, project: &Project) -> bool {
    let elf = |image: &ImageConfig| Some(image.elf.as_ref()?.value.clone());
    let sharers =
        project.images.iter().filter(|it| elf(it).is_some() && elf(it) == elf(loaded.config));
    let named = loaded.elf().filter(|_| loaded.config.limits_growth() && sharers.count() <= 1);
    let named = named.map(|elf| Named::by(&elf).in_dwarf).unwrap_or_default();
    let mut own = named.iter().filter_map(|path| trees.in_checkout(path)).peekable();
    own.peek().is_some() && own.all(|file| trees.files.contains(file))
}

fn cannot_be_built(image: &ImageConfig, worktree: &Path) -> Option<Problem> {
    let mut paths = image.elf.iter().map(|elf| &elf.value).chain(&image.build_dir);
    if let Some(outside) = paths.find(|path| !resolved(path).starts_with(worktree)) {
        let message = format!("`{}` lies outside the repository", outside.display());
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

/// Whether a failure to build the base's form of an image stops the gate. One that the base does not
/// list may be new, unless this is the first budgets.toml of a folder that had its sources.
fn must_have_built(config: &BaseConfig, trees: &Trees, loaded: &Loaded) -> bool {
    let had_sources = || {
        let named = loaded.elf().map(|elf| Named::by(&elf).by_name).unwrap_or_default();
        let is_named = |file: &Path| file.file_name().is_some_and(|name| named.contains_key(name));
        trees.files.iter().any(|file| is_source(file) && (named.is_empty() || is_named(file)))
    };
    config.images.iter().any(|old| old.name == loaded.config.name)
        || (config.images.is_empty()
            && config.has_folder
            && loaded.config.limits_growth()
            && had_sources())
}

/// The most that the base can be larger for holding its own, longer path, as `__FILE__` makes it.
fn path_surplus(elf: &Elf, trees: &Trees) -> Size {
    const WORST_PADDING: usize = 7;
    let [own, users] = [trees.worktree, trees.checkout].map(|it| it.as_os_str().as_encoded_bytes());
    let sections = elf.loaded_sections().map(|(section, _)| section.contents_at(section.run));
    let count: usize = sections.map(|bytes| memchr::memmem::find_iter(bytes, own).count()).sum();
    let longer = own.len().saturating_sub(users.len());
    Size(if longer == 0 { 0 } else { (count * (longer + WORST_PADDING)) as u64 })
}
