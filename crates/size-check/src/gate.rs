//! The command with no name, which checks the images.

use std::path::Path;

use size_check_budget::config::{RegionConfig, Stated};
use size_check_budget::{Margin, Problem, Report, Status, View};

use crate::arguments::{GateOptions, Options};
use crate::plan::Plan;
use crate::reference::Reference;
use crate::{against, files, ratchet, schedule};

pub fn run(options: &Options, gate: &GateOptions) -> Result<Report, Vec<Problem>> {
    let mut plan = Plan::new(options, View::Gate)?;
    for image in &mut plan.images {
        image.regions.extend(gate.max.iter().map(|(name, max)| RegionConfig {
            name: name.clone(),
            max: Some(Stated::unplaced(*max)),
            ..RegionConfig::default()
        }));
    }
    plan.deny_warnings = gate.deny_warnings;
    plan.is_saved = gate.save_baseline.is_some();
    plan.reference = match (&gate.baseline, &gate.against) {
        (Some(path), _) => Some(Reference::read(path, None)?.fitted_to(&plan)?),
        (None, Some(revision)) => Some(against::build_merge_base(revision, &plan)?),
        (None, None) => None,
    };

    let mut report = schedule::check_all(&plan);
    if gate.ratchet {
        let lowered = ratchet::lower_budgets(&plan, &mut report, Margin(gate.margin));
        report.problems.extend(lowered.err());
    }
    if let Some(path) = &gate.save_baseline {
        report.problems.extend(save(path, &plan, &report).err());
    }
    Ok(report)
}

fn save(path: &Path, plan: &Plan, report: &Report) -> Result<(), Problem> {
    // An image left out of a baseline would count as new, and so escape `max-growth`.
    if report.status() == Status::Unchecked {
        let message = format!("`{}` is not saved, since an image was not checked", path.display());
        return Err(Problem::new(message));
    }
    files::write_atomically(path, &plan.baseline_of(report).to_bytes())
}
