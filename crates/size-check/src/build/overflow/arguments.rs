//! What a linker's command line says of its outputs and its scripts.

use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_elf::Elf;
use size_check_linker::{Dialect, Link, Script};

use crate::system::files;

pub struct LinkArguments {
    pub linker: Dialect,
    /// lld records only the file's name, of this and of the map.
    pub output: PathBuf,
    pub map: Option<PathBuf>,
    pub scripts: Vec<PathBuf>,
    pub search_dirs: Vec<PathBuf>,
    pub defsyms: Vec<(String, String)>,
    /// Where the link ran. Empty if that is not known.
    pub folder: PathBuf,
}

impl LinkArguments {
    pub fn parse(linker: Dialect, folder: &Path, words: &[String]) -> Self {
        let values = |short: Option<&str>, long: &str| -> Vec<&str> {
            (0..words.len()).filter_map(|at| value(&words[at..], short, long)).collect()
        };
        let last = |short, long| values(short, long).pop().map(|path| folder.join(path));
        // `-Ttext=ADDRESS` and its like name no script.
        let scripts = values(Some("-T"), "script")
            .into_iter()
            .filter(|it| !it.contains('=') && !["text", "data", "bss"].contains(it));
        let defsyms = values(None, "defsym").into_iter().filter_map(|it| it.split_once('='));
        Self {
            linker,
            output: last(Some("-o"), "output").unwrap_or_else(|| folder.join("a.out")),
            map: last(None, "Map"),
            scripts: scripts.map(PathBuf::from).collect(),
            search_dirs: values(Some("-L"), "library-path")
                .iter()
                .map(|it| folder.join(it))
                .collect(),
            defsyms: defsyms.map(|(name, value)| (name.trim().into(), value.into())).collect(),
            folder: folder.to_owned(),
        }
    }

    pub fn read_scripts(&self, elf: Option<&Elf>) -> Result<Script, Problem> {
        let shortened = |paths: &[PathBuf]| -> Vec<_> {
            paths.iter().map(|path| files::shortened(path)).collect()
        };
        Script::load(&Link {
            dialect: self.linker,
            scripts: &self.scripts.iter().map(|it| self.by_way_of_folder(it)).collect::<Vec<_>>(),
            link_dir: &files::shortened(&self.folder),
            search_dirs: &shortened(&self.search_dirs),
            defsyms: &self.defsyms,
            elf_symbol: &|name| elf?.absolute_symbol(name),
            read: &files::read_script,
        })
    }

    /// Keeps the machine's folders out of a report, where the script lies below the link's.
    fn by_way_of_folder(&self, script: &Path) -> PathBuf {
        match self.folder.as_os_str().is_empty() {
            true => files::shortened(script),
            false => script.strip_prefix(&self.folder).unwrap_or(script).to_owned(),
        }
    }
}

/// The value of the option that `words` starts with: `-Tx`, `-T x`, `--script=x` or `-script x`.
fn value<'a>(words: &'a [String], short: Option<&str>, long: &str) -> Option<&'a str> {
    let (word, next) = (words.first()?, words.get(1).map(String::as_str));
    let name = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    match name.strip_prefix(long) {
        Some("") => next,
        Some(joined) if joined.starts_with('=') => Some(&joined[1..]),
        _ => match word.strip_prefix(short?)? {
            "" => next,
            // GNU ld's long options may have one hyphen, as `-orphan-handling=warn` has.
            joined => Some(joined).filter(|it| short != Some("-o") || !it.contains('=')),
        },
    }
}

/// Splits a line of a response file, in which quotes and backslashes protect spaces.
pub fn split(line: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = line.chars().chain([' ']);
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' => word.extend(characters.next()),
            ' ' if !is_quoted => {
                words.extend(Some(std::mem::take(&mut word)).filter(|it| !it.is_empty()))
            }
            _ => word.push(character),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_in_each_of_their_spellings() {
        let line = r#"-Ta.ld -T b.ld --script=c.ld -script "d e.ld" -Ttext=0x100 -Tbss 0 -o old
            -onew.elf --orphan-handling=warn -orphan-handling=warn -Map=m.map -L lib --library-path=/x
            --defsym size=4K --defsym=b=a+1"#;
        let words: Vec<_> = line.lines().flat_map(split).collect();
        let link = LinkArguments::parse(Dialect::Gnu, Path::new("/fw"), &words);
        assert_eq!(link.scripts, ["a.ld", "b.ld", "c.ld", "d e.ld"].map(PathBuf::from));
        assert_eq!((link.output, link.map), ("/fw/new.elf".into(), Some("/fw/m.map".into())));
        assert_eq!(link.search_dirs, ["/fw/lib", "/x"].map(PathBuf::from));
        assert_eq!(link.defsyms, [("size".into(), "4K".into()), ("b".into(), "a+1".into())]);
    }
}
