//! Finds the firmware programs of a cargo project, and how each is linked.
//!
//! Link arguments come from `.cargo/config.toml`, the environment and build scripts, under `cfg`
//! conditions. Only cargo can put those together, so each program is linked once with rustc
//! printing its link command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use size_check_base::{Problem, ShowPath};

use super::out_dir::{self, Generated};
use super::{Target, config, features, subcommand};
use crate::build::link_command::LinkCommand;
use crate::build::survey::{self, Survey};
use crate::build::system::{Build, BuildSystem, Found, MOST_IMAGES, Request, cannot_choose, words};
use crate::build::{make, paths, shell, tryout};
use crate::system::files;

pub struct Cargo;

#[derive(Deserialize)]
pub struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
    #[serde(default)]
    features: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

struct Program {
    name: String,
    /// Where cargo must run.
    folder: PathBuf,
    /// Builds this program alone. It has no `--target` yet.
    command: Vec<String>,
    is_bare_metal: bool,
}

impl BuildSystem for Cargo {
    fn programs(
        &self,
        request: &Request,
        survey: &Survey,
    ) -> Result<Vec<(String, Found)>, Problem> {
        let builds = match subcommand(request.command) {
            Some(_) if request.elfs.is_empty() => vec![Build::of(request.command)],
            None if request.elfs.is_empty() && request.command.is_empty() => builds(survey)?,
            _ => Vec::new(),
        };
        if !request.may_build && !builds.is_empty() {
            let help =
                "drop --no-build, or name the files, as in `size-check init fw.elf -T link.x`";
            return Err(Problem::new("only a build tells where cargo puts the ELF").help(help));
        }
        builds.into_iter().map(probe_link).collect()
    }
}

fn builds(survey: &Survey) -> Result<Vec<Build>, Problem> {
    let [has_manifest, has_cmake] =
        ["Cargo.toml", "CMakeLists.txt"].map(|it| Path::new(it).exists());
    // The modules of a west workspace have crates that are not the user's.
    let has_sdk = [".west", "platformio.ini"].iter().any(|it| Path::new(it).exists());
    let has_other_build = has_cmake || has_sdk || make::has_makefile(Path::new(""));
    if has_other_build && !has_manifest && !survey.firmware.is_empty() {
        return Ok(Vec::new());
    }
    let mut programs = programs(&survey.folders_with("Cargo.toml"))?;
    let takes_hosted = has_manifest && survey.firmware.is_empty() && !has_cmake;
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

/// The programs of the packages in `folders`.
fn programs(folders: &[&Path]) -> Result<Vec<Program>, Problem> {
    let (mut programs, mut seen) = (Vec::new(), Vec::<PathBuf>::new());
    for &root in folders {
        if seen.iter().any(|it| it == root) {
            continue;
        }
        let packages = match Workspace::of(root) {
            Ok(workspace) => workspace.packages,
            Err(problem) if root == Path::new("") => return Err(problem),
            // A template or a vendored crate need not be one that cargo can read.
            Err(_) => continue,
        };
        for package in &packages {
            let own = paths::portable(paths::folder(&package.manifest_path));
            if folders.contains(&&*own) && package.name != "xtask" {
                // Cargo reads the settings of the folder that it runs in, not those of the package.
                let with_settings = own.ancestors().find(|it| config::path_in(it).is_some());
                let folder = with_settings.filter(|it| it.starts_with(root)).unwrap_or(root);
                let binaries = package.targets.iter().filter(|target| target.is("bin"));
                programs.extend(binaries.map(|it| package.program(it, folder, packages.len() > 1)));
            }
            seen.push(own);
        }
    }
    Ok(programs)
}

impl Workspace {
    /// None if `package` is no member.
    pub fn features_of(&self, package: &str) -> Option<Vec<&str>> {
        let package = self.packages.iter().find(|it| it.name == package)?;
        Some(package.features.keys().map(String::as_str).filter(|&it| it != "default").collect())
    }

    /// Whether a member depends on `package` directly.
    pub fn depends_on(&self, package: &str) -> bool {
        self.packages.iter().flat_map(|it| &it.dependencies).any(|it| it.name == package)
    }

    pub fn of(folder: &Path) -> Result<Self, Problem> {
        let cannot = |cause: &str| {
            let manifest = folder.join("Cargo.toml");
            Problem::new(format!("cargo cannot read `{}`: {cause}", manifest.shown()))
        };
        let mut cargo = Command::new("cargo");
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).stdin(Stdio::null());
        let output = cargo.current_dir(files::or_here(folder)).output();
        let output = output.map_err(|cause| cannot(&cause.to_string()))?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            cannot(String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "))
        })
    }
}

