//! `--against`, in real repositories whose build copies a prelinked ELF into place.

#![cfg(unix)]

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use size_check_testkit::{Linker, Project, Run, Section};

use crate::support::*;

const CONFIG: &str = "\
[image.app]
build = ['sh', 'build.sh']
elf = 'out.elf'
linker-script = 'link.ld'
regions.FLASH.max-growth = 500
";

fn in_repository<'c>(command: &'c mut Command, project: &Project, folder: &str) -> &'c mut Command {
    command.current_dir(project.path(folder)).env("TMPDIR", project.path("tmp"));
    command.env("GIT_CONFIG_GLOBAL", project.path("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1")
}

#[track_caller]
fn shell(project: &Project, script: &str) -> String {
    Run::of(in_repository(Command::new("sh").args(["-ec", script]), project, ""))
        .expect_status(0)
        .stdout
}

fn gate(project: &Project, folder: &str) -> Command {
    let mut gate = Command::new(SIZE_CHECK);
    in_repository(&mut gate, project, folder).args(["--against", "main", "--format", "json"]);
    gate
}

/// `repo/board` has the firmware. Branch `topic` adds 1,000 bytes to it; `main` has moved on since.
fn repository(base_build: &str) -> Project {
    let project = Project::new(Linker::Lld);
    for (name, size) in [("small", 4), ("large", 1004), ("later", 5000)] {
        link(&project, name, &[object("a.c", [Section::constant("crc", size)])]);
    }
    let identity =
        "[user]\nname = test\nemail = test@localhost\n[protocol \"file\"]\nallow = always";
    project.write("gitconfig", identity);
    project.write("repo/board/budgets.toml", CONFIG);
    project.write("repo/board/build.sh", base_build);
    project.write("repo/.gitignore", "out.elf");
    shell(
        &project,
        "mkdir tmp; cd repo; git init -q -b main; cp ../link.ld board; cp ../small.elf board/src.elf
         git add .; git commit -qm base; git branch topic
         cp ../later.elf board/src.elf; git commit -qam later; git checkout -q topic
         cp ../large.elf board/src.elf; echo 'cp src.elf out.elf' >board/build.sh
         git commit -qam topic; echo staged >notes; git add notes; echo unstaged >notes",
    );
    project
}

/// All that the user would notice.
fn state(project: &Project) -> String {
    shell(
        project,
        "ls -A tmp; cd repo; cksum .git/index notes; git worktree list; git for-each-ref; ls .git",
    )
}

#[test]
fn the_merge_base_is_built_and_the_user_s_tree_and_index_stay_as_they_were() {
    let project = repository("git status >/dev/null; git add -A; cp src.elf out.elf");
    let before = state(&project);
    // As in a pre-commit hook.
    let index = project.path("repo/.git/index");
    let report =
        Run::of(gate(&project, "repo/board").env("GIT_INDEX_FILE", index)).expect_status(1).json();
    assert_eq!(rows(&report["images"][0], "FLASH", "delta"), [("crc", 1000)]);
    assert!(report["baseline"].as_str().unwrap().starts_with("main at "));
    assert_eq!(state(&project), before);
    assert_eq!(project.read("repo/board/out.elf"), project.read("large.elf"));
}

#[test]
fn a_base_that_does_not_build_is_not_checked_and_leaves_nothing_behind() {
    let project = repository("exit 3");
    let before = state(&project);
    assert_refused(Run::of(&mut gate(&project, "repo/board")), "in main at ");
    assert_eq!(state(&project), before);
}

#[test]
fn a_signal_during_the_base_s_build_leaves_nothing_behind() {
    use std::os::unix::process::ExitStatusExt;
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let project = repository("touch \"$STARTED\"; exec sleep 600");
        let (before, started) = (state(&project), project.path("started"));
        let mut gate = gate(&project, "repo/board");
        let mut child = gate.env("STARTED", &started).stdout(Stdio::null()).spawn().unwrap();
        while !started.exists() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before the build");
            std::thread::sleep(Duration::from_millis(10));
        }
        shell(&project, &format!("kill -{name} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_eq!(state(&project), before);
    }
}

