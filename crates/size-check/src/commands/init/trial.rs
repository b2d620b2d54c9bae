//! Puts drafts through the gate, so that `init` measures exactly as the gate later will.

use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_budget::{SCRIPT_MISMATCH, Verdict, parse_config};
use size_check_report::{PerImage, Report};

use super::draft::Draft;
use super::template;
use crate::build::link_command::LinkInputs;
use crate::commands::gate;
use crate::project::{Building, CONFIG_NAME, Project};
use crate::system::files;

/// Checks the `drafts` among the images of `text`, as if that were the budgets.toml of this folder.
pub fn check(
    text: &[u8],
    drafts: &[Draft],
    runs_builds: bool,
) -> Result<Report<Verdict>, Vec<Problem>> {
    let path = PathBuf::from(CONFIG_NAME);
    let images = parse_config(&path, text)?;
    let building = if runs_builds { Building::InPlace } else { Building::Skipped };
    let mut project = Project::new(images, Some(path), building);
    project.select(&Vec::from_iter(drafts.iter().map(|draft| draft.name.clone())))?;
    gate::check(&project, &<_>::default(), &<_>::default(), None)
}

/// Builds nothing. None if the image cannot be checked.
pub fn check_one(draft: &Draft) -> Option<PerImage<Verdict>> {
    let drafts = std::slice::from_ref(draft);
    let mut report = check(template::unmeasured(drafts).as_bytes(), drafts, false).ok()?;
    report.images.pop().filter(|image| image.about.problems.is_empty())
}

/// Refuses figures that are missing, or that were held against the wrong memory.
pub fn require_measured(report: &Report<Verdict>) -> Result<(), Vec<Problem>> {
    let mismatches =
        report.findings().filter(|finding| finding.code == SCRIPT_MISMATCH).map(|it| {
            let problem =
                Problem::new(format!("this script did not link this ELF: {}", it.message));
            Problem { help: it.help.clone(), ..problem.at(it.excerpt.clone()) }
        });
    let mut problems: Vec<_> = report.all_problems().cloned().chain(mismatches).collect();
    for problem in &mut problems {
        // The draft is not written yet, so its lines would mean nothing to the user.
        problem.excerpt.take_if(|excerpt| excerpt.path == Path::new(CONFIG_NAME));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// Drops the folders and symbols without which the gate reads the same scripts to the same result.
/// A link has many of them for its libraries, and each would be one more thing to keep current.
pub fn drop_needless_inputs(draft: &mut Draft, measured: &PerImage<Verdict>) {
    let outcome = |image: &PerImage<Verdict>| {
        let scripts = image.about.files.iter().map(|path| files::canonical(path).ok());
        let regions = image.about.regions().iter().map(|row| (row.range, row.total.used));
        let codes = image.findings().iter().map(|finding| finding.code);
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
    try_dropping(&|link| link.folder.clear());
    for index in (0..dirs).rev() {
        try_dropping(&|link| drop(link.search_dirs.remove(index)));
    }
    for index in (0..defsyms).rev() {
        try_dropping(&|link| drop(link.defsyms.remove(index)));
    }
}
