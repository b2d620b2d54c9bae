//! What cargo's JSON messages say about a link: the ELF and the linker's search path.

pub mod config;
mod features;
mod link_order;
pub mod out_dir;
pub mod programs;
mod search_path;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use size_check_analysis::is_dependency_source;
use size_check_base::{Problem, ShowPath, did_you_mean};
use size_check_budget::config::ImageConfig;

use crate::system::files::{canonical, shortened};
use link_order::Package;
pub use search_path::SearchPath;

#[derive(Default)]
pub struct CargoBuild {
    /// Where cargo runs the linker.
    pub workspace_root: PathBuf,
    executables: Vec<Executable>,
    /// Stands in for the program where cargo makes a library that a later command links.
    last_artifact: Option<Executable>,
    build_scripts: Vec<BuildScript>,
    /// The manifest and the features of every package that was built.
    built: HashMap<Package, (PathBuf, Vec<String>)>,
}

#[derive(Deserialize)]
struct BuildScript {
    package_id: Package,
    linked_paths: Vec<String>,
    #[serde(default)]
    out_dir: PathBuf,
}

pub struct Executable {
    pub path: PathBuf,
    pub name: String,
    pub profile: Profile,
    package: Package,
}

/// The settings that a program was compiled with, as far as cargo reports them.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub opt_level: String,
    pub debug_assertions: bool,
    pub overflow_checks: bool,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact {
        package_id: Package,
        #[serde(default)]
        manifest_path: PathBuf,
        #[serde(default)]
        features: Vec<String>,
        #[serde(default)]
        filenames: Vec<PathBuf>,
        target: Target,
        #[serde(default)]
        profile: Profile,
        executable: Option<PathBuf>,
    },
    BuildScriptExecuted(BuildScript),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    #[serde(default)]
    kind: Vec<String>,
    #[serde(default)]
    src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

impl Target {
    fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }
}

/// Whether it lies in a package that cargo has fetched, whose files never change.
pub fn is_download(path: &Path) -> bool {
    is_dependency_source(&path.shown())
}

/// The position of the subcommand, if `words` is a cargo command that links.
pub fn subcommand(words: &[String]) -> Option<usize> {
    let is_cargo = Path::new(words.first()?).file_stem().is_some_and(|stem| stem == "cargo");
    let mut index = 1;
    while words.get(index)?.starts_with(['-', '+']) {
        let takes_value = ["--config", "--color", "-Z", "-C"].contains(&words[index].as_str());
        index += if takes_value { 2 } else { 1 };
    }
    (is_cargo && ["build", "b", "rustc"].contains(&words[index].as_str())).then_some(index)
}

/// `words` with JSON messages turned on, if it is a cargo command that links.
pub fn with_json_messages(words: &[String]) -> Option<Vec<String>> {
    let index = subcommand(words)?;
    let mut words = words.to_vec();
    remove_option(&mut words, "--message-format");
    words.insert(words.len().min(index + 1), "--message-format=json-render-diagnostics".into());
    Some(words)
}

/// Takes `option` out of a command, with its value.
pub fn remove_option(words: &mut Vec<String>, option: &str) {
    while let Some(stated) = words.iter().position(|word| word.starts_with(option)) {
        let length = if words[stated].contains('=') { 1 } else { 2 };
        words.drain(stated..words.len().min(stated + length));
    }
}

/// The command that prints the workspace manifest of the cargo command `words`.
pub fn locate_workspace(words: &[String]) -> Vec<String> {
    let mut locate = words[..subcommand(words).unwrap_or(1)].to_vec();
    locate.extend(["locate-project", "--workspace", "--message-format=plain"].map(String::from));
    if let Some(index) = words.iter().position(|word| word.starts_with("--manifest-path")) {
        let length = if words[index].contains('=') { 1 } else { 2 };
        locate.extend(words[index..].iter().take(length).cloned());
    }
    locate
}

impl CargoBuild {
    /// Returns whether `line` was one of cargo's messages.
    pub fn read_message(&mut self, line: &str) -> bool {
        match serde_json::from_str(line) {
            Ok(Message::CompilerArtifact {
                package_id,
                manifest_path,
                features,
                filenames,
                target,
                profile,
                executable,
            }) => {
                // A procedural macro runs on the host, so nothing below it reaches the link.
                if !target.is("proc-macro") && !target.is("custom-build") {
                    let built = self.built.entry(package_id.clone());
                    built.or_insert((manifest_path, Vec::new())).1.extend(features);
                }
                let at = |path: &PathBuf| Executable {
                    path: shortened(path),
                    name: target.name.clone(),
                    profile: profile.clone(),
                    package: package_id.clone(),
                };
                self.executables.extend(executable.as_ref().map(at));
                self.last_artifact = filenames.first().map(at);
            }
            Ok(Message::BuildScriptExecuted(script)) => self.build_scripts.push(script),
            Ok(_) => {}
            Err(_) => return false,
        }
        true
    }

