//! `max-unused`, and the chain in a `forbidden-symbol` finding.

use serde_json::Value;
use size_check_testkit::{Object, Project, SCRIPT, Section, Symbol, Target};

use crate::support::{TARGETS, function, linked, list, program, returns, size_check, text};

const THUMB: Target = Target::CortexM;

#[track_caller]
fn gate(project: &Project, keys: &str, status: i32) -> Value {
    project.write(
        "budgets.toml",
        format!("[image.fw]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n{keys}"),
    );
    size_check(project, &["--format", "json"]).expect_status(status).json()["images"][0].take()
}

fn finding<'a>(report: &'a Value, code: &str) -> &'a Value {
    let found = list(report, "findings").iter().find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {report:#}"))
}

#[test]
fn max_unused_passes_at_the_limit_and_fails_above_it() {
    for target in TARGETS {
        let sections = [
            function(target, "main", &[]),
            Section::constant("font", 1000),
            Section::constant("logo", 24),
        ];
        for project in linked(&program(target, sections), SCRIPT, &[]) {
            for map in ["", "map = 'fw.map'\n"] {
                gate(&project, &format!("{map}max-unused = '1K'"), 0);
                let report = gate(&project, &format!("{map}max-unused = 1023"), 1);
                let finding = finding(&report, "unused-code");
                assert!(
                    text(finding, "message").starts_with("1,024 B of code and data"),
                    "{finding}"
                );
                assert_eq!(finding["notes"][0], "largest: `font` (1,000 B), `logo` (24 B)");
            }
        }
    }
}

#[test]
fn stuck_code_counts_unless_it_is_the_toolchains() {
    let text = (Section::new(".text", "ax").symbol(Symbol::function("used")))
        .instructions(returns(THUMB))
        .symbol(Symbol::function("neighbour"))
        .instructions(returns(THUMB));
    let main = program(THUMB, [function(THUMB, "main", &["used"])]);
    for (file, status) in [("util.o", 1), ("crt0.o", 0)] {
        for project in Project::per_linker() {
            project.write("link.ld", SCRIPT);
            project.link(&[&main, &Object::new(THUMB).named(file).with(text.clone())], &[]);
            gate(&project, "map = 'fw.map'\nmax-unused = 0", status);
        }
    }
}

#[test]
fn what_the_toolchains_stuck_code_calls_does_not_count_beside_the_projects() {
    let stuck_with = |used: &str, callee: &str| {
        (Section::new(".text", "ax").symbol(Symbol::function(used)))
            .instructions(returns(THUMB))
            .symbol(Symbol::function(&format!("beside_{used}")))
            .call(callee)
            .instructions(returns(THUMB))
    };
    let helper = |name| Section::function(name).nops(100).instructions(returns(THUMB));
    let main = program(THUMB, [function(THUMB, "main", &["own", "prebuilt"])]);
    let own = Object::new(THUMB).named("util.o").with(stuck_with("own", "for_own"));
    let prebuilt = Object::new(THUMB).named("crt0.o").with(stuck_with("prebuilt", "for_prebuilt"));
    let prebuilt = prebuilt.with(helper("for_own")).with(helper("for_prebuilt"));
    for project in Project::per_linker() {
        project.write("link.ld", SCRIPT);
        project.link(&[&main, &own, &prebuilt], &[]);
        let report = gate(&project, "map = 'fw.map'\nmax-unused = 0", 1);
        let largest = &finding(&report, "unused-code")["notes"][0];
        assert_eq!(largest, "largest: `for_own` (102 B), `beside_own` (6 B)");
    }
}

#[test]
fn a_forbidden_symbol_comes_with_the_chain_that_pulled_it_in() {
    let sections = [
        function(THUMB, "main", &["log"]),
        function(THUMB, "log", &["malloc"]),
        function(THUMB, "malloc", &[]),
        function(THUMB, "free", &[]),
    ];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        let note = |symbol| {
            let report = gate(&project, &format!("forbid = ['{symbol}']"), 1);
            finding(&report, "forbidden-symbol")["notes"][0].clone()
        };
        assert_eq!(
            note("malloc"),
            "kept by `Reset_Handler` (entry point) → `main` → `log` → `malloc`"
        );
        assert!(note("free").to_string().contains("nothing reaches it"));
    }
}

#[test]
fn with_no_decoder_max_unused_cannot_pass_and_forbid_still_works() {
    let project = Project::new(size_check_testkit::Linker::Lld);
    project.write("link.ld", SCRIPT);
    project.link(&[&Object::startup(Target::RiscV32)], &[]);
    assert!(
        gate(&project, "max-unused = '1M'", 2)["problems"].to_string().contains("not supported")
    );
    let report = gate(&project, "forbid = ['table']", 1);
    assert!(text(finding(&report, "forbidden-symbol"), "help").contains("--trace-symbol=table"));
}
