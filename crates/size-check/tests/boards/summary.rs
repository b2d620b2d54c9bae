//! How a report on several images opens, and what it says only once.

use serde_json::json;
use size_check_testkit::Project;
use size_check_testkit::cli::*;

use crate::{BOARDS, grown_boards};

/// All three boards warn or fail; the one that warns most is `app-2`.
const TIGHT: &str = "regions.FLASH = { max = '4K', warn = '1K' }";

/// Ten images of three ELFs, of which `app-9` fails and the others warn.
fn ten_boards() -> Project {
    let project = grown_boards("");
    let more = "[image.'more-{n}']\nmatrix.n = [1, 2, 3, 4, 5, 6, 7]\nelf = '1.elf'\n";
    let defaults = format!("[defaults]\nlinker-script = 'link.ld'\n{TIGHT}\n");
    project.write("budgets.toml", format!("{defaults}{BOARDS}{more}"));
    project
}

fn shown(project: &Project, format: &str) -> String {
    run(project, &format!("--baseline old.json --format {format}")).expect_status(1).stdout
}

#[test]
fn every_format_has_the_worst_image_first() {
    let project = grown_boards(TIGHT);
    for format in ["table", "markdown", "github", "junit", "json", "html", "codequality"] {
        let report = shown(&project, format);
        let places = ["app-9", "app-2", "app-1"].map(|name| report.find(name).unwrap());
        assert!(places.is_sorted(), "{report}");
    }
    let opening = "\
Image  Status      Flash  Change    RAM  Change  Tightest
app-9  failed   10,028 B  +600 B  224 B     0 B  FLASH     244%
app-2  warning   3,028 B  +600 B  224 B     0 B  FLASH      73%
app-1  warning   2,028 B  +600 B  224 B     0 B  FLASH      49%

Causes
+600 B flash in all 3 images
  `crc_table`
";
    let table = shown(&project, "table");
    let without_left =
        table.lines().map(|line| line.get(..63).unwrap_or(line).trim_end().to_owned() + "\n");
    assert!(without_left.collect::<String>().starts_with(opening), "{table}");
    assert_has(&table, &["244%  over by 5,932 B\n"]);
}

#[test]
fn a_shared_warning_comes_once_with_its_images_and_json_keeps_each() {
    let project = grown_boards(TIGHT);
    for format in ["table", "markdown"] {
        let report = shown(&project, format);
        assert_eq!(report.matches("warning[near-budget]").count(), 1, "{report}");
        assert_has(&report, &["In `app-2` and `app-1`"]);
    }
    let log = shown(&project, "github");
    assert_eq!(log.matches("::warning title=size-check%3A app-2%2C app-1%3A").count(), 1, "{log}");
    assert_eq!(log.matches("::warning").count(), 1);

    let report = run(&project, "--baseline old.json --format json").json();
    assert_eq!(codes(&report["images"][0]), ["warning[near-budget]"]);
    assert_eq!(report["summary"]["findings"][1]["images"], json!(["app-2", "app-1"]));
    assert_eq!(report["summary"]["causes"][0]["images"], json!(["app-9", "app-2", "app-1"]));
}

#[test]
fn a_shared_error_gives_the_figures_of_each_image_that_it_fails() {
    let project = grown_boards("regions.FLASH.max = 2000");
    for format in ["table", "markdown"] {
        let report = shown(&project, format);
        assert_eq!(report.matches("error[over-budget]").count(), 1, "{report}");
        assert_has(&report, &["is 8,028 B over", "is 1,028 B over", "is 28 B over"]);
    }
}

#[test]
fn ten_boards_take_one_screen() {
    let project = ten_boards();
    let table = shown(&project, "table");
    assert!(table.lines().count() < 75, "{table}");
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");

    let mut depth = 0;
    let comment = shown(&project, "markdown");
    let visible = comment.lines().filter(|line| {
        let is_visible = depth == 0 && !line.is_empty();
        depth += line.matches("<details>").count();
        depth -= line.matches("</details>").count();
        is_visible
    });
    assert!(visible.count() <= 21 && depth == 0, "{comment}");
    assert_eq!(comment.matches("**+600 B** flash in `app-9`, `app-2` and `app-1`").count(), 1);
}

#[test]
fn an_image_without_tables_keeps_its_findings_and_what_was_allowed() {
    let project = ten_boards();
    let own = "[image.more-7]\nforbid = 'font'\nallow.code = 'near-budget'\n\
               levels.forbidden-symbol = 'warning'";
    project.write("budgets.toml", project.read_text("budgets.toml") + own);
    for format in ["table", "markdown"] {
        assert_has(
            &shown(&project, format),
            &["warning[forbidden-symbol]", "allowed[near-budget]"],
        );
    }
}

#[test]
fn gitlab_gets_a_warning_as_a_skipped_case_and_as_an_issue_that_keeps_its_fingerprint() {
    let project = grown_boards(TIGHT);
    run(&project, "--report size.xml --report size.codequality.json").expect_status(1);
    let xml = project.read_text("size.xml");
    assert_eq!(xml.matches("<skipped message=\"FLASH uses 3,028 B").count(), 1, "{xml}");

    let issues: serde_json::Value =
        serde_json::from_slice(&project.read("size.codequality.json")).unwrap();
    assert_eq!([&issues[0]["severity"], &issues[1]["severity"]], ["critical", "minor"]);
    assert_eq!(issues[1]["location"], json!({ "path": "budgets.toml", "lines": { "begin": 5 } }));
    let fingerprint = |warn: &str| {
        project.write("budgets.toml", format!("{BOARDS}{}", TIGHT.replace("1K", warn)));
        run(&project, "--format codequality").json()[1]["fingerprint"].take()
    };
    assert_eq!(fingerprint("1100"), issues[1]["fingerprint"]);
    assert_ne!(fingerprint("2500"), issues[1]["fingerprint"]);
}
