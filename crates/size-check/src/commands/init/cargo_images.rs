//! Drafts an image for each firmware program of a cargo project.
//!
//! Link arguments come from `.cargo/config.toml`, the environment and build scripts, under `cfg`
//! conditions. Only cargo can put those together, so each program is linked once with rustc
//! printing its link command.

use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;
use size_check_base::Problem;

use super::cargo_config::CargoConfig;
use super::draft::{Build, Draft, LinkInputs};
use super::link_command::LinkCommand;
use super::survey::{self, Survey};
use super::{InitOptions, MOST_IMAGES, cannot_choose, make, paths, shell, trial};
use crate::build::cargo;
use crate::build::cargo::out_dir::{self, Generated};

#[derive(Deserialize)]
pub struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: String,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: String,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

struct Program {
    name: String,
    /// Of its package.
    folder: String,
    /// Of the manifest through which it was found.
    workspace_folder: String,
    /// The options with which cargo builds it alone.
    selection: Vec<String>,
    is_bare_metal: bool,
}

/// Empty if this is no cargo project.
pub fn find(survey: &Survey, options: &InitOptions) -> Result<Vec<Draft>, Problem> {
    let builds = match cargo::subcommand(&options.build) {
        _ if !options.elf.is_empty() => Vec::new(),
        Some(_) => vec![Build::of(options.build.clone())],
        None if options.build.is_empty() => found(survey)?,
        None => Vec::new(),
    };
    if options.no_build && !builds.is_empty() {
        let help = "drop --no-build, or name the files, as in `size-check init fw.elf -T link.x`";
        return Err(Problem::new("only a build tells where cargo puts the ELF").help(help));
    }
    builds.into_iter().map(|build| draft(build, options)).collect()
}

fn found(survey: &Survey) -> Result<Vec<Build>, Problem> {
    let has_other_build = make::has_makefile("") || paths::is_file("CMakeLists.txt");
    let is_cargo_project = paths::is_file("Cargo.toml");
    if has_other_build && !is_cargo_project && !survey.firmware.is_empty() {
        return Ok(Vec::new());
    }
    let mut programs = programs(&survey.manifests)?;
    let takes_hosted =
        is_cargo_project && survey.firmware.is_empty() && !paths::is_file("CMakeLists.txt");
    if programs.iter().any(|program| program.is_bare_metal) || !takes_hosted {
        programs.retain(|program| program.is_bare_metal);
    }
    let builds = programs.iter().map(build).collect::<Result<Vec<_>, _>>()?;
    if builds.len() > MOST_IMAGES {
        let names: Vec<_> = programs.iter().map(|program| &program.name).collect();
        let help = format!("give the command that builds one, as in {}", init_with(&builds[0]));
        return Err(cannot_choose("among these programs", &names, help));
    }
    Ok(builds)
}

fn programs(manifests: &[String]) -> Result<Vec<Program>, Problem> {
    let (mut programs, mut seen) = (Vec::new(), Vec::new());
    for manifest in manifests {
        if seen.contains(manifest) {
            continue;
        }
        let workspace = match Workspace::of(paths::folder(manifest)) {
            Ok(workspace) => workspace,
            Err(problem) if manifest == "Cargo.toml" => return Err(problem),
            // A template or a vendored crate need not be one that cargo can read.
            Err(_) => continue,
        };
        for package in &workspace.packages {
            let own_manifest = paths::join("", &package.manifest_path);
            if manifests.contains(&own_manifest) && package.name != "xtask" {
                let is_alone = workspace.packages.len() == 1;
                programs.extend(package.programs(paths::folder(manifest), is_alone));
            }
            seen.push(own_manifest);
        }
    }
    Ok(programs)
}

impl Workspace {
    pub fn of(folder: &str) -> Result<Self, Problem> {
        let cannot = |cause: &str| {
            Problem::new(format!(
                "cargo cannot read `{}`: {cause}",
                paths::join(folder, "Cargo.toml")
            ))
        };
        let mut cargo = Command::new("cargo");
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).stdin(Stdio::null());
        let output = cargo.current_dir(paths::or_dot(folder)).output();
        let output = output.map_err(|cause| cannot(&cause.to_string()))?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            cannot(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "))
        })
    }
}

impl Package {
    fn programs(&self, workspace_folder: &str, is_alone: bool) -> Vec<Program> {
        let has_kind = |target: &Target, kind: &str| target.kind.iter().any(|own| own == kind);
        let others = self.targets.iter().filter(|target| !has_kind(target, "custom-build")).count();
        let binaries = self.targets.iter().filter(|target| has_kind(target, "bin"));
        let program = |target: &Target| {
            let options = [
                (!is_alone).then(|| ["--package".to_owned(), self.name.clone()]),
                (others > 1).then(|| ["--bin".to_owned(), target.name.clone()]),
                (!target.required_features.is_empty())
                    .then(|| ["--features".to_owned(), target.required_features.join(",")]),
            ];
            let source = paths::read_text(&target.src_path).unwrap_or_default();
            Program {
                name: target.name.clone(),
                folder: paths::folder(&paths::join("", &self.manifest_path)).to_owned(),
                workspace_folder: workspace_folder.to_owned(),
                selection: options.into_iter().flatten().flatten().collect(),
                is_bare_metal: source.contains("no_std") && source.contains("no_main"),
            }
        };
        binaries.map(program).collect()
    }
}