    pub fn set_workspace(&mut self, manifest: &str) {
        self.workspace_root = shortened(Path::new(manifest).parent().unwrap_or(Path::new("")));
    }

    /// The program that `config` means.
    pub fn executable(&self, config: &ImageConfig) -> Result<&Executable, Problem> {
        let mut names: Vec<_> =
            self.executables.iter().map(|executable| executable.name.as_str()).collect();
        names.sort_unstable();
        let is_meant = |executable: &&Executable| {
            config.bin.as_ref().is_none_or(|bin| bin.value == executable.name)
        };
        let meant: Vec<_> = self.executables.iter().filter(is_meant).collect();
        let build = format!("the build of image `{}`", config.name);
        let problem = match (&meant[..], &config.bin) {
            ([only], _) => return Ok(only),
            _ if names.is_empty() => Problem::new(format!("{build} made no program"))
                .help("build a binary or an example, or set `elf`"),
            ([], Some(bin)) => Problem::new(format!("{build} made no program `{}`", bin.value))
                .help(did_you_mean(&bin.value, names))
                .at(bin.excerpt()),
            (_, Some(bin)) => {
                Problem::new(format!("{build} made several programs `{}`", bin.value))
                    .help("build one of them, or set `elf`")
            }
            (_, None) => {
                Problem::new(format!("{build} made several programs: `{}`", names.join("`, `")))
                    .help(format!(r#"pick one, as in `bin = "{}"`"#, names[0]))
            }
        };
        Err(problem.at(config.place.excerpt()))
    }

    pub fn programs(&self) -> impl Iterator<Item = PathBuf> {
        self.executables.iter().map(|executable| executable.path.clone())
    }

    /// Where the build scripts of the packages that are not downloaded have left their output.
    pub fn local_script_outputs(&self) -> impl Iterator<Item = PathBuf> {
        let is_local = |script: &&BuildScript| {
            self.built.get(&script.package_id).is_some_and(|(manifest, _)| !is_download(manifest))
        };
        self.build_scripts.iter().filter(is_local).map(|it| it.out_dir.with_file_name("output"))
    }

    /// The program that `elf` is, or else the likeliest.
    pub fn program_of(&self, elf: Option<&Path>) -> Option<&Executable> {
        let file = |path: &Path| canonical(path).ok();
        self.executables.iter().min_by_key(|it| {
            let is_namesake = it.path.file_name() == elf.and_then(Path::file_name);
            (file(&it.path) != elf.and_then(file), !is_namesake, &it.path)
        })
    }

    /// The search path of the link that made `elf`. None if cargo built nothing.
    pub fn search_path(&self, elf: Option<&Path>) -> Option<SearchPath<'_>> {
        let program = self.program_of(elf).or(self.last_artifact.as_ref());
        program.map(|program| SearchPath::of(self, program))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(command: &str) -> Vec<String> {
        command.split(' ').map(String::from).collect()
    }

    #[test]
    fn only_cargo_commands_that_link_are_asked_for_messages() {
        let json = "--message-format=json-render-diagnostics";
        let cases = [
            ("cargo build --release", Some(format!("cargo build {json} --release"))),
            (
                "cargo +nightly -Z build rustc -- -Cx",
                Some(format!("cargo +nightly -Z build rustc {json} -- -Cx")),
            ),
            (
                "cargo b --message-format json -q --message-format=json",
                Some(format!("cargo b {json} -q")),
            ),
            ("cargo xtask build", None),
            ("make build", None),
            ("cargo", None),
        ];
        for (command, expected) in cases {
            assert_eq!(with_json_messages(&words(command)), expected.as_deref().map(words));
        }
    }

    #[test]
    fn what_was_built_for_the_host_is_not_searched() {
        let mut build = CargoBuild::default();
        let program = r#"{"reason": "compiler-artifact", "package_id": "path+file:///fw#0.1.0",
            "target": {"name": "fw"}, "executable": "/t/thumb/debug/examples/fw"}"#;
        assert!(build.read_message(program));
        let [host, target] = ["/cache/debug/build/hal/out", "/cache/thumb/debug/build/hal/out"];
        for folder in [host, target] {
            assert!(build.read_message(&format!(
                r#"{{"reason": "build-script-executed", "package_id": "path+file:///hal#0.1.0",
                    "linked_paths": ["native={folder}"], "out_dir": "{folder}"}}"#
            )));
        }
        assert_eq!(build.search_path(None).unwrap().dirs(), [Path::new(target)]);
    }

    #[test]
    fn the_workspace_is_located_with_the_same_toolchain_and_manifest() {
        let locate = locate_workspace(&words("cargo +beta build --manifest-path fw/Cargo.toml -r"));
        let expected = "cargo +beta locate-project --workspace --message-format=plain --manifest-path fw/Cargo.toml";
        assert_eq!(locate, words(expected));
    }
}
