//! The command with no name, which holds the images against their budgets.

mod ratchet;
mod save;

use std::path::{Path, PathBuf};

use clap::Args;
use size_check_analysis::Depth;
use size_check_base::{Problem, ShowPath};
use size_check_budget::config::{Amount, ImageConfig, RegionConfig, Stated};
use size_check_budget::{Margin, Older, Outcome, OwnerNeeds, Remarks, Status, Verdict};
use size_check_report::{Drawing, PerImage, Report};

use crate::against::{FreshBuild, MergeBase};
use crate::options::{Options, pair};
use crate::output::Output;
use crate::project::{Builds, Loaded, Needs, Project, Reference, nearest_config, read_config};
use crate::system::files::resolved;

const NEEDS: Needs = Needs { regions: true, ..Needs::ELF };

#[derive(Args, Default)]
#[command(next_help_heading = "Gate")]
pub struct GateOptions {
    /// A region's budget, as in FLASH=240K; repeatable
    #[arg(long, value_name = "REGION=SIZE", value_parser = budget)]
    max: Vec<(String, Amount)>,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Measure growth against a saved baseline or an ELF
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Measure growth against a build of the merge base
    #[arg(long, value_name = "REV", conflicts_with = "baseline")]
    against: Option<String>,
    /// Save this build as a baseline
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// Lower each `max` in budgets.toml to today's use plus a margin
    #[arg(long, conflicts_with_all = ["elf", "max", "script", "map", "defsym"])]
    ratchet: bool,
    /// The margin, as in 2K or 3% of the use [default: 5%]
    #[arg(long, value_name = "SIZE", requires = "ratchet")]
    margin: Option<Amount>,
}

fn budget(text: &str) -> Result<(String, Amount), String> {
    let (region, size) = pair(text)?;
    Ok((region, size.parse()?))
}

pub fn run(options: &Options, gate: &GateOptions) -> Status {
    let (inputs, saved) = (gate.baseline.iter().collect(), gate.save_baseline.as_deref());
    Output { inputs, saved, ..Output::new(options) }.publish(|| {
        let mut project = Project::open(options)?;
        for image in &mut project.images {
            image.regions.extend(gate.max.iter().map(|(name, max)| RegionConfig {
                name: name.clone(),
                max: Some(Stated::typed(*max)),
                ..RegionConfig::default()
            }));
        }
        if let Some(elf) = options.elf.as_ref().filter(|_| project.config_path.is_none()) {
            project.images[0].passed_over = budgets_passed_over(elf);
        }

        let reports = options.output.report.iter().map(|file| &file.path);
        let own_files = reports.chain(&gate.baseline).chain(&gate.save_baseline);
        let fresh = FreshBuild::expect(&project, options, &needed(&project), own_files)?;
        let mut report = check(&project, options, gate, fresh.as_ref())?;
        fresh.map(FreshBuild::store).transpose()?;
        if gate.ratchet {
            let lowered = ratchet::lower_budgets(&project, &mut report, Margin(gate.margin));
            report.problems.extend(lowered.err());
        }
        if let Some(path) = saved {
            report
                .problems
                .extend(save::save(path, gate.baseline.as_deref(), &project, &report).err());
        }
        Ok(report)
    })
}

/// Builds and judges the selected images. It writes nothing.
pub fn check(
    project: &Project,
    options: &Options,
    gate: &GateOptions,
    fresh: Option<&FreshBuild>,
) -> Result<Report<Verdict>, Vec<Problem>> {
    let required = gate.save_baseline.as_ref().map(|_| Depth::Files);
    let needs = OwnerNeeds { required, wanted: options.owners_shown() };
    let judge = |loaded: &Loaded, older: &Older| {
        fresh.inspect(|fresh| fresh.note(loaded));
        judge(loaded, older, needs, options.draws())
    };
    let images = needed(project);

    let mut report = match (&gate.baseline, &gate.against) {
        (Some(path), _) => against_file(path, project, &images, judge)?,
        (None, Some(revision)) => {
            let base = MergeBase::find(revision, project)?;
            let loaded = project.load_all(&images, NEEDS);
            base.build(project, &loaded)?
                .compare_loaded(project, &loaded, |it, older| judge(it, older.get()))
        }
        (None, None) => Report::of_images(
            project.for_each_image(&images, NEEDS, |it| judge(&it, &Older::NoBaseline)),
        ),
    };
    let outcomes = images.iter().zip(&mut report.images).map(|(config, image)| Outcome {
        config,
        verdict: image.answer.as_mut(),
        problems: &mut image.about.problems,
        is_reported: project.selects(config),
    });
    size_check_budget::conclude(
        &mut outcomes.collect::<Vec<_>>(),
        &project.images,
        gate.deny_warnings,
    );
    let mut is_reported = images.iter().map(|config| project.selects(config));
    report.images.retain(|_| is_reported.next() == Some(true));
    Ok(report)
}

