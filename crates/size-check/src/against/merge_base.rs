//! `--against REV`: takes the merge base from the store, or else builds it.

use std::path::Path;

use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_budget::stored::Measurement;
use size_check_budget::{Baseline, BaselineImage};

use super::Repository;
use super::base_images::BaseConfig;
use super::isolated::{self, Users};
use super::provenance::Named;
use super::saved::{Saved, subjects};
use super::trees::{Trees, is_source};
use super::worktree::{self, Worktree};
use crate::git;
use crate::project::{Builds, Loaded, Measured, Project, Reference};
use crate::store::{CommitId, Miss, Store};
use crate::system::files::resolved;
use crate::system::interrupt;
use crate::system::terminal::tell;

pub struct MergeBase {
    repository: Repository,
    commit: CommitId,
    title: String,
}

/// The base's images that today's may continue, and what is known of the others.
struct Plan {
    images: Vec<ImageConfig>,
    measured: Measured,
}

impl MergeBase {
    pub fn find(revision: &str, project: &Project) -> Result<Self, Problem> {
        let Some(config) = &project.config_path else {
            return Err(Problem::new(
                "--against needs a budgets.toml, to know how to build the base",
            )
            .help("for one ELF, give the older one with --baseline"));
        };
        let cannot = |error| {
            Problem::new(format!("cannot find the merge base with `{revision}`: {error:#}"))
        };
        let repository = Repository::of(config).map_err(cannot)?;
        // A generated file may name generated ones, of which no base has a copy.
        if repository.ignores_config() {
            let message = format!("git ignores `{}`, so the base has none", config.shown());
            return Err(Problem::new(message).help("commit it, or compare with --baseline"));
        }
        let commit = git::merge_base(&repository.checkout, revision)?;
        let title = format!("{revision} at {}", &commit[..commit.len().min(10)]);
        Ok(Self { commit: repository.commit(&commit).map_err(cannot)?, repository, title })
    }

    /// Measures the older form of each selected image of `loaded`.
    pub fn build(self, project: &Project, loaded: &[Loaded]) -> Result<Reference, Vec<Problem>> {
        let today = &loaded.iter().filter(|it| project.selects(it.config)).collect::<Vec<_>>();
        let store = self.repository.open_store()?;
        let stored = store.as_ref().and_then(|store| self.without_checkout(store, project, today));
        let measured = match stored {
            Some(measured) => measured,
            None => self.in_worktree(store.as_ref(), project, today)?,
        };
        Ok(Reference { title: self.title, builds: Builds::Measured(measured) })
    }

    /// None if the store lacks an image, or if it takes the base's files to tell which are needed.
    fn without_checkout(
        &self,
        store: &Store,
        project: &Project,
        today: &[&Loaded],
    ) -> Option<Measured> {
        let name = self.repository.config_at(&self.commit);
        let text = git::blobs(&self.repository.checkout, [&*name].into_iter()).ok()?.pop()?;
        let config = BaseConfig::in_place_of(project, text.as_deref()).ok()?;
        let mut plan = Plan::new(&config, None, project, today)?;
        self.recall(store, &self.repository.config, &config, &mut plan, today).ok()?;
        worktree::clear_abandoned(&self.repository.git_folder);
        Some(plan.measured)
    }

    /// All of the plan's images or none, since one build may use what another has made.
    fn recall(
        &self,
        store: &Store,
        path: &Path,
        config: &BaseConfig,
        plan: &mut Plan,
        today: &[&Loaded],
    ) -> Result<(), Miss> {
        let subjects = subjects(path, &plan.images, |image| config.is_borrowed(image));
        let found = plan.images.iter().zip(subjects).map(|(image, subject)| {
            let record = store.find(&self.commit, subject).map_err(|miss| match miss {
                Miss::Absent => store.nearest(&self.commit, subject).unwrap_or(miss),
                _ => miss,
            })?;
            // A failure may have been the machine's, and must not stop the gate for good.
            let measurement = record.result.map_err(|_| Miss::Absent)?;
            let is_same = |now: &Vec<String>| {
                *now == measurement.compilers || Some(now) == measurement.beside.as_ref()
            };
            if !plan.compilers_today(image, today).as_ref().is_none_or(is_same) {
                return Err(Miss::Changed("the compiler that the ELF names".into()));
            }
            Ok((image.name.clone(), Saved::recall(store, measurement)?))
        });
        for (name, saved) in found.collect::<Result<Vec<_>, _>>()? {
            add(&mut plan.measured, name, &saved);
        }
        Ok(())
    }

