//! The little that `init` needs of `.cargo/config.toml`.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::paths;

pub struct CargoConfig {
    pub text: String,
}

impl CargoConfig {
    /// Cargo prefers the older name.
    pub fn path_in(folder: &str) -> Option<String> {
        let mut names = [".cargo/config", ".cargo/config.toml"].into_iter();
        names.find_map(|name| Some(paths::join(folder, name)).filter(|path| paths::is_file(path)))
    }

    /// Those that apply to a cargo that runs in `folder`.
    pub fn all_for(folder: &str) -> Vec<Self> {
        let folder = paths::canonical(Path::new(paths::or_dot(folder))).unwrap_or_default();
        let files = folder.ancestors().filter_map(|folder| Self::path_in(&paths::of(folder)));
        files.filter_map(|path| paths::read_text(&path)).map(|text| Self { text }).collect()
    }

    pub fn sets_target(&self) -> bool {
        self.has("build", "target")
    }

    /// The targets with no operating system that have a table of their own.
    pub fn bare_metal_targets(&self) -> Vec<String> {
        let is_bare_metal = |name: &String| name.split('-').any(|part| part == "none");
        self.keys_of("target").into_iter().filter(is_bare_metal).collect()
    }

    pub fn has(&self, table: &str, key: &str) -> bool {
        self.keys_of(table).iter().any(|known| known == key)
    }

    /// None of a file that is not TOML.
    pub fn keys_of(&self, table: &str) -> Vec<String> {
        let Ok(root) = DeTable::parse(self.text.trim_start_matches('\u{feff}')) else {
            return Vec::new();
        };
        match root.get_ref().get(table).map(|value| value.get_ref()) {
            Some(DeValue::Table(table)) => {
                table.keys().map(|key| key.get_ref().to_string()).collect()
            }
            _ => Vec::new(),
        }
    }
}
