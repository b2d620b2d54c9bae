//! Catches a link of lld, by the archive of its inputs that `LLD_REPRODUCE` asks for.
//!
//! lld writes no ELF that does not fit, whatever its options. So the archive is linked with scripts
//! whose regions are longer. In it, each file has its absolute path without the first slash, and
//! `response.txt` has the command line.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use size_check_base::ShowPath;
use size_check_linker::{Dialect, Link, LinkFailure, Script};

use super::arguments::{self, LinkArguments};
use super::{Caught, Step};
use crate::system::files;

const ARCHIVE: &str = "inputs";

/// Options that write elsewhere than into the copy, in some versions of lld.
const OTHER_OUTPUTS: &[&str] = &[
    "--dependency-file",
    "--why-extract",
    "--print-archive-stats",
    "--out-implib",
    "--thinlto-cache-dir",
];

/// Makes `command` write the archive into `folder`, which is empty.
pub fn prepare(command: &mut Command, folder: &Path) {
    // Every link writes the same archive, so the one that fails has to be the last.
    command.envs([("CARGO_BUILD_JOBS", "1"), ("CMAKE_BUILD_PARALLEL_LEVEL", "1")]);
    command.env("LLD_REPRODUCE", folder.join(ARCHIVE).with_extension("tar"));
}

/// `program` is what the linker called itself, and `printed` the output of the prepared command.
pub fn collect(step: &Step, program: &str, printed: &str, folder: &Path) -> Option<Caught> {
    let mut tar = Command::new("tar");
    tar.args(["-xf", &format!("{ARCHIVE}.tar")]).current_dir(folder);
    step.run(tar).filter(|(has_succeeded, _)| *has_succeeded)?;
    let root = folder.join(ARCHIVE);
    let response = files::read_text(&root.join("response.txt"))?;
    let words: Vec<_> = response.lines().flat_map(arguments::split).collect();
    let mut arguments = LinkArguments::parse(Dialect::Lld, Path::new(""), &words);
    // lld finds an included script in its working folder, which the archive does not name.
    let more_dirs = folders_of_scripts(&root);
    arguments.search_dirs.extend(more_dirs.iter().cloned());

    let failure = LinkFailure::read(printed);
    let is_linked = failure.may_be_about_room()
        && relax(&root, &arguments, &response, &more_dirs).is_some()
        && link(step, program, printed, &root).is_some();
    let [elf, map] =
        ["elf", "map"].map(|name| is_linked.then(|| files::copy(&folder.join(name))).flatten());
    let is_in_archive = |path: &Path| path.components().count() > 1 && root.join(path).exists();
    for script in arguments.scripts.iter_mut().filter(|script| is_in_archive(script)) {
        *script = original(script);
    }
    arguments.search_dirs.iter_mut().for_each(|dir| *dir = original(dir));
    Some(Caught { arguments, failure, elf, map, precedes_lto: false })
}

/// The folders of the archive that have a text file below them, from its top.
fn folders_of_scripts(root: &Path) -> BTreeSet<PathBuf> {
    let (mut waiting, mut found) = (vec![PathBuf::new()], BTreeSet::new());
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let is_text = |bytes: &[u8]| {
                !bytes.starts_with(b"!<") && !bytes.iter().take(1024).any(|&it| it == 0)
            };
            if entry.path().is_dir() {
                waiting.push(folder.join(entry.file_name()));
            } else if files::map(&entry.path()).is_ok_and(|bytes| is_text(&bytes)) {
                found.extend(folder.ancestors().map(Path::to_owned));
            }
        }
    }
    found.remove(Path::new(""));
    found
}

