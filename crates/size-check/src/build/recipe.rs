//! Which files a build names in its commands, scripts, makefiles and generated rules.

use std::path::{Path, PathBuf};

use size_check_budget::config::ImageConfig;

use super::{known, paths};
use crate::system::files::{self, date};

/// Programs that never write an ELF. A line that runs one often outlives a rename.
const READERS: &[&str] = &["size", "nm", "objdump", "readelf", "rm"];

pub struct Recipe {
    commands: String,
    /// The scripts that the commands name, and the makefiles if make is run.
    written: String,
    /// The rules that CMake or Meson wrote, which spell out every output.
    generated: String,
    is_newer_than_elf: bool,
    pub has_newer_makefile: bool,
}

impl Recipe {
    /// The makefiles are looked for among the files that are `near`.
    pub fn read(config: &ImageConfig, elf: &Path, near: &[PathBuf]) -> Self {
        let words = || config.build.iter().flat_map(|step| &step.value);
        let commands = words().map(String::as_str).collect::<Vec<_>>().join(" ");
        let scripts = words().map(|word| super::folder(config).join(word));
        let scripts: Vec<_> = scripts.filter(|path| path.is_file()).collect();
        let mut written: String = scripts.iter().map(|path| writing_commands(path)).collect();
        let systems = known::systems();
        let rules_in = |folder| systems.iter().filter_map(move |it| it.generated_rules(folder));
        let generated: String = elf.ancestors().skip(1).flat_map(rules_in).collect();
        let runs_make = generated.is_empty() && (says_make(&commands) || says_make(&written));
        let makefiles: Vec<_> = near.iter().filter(|it| runs_make && is_makefile(it)).collect();
        written.extend(makefiles.iter().map(|path| writing_commands(path)));

        let has_newer_makefile = makefiles.iter().any(|it| date(it) > date(elf));
        let is_newer_than_elf = has_newer_makefile || scripts.iter().any(|it| date(it) > date(elf));
        Self { commands, written, generated, is_newer_than_elf, has_newer_makefile }
    }

    pub fn names(&self, file: &Path) -> bool {
        [&self.commands, &self.written, &self.generated].iter().any(|text| names(text, file))
    }

    /// Whether the recipe is known in full, and has no place for `elf`.
    pub fn has_dropped(&self, elf: &Path) -> bool {
        let is_telling = self.is_newer_than_elf || !self.generated.is_empty();
        is_telling && !self.names(elf) && !self.may_compute(elf)
    }

    /// `make app.elf` succeeds as long as the file exists, and then builds nothing at all.
    pub fn is_goal_without_rule(&self, elf: &Path) -> bool {
        self.has_newer_makefile
            && self.commands.starts_with("make ")
            && names(&self.commands, elf)
            && self.written.contains(&suffix(elf))
            && !(names(&self.written, elf) || self.may_compute(elf))
    }

    /// Whether a variable, a pattern or an included file may stand for `elf`.
    fn may_compute(&self, elf: &Path) -> bool {
        let is_computed = |(at, _): (usize, _)| {
            let name = self.written[..at].rsplit([' ', '\t', '\n', '/']).next();
            name.is_some_and(|name| name.contains(['$', '%', '*', ')', '}']))
        };
        self.written.match_indices(&suffix(elf)).any(is_computed)
            || ["include ", "%:", ".$", ".DEFAULT:"].iter().any(|it| self.written.contains(it))
    }
}

fn is_makefile(path: &Path) -> bool {
    let name = paths::name(path).to_lowercase();
    name.contains("makefile") || name.ends_with(".mk")
}

fn says_make(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "make" || word == "gmake")
}

/// The extension with its dot. It is empty if there is none, and then matches everywhere.
fn suffix(path: &Path) -> String {
    path.extension().map(|it| format!(".{}", it.to_string_lossy())).unwrap_or_default()
}

/// The text of a script or a makefile, less the commands that cannot write an ELF.
fn writing_commands(path: &Path) -> String {
    let only_reads = |command: &str| {
        let program = command.split_whitespace().next().unwrap_or_default();
        READERS.iter().any(|reader| program.rsplit(['-', '@']).next() == Some(reader))
            || ["-O binary", "-O ihex"].iter().any(|format| command.contains(format))
    };
    let text = files::read_text(path).filter(|text| !text.starts_with("\x7fELF"));
    let commands = text.iter().flat_map(|text| text.split(['\n', ';', '&', '|']));
    commands.filter(|command| !only_reads(command)).flat_map(|command| [command, "\n"]).collect()
}

/// Whether a word of `text` can be a path to `file`, from whichever folder.
fn names(text: &str, file: &Path) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
    [std::path::absolute(file), files::canonical(file)].iter().flatten().any(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        text.match_indices(&*name).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            let ahead = before.trim_end_matches(|c| is_in_name(c) || c == '/');
            let folder = before[ahead.len()..].trim_start_matches("-o");
            let is_whole = !after.starts_with(is_in_name) && !folder.ends_with(is_in_name);
            // Only the part of the path after a variable or a `..` can be compared.
            let known =
                if ahead.ends_with('$') { folder.trim_start_matches(is_in_name) } else { folder };
            let known = Path::new(known.rsplit("./").next().unwrap_or(known)).join(&*name);
            let resolves = || files::canonical(&known).is_ok_and(|it| it == *file);
            is_whole && (file.ends_with(known.strip_prefix("/").unwrap_or(&known)) || resolves())
        })
    })
}
