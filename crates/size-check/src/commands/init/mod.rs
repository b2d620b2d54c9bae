//! The `init` command, which writes a first budgets.toml or adds images to one.
//!
//! It drafts the images, puts the draft through the gate to measure them, and writes the file only
//! once that worked. How an image was linked comes from the build system wherever that can say, and
//! otherwise from trying each script of the project against the ELF.

mod command;
mod draft;
mod existing;
mod images;
mod options;
mod scripts;
mod template;
mod trial;
mod xtask;

use std::path::Path;

use size_check_base::Problem;
use size_check_budget::{Margin, Status, Verdict};
use size_check_report::Report;

use crate::build::tryout;
use crate::options::Options;
use crate::output::Output;
use crate::project::CONFIG_NAME;
use crate::system::terminal::{complain, tell};
use draft::Draft;
use existing::Existing;
pub use options::InitOptions;
use xtask::Xtask;

/// The status is that of the gate on the new file.
pub fn run(options: &InitOptions) -> Status {
    try_run(options).inspect_err(|problems| complain(problems)).unwrap_or(Status::Unchecked)
}

fn try_run(options: &InitOptions) -> Result<Status, Vec<Problem>> {
    // Check the xtask's options first, so that a wrong one costs no build and writes no file.
    let xtask = options.xtask.then(|| Xtask::new(options)).transpose()?;
    let names_images = !options.elf.is_empty() || !options.build.is_empty();
    let status = match (Path::new(CONFIG_NAME).symlink_metadata().is_ok(), &xtask) {
        (false, _) => write_budgets(options, &Existing::default())?,
        (true, _) if names_images => write_budgets(options, &Existing::read()?)?,
        (true, Some(_)) => {
            tell(&format!("kept {CONFIG_NAME} as it is"));
            Status::Passed
        }
        (true, None) => {
            let problem =
                Problem::new(format!("`{CONFIG_NAME}` exists, and init never overwrites"));
            let help = "add an image with `size-check init ELF` or `size-check init -- COMMAND`, \
                        or tighten it with `size-check --ratchet`";
            return Err(problem.help(help).into());
        }
    };
    if let Some(xtask) = xtask {
        xtask.add()?;
    }
    Ok(status)
}

fn write_budgets(options: &InitOptions, file: &Existing) -> Result<Status, Vec<Problem>> {
    tell("looking for the firmware and how it is linked");
    let mut drafts = images::find(options)?;
    file.drop_known(&mut drafts, !options.build.is_empty())?;
    match &options.image {
        Some(name) => draft::name_as(&mut drafts, name, file.names())?,
        None => draft::name_apart(&mut drafts, file.names()),
    }
    file.pin_folders(&mut drafts)?;

    let unmeasured = file.with(&template::unmeasured(&drafts));
    let runs_builds = !options.no_build && !drafts.iter().any(|it| it.build.is_left_to_the_gate);
    let measure = || trial::check(&unmeasured, &drafts, runs_builds);
    let measured = tryout::keeping_settings(drafts.iter().map(|draft| &draft.build), measure)??;
    trial::require_measured(&measured)?;
    for (draft, image) in drafts.iter_mut().zip(&measured.images) {
        trial::drop_needless_inputs(draft, image);
    }
    file.pin_folders(&mut drafts)?;
    let write = if file.is_new() { template::first_file } else { template::added_tables };
    let text = file.with(&write(&drafts, &measured.images, Margin(options.margin)));
    // Only a build tells where cargo put an ELF.
    let report = trial::check(&text, &drafts, drafts.iter().any(|draft| draft.elf.is_none()))?;
    trial::require_measured(&report)?;
    file.replace_with(&text)?;

    let closing = sum_up(&drafts, &report, Margin(options.margin), file);
    let status = Output::new(&Options::default()).publish(|| Ok(report));
    closing.iter().for_each(|line| tell(line));
    Ok(status)
}

fn sum_up(
    drafts: &[Draft],
    report: &Report<Verdict>,
    margin: Margin,
    file: &Existing,
) -> Vec<String> {
    let names: Vec<_> = drafts.iter().map(|draft| draft.name.as_str()).collect();
    let deed = match file.is_new() {
        true => format!("wrote {CONFIG_NAME}"),
        false => format!("added `{}` to {CONFIG_NAME}", names.join("`, `")),
    };
    let wrote = format!("{deed}; commit it, and run `size-check` to check against it");
    let mut lines = vec![String::new(), wrote];
    for Draft { name, .. } in drafts.iter().filter(|draft| draft.build.commands.is_empty()) {
        lines.push(format!(
            "note: no command is known to build `{name}`; set `build` for --against"
        ));
    }
    if drafts.iter().any(|draft| draft.build.is_left_to_the_gate) {
        lines.push(
            "note: the firmware was measured as it is; `size-check` will run its `build`".into(),
        );
    }
    for image in report.images.iter().map(|image| &image.about) {
        for row in image.regions() {
            let note = |it| format!("note: {} of `{}` is {it}", row.name, image.name);
            lines.extend(template::tightness(row, margin).map(note));
        }
    }
    if report.status() == Status::Failed {
        lines.push(format!(
            "note: the errors above are faults of the firmware; mend them, or accept them with the \
             `allow` lines in {CONFIG_NAME}"
        ));
    }
    lines
}