impl Package {
    fn program(&self, binary: &Target, folder: &Path, has_siblings: bool) -> Program {
        let mut command = words(&["cargo", "build", "--release"]);
        if has_siblings {
            command.extend(words(&["--package", &self.name]));
        }
        if self.targets.iter().filter(|target| !target.is("custom-build")).count() > 1 {
            command.extend(words(&["--bin", &binary.name]));
        }
        if !binary.required_features.is_empty() {
            command.extend(words(&["--features", &binary.required_features.join(",")]));
        }
        let source = files::read_text(&binary.src_path).unwrap_or_default();
        let is_bare_metal = source.contains("no_std") && source.contains("no_main");
        Program { name: binary.name.clone(), folder: folder.into(), command, is_bare_metal }
    }
}

/// Adds `--target` where cargo's settings have a table for a bare-metal target but do not select it.
fn build(program: &Program) -> Result<Build, Problem> {
    let mut build = Build { folder: program.folder.clone(), ..Build::of(&program.command) };
    let configs = config::all_for(&program.folder);
    if !program.is_bare_metal || configs.iter().any(|it| config::has(it, "build", "target")) {
        return Ok(build);
    }
    let mut targets: Vec<_> = configs.iter().flat_map(|it| config::keys_of(it, "target")).collect();
    targets.retain(|name| name.split('-').any(|part| part == "none"));
    targets.sort_unstable();
    targets.dedup();
    build.commands[0].extend(targets.iter().take(1).flat_map(|it| words(&["--target", it])));
    if targets.len() > 1 {
        let help = format!("give the command, as in {}", init_with(&build));
        return Err(cannot_choose(&format!("the target of `{}`", program.name), &targets, help));
    }
    Ok(build)
}

pub(super) fn init_with(build: &Build) -> String {
    let command = format!("`size-check init -- {}`", shell::line(&build.commands[0]));
    match &*paths::spelled(&build.folder) {
        "." => command,
        folder => format!("{command}, in `{folder}`"),
    }
}

/// Returns the program's name, and those inputs of its link that cargo does not report to the gate.
fn probe_link(build: Build) -> Result<(String, Found), Problem> {
    let scratch = tempfile::tempdir()
        .map_err(|cause| Problem::new(format!("cannot make a temporary folder: {cause}")))?;
    let record = scratch.path().join("link");
    let mut command = build.commands.concat();
    let subcommand = subcommand(&command).unwrap_or(1);
    command[subcommand] = "rustc".into();
    command.extend((!command.contains(&"--".into())).then(|| "--".into()));
    command.push(format!("--print=link-args={}", record.shown()));

    let probed =
        tryout::run(&Build { commands: vec![command], ..build.clone() }).map_err(|_| {
            let help = "cargo says why above; if it takes other options, give them, as in \
                    `size-check init -- cargo build --release --bin app --features board`";
            let command = build.commands.concat().join(" ");
            features::missing(&build).unwrap_or_else(|| {
                Problem::new(format!("`{command}` does not build one program")).help(help)
            })
        })?;
    let probed = probed.unwrap_or_default();
    let program = probed.executable(&<_>::default()).map_err(|_| {
        Problem::new("the cargo command links no program").help("pick one with --bin or --example")
    })?;

    let root = &probed.workspace_root;
    let words = shell::words(&files::read_text(&record).unwrap_or_default());
    let mut link = LinkCommand::of(&words, root).inputs;
    // The names of cargo's own folders hold hashes that change.
    let in_out_dir = |path: &Path| Some(Generated::of(path)?.spelled(&program.package.name).into());
    for script in &mut link.scripts {
        *script = in_out_dir(script).unwrap_or_else(|| portable(script, root, &link.search_dirs));
    }
    let reported = probed.search_path(None).map(|it| it.dirs()).unwrap_or_default();
    let reported: Vec<_> = reported.iter().map(paths::portable).collect();
    let is_lasting = |dir: &Path| {
        !(dir.has_root() || out_dir::has_hash(dir) || dir.ancestors().any(survey::is_cargo_target))
    };
    let dirs = link.search_dirs.iter().filter(|dir| *dir != root && !reported.contains(dir));
    let dirs = dirs.filter_map(|dir| in_out_dir(dir).or(is_lasting(dir).then(|| dir.clone())));
    link.search_dirs = dirs.collect();
    link.map.take_if(|map| out_dir::has_hash(map));
    link.folder.clear();
    Ok((program.name.clone(), Found { name: None, build, link }))
}

/// A name for `script` that holds on another machine, and by which the gate finds no other file.
fn portable(script: &Path, root: &Path, search_dirs: &[PathBuf]) -> PathBuf {
    if !script.has_root() {
        return script.to_owned();
    }
    let path = paths::portable(script);
    let finds_it = |name: &&Path| {
        let folders = search_dirs.iter().map(PathBuf::as_path).chain([Path::new("")]);
        let mut tried = [root].into_iter().chain(folders).map(|folder| paths::join(folder, name));
        tried.find(|it| it.is_file()).is_some_and(|found| found == path)
    };
    let tails = script.ancestors().skip(1).filter_map(|above| script.strip_prefix(above).ok());
    let mut names = [Path::new(paths::name(&path)), &path].into_iter().chain(tails);
    names.find(finds_it).unwrap_or(script).to_owned()
}
