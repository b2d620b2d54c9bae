//! `merge`: one verdict and one report from the JSON reports of a CI matrix.
//!
//! It judges nothing again. Each job has applied the rules that look across images itself, since it
//! builds the images that its own are held against.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use clap::Args;
use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_budget::{Standing, Status, Verdict};
use size_check_report::{About, PerImage, Report, read_report};

use crate::options::{Options, OutputOptions};
use crate::output::Output;
use crate::project::{Project, nearest_config, picks};
use crate::system::files;

#[derive(Args)]
pub struct MergeOptions {
    /// What the gate wrote with --report FILE.json
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// The budgets file [default: nearest budgets.toml]
    #[arg(long, value_name = "FILE", help_heading = "Images")]
    config: Option<PathBuf>,
    /// Only the images of this name or pattern; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Images")]
    image: Vec<String>,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn run(merge: &MergeOptions) -> Status {
    let (config, image, output) = (merge.config.clone(), merge.image.clone(), merge.output.clone());
    let options = Options { config, image, output, ..Options::default() };
    Output { inputs: merge.reports.iter().collect(), ..Output::new(&options) }.publish(|| {
        if options.config.is_none() {
            let help = "it says which images there must be; check it out, or give --config";
            nearest_config().map_err(|problem| problem.help(help))?;
        }
        let project = Project::open(&options)?;
        let mut merged = Merged::default();
        for path in &merge.reports {
            match files::map(path).and_then(|bytes| read_report(path, &bytes)) {
                Ok(report) => merged.add(path, report),
                Err(problem) => merged.problems.push(problem),
            }
        }
        let mut report = merged.into_report(&project, &merge.image);
        let verdicts = report.images.iter_mut().flat_map(|image| &mut image.answer);
        verdicts.filter(|_| merge.deny_warnings).for_each(Verdict::deny_warnings);
        Ok(report)
    })
}

#[derive(Default)]
struct Merged<'a> {
    /// By name, each with the report that it came from.
    images: HashMap<String, (&'a Path, PerImage<Verdict>)>,
    baselines: Vec<String>,
    gone: Vec<String>,
    problems: Vec<Problem>,
}

impl<'a> Merged<'a> {
    fn add(&mut self, path: &'a Path, report: Report<Verdict>) {
        self.baselines.extend(report.baseline);
        self.gone.extend(report.gone);
        self.problems.extend(report.problems.into_iter().map(|problem| Problem {
            message: format!("the run that wrote `{}` says: {}", path.shown(), problem.message),
            ..problem
        }));
        for image in report.images {
            let name = image.about.name.clone();
            let kept = match self.images.remove(&name) {
                Some(earlier) => one_of(earlier, (path, image)),
                None => (path, image),
            };
            self.images.insert(name, kept);
        }
    }

    /// The images come in the order of budgets.toml, and then those that it lacks.
    fn into_report(mut self, project: &Project, patterns: &[String]) -> Report<Verdict> {
        // Only the job that built a renamed image can tell that its older form is not gone.
        let figures = self.images.values().flat_map(|(_, image)| &image.about.figures);
        let mut seen: HashSet<_> = figures.filter_map(|it| it.previous_name.clone()).collect();
        self.gone.retain(|name| seen.insert(name.clone()));

        let expected = project.selected();
        let missing = expected.iter().filter(|config| !self.images.contains_key(&config.name));
        let absence = absence(&missing.copied().collect::<Vec<_>>());
        let images = expected.iter().map(|config| match self.images.remove(&config.name) {
            Some((path, mut image)) => {
                image.about.problems.extend(unjudged(path, &image, config));
                image.about.problems.extend(outdated(path, &image, config));
                image
            }
            None => {
                let (name, problems) = (config.name.clone(), vec![absence.clone()]);
                PerImage { about: About { name, problems, ..About::default() }, answer: None }
            }
        });
        let mut images: Vec<_> = images.collect();
        let mut others: Vec<_> = self.images.into_values().map(|(_, image)| image).collect();
        others.retain(|it| {
            patterns.is_empty() || patterns.iter().any(|own| picks(own, &it.about.name))
        });
        others.sort_by(|first, second| first.about.name.cmp(&second.about.name));
        images.extend(others);

        self.baselines.sort();
        self.baselines.dedup();
        let baseline = (!self.baselines.is_empty()).then(|| listed(&self.baselines, ""));
        Report { baseline, gone: self.gone, problems: self.problems, ..Report::of_images(images) }
    }
}

type Found<'a> = (&'a Path, PerImage<Verdict>);

/// Several jobs may check one image, such as a bootloader. If they disagree, one report is stale.
fn one_of<'a>(first: Found<'a>, second: Found<'a>) -> Found<'a> {
    let outcome = |image: &PerImage<Verdict>| {
        let regions = image.about.regions().iter().map(|it| (it.name.clone(), it.total.used));
        (image.status(), regions.collect::<Vec<_>>())
    };
    let message = format!(
        "`{}` and `{}` differ on image `{}`",
        first.0.shown(),
        second.0.shown(),
        first.1.about.name
    );
    let differ = outcome(&first.1) != outcome(&second.1);
    let rank = |image: &PerImage<Verdict>| (image.status(), image.findings().len());
    let mut worse = if rank(&second.1) > rank(&first.1) { second } else { first };
    let help = "leave out the report of an earlier run, and give each board an image of its own";
    worse.1.about.problems.extend(differ.then(|| Problem::new(message).help(help)));
    worse
}

fn absence(missing: &[&ImageConfig]) -> Problem {
    let names: Vec<_> = missing.iter().map(|config| config.name.clone()).collect();
    let noun = if names.len() == 1 { "image" } else { "images" };
    Problem::new(format!("no report has the {noun} {}", listed(&names, "`")))
        .at(missing.first().and_then(|config| config.place.excerpt()))
        .help("see whether its job ran and kept its report; or name the images that count with --image")
}

/// The report of an earlier release's `diff` looks like the gate's, but has no findings.
fn unjudged(path: &Path, image: &PerImage<Verdict>, config: &ImageConfig) -> Option<Problem> {
    let verdict = image.verdict().filter(|_| config.levels.is_empty())?;
    let over = image.about.regions().iter().find(|it| it.standing() == Standing::Over)?;
    (verdict.findings.is_empty() && verdict.allowed.is_empty()).then(|| {
        let (path, name) = (path.shown(), &config.name);
        Problem::new(format!("`{path}` passes `{name}` although {} is over its limit", over.name))
            .help("give the report of the gate, and not that of `diff`")
    })
}

/// A report that is left from before a budget was lowered must not pass the image.
fn outdated(path: &Path, image: &PerImage<Verdict>, config: &ImageConfig) -> Option<Problem> {
    let figures = image.about.figures.as_ref().filter(|_| image.status() == Status::Passed)?;
    let (what, place) = figures.newly_over(config)?;
    let (path, name) = (path.shown(), &config.name);
    let message = format!("`{path}` passes `{name}` by another budget: {what} is over this one");
    let help = "run its job again, with this budgets.toml and no --max";
    Some(Problem::new(message).at(place.excerpt()).help(help))
}

fn listed(names: &[String], quote: &str) -> String {
    const MOST_NAMED: usize = 5;
    let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
    let named: Vec<_> = named.iter().map(|name| format!("{quote}{name}{quote}")).collect();
    named.join(", ")
        + &rest.first().map(|_| format!(" and {} more", rest.len())).unwrap_or_default()
}