/// An image that a selected one must keep clear of, or lie inside, is read too.
fn needed(project: &Project) -> Vec<&ImageConfig> {
    let neighbours: Vec<_> =
        project.selected().into_iter().flat_map(ImageConfig::neighbours).collect();
    let is_needed = |it: &&ImageConfig| project.selects(it) || neighbours.contains(&&*it.name);
    project.images.iter().filter(is_needed).collect()
}

fn judge(loaded: &Loaded, older: &Older, needs: OwnerNeeds, draws: bool) -> PerImage<Verdict> {
    if let Some(verdict) = loaded.unmeasured_verdict() {
        return verdict;
    }
    loaded.ask(&[], |image, about| {
        if draws {
            about.drawing = Drawing::of(image);
        }
        let (figures, mut remarks) = (about.figures.get_or_insert_default(), Remarks::default());
        for artifact in loaded.artifacts.iter().cloned() {
            match artifact {
                Ok(artifact) => figures.artifacts.push(artifact),
                Err(problem) => remarks.problems.push(problem),
            }
        }
        let verdict =
            size_check_budget::check(image, loaded.config, older, needs, figures, &mut remarks);
        about.caveats.extend(remarks.caveats);
        about.problems = remarks.problems;
        Ok(verdict)
    })
}

fn against_file(
    path: &Path,
    project: &Project,
    images: &[&ImageConfig],
    judge: impl Fn(&Loaded, &Older) -> PerImage<Verdict> + Sync,
) -> Result<Report<Verdict>, Problem> {
    let (reference, name) = (Reference::read(path, None)?, path.shown());
    let stored = match &reference.builds {
        Builds::Measured(older) => Some(older.baseline.images.len()),
        Builds::Elf { .. } => None,
    };
    let mut report = reference.compare(project, images, NEEDS, |loaded, older| {
        let older = older.get();
        // An older ELF is laid out by today's script, which may have moved the regions since.
        let outside = older.contents().map(|older| older.outside);
        let Some(outside) = outside.filter(|it| stored.is_none() && !it.is_zero()) else {
            return judge(loaded, older);
        };
        let message = format!(
            "`{name}` has {} outside today's memory regions, so growth cannot be measured",
            outside.exact()
        );
        let help = "give a baseline that was saved with its own script, or use --against";
        let mut image = judge(loaded, &Older::Unmeasured);
        image.about.problems.push(Problem::new(message).help(help));
        image
    })?;
    // Every image would count as new, and so escape `max-growth`.
    if stored == Some(report.gone.len()) && project.selected().iter().any(|it| it.limits_growth()) {
        let message = format!(
            "`{name}` has none of these images, so growth cannot be measured: it has `{}`",
            report.gone.join("`, `")
        );
        report
            .problems
            .push(Problem::new(message).help("give this project's baseline, or save a new one"));
    }
    Ok(report)
}

/// The image of the nearest budgets.toml that `elf` belongs to, if it has rules of its own.
fn budgets_passed_over(elf: &Path) -> Option<Stated<String>> {
    let elf = resolved(elf);
    let is_its_elf = |image: &ImageConfig| match (&image.elf, &image.bin) {
        (Some(own), _) => resolved(&own.value) == elf,
        (None, Some(bin)) => elf.ends_with(&bin.value),
        // Only cargo knows the path, but it lies in a target folder, which cargo marks as a cache.
        (None, None) => elf.ancestors().any(|folder| folder.join("CACHEDIR.TAG").exists()),
    };
    let images = read_config(&nearest_config().ok()?).ok()?;
    let image = images.into_iter().find(|image| is_its_elf(image) && image.has_budgets())?;
    Some(Stated { value: image.name, place: image.place })
}
