//! Which Rust crate a source file is part of.
//!
//! DWARF names the crate of a function, not of a file. The two differ for what another crate's
//! macro wrote, and with line tables only, an inlined function has no crate at all.

use std::collections::HashMap;
use std::sync::Arc;

pub(super) struct Crates<'a> {
    /// The folder in which most of each crate's functions are defined.
    homes: HashMap<&'a Arc<str>, &'a str>,
    /// Of the crates at home in a folder, the one with the most functions.
    residents: HashMap<&'a str, &'a Arc<str>>,
}

impl<'a> Crates<'a> {
    /// `definitions` has the file and the crate of each function.
    pub fn new(definitions: impl Iterator<Item = (&'a str, &'a Arc<str>)>) -> Self {
        let mut counts: HashMap<_, usize> = HashMap::new();
        for pair in definitions.filter_map(|(file, name)| Some((folder_of(file)?, name))) {
            *counts.entry(pair).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().map(|(pair, count)| (count, pair)).collect();
        counts.sort_unstable();
        let mut crates = Self { homes: HashMap::new(), residents: HashMap::new() };
        for (_, (folder, name)) in counts.into_iter().rev() {
            if *crates.homes.entry(name).or_insert(folder) == folder {
                crates.residents.entry(folder).or_insert(name);
            }
        }
        crates
    }

    /// For code from `file` in a function of the crate `named`.
    pub fn of(&self, file: &str, named: Option<Arc<str>>) -> Option<Arc<str>> {
        // A package's library and its programs share one folder.
        let is_at_home = |folder| named.as_ref().and_then(|it| self.homes.get(it)) == Some(&folder);
        let Some(folder) = folder_of(file).filter(|&folder| !is_at_home(folder)) else {
            return named;
        };
        self.residents.get(folder).map(|&name| name.clone()).or(named).or_else(|| {
            let words = folder.rsplit('/').find(|name| !name.is_empty())?.split('-');
            let name = words.take_while(|word| !word.contains('.')).collect::<Vec<_>>().join("_");
            (!name.is_empty()).then(|| name.into())
        })
    }
}

/// What comes before `src/` in the path of a Rust file.
fn folder_of(file: &str) -> Option<&str> {
    let file = file.strip_suffix(".rs")?;
    file.rsplit_once("/src/").map(|(folder, _)| folder).or(file.starts_with("src/").then_some(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_goes_to_the_crate_of_its_file() {
        let [app, board, hal] = ["app", "board", "hal"].map(Arc::<str>::from);
        let (main, macros) = ("src/main.rs", "hal-1.2.0/src/macros.rs");
        let functions =
            [(main, &app), (main, &app), (macros, &app), ("src/lib.rs", &board), (macros, &hal)];
        let crates = Crates::new(functions.into_iter());
        let cases = [
            (macros, Some("app"), "hal"),
            ("src/lib.rs", Some("board"), "board"),
            ("../common/src/pins.rs", Some("app"), "app"),
            (main, None, "app"),
            ("embedded-io-0.6.1/src/lib.rs", None, "embedded_io"),
        ];
        for (file, named, expected) in cases {
            assert_eq!(crates.of(file, named.map(Arc::from)).as_deref(), Some(expected), "{file}");
        }
    }
}
