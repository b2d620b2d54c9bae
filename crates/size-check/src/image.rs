//! Builds one image, reads its files and hands them to the rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use size_check_analysis::Breakdown;
use size_check_budget::config::ImageConfig;
use size_check_budget::{Checked, Inputs, Older, Problem, Request, View, list_regions};
use size_check_budget::{GraphRequest, unused_in_objects};
use size_check_elf::Elf;

use crate::build::build;
use crate::cargo::CargoBuild;
use crate::link::LinkFiles;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::reference::{Builds, Reference};
use crate::{files, reach};

/// An image that is built, with its files read.
pub struct Loaded<'a> {
    pub config: &'a ImageConfig,
    pub elf_path: Option<PathBuf>,
    files: Result<Files<'a>, Vec<Problem>>,
}

struct Files<'a> {
    cargo: Option<CargoBuild>,
    /// None where `regions` or `unused` does without.
    elf: Option<Mmap>,
    link: LinkFiles<'a>,
}

impl<'a> Loaded<'a> {
    pub fn new(config: &'a ImageConfig, plan: &Plan, progress: &Progress) -> Self {
        let mut elf_path = None;
        let files = read(config, plan, progress, &mut elf_path);
        Self { config, elf_path, files }
    }

    /// Makes it safe from the builds that follow.
    pub fn detached(self) -> Self {
        let files = self.files.and_then(|mut files| {
            files.link.detach()?;
            Ok(Files { elf: files.elf.as_ref().map(files::detach).transpose()?, ..files })
        });
        Self { files, ..self }
    }

    pub fn elf(&self) -> Option<Elf<'_>> {
        Elf::parse(self.files.as_ref().ok()?.elf.as_ref()?).ok()
    }

    pub fn measure(&self, plan: &Plan) -> Option<Breakdown> {
        let inputs = self.files.as_ref().ok()?.link.inputs(self.elf_path.as_ref()?, &plan.project);
        size_check_budget::measure(&self.elf()?, &inputs, self.config).ok()
    }

    pub fn check(&self, plan: &Plan, older: Option<&Reference>) -> Checked {
        let mut checked = self.try_check(plan, older).unwrap_or_else(Checked::failed);
        checked.report.elf = self.elf_path.as_ref().map(|path| path.display().to_string());
        checked
    }

    fn try_check(&self, plan: &Plan, older: Option<&Reference>) -> Result<Checked, Vec<Problem>> {
        let (config, path) = (self.config, self.elf_path.as_deref().unwrap_or(Path::new("")));
        let Files { cargo, elf, link } = self.files.as_ref().map_err(Vec::clone)?;
        let find_linked = |name: &str| reach::find_linked(name, config, cargo.as_ref(), path);
        let graph = GraphRequest {
            symbol: &plan.symbol,
            objects: &plan.objects,
            find_linked: Some(&find_linked),
        };
        let inputs = link.inputs(path, &plan.project);
        if plan.objects.iter().any(|(object, _)| object == path) {
            return Ok(unused_in_objects(&inputs, graph)?);
        }
        let Some(elf) = elf.as_ref().filter(|_| plan.view != View::Regions || link.has_regions)
        else {
            return list_regions(&inputs, config);
        };

        let (measured, mut problems) = (&mut None, Vec::new());
        let older =
            older_build(config, plan, older, &inputs, measured).unwrap_or_else(|failures| {
                problems = failures;
                Older::NoBaseline
            });
        let request = Request {
            view: plan.view,
            older,
            symbols: plan.symbols,
            is_saved: plan.is_saved,
            graph,
        };
        let mut checked = size_check_budget::check(&parse(path, elf)?, &inputs, config, request)?;
        checked.report.problems.extend(problems);
        Ok(checked)
    }
}

fn read<'a>(
    config: &'a ImageConfig,
    plan: &Plan,
    progress: &Progress,
    elf_path: &mut Option<PathBuf>,
) -> Result<Files<'a>, Vec<Problem>> {
    let cargo = if plan.runs_builds { build(config, plan.base.as_ref(), progress)? } else { None };
    // The base's tree is new, so nothing is left in it from an earlier build.
    if plan.runs_builds && plan.base.is_none() {
        crate::stale::refuse_leftover(config, cargo.as_ref())?;
    }
    *elf_path = match (&config.elf, &cargo) {
        (Some(elf), _) => Some(elf.value.clone()),
        (None, Some(cargo)) => Some(cargo.executable(config)?.path.clone()),
        (None, None) => None,
    };
    // A configured image's regions can be listed before it is first built.
    let is_typed = config.elf.as_ref().is_some_and(|elf| elf.excerpt().is_none());
    let is_optional = plan.view == View::Regions && !is_typed;
    let path = elf_path.as_deref().filter(|path| !is_optional || path.exists());
    if path.is_none() && !is_optional {
        return Err(no_elf(config, plan).into());
    }
    let at_key = |problem: Problem| problem.at(config.elf.as_ref().and_then(|elf| elf.excerpt()));
    let file = path.map(files::map).transpose().map_err(at_key)?;
    if plan.objects.iter().any(|(object, _)| Some(&**object) == path) {
        let link = LinkFiles::read(config, plan.view, None, None, None)?;
        return Ok(Files { cargo, elf: None, link });
    }
    let elf = path.zip(file.as_deref()).map(|(path, bytes)| parse(path, bytes));
    let elf = elf.transpose().map_err(at_key)?;
    let link = LinkFiles::read(config, plan.view, cargo.as_ref(), path, elf.as_ref())?;
    drop(elf);
    Ok(Files { cargo, elf: file, link })
}

pub fn parse<'a>(path: &Path, bytes: &'a [u8]) -> Result<Elf<'a>, Problem> {
    Elf::parse(bytes).map_err(|error| Problem::in_file(path.display(), &error))
}

/// An older ELF is measured into `measured`.
fn older_build<'a>(
    config: &ImageConfig,
    plan: &Plan,
    reference: Option<&'a Reference>,
    inputs: &Inputs,
    measured: &'a mut Option<Arc<Breakdown>>,
) -> Result<Older<'a>, Vec<Problem>> {
    let reference = reference.filter(|_| plan.selects(config));
    match reference.map(|reference| &reference.builds) {
        None => Ok(Older::NoBaseline),
        Some(Builds::Measured(older)) => older.of(config),
        Some(Builds::Elf { elf: (path, bytes), map }) => {
            let map_file = map.as_ref().map(|(path, bytes)| (&**path, &**bytes));
            let inputs = Inputs { elf_path: path, map_file, ..*inputs };
            let contents = size_check_budget::measure(&parse(path, bytes)?, &inputs, config)?;
            if !contents.outside.is_zero() && plan.view == View::Gate {
                let message = format!(
                    "`{}` has {} outside today's memory regions, so growth cannot be measured",
                    path.display(),
                    contents.outside.exact(),
                );
                let help = "give a baseline that was saved with its own script, or use --against";
                return Err(Problem::new(message).help(help).into());
            }
            Ok(Older::of(measured.insert(contents.into())))
        }
    }
}

fn no_elf(config: &ImageConfig, plan: &Plan) -> Problem {
    let help = if !plan.runs_builds && !config.build.is_empty() {
        "only the build can tell where cargo puts it; drop --no-build, or set `elf`"
    } else {
        "set `elf`, or give a `cargo build` command in `build`"
    };
    Problem::new(format!("image `{}` has no ELF", config.name))
        .at(config.place.excerpt())
        .help(help)
}
