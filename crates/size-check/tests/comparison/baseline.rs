//! Saved baselines, and the gate on growth.

use size_check_testkit::cli::*;
use size_check_testkit::{Project, SCRIPT, Section};

/// Saved by the first release. It must open in every later one, so it is never regenerated.
const FORMAT_1: &str = include_str!("fixtures/baseline-format-1.json");
const FORMAT_2: &str = include_str!("fixtures/baseline-format-2.json");
/// What the first release saved for `examples/cortex-m4`.
const EXAMPLE_IN_FORMAT_1: &str = include_str!("fixtures/cortex-m4-format-1.json");

/// With `base.json` and `old.elf` from before `crc` was added.
fn grown_by_1000(keys: &str) -> Project {
    let project = configured(&[], "");
    run(&project, "--save-baseline base.json").expect_status(0);
    link(&project, "old", &[]);
    link(&project, "fw", &[object("crc.c", [Section::constant("crc", 1000)])]);
    configure(&project, keys);
    project
}

#[test]
fn growth_passes_at_the_byte_and_fails_one_past_it() {
    let project = grown_by_1000("");
    for baseline in ["--baseline base.json", "--baseline old.elf"] {
        configure(&project, "regions.FLASH.max-growth = 1000");
        assert_eq!(region(&image(&project, baseline, 0), "FLASH")["delta"], 1000);
        configure(&project, "regions.FLASH.max-growth = 999");
        let failed = image(&project, baseline, 1);
        assert_eq!(codes(&failed), ["error[over-growth]"]);
        assert_eq!(failed["findings"][0]["notes"][0], "what grew:\n+1,000 B  crc");
        assert_eq!(failed["findings"][0]["location"]["line"], 4);
    }
}

#[test]
fn with_no_baseline_the_verdict_says_that_growth_is_not_checked() {
    let project = grown_by_1000("regions.FLASH.max-growth = 0");
    assert_eq!(codes(&image(&project, "", 0)), ["warning[not-checked]"]);
    for format in ["table", "markdown"] {
        let report = run(&project, &format!("--format {format}")).stdout;
        assert!(report.contains("passed: 1 image, 1 warning; growth not checked"), "{report}");
    }
}

#[test]
fn over_budget_lists_what_grew_or_else_what_is_largest() {
    let project = grown_by_1000("regions.FLASH.max = 1000");
    let note = |arguments| image(&project, arguments, 1)["findings"][0]["notes"][0].take();
    assert_eq!(note("--baseline base.json"), "what grew:\n+1,000 B  crc");
    assert!(note("").as_str().unwrap().starts_with("largest:\n1,000 B  crc\n  300 B  table\n"));
}

#[test]
fn a_renamed_region_or_image_is_still_held_to_its_growth() {
    let project = grown_by_1000("regions.ROM.max-growth = 999");
    project.write("link.ld", SCRIPT.replace("FLASH", "ROM").replace("RAM", "SRAM"));
    project.write("budgets.toml", project.read_text("budgets.toml").replace("app", "main"));
    let report = run(&project, "--baseline base.json --format json").expect_status(1).json();
    let (main, rom) = (&report["images"][0], region(&report["images"][0], "ROM"));
    assert_eq!([&main["previous_name"], &rom["previous_name"]], ["app", "FLASH"]);
    assert_eq!([&rom["delta"], &region(main, "SRAM")["delta"]], [1000, 0]);
    assert_eq!((list(&main["regions"]).len(), list(&report["gone"]).len()), (2, 0));
}

#[test]
fn a_new_region_is_welcome_but_what_moves_into_it_may_not_grow_unseen() {
    let project = grown_by_1000("regions.EXT.max-growth = 999");
    let script = SCRIPT.replacen("\n}\n", "\n  EXT (r) : ORIGIN = 0x08080000, LENGTH = 4K\n}\n", 1);
    let rodata = script.lines().find(|line| line.trim().starts_with(".rodata")).unwrap();
    let relink = |script: String| {
        project.write("link.ld", script);
        link(&project, "fw", &[object("crc.c", [Section::constant("crc", 1000)])]);
    };
    relink(script.replace(rodata, &format!(".assets : {{ *(.rodata.crc) }} >EXT\n{rodata}")));
    let app = image(&project, "--baseline base.json", 0);
    assert_eq!(region(&app, "EXT")["change"], "new");
    assert_adds_up(&app, "delta");
    relink(script.replace(rodata, &rodata.replace("FLASH", "EXT")));
    assert!(
        codes(&image(&project, "--baseline base.json", 1)).contains(&"error[over-growth]".into())
    );
}

