//! The licences of what is compiled into the program, which must travel with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

const OF_GLIBC: &str = "/usr/share/common-licenses/LGPL-2.1";

/// Every crate with its licence, and then each distinct text once. `metadata` is cargo's.
pub fn of_dependencies(metadata: &Value, target: &str) -> Result<String> {
    let needed = needed(metadata);
    let mut list = "size-check has these compiled in:\n\n".to_owned();
    list += "Rust's standard library: MIT OR Apache-2.0\n";
    let mut texts: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    if target.ends_with("linux-gnu") {
        list +=
            "glibc: LGPL-2.1-or-later; `cargo xtask dist` in size-check's source links it anew\n";
        let text = fs::read_to_string(OF_GLIBC)
            .with_context(|| format!("cannot read {OF_GLIBC}; build on Debian or Ubuntu"))?;
        texts.insert(text, vec!["glibc"]);
    }
    // The workspace's own crates have no source.
    let packages = items(&metadata["packages"]).filter(|it| !it["source"].is_null());
    for package in packages.filter(|it| needed.contains(text(&it["id"]))) {
        let [name, version, licence, manifest] =
            ["name", "version", "license", "manifest_path"].map(|key| text(&package[key]));
        list += &format!("{name} {version}: {licence}\n");
        for entry in fs::read_dir(Path::new(manifest).with_file_name(""))? {
            let entry = entry?;
            let file = entry.file_name().to_string_lossy().to_uppercase();
            let is_licence = ["LICEN", "COPYING", "NOTICE"].iter().any(|it| file.starts_with(it));
            if is_licence && entry.file_type()?.is_file() {
                texts.entry(fs::read_to_string(entry.path())?).or_default().push(name);
            }
        }
    }
    let texts = texts.iter().map(|(text, names)| format!("\n==== {}\n\n{text}", names.join(", ")));
    Ok(list + &texts.collect::<String>())
}

/// The ids of size-check and of all that it needs at run time.
fn needed(metadata: &Value) -> BTreeSet<&str> {
    let nodes = items(&metadata["resolve"]["nodes"]);
    let nodes: BTreeMap<_, _> = nodes.map(|node| (text(&node["id"]), node)).collect();
    let program = items(&metadata["packages"]).filter(|it| it["name"] == "size-check");
    let mut pending: Vec<_> = program.map(|it| text(&it["id"])).collect();
    let mut needed = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if needed.insert(id) {
            // Only the dependencies of tests and of build scripts have a kind.
            let is_normal = |it: &&Value| items(&it["dep_kinds"]).any(|it| it["kind"].is_null());
            pending.extend(items(&nodes[id]["deps"]).filter(is_normal).map(|it| text(&it["pkg"])));
        }
    }
    needed
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
