//! `merge`.

use std::fs;

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project};

use crate::{BOARDS, boards, grown_boards, statuses};

const ALL: &str = "merge 9.json 1.json 2.json";

/// Checks each board as a job of its own would.
fn run_jobs(project: &Project, options: &str) {
    for board in [1, 2, 9] {
        run(project, &format!("--image app-{board} {options} --report {board}.json"));
    }
}

#[test]
fn the_merged_report_is_that_of_one_run_over_all_boards() {
    let project = grown_boards(
        "regions.FLASH = { max = '4K', warn = '1K', max-growth = '1K' }\n\
         groups.text = { symbols = ['font'], max.FLASH = '8K' }\n\
         artifacts = { path = 'link.ld', max = '4K' }\n\
         forbid = 'crc*'\nallow = { code = 'forbidden-symbol', reason = 'for now' }",
    );
    run_jobs(&project, "--baseline old.json");
    for format in ["table", "markdown", "github", "junit", "json", "codequality"] {
        let whole = run(&project, &format!("--baseline old.json --format {format}"));
        let merged = run(&project, &format!("{ALL} --format {format}")).expect_status(1);
        assert_eq!(merged.stdout, whole.stdout);
    }
    run(&project, &format!("{ALL} --report all.json --report all.html")).expect_status(1);
    assert_has(&project.read_text("all.html"), &["\"isMerged\":true", "crc_table"]);
    assert_eq!(run(&project, "merge all.json --format json").stdout, project.read_text("all.json"));
}

#[test]
fn the_stack_comes_through_with_its_budget() {
    let project = boards("stack.max = '{board}0'");
    for board in [1, 2, 9] {
        let elf = fs::read(in_repository("examples/cortex-m4/firmware.elf")).unwrap();
        project.write(&format!("{board}.elf"), elf);
    }
    project.write("link.ld", fs::read(in_repository("examples/cortex-m4/link.ld")).unwrap());
    run_jobs(&project, "");
    assert_eq!(
        run(&project, &format!("{ALL} --format json")).json()["images"][0]["stack"]["max"],
        10
    );
    for format in ["table", "json"] {
        let [whole, merged] = ["", ALL].map(|it| run(&project, &format!("{it} --format {format}")));
        assert_eq!(merged.stdout, whole.stdout);
    }
}

#[test]
fn an_image_in_no_report_is_unchecked_and_the_others_are_shown() {
    let project = boards("");
    run_jobs(&project, "");
    run(&project, ALL).expect_status(0);
    let partial = run(&project, "merge 2.json --format json").expect_status(2);
    assert_eq!(statuses(&partial.json()), ["app-1 unchecked", "app-2 passed", "app-9 unchecked"]);
    assert_eq!(partial.stderr.matches("no report has the images `app-1`, `app-9`").count(), 1);
    run(&project, "merge 2.json 9.json --image app-2").expect_status(0);

    fs::remove_file(project.path("budgets.toml")).unwrap();
    assert_refused(run(&project, ALL), "which images there must be");
}

#[test]
fn a_failure_is_never_lost() {
    let project = boards("regions.FLASH.warn = '4K'");
    run_jobs(&project, "");
    run(&project, &format!("{ALL} --deny-warnings")).expect_status(1);
    run_jobs(&project, "--deny-warnings");
    run(&project, ALL).expect_status(1);

    project.write("budgets.toml", BOARDS.replace("1, 2, 9", "1, 2"));
    assert_eq!(statuses(&run(&project, &format!("{ALL} --format json")).json())[2], "app-9 failed");

    run(&project, "--image app-1 --jobs 0 --report 1.json").expect_status(2);
    assert_refused(run(&project, ALL), "the run that wrote `1.json` says");
}

#[test]
fn a_report_from_before_a_budget_was_lowered_does_not_pass() {
    let project = boards("regions.FLASH.max = '20K'");
    run_jobs(&project, "");
    for budget in ["regions.flash.max = '4K'", "regions.FLASH.max = '1%'", "max-bin = '4K'"] {
        project.write("budgets.toml", format!("{BOARDS}{budget}"));
        assert_refused(run(&project, ALL), "`9.json` passes `app-9` by another budget");
    }
    project.write("budgets.toml", format!("{BOARDS}regions.FLASH.max = '10K'"));
    run(&project, ALL).expect_status(0);
}