#[test]
fn a_new_image_is_welcome_and_another_project_s_baseline_is_refused() {
    let project = grown_by_1000(
        "[image.new]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nregions.FLASH.max-growth = 0",
    );
    let new = image(&project, "--baseline base.json --deny-warnings --image new", 0);
    assert_eq!((&new["change"], codes(&new)), (&"new".into(), vec!["note[not-checked]".into()]));

    project.write("other.json", FORMAT_1.replace("\"app\"", "\"other\""));
    assert_refused(run(&project, "--baseline other.json"), "`other.json` has none of these images");
}

#[test]
fn a_failing_run_keeps_the_baseline_that_it_failed_against() {
    let project = grown_by_1000("regions.FLASH.max-growth = 999");
    for _ in 0..2 {
        run(&project, "--baseline base.json --save-baseline ./base.json").expect_status(1);
    }
    run(&project, "--save-baseline base.json").expect_status(0);
    run(&project, "--baseline base.json").expect_status(0);
}

#[test]
fn saving_some_images_keeps_the_file_s_others() {
    let project = configured(&[], "[image.boot]\nelf = 'fw.elf'\nlinker-script = 'link.ld'");
    run(&project, "--save-baseline base.json").expect_status(0);
    link(&project, "fw", &[object("crc.c", [Section::constant("crc", 1000)])]);
    run(&project, "--image boot --save-baseline base.json").expect_status(0);
    let deltas = ["app", "boot"].map(|name| {
        image(&project, &format!("--image {name} --baseline base.json"), 0)["bin_delta"].take()
    });
    assert_eq!(deltas, [1000, 0]);
    assert_refused(run(&project, "fw.elf --save-baseline base.json"), "it has several images");
}

#[test]
fn a_baseline_is_the_same_wherever_and_whenever_it_is_saved() {
    let [first, second] = [(); 2].map(|()| grown_by_1000("").read_text("base.json"));
    assert_eq!(first, second);
    assert!(first.contains("\n[\".rodata\",\"symbol\",\"table\",null,null,300]"), "{first}");
}

#[test]
fn a_baseline_is_read_before_it_is_saved_over_and_not_saved_from_an_unchecked_run() {
    let project = grown_by_1000("");
    let both = "--baseline base.json --save-baseline base.json";
    assert_eq!(image(&project, both, 0)["bin_delta"], 1000);
    assert_unchanged(&image(&project, both, 0));

    let saved = project.read("base.json");
    configure(&project, "[image.missing]\nelf = 'none.elf'\nlinker-script = []");
    assert_refused(run(&project, "--save-baseline base.json"), "`base.json` is not saved");
    assert_eq!(project.read("base.json"), saved);
}

#[test]
fn format_1_opens_whole() {
    let project = configured(&[], "");
    run(&project, "--save-baseline empty.json").expect_status(0);
    project.write("empty.json", project.read_text("empty.json").replace("\"app\"", "\"other\""));
    for text in [FORMAT_1.to_owned(), format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"))] {
        project.write("base.json", text);
        let [symbols, files, libraries] = ["symbol", "file", "library"]
            .map(|by| image(&project, &format!("diff empty.json base.json --by {by}"), 0));
        let expected = [
            ("core::fmt::write", 600),
            ("dsp::fir(float*, int)", 120),
            ("[gap between sections]", 70),
            ("[unnamed in .rodata]", 60),
            ("[merged strings]", 50),
            ("[unwind tables]", 40),
            ("[merged constants]", 30),
            ("count", 4),
            ("[padding]", 2),
        ];
        assert_eq!(rows(&symbols, "FLASH", "size"), expected);
        assert_eq!(rows(&symbols, "RAM", "size"), [("[reserved in .stack]", 1024), ("count", 4)]);
        assert_eq!(sizes(&files, "FLASH")["src/dsp.cpp"], 160);
        assert_eq!(sizes(&libraries, "FLASH")["libdsp.a"], 160);
        assert_eq!(symbols["bin_size"], 976);
    }
}

