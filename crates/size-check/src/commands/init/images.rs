//! Drafts the images of the project, by asking each build system in turn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath};

use super::draft::Draft;
use super::{InitOptions, command, scripts};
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

    let dates: HashMap<_, _> =
        survey.firmware.iter().map(|it| (it.clone(), files::date(it))).collect();
    for build in first_builds(&request, &survey)? {
        tryout::run(&build)?;
        survey = Survey::take();
    }
    let mut written = survey.firmware.clone();
    written.retain(|elf| dates.get(elf) != Some(&files::date(elf)));
    for elf in &options.elf {
        parse_elf(elf, &files::map(elf)?)?;
    }
    let mut drafts = if elfs.is_empty() {
        found(&survey, &written, request, options)?
    } else {
        drafts(request, options)
    };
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

/// The images, where the user named no ELF. `written` are the ELFs that this run has built.
fn found(
    survey: &Survey,
    written: &[PathBuf],
    request: Request,
    options: &InitOptions,
) -> Result<Vec<Draft>, Problem> {
    let all = if survey.firmware.is_empty() { &survey.hosted } else { &survey.firmware };
    let elfs = without_helpers(all);
    let candidates = elfs.len();
    let has_command = !request.command.is_empty();
    let elfs = match &elfs[..] {
        [_, _, ..] if has_command => command::linked(&Request { elfs: &elfs, ..request }),
        _ => elfs,
    };
    let first = shell::quoted(&paths::spelled(elfs.first().ok_or_else(no_elf)?));
    let help = format!("name one or more, as in `size-check init {first}`");
    let refusal = cannot_choose("among these ELFs", &elfs, help);
    if elfs.len() > MOST_IMAGES && !has_command {
        return Err(refusal);
    }

    let mut drafts = drafts(Request { elfs: &elfs, ..request }, options);
    if has_command {
        command::choose_among_namesakes(&mut drafts, request.command, written);
    }
    let (built, stray): (Vec<_>, Vec<_>) =
        drafts.into_iter().partition(|draft| !draft.build.commands.is_empty());
    // An ELF that no build makes is a vendor's binary or a leftover.
    let (drafts, left_out) = if built.is_empty() { (stray, built) } else { (built, stray) };
    // Images of one name are configurations of one program, such as Debug and Release.
    let has_namesake = |draft: &Draft| drafts.iter().filter(|it| it.name == draft.name).count() > 1;
    if drafts.len() > MOST_IMAGES || drafts.iter().any(has_namesake) {
        return Err(refusal);
    }
    for elf in left_out.iter().flat_map(|draft| &draft.elf).map(|elf| elf.shown()) {
        tell(&format!("note: left out `{elf}`, since no build that was found makes it"));
    }
    if has_command && candidates > drafts.len() {
        let others = candidates - drafts.len();
        tell(&format!(
            "note: the command does not seem to link {others} of the ELFs here; name one to add it"
        ));
    }
    Ok(drafts)
}

/// `elfs` without those that an SDK builds for itself.
fn without_helpers(elfs: &[PathBuf]) -> Vec<PathBuf> {
    let systems = known::systems();
    let is_helper = |elf: &PathBuf| systems.iter().find_map(|it| it.is_sdk_helper(elf));
    let answers: Vec<_> = elfs.iter().map(is_helper).collect();
    let with = |accepted: &[Option<bool>]| -> Vec<_> {
        let elfs = elfs.iter().zip(&answers).filter(|(_, answer)| accepted.contains(answer));
        elfs.map(|(elf, _)| elf.clone()).collect()
    };
    match (with(&[Some(false)]), with(&[Some(false), None])) {
        // An SDK that no build system here knows may link the application in a folder of its own.
        (_, own) if own.is_empty() => elfs.to_vec(),
        // A workspace has the SDK's test files and its vendors' binaries too.
        (certain, own) if own.len() > MOST_IMAGES && !certain.is_empty() => certain,
        (_, own) => own,
    }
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
