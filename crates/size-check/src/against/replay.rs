//! Measures one commit after another for `history`, in one worktree, unless the store has them.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use size_check_analysis::Breakdown;
use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_budget::stored::{Digest, Measurement, Step};

use super::Repository;
use super::base_images::BaseConfig;
use super::isolated::{self, Outcome, Users};
use super::saved::{Saved, subjects};
use super::trees::Trees;
use super::worktree::{self, Worktree};
use crate::build::Listener;
use crate::git;
use crate::project::{Loaded, Project};
use crate::store::{CommitId, Miss, Store};
use crate::system::files::resolved;
use crate::system::interrupt;

/// A build that writes over the user's outputs does so every time. The user's own builds come and go.
const TRIES: usize = 3;

pub struct Replay<'a> {
    repository: &'a Repository,
    project: &'a Project,
    /// The images to follow.
    today: Vec<&'a ImageConfig>,
    store: Option<Store>,
    /// By commit. Those with the same budgets.toml share one.
    plans: HashMap<String, Rc<Plan>>,
    /// For each image, the contents that were last built or read, which the next step starts from.
    latest: Vec<Option<(Digest, Arc<Breakdown>)>>,
    /// The steps that were worked out while their ELF was at hand.
    steps: HashMap<Digest, Step>,
    worktree: Option<Worktree>,
    /// It is declared after the worktree, so a signal takes effect after that is removed.
    held: Option<interrupt::Held>,
}

/// For each of today's images its form in one budgets.toml, and what the store knows that by.
struct Plan(Vec<Option<(Rc<ImageConfig>, Digest)>>);

/// One image at one commit.
pub struct Sampled {
    /// It has the budgets of that time.
    pub config: Rc<ImageConfig>,
    pub result: Result<Measurement, String>,
}

/// One for each of today's images. None for one that the commit's budgets.toml does not have.
pub type Found = Vec<Option<Sampled>>;

impl<'a> Replay<'a> {
    /// `commits` are all that will be asked for.
    pub fn new(
        repository: &'a Repository,
        project: &'a Project,
        commits: &[&CommitId],
    ) -> Result<Self, Problem> {
        let today = project.selected();
        let mut replay = Self {
            repository,
            project,
            latest: vec![None; today.len()],
            today,
            store: repository.open_store()?,
            plans: HashMap::new(),
            steps: HashMap::new(),
            worktree: None,
            held: None,
        };
        worktree::clear_abandoned(&repository.git_folder);
        let cannot = |error| Problem::new(format!("cannot read the older budgets.toml: {error:#}"));
        replay.plan(commits).map_err(cannot)?;
        Ok(replay)
    }

    fn plan(&mut self, commits: &[&CommitId]) -> anyhow::Result<()> {
        let checkout = &self.repository.checkout;
        let names: String = commits.iter().map(|it| self.repository.config_at(it) + "\n").collect();
        let mut check = git::command(checkout, &[&"cat-file", &"--batch-check=%(objectname)"]);
        let hashes = git::run(&mut check, &names)?;
        let hashes: Vec<_> = hashes.lines().map(|it| (!it.contains(' ')).then_some(it)).collect();
        let mut distinct: Vec<_> = hashes.iter().flatten().copied().collect();
        distinct.sort_unstable();
        distinct.dedup();
        let texts = git::blobs(checkout, distinct.iter().copied())?;
        let texts: HashMap<_, _> = distinct.into_iter().zip(texts).collect();

        let mut plans = HashMap::new();
        for (commit, hash) in commits.iter().zip(hashes) {
            let text = hash.and_then(|hash| texts.get(hash)?.as_deref());
            let plan = plans.entry(hash).or_insert_with(|| Rc::new(self.plan_of(text))).clone();
            self.plans.insert(commit.hash.clone(), plan);
        }
        Ok(())
    }

    fn plan_of(&self, text: Option<&[u8]>) -> Plan {
        // What is wrong with a file comes up again when its commit is built.
        let config = BaseConfig::in_place_of(self.project, text)
            .or_else(|_| BaseConfig::in_place_of(self.project, None))
            .expect("there is no text to refuse");
        let (forms, images) = self.forms_in(&config);
        let subjects = subjects(&self.repository.config, &images, |it| config.is_borrowed(it));
        let planned = |index: usize| (Rc::new(images[index].clone()), subjects[index]);
        Plan(forms.into_iter().map(|form| form.map(planned)).collect())
    }

