//! The `init` command, which writes a first budgets.toml.
//!
//! It drafts the images, puts the draft through the gate to measure them, and writes the file only
//! once that worked. How an image was linked comes from the build system wherever that can say, and
//! otherwise from trying each script of the project against the ELF.

mod cargo_config;
mod cargo_images;
mod cmake;
mod cmake_defaults;
mod draft;
mod link_command;
mod linked_images;
mod make;
mod ninja;
mod options;
mod paths;
mod presets;
mod scripts;
mod shell;
mod survey;
mod template;
mod toml_text;
mod trial;
mod xtask;

use std::path::Path;

use size_check_base::Problem;
use size_check_budget::{Margin, Status, Verdict};
use size_check_report::Report;

use crate::options::Options;
use crate::output::Output;
use crate::project::CONFIG_NAME;
use crate::system::files;
use crate::system::terminal::{complain, tell};
use draft::Draft;
pub use options::InitOptions;
use survey::Survey;
use xtask::Xtask;

/// More programs than this are a collection of examples or tests, from which the user must pick.
const MOST_IMAGES: usize = 12;

/// The status is that of the gate on the new file.
pub fn run(options: &InitOptions) -> Status {
    try_run(options).unwrap_or_else(|problems| {
        complain(&problems);
        Status::Unchecked
    })
}

fn try_run(options: &InitOptions) -> Result<Status, Vec<Problem>> {
    // Ahead of the build, so that a wrong option costs no time and leaves nothing half done.
    let xtask = options.xtask.then(|| Xtask::new(options)).transpose()?;
    let status = match (paths::is_taken(CONFIG_NAME), &xtask) {
        (false, _) => write_budgets(options)?,
        (true, Some(_)) => {
            tell(&format!("kept {CONFIG_NAME} as it is"));
            Status::Passed
        }
        (true, None) => {
            let problem =
                Problem::new(format!("`{CONFIG_NAME}` exists, and init never overwrites"));
            let help =
                "edit it, tighten it with `size-check --ratchet`, or delete it to start over";
            return Err(problem.help(help).into());
        }
    };
    if let Some(xtask) = xtask {
        xtask.add()?;
    }
    Ok(status)
}

fn write_budgets(options: &InitOptions) -> Result<Status, Vec<Problem>> {
    tell("looking for the firmware and how it is linked");
    let survey = Survey::take();
    let mut drafts = cargo_images::find(&survey, options)?;
    if drafts.is_empty() {
        drafts = linked_images::find(survey, options)?;
    }
    draft::name_apart(&mut drafts);

    let measured = trial::check(&template::unmeasured(&drafts), !options.no_build)?;
    trial::require_measured(&measured)?;
    for (draft, image) in drafts.iter_mut().zip(&measured.images) {
        trial::drop_needless_inputs(draft, image);
    }
    let text = template::measured(&drafts, &measured.images, Margin(options.margin));
    // Only a build tells where cargo put an ELF.
    let report = trial::check(&text, drafts.iter().any(|draft| draft.elf.is_none()))?;
    trial::require_measured(&report)?;
    files::create_atomically(Path::new(CONFIG_NAME), text.as_bytes())?;

    let closing = sum_up(&drafts, &report, Margin(options.margin));
    let status = Output::new(&Options::default()).publish(|| Ok(report));
    closing.iter().for_each(|line| tell(line));
    Ok(status)
}

fn sum_up(drafts: &[Draft], report: &Report<Verdict>, margin: Margin) -> Vec<String> {
    let wrote = format!("wrote {CONFIG_NAME}; commit it, and run `size-check` to check against it");
    let mut lines = vec![String::new(), wrote];
    for Draft { name, .. } in drafts.iter().filter(|draft| draft.build.commands.is_empty()) {
        lines.push(format!(
            "note: no command is known to build `{name}`; set `build` for --against"
        ));
    }
    for image in report.images.iter().map(|image| &image.about) {
        lines.extend(image.regions().iter().filter_map(|row| {
            Some(format!(
                "note: {} of `{}` is {}",
                row.name,
                image.name,
                template::tightness(row, margin)?
            ))
        }));
    }
    if report.status() == Status::Failed {
        lines.push(format!(
            "note: the errors above are faults of the firmware; mend them, or accept them with the \
             `allow` lines in {CONFIG_NAME}"
        ));
    }
    lines
}

/// The refusal to guess among `candidates`.
fn cannot_choose(what: &str, candidates: &[impl AsRef<str>], help: String) -> Problem {
    const MOST_LISTED: usize = 30;
    let listed: Vec<_> = candidates.iter().take(MOST_LISTED).map(AsRef::as_ref).collect();
    let rest = match candidates.len() - listed.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Problem::new(format!("cannot choose {what}: `{}`{rest}", listed.join("`, `"))).help(help)
}
