//! The change in depth: in `diff`, against a baseline, and in the review comment.

use serde_json::Value;
use size_check_testkit::cli::{assert_has, assert_refused, codes, configure, image, program, run};
use size_check_testkit::{Project, Run, Section};

use crate::support::*;

/// With `old.elf` and `old.json` of `older`, and `fw.elf` of `newer`.
fn changed(older: Vec<Section>, newer: Vec<Section>) -> Project {
    let project = firmware(older, &[], "");
    run(&project, "--save-baseline old.json").expect_status(0);
    project.write("old.elf", project.read("fw.elf"));
    link(&project, "fw", newer, &[]);
    project
}

#[test]
fn growth_passes_at_the_byte_and_fails_one_past_it() {
    let project = changed(parser(200), parser(1000));
    for baseline in ["--baseline old.json", "--baseline old.elf"] {
        configure(&project, "stack.max-growth = 800");
        assert_eq!(
            image(&project, &format!("{baseline} --deny-warnings"), 0)["stack"]["delta"],
            800
        );
        configure(&project, "stack.max-growth = 799");
        let failed = image(&project, baseline, 1);
        assert_eq!(codes(&failed), ["error[over-growth]"]);
        assert_eq!(failed["findings"][0]["notes"][0], "frames that grew:\n+800 B  parse");
    }
    assert_eq!(codes(&image(&project, "", 0)), ["warning[not-checked]"]);
}

#[test]
fn diff_has_the_same_change_between_elfs_and_baselines() {
    let mut newer = vec![function("main", 16, &["parse"]), function("parse", 240, &["check"])];
    newer.push(function("check", 64, &[]));
    let project = changed(parser(200), newer);
    run(&project, "--save-baseline new.json").expect_status(0);
    for builds in ["old.elf", "old.json", "old.json new.json", "old.elf new.json -T link.ld"] {
        let image = image(&project, &format!("diff {builds}"), 0);
        assert_eq!([&image["stack"]["delta"], &root(&image, "Reset_Handler")["delta"]], [104, 104]);
        assert_eq!(names(&image["stack"]["grown_frames"]), ["check", "parse"]);
        let text = squeezed(&run(&project, &format!("diff {builds}")).stdout);
        assert_has(
            &text,
            &["main stack 328 B +104 B", "+64 B 64 B new check", "+40 B 240 B parse"],
        );
    }
}

#[test]
fn the_review_comment_shows_a_change_with_no_budget_and_is_silent_on_none() {
    let project = changed(parser(200), parser(1000));
    let comment =
        |baseline| run(&project, &format!("--baseline {baseline} --format markdown")).stdout;
    let text = comment("old.json");
    let (in_sight, _) = text.split_once("<details>").unwrap_or((&text, ""));
    assert_has(
        in_sight,
        &["| `main stack` | 1,024 B | +800 B |", "| +800 B | 1,000 B | `parse` |"],
    );
    assert!(!comment("fw.elf").contains("main stack"));
    assert!(!run(&project, "diff fw.elf").stdout.contains("main stack"));
}

#[test]
fn of_many_passing_boards_the_one_whose_stack_changed_most_is_shown() {
    let project = firmware(parser(200), &[], "");
    let boards =
        "[image.'{board}']\nmatrix.board = ['a', 'b', 'c', 'd', 'e']\nlinker-script = 'link.ld'";
    project.write("budgets.toml", format!("{boards}\nelf = 'fw.elf'"));
    run(&project, "--save-baseline old.json").expect_status(0);
    link(&project, "fw", parser(208), &[]);
    link(&project, "deep", parser(1000), &[]);
    project.write("budgets.toml", format!("{boards}\nelf = 'fw.elf'\n[image.d]\nelf = 'deep.elf'"));
    let text = run(&project, "--baseline old.json --format markdown").expect_status(0).stdout;
    assert_has(&text, &["The stack of `d`", "+800 B"]);
    assert_eq!(text.matches("The stack of").count(), 1);
}

#[test]
fn a_lost_bound_is_shown_and_has_no_delta() {
    let project = changed(parser(200), recursive("parse"));
    let stack = &image(&project, "diff old.json", 0)["stack"];
    assert_eq!([&stack["delta"], &stack["was_bounded"]], [&Value::Null, &true.into()]);
    assert_has(&squeezed(&run(&project, "diff old.json").stdout), &["≥ 128 B bound lost"]);
    configure(&project, "stack.max-growth = 8");
    assert_refused(run(&project, "--baseline old.json"), "no bound");
}

#[test]
fn growth_over_a_build_with_no_bound_passes_only_where_it_is_certain() {
    let project = changed(recursive("parse"), parser(200));
    configure(&project, "stack.max-growth = 96");
    run(&project, "--baseline old.json").expect_status(0);
    configure(&project, "stack.max-growth = 95");
    assert_refused(run(&project, "--baseline old.json"), "the older build has no bound");
}

#[test]
fn a_baseline_with_no_stack_opens_and_cannot_pass_max_growth() {
    let project = firmware(parser(200), &[], "");
    for older in ["1", "2"].map(|it| format!("tests/comparison/fixtures/baseline-format-{it}.json"))
    {
        project.write("old.json", std::fs::read(older).unwrap());
        configure(&project, "stack.max = '1K'");
        let stack = &image(&project, "--baseline old.json", 0)["stack"];
        assert_eq!([&stack["worst"], &stack["delta"]], [&depth_with(200).into(), &Value::Null]);
        configure(&project, "stack.max-growth = '1K'");
        assert_refused(run(&project, "--baseline old.json"), "the baseline holds no depth");
    }
}

#[test]
fn format_3_keeps_the_depths_and_the_frames() {
    let project = firmware(parser(200), &[], "stack.max-growth = 152");
    project.write("old.json", include_str!("../comparison/fixtures/baseline-format-3.json"));
    let image = image(&project, "--baseline old.json --deny-warnings", 0);
    assert_eq!([&image["stack"]["previous"], &root(&image, "Reset_Handler")["previous"]], [72, 72]);
    assert_eq!(names(&image["stack"]["grown_frames"]), ["parse"]);
}

#[test]
fn against_reads_the_base_with_its_own_annotations() {
    let project =
        firmware(recursive("walk"), &[], "stack = { max-growth = 200, recursion.walk = 2 }");
    let commit =
        "init -q -b main; git add -A; git -c user.name=t -c user.email=t@localhost commit -qm base";
    project.run("sh", &["-ec", &format!("git {commit}")]).expect_status(0);
    configure(&project, "stack = { max-growth = 200, recursion.walk = 4 }");
    let mut gate = project.command(program());
    let report =
        Run::of(gate.args(["--against", "main", "--format", "json"])).expect_status(1).json();
    assert_eq!(report["images"][0]["stack"]["delta"], 208);
}

#[test]
fn diff_leaves_out_only_a_large_image_s_stack_that_cannot_overflow_and_has_no_budget() {
    let large = |frame| [parser(frame), vec![Section::function("filler").nops(140_000)]].concat();
    let delta = |project: &Project| image(project, "diff old.elf", 0)["stack"]["delta"].clone();
    let project = changed(large(200), large(1000));
    assert_eq!(delta(&project), Value::Null);
    assert_has(
        &squeezed(&run(&project, "diff old.elf").stdout),
        &["the fixed frames together fit"],
    );
    configure(&project, "stack.max = 4096");
    assert_eq!(delta(&project), 800);
    configure(&project, "");
    link(&project, "fw", large(5000), &[]);
    assert_eq!(delta(&project), 4800);
}