    /// The images to build, in their file's order, and for each of today's its index among them.
    fn forms_in(&self, config: &BaseConfig) -> (Vec<Option<usize>>, Vec<ImageConfig>) {
        let form = |today: &&ImageConfig| Some(&config.form_of(today, &self.project.images)?.name);
        let forms: Vec<_> = self.today.iter().map(form).collect();
        let all = if config.images.is_empty() { &config.borrowed } else { &config.images };
        let images: Vec<_> = all.iter().filter(|it| forms.contains(&Some(&it.name))).collect();
        let index = |form: Option<&String>| images.iter().position(|it| Some(&it.name) == form);
        (forms.iter().copied().map(index).collect(), images.into_iter().cloned().collect())
    }

    /// All of the commit's images or none, since one build may use what another has made.
    pub fn stored(&self, commit: &CommitId) -> Result<Found, Miss> {
        let find = |(config, subject): &(Rc<ImageConfig>, Digest)| {
            let result = self.store.as_ref().ok_or(Miss::Absent)?.find(commit, *subject)?.result;
            // Its neighbours hold the worktree's path, which may be longer.
            let own_path = result.as_ref().ok().and_then(|it| it.own_path);
            let is_alike = own_path.is_none_or(|it| !it.is_of_checkout);
            is_alike.then(|| Sampled { config: config.clone(), result }).ok_or(Miss::Absent)
        };
        self.plans[&commit.hash].0.iter().map(|it| it.as_ref().map(find).transpose()).collect()
    }

    /// Why a commit that was once stored is not now.
    pub fn why_missed(&self, commit: &CommitId) -> Option<Miss> {
        let (_, subject) = self.plans[&commit.hash].0.iter().flatten().next()?;
        match self.stored(commit).err()? {
            Miss::Absent => self.store.as_ref()?.nearest(commit, *subject),
            miss => Some(miss),
        }
    }

    /// Says the same of each image that the commit has.
    pub fn unmeasured(&self, commit: &CommitId, reason: &str) -> Found {
        let sampled = |(config, _): &(Rc<ImageConfig>, _)| Sampled {
            config: config.clone(),
            result: Err(reason.to_owned()),
        };
        self.plans[&commit.hash].0.iter().map(|it| it.as_ref().map(sampled)).collect()
    }

    /// `older` has what each image will be held against. Also returns why the commit is not stored,
    /// if that is worth telling. An error means that no further commit should be built.
    pub fn build(
        &mut self,
        commit: &CommitId,
        older: &[Option<Measurement>],
        listener: Listener,
    ) -> Result<(Found, Option<String>), Problem> {
        self.held.get_or_insert_with(interrupt::hold);
        for _ in 1..TRIES {
            let built = self.try_to_build(commit, older, listener.clone(), false);
            if built.is_ok() || interrupt::pending().is_some() {
                return built;
            }
        }
        self.try_to_build(commit, older, listener, true)
    }

    fn try_to_build(
        &mut self,
        commit: &CommitId,
        older: &[Option<Measurement>],
        listener: Listener,
        is_last_try: bool,
    ) -> Result<(Found, Option<String>), Problem> {
        let (worktree, has_targets) = match self.check_out(commit) {
            Ok(checked_out) => checked_out,
            Err(error) => {
                let reason = format!("it cannot be checked out: {error:#}");
                return Ok((self.unmeasured(commit, &reason), None));
            }
        };
        let built = self.build_in(&worktree, has_targets, commit, older, listener, is_last_try);
        self.worktree = Some(worktree);
        built
    }

    fn check_out(&mut self, commit: &CommitId) -> anyhow::Result<(Worktree, bool)> {
        // A build may leave what cannot be removed, and the next commit then gets a new worktree.
        let reused = self.worktree.take().and_then(|worktree| {
            let has_targets = worktree.switch(self.repository, &commit.hash).ok()?;
            Some((worktree, has_targets))
        });
        reused.map_or_else(|| Ok((Worktree::add(self.repository, &commit.hash)?, false)), Ok)
    }

