//! The little that `init` needs of `.cargo/config.toml`.

use std::path::{Path, PathBuf};

use toml::de::DeTable;

use crate::system::files;

/// Cargo prefers the older name.
pub fn path_in(folder: &Path) -> Option<PathBuf> {
    let names = [".cargo/config", ".cargo/config.toml"];
    names.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// The text of each one that applies to a cargo that runs in `folder`.
pub fn all_for(folder: &Path) -> Vec<String> {
    let folder = files::canonical(folder).ok().unwrap_or_default();
    folder.ancestors().filter_map(|folder| files::read_text(&path_in(folder)?)).collect()
}

pub fn has(config: &str, table: &str, key: &str) -> bool {
    keys_of(config, table).iter().any(|known| known == key)
}

/// Empty if `config` is not TOML.
pub fn keys_of(config: &str, table: &str) -> Vec<String> {
    let root = DeTable::parse(config.trim_start_matches('\u{feff}')).ok();
    let table = root.as_ref().and_then(|root| root.get_ref().get(table)?.get_ref().as_table());
    table.iter().flat_map(|table| table.keys()).map(|key| key.get_ref().to_string()).collect()
}
