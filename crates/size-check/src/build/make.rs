//! Asks make how it links an ELF, with dry runs that build nothing. Only `init` does this.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use size_check_base::{Problem, ShowPath};

use super::link_command::LinkCommand;
use super::paths::has_extension;
use super::survey::{self, Survey};
use super::system::{Build, BuildSystem, Found, Request, words};
use super::{paths, shell};
use crate::system::files;

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const MAKES: &[&str] = &["make", "gmake", "mingw32-make"];
/// Programs that only start the command that follows them.
const LAUNCHERS: &[&str] = &["env", "nice", "ionice", "time", "timeout"];
const HOST_COMPILERS: &[&str] = &["cc", "c++", "gcc", "g++", "ld"];

/// Even a dry run executes each recipe line that holds `$(MAKE)` or starts with `+`, such as
/// `rm -rf build && $(MAKE)`. As the shell of recipes, this runs a line only if all that it does is
/// start other makes. A `$(shell)` call, which comes at make's own level `$1`, runs as usual.
const RECIPE_SHELL: &str = r#"for line; do :; done
harmless='cd|for|done|fi|\[|test|exit|set|true|:|echo|([^ ]*/)?(g|mingw32-)?make'
command="^[ (]*((if|then|else|do) +)?([A-Za-z_]+=[^ >\`(]* +)*(($harmless)([ )][^>\`(]*)?)?\$"
others=$(printf '%s\n' "$line" | tr '\\\t\n;&|' '   \n\n\n' | grep -Ecv "$command")
case $line in *MAKEFLAGS=*) others=1; esac
if [ "$others" = 0 ] || [ "${MAKELEVEL:-0}" = "$1" ]; then exec /bin/sh -c "$line"; fi"#;

type Invocation = (Vec<String>, PathBuf);

#[derive(Default)]
pub struct Make {
    /// A dry run can take seconds and tells of every ELF, so each is made once.
    links: RefCell<HashMap<Invocation, Vec<LinkCommand>>>,
}

impl BuildSystem for Make {
    fn first_builds(&self, _: &Request, _: &Survey) -> Result<Option<Vec<Build>>, Problem> {
        let here = Path::new("");
        let links = has_makefile(here).then(|| links(&[], &words(&["make"]), here)).flatten();
        let links_firmware = links.iter().flatten().any(|link| !link.inputs.scripts.is_empty());
        Ok(links_firmware.then(|| vec![Build::of(&["make"])]))
    }

    /// The outermost default goal is tried first, since it may pass variables to the makefiles
    /// below it. Then the ELF is tried as the goal of each makefile above it.
    fn find(&self, elf: &Path, request: &Request) -> Option<Found> {
        let link_of = |command: &[String], folder: &Path| {
            let mut known = self.links.borrow_mut();
            let links = known
                .entry((command.to_vec(), folder.to_owned()))
                .or_insert_with(|| links(request.elfs, command, folder).unwrap_or_default());
            links.iter().rfind(|link| link.makes(elf)).cloned()
        };
        if !request.command.is_empty() {
            let link = link_of(request.command, Path::new(""))?.located_inputs();
            return Some(Found { name: None, build: Build::of(request.command), link });
        }
        let folders: Vec<_> = elf.ancestors().filter(|folder| has_makefile(folder)).collect();
        let by_default = folders.iter().rev().map(|&folder| (folder, words(&["make"])));
        let by_name = folders.iter().filter_map(|&folder| {
            let target = paths::spelled(elf.strip_prefix(folder).ok()?);
            // make would take these for an option or a variable.
            let is_goal = !target.starts_with('-') && !target.contains('=');
            is_goal.then(|| (folder, words(&["make", &target])))
        });
        by_default.chain(by_name).find_map(|(folder, command)| {
            let link = link_of(&command, folder)?;
            // Without its variables, such as CROSS=1, a makefile may build this file for the host.
            let is_for_host =
                link.inputs.scripts.is_empty() && HOST_COMPILERS.contains(&link.program.as_str());
            let remarks =
                link.inputs.search_dirs.iter().filter_map(|it| library_remark(it, folder));
            let remarks = remarks.collect();
            let build = Build { folder: folder.to_owned(), remarks, ..Build::of(&command) };
            (!is_for_host || survey::is_hosted(elf)).then(|| Found {
                name: None,
                build,
                link: link.located_inputs(),
            })
        })
    }

    fn is_linked_by_command(&self, elf: &Path, request: &Request) -> bool {
        self.find(elf, request).is_some()
    }
}

/// A remark if `search_dir` has libraries from a makefile beside the one in `folder`, as
/// libopencm3's are beside its examples.
fn library_remark(search_dir: &Path, folder: &Path) -> Option<String> {
    let maker = search_dir.ancestors().find(|it| has_makefile(it))?;
    let is_apart = !maker.has_root() && !maker.starts_with(folder) && !folder.starts_with(maker);
    let has_library = survey::files_in(search_dir).any(|it| has_extension(&it, &["a"]));
    let maker = paths::spelled(maker);
    (is_apart && has_library).then(|| {
        format!("If this does not build the libraries of `{maker}`, add the command that does.")
    })
}

