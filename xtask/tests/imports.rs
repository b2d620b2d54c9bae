//! No circle of imports crosses a folder.
//!
//! The test follows `crate::` and `super::` paths between each crate's top-level modules, also
//! through what `lib.rs` re-exports. Single files beside `lib.rs` may import each other.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

/// For each module, the modules that it imports from, each with a file that does so.
type Imports = BTreeMap<String, BTreeMap<String, String>>;

#[test]
fn no_circle_of_imports_crosses_a_folder() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates");
    let mut found = BTreeMap::new();
    for folder in fs::read_dir(crates).unwrap().map(Result::unwrap) {
        let mut files = BTreeMap::new();
        read_sources(&folder.path().join("src"), "", &mut files);
        for (module, circle) in circles(&files) {
            found.insert(format!("{}/{module}", folder.file_name().display()), circle);
        }
    }
    assert!(found.is_empty(), "these folders are in a circle: {found:#?}");
}

#[test]
fn a_circle_is_found_however_its_imports_are_spelled() {
    let circles_with = |import: &str| {
        let files = [
            ("lib.rs", "pub use a::{First, Second as Other};\npub use c::*;"),
            ("a.rs", "use crate::b::Inner; use crate::Globbed;"),
            ("b/mod.rs", ""),
            ("b/inner.rs", import),
            ("c.rs", "pub struct Globbed(crate::First);"),
        ];
        circles(&files.map(|(path, text)| (path.to_owned(), text.to_owned())).into()).len()
    };
    let closing = [
        "use crate::a::First;",
        "use crate::{b::{x, y}, a};",
        "use crate::{\n    Other,\n};",
        "use crate::Globbed;",
        "fn f() { super::super::a::g() }",
    ];
    closing.iter().for_each(|import| assert_eq!(circles_with(import), 1, "{import}"));
    let harmless = ["use super::a;", "use crate::b::{a, First};", "/// See [`crate::a`]."];
    harmless.iter().for_each(|import| assert_eq!(circles_with(import), 0, "{import}"));
}

fn read_sources(source: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(source.join(prefix)).unwrap() {
        let name = format!("{prefix}{}", entry.unwrap().file_name().display());
        if source.join(&name).is_dir() {
            read_sources(source, &format!("{name}/"), files);
        } else if name.ends_with(".rs") && !name.ends_with("tests.rs") {
            files.insert(name.clone(), fs::read_to_string(source.join(name)).unwrap());
        }
    }
}

/// The shortest circle through each folder that is in one.
fn circles(files: &BTreeMap<String, String>) -> Vec<(&str, String)> {
    let imports = imports(files);
    let folders: BTreeSet<_> = files.keys().filter_map(|it| Some(it.split_once('/')?.0)).collect();
    let circle = |start: &str| {
        let (mut ways, mut seen) = (VecDeque::from([(start, String::new())]), BTreeSet::new());
        while let Some((module, way)) = ways.pop_front() {
            for (next, file) in imports.get(module).into_iter().flatten() {
                let way = format!("{way}{file} uses `{next}`; ");
                if next == start {
                    return Some(way);
                }
                ways.extend(seen.insert(next).then_some((next.as_str(), way)));
            }
        }
        None
    };
    folders.into_iter().filter_map(|folder| Some((folder, circle(folder)?))).collect()
}

fn imports(files: &BTreeMap<String, String>) -> Imports {
    let module_of = |path: &str| path.split(['/', '.']).next().unwrap().to_owned();
    let mut homes: BTreeMap<_, _> = files.keys().map(|it| (module_of(it), module_of(it))).collect();
    for statement in code(&files["lib.rs"]).split(';') {
        let Some((_, path)) = statement.split_once("use ") else { continue };
        let module = words(path).next().unwrap();
        let mut names: Vec<_> = words(path).collect();
        if let Some(text) = files.get(&format!("{module}.rs")).filter(|_| path.ends_with('*')) {
            names.extend(text.split("\npub ").chain(text.strip_prefix("pub ")).filter_map(
                |item| words(item).nth(1).filter(|name| name.starts_with(char::is_uppercase)),
            ));
        }
        for name in names {
            homes.entry(name.to_owned()).or_insert(module.to_owned());
        }
    }

    let mut imports = Imports::new();
    for (path, text) in files.iter().filter(|(path, _)| *path != "lib.rs") {
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        let text = code(text).replace(&"super::".repeat(depth), "crate::");
        let names = text.split("crate::").skip(1).flat_map(first_segments);
        for home in names.filter_map(|it| homes.get(it)).filter(|it| **it != module_of(path)) {
            imports.entry(module_of(path)).or_default().insert(home.clone(), path.clone());
        }
    }
    imports
}

/// `text` without its comment lines and its unit tests.
fn code(text: &str) -> String {
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// `a` of `a::x`, and `a` and `b` of `{a::{x, y}, b}`.
fn first_segments(path: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut depth = 0;
    for (at, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, ',') if !path[at + 1..].trim_start().starts_with('}') => starts.push(at),
            _ => {}
        }
    }
    starts.into_iter().filter_map(|start| words(&path[start..]).next()).collect()
}
