//! What `init --xtask` writes. `.ci/install.sh` compiles and runs it.

use std::fs;

use size_check_testkit::{Linker, Project};

use crate::support::*;

const URL: &str = "https://example.com/size-check.git";

fn with_budgets() -> Project {
    let project = Project::new(Linker::Lld);
    project.write("budgets.toml", "mine");
    project
}

fn add_xtask(project: &Project, status: i32) -> String {
    size_check(project, &["init", "--xtask", "--git", URL], status).stderr
}

#[test]
fn it_writes_what_the_example_has_and_the_docs_show() {
    let project = with_budgets();
    add_xtask(&project, 0);
    assert_eq!(project.read_text("budgets.toml"), "mine");
    let read = |path: &str| fs::read_to_string(in_repository(path)).unwrap().replace('\r', "");
    for file in ["xtask/Cargo.toml", "xtask/src/main.rs", ".cargo/config.toml"] {
        let written = project.read_text(file);
        let written = written.split("size-check = {").next().unwrap();
        assert_has(&read(&format!("examples/rust-firmware/{file}")), &[written]);
        assert_has(&read("docs/xtask.md"), &[written]);
    }
    assert_has(&project.read_text("xtask/Cargo.toml"), &[&format!("{{ git = \"{URL}\" }}")]);
}

#[test]
fn by_default_it_writes_no_path_that_only_this_machine_has() {
    let project = with_budgets();
    let run = project.run(env!("CARGO_BIN_EXE_size-check"), &["init", "--xtask"]);
    // Which of the two happens depends on whether this checkout's commit is on a remote.
    match fs::read_to_string(project.path("xtask/Cargo.toml")) {
        Ok(manifest) => assert_has(&manifest, &["{ git = ", ", rev = "]),
        Err(_) => assert_has(&run.expect_status(2).stderr, &["--git URL"]),
    }
}

#[test]
fn a_checkout_is_depended_on_by_its_path_from_the_xtask() {
    let project = with_budgets();
    let checkout = in_repository("");
    let run = size_check(&project, &["init", "--xtask", "--path", checkout.to_str().unwrap()], 0);
    assert_has(&run.stderr, &["on this machine only"]);
    let manifest = project.read_text("xtask/Cargo.toml");
    let path = manifest.split_once("path = \"").unwrap().1.split('"').next().unwrap();
    let found = project.path("xtask").join(path).canonicalize().unwrap();
    assert_eq!(found, in_repository("crates/size-check").canonicalize().unwrap());
}

#[test]
fn a_wrong_source_stops_it_before_anything_is_written() {
    let project = linked(4);
    assert_has(&refused_init(&project, &["--xtask", "--path", "."]), &["not a checkout"]);
    assert_has(&refused_init(&project, &["--xtask", "--git", "git@host:a"]), &["not a URL"]);
    assert!(!project.path("xtask").exists());
}

#[test]
fn the_alias_joins_the_others_and_nothing_else_changes() {
    let cases = [
        ("\u{feff}[alias] # ours\r\n", "rb = 'run'\r\n[build]\r\njobs = 1\r\n"),
        ("[build]\njobs = 1\n", ""),
    ];
    for (before, after) in cases {
        let project = with_budgets();
        project.write(".cargo/config.toml", format!("{before}{after}"));
        add_xtask(&project, 0);
        let config = project.read_text(".cargo/config.toml");
        let added = config.strip_prefix(before).unwrap().strip_suffix(after).unwrap();
        assert_has(added, &["xtask = \"run "]);
        assert_eq!(added.ends_with("\r\n"), before.ends_with("\r\n"));
        assert_has(&project.run("cargo", &["--list"]).stdout, &["xtask/Cargo.toml"]);
    }
}

#[test]
fn aliases_that_cannot_be_added_to_are_left_to_the_user() {
    let project = with_budgets();
    project.write(".cargo/config.toml", "alias = { rb = 'run' }\n");
    assert_has(&add_xtask(&project, 0), &["add to the aliases", "xtask = \"run "]);
    assert_eq!(project.read_text(".cargo/config.toml"), "alias = { rb = 'run' }\n");
}

#[test]
fn an_existing_xtask_is_kept_and_the_additions_are_shown() {
    let project = with_budgets();
    project.write("xtask/src/main.rs", "mine");
    assert_has(&add_xtask(&project, 0), &[URL, "size_check::run", "add to the aliases"]);
    assert_eq!(project.read_text("xtask/src/main.rs"), "mine");
    assert!(!project.path("xtask/Cargo.toml").exists() && !project.path(".cargo").exists());
}

#[test]
fn a_workspace_that_the_xtask_would_break_gets_none() {
    let project = with_budgets();
    project.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['*']\n");
    project.write("app/Cargo.toml", "[package]\nname = 'app'\nedition = '2024'\n");
    project.write("app/src/lib.rs", "");
    assert_has(&add_xtask(&project, 2), &["would take in the xtask"]);
    assert!(!project.path("xtask").exists() && !project.path(".cargo").exists());

    let excluding = project.read_text("Cargo.toml") + r#"exclude = ["xtask", ".cargo"]"#;
    project.write("Cargo.toml", excluding);
    add_xtask(&project, 0);
    project.run("cargo", &["metadata", "--no-deps", "--format-version=1"]).expect_status(0);
}