    fn in_worktree(
        &self,
        store: Option<&Store>,
        project: &Project,
        today: &[&Loaded],
    ) -> Result<Measured, Vec<Problem>> {
        let in_base = |problems: Vec<Problem>| {
            let reword = |it: Problem| Problem {
                message: format!("in {}: {}", self.title, it.message),
                ..it
            };
            problems.into_iter().map(reword).collect::<Vec<_>>()
        };
        // It is declared ahead of the worktree, so a signal takes effect after that is removed.
        let _held = interrupt::hold();
        let worktree = Worktree::add(&self.repository, &self.commit.hash)
            .map_err(|error| Problem::new(format!("cannot check out {}: {error:#}", self.title)))?;
        let mut trees = Trees::new(&self.repository.checkout, &worktree.path);
        let config = BaseConfig::find(&trees, &self.repository.config).map_err(in_base)?;
        let mut plan = Plan::new(&config, Some(&trees), project, today).expect("it has the files");
        let path = config.path.strip_prefix(&worktree.path).unwrap_or(&config.path);
        match store.map(|store| self.recall(store, path, &config, &mut plan, today)) {
            Some(Ok(())) => return Ok(plan.measured),
            Some(Err(Miss::Absent)) | None => {}
            Some(Err(miss)) => tell(&format!("building {} again: {miss}", self.title)),
        }

        let subjects = subjects(path, &plan.images, |image| config.is_borrowed(image));
        let users = Users {
            elf_paths: today.iter().filter_map(|it| it.elf_path.as_deref()).map(resolved).collect(),
            loaded: today,
            project,
            listener: None,
            is_last_try: true,
        };
        trees.backdate().map_err(isolated::cannot_prepare)?;
        let built = isolated::build(&plan.images, &config.path, &trees, &users, &mut |_, _| {})?;
        let watched = store.map(|store| (store, built.evidence.watch(store, &self.commit)));
        if let Some((_, Err(doubt))) = &watched {
            tell(&format!("{} is not stored: {doubt}", self.title));
        }
        for ((image, subject), outcome) in plan.images.iter().zip(subjects).zip(built.outcomes) {
            if let Some(mut saved) = outcome.saved {
                saved.measurement.beside = plan.compilers_today(image, today);
                if let Some((store, Ok(watched))) = &watched
                    && outcome.problems.is_empty()
                {
                    watched.keep(store, subject, Ok(&saved));
                }
                add(&mut plan.measured, image.name.clone(), &saved);
            }
            if !outcome.problems.is_empty() {
                plan.measured.failures.insert(image.name.clone(), in_base(outcome.problems));
            }
        }
        for loaded in today.iter().filter(|it| !must_have_built(&config, &trees, it)) {
            plan.measured.failures.remove(&loaded.config.name);
        }
        Ok(plan.measured)
    }
}

fn add(measured: &mut Measured, name: String, saved: &Saved) {
    let surplus = saved.measurement.own_path.map(|it| (name.clone(), it.surplus));
    measured.path_surplus.extend(surplus);
    measured.baseline.images.push(BaselineImage { name: Some(name), ..saved.image.clone() });
}

impl Plan {
    /// The images that are not built go into `measured` as empty, by name. None if that takes `trees`.
    fn new(
        config: &BaseConfig,
        trees: Option<&Trees>,
        project: &Project,
        today: &[&Loaded],
    ) -> Option<Self> {
        let (mut measured, mut has_orphan, mut borrowed) = (Measured::default(), false, Vec::new());
        for loaded in today.iter().filter(|it| config.is_borrowed(it.config)) {
            let name = &loaded.config.name;
            if let Some(old) = config.with_output_of(loaded.config, &project.images) {
                measured.renamed.insert(name.clone(), old.name.clone());
            } else if config.images.is_empty()
                || (loaded.config.limits_growth() && was_only_unlisted(loaded, trees?, project))
            {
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
        Some(Self { images: [wanted, borrowed].concat(), measured })
    }

    /// Today's build shows the compiler that is really run, whichever way the build finds it.
    fn compilers_today(&self, old: &ImageConfig, today: &[&Loaded]) -> Option<Vec<String>> {
        let continues = |new: &&&Loaded| {
            *self.measured.renamed.get(&new.config.name).unwrap_or(&new.config.name) == old.name
        };
        Some(Measurement::compilers_of(&today.iter().find(continues)?.elf()?))
    }
}

/// Whether the base can build an image that its budgets.toml lacks: it has all of the sources, and no
/// other image writes the same ELF.
fn was_only_unlisted(loaded: &Loaded, trees: &Trees, project: &Project) -> bool {
    let elf = |image: &ImageConfig| Some(image.elf.as_ref()?.value.clone());
    let sharers =
        project.images.iter().filter(|it| elf(it).is_some() && elf(it) == elf(loaded.config));
    let named = loaded.elf().filter(|_| sharers.count() <= 1);
    let named = named.map(|elf| Named::by(&elf).in_dwarf).unwrap_or_default();
    let mut own = named.iter().filter_map(|path| trees.in_checkout(path)).peekable();
    own.peek().is_some() && own.all(|file| trees.files.contains(file))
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
