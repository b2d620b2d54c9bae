//! `--against`, in the repositories and clones that git makes.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use size_check_testkit::cli::*;
use size_check_testkit::{Project, Run};

use crate::repository::*;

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

/// Starts the gate on a base whose build never ends, and returns the id of a grandchild too.
fn stuck_in_the_base_s_build() -> (Project, Child, String) {
    let project = repository(
        "sh -c 'echo $$ >\"$STARTED.new\"; mv \"$STARTED.new\" \"$STARTED\"; exec sleep 60' & wait",
    );
    let mut gate = gate(&project, "repo/board");
    gate.env("STARTED", project.path("started")).stdout(Stdio::null()).stderr(Stdio::null());
    // As a shell does for each job.
    let mut child =
        std::os::unix::process::CommandExt::process_group(&mut gate, 0).spawn().unwrap();
    while !project.path("started").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before the build");
        std::thread::sleep(Duration::from_millis(10));
    }
    let sleeper = project.read_text("started").trim().to_owned();
    (project, child, sleeper)
}

const LEFTOVERS: &str = "ls -A tmp; ls repo/.git/worktrees 2>/dev/null || :";

#[test]
fn a_signal_during_a_build_ends_its_children_and_leaves_nothing_behind() {
    use std::os::unix::process::ExitStatusExt;
    for (name, number) in [("HUP", 1), ("TERM", 15)] {
        let (project, mut child, sleeper) = stuck_in_the_base_s_build();
        shell(&project, &format!("kill -{name} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_eq!(shell(&project, LEFTOVERS), "");
        // A process that has died stays listed, with no command line, until it is reaped.
        let is_running =
            || std::fs::read(format!("/proc/{sleeper}/cmdline")).is_ok_and(|it| !it.is_empty());
        let ends = (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            !is_running()
        });
        assert!(ends, "the build's grandchild outlives SIG{name}");
    }
}

#[test]
fn the_worktree_of_a_killed_run_is_cleared_away_and_that_of_a_live_one_is_not() {
    let (project, mut child, sleeper) = stuck_in_the_base_s_build();
    let another_run = || {
        let mut gate = std::process::Command::new(program());
        Run::of(in_clone(&mut gate, &project, "repo/board").args(["--against", "HEAD"]))
            .expect_status(0)
    };
    let live = shell(&project, LEFTOVERS);
    another_run();
    assert_eq!((live.lines().count(), shell(&project, LEFTOVERS)), (2, live));
    shell(&project, &format!("kill -KILL {} {sleeper}", child.id()));
    child.wait().unwrap();
    another_run();
    assert_eq!(shell(&project, LEFTOVERS), "");
}

#[track_caller]
fn assert_sees_the_growth(project: &Project, folder: &str) -> serde_json::Value {
    let report = Run::of(&mut gate(project, folder)).expect_status(1).json();
    assert_eq!(rows(&report["images"][0], "FLASH", "delta"), [("crc", 1000)]);
    report
}

#[test]
fn a_blobless_clone_and_a_shallow_one_that_has_the_base_will_do() {
    let project = repository("cp src.elf out.elf");
    shell(
        &project,
        "git -C repo config uploadpack.allowFilter true
         for clone in blobless:--filter=blob:none shallow:--depth=2; do
           git clone -q ${clone#*:} --no-single-branch file://$PWD/repo ${clone%%:*}
           git -C ${clone%%:*} branch -q main origin/main
         done",
    );
    assert_eq!(shell(&project, "git -C shallow rev-parse --is-shallow-repository"), "true\n");
    assert_sees_the_growth(&project, "blobless/board");
    assert_sees_the_growth(&project, "shallow/board");
}

#[test]
fn a_submodule_keeps_its_tags_and_may_use_sha_256() {
    for format in ["sha1", "sha256"] {
        let project = repository("");
        shell(
            &project,
            &format!(
                "export GIT_DEFAULT_HASH={format}; git init -q -b main sdk; cd sdk; cp ../small.elf src.elf
                 git add .; git commit -qm a; git tag -am v v1.2; cd ../repo; rm -rf .git; git init -q -b main
                 git submodule -q add ../sdk
                 echo 'git -C ../sdk describe --dirty | grep -q ^v1.2 && git diff-index --quiet HEAD -- . &&
                       cp ../sdk/src.elf out.elf' >board/build.sh
                 git add .; git commit -qm base; cp ../large.elf sdk/src.elf"
            ),
        );
        assert_sees_the_growth(&project, "repo/board");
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
fn a_renamed_image_is_known_by_its_output_or_its_contents_and_a_new_one_is_welcome() {
    let project = repository("cp src.elf out.elf");
    let renamed = CONFIG.replace("app", "renamed");
    let new = CONFIG
        .replace("app", "new")
        .replace("out.elf", "src.elf")
        .replace("'build.sh'", "'-c', ':'");
    project.write("repo/board/budgets.toml", renamed.clone() + &new);
    let report = assert_sees_the_growth(&project, "repo/board");
    assert_eq!(
        [&report["images"][0]["previous_name"], &report["images"][1]["change"]],
        ["app", "new"]
    );
    assert_eq!(report["images"][1]["status"], "passed");

    let twin = CONFIG.replace("app", "twin");
    project.write("repo/board/budgets.toml", CONFIG.to_owned() + &twin);
    shell(
        &project,
        "cd repo; cp ../small.elf board/src.elf; git commit -qam twins; git branch -f main; cp ../large.elf board/src.elf",
    );
    project.write("repo/board/budgets.toml", renamed.replace("out.elf", "src.elf") + &twin);
    assert_sees_the_growth(&project, "repo/board");
}

#[test]
fn a_base_with_no_config_is_built_by_today_s_and_a_moved_project_is_followed() {
    let without_config =
        "git rm -q --cached board/budgets.toml; git commit -qm before; git branch -f main";
    for (base, folder) in [(without_config, "board"), (":", "fw/nrf"), (without_config, "fw/nrf")] {
        let project = repository("");
        shell(
            &project,
            &format!(
                "cd repo; cp ../small.elf board/src.elf; git commit -qam base; git branch -f main; {base}
                 cp ../large.elf board/src.elf; mkdir fw; [ {folder} = board ] || mv board {folder}"
            ),
        );
        assert_sees_the_growth(&project, &format!("repo/{folder}"));
    }
}

#[test]
fn a_first_config_may_arrive_in_a_folder_of_its_own() {
    let project = repository("cp src.elf out.elf");
    let config = CONFIG.replace("'out", "'../board/out").replace("'link", "'../board/link");
    project.write("repo/ci/size.toml", config + "build-dir = '../board'");
    let run = Run::of(gate(&project, "repo/ci").args(["--config", "size.toml"])).expect_status(1);
    assert_eq!(run.json()["images"][0]["bin_delta"], 1000);
}

#[test]
fn firmware_that_the_base_lacks_is_new_and_a_base_that_has_it_must_build() {
    let project = repository("exit 1");
    shell(&project, "cp -r repo/board repo/second");
    let report = Run::of(&mut gate(&project, "repo/second")).expect_status(0).json();
    assert_eq!(report["images"][0]["change"], "new");

    let base = |files: &str| {
        shell(
            &project,
            &format!(
                "cd repo; git rm -qrf --cached .; git add {files}; git commit -qm a; git branch -f main"
            ),
        );
        Run::of(&mut gate(&project, "repo/board"))
    };
    shell(&project, "cd repo/board; echo words >README; echo 'int a;' >a.c");
    assert_eq!(base("board/README").expect_status(0).json()["images"][0]["change"], "new");
    assert_refused(base("board/a.c"), "the build of image `app` failed");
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
