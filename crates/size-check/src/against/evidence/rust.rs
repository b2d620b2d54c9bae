//! What a cargo build depends on that neither its commit nor the programs on PATH show.

use std::path::{Path, PathBuf};
use std::{env, fs};

use size_check_base::ShowPath;

use super::Scene;
use crate::build::cargo::config::path_in;
use crate::git::git;
use crate::system::files::resolved;

/// The names in `env!("NAME")` and `option_env!("NAME")`.
pub fn variables_in(source: &str) -> impl Iterator<Item = &str> {
    source.split("env!").skip(1).filter_map(|call| call.split('"').nth(1))
}

/// `cargo` and `rustc` on PATH are rustup's stand-ins, which stay the same when a toolchain changes.
pub fn toolchains_and_settings(scene: &Scene) -> Result<Vec<PathBuf>, String> {
    let home = |variable: &str, usual: &str| {
        let named = env::var_os(variable).map(PathBuf::from);
        named.or_else(|| Some(env::home_dir()?.join(usual))).unwrap_or_default()
    };
    let (cargo, rustup) = (home("CARGO_HOME", ".cargo"), home("RUSTUP_HOME", ".rustup"));
    let mut files =
        vec![cargo.join("config"), cargo.join("config.toml"), rustup.join("settings.toml")];
    for toolchain in entries(&rustup.join("toolchains")) {
        files.push(toolchain.join("bin").join(format!("rustc{}", env::consts::EXE_SUFFIX)));
        // It lists the compiler's libraries, whose names have a hash.
        let is_manifest = |it: &PathBuf| it.to_string_lossy().contains("manifest-rustc-");
        files.extend(entries(&toolchain.join("lib/rustlib")).filter(is_manifest));
    }
    let mut above = scene.top.ancestors().skip(1).filter_map(path_in);
    match above.find(|file| file.parent().map(resolved) != Some(resolved(&cargo))) {
        Some(file) if scene.is_in_place() => {
            Err(format!("`{}` applies here, and would not in a worktree", file.shown()))
        }
        other => Ok(files.into_iter().chain(other).collect()),
    }
}

/// With no Cargo.lock in the commit, a build gets the day's versions of its dependencies. The
/// checkout's own file shows when those have moved on.
pub fn unlocked(scene: &Scene, lock_files: &[PathBuf]) -> Vec<PathBuf> {
    let is_tracked = |file: &&PathBuf| {
        let folder = scene.top.join(file).with_file_name("");
        git(&folder, &[&"ls-files", &"--error-unmatch", &"Cargo.lock"]).is_ok()
    };
    lock_files.iter().filter(|it| !is_tracked(it)).map(|file| scene.checkout.join(file)).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
