//! Where reports go, and what happens when they cannot.

use std::process::Stdio;

use size_check_testkit::{Run, Section};

use size_check_testkit::cli::*;

#[test]
fn a_green_report_never_survives_a_run_that_could_not_check() {
    let project = configured(&[], "");
    let reports = "--report out/report.json --report=out/REPORT.MD";
    for mistake in ["--config none.toml", "none.elf", "--no-such-option"] {
        run(&project, reports).expect_status(0);
        assert!(project.read_text("out/REPORT.MD").contains("size-check passed"));
        run(&project, &format!("{reports} {mistake}")).expect_status(2);
        assert!(project.read_text("out/report.json").contains(r#""status": "unchecked""#));
        assert!(project.read_text("out/REPORT.MD").contains("size-check not checked"));
    }
}

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let project = configured(&[], "map = 'fw.map'");
    project.write("memory.x", project.read("link.ld"));
    project.write("link.ld", "INCLUDE memory.x");
    project.write("budgets.json", project.read("budgets.toml"));
    run(&project, "--save-baseline base.json").expect_status(0);
    let inputs =
        ["fw.elf", "fw.map", "link.ld", "memory.x", "budgets.toml", "budgets.json", "base.json"];
    let before = inputs.map(|name| project.read(name));
    let saves = inputs[..6].iter().map(|name| format!("--save-baseline {name}"));
    let others = [
        "--report base.json",
        "--report base.json --no-such-option",
        "diff base.json --report out/../base.json",
        "--config budgets.json --report budgets.json",
        "--config budgets.json --save-baseline budgets.json",
        "--save-baseline new.json --report new.json",
        "--report new.json --report ./new.json",
    ];
    for arguments in saves.chain(others.map(String::from)) {
        run(&project, &arguments).expect_status(2);
        assert!(inputs.map(|name| project.read(name)) == before, "{arguments}");
        assert!(!project.path("new.json").exists(), "{arguments}");
    }
}

#[test]
fn an_elf_alone_says_that_its_budgets_were_not_applied() {
    let project = configured(&[], "regions.FLASH.max = 1");
    let alone = run(&project, "./fw.elf").expect_status(0).stdout;
    assert!(
        alone.contains("budgets.toml not applied") && alone.contains("`--image app`"),
        "{alone}"
    );
    run(&project, "./fw.elf --image app").expect_status(1);
    project.write("other.elf", project.read("fw.elf"));
    run(&project, "other.elf --deny-warnings").expect_status(0);
}

#[test]
fn a_report_that_cannot_be_written_fails_the_run() {
    let project = configured(&[], "");
    assert_refused(run(&project, "--report fw.elf/report.md"), "cannot write `fw.elf/report.md`");
    assert_refused(run(&project, "--report report.txt"), "end it in .md");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_leaves_the_old_file_whole() {
    let constants = (0..99).map(|number| Section::constant(&format!("table_{number}"), 4));
    let project = configured(&[object("a.c", constants)], "");
    for arguments in [&[][..], &["--help"]] {
        let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        let run = Run::of(project.command(program()).args(arguments).stdout(full));
        assert_refused(run, "cannot write to stdout");
    }

    const OLD: &str = r#"{"kind":"size-check baseline"}"#;
    project.write("saved/base.json", OLD);
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" --save-baseline saved/base.json";
    assert_refused(
        project.run("sh", &["-c", limited, program()]),
        "cannot write `saved/base.json`",
    );
    assert_eq!(project.read_text("saved/base.json"), OLD);
    assert_eq!(std::fs::read_dir(project.path("saved")).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_error_and_keeps_the_verdict() {
    let project = configured(&[], "max-bin = 1");
    for (arguments, status) in [(&[][..], 1), (&["top"], 0), (&["explain"], 0), (&["--help"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut gate = project.command(program());
        let run = Run::of(gate.args(arguments).stdout(Stdio::from(writer))).expect_status(status);
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let project = configured(&[], "max-bin = 1");
    let has_colour = |variables: &[&str]| {
        let mut gate = project.command(program());
        gate.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        Run::of(gate.envs(variables.iter().map(|name| (name, "1")))).stdout.contains('\u{1b}')
    };
    let variables = [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]];
    assert_eq!(variables.map(has_colour), [false, true, false]);
}

#[test]
fn every_table_fits_80_columns() {
    let keys = "regions.FLASH = { max = 100, max-growth = 1 }\ngroups.tables = { symbols = ['*'], max.RAM = 1 }";
    let project =
        configured(&[object("a.c", [Section::constant(&"long_".repeat(30), 200_000)])], keys);
    link(&project, "old", &[]);
    for command in ["--baseline old.elf", "sections", "regions", "top", "diff old.elf", "explain"] {
        let table = run(&project, command).stdout;
        assert!(
            table.lines().count() > 3 && table.lines().all(|line| line.chars().count() <= 80),
            "{table}"
        );
    }
}

#[test]
fn sections_says_that_other_segments_cost_nothing() {
    let table = run(&configured(&[], ""), "sections").expect_status(0).stdout;
    assert!(table.contains("RAM AT FLASH") && table.contains("GNU_STACK costs nothing"), "{table}");
}

#[test]
fn explain_prints_the_reference() {
    let project = configured(&[], "");
    assert!(
        run(&project, "explain Data-Init")
            .stdout
            .contains("Fix: write `_sidata = LOADADDR(.data);`")
    );
    assert_refused(run(&project, "explain data-int"), "did you mean `data-init`?");
}
