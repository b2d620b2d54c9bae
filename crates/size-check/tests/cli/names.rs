//! Users' text controls no terminal and no CI runner, in any format or on stderr.

use size_check_testkit::cli::*;
use size_check_testkit::{Run, Section};

const NAME: &str = "::x\u{9b}2J\u{7f}\u{202e}\u{200f}##[a]##vso[b]##teamcity[c]";
const FORMATS: [&str; 7] = ["table", "markdown", "github", "junit", "json", "codequality", "html"];

#[track_caller]
fn assert_inert(run: Run) {
    let log = run.stdout + &run.stderr;
    assert!(log.contains("teamcity"), "the name is not in\n{log}");
    // The page's own style sheet has lines such as `::selection`.
    let log = log.split_once("</style>").map_or(&*log, |(_, rest)| rest);
    for line in log.split('\n') {
        let active = ["\u{9b}", "\u{7f}", "\u{202e}", "\u{200f}", "##[", "##vso[", "##teamcity["];
        assert!(!active.iter().any(|text| line.contains(text)), "{line:?}");
        let is_ours = ["::error title=", "::warning title="].iter().any(|it| line.starts_with(it));
        assert!(is_ours || !line.trim_start().starts_with("::"), "{line:?}");
    }
}

#[test]
fn a_symbol_or_a_section_stays_text_and_whole_in_json() {
    let sections = [Section::constant(NAME, 2000), Section::new(NAME, "a").fill(8, 1)];
    let project = configured(&[object("a.c", sections)], "regions.FLASH.max = 100");
    for format in FORMATS {
        assert_inert(run(&project, &format!("--format {format}")));
    }
    for command in ["top", "sections", "unused"] {
        assert_inert(run(&project, command));
        assert_inert(run(&project, &format!("{command} --format markdown")));
    }
    assert_eq!(sizes(&image(&project, "top", 0), "FLASH")[NAME], 2000);
}

#[test]
fn an_excerpt_stays_text_and_keeps_its_column() {
    let name = NAME.replace('\u{7f}', "");
    let project = configured(&[], &format!("env = {{ a = '{name}', b = [] }}"));
    for format in FORMATS {
        assert_inert(run(&project, &format!("--format {format}")).expect_status(2));
    }
    let column = name.chars().count() + "env = { a = '', b = [".len();
    assert_refused(run(&project, ""), &format!("budgets.toml:4:{column}\n"));

    project.write("link.ld", format!("/* {NAME} */ MEMORY {{ ? }}"));
    assert_inert(run(&project, "fw.elf -T link.ld").expect_status(2));
}

#[test]
fn an_argument_stays_text() {
    let project = configured(&[], "");
    for arguments in [format!("--{NAME}"), format!("{NAME}.elf"), format!("explain {NAME}")] {
        assert_inert(run(&project, &arguments).expect_status(2));
    }
}
