//! Asks make how it links an ELF, with dry runs that build nothing.

use std::collections::{BTreeSet, HashMap};
use std::process::{Command, Stdio};

use super::draft::Build;
use super::link_command::LinkCommand;
use super::{paths, shell};

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const MAKES: &[&str] = &["make", "gmake", "mingw32-make"];
/// Programs that only start the command that follows them.
const LAUNCHERS: &[&str] = &["env", "nice", "ionice", "time", "timeout"];
const HOST_COMPILERS: &[&str] = &["cc", "c++", "gcc", "g++", "ld"];

pub fn has_makefile(folder: &str) -> bool {
    MAKEFILES.iter().any(|name| paths::is_file(&paths::join(folder, name)))
}

/// Whether `make` alone would now link something by a script.
pub fn would_link_firmware() -> bool {
    let links = || Rehearsal::of(&[], &["make".into()], "", &[]).map_or(vec![], |it| it.links());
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

    /// How a makefile above `elf` builds and links it. The outermost default goal comes first, since
    /// it may pass variables to the makefiles below it.
    pub fn find(&mut self, elf: &str, is_hosted: bool) -> Option<(Build, LinkCommand)> {
        let folders = paths::upwards(paths::folder(elf)).filter(|folder| has_makefile(folder));
        let folders: Vec<_> = folders.collect();
        let by_name = folders.iter().filter_map(|&folder| {
            let target = elf[folder.len()..].trim_start_matches('/');
            // make would take anything else for an option or a variable.
            let is_goal = !target.starts_with('-') && !target.contains('=');
            is_goal.then(|| (folder, vec!["make".to_owned(), target.to_owned()]))
        });
        let by_default = folders.iter().rev().map(|&folder| (folder, vec!["make".to_owned()]));
        let mut attempts = by_default.chain(by_name);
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
        let links = self.links.entry((command.to_vec(), folder.to_owned()));
        let links = links.or_insert_with(|| {
            Rehearsal::of(self.elfs, command, folder, &[]).map_or(vec![], |it| it.links())
        });
        links.iter().rfind(|link| link.makes(elf)).cloned()
    }
}

/// What a make would do if a prerequisite of each ELF were new. `--always-make` would tell that too,
/// but it really remakes every included makefile.
pub struct Rehearsal {
    /// The commands, and the database that each make prints as it ends.
    transcript: String,
    folder: String,
}

impl Rehearsal {
    /// None if `command` is no make.
    pub fn of(
        elfs: &[String],
        command: &[String],
        folder: &str,
        env: &[(String, String)],
    ) -> Option<Self> {
        /// A rule that is now out of date may start one more make, whose rules were not seen yet.
        const MOST_LEVELS: usize = 5;
        let is_among = |names: &[&str], word: &String| names.contains(&paths::stem(word));
        let at = command.iter().position(|word| is_among(MAKES, word))?;
        let (start, arguments) = command.split_at(at + 1);
        if at > 0 && !is_among(LAUNCHERS, &start[0]) {
            return None;
        }
        let (mut as_if_new, mut level) = (BTreeSet::<String>::new(), 0);
        loop {
            let mut make = Command::new(&start[0]);
            make.args(&start[1..]);
            make.args(["--dry-run", "--print-directory", "--print-data-base", "--debug=basic"]);
            if !as_if_new.is_empty() {
                // make does not pass --what-if on to the makes that it starts.
                let words = [&start[at]].into_iter().chain(&as_if_new).map(|it| shell::quoted(it));
                let inner = words.collect::<Vec<_>>().join(" ").replace('$', "$$");
                make.args(&as_if_new).arg(format!("MAKE={inner}"));
            }
            make.args(arguments).current_dir(paths::or_dot(folder)).stdin(Stdio::null());
            make.envs(paths::canonical(paths::or_dot(folder).as_ref()).map(|it| ("PWD", it)));
            make.envs(env.iter().cloned()).envs([("LC_ALL", "C"), ("SIZE_CHECK_BUILDING", "1")]);
            let output = make.output().ok()?;
            let transcript = String::from_utf8_lossy(&output.stdout);
            let rehearsal = Self {
                transcript: transcript.replace("\\\r\n", " ").replace("\\\n", " "),
                folder: folder.to_owned(),
            };
            let known = as_if_new.len();
            as_if_new.extend(rehearsal.prerequisites(elfs).map(|it| format!("--what-if={it}")));
            level += 1;
            if as_if_new.len() == known || level > MOST_LEVELS {
                return Some(rehearsal);
            }
        }
    }

    /// Each database, with what was printed ahead of it.
    fn parts(&self) -> impl Iterator<Item = (&str, &str)> {
        let parts = self.transcript.split("\n# Finished Make data base");
        parts.map(|part| part.split_once("\n# Make data base").unwrap_or((part, "")))
    }

    /// The first of each rule for one of `elfs`, or for a flat image whose recipe may link it too.
    fn prerequisites(&self, elfs: &[String]) -> impl Iterator<Item = &str> {
        let is_for_elf = |target: &str| {
            let is_image = [".bin", ".hex", ".uf2"].iter().any(|end| target.ends_with(end));
            elfs.iter().any(|elf| {
                paths::file_name(elf) == paths::file_name(target)
                    || (is_image && paths::stem(elf) == paths::stem(target))
            })
        };
        let lines = self.parts().flat_map(|(_, database)| database.lines());
        let rules = lines
            .filter(|line| !line.starts_with(['#', '\t']))
            .filter_map(|line| line.split_once(": "));
        let rules = rules.filter_map(|(target, prerequisites)| {
            let target = Some(target.trim_end_matches(':')).filter(|it| is_for_elf(it))?;
            Some((target, prerequisites.split_whitespace().next()?))
        });
        let (targets, mut firsts): (Vec<_>, Vec<_>) = rules.unzip();
        // make would not link an ELF that it takes for new.
        firsts.retain(|first| !targets.contains(first));
        firsts.into_iter()
    }

    /// The likeliest come last.
    fn links(&self) -> Vec<LinkCommand> {
        let (mut folders, mut links) = (vec![self.folder.clone()], Vec::new());
        for (commands, database) in self.parts() {
            // Under --no-print-directory, only its database tells where a make ran.
            let ran_in = database.lines().find_map(|line| line.strip_prefix("CURDIR := "));
            let ran_in = ran_in.map(|folder| paths::join("", folder));
            for line in commands.lines() {
                if let Some((_, folder)) = line.split_once(": Entering directory ") {
                    folders.push(paths::join("", folder.trim_matches(['\'', '`'])));
                } else if line.contains(": Leaving directory ") {
                    folders.truncate(folders.len().max(2) - 1);
                } else {
                    let folder = &folders[folders.len() - 1];
                    let other = ran_in.iter().filter(|it| *it != folder);
                    links
                        .extend(LinkCommand::all_of(line, folder).into_iter().map(|it| (true, it)));
                    links.extend(
                        other.flat_map(|it| LinkCommand::all_of(line, it)).map(|it| (false, it)),
                    );
                }
            }
        }
        links.sort_by_key(|(is_announced, _)| *is_announced);
        let links = links.into_iter().map(|(_, link)| link);
        links.filter(|link| link.output.is_some() && link.program != "echo").collect()
    }
}
