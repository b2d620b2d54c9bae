//! `--save-baseline`: writes what the gate has measured.

use std::path::Path;

use size_check_base::{Problem, ShowPath};
use size_check_budget::{Baseline, BaselineImage, Status, Verdict};
use size_check_report::Report;

use crate::output::destinations::Claimed;
use crate::project::Project;
use crate::system::files::{self, resolved};
use crate::system::terminal::tell;

/// `held_against` is the file that the run took for its baseline.
pub fn save(
    path: &Path,
    held_against: Option<&Path>,
    project: &Project,
    report: &Report<Verdict>,
) -> Result<(), Problem> {
    let not_saved =
        |cause: &str| Problem::new(format!("`{}` is not saved, since {cause}", path.shown()));
    match report.status() {
        // An image left out of a baseline would count as new, and so escape `max-growth`.
        Status::Unchecked => return Err(not_saved("an image was not checked")),
        // No firmware was made, so later builds are better held against the last one that was.
        _ if report.images.iter().flat_map(|it| &it.answer).any(Verdict::is_of_failed_link) => {
            tell(&format!("{} is not saved: the firmware does not fit", path.shown()));
            return Ok(());
        }
        // The same build would pass against it on the next try.
        Status::Failed if held_against.map(resolved) == Some(resolved(path)) => {
            tell(&format!("{} is unchanged: the check against it failed", path.shown()));
            return Ok(());
        }
        _ => {}
    }
    // The build may have made a file of this name.
    Claimed::default().take_for_baseline(path)?;

    let selected = project.selected();
    let images = selected.iter().zip(&report.images).filter_map(|(config, image)| {
        let contents = image.about.ledger()?.measured.clone();
        let stack = image.about.stack().map(|stack| stack.saved().into());
        Some(BaselineImage { name: config.stated_name().map(str::to_owned), contents, stack })
    });
    let mut baseline = Baseline { images: images.collect() };
    let is_partial = project.config_path.is_none() || selected.len() < project.images.len();
    if let Some(bytes) = files::map(path).ok().filter(|it| is_partial && Baseline::is_meant(it)) {
        baseline = Baseline::parse(path, &bytes)?.updated_with(baseline).ok_or_else(|| {
            not_saved("it has several images, and this ELF is none of them")
                .help("say which it is with --image")
        })?;
    }
    files::write_atomically(path, &baseline.to_bytes().map_err(|cause| not_saved(&cause))?)
}