fn build(program: &Program) -> Result<Build, Problem> {
    // Cargo reads the settings of the folder that it runs in, not those of the package.
    let folders = || paths::upwards(&program.folder);
    let folder = match folders().find(|folder| CargoConfig::path_in(folder).is_some()) {
        Some(folder) if folder.len() > program.workspace_folder.len() => folder,
        _ => &program.workspace_folder,
    };
    let mut command = ["cargo", "build", "--release"].map(String::from).to_vec();
    command.extend(program.selection.iter().cloned());
    let with_target = |target: Option<&str>| {
        let target = target.into_iter().flat_map(|target| ["--target".into(), target.into()]);
        let folder = (!folder.is_empty()).then(|| folder.to_owned());
        Build { folder, ..Build::of(command.iter().cloned().chain(target).collect()) }
    };

    let configs = CargoConfig::all_for(folder);
    if !program.is_bare_metal || configs.iter().any(CargoConfig::sets_target) {
        return Ok(with_target(None));
    }
    let mut targets: Vec<_> = configs.iter().flat_map(CargoConfig::bare_metal_targets).collect();
    targets.sort_unstable();
    targets.dedup();
    match &targets[..] {
        [] | [_] => Ok(with_target(targets.first().map(String::as_str))),
        [first, ..] => {
            let help = format!("give the command, as in {}", init_with(&with_target(Some(first))));
            Err(cannot_choose(&format!("the target of `{}`", program.name), &targets, help))
        }
    }
}

fn init_with(build: &Build) -> String {
    let words: Vec<_> = build.commands.iter().flatten().map(|word| shell::quoted(word)).collect();
    let place = build.folder.as_ref().map(|folder| format!(", in `{folder}`"));
    format!("`size-check init -- {}`{}", words.join(" "), place.unwrap_or_default())
}

fn draft(build: Build, options: &InitOptions) -> Result<Draft, Problem> {
    let (name, mut link) = probe_link(&build)?;
    link.take_given(options);
    Ok(Draft { name, build, link, ..Draft::default() })
}

/// Returns the program's name, and those inputs of its link that cargo does not report to the gate.
fn probe_link(build: &Build) -> Result<(String, LinkInputs), Problem> {
    let scratch = tempfile::tempdir()
        .map_err(|cause| Problem::new(format!("cannot make a temporary folder: {cause}")))?;
    let record = paths::of(&scratch.path().join("link"));
    let mut command = build.commands.concat();
    let subcommand = cargo::subcommand(&command).unwrap_or(1);
    command[subcommand] = "rustc".into();
    command.extend((!command.contains(&"--".into())).then(|| "--".into()));
    command.push(format!("--print=link-args={record}"));

    let probed =
        trial::build(&Build { commands: vec![command], ..build.clone() }).map_err(|_| {
            let message =
                format!("`{}` does not build one program", build.commands.concat().join(" "));
            Problem::new(message).help(
                "cargo says why above; if it takes other options, give them, as in \
             `size-check init -- cargo build --release --bin app --features board`",
            )
        })?;
    let probed = probed.unwrap_or_default();
    let program = probed.executable(&<_>::default()).map_err(|_| {
        Problem::new("the cargo command links no program").help("pick one with --bin or --example")
    })?;

    let root = paths::of(&probed.workspace_root);
    let words = shell::commands(&paths::read_text(&record).unwrap_or_default()).concat();
    let mut link = LinkCommand::of(&words, &root).inputs;
    // The names of cargo's own folders hold hashes that change.
    let in_out_dir =
        |path: &str| Some(Generated::of(Path::new(path))?.spelled(&program.package_name()));
    for script in &mut link.scripts {
        *script = in_out_dir(script).unwrap_or_else(|| portable(script, &root, &link.search_dirs));
    }
    let reported = probed.search_path(None).map(|it| it.dirs()).unwrap_or_default();
    let reported: Vec<_> = reported.iter().map(|dir| paths::join("", &paths::of(dir))).collect();
    let is_cargo_s =
        |dir: &str| out_dir::has_hash(dir) || paths::upwards(dir).any(survey::is_cargo_target);
    let dirs = link.search_dirs.iter().filter(|dir| **dir != root && !reported.contains(dir));
    let dirs = dirs.filter_map(|dir| {
        in_out_dir(dir).or((!is_cargo_s(dir) && !Path::new(dir).has_root()).then(|| dir.clone()))
    });
    link.search_dirs = dirs.collect();
    link.map = link.map.filter(|map| !out_dir::has_hash(map));
    link.folder = None;
    Ok((program.name.clone(), link))
}

/// A name for `script` that holds on another machine, and by which the gate finds no other file.
fn portable(script: &str, root: &str, search_dirs: &[String]) -> String {
    if !Path::new(script).has_root() {
        return script.to_owned();
    }
    let path = paths::join("", script);
    let finds_it = |name: &&str| {
        let folders = [root].into_iter().chain(search_dirs.iter().map(String::as_str)).chain([""]);
        let mut tried = folders.map(|folder| paths::join(folder, name));
        tried.find(|it| paths::is_file(it)).is_some_and(|found| found == path)
    };
    let tails = script.rmatch_indices('/').map(|(at, _)| &script[at + 1..]);
    let mut names = [paths::file_name(&path), &path].into_iter().chain(tails);
    names.find(finds_it).unwrap_or(script).to_owned()
}