    fn build_in(
        &mut self,
        worktree: &Worktree,
        has_targets: bool,
        commit: &CommitId,
        older: &[Option<Measurement>],
        listener: Listener,
        is_last_try: bool,
    ) -> Result<(Found, Option<String>), Problem> {
        let mut trees = Trees::new(&self.repository.checkout, &worktree.path);
        let reason = |problems: &[Problem]| {
            let message = problems.first().map_or("", |problem| &problem.message);
            message.replace(&format!("{}/", worktree.path.shown()), "")
        };
        let config = match BaseConfig::find(&trees, &self.repository.config) {
            Ok(config) => config,
            Err(problems) => {
                let reason = format!("its budgets.toml cannot be used: {}", reason(&problems));
                return Ok((self.unmeasured(commit, &reason), None));
            }
        };
        let (forms, images) = self.forms_in(&config);
        if has_targets {
            remove_outputs(&images, &trees);
        }
        let dated = if has_targets { trees.touch() } else { trees.backdate() };
        dated.map_err(isolated::cannot_prepare)?;

        let elf_paths = self.project.images.iter().flat_map(|it| &it.elf);
        let elf_paths = elf_paths.map(|elf| resolved(&elf.value)).collect();
        let users = Users {
            project: self.project,
            elf_paths,
            loaded: &[],
            listener: Some(listener),
            is_last_try,
        };
        let built = isolated::build(&images, &config.path, &trees, &users, &mut |built, new| {
            for image in (0..forms.len()).filter(|&image| forms[image] == Some(built)) {
                self.take_step(commit, image, older[image].as_ref(), new);
            }
        })?;

        let watched = self.store.as_ref().map(|it| (it, built.evidence.watch(it, commit)));
        let sample = |(planned, form): (&Option<(Rc<ImageConfig>, Digest)>, Option<usize>)| {
            let (config, subject) = planned.clone()?;
            let outcome = form.map(|index| &built.outcomes[index]);
            let result = match outcome {
                Some(Outcome { saved: Some(saved), problems }) if problems.is_empty() => Ok(saved),
                Some(Outcome { problems, .. }) => Err(reason(problems)),
                None => Err(format!("its budgets.toml has no image `{}`", config.name)),
            };
            // Whether it may hold the checkout's code depends on the checkout, and so is not kept.
            let is_in_doubt = result.is_err() && outcome.is_some_and(|it| it.saved.is_some());
            if let Some((store, Ok(watched))) = watched.as_ref().filter(|_| !is_in_doubt) {
                watched.keep(store, subject, result.as_ref().copied().map_err(String::as_str));
            }
            Some(Sampled { config, result: result.map(|saved| saved.measurement.clone()) })
        };
        let found = self.plans[&commit.hash].0.iter().zip(forms).map(sample).collect();
        Ok((found, watched.and_then(|(_, watched)| watched.err())))
    }

    /// With the ELF at hand, a cause can name the line that brings it in.
    fn take_step(
        &mut self,
        commit: &CommitId,
        image: usize,
        older: Option<&Measurement>,
        (loaded, saved): (&Loaded, &Saved),
    ) {
        let (newer, contents) = (&saved.measurement, &saved.image.contents);
        if let Some(older) = older.filter(|older| older.baseline != newer.baseline)
            && let Some(before) = self.contents(image, older)
        {
            let step =
                loaded.ask(&[], |it, _| Ok(Step::between(before, contents.clone(), Some(it))));
            let step = step.answer.unwrap_or_default();
            let name = step_name(commit, older, newer);
            self.store.as_ref().inspect(|store| store.folder.put(&name.to_string(), &step));
            self.steps.insert(name, step);
        }
        self.latest[image] = Some((newer.baseline, contents.clone()));
    }

    /// The causes of an image's change. There are none if the store has dropped a baseline.
    pub fn step(
        &mut self,
        commit: &CommitId,
        image: usize,
        older: &Measurement,
        newer: &Measurement,
    ) -> Step {
        if older.baseline == newer.baseline {
            return Step::default();
        }
        let name = step_name(commit, older, newer);
        let stored = || self.store.as_ref()?.folder.get(&name.to_string()).ok();
        if let Some(step) = self.steps.get(&name).cloned().or_else(stored) {
            return step;
        }
        let both = self.contents(image, older).zip(self.contents(image, newer));
        let Some((before, after)) = both else { return Step::default() };
        let step = Step::between(before, after, None);
        self.store.as_ref().inspect(|store| store.folder.put(&name.to_string(), &step));
        step
    }

    fn contents(&mut self, image: usize, of: &Measurement) -> Option<Arc<Breakdown>> {
        if self.latest[image].as_ref().is_none_or(|(digest, _)| *digest != of.baseline) {
            let saved = Saved::recall(self.store.as_ref()?, of.clone()).ok()?;
            self.latest[image] = Some((of.baseline, saved.image.contents));
        }
        Some(self.latest[image].as_ref()?.1.clone())
    }

    /// Keeps the store within its bound during a long run.
    pub fn prune(&self) {
        self.store.as_ref().inspect(|store| store.folder.prune());
    }
}

fn step_name(commit: &CommitId, older: &Measurement, newer: &Measurement) -> Digest {
    Digest::of(&(&commit.hash, older.baseline, newer.baseline))
}

/// A target folder may still have the ELF of an image that this commit no longer makes.
fn remove_outputs(images: &[ImageConfig], trees: &Trees) {
    let outputs = images.iter().flat_map(|image| image.elf.iter().chain(&image.map));
    for path in outputs.map(|output| resolved(&output.value)) {
        if path.strip_prefix(trees.worktree).is_ok_and(|it| !trees.files.contains(it)) {
            std::fs::remove_file(path).ok();
        }
    }
}
