//! Which ELFs are those of the command that the user gave, where other boards were built before.

use std::path::{Path, PathBuf};

use super::draft::Draft;
use crate::build::system::Request;
use crate::build::{known, paths};

/// Those of the request's ELFs that a build system knows the command to link; or else those in a
/// folder that it names. All of them if nothing tells.
pub fn linked(request: &Request) -> Vec<PathBuf> {
    let systems = known::systems();
    let mut elfs = request.elfs.to_vec();
    let is_known = |elf: &PathBuf| systems.iter().any(|it| it.is_linked_by_command(elf, request));
    let is_in_named_folder = |elf: &PathBuf| {
        let mut folders = values(request.command).map(paths::portable);
        folders.any(|folder| folder != Path::new("") && elf.starts_with(folder))
    };
    if !narrow(&mut elfs, is_known) {
        narrow(&mut elfs, is_in_named_folder);
    }
    elfs
}

/// Of drafts that share a name, keeps those whose ELF the command has just `written`; or else those
/// whose path has one of its values, as `bin/nucleo/app.elf` has that of `BOARD=nucleo`.
pub fn choose_among_namesakes(drafts: &mut Vec<Draft>, command: &[String], written: &[PathBuf]) {
    let is_written = |elf: &PathBuf| written.contains(elf);
    let has_value =
        |elf: &PathBuf| values(command).any(|value| elf.iter().any(|part| part == value));
    let all = drafts.clone();
    drafts.retain(|draft| {
        let namesakes = all.iter().filter(|other| other.name == draft.name);
        let mut elfs: Vec<_> = namesakes.filter_map(|it| it.elf.clone()).collect();
        narrow(&mut elfs, is_written);
        narrow(&mut elfs, has_value);
        draft.elf.as_ref().is_none_or(|elf| elfs.contains(elf))
    });
}

/// The command's arguments, and of `NAME=VALUE` only the value.
fn values(command: &[String]) -> impl Iterator<Item = &str> {
    command.iter().skip(1).filter_map(|word| word.rsplit('=').next())
}

/// Keeps those that `test` accepts, if it accepts any.
fn narrow(elfs: &mut Vec<PathBuf>, test: impl Fn(&PathBuf) -> bool) -> bool {
    let accepts_any = elfs.iter().any(&test);
    elfs.retain(|elf| !accepts_any || test(elf));
    accepts_any
}
