//! `diff`: what changed between two builds, each of which is an ELF, a map or a baseline.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use size_check_analysis::{Breakdown, By, Depth, Image, Ledger, MapUse};
use size_check_base::Problem;
use size_check_budget::stack::{StackFigures, is_worth_comparing};
use size_check_budget::{Baseline, BaselineImage, Figures, Older, Status};
use size_check_report::views::Diff;
use size_check_report::{About, Drawing, PerImage, Report};

use crate::options::{Options, RowOptions};
use crate::output::Output;
use crate::project::{
    Builds, Loaded, Measured, Needs, Pending, Project, Reference, is_elf, is_map, picks,
};
use crate::system::files;

const STACK_LEFT_OUT: &str = "the fixed frames together fit the stack, so its depth and its bound are compared only with a `stack` budget";

#[derive(Args)]
#[command(mut_arg("elf", |new| {
    new.value_name("NEW").help("The newer ELF, map or baseline [default: budgets.toml's images]")
}))]
pub struct DiffOptions {
    /// The older ELF, map or baseline
    old: PathBuf,
    /// The map file of the older ELF
    #[arg(long, value_name = "FILE", help_heading = "Link")]
    old_map: Option<PathBuf>,
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    options: Options,
}

pub fn run(DiffOptions { old, old_map, rows, options }: &DiffOptions) -> Status {
    let inputs = old_map.iter().chain([old]).collect();
    Output { rows: rows.limit, inputs, ..Output::new(options) }.publish(|| {
        let options = &with_map_in_place(options.clone());
        let Reference { title, builds } = Reference::read(old, old_map.as_deref())?;
        let Some(new) = saved_baseline(options)? else {
            let project = Project::open(options)?;
            let diff = |loaded: &Loaded, older: &Pending| of_image(loaded, older, rows.by, options);
            return Ok(Reference { title, builds }.compare(
                &project,
                &project.selected(),
                Needs::ELF,
                diff,
            )?);
        };
        let older = match builds {
            Builds::Measured(older) => older.baseline,
            Builds::Elf { .. } => measure(old, old_map.as_deref(), options)?,
        };
        Ok(Report { baseline: Some(title), ..of_saved(older, new, rows.by, &options.image)? })
    })
}

fn of_image(loaded: &Loaded, older: &Pending, by: By, options: &Options) -> PerImage<Diff> {
    loaded.ask(&[], |image, about| {
        if options.draws() {
            about.drawing = Drawing::of(image);
        }
        if is_worth_comparing(image, loaded.config) {
            let usage = image.stack(&loaded.config.stack.annotations()).ok();
            let stack = usage.map(|usage| StackFigures::new(image, loaded.config, &usage));
            about.figures.get_or_insert_default().stack = stack;
        } else {
            older.do_without_stack();
            about.caveats.push(STACK_LEFT_OUT.to_owned());
        }
        // A diff is between like and like.
        let lacks_map = image.link().map_file.is_some()
            && older.get().contents().is_some_and(|older| !older.evidence.map);
        let owners =
            image.owners(Depth::Files, if lacks_map { MapUse::Without } else { MapUse::With })?;
        compare(Some(image), owners.contents.clone(), older.get(), by, about)
    })
}

/// Unlike the gate, a diff accounts for every byte of a new image.
fn compare(
    image: Option<&Image>,
    contents: Arc<Breakdown>,
    older: &Older,
    by: By,
    about: &mut About,
) -> Result<Diff, Problem> {
    about.figures.iter_mut().for_each(|figures| older.label(figures));
    about.enter(match older.contents() {
        Some(older) => Ledger::against(older.clone(), contents)?,
        None => Ledger::of_new_image(contents),
    });
    about.figures.iter_mut().for_each(|figures| figures.explain(image));
    Ok(Diff::new(by, about))
}

/// Moves a map that stands where an ELF would to `--map`.
fn with_map_in_place(mut options: Options) -> Options {
    let map = options.elf.take_if(|path| files::map(path).is_ok_and(|bytes| is_map(&bytes)));
    options.link.map = map.or(options.link.map);
    options
}

/// The newer build, if it is a baseline.
fn saved_baseline(options: &Options) -> Result<Option<Baseline>, Problem> {
    let Some(path) = &options.elf else { return Ok(None) };
    let bytes = files::map(path)?;
    (!is_elf(&bytes)).then(|| Baseline::parse(path, &bytes)).transpose()
}

fn measure(elf: &Path, map: Option<&Path>, options: &Options) -> Result<Baseline, Vec<Problem>> {
    let mut options = Options { elf: Some(elf.to_owned()), ..options.clone() };
    options.link.map = map.map(Path::to_owned);
    let project = Project::open(&with_map_in_place(options))?;
    let images = project.for_each_image(&project.selected(), Needs::ELF, |it| it.saved());
    Ok(Baseline { images: images.into_iter().collect::<Result<_, _>>()? })
}

fn of_saved(
    mut older: Baseline,
    mut new: Baseline,
    by: By,
    wanted: &[String],
) -> Result<Report<Diff>, Problem> {
    for baseline in [&mut older, &mut new].into_iter().filter(|_| !wanted.is_empty()) {
        let is_wanted = |name: &String| wanted.iter().any(|pattern| picks(pattern, name));
        baseline.images.retain(|image| image.name.as_ref().is_none_or(is_wanted));
    }
    if new.images.is_empty() {
        return Err(Problem::new(format!(
            "the newer baseline has no image `{}`",
            wanted.join("`, `")
        )));
    }
    let is_unnamed = |baseline: &Baseline| baseline.images.iter().any(|image| image.name.is_none());
    if older.images.len().max(new.images.len()) > 1 && (is_unnamed(&older) || is_unnamed(&new)) {
        let problem = Problem::new("one build is a single ELF, and the other has several images");
        return Err(problem.help("pick one with --image"));
    }

    let mut older = Measured { baseline: older, ..Measured::default() };
    let names: Vec<_> = new.images.iter().map(|image| image.name.as_deref()).collect();
    older.recognise(
        &names,
        new.images.iter().map(|it| (it.name.as_deref(), || Some(it.contents.clone()))),
    );
    let images = new.images.iter().map(|BaselineImage { name, contents, stack }| {
        let older = older.of(name.as_deref()).unwrap_or_default();
        let (name, mut figures) =
            (name.clone().unwrap_or("image".into()), Figures::of_saved(contents));
        figures.stack = stack.as_deref().map(StackFigures::of_saved);
        let mut about = About { name, figures: Some(figures), ..About::default() };
        let answer = compare(None, contents.clone(), &older, by, &mut about);
        PerImage { answer: answer.map_err(|problem| about.problems.push(problem)).ok(), about }
    });
    Ok(Report { gone: older.gone(&names), ..Report::of_images(images.collect()) })
}
