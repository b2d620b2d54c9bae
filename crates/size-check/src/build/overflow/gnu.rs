//! Catches a link of GNU ld, by a stand-in that the compiler finds first.
//!
//! The link must be repeated while the compiler waits for it: under LTO it needs the compiler's
//! environment and temporary files. `--noinhibit-exec` makes GNU ld write what does not fit.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use size_check_linker::{Dialect, LinkFailure};

use super::arguments::{self, LinkArguments};
use super::{Caught, Step};
use crate::system::files;

const STAND_IN: &str = include_str!("ld.sh");

/// Makes `command` find the stand-in. `program` is what the linker called itself, and `folder` an
/// empty one for the stand-in's files.
pub fn prepare(
    command: &mut Command,
    step: &Step,
    program: &str,
    failure: &LinkFailure,
    folder: &Path,
) -> Option<()> {
    let [for_compiler, for_path, scripts, links] =
        ["compiler", "path", "scripts", "links"].map(|name| folder.join(name));
    [&for_compiler, &for_path, &scripts, &links].into_iter().try_for_each(fs::create_dir).ok()?;

    let name = program.rsplit(['/', ' ']).next()?;
    for name in ["ld", "ld.bfd", name] {
        write_stand_in(&for_compiler.join(name))?;
    }
    search_first(command, "COMPILER_PATH", &for_compiler)?;
    // A makefile that runs the linker itself. PATH is otherwise left alone, as builds record it.
    if !program.contains('/') {
        write_stand_in(&for_path.join(name))?;
        search_first(command, "PATH", &for_path)?;
    }
    if let Some(script) = failure.passed_address.and_then(|_| (step.script)()) {
        for (path, text) in script.relaxed(Dialect::Gnu) {
            fs::write(scripts.join(path.file_name()?), text).ok()?;
        }
    }
    Some(())
}

/// The links that failed under the stand-in.
pub fn collect(folder: &Path) -> Vec<Caught> {
    let links = fs::read_dir(folder.join("links")).into_iter().flatten().flatten();
    let mut links: Vec<_> = links.map(|link| link.path()).collect();
    links.sort();
    links.iter().filter_map(|link| read_link(link)).collect()
}

/// None for a link that succeeded.
fn read_link(link: &Path) -> Option<Caught> {
    let read = |name| files::read_text(&link.join(name));
    let words: Vec<_> = read("arguments")?.lines().flat_map(arguments::split).collect();
    let folder = read("folder")?;
    // Without its plugin, GCC first links the objects' ordinary code, and only then runs LTO.
    let options = read("compiler")?;
    let precedes_lto = ["-flto", "-fno-use-linker-plugin"].iter().all(|it| options.contains(it))
        && !words.iter().any(|word| word.contains(".ltrans") || word.contains(".lto."));
    Some(Caught {
        precedes_lto,
        arguments: LinkArguments::parse(
            Dialect::Gnu,
            Path::new(folder.trim_end_matches('\n')),
            &words,
        ),
        failure: LinkFailure::read(&read("errors")?),
        elf: files::copy(&link.join("elf")),
        map: files::copy(&link.join("map")),
    })
}

/// Puts `folder` at the front of the list in the variable `name`.
fn search_first(command: &mut Command, name: &str, folder: &Path) -> Option<()> {
    let stated = command.get_envs().find(|(known, _)| *known == name);
    let list = stated.map_or(std::env::var_os(name), |(_, value)| value.map(OsString::from));
    let others = list.iter().flat_map(std::env::split_paths);
    command.env(name, std::env::join_paths([folder.to_owned()].into_iter().chain(others)).ok()?);
    Some(())
}

#[cfg(unix)]
fn write_stand_in(path: &Path) -> Option<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::write(path, STAND_IN.replace('\r', "")).ok()?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o700)).ok()
}

/// GCC on Windows runs only an `ld.exe`.
#[cfg(not(unix))]
fn write_stand_in(_: &Path) -> Option<()> {
    let _ = STAND_IN;
    None
}
