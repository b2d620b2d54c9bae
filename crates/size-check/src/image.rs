//! Builds one image, reads its files and hands them to the rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use size_check_analysis::Breakdown;
use size_check_budget::config::ImageConfig;
use size_check_budget::{Checked, Inputs, Older, Problem, Request, View, list_regions};
use size_check_budget::{GraphRequest, unused_in_objects};
use size_check_elf::Elf;

use crate::build::build;
use crate::link::LinkFiles;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::reference::Builds;
use crate::{files, reach};

pub fn check(config: &ImageConfig, plan: &Plan, progress: &Progress) -> Checked {
    let mut elf_path = None;
    let mut checked =
        try_check(config, plan, progress, &mut elf_path).unwrap_or_else(Checked::failed);
    checked.report.elf = elf_path.map(|path| path.display().to_string());
    checked
}

fn try_check(
    config: &ImageConfig,
    plan: &Plan,
    progress: &Progress,
    elf_path: &mut Option<PathBuf>,
) -> Result<Checked, Vec<Problem>> {
    let cargo =
        if plan.runs_builds { build(config, plan.worktree.as_deref(), progress)? } else { None };
    if plan.runs_builds {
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
    let find_linked = |name: &str| reach::find_linked(name, config, cargo.as_ref(), path?);
    let graph = GraphRequest {
        symbol: &plan.symbol,
        objects: &plan.objects,
        find_linked: Some(&find_linked),
    };
    if let Some(path) = path.filter(|path| plan.objects.iter().any(|(object, _)| object == path)) {
        let link = LinkFiles::read(config, plan.view, None, None, None)?;
        return Ok(unused_in_objects(&link.inputs(path, &plan.project), graph)?);
    }
    let elf = path.zip(file.as_deref()).map(|(path, bytes)| parse(path, bytes));
    let elf = elf.transpose().map_err(at_key)?;

    let link = LinkFiles::read(config, plan.view, cargo.as_ref(), path, elf.as_ref())?;
    let inputs = link.inputs(path.unwrap_or(Path::new("")), &plan.project);
    let Some(elf) = elf.filter(|_| plan.view != View::Regions || link.has_regions) else {
        return list_regions(&inputs, config);
    };

    let (measured, mut problems) = (&mut None, Vec::new());
    let older = older_build(config, plan, &inputs, measured).unwrap_or_else(|failures| {
        problems = failures;
        Older::NoBaseline
    });
    let request =
        Request { view: plan.view, older, symbols: plan.symbols, is_saved: plan.is_saved, graph };
    let mut checked = size_check_budget::check(&elf, &inputs, config, request)?;
    checked.report.problems.extend(problems);
    Ok(checked)
}

pub fn parse<'a>(path: &Path, bytes: &'a [u8]) -> Result<Elf<'a>, Problem> {
    Elf::parse(bytes).map_err(|error| Problem::in_file(path.display(), &error))
}

/// An older ELF is measured into `measured`.
fn older_build<'a>(
    config: &ImageConfig,
    plan: &'a Plan,
    inputs: &Inputs,
    measured: &'a mut Option<Arc<Breakdown>>,
) -> Result<Older<'a>, Vec<Problem>> {
    let reference = plan.reference.as_ref().filter(|_| plan.selects(config));
    match reference.map(|reference| &reference.builds) {
        None => Ok(Older::NoBaseline),
        Some(Builds::Measured { baseline, failures }) => match failures.get(&config.name) {
            Some(problems) => Err(problems.clone()),
            None => Ok(Older::in_baseline(baseline, config.stated_name())),
        },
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
            Ok(Older::Build(measured.insert(contents.into())))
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