pub fn has_makefile(folder: &Path) -> bool {
    MAKEFILES.iter().any(|name| folder.join(name).is_file())
}

/// The links that `command` would run if a prerequisite of each ELF were new. None if it is no make.
/// `--always-make` would be simpler, but it remakes every included makefile.
fn links(elfs: &[PathBuf], command: &[String], folder: &Path) -> Option<Vec<LinkCommand>> {
    /// A rule that is now out of date may start one more make, whose rules were not seen yet.
    const MOST_LEVELS: usize = 5;
    let mut what_if = BTreeSet::new();
    let mut transcript = dry_run(command, folder, &what_if)?;
    for _ in 0..MOST_LEVELS {
        let known = what_if.len();
        what_if.extend(prerequisites(&transcript, elfs).map(|it| format!("--what-if={it}")));
        if what_if.len() == known {
            break;
        }
        transcript = dry_run(command, folder, &what_if)?;
    }
    Some(printed_links(&transcript, folder))
}

/// What make prints: the commands, and each make's database as that make ends.
fn dry_run(command: &[String], folder: &Path, what_if: &BTreeSet<String>) -> Option<String> {
    let is_among = |names: &[&str], word: &String| names.contains(&paths::stem(word.as_ref()));
    let at = command.iter().position(|word| is_among(MAKES, word))?;
    if at > 0 && !is_among(LAUNCHERS, &command[0]) {
        return None;
    }
    let mut make = Command::new(&command[0]);
    make.args(&command[1..=at]).args(["--dry-run", "--print-directory", "--print-data-base"]);
    if !what_if.is_empty() {
        // make does not pass --what-if on to the makes that it starts.
        let inner = shell::line([&command[at]].into_iter().chain(what_if)).replace('$', "$$");
        make.args(what_if).arg(format!("MAKE={inner}"));
    }
    make.args(&command[at + 1..]).current_dir(files::or_here(folder)).stdin(Stdio::null());
    let guard = tempfile::NamedTempFile::new().ok()?;
    std::fs::write(&guard, RECIPE_SHELL).ok()?;
    if cfg!(unix) {
        // `$@` is set only in recipes. Elsewhere bash serves makefiles that ask for either shell.
        let usual = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        make.arg(format!("SHELL=$(if $@,/bin/sh {} $(MAKELEVEL),{usual})", guard.path().shown()));
    }
    make.envs(files::canonical(folder).ok().map(|it| ("PWD", it)));
    let output = make.envs([("LC_ALL", "C"), ("SIZE_CHECK_BUILDING", "1")]).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).replace("\\\r\n", " ").replace("\\\n", " "))
}

/// The transcript as pairs of the commands that were printed and the database that followed them.
fn parts(transcript: &str) -> impl Iterator<Item = (&str, &str)> {
    let parts = transcript.split("\n# Finished Make data base");
    parts.map(|part| part.split_once("\n# Make data base").unwrap_or((part, "")))
}

/// The first prerequisite of each rule for one of `elfs`, or for a flat image of the same name,
/// whose recipe may link the ELF too.
fn prerequisites<'a>(transcript: &'a str, elfs: &[PathBuf]) -> impl Iterator<Item = &'a str> {
    let is_for_elf = |target: &Path| {
        let is_image = has_extension(target, &["bin", "hex", "uf2"]);
        let part = if is_image { paths::stem } else { paths::name };
        elfs.iter().any(|elf| part(elf) == part(target))
    };
    let lines = parts(transcript).flat_map(|(_, database)| database.lines());
    let rules = lines.filter(|line| !line.starts_with(['#', '\t'])).filter_map(|line| {
        let (target, prerequisites) = line.split_once(": ")?;
        let target = Some(target.trim_end_matches(':')).filter(|it| is_for_elf(it.as_ref()))?;
        Some((target, prerequisites.split_whitespace().next()?))
    });
    let (targets, firsts): (Vec<_>, Vec<_>) = rules.unzip();
    // make would not link an ELF that it is told is new.
    firsts.into_iter().filter(move |first| !targets.contains(first))
}

/// The likeliest come last.
fn printed_links(transcript: &str, start: &Path) -> Vec<LinkCommand> {
    let (mut entered, mut guessed, mut links) = (Vec::new(), Vec::new(), Vec::new());
    for (commands, database) in parts(transcript) {
        // Under --no-print-directory, only its database tells where a make ran.
        let ran_in = database.lines().find_map(|line| line.strip_prefix("CURDIR := "));
        let ran_in = ran_in.map(paths::portable);
        for line in commands.lines() {
            if let Some((_, folder)) = line.split_once(": Entering directory ") {
                entered.push(paths::portable(folder.trim_matches(['\'', '`'])));
            } else if line.contains(": Leaving directory ") {
                entered.pop();
            } else {
                let folder = entered.last().map_or(start, PathBuf::as_path);
                links.extend(LinkCommand::all_of(line, folder));
                let other = ran_in.iter().filter(|it| *it != folder);
                guessed.extend(other.flat_map(|it| LinkCommand::all_of(line, it)));
            }
        }
    }
    let links = guessed.into_iter().chain(links);
    links.filter(|link| link.output.is_some() && link.program != "echo").collect()
}