#[test]
fn a_baseline_that_cannot_be_used_stops_the_gate() {
    let project = grown_by_1000("");
    run(&project, "--report report.json").expect_status(0);
    let cases = [
        (String::new(), "is neither an ELF file nor a baseline"),
        (FORMAT_1[..FORMAT_1.len() / 2].to_owned(), "is not a usable baseline: EOF"),
        (FORMAT_1.replace("\"format\":1", "\"format\":4"), "has format 4"),
        (FORMAT_1.replace(",600]", ",601]"), "do not add up"),
        (FORMAT_1.replace("\"gap\"", "\"hole\""), "unknown kind `hole`"),
        (FORMAT_1.replace("\"boot\"", "\"app\""), "lists image `app` twice"),
        (FORMAT_1.replace("\"boot\"", "null").replace("\"app\"", "null"), "has no name"),
        (FORMAT_1.replace("\"name\":\"app\"", "\"naje\":\"app\""), "unknown field `naje`"),
        (
            FORMAT_1.replacen(
                "\"entries\":[",
                &format!("\"entries\":[{}", "0,".repeat(1_500_000)),
                1,
            ),
            "more entries than the limit",
        ),
        (project.read_text("report.json"), "is a JSON report"),
    ];
    for (text, cause) in cases {
        project.write("bad.json", text);
        assert_refused(run(&project, "--baseline bad.json"), cause);
    }
    assert_refused(run(&project, "--baseline none.json"), "cannot read `none.json`");

    project.write("link.ld", SCRIPT.replace("0x08000000", "0x08100000"));
    link(&project, "fw", &[]);
    assert_refused(run(&project, "--baseline old.elf"), "outside today's memory regions");
    configure(&project, "[image.twin]\nelf = 'fw.elf'\nlinker-script = 'link.ld'");
    assert_refused(run(&project, "--baseline old.elf"), "pick one with --image");
}

#[test]
fn format_2_keeps_whom_inlined_code_and_strings_count_for() {
    let project = configured(&[], "");
    project.write("base.json", FORMAT_2);
    project.write(
        "other.json",
        FORMAT_2.replace("\"app\"", "\"other\"").replace("main", "x").replace("dsp", "y"),
    );
    let by = |by| image(&project, &format!("diff other.json base.json --by {by}"), 0);
    let symbols = [("main", 140), ("[constants of main]", 50)];
    assert_eq!(rows(&by("symbol"), "FLASH", "size"), symbols);
    assert_eq!(rows(&by("file"), "FLASH", "size"), [("dsp/src/lib.rs", 170), ("src/main.rs", 20)]);
    assert_eq!(rows(&by("library"), "FLASH", "size"), [("dsp", 170), ("app", 20)]);
}

#[test]
fn saving_one_image_keeps_the_others_of_a_format_1_file_whole() {
    let project = configured(&[], "[image.boot]\nelf = 'fw.elf'\nlinker-script = 'link.ld'");
    project.write("base.json", FORMAT_1);
    run(&project, "--image boot --save-baseline base.json").expect_status(0);
    let read = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let (saved, mut expected) = (read(&project.read_text("base.json")), read(FORMAT_1));
    expected["images"][0]["has_charges"] = false.into();
    assert_eq!((&saved["format"], &saved["images"][0]), (&3.into(), &expected["images"][0]));
    assert_eq!(saved["images"][1]["has_charges"], true);
}

#[test]
fn a_build_is_unchanged_against_what_the_first_release_saved_of_it() {
    let project = configured(&[], "groups.main.files = ['main.c']");
    for (from, to) in [("firmware.elf", "fw.elf"), ("link.ld", "link.ld")] {
        project.write(to, std::fs::read(in_repository("examples/cortex-m4").join(from)).unwrap());
    }
    project.write("base.json", EXAMPLE_IN_FORMAT_1);
    for by in EVERY_KIND {
        assert_unchanged(&image(&project, &format!("diff base.json --by {by}"), 0));
    }
    let gate = image(&project, "--baseline base.json", 0);
    assert_eq!(gate["groups"][0]["delta"], 0);
}

#[test]
fn a_toolchain_s_long_path_in_format_1_is_no_change_in_a_group() {
    let memset = object("newlib/memset.c", [Section::constant("memset", 100)]);
    let project = configured(&[memset], "map = 'fw.map'\ngroups.libc.files = ['newlib/**']");
    run(&project, "--save-baseline base.json").expect_status(0);
    let saved = project.read_text("base.json").replace("\"has_charges\":true,", "");
    let saved = saved.replace("\"format\":3", "\"format\":1").replace("newlib/", "/job/7/newlib/");
    project.write("base.json", saved);
    let group = &image(&project, "--baseline base.json", 0)["groups"][0];
    assert_eq!([&group["used"], &group["delta"]], [100, 0]);
}
