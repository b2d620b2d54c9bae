//! The command with no name, which checks the images.

use std::path::Path;

use size_check_budget::config::{self, ImageConfig, RegionConfig, Stated};
use size_check_budget::{Baseline, Margin, Problem, Report, Status, View};

use crate::against::MergeBase;
use crate::arguments::{GateOptions, Options};
use crate::destinations::Claimed;
use crate::files::{self, resolved};
use crate::output::tell;
use crate::plan::{Plan, nearest_config};
use crate::reference::Reference;
use crate::{ratchet, schedule};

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
    if let Some(elf) = options.elf.as_ref().filter(|_| plan.config_path.is_none()) {
        plan.images[0].passed_over = budgets_passed_over(elf);
    }

    let mut report = match (&gate.baseline, &gate.against) {
        (Some(path), _) => {
            let mut older = Reference::read(path, None)?.fitted_to(&plan)?;
            let loaded = schedule::load_all(&plan);
            older.recognise(&plan, &plan.reported(&loaded));
            let mut report = schedule::check_loaded(&plan, &loaded, Some(&older));
            report.problems.extend(older.require_a_shared_image(&plan).err());
            report
        }
        (None, Some(revision)) => {
            let base = MergeBase::find(revision, &plan)?;
            let loaded = schedule::load_all(&plan);
            let mut older = base.build(&plan, &plan.reported(&loaded))?;
            older.recognise(&plan, &plan.reported(&loaded));
            schedule::check_loaded(&plan, &loaded, Some(&older))
        }
        (None, None) => schedule::check_all(&plan),
    };
    if gate.ratchet {
        let lowered = ratchet::lower_budgets(&plan, &mut report, Margin(gate.margin));
        report.problems.extend(lowered.err());
    }
    if let Some(path) = &gate.save_baseline {
        let is_the_old_one = gate.baseline.as_deref().map(resolved) == Some(resolved(path));
        if is_the_old_one && report.status() == Status::Failed {
            // The same build would pass against it on the next try.
            tell(&format!("{} is unchanged: the check against it failed", path.display()));
        } else {
            report.problems.extend(save(path, &plan, &report).err());
        }
    }
    Ok(report)
}

/// The image of the nearest budgets.toml that `elf` belongs to, if it has rules of its own.
fn budgets_passed_over(elf: &Path) -> Option<Stated<String>> {
    let (path, elf) = (nearest_config().ok()?, resolved(elf));
    let is_its_elf = |image: &ImageConfig| match (&image.elf, &image.bin) {
        (Some(own), _) => resolved(&own.value) == elf,
        (None, Some(bin)) => elf.ends_with(&bin.value),
        // Only cargo knows the path, but it lies in a target folder, which cargo marks as a cache.
        (None, None) => elf.ancestors().any(|folder| folder.join("CACHEDIR.TAG").exists()),
    };
    let images = config::parse(&path, &files::map(&path).ok()?).ok()?;
    let image = images.into_iter().find(|image| is_its_elf(image) && image.has_budgets())?;
    Some(Stated { value: image.name, place: image.place })
}

fn save(path: &Path, plan: &Plan, report: &Report) -> Result<(), Problem> {
    let not_saved =
        |cause: &str| Problem::new(format!("`{}` is not saved, since {cause}", path.display()));
    // An image left out of a baseline would count as new, and so escape `max-growth`.
    if report.status() == Status::Unchecked {
        return Err(not_saved("an image was not checked"));
    }
    // The build may have made a file of this name.
    Claimed::default().take_for_baseline(path)?;
    let mut baseline = plan.baseline_of(report);
    let is_partial = plan.config_path.is_none() || plan.selected().count() < plan.images.len();
    if let Some(bytes) = files::map(path).ok().filter(|it| is_partial && Baseline::is_meant(it)) {
        baseline = Baseline::parse(path, &bytes)?.updated_with(baseline).ok_or_else(|| {
            not_saved("it has several images, and this ELF is none of them")
                .help("say which it is with --image")
        })?;
    }
    files::write_atomically(path, &baseline.to_bytes().map_err(|cause| not_saved(&cause))?)
}
