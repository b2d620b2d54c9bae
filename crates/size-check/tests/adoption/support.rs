//! Projects for the tests to adopt size-check in.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use size_check_testkit::{Linker, Object, Project, Run, SCRIPT, Section, Target};

pub const SIZE_CHECK: &str = env!("CARGO_BIN_EXE_size-check");

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// `fw.elf`, `fw.map` and `link.ld`, with `constant` more bytes of flash.
pub fn linked(constant: usize) -> Project {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    link(&project, constant, &[]);
    project
}

pub fn link(project: &Project, constant: usize, flags: &[&str]) {
    project.link(
        &[&Object::startup(Target::CortexM).with(Section::constant("font", constant))],
        flags,
    );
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

pub fn move_file(project: &Project, from: &str, to: &str) {
    project.write(to, project.read(from));
    fs::remove_file(project.path(from)).unwrap();
}

#[track_caller]
pub fn size_check(project: &Project, arguments: &[&str], status: i32) -> Run {
    project.run(SIZE_CHECK, arguments).expect_status(status)
}

/// Runs `init`, which must pass, and returns the file that it wrote.
#[track_caller]
pub fn init(project: &Project, arguments: &[&str]) -> String {
    size_check(project, &[&["init"], arguments].concat(), 0);
    project.read_text("budgets.toml")
}

/// Runs `init`, which must write nothing, and returns its complaint.
#[track_caller]
pub fn refused_init(project: &Project, arguments: &[&str]) -> String {
    let run = size_check(project, &[&["init"], arguments].concat(), 2);
    assert!(!project.path("budgets.toml").exists());
    run.stderr
}

/// The images of a gate that must pass, warnings included.
#[track_caller]
pub fn passing_images(project: &Project) -> Vec<Value> {
    let report = size_check(project, &["--deny-warnings", "--format", "json"], 0).json();
    report["images"].as_array().unwrap().clone()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
pub fn commit_all(project: &Project) {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    for arguments in [&["init"][..], &["add", "--all"], &["commit", "--no-gpg-sign", "-m", "base"]]
    {
        project.run("git", &[&identity[..], arguments].concat()).expect_status(0);
    }
}
