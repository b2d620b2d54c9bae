//! The order in which cargo gathers what build scripts add to a link. Its messages come in the
//! order of the build, so the dependencies are taken from Cargo.lock.

use std::collections::{BTreeMap, HashSet};

use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Package {
    name: String,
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

/// `root` and all that it depends on, depth first, and by name among siblings. The lock file does
/// not tell build and dev dependencies from the others, so those are followed too.
pub fn from(root: Package, lock: &str) -> Vec<Package> {
    let graph = dependencies(lock).unwrap_or_default();
    let (mut order, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![&root]);
    while let Some(named) = waiting.pop() {
        // An empty version sorts first, so this finds a package by its name alone as well.
        let listed = graph.range(named..).next().filter(|(it, _)| it.name == named.name);
        let package = listed.map_or(named, |(package, _)| package);
        if seen.insert(package) {
            order.push(package.clone());
            waiting.extend(listed.into_iter().flat_map(|(_, needed)| needed.iter().rev()));
        }
    }
    order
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
        assert_eq!(from(order[0].clone(), lock), order);
        assert_eq!(from(order[0].clone(), "not TOML"), order[..1]);
    }
}
