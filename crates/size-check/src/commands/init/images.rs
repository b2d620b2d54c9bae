//! Drafts the images of the project, by asking each build system in turn.

use std::path::{Path, PathBuf};

use size_check_base::Problem;

use super::draft::Draft;
use super::{InitOptions, scripts};
use crate::build::survey::Survey;
use crate::build::system::{Build, MOST_IMAGES, Request, cannot_choose};
use crate::build::{known, paths, shell, tryout};
use crate::project::parse_elf;
use crate::system::files;
use crate::system::terminal::tell;

pub fn find(options: &InitOptions) -> Result<Vec<Draft>, Vec<Problem>> {
    let elfs: Vec<_> = options.elf.iter().map(paths::portable).collect();
    let request = Request { elfs: &elfs, command: &options.build, may_build: !options.no_build };
    let mut survey = Survey::take();
    for system in known::systems() {
        let programs = system.programs(&request, &survey)?;
        if !programs.is_empty() {
            return Ok(programs
                .into_iter()
                .map(|(name, it)| Draft::new(name, it, options))
                .collect());
        }
    }

    for build in first_builds(&request, &survey)? {
        tryout::run(&build)?;
        survey = Survey::take();
    }
    for elf in &options.elf {
        parse_elf(elf, &files::map(elf)?)?;
    }
    let mut drafts =
        if elfs.is_empty() { found(&survey, request, options)? } else { drafts(request, options) };
    if drafts.len() > 1 && options.link.map.is_some() {
        let help = "give one ELF with it, and add the other images to budgets.toml afterwards";
        return Err(Problem::new("--map belongs to one image, not to several").help(help).into());
    }
    let incomplete = drafts.iter_mut().filter(|_| !options.no_script);
    let problems: Vec<_> =
        incomplete.filter_map(|it| scripts::complete(it, &survey).err()).collect();
    if problems.is_empty() { Ok(drafts) } else { Err(problems) }
}

/// What must run before there is an ELF to find.
fn first_builds(request: &Request, survey: &Survey) -> Result<Vec<Build>, Problem> {
    let lacks_elf = match request.elfs {
        [] => survey.firmware.is_empty(),
        elfs => !elfs.iter().all(|elf| elf.is_file()),
    };
    match request.command {
        [_, ..] if request.may_build => Ok(vec![Build::of(request.command)]),
        [] if request.may_build && lacks_elf => (known::systems().iter())
            .find_map(|system| system.first_builds(request, survey).transpose())
            .unwrap_or(Ok(Vec::new())),
        _ => Ok(Vec::new()),
    }
}

/// The images, where the user named no ELF.
fn found(survey: &Survey, request: Request, options: &InitOptions) -> Result<Vec<Draft>, Problem> {
    let all = if survey.firmware.is_empty() { &survey.hosted } else { &survey.firmware };
    let is_helper = |elf: &PathBuf| known::systems().iter().any(|it| it.is_sdk_helper(elf));
    let (helpers, own): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_helper);
    // Some SDKs, such as Zephyr, link the application in a folder of their own.
    let elfs = if own.is_empty() { helpers } else { own };
    let first = shell::quoted(&paths::spelled(elfs.first().ok_or_else(no_elf)?));
    let help = format!("name one or more, as in `size-check init {first}`");
    let refusal = cannot_choose("among these ELFs", &elfs, help);
    if elfs.len() > MOST_IMAGES {
        return Err(refusal);
    }

    let drafts = drafts(Request { elfs: &elfs, ..request }, options);
    let (built, stray): (Vec<_>, Vec<_>) =
        drafts.into_iter().partition(|draft| !draft.build.commands.is_empty());
    // An ELF that no build makes is a vendor's binary or a leftover.
    let (drafts, left_out) = if built.is_empty() { (stray, built) } else { (built, stray) };
    // Images of one name are configurations of one program, such as Debug and Release.
    let has_namesake = |draft: &Draft| drafts.iter().filter(|it| it.name == draft.name).count() > 1;
    if drafts.iter().any(has_namesake) {
        return Err(refusal);
    }
    for elf in left_out.iter().flat_map(|draft| &draft.elf).map(|elf| elf.display()) {
        tell(&format!("note: left out `{elf}`, since no build that was found makes it"));
    }
    Ok(drafts)
}

fn drafts(request: Request, options: &InitOptions) -> Vec<Draft> {
    let systems = known::systems();
    let draft = |elf: &PathBuf| {
        let found = systems.iter().find_map(|it| it.find(elf, &request)).unwrap_or_default();
        Draft { elf: Some(elf.clone()), ..Draft::new(paths::stem(elf).into(), found, options) }
    };
    request.elfs.iter().map(draft).collect()
}

fn no_elf() -> Problem {
    let help = if Path::new("CMakeLists.txt").is_file() {
        "configure and build as you usually do, as in `cmake -B build --toolchain FILE` and \
         `cmake --build build`, then run init again"
    } else {
        "build the firmware first, or give the command, as in `size-check init -- make BOARD=x`; \
         an ELF can also be named: `size-check init fw.elf -T link.ld`"
    };
    Problem::new("found no linked ELF in this folder or below it").help(help)
}
