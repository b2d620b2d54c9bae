//! What the command line of a linker, or of a compiler that calls one, says about the link.

use std::path::{Path, PathBuf};

use super::{paths, shell};
use crate::system::files;

/// The keys of budgets.toml that describe a link.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkInputs {
    /// Where the link runs.
    pub folder: PathBuf,
    pub scripts: Vec<PathBuf>,
    pub search_dirs: Vec<PathBuf>,
    pub defsyms: Vec<(String, String)>,
    pub map: Option<PathBuf>,
}

impl LinkInputs {
    pub fn define(&mut self, name: &str, value: &str) {
        self.defsyms.retain(|(known, _)| known != name);
        self.defsyms.push((name.to_owned(), value.to_owned()));
    }
}

#[derive(Clone, Default)]
pub struct LinkCommand {
    pub program: String,
    pub output: Option<PathBuf>,
    /// With the scripts as they were typed, since the linker searches for them.
    pub inputs: LinkInputs,
}

/// `-Ttext=0` and its like give an address, not a script.
const ADDRESS_OPTIONS: &[&str] =
    &["text", "data", "bss", "text-segment", "rodata-segment", "ldata-segment"];

impl LinkCommand {
    /// Each command of a shell line that starts in `folder`.
    pub fn all_of(line: &str, folder: &Path) -> Vec<Self> {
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

    pub fn of(words: &[String], folder: &Path) -> Self {
        let mut command =
            Self { program: words.first().cloned().unwrap_or_default(), ..Self::default() };
        let inputs = &mut command.inputs;
        inputs.folder = folder.to_owned();
        let words = with_response_files(passed_on(words), folder);
        let words = &mut words.iter().map(String::as_str);
        let (mut has_script, mut default_script, mut map, mut output) = (false, None, None, None);
        while let Some(word) = words.next() {
            let mut value_of = |short, long| option_value(word, short, long, words);
            if let Some(script) = value_of(Some("-T"), &["script"]) {
                if !ADDRESS_OPTIONS.contains(&script.split('=').next().unwrap_or(script)) {
                    inputs.scripts.push(script.into());
                    has_script = true;
                }
            } else if let Some(script) = value_of(None, &["dT", "default-script"]) {
                default_script = Some(script.into());
            } else if let Some(dir) = value_of(Some("-L"), &["library-path"]) {
                inputs.search_dirs.push(paths::join(folder, dir));
            } else if let Some(name) = value_of(None, &["Map"]) {
                map = Some(name);
            } else if let Some((name, value)) =
                value_of(None, &["defsym"]).and_then(|it| it.split_once('='))
            {
                inputs.define(name.trim(), value);
            } else if let Some(name) = value_of(Some("-o"), &["output"]) {
                output = Some(name);
            } else if !word.starts_with('-') && word.ends_with(".ld") && word != command.program {
                // The linker reads an input that is no object as a script.
                inputs.scripts.push(word.into());
            }
        }
        // The linker reads the last default script, and only if there is no -T.
        inputs.scripts.splice(0..0, default_script.filter(|_| !has_script));
        inputs.map = map.and_then(|map| map_path(map, output.unwrap_or("a.out"), folder));
        command.output = output.map(|output| paths::join(folder, output));
        command
    }

    pub fn makes(&self, elf: &Path) -> bool {
        self.output.as_ref().is_some_and(|output| files::resolved(output) == files::resolved(elf))
    }

    /// The inputs, with each script as the path at which the linker finds it.
    pub fn located_inputs(mut self) -> LinkInputs {
        let LinkInputs { folder, scripts, search_dirs, .. } = &mut self.inputs;
        for script in scripts {
            let mut tried =
                [&*folder].into_iter().chain(&*search_dirs).map(|dir| paths::join(dir, &script));
            *script = tried.find(|path| path.is_file()).unwrap_or(paths::join(folder, &script));
        }
        self.inputs
    }
}

/// `words` as the linker gets them from a compiler.
fn passed_on(words: &[String]) -> Vec<String> {
    let words = words.iter().filter(|word| *word != "-Xlinker").flat_map(|word| {
        word.strip_prefix("-Wl,").map_or(vec![word.as_str()], |list| list.split(',').collect())
    });
    words.map(str::to_owned).collect()
}

/// Puts the options in FILE in the place of `@FILE`.
fn with_response_files(words: Vec<String>, folder: &Path) -> Vec<String> {
    let expanded = words.into_iter().flat_map(|word| {
        let text = word.strip_prefix('@').and_then(|it| files::read_text(&paths::join(folder, it)));
        text.map_or(vec![word], |text| passed_on(&shell::words(&text)))
    });
    expanded.collect()
}

/// The file that `-Map=map` writes. GNU ld puts the output's path for `%`, and names the file after
/// the output if it is given a folder. lld takes `%` as it stands.
fn map_path(map: &str, output: &str, folder: &Path) -> Option<PathBuf> {
    let plain = paths::join(folder, map);
    Some(match map.split_once('%') {
        _ if map == "-" || map.starts_with("/dev/") => return None,
        _ if plain.is_file() => plain,
        Some((before, "")) => paths::join(folder, format!("{before}{output}.map")),
        Some((before, after)) => paths::join(folder, format!("{before}{output}{after}")),
        None if files::or_here(&plain).is_dir() => {
            plain.join(format!("{}.map", paths::name(output.as_ref())))
        }
        None => plain,
    })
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
        LinkCommand::all_of(line, "build".as_ref()).pop().unwrap()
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
            assert_eq!(
                only(&format!("cc {spelling} a.o")).inputs.scripts,
                [Path::new("a.ld")],
                "{spelling}"
            );
        }
    }

    #[test]
    fn a_default_script_counts_only_without_another() {
        let cases: [(_, &[_]); 4] = [
            ("-Wl,--default-script=sdk.ld -T a.ld", &["a.ld"]),
            ("-Ta.ld -Wl,-dT,sdk.ld", &["a.ld"]),
            ("-Wl,-dT,old.ld,-dT,sdk.ld -Ttext=0", &["sdk.ld"]),
            ("rom.ld -Wl,-dT,sdk.ld", &["sdk.ld", "rom.ld"]),
        ];
        for (options, scripts) in cases {
            let scripts: Vec<_> = scripts.iter().map(Path::new).collect();
            assert_eq!(only(&format!("cc {options}")).inputs.scripts, scripts, "{options}");
        }
    }

    #[test]
    fn a_map_may_be_named_after_the_output() {
        let cases = [
            ("%", Some("build/o/fw.elf.map")),
            ("%.txt", Some("build/o/fw.elf.txt")),
            ("..", Some("fw.elf.map")),
            ("-", None),
            ("/dev/null", None),
        ];
        for (map, path) in cases {
            assert_eq!(
                only(&format!("cc -Wl,-Map={map} -o o/fw.elf")).inputs.map,
                path.map(PathBuf::from)
            );
        }
    }

    #[test]
    fn paths_start_from_where_the_link_runs() {
        let link = only("cd app && cc -L../../ld -Wl,-Map,fw.map,--defsym=A=1,--defsym,A=2 -o fw");
        assert_eq!(link.output, Some("build/app/fw".into()));
        let expected = LinkInputs {
            folder: "build/app".into(),
            scripts: Vec::new(),
            search_dirs: vec!["ld".into()],
            defsyms: vec![("A".into(), "2".into())],
            map: Some("build/app/fw.map".into()),
        };
        assert_eq!(link.inputs, expected);
    }
}
