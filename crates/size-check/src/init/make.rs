//! Asks make how it links an ELF, with dry runs that build nothing.

use std::collections::HashMap;
use std::process::{Command, Stdio};

use super::draft::Build;
use super::link_command::LinkCommand;
use super::paths;

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const HOST_COMPILERS: &[&str] = &["cc", "c++", "gcc", "g++", "ld"];

pub fn has_makefile(folder: &str) -> bool {
    MAKEFILES.iter().any(|name| paths::is_file(&paths::join(folder, name)))
}

/// Whether `make` alone would now link something by a script.
pub fn would_link_firmware() -> bool {
    let links = || links(&dry_run(&["make".into()], "", &[]), "");
    has_makefile("") && links().iter().any(|link| !link.inputs.scripts.is_empty())
}

/// Remembers its answers, since a dry run can take seconds and tells of every ELF.
pub struct Make<'a> {
    elfs: &'a [String],
    links: HashMap<(Vec<String>, String), Vec<LinkCommand>>,
}

impl<'a> Make<'a> {
    /// `elfs` are all that it will be asked about.
    pub fn new(elfs: &'a [String]) -> Self {
        Self { elfs, links: HashMap::new() }
    }

    /// How the nearest makefile that knows `elf` builds and links it.
    pub fn find(&mut self, elf: &str, is_hosted: bool) -> Option<(Build, LinkCommand)> {
        let folders = paths::upwards(paths::folder(elf)).filter(|folder| has_makefile(folder));
        let mut attempts = folders.flat_map(|folder| {
            let target = elf[folder.len()..].trim_start_matches('/');
            // make would take anything else for an option or a variable.
            let is_goal = !target.starts_with('-') && !target.contains('=');
            let by_name = is_goal.then(|| vec!["make".to_owned(), target.to_owned()]);
            [vec!["make".to_owned()]].into_iter().chain(by_name).map(move |words| (folder, words))
        });
        attempts.find_map(|(folder, command)| {
            let link = self.link_of(elf, &command, folder)?;
            // Without its variables, such as CROSS=1, a makefile may build this file for the host.
            let is_for_host =
                link.inputs.scripts.is_empty() && HOST_COMPILERS.contains(&link.program.as_str());
            let folder = (!folder.is_empty()).then(|| folder.to_owned());
            (is_hosted || !is_for_host).then(|| (Build { folder, ..Build::of(command) }, link))
        })
    }

    /// The link that `command`, if it is a make, would run for `elf`.
    pub fn link_of(&mut self, elf: &str, command: &[String], folder: &str) -> Option<LinkCommand> {
        if !["make", "gmake", "mingw32-make"].contains(&paths::stem(command.first()?)) {
            return None;
        }
        let links = self.links.entry((command.to_vec(), folder.to_owned()));
        let links = links.or_insert_with(|| relinks(self.elfs, command, folder));
        links.iter().rfind(|link| link.makes(elf)).cloned()
    }
}

/// The links that make would run if a prerequisite of each ELF were new. `--always-make` would
/// print them too, but it really remakes every included makefile.
fn relinks(elfs: &[String], command: &[String], folder: &str) -> Vec<LinkCommand> {
    let database = dry_run(command, folder, &["--print-data-base".into()]);
    let is_elf = |target| elfs.iter().any(|elf| paths::file_name(elf) == paths::file_name(target));
    let rules = database.lines().filter_map(|line| line.split_once(": "));
    let as_if_new: Vec<_> = (rules.filter(|(target, _)| is_elf(target)))
        .filter_map(|(_, prerequisites)| prerequisites.split_whitespace().next())
        .map(|first| format!("--what-if={first}"))
        .collect();
    if as_if_new.is_empty() {
        return Vec::new();
    }
    links(&dry_run(command, folder, &as_if_new), folder)
}

/// What make printed, even if it then failed.
fn dry_run(command: &[String], folder: &str, options: &[String]) -> String {
    let mut make = Command::new(&command[0]);
    make.args(["--dry-run", "--print-directory"]).args(options).args(&command[1..]);
    make.current_dir(paths::or_dot(folder)).env("LC_ALL", "C").stdin(Stdio::null());
    make.output().map_or(String::new(), |output| String::from_utf8_lossy(&output.stdout).into())
}

fn links(transcript: &str, start: &str) -> Vec<LinkCommand> {
    let mut folders = Vec::new();
    let mut links = Vec::new();
    for line in transcript.replace("\\\r\n", " ").replace("\\\n", " ").lines() {
        if let Some((_, folder)) = line.split_once(": Entering directory ") {
            folders.push(paths::join("", folder.trim_matches(['\'', '`'])));
        } else if line.contains(": Leaving directory ") {
            folders.pop();
        } else {
            links.extend(LinkCommand::all_of(line, folders.last().map_or(start, String::as_str)));
        }
    }
    links.retain(|link| link.output.is_some() && link.program != "echo");
    links
}