/// Edits the scripts and the command line in the archive at `root`.
fn relax(
    root: &Path,
    arguments: &LinkArguments,
    response: &str,
    more_dirs: &BTreeSet<PathBuf>,
) -> Option<()> {
    // No path may lead out of the archive, since the files that are read are then written.
    let inside = |path: &Path| {
        let path = root.join(path.strip_prefix("/").unwrap_or(path));
        let path = files::canonical(path)?;
        let is_inside = path.starts_with(files::canonical(root)?);
        is_inside.then_some(path).ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))
    };
    let script = Script::load(&Link {
        dialect: Dialect::Lld,
        scripts: &arguments.scripts,
        link_dir: Path::new(""),
        search_dirs: &arguments.search_dirs,
        defsyms: &arguments.defsyms,
        elf_symbol: &|_| None,
        read: &|path| files::read_script(&inside(path)?),
    });
    let script = script.ok()?;
    for (path, text) in script.relaxed(Dialect::Lld) {
        fs::write(inside(path).ok()?, text).ok()?;
    }
    let kept = response.lines().filter(|line| !OTHER_OUTPUTS.iter().any(|it| line.starts_with(it)));
    let dirs = more_dirs.iter().map(|dir| format!("-L \"{}\"", dir.shown()));
    let lines: Vec<_> =
        kept.map(|line| script.with_lengths_spelled_out(line)).chain(dirs).collect();
    fs::write(root.join("response.txt"), lines.join("\n")).ok()
}

/// Writes `elf` and `map` beside `root`, with the same version of lld as the build used.
fn link(step: &Step, program: &str, printed: &str, root: &Path) -> Option<()> {
    let version = files::read_text(&root.join("version.txt"))?;
    let lld = |path: &Path| {
        let mut command = (step.command)(&[path.to_string_lossy().into_owned()]);
        command.args(["-flavor", "gnu"]).env_remove("LLD_REPRODUCE");
        command
    };
    let is_same = |path: &PathBuf| {
        let mut command = lld(path);
        command.arg("--version");
        step.run(command).is_some_and(|(_, said)| said.contains(version.trim()))
    };
    let mut command = lld(&candidates(step, program, printed, &version).find(is_same)?);
    command.current_dir(root).args(["@response.txt", "-o", "../elf", "-Map=../map"]);
    command.args(["--noinhibit-exec", "--no-check-sections", "--no-fatal-warnings"]);
    step.run(command).filter(|(has_succeeded, _)| *has_succeeded).map(drop)
}

/// Where the build's lld may be. It gives only its name, and a compiler finds it off the PATH.
fn candidates(
    step: &Step,
    program: &str,
    printed: &str,
    version: &str,
) -> impl Iterator<Item = PathBuf> {
    let name = program.rsplit(['/', '\\', ' ']).next().unwrap_or(program);
    let ask = |words: &[&str]| {
        let words: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
        let (_, said) =
            step.run((step.command)(&words)).filter(|(has_succeeded, _)| *has_succeeded)?;
        Some(PathBuf::from(said.lines().last()?))
    };
    let toolchain = step.words.get(1).map(String::as_str).filter(|word| word.starts_with('+'));
    let rustc: Vec<_> =
        ["rustc"].into_iter().chain(toolchain).chain(["--print", "target-libdir"]).collect();
    let of_rust = (name == "rust-lld").then(|| ask(&rustc)).flatten();
    let of_rust = of_rust.map(|libraries| libraries.with_file_name("bin").join(name));

    let major =
        version.split("LLD ").nth(1).and_then(|it| it.split('.').next()).unwrap_or_default();
    let on_path = [name.into(), format!("ld.lld-{major}").into(), "ld.lld".into()];
    // Ninja prints the command that failed, which starts with the compiler's path.
    let programs = printed.split([' ', '\n', '"']).map(Path::new).filter(|it| it.is_absolute());
    let folders: BTreeSet<_> = programs.filter_map(Path::parent).collect();
    let beside: Vec<_> = folders.iter().map(|it| it.join(name)).filter(|it| it.is_file()).collect();
    of_rust.into_iter().chain(on_path).chain(beside)
}

/// Where the file was that the archive has at `path`.
fn original(path: &Path) -> PathBuf {
    let mut parts = path.iter();
    match cfg!(windows).then(|| parts.next()).flatten() {
        Some(drive) => PathBuf::from(format!("{}:/", drive.display())).join(parts),
        None => Path::new("/").join(path),
    }
}
