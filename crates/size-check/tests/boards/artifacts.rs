//! Budgets for the files that a build makes beside the ELF.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;
use size_check_testkit::Project;
use size_check_testkit::cli::*;

const SIGNED: &str = "artifacts = [{ path = 'fw.signed', max = '2K' }]";

fn backdate(project: &Project, file: &str) {
    let file = File::options().write(true).open(project.path(file)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
}

#[test]
fn a_file_may_have_exactly_its_budget() {
    let project = configured(&[], SIGNED);
    project.write("fw.signed", [0; 2048]);
    let figures =
        json!([{ "path": "fw.signed", "size": 2048, "max": 2048, "left": 0, "over": null }]);
    assert_eq!(image(&project, "", 0)["artifacts"], figures);

    project.write("fw.signed", [0; 2049]);
    assert_eq!(codes(&image(&project, "", 1)), ["error[over-budget]"]);
    for format in ["table", "markdown", "junit", "html"] {
        let shown = run(&project, &format!("--format {format}")).stdout;
        assert_has(&shown, &["`fw.signed` is 1 B over", "1,621 B more than the flat binary"]);
    }
}

#[test]
fn what_cannot_be_measured_never_passes() {
    let project = configured(&[], SIGNED);
    assert_refused(run(&project, ""), "cannot read `fw.signed`");
    project.write("fw.signed", "");
    assert_refused(run(&project, ""), "is empty");
    project.write("fw.signed", "old");
    backdate(&project, "fw.signed");
    assert_refused(run(&project, ""), "left from an earlier build");
    run(&project, "top").expect_status(0);

    project.write("folder/file", "x");
    configure(&project, &SIGNED.replace("fw.signed", "folder"));
    assert_refused(run(&project, ""), "not a regular file");
    configure(&project, "artifacts = ['fw.signed']");
    assert_refused(run(&project, ""), "needs `path` and `max`");
}

#[test]
fn a_file_with_another_name_may_be_older_than_the_elf_and_is_never_overwritten() {
    let project = configured(&[], "artifacts = { path = 'assets.json', max = 5000 }");
    project.write("assets.json", "{}");
    backdate(&project, "assets.json");
    assert_refused(run(&project, "--report assets.json"), "which is an artifact");
    run(&project, "--ratchet --margin 8").expect_status(0);
    assert_has(&project.read_text("budgets.toml"), &["max = 10 }"]);
}

#[test]
#[cfg(unix)]
fn boards_that_share_its_path_each_get_their_own_size() {
    let project = crate::boards(
        "build = ['sh', '-c', 'head -c {board}000 9.elf >out.uf2']\n\
         artifacts = [{ path = 'out.uf2', max = '4K' }]",
    );
    let report = run(&project, "--jobs 3 --format json").expect_status(1).json();
    let sizes = list(&report["images"]).iter().map(|it| &it["artifacts"][0]["size"]);
    assert_eq!(sizes.collect::<Vec<_>>(), [1000, 2000, 9000]);
}