#[test]
fn submodules_are_filled_offline_at_the_base_s_commits() {
    let project = repository("");
    shell(
        &project,
        "git init -q -b main inner; cd inner; cp ../small.elf src.elf; git add .; git commit -qm a; cd ..
         git init -q -b main sdk; cd sdk; git submodule -q add ../inner; git commit -qm a; cd ../repo
         git reset -q --hard; git submodule -q add ../sdk 'my sdk'; git submodule -q update --init --recursive
         echo 'cp ../my?sdk/inner/src.elf out.elf' >board/build.sh; git commit -qam sdk; git branch -f main
         cd my?sdk/inner; cp ../../../large.elf src.elf; git commit -qam b; cd ..; git commit -qam b
         cd ..; git commit -qam update; rm -rf ../sdk ../inner",
    );
    let report = Run::of(&mut gate(&project, "repo/board")).expect_status(1).json();
    assert_eq!(rows(&report["images"][0], "FLASH", "delta"), [("crc", 1000)]);
    assert_eq!(shell(&project, "ls -A tmp; git -C repo status --short"), "");
}

#[test]
fn the_base_goes_by_its_own_config_or_by_none() {
    let project = repository("cp src.elf out.elf");
    project.write("repo/board/budgets.toml", CONFIG.replace("app", "renamed"));
    let report = Run::of(&mut gate(&project, "repo/board")).expect_status(0).json();
    assert_eq!([&report["images"][0]["change"], &report["gone"][0]], ["new", "app"]);

    shell(&project, "cp -r repo/board repo/second");
    let report = Run::of(&mut gate(&project, "repo/second")).expect_status(0).json();
    assert_eq!(report["images"][0]["change"], "new");
}

#[test]
fn the_base_gets_a_target_folder_of_its_own() {
    let project =
        repository("case $CARGO_TARGET_DIR in *shared*) exit 1;; esac; cp src.elf out.elf");
    Run::of(gate(&project, "repo/board").env("CARGO_TARGET_DIR", Path::new("/shared")))
        .expect_status(1);
}

#[test]
fn what_git_cannot_answer_is_refused_with_the_way_out() {
    let project = repository("cp src.elf out.elf");
    shell(&project, "git clone -q --depth 1 --no-single-branch \"file://$PWD/repo\" shallow");
    assert_refused(Run::of(&mut gate(&project, "shallow/board")), "`fetch-depth: 0`");
    shell(&project, "git -C repo branch -qD main");
    assert_refused(Run::of(&mut gate(&project, "repo/board")), "git knows no revision `main`");
}

#[test]
fn the_environment_does_not_lead_the_base_s_build_into_the_user_s_tree() {
    for variable in ["PWD", "BOARD_SDK"] {
        let project = repository("");
        // With no shell in between, as make reads it.
        let build = format!(
            "[['awk', 'BEGIN {{ system(\"cp \" ENVIRON[\"{variable}\"] \"/src.elf out.elf\") }}']]"
        );
        project.write("repo/board/budgets.toml", CONFIG.replace("['sh', 'build.sh']", &build));
        shell(
            &project,
            "cd repo; cp ../small.elf board/src.elf; git commit -qam base; git branch -f main
             cp ../large.elf board/src.elf",
        );
        let mut gate = gate(&project, "repo/board");
        let report =
            Run::of(gate.env(variable, project.path("repo/board"))).expect_status(1).json();
        assert_eq!(rows(&report["images"][0], "FLASH", "delta"), [("crc", 1000)], "{variable}");
    }
}

#[test]
fn a_config_that_git_ignores_is_refused() {
    let project = repository("cp src.elf out.elf");
    shell(&project, "cd repo; cp -r board generated; printf '\\ngenerated' >>.gitignore");
    assert_refused(Run::of(&mut gate(&project, "repo/generated")), "git ignores `budgets.toml`");
}

#[test]
fn a_submodule_may_be_a_linked_worktree_of_another_clone() {
    let project = repository("");
    shell(
        &project,
        "git init -q -b main sdk; cd sdk; cp ../small.elf src.elf; git add .; git commit -qm a
         git worktree add -q --detach ../repo/sdk; cd ../repo; git add sdk 2>/dev/null
         echo 'cp ../sdk/src.elf out.elf' >board/build.sh; git commit -qam sdk; git branch -f main
         cp ../large.elf sdk/src.elf",
    );
    let report = Run::of(&mut gate(&project, "repo/board")).expect_status(1).json();
    assert_eq!(rows(&report["images"][0], "FLASH", "delta"), [("crc", 1000)]);
}
