//! The order in which cargo gathers what build scripts add to a link. Its messages come in the
//! order of the build, so the dependencies are taken from Cargo.lock.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "String")]
pub struct Package {
    pub name: String,
    version: String,
}

impl From<String> for Package {
    /// Reads a package id: `registry+…#cortex-m-rt@0.7.5`, `path+file:///…/board#0.1.0`, or an older
    /// cargo's `board 0.1.0 (path+…)`.
    fn from(id: String) -> Self {
        let Some((source, fragment)) = id.rsplit_once('#').filter(|_| !id.ends_with(')')) else {
            return Self::of_words(&id);
        };
        let folder = source.split('?').next().and_then(|url| url.rsplit('/').next());
        let (name, version) = fragment.split_once('@').unwrap_or((folder.unwrap_or(""), fragment));
        Self { name: name.into(), version: version.into() }
    }
}

impl Package {
    /// Reads `NAME VERSION`. Cargo.lock leaves the version out where the name is enough.
    fn of_words(text: &str) -> Self {
        let mut words = text.split(' ').map(String::from);
        Self { name: words.next().unwrap_or_default(), version: words.next().unwrap_or_default() }
    }
}

/// `root` and all that is linked into it, depth first, and by name among siblings. `follow` picks
/// those of a package's dependencies that are linked. None if the lock file does not list `root`.
pub fn from(
    root: &Package,
    lock: &str,
    follow: &dyn Fn(&Package, Vec<Package>) -> Vec<Package>,
) -> Option<Vec<Package>> {
    let graph = dependencies(lock).filter(|graph| graph.contains_key(root))?;
    // An empty version sorts first, so this finds a package by its name alone as well.
    let in_full = |named: &Package| Some(graph.range(named..).next()?.0.clone());
    let (mut order, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![root.clone()]);
    while let Some(package) = waiting.pop() {
        if seen.insert(package.clone()) {
            let needed = graph[&package].iter().rev().filter_map(in_full);
            waiting.extend(follow(&package, needed.collect()));
            order.push(package);
        }
    }
    Some(order)
}

/// `needed`, less what `manifest` names only for its build script, its tests, or features other than
/// `features`. The lock file does not tell those apart. `takes_dev` is for an example, which
/// links the dev-dependencies too.
pub fn linked(
    manifest: &str,
    features: &[String],
    mut needed: Vec<Package>,
    takes_dev: bool,
) -> Vec<Package> {
    let Ok(root) = DeTable::parse(manifest.trim_start_matches('\u{feff}')) else { return needed };
    let root = DeValue::Table(root.into_inner());
    let platforms = root.get("target").and_then(|it| it.get_ref().as_table());
    let platforms = platforms.into_iter().flat_map(|it| it.values()).map(|it| it.get_ref());
    let scopes: Vec<_> = platforms.chain([&root]).collect();
    let implied = features
        .iter()
        .filter_map(|it| root.get("features")?.get_ref().get(&**it)?.get_ref().as_array());
    let implied = implied.flatten().filter_map(|it| it.get_ref().as_str());
    // Both `dep:hal` and `hal/uart` turn on an optional `hal`.
    let implied = implied.filter_map(|it| it.trim_start_matches("dep:").split('/').next());
    let enabled: Vec<_> = implied.chain(features.iter().map(String::as_str)).collect();
    let mut is_linked = BTreeMap::new();
    for (kind, counts) in
        [("dependencies", true), ("dev-dependencies", takes_dev), ("build-dependencies", false)]
    {
        let tables = scopes.iter().filter_map(|scope| scope.get(kind)?.get_ref().as_table());
        for (key, entry) in tables.flatten() {
            let (key, field) =
                (&**key.get_ref(), |name| Some(entry.get_ref().get(name)?.get_ref()));
            let is_on = field("optional").and_then(DeValue::as_bool) != Some(true)
                || enabled.contains(&key);
            let name = field("package").and_then(DeValue::as_str).unwrap_or(key);
            *is_linked.entry(name).or_default() |= counts && is_on;
        }
    }
    needed.retain(|package| is_linked.get(&*package.name) != Some(&false));
    needed
}

fn dependencies(lock: &str) -> Option<BTreeMap<Package, Vec<Package>>> {
    let root = DeTable::parse(lock).ok()?;
    let entry = |table: &DeValue| {
        let text = |key: &str| table.get(key)?.get_ref().as_str().map(String::from);
        let listed = table.get("dependencies").and_then(|list| list.get_ref().as_array());
        let needed = listed.into_iter().flatten().filter_map(|it| it.get_ref().as_str());
        let package = Package { name: text("name")?, version: text("version")? };
        Some((package, needed.map(Package::of_words).collect()))
    };
    let tables = root.get_ref().get("package")?.get_ref().as_array()?;
    tables.iter().map(|table| entry(table.get_ref())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_id_gives_the_name_and_version() {
        for id in [
            "registry+https://example.com/index#hal@1.2.0",
            "path+file:///fw/hal#1.2.0",
            "git+https://example.com/hal?branch=fix/uart#1.2.0",
            "hal 1.2.0 (git+https://example.com/sdk#0a1b)",
        ] {
            assert_eq!(Package::from(id.to_owned()), Package::of_words("hal 1.2.0"), "{id}");
        }
    }

    #[test]
    fn versions_are_told_apart_and_a_cycle_ends() {
        let lock = "package = [
            { name = 'board', version = '1', dependencies = ['fw', 'hal 2 (git+url)'] },
            { name = 'fw', version = '1', dependencies = ['board', 'hal 1'] },
            { name = 'hal', version = '1' },
            { name = 'hal', version = '2' },
        ]";
        let order = ["fw 1", "board 1", "hal 2", "hal 1"].map(Package::of_words);
        assert_eq!(from(&order[0], lock, &|_, all| all).unwrap(), order);
        assert_eq!(from(&order[0], "not TOML", &|_, all| all), None);
    }

    #[test]
    fn what_only_the_build_script_the_tests_or_another_feature_need_is_not_linked() {
        let manifest = "dependencies = { both = '1', hal.optional = true }
            features.board = ['dep:hal']
            dev-dependencies.test = '1'
            build-dependencies = { both = '1', alias = { package = 'tool' } }
            target.'cfg(unix)'.build-dependencies.cc = '1'";
        let needed = ["both", "cc", "hal", "test", "tool"].map(Package::of_words);
        assert_eq!(linked(manifest, &[], needed.to_vec(), false), needed[..1]);
        let of_example = linked(manifest, &["board".into()], needed.to_vec(), true);
        assert_eq!(of_example, ["both", "hal", "test"].map(Package::of_words));
    }
}
