//! The `diff` command.

use std::path::Path;

use size_check_analysis::By;
use size_check_budget::{Baseline, Problem, Report, View, diff_saved};

use crate::arguments::Options;
use crate::plan::Plan;
use crate::reference::{Builds, Reference, is_elf};
use crate::{files, schedule};

pub fn run(
    old: &Path,
    old_map: Option<&Path>,
    options: &Options,
    by: By,
) -> Result<Report, Vec<Problem>> {
    let reference = Reference::read(old, old_map)?;
    let Some(new) = saved_baseline(options)? else {
        let plan = Plan::new(options, View::Diff(by))?;
        let mut reference = reference.fitted_to(&plan)?;
        let loaded = schedule::load_all(&plan);
        reference.recognise(&plan, &plan.reported(&loaded));
        return Ok(schedule::check_loaded(&plan, &loaded, Some(&reference)));
    };

    let older = match reference.builds {
        Builds::Measured(older) => older.baseline,
        Builds::Elf { .. } => {
            let map = old_map.map(Path::to_owned);
            let options = Options { elf: Some(old.to_owned()), map, ..options.clone() };
            let plan = Plan { is_saved: true, ..Plan::new(&options, View::Sections)? };
            let report = schedule::check_all(&plan);
            if report.all_problems().next().is_some() {
                return Err(report.all_problems().cloned().collect());
            }
            plan.baseline_of(&report)
        }
    };
    let [older, new] = [older, new].map(|baseline| only(baseline, &options.image));
    if new.images.is_empty() {
        let message = format!("the newer baseline has no image `{}`", options.image.join("`, `"));
        return Err(Problem::new(message).into());
    }
    let is_unnamed = |baseline: &Baseline| baseline.images.iter().any(|image| image.name.is_none());
    if older.images.len().max(new.images.len()) > 1 && (is_unnamed(&older) || is_unnamed(&new)) {
        let problem = Problem::new("one build is a single ELF, and the other has several images");
        return Err(problem.help("pick one with --image").into());
    }
    let every_symbol = Plan::symbols_for(options, View::Diff(by)).is_some();
    Ok(Report { baseline: Some(reference.title), ..diff_saved(&older, &new, by, every_symbol) })
}

/// The newer build, if it is a baseline.
fn saved_baseline(options: &Options) -> Result<Option<Baseline>, Problem> {
    let Some(path) = &options.elf else { return Ok(None) };
    let bytes = files::map(path)?;
    (!is_elf(&bytes)).then(|| Baseline::parse(path, &bytes)).transpose()
}

fn only(mut baseline: Baseline, names: &[String]) -> Baseline {
    let is_wanted = |name: &String| names.is_empty() || names.contains(name);
    baseline.images.retain(|image| image.name.as_ref().is_none_or(is_wanted));
    baseline
}
