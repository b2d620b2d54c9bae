//! `--jobs`.
#![cfg(unix)]

use size_check_testkit::cli::*;

use crate::{BOARDS, boards};

/// It succeeds only while all three builds run.
const MEETING: &str = "touch $1.started; echo ready
for _ in $(seq 600); do [ $(ls *.started | wc -l) = 3 ] && exit; sleep 0.1; done; exit 1";

/// It fails if another build runs.
const ALONE: &str = "mkdir busy && sleep 0.1 && cp $1.elf out.elf && rmdir busy";

#[test]
fn images_with_their_own_outputs_are_built_at_once_and_reported_in_order() {
    let project = boards("build = ['sh', 'build.sh', '{board}']");
    project.write("build.sh", MEETING);
    let parallel = run(&project, "--jobs 3 --format json").expect_status(0);
    assert_has(&parallel.stderr, &["[app-1] ready\n", "[app-9] ready\n"]);
    assert_eq!(parallel.stdout, run(&project, "--no-build --format json").stdout);
    assert_refused(run(&project, "--jobs 0"), "--jobs");
}

#[test]
fn builds_that_share_an_output_a_command_or_a_build_folder_take_turns() {
    let project = boards("");
    project.write("build.sh", ALONE);
    let own = "build = ['sh', 'build.sh', '{board}']";
    project.write("budgets.toml", BOARDS.replace("{board}.elf", "./out.elf") + own);
    let report = run(&project, "-j3 --format json").expect_status(0).json();
    let used = list(&report["images"]).iter().map(|it| &region(it, "FLASH")["used"]);
    assert_eq!(used.collect::<Vec<_>>(), [1428, 2428, 9428]);

    project.write("budgets.toml", format!("{BOARDS}build = ['sh', 'build.sh', '1']"));
    run(&project, "-j3").expect_status(0);
    project.write("build.ninja", "");
    project.write("budgets.toml", format!("{BOARDS}{own}"));
    run(&project, "-j3").expect_status(0);
}

#[test]
fn an_image_with_no_build_waits_for_those_ahead_of_it() {
    let project = boards(
        "build = ['sh', '-c', 'sleep 0.{board}; cp {board}.elf copy-{board}.elf']\n\
         [image.copy]\nelf = 'copy-2.elf'\nlinker-script = 'link.ld'",
    );
    run(&project, "-j4").expect_status(0);
}

#[test]
fn a_build_folder_that_does_not_exist_yet_is_shared_too() {
    use std::os::unix::fs::symlink;

    let project = boards("");
    project.write("build.sh", ALONE);
    for (tool, folder) in [("cmake", "'--build', 'out'"), ("cmake", "'-Bout'"), ("ninja", "'-v'")] {
        symlink("/bin/sh", project.path(tool)).ok();
        let tool = project.path(tool);
        let build = format!("build = ['{}', 'build.sh', '{{board}}', {folder}]", tool.display());
        project.write("budgets.toml", format!("{BOARDS}{build}"));
        run(&project, "-j3").expect_status(0);
    }
}
