//! The defaults that a CMake project gives its cache variables. The cache does not record which
//! values the user typed, but a value that differs from its default must be one of them.

use std::path::Path;

use crate::build::{paths, shell};
use crate::system::files;

pub struct Defaults {
    /// The text of every CMake file that was read to configure the project, less CMake's own modules.
    text: String,
}

impl Defaults {
    pub fn read(build_folder: &Path, cmake_root: Option<&str>) -> Self {
        let read = |name: &str| files::read_text(&build_folder.join(name));
        // Both generators list those files, so as to configure again when one changes.
        let ninja = read("build.ninja").unwrap_or_default();
        let rerun = ninja.lines().filter(|line| line.contains(": RERUN_CMAKE "));
        let mut listed = rerun.collect::<String>().replace("$ ", "\\ ").replace("$:", ":");
        let makefile = read("CMakeFiles/Makefile.cmake").unwrap_or_default();
        listed.extend(makefile.lines().filter(|line| line.trim_start().starts_with('"')));
        let files = shell::words(&listed).into_iter().filter(|file| {
            (file.ends_with("CMakeLists.txt") || file.ends_with(".cmake"))
                && cmake_root.is_none_or(|root| !file.starts_with(root))
        });
        Self { text: files.filter_map(|file| read(&file)).collect::<Vec<_>>().join("\n") }
    }

    /// Whether `value` is not what `option` or `set(… CACHE …)` gives `name`. None if they do not
    /// declare it, or compute its default.
    pub fn is_changed(&self, name: &str, value: &str) -> Option<bool> {
        let defaults = self.of(name);
        let is_known = !defaults.is_empty() && defaults.iter().all(|it| !it.contains('$'));
        is_known.then(|| defaults.iter().all(|default| !is_same(default, value)))
    }

    /// Whether the project or its toolchain file gives `name` a first value.
    pub fn initializes(&self, name: &str) -> bool {
        // A loop over the languages writes `CMAKE_${LANG}_FLAGS_INIT`.
        let in_loop = format!("}}_{}_INIT", name.splitn(3, '_').last().unwrap_or(name));
        [format!("{name}_INIT"), in_loop].iter().any(|it| self.text.contains(it))
            || !self.of(name).is_empty()
    }

    /// Whether the project may have chosen the toolchain `file` itself, as the Pico SDK does.
    pub fn may_choose_toolchain(&self, file: &Path) -> bool {
        let settings = self.text.split("(CMAKE_TOOLCHAIN_FILE ").skip(1);
        let mut values =
            settings.filter_map(|it| shell::words(it.split(')').next()?).into_iter().next());
        values.any(|value| {
            let name = paths::name(value.as_ref());
            name.contains('$') || name == paths::name(file)
        })
    }

    fn of(&self, name: &str) -> Vec<String> {
        let declared = self.text.match_indices(name).filter_map(|(at, _)| {
            let before = self.text[..at].trim_end().strip_suffix('(')?.trim_end();
            let command = before.rsplit(char::is_whitespace).next()?.to_lowercase();
            let mut is_quoted = false;
            let (arguments, _) = self.text[at..].split_once(|character| {
                is_quoted ^= character == '"';
                character == ')' && !is_quoted
            })?;
            match (command.as_str(), &shell::words(arguments)[..]) {
                (_, [first, ..]) if first != name => None,
                ("option", [_, _]) => Some("OFF".to_owned()),
                ("option", [_, _, default]) => Some(default.clone()),
                ("set", [_, default, cache, ..]) if cache == "CACHE" => Some(default.clone()),
                _ => None,
            }
        });
        declared.collect()
    }
}

/// CMake has several spellings of true and of false.
pub fn is_same(a: &str, b: &str) -> bool {
    let are_among = |words: &[&str]| [a, b].iter().all(|it| words.contains(&&*it.to_uppercase()));
    a == b
        || are_among(&["1", "ON", "YES", "TRUE", "Y"])
        || are_among(&["0", "OFF", "NO", "FALSE", "N"])
}
