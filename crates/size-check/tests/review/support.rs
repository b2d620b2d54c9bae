//! Links the test kit's firmware with more objects, and reads rows out of the JSON.

use std::collections::BTreeMap;

use serde_json::Value;
use size_check_testkit::{Linker, Object, Project, Run, SCRIPT, Section, Target};

pub const SIZE_CHECK: &str = env!("CARGO_BIN_EXE_size-check");
pub const EVERY_KIND: [&str; 4] = ["symbol", "section", "file", "library"];

pub fn object(source: &str, sections: impl IntoIterator<Item = Section>) -> Object {
    let empty =
        Object::new(Target::CortexM).compiled_from(source).named(&source.replace(".c", ".o"));
    sections.into_iter().fold(empty, Object::with)
}

/// Links `NAME.elf` and `NAME.map` by the project's script, or else the kit's.
pub fn link(project: &Project, name: &str, objects: &[Object]) {
    if !project.path("link.ld").exists() {
        project.write("link.ld", SCRIPT);
    }
    let startup = Object::startup(Target::CortexM);
    let objects: Vec<_> = [&startup].into_iter().chain(objects).collect();
    project.link(&objects, &["-o", &format!("{name}.elf"), &format!("-Map={name}.map")]);
}

/// A project with `fw.elf`, and a budgets.toml whose image `app` has these `keys`.
pub fn configured(objects: &[Object], keys: &str) -> Project {
    let project = Project::new(Linker::Lld);
    link(&project, "fw", objects);
    configure(&project, keys);
    project
}

pub fn configure(project: &Project, keys: &str) {
    let image = "[image.app]\nelf = 'fw.elf'\nlinker-script = 'link.ld'";
    project.write("budgets.toml", format!("{image}\n{keys}\n"));
}

/// `arguments` are split at spaces.
pub fn run(project: &Project, arguments: &str) -> Run {
    project.run(SIZE_CHECK, &arguments.split_whitespace().collect::<Vec<_>>())
}

#[track_caller]
pub fn image(project: &Project, arguments: &str, status: i32) -> Value {
    run(project, &format!("{arguments} --format json")).expect_status(status).json()["images"][0]
        .take()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
pub fn region<'a>(image: &'a Value, name: &str) -> &'a Value {
    list(&image["regions"])
        .iter()
        .find(|region| region["name"] == name)
        .expect("the region is there")
}

/// Each row's name and its `field`, in the report's order.
#[track_caller]
pub fn rows<'a>(image: &'a Value, name: &str, field: &str) -> Vec<(&'a str, i64)> {
    let rows = list(&region(image, name)["rows"]).iter();
    rows.map(|row| (row["name"].as_str().unwrap(), row[field].as_i64().unwrap())).collect()
}

#[track_caller]
pub fn sizes<'a>(image: &'a Value, name: &str) -> BTreeMap<&'a str, i64> {
    rows(image, name, "size").into_iter().collect()
}

/// Requires each region's rows to add up to its `total`, which is `used` or `delta`.
#[track_caller]
pub fn assert_adds_up(image: &Value, total: &str) {
    let field = if total == "used" { "size" } else { total };
    assert!(!list(&image["regions"]).is_empty(), "{image:#}");
    for region in list(&image["regions"]) {
        let sum: i64 = list(&region["rows"]).iter().map(|row| row[field].as_i64().unwrap()).sum();
        assert_eq!(sum, region[total], "{region:#}");
    }
}

#[track_caller]
pub fn assert_unchanged(image: &Value) {
    assert_eq!(image["bin_delta"], 0);
    for region in list(&image["regions"]) {
        assert_eq!(region["rows"], Value::Array(Vec::new()), "{:#}", region["rows"]);
    }
}

pub fn codes(image: &Value) -> Vec<String> {
    let title = |it: &Value| format!("{}[{}]", it["level"], it["code"]).replace('"', "");
    list(&image["findings"]).iter().map(title).collect()
}

#[track_caller]
pub fn assert_refused(run: Run, words: &str) {
    let run = run.expect_status(2);
    assert!(run.stderr.contains(words), "`{words}` is not in\n{}", run.stderr);
}
