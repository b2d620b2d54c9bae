//! What the command line of a linker, or of a compiler that calls one, says about the link.

use std::path::Path;

use super::draft::LinkInputs;
use super::{paths, shell};

#[derive(Clone, Default)]
pub struct LinkCommand {
    pub program: String,
    pub output: Option<String>,
    /// With the scripts as they were typed, since the linker searches for them.
    pub inputs: LinkInputs,
}

/// `-Ttext=0` and its like give an address, not a script.
const ADDRESS_OPTIONS: &[&str] =
    &["text", "data", "bss", "text-segment", "rodata-segment", "ldata-segment"];

impl LinkCommand {
    /// Each command of a shell line that starts in `folder`.
    pub fn all_of(line: &str, folder: &str) -> Vec<Self> {
        let mut folder = folder.to_owned();
        let mut commands = Vec::new();
        for words in shell::commands(line) {
            match &words[..] {
                [cd, .., target] if cd == "cd" => folder = paths::join(&folder, target),
                _ => commands.push(Self::of(&words, &folder)),
            }
        }
        commands
    }

    pub fn of(words: &[String], folder: &str) -> Self {
        let mut command =
            Self { program: words.first().cloned().unwrap_or_default(), ..Self::default() };
        let inputs = &mut command.inputs;
        inputs.folder = (!folder.is_empty()).then(|| folder.to_owned());
        let passed_on = words.iter().filter(|word| *word != "-Xlinker").flat_map(|word| {
            word.strip_prefix("-Wl,").map_or(vec![word.as_str()], |list| list.split(',').collect())
        });
        let words = &mut passed_on.into_iter();
        while let Some(word) = words.next() {
            let mut value_of = |short, long| option_value(word, short, long, words);
            if let Some(script) = value_of(Some("-T"), &["script", "dT", "default-script"]) {
                if !ADDRESS_OPTIONS.contains(&script.split('=').next().unwrap_or(script)) {
                    inputs.scripts.push(script.to_owned());
                }
            } else if let Some(dir) = value_of(Some("-L"), &["library-path"]) {
                inputs.search_dirs.push(paths::join(folder, dir));
            } else if let Some(map) = value_of(None, &["Map"]) {
                inputs.map = Some(paths::join(folder, map));
            } else if let Some((name, value)) =
                value_of(None, &["defsym"]).and_then(|it| it.split_once('='))
            {
                inputs.define(name.trim(), value);
            } else if let Some(output) = value_of(Some("-o"), &["output"]) {
                command.output = Some(paths::join(folder, output));
            } else if !word.starts_with('-') && word.ends_with(".ld") && word != command.program {
                // The linker reads an input that is no object as a script.
                inputs.scripts.push(word.to_owned());
            }
        }
        command
    }

    pub fn makes(&self, elf: &str) -> bool {
        let file = |path: &str| paths::canonical(Path::new(path));
        self.output.as_deref().is_some_and(|output| {
            output == elf || file(output).is_some_and(|output| Some(output) == file(elf))
        })
    }

    /// The inputs, with each script as the path at which the linker finds it.
    pub fn located_inputs(mut self) -> LinkInputs {
        let LinkInputs { folder, scripts, search_dirs, .. } = &mut self.inputs;
        let folder = folder.clone().unwrap_or_default();
        for script in scripts {
            let mut tried =
                [&folder].into_iter().chain(&*search_dirs).map(|dir| paths::join(dir, script));
            *script =
                tried.find(|path| paths::is_file(path)).unwrap_or(paths::join(&folder, script));
        }
        self.inputs
    }
}

/// The value of `word` if it is this option: joined to it, or else the next of `rest`. ld takes a
/// long option with one dash or two.
fn option_value<'a>(
    word: &'a str,
    short: Option<&str>,
    long: &[&str],
    rest: &mut impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    match name.split_once('=') {
        Some((name, value)) if long.contains(&name) => Some(value),
        _ if long.contains(&name) || short == Some(word) => rest.next(),
        _ => word.strip_prefix(short?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(line: &str) -> LinkCommand {
        LinkCommand::all_of(line, "build").pop().unwrap()
    }

    #[test]
    fn every_spelling_of_a_script() {
        let spellings = [
            "-T a.ld",
            "-Ta.ld",
            "-Wl,-T,a.ld",
            "-Wl,-T -Wl,a.ld",
            "-Wl,--gc-sections,--script=a.ld,--cref",
            "-Xlinker --script -Xlinker a.ld",
            "-Wl,-dT,a.ld",
            "-Ttext=0x100 -Tdata 0x200 a.ld",
        ];
        for spelling in spellings {
            assert_eq!(only(&format!("cc {spelling} a.o")).inputs.scripts, ["a.ld"], "{spelling}");
        }
    }

    #[test]
    fn paths_start_from_where_the_link_runs() {
        let link = only("cd app && cc -L../../ld -Wl,-Map,fw.map,--defsym=A=1,--defsym,A=2 -o fw");
        assert_eq!(link.output.as_deref(), Some("build/app/fw"));
        let expected = LinkInputs {
            folder: Some("build/app".into()),
            scripts: Vec::new(),
            search_dirs: vec!["ld".into()],
            defsyms: vec![("A".into(), "2".into())],
            map: Some("build/app/fw.map".into()),
        };
        assert_eq!(link.inputs, expected);
    }
}
