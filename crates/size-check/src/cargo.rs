//! What cargo's JSON messages say about a link: the ELF and the linker's search path.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use size_check_budget::config::ImageConfig;
use size_check_budget::{Problem, did_you_mean};

#[derive(Default)]
pub struct CargoBuild {
    /// Where cargo runs the linker.
    pub workspace_root: PathBuf,
    executables: Vec<Executable>,
    /// What each package's build script adds to the search path.
    linked_paths: Vec<(String, Vec<String>)>,
}

pub struct Executable {
    pub path: PathBuf,
    pub name: String,
    package: String,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact {
        package_id: String,
        target: Target,
        executable: Option<PathBuf>,
    },
    BuildScriptExecuted {
        package_id: String,
        linked_paths: Vec<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

/// The position of the subcommand, if `words` is a cargo command that links.
pub fn subcommand(words: &[String]) -> Option<usize> {
    let is_cargo = Path::new(words.first()?).file_stem().is_some_and(|stem| stem == "cargo");
    let mut index = 1;
    while words.get(index)?.starts_with(['-', '+']) {
        index += if ["--config", "--color", "-Z", "-C"].contains(&words[index].as_str()) {
            2
        } else {
            1
        };
    }
    (is_cargo && ["build", "b", "rustc"].contains(&words[index].as_str())).then_some(index)
}

/// `words` with JSON messages turned on, if it is a cargo command that links.
pub fn with_json_messages(words: &[String]) -> Option<Vec<String>> {
    let index = subcommand(words)?;
    let mut words = words.to_vec();
    if let Some(stated) = words.iter().position(|word| word.starts_with("--message-format")) {
        let length = if words[stated].contains('=') { 1 } else { 2 };
        words.drain(stated..words.len().min(stated + length));
    }
    words.insert(words.len().min(index + 1), "--message-format=json-render-diagnostics".into());
    Some(words)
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
            Ok(Message::CompilerArtifact { package_id, target, executable: Some(path) }) => {
                self.executables.push(Executable {
                    path: shortened(&path),
                    name: target.name,
                    package: package_id,
                });
            }
            Ok(Message::BuildScriptExecuted { package_id, linked_paths }) => {
                self.linked_paths.push((package_id, linked_paths))
            }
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

    /// The `-L` folders of the link that made `elf`, in cargo's order: its own package's first.
    pub fn search_dirs(&self, elf: Option<&Path>) -> Vec<PathBuf> {
        let file_name = elf.and_then(Path::file_name);
        let linked =
            self.executables.iter().find(|executable| executable.path.file_name() == file_name);
        let is_own = |package: &str| linked.is_some_and(|linked| linked.package == package);
        // Another program's package is no dependency of this one, though it was built alongside.
        let is_other_program =
            |package: &str| self.executables.iter().any(|other| other.package == package);
        let mut packages: Vec<_> = self.linked_paths.iter().collect();
        packages.sort_by_key(|(package, _)| {
            (!is_own(package), is_other_program(package), package_name(package))
        });
        let paths = packages.into_iter().flat_map(|(_, paths)| paths).map(|path| {
            let kinds = ["native=", "dependency=", "crate=", "framework=", "all="];
            let path = kinds.iter().find_map(|kind| path.strip_prefix(kind)).unwrap_or(path);
            shortened(&self.workspace_root.join(path))
        });
        paths.collect()
    }
}

/// Of `registry+…#cortex-m-rt@0.7.5`, or of `path+file:///…/board#0.1.0`.
fn package_name(id: &str) -> &str {
    let (source, fragment) = id.rsplit_once('#').unwrap_or((id, ""));
    fragment
        .split_once('@')
        .map_or_else(|| source.rsplit('/').next().unwrap_or(source), |(name, _)| name)
}

/// `path` from the working directory, where it lies inside that.
fn shortened(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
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
            ("cargo b --message-format short -q", Some(format!("cargo b {json} -q"))),
            ("cargo xtask build", None),
            ("make build", None),
            ("cargo", None),
        ];
        for (command, expected) in cases {
            assert_eq!(with_json_messages(&words(command)), expected.as_deref().map(words));
        }
    }

    #[test]
    fn the_workspace_is_located_with_the_same_toolchain_and_manifest() {
        let locate = locate_workspace(&words("cargo +beta build --manifest-path fw/Cargo.toml -r"));
        let expected = "cargo +beta locate-project --workspace --message-format=plain --manifest-path fw/Cargo.toml";
        assert_eq!(locate, words(expected));
    }
}
