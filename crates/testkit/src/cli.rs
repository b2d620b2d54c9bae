//! Sets up small projects, runs `size-check` in them, and reads its JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

use crate::{Linker, Object, Project, Run, SCRIPT, Section, Target};

pub const EVERY_KIND: [&str; 4] = ["symbol", "section", "file", "library"];

/// The `size-check` binary that cargo built for the running integration test.
pub fn program() -> &'static str {
    // An older cargo sets the variable only while it compiles. It puts the tests in `deps/`, which
    // lies beside the binary.
    static PATH: LazyLock<String> = LazyLock::new(|| {
        env::var("CARGO_BIN_EXE_size-check").unwrap_or_else(|_| {
            let test = env::current_exe().expect("the test has a path");
            let folder = test.ancestors().nth(2).expect("the test is in a target folder");
            folder.join(format!("size-check{}", env::consts::EXE_SUFFIX)).display().to_string()
        })
    });
    &PATH
}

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
    project.run(program(), &arguments.split_whitespace().collect::<Vec<_>>())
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

/// Requires each region's rows to add up to its `total`: to `used`, or like its causes to `delta`.
#[track_caller]
pub fn assert_adds_up(image: &Value, total: &str) {
    let field = if total == "used" { "size" } else { total };
    assert!(!list(&image["regions"]).is_empty(), "{image:#}");
    for region in list(&image["regions"]) {
        let sum: i64 = list(&region["rows"]).iter().map(|row| row[field].as_i64().unwrap()).sum();
        assert_eq!(sum, region[total], "{region:#}");
        if total == "delta" {
            let causes = list(&region["causes"]).iter().map(|it| it["delta"].as_i64().unwrap());
            assert_eq!(causes.sum::<i64>(), sum, "{region:#}");
        }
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

/// A path from the root of this repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// `fw.elf`, `fw.map` and `link.ld`, with `constant` more bytes of flash.
pub fn linked(constant: usize) -> Project {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    link_with_constant(&project, constant, &[]);
    project
}

pub fn link_with_constant(project: &Project, constant: usize, flags: &[&str]) {
    project.link(
        &[&Object::startup(Target::CortexM).with(Section::constant("font", constant))],
        flags,
    );
}

pub fn move_file(project: &Project, from: &str, to: &str) {
    project.write(to, project.read(from));
    fs::remove_file(project.path(from)).unwrap();
}

#[track_caller]
pub fn size_check(project: &Project, arguments: &[&str], status: i32) -> Run {
    project.run(program(), arguments).expect_status(status)
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The sources and the script of the Cortex-M4 example.
pub fn c_sources() -> Project {
    let project = Project::new(Linker::Lld);
    for (name, folder) in [("main.c", "src"), ("startup.c", "src"), ("link.ld", "ld")] {
        let contents = fs::read(in_repository("examples/cortex-m4").join(name)).unwrap();
        project.write(&format!("{folder}/{name}"), contents);
    }
    project
}
