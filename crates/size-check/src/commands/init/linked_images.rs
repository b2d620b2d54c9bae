//! Drafts the images of a build that is not cargo's, from the ELFs that are given or found.

use std::path::Path;

use size_check_base::Problem;

use super::cmake::CMakeBuild;
use super::draft::{Build, Draft};
use super::link_command::LinkCommand;
use super::make::Make;
use super::ninja::Statement;
use super::survey::{self, Survey};
use super::{InitOptions, MOST_IMAGES, cannot_choose, make, paths, scripts, shell, trial};
use crate::project::parse_elf;
use crate::system::files;
use crate::system::terminal::tell;

pub fn find(mut survey: Survey, options: &InitOptions) -> Result<Vec<Draft>, Vec<Problem>> {
    let builds = first_builds(&survey, options)?;
    for build in &builds {
        trial::build(build)?;
    }
    if !builds.is_empty() {
        survey = Survey::take();
    }
    let mut drafts = match &options.elf[..] {
        [] => found(&survey, options)?,
        elfs => given(elfs, options)?,
    };
    if drafts.len() > 1 && options.map.is_some() {
        let help = "give one ELF with it, and add the other images to budgets.toml afterwards";
        return Err(Problem::new("--map belongs to one image, not to several").help(help).into());
    }
    let mut problems = Vec::new();
    for draft in &mut drafts {
        draft.link.take_given(options);
        if !options.no_script {
            problems.extend(scripts::complete(draft, &survey.scripts).err());
        }
    }
    if problems.is_empty() { Ok(drafts) } else { Err(problems) }
}

/// What must run before there is an ELF to find.
fn first_builds(survey: &Survey, options: &InitOptions) -> Result<Vec<Build>, Problem> {
    let lacks_elf = match &options.elf[..] {
        [] => survey.firmware.is_empty(),
        elfs => !elfs.iter().all(|elf| paths::is_file(elf)),
    };
    if options.no_build || (options.build.is_empty() && !lacks_elf) {
        return Ok(Vec::new());
    }
    if !options.build.is_empty() {
        return Ok(vec![Build::of(options.build.clone())]);
    }
    let by_cmake = options.elf.iter().map(|elf| paths::join("", elf));
    let by_cmake: Vec<_> = by_cmake
        .filter_map(|elf| Some(CMakeBuild::around(paths::folder(&elf))?.build(Some(&elf))))
        .collect();
    let build = match &survey.cmake_builds[..] {
        _ if !by_cmake.is_empty() => return Ok(by_cmake),
        [] => make::would_link_firmware().then(|| Build::of(vec!["make".into()])),
        [first, rest @ ..] => {
            let is_only = rest.iter().all(|inner| Path::new(inner).starts_with(first));
            CMakeBuild::around(first).filter(|_| is_only).map(build_everything).transpose()?
        }
    };
    Ok(build.into_iter().collect())
}

fn build_everything(cmake: CMakeBuild) -> Result<Build, Problem> {
    match &cmake.configurations()[..] {
        several @ [_, _, ..] => {
            let folder = shell::quoted(paths::or_dot(&cmake.folder));
            let help = format!("run `cmake --build {folder} --config NAME`, then init again");
            Err(cannot_choose("among these configurations", several, help))
        }
        _ => Ok(cmake.build(None)),
    }
}

fn given(elfs: &[String], options: &InitOptions) -> Result<Vec<Draft>, Problem> {
    for path in elfs.iter().map(Path::new) {
        parse_elf(path, &files::map(path)?)?;
    }
    Ok(drafts(&elfs.iter().map(|elf| paths::join("", elf)).collect::<Vec<_>>(), options))
}

fn found(survey: &Survey, options: &InitOptions) -> Result<Vec<Draft>, Problem> {
    let all = if survey.firmware.is_empty() { &survey.hosted } else { &survey.firmware };
    let cmake_of = |elf: &str| CMakeBuild::around(paths::folder(elf));
    let elfs: Vec<_> = all
        .iter()
        .filter(|elf| cmake_of(elf).is_none_or(|build| build.is_own(elf)))
        .cloned()
        .collect();
    let Some(first) = elfs.first() else { return Err(no_elf()) };
    let refusal = || {
        let help = format!("name one or more, as in `size-check init {}`", shell::quoted(first));
        cannot_choose("among these ELFs", &elfs, help)
    };
    if elfs.len() > MOST_IMAGES {
        return Err(refusal());
    }

    let (built, stray): (Vec<_>, Vec<_>) =
        drafts(&elfs, options).into_iter().partition(|draft| !draft.build.commands.is_empty());
    // What no build makes is a vendor's binary or a leftover.
    let (drafts, left_out) = if built.is_empty() { (stray, built) } else { (built, stray) };
    // Images of one name are configurations of one program, such as Debug and Release.
    let has_namesake = |draft: &Draft| drafts.iter().filter(|it| it.name == draft.name).count() > 1;
    if drafts.iter().any(has_namesake) {
        return Err(refusal());
    }
    for elf in left_out.iter().flat_map(|draft| &draft.elf) {
        tell(&format!("note: left out `{elf}`, since no build that was found makes it"));
    }
    Ok(drafts)
}

fn drafts(elfs: &[String], options: &InitOptions) -> Vec<Draft> {
    let mut make = Make::new(elfs);
    elfs.iter().map(|elf| draft(elf, options, &mut make)).collect()
}

fn draft(elf: &str, options: &InitOptions, make: &mut Make) -> Draft {
    let given = (!options.build.is_empty()).then(|| Build::of(options.build.clone()));
    let (build, link) = match (CMakeBuild::around(paths::folder(elf)), given) {
        (Some(cmake), given) => {
            (given.or_else(|| Some(cmake.build(Some(elf)))), cmake.link_of(elf))
        }
        (None, Some(given)) => {
            (Some(given), make.link_of(elf, &options.build, "").or_else(|| by_ninja(elf).unzip().1))
        }
        (None, None) => {
            let is_hosted = survey::is_hosted(elf) == Some(true);
            by_ninja(elf).or_else(|| make.find(elf, is_hosted)).unzip()
        }
    };
    Draft {
        name: paths::stem(elf).to_owned(),
        build: build.unwrap_or_default(),
        elf: Some(elf.to_owned()),
        link: link.map(LinkCommand::located_inputs).unwrap_or_default(),
        ..Draft::default()
    }
}

fn by_ninja(elf: &str) -> Option<(Build, LinkCommand)> {
    paths::upwards(paths::folder(elf)).find_map(|folder| {
        let statement = Statement::of(elf, folder, "build.ninja")?;
        let command = ["ninja", "-C", paths::or_dot(folder), &statement.output].map(String::from);
        let remarks = vec!["For a fresh checkout, add the command that writes build.ninja.".into()];
        Some((Build { remarks, ..Build::of(command.into()) }, statement.link(folder)))
    })
}

fn no_elf() -> Problem {
    let help = if paths::is_file("CMakeLists.txt") {
        "configure and build as you usually do, as in `cmake -B build --toolchain FILE` and \
         `cmake --build build`, then run init again"
    } else {
        "build the firmware first, or give the command, as in `size-check init -- make BOARD=x`; \
         an ELF can also be named: `size-check init fw.elf -T link.ld`"
    };
    Problem::new("found no linked ELF in this folder or below it").help(help)
}
