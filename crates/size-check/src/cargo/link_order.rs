//! The order in which cargo gathers what build scripts add to a link. Its messages come in the
//! order of the build, so the dependencies are taken from Cargo.lock.

use std::collections::{BTreeMap, HashSet};

use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Package {
    pub name: String,
    version: String,
}

impl Package {
    /// Of `registry+…#cortex-m-rt@0.7.5`, of `path+file:///…/board#0.1.0`, or of an older cargo's
    /// `board 0.1.0 (path+…)`.
    pub fn of_id(id: &str) -> Self {
        let Some((source, fragment)) = id.rsplit_once('#').filter(|_| !id.ends_with(')')) else {
            return Self::of_words(id);
        };
        let folder = source.split('?').next().and_then(|url| url.rsplit('/').next());
        let (name, version) = fragment.split_once('@').unwrap_or((folder.unwrap_or(""), fragment));
        Self { name: name.into(), version: version.into() }
    }

    /// Cargo.lock leaves the version out where the name is enough.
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

/// `needed`, less what `manifest` names only for its build script or its tests. The lock file does
/// not tell those apart. An example `takes_dev` dependencies too.
pub fn linked(manifest: &str, mut needed: Vec<Package>, takes_dev: bool) -> Vec<Package> {
    let Ok(root) = DeTable::parse(manifest.trim_start_matches('\u{feff}')) else { return needed };
    let root = DeValue::Table(root.into_inner());
    let platforms = root.get("target").and_then(|it| it.get_ref().as_table());
    let platforms = platforms.into_iter().flat_map(|it| it.values()).map(|it| it.get_ref());
    let scopes: Vec<_> = platforms.chain([&root]).collect();
    let lists = |kind: &str, name: &str| {
        let tables = scopes.iter().filter_map(|scope| scope.get(kind)?.get_ref().as_table());
        tables.flatten().any(|(key, entry)| {
            let renamed = entry.get_ref().get("package").and_then(|it| it.get_ref().as_str());
            renamed.unwrap_or(key.get_ref()) == name
        })
    };
    needed.retain(|Package { name, .. }| match lists("dev-dependencies", name) {
        _ if lists("dependencies", name) => true,
        true => takes_dev,
        false => !lists("build-dependencies", name),
    });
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
            assert_eq!(Package::of_id(id), Package::of_words("hal 1.2.0"), "{id}");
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
    fn what_only_the_build_script_or_the_tests_need_is_not_linked() {
        let manifest = "dependencies.both = '1'\ndev-dependencies.test = '1'
            build-dependencies = { both = '1', alias = { package = 'tool' } }
            target.'cfg(unix)'.build-dependencies.cc = '1'";
        let needed = ["both", "cc", "test", "tool"].map(Package::of_words);
        assert_eq!(linked(manifest, needed.to_vec(), false), needed[..1]);
        assert_eq!(
            linked(manifest, needed.to_vec(), true),
            ["both", "test"].map(Package::of_words)
        );
    }
}
