//! Puts drafts through the gate, so that `init` measures exactly as the gate later will.

use std::path::{Path, PathBuf};

use size_check_budget::config::{self, ImageConfig, Stated};
use size_check_budget::{Code, ImageReport, Problem, Report, View};

use super::draft::{Build, Draft, LinkInputs};
use super::{paths, template};
use crate::cargo::CargoBuild;
use crate::plan::{CONFIG_NAME, Plan};
use crate::progress::Progress;
use crate::schedule;

/// Checks by `text`, as if it were the budgets.toml of this folder.
pub fn check(text: &str, runs_builds: bool) -> Result<Report, Vec<Problem>> {
    let path = PathBuf::from(CONFIG_NAME);
    let images = config::parse(&path, text.as_bytes())?;
    let plan = Plan { runs_builds, ..Plan::of_images(images, Some(path), View::Gate) };
    Ok(schedule::check_all(&plan))
}

/// Builds nothing. None if the image cannot be checked.
pub fn check_one(draft: &Draft) -> Option<ImageReport> {
    let mut report = check(&template::unmeasured(std::slice::from_ref(draft)), false).ok()?;
    report.images.pop().filter(|image| image.problems.is_empty())
}

pub fn build(build: &Build) -> Result<Option<CargoBuild>, Problem> {
    let config = ImageConfig {
        name: "firmware".into(),
        build: build.commands.iter().cloned().map(Stated::unplaced).collect(),
        build_dir: build.folder.clone().map(PathBuf::from),
        ..ImageConfig::default()
    };
    crate::build::build(&config, None, &Progress::new(1))
}

/// Refuses figures that are missing, or that were held against the wrong memory.
pub fn require_measured(report: &Report) -> Result<(), Vec<Problem>> {
    let findings = report.images.iter().flat_map(|image| &image.findings);
    let mismatches = findings.filter(|finding| finding.code == Code::ScriptMismatch).map(|it| {
        let problem = Problem::new(format!("this script did not link this ELF: {}", it.message));
        Problem { help: it.help.clone(), ..problem.at(it.excerpt.clone()) }
    });
    let mut problems: Vec<_> = report.all_problems().cloned().chain(mismatches).collect();
    for problem in &mut problems {
        // The user has no such file to look at.
        problem.excerpt.take_if(|excerpt| excerpt.path == Path::new(CONFIG_NAME));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// Drops the folders and symbols without which the gate reads the same scripts to the same result.
/// A link has many of them for its libraries, and each would be one more thing to keep current.
pub fn drop_needless_inputs(draft: &mut Draft, measured: &ImageReport) {
    let outcome = |image: &ImageReport| {
        let scripts = image.scripts.iter().map(|path| paths::canonical(Path::new(path)));
        let regions = image.regions.iter().map(|row| (row.origin, row.length, row.used));
        let codes = image.findings.iter().map(|finding| finding.code);
        (scripts.collect::<Vec<_>>(), regions.collect::<Vec<_>>(), codes.collect::<Vec<_>>())
    };
    let (dirs, defsyms) = (draft.link.search_dirs.len(), draft.link.defsyms.len());
    let mut try_dropping = |drop_one: &dyn Fn(&mut LinkInputs)| {
        let mut shorter = draft.clone();
        drop_one(&mut shorter.link);
        if check_one(&shorter).is_some_and(|image| outcome(&image) == outcome(measured)) {
            *draft = shorter;
        }
    };
    try_dropping(&|link| link.folder = None);
    for index in (0..dirs).rev() {
        try_dropping(&|link| drop(link.search_dirs.remove(index)));
    }
    for index in (0..defsyms).rev() {
        try_dropping(&|link| drop(link.defsyms.remove(index)));
    }
}