#[test]
fn every_kind_of_budget_is_held_against_the_report_again() {
    let cases = [
        ("regions.FLASH.min-free = {}", "0", "'99%'", "FLASH"),
        ("regions.FLASH.max-growth = {}", "'64K'", "1", "the growth of FLASH"),
        ("groups.text = { symbols = ['font'], max.flash = {} }", "'64K'", "1", "the group `text`"),
        ("artifacts = { path = 'link.ld', max = {} }", "'64K'", "1", "`link.ld`"),
        ("stack.max = {}", "'4K'", "1", "the stack"),
    ];
    for (key, then, now, what) in cases {
        let project = grown_boards(&key.replace("{}", then));
        run_jobs(&project, "--baseline old.json");
        run(&project, ALL).expect_status(0);
        project.write("budgets.toml", format!("{BOARDS}{}", key.replace("{}", now)));
        assert_refused(run(&project, ALL), &format!("by another budget: {what} is over"));
    }
}

#[test]
fn two_reports_of_one_image_must_agree() {
    let project = boards("");
    run_jobs(&project, "");
    run(&project, "--report all.json").expect_status(0);
    let report = run(&project, &format!("{ALL} all.json --format json")).expect_status(0).json();
    assert_eq!(statuses(&report).len(), 3);

    project.write("2.elf", project.read("9.elf"));
    run_jobs(&project, "");
    assert_refused(run(&project, &format!("{ALL} all.json")), "differ on image `app-2`");
}

#[test]
fn what_is_no_report_of_the_gate_is_refused_by_name() {
    let project = grown_boards("regions.FLASH.max = '4K'");
    run_jobs(&project, "");
    let report = project.read_text("9.json");
    let of =
        |command: &str| run(&project, &format!("{command} --image app-9 --format json")).stdout;
    let unmarked = |command: &str| of(command).replace("\"judged\": false,", "");
    let cases = [
        (String::new(), "`9.json` is empty"),
        (report[..report.len() / 2].to_owned(), "`9.json` is damaged: EOF"),
        (report.replace("\"failed\"", "\"passed\""), "its contents mean `failed`"),
        (report.replace("over-budget", "over-the-moon"), "unknown code `over-the-moon`"),
        (report.replace("\"format\": 1", "\"format\": 2"), "has format 2"),
        (report.chars().flat_map(|it| [it, '\0']).collect(), "UTF-16"),
        (project.read_text("old.json"), "is not a report"),
        (of("diff old.json"), "another command"),
        (unmarked("top"), "another command"),
        (unmarked("sections"), "another command"),
        (unmarked("diff old.json"), "although FLASH is over"),
    ];
    for (text, words) in cases {
        project.write("9.json", text);
        assert_refused(run(&project, ALL), words);
    }
    project.write("9.json", format!("\u{feff}{}", report.replace('\n', "\r\n")));
    run(&project, ALL).expect_status(1);
    assert_refused(run(&project, &format!("{ALL} --report 1.json")), "would overwrite `1.json`");
}

#[test]
fn the_reports_of_earlier_releases_are_read_whole() {
    let project = Project::new(Linker::Lld);
    for name in ["budgets.toml", "first-release.json", "second-release.json"] {
        let fixtures = in_repository("crates/size-check/tests/boards/fixtures");
        project.write(name, fs::read(fixtures.join(name)).unwrap());
    }
    let merge = "merge first-release.json second-release.json";
    let table = run(&project, merge).expect_status(1).stdout;
    assert_has(&table, &["warning[near-budget]", "--> budgets.toml:7:", "FLASH is 8 B over"]);

    let merged = run(&project, &format!("{merge} --format json")).json();
    for (index, name) in ["first-release.json", "second-release.json"].into_iter().enumerate() {
        let old: serde_json::Value = serde_json::from_slice(&project.read(name)).unwrap();
        assert_kept(&old["images"][0], &merged["images"][index]);
    }
}

/// Every value of `old` is in `new`, which may have more fields.
fn assert_kept(old: &serde_json::Value, new: &serde_json::Value) {
    match old {
        serde_json::Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| assert_kept(value, &new[key]));
        }
        serde_json::Value::Array(items) => {
            assert_eq!(items.len(), list(new).len());
            items.iter().zip(list(new)).for_each(|(old, new)| assert_kept(old, new));
        }
        _ => assert_eq!(old, new),
    }
}
