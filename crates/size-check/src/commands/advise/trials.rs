//! `advise --try`: a build with each other setting of the cargo profile.
//!
//! The settings go on cargo's command line, and each build has a target folder of its own. So no
//! file of the project changes, and its own build stays as fresh as it was.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use size_check_analysis::advice::{LEAST_SAVING, ProfileSetting};
use size_check_base::{Delta, Problem, ShowPath, Size};
use size_check_budget::config::{ImageConfig, Stated};
use size_check_report::About;
use size_check_report::views::{Advise, Tried};

use super::profile::{CargoProfile, cargo_step};
use crate::build::cargo;
use crate::project::{Needs, Project};
use crate::system::files::date;

struct Trial {
    settings: Vec<ProfileSetting>,
    deltas: Option<Vec<(String, Delta)>>,
}

pub fn run(
    project: &Project,
    config: &ImageConfig,
    profile: &CargoProfile,
    about: &mut About,
    answer: &mut Advise,
) {
    // A link argument may name one map file for every target folder.
    let map = config.map.as_ref().and_then(|map| Kept::read(&map.value));
    let build = |all: Vec<Vec<ProfileSetting>>| build_each(project, config, profile, about, all);
    let mut trials = build(profile.alternatives.iter().map(|&setting| vec![setting]).collect());
    let winners = winners(&trials);
    trials.extend(build(Vec::from_iter((winners.len() > 1).then_some(winners))));
    about.problems.extend(map.and_then(|map| map.restore().err()));

    answer.advice.retain(|advice| advice.code != ProfileSetting::CODE);
    for trial in trials {
        if trial.saving() >= LEAST_SAVING {
            let shrunk = trial.deltas.iter().flatten().filter(|(_, delta)| delta.0 < 0);
            let saves = shrunk.map(|(region, delta)| (region.clone(), delta.magnitude())).collect();
            answer.advice.push(ProfileSetting::advice(&trial.settings, &profile.name, Some(saves)));
        }
        let settings = trial.settings.iter().map(ToString::to_string).collect();
        answer.tried.push(Tried { settings, deltas: trial.deltas });
    }
}

impl Trial {
    /// In all regions together.
    fn saving(&self) -> Size {
        Delta(-self.deltas.iter().flatten().map(|(_, delta)| delta.0).sum::<i128>()).growth()
    }
}

/// For each key, the setting that saved the most, if one saved anything.
fn winners(trials: &[Trial]) -> Vec<ProfileSetting> {
    let by_key = trials.chunk_by(|a, b| a.settings[0].key() == b.settings[0].key());
    let best = by_key.filter_map(|rivals| rivals.iter().max_by_key(|trial| trial.saving()));
    best.filter(|trial| !trial.saving().is_zero()).map(|trial| trial.settings[0]).collect()
}

fn build_each(
    project: &Project,
    config: &ImageConfig,
    profile: &CargoProfile,
    today: &About,
    all: Vec<Vec<ProfileSetting>>,
) -> Vec<Trial> {
    let configs: Vec<_> = all.iter().filter_map(|it| variant(config, profile, it)).collect();
    let deltas = project.for_each_image(&Vec::from_iter(&configs), Needs::ELF, |loaded| {
        let built = loaded.ask(&[], |_, _| Ok(()));
        let regions = today.regions().iter().zip(built.about.regions());
        let deltas = regions
            .map(|(old, new)| (old.name.clone(), Delta::between(old.total.used, new.total.used)));
        built.answer.map(|()| deltas.collect())
    });
    all.into_iter().zip(deltas).map(|(settings, deltas)| Trial { settings, deltas }).collect()
}

/// Only cargo's step runs. The others work on the files of the project's own build.
fn variant(
    config: &ImageConfig,
    profile: &CargoProfile,
    settings: &[ProfileSetting],
) -> Option<ImageConfig> {
    let (mut step, (program, path)) = (cargo_step(config)?.clone(), &profile.program);
    let lines: Vec<_> = settings.iter().map(ToString::to_string).collect();
    let label = lines.join("-").replace(" = ", "-").replace('"', "");
    let folder = std::path::absolute(path.with_file_name("size-check-try").join(label)).ok()?;

    let words = &mut step.value;
    cargo::remove_option(words, "--target-dir");
    let mut added = vec![format!("--target-dir={}", folder.shown())];
    added.extend(lines.iter().map(|line| format!("--config=profile.{}.{line}", profile.name)));
    // Of several `--config` the last counts, and what follows `--` is for rustc.
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, added);
    Some(ImageConfig {
        name: format!("{} with {}", config.name, lines.join(", ")),
        build: vec![step],
        bin: Some(Stated::typed(program.clone())),
        elf: None,
        map: None,
        ..config.clone()
    })
}

/// A file as it was.
struct Kept<'p> {
    path: &'p Path,
    bytes: Vec<u8>,
    modified: SystemTime,
}

impl<'p> Kept<'p> {
    fn read(path: &'p Path) -> Option<Self> {
        Some(Self { path, bytes: fs::read(path).ok()?, modified: date(path)? })
    }

    fn restore(self) -> Result<(), Problem> {
        if date(self.path) == Some(self.modified) {
            return Ok(());
        }
        let written = fs::write(self.path, &self.bytes).and_then(|()| {
            File::options().write(true).open(self.path)?.set_modified(self.modified)
        });
        written.map_err(|cause| {
            let path = self.path.shown();
            Problem::new(format!("a trial build wrote `{path}`, which cannot be restored: {cause}"))
                .help("link the image again")
        })
    }
}
