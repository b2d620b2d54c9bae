//! The chain that keeps a symbol, and what would go with it.

use serde_json::Value;
use size_check_testkit::{Linker, Project, SCRIPT, Section, Symbol, Target};

use crate::compiler::{CORTEX_M4, Compiler, PIE, SECTION_FLAGS, programs};
use crate::support::{
    ELF_ALONE, TARGETS, WITH_MAP, function, image, linked, list, program, returns, size_check, text,
};

const THUMB: Target = Target::CortexM;

/// Each step as `via name`.
fn chain(report: &Value) -> Vec<String> {
    let steps = list(report, "chain").iter();
    steps.map(|step| format!("{} {}", text(step, "via"), text(step, "name"))).collect()
}

fn why(project: &Project, symbol: &str, inputs: &[&str]) -> Value {
    image(project, &["why", symbol], inputs)
}

#[test]
fn each_step_is_a_call_an_address_or_a_guessed_pointer() {
    for target in TARGETS {
        let sections = [
            Section::function("main").load_address("driver").instructions(returns(target)),
            Section::new(".rodata.driver", "a")
                .aligned(8)
                .symbol(Symbol::object("driver"))
                .address("open"),
            function(target, "open", &["malloc"]),
            function(target, "malloc", &[]),
        ];
        for project in linked(&program(target, sections), SCRIPT, &[]) {
            let expected = [
                "root Reset_Handler",
                "call main",
                "address driver",
                "guessed-pointer open",
                "call malloc",
            ];
            for inputs in [WITH_MAP, ELF_ALONE] {
                assert_eq!(chain(&why(&project, "malloc", inputs)), expected);
            }
        }
    }
}

#[test]
fn the_chain_is_the_shortest_of_those_with_the_fewest_guesses() {
    let sections = [
        Section::function("main")
            .load_address("table")
            .call("long")
            .call("a")
            .instructions(returns(THUMB)),
        Section::new(".rodata.table", "a").symbol(Symbol::object("table")).address("goal"),
        function(THUMB, "long", &["longer"]),
        function(THUMB, "longer", &["b"]),
        function(THUMB, "a", &["b"]),
        function(THUMB, "b", &["goal"]),
        function(THUMB, "goal", &[]),
    ];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        assert_eq!(
            chain(&why(&project, "goal", ELF_ALONE))[1..],
            ["call main", "call a", "call b", "call goal"]
        );
    }
}

#[test]
fn what_goes_with_a_symbol_is_what_only_it_keeps() {
    let sized = |name, size| Section::function(name).nops(size).instructions(returns(THUMB));
    let sections = [
        function(THUMB, "main", &["printf", "shared"]),
        function(THUMB, "printf", &["own", "shared"]),
        sized("own", 98),
        sized("shared", 998),
        sized("dead", 8),
    ];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        let report = why(&project, "printf", WITH_MAP);
        assert_eq!([&report["size"], &report["retained"]], [10, 10 + 100]);
        let report = why(&project, "dead", WITH_MAP);
        assert!(chain(&report).is_empty() && report["retained"].is_null(), "{report:#}");
    }
}

/// Each as `via name`.
fn referrers(report: &Value) -> Vec<String> {
    let all = list(report, "referrers").iter();
    let mut all: Vec<_> =
        all.map(|it| format!("{} {}", text(it, "via"), text(it, "name"))).collect();
    all.sort();
    all
}

#[test]
fn every_referrer_is_listed_and_matches_keep_what_they_share() {
    let sections = [
        function(THUMB, "main", &["log_info", "task"]),
        Section::function("task")
            .load_address("table")
            .call("log_info")
            .instructions(returns(THUMB)),
        Section::new(".rodata.table", "a").symbol(Symbol::object("table")).address("log_error"),
        function(THUMB, "log_info", &["format"]),
        function(THUMB, "log_error", &["format", "log_info"]),
        Section::function("format").nops(998).instructions(returns(THUMB)),
        function(THUMB, "dead", &["log_info"]),
    ];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        let one = why(&project, "log_info", WITH_MAP);
        assert_eq!(referrers(&one), ["call log_error", "call main", "call task"]);
        assert_eq!([&one["retained"], &one["retained_together"]], [6, 6]);
        let both = why(&project, "log_*", WITH_MAP);
        assert_eq!(referrers(&both), ["call main", "call task", "guessed-pointer table"]);
        assert_eq!(both["retained_together"], 6 + 10 + 1000);
    }
}

#[test]
fn an_entry_point_that_runs_into_another_keeps_no_less_than_its_size() {
    let routine = Section::new(".text.add", "ax")
        .aligned(4)
        .symbol(Symbol::function("subtract").sized(634))
        .nops(4)
        .symbol(Symbol::function("add").sized(630))
        .nops(628)
        .instructions(returns(THUMB));
    let sections = [function(THUMB, "main", &["subtract", "add"]), routine];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        let report = why(&project, "subtract", WITH_MAP);
        assert_eq!([&report["size"], &report["retained"]], [634, 634]);
        let shown = size_check(&project, &["why", "subtract", "fw.elf"]).expect_status(0).stdout;
        assert!(shown.contains("Its last 630 B are also `add`"), "{shown}");
    }
}

#[test]
fn without_a_map_constants_with_no_symbol_are_not_taken_for_one() {
    // The linker drops these labels, as it does those of Rust's strings and virtual tables.
    let constant = |name: &str| {
        Section::new(&format!(".rodata.{name}"), "a")
            .aligned(4)
            .symbol(Symbol::object(name).local())
    };
    let sections = [
        Section::function("main").load_address(".Ltext").call("far").instructions(returns(THUMB)),
        function(THUMB, "far", &["print"]),
        Section::function("print").load_address(".Lvtable").instructions(returns(THUMB)),
        function(THUMB, "fmt", &[]),
        constant(".Ltext").bytes(b"overrun\0"),
        constant(".Lvtable").word(4).address("fmt"),
        constant(".Lother").bytes(b"nobody's"),
    ];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        project.objcopy(&["-N", ".Ltext", "-N", ".Lvtable", "-N", ".Lother", "fw.elf"]);
        let report = why(&project, "fmt", ELF_ALONE);
        assert_eq!(chain(&report)[1..4], ["call main", "call far", "call print"]);
        assert_eq!(referrers(&report), ["guessed-pointer print"]);
    }
}

#[test]
fn a_name_may_be_plain_demangled_or_a_pattern_and_a_near_miss_gets_a_suggestion() {
    let [fir, iir] = ["_ZN3dsp3firEPfi", "_ZN3dsp3iirEv"];
    let sections =
        [function(THUMB, "main", &[fir]), function(THUMB, fir, &[iir]), function(THUMB, iir, &[])];
    let project = &linked(&program(THUMB, sections), SCRIPT, &[])[0];
    for name in [fir, "dsp::fir", "dsp::fir(float*, int)", "dsp::*"] {
        assert_eq!(why(project, name, ELF_ALONE)["symbol"], "dsp::fir(float*, int)", "{name}");
    }
    let other = &why(project, "dsp::*", ELF_ALONE)["other_matches"][0];
    assert_eq!([&other["name"], &other["kept_by"]], ["dsp::iir()", "dsp::fir(float*, int)"]);

    for (typed, suggestion) in
        [("mian", "`main`"), ("FIR", "`dsp::fir(float*, int)`"), ("_estack", "only marks")]
    {
        let complaint = size_check(project, &["why", typed, "fw.elf"]).expect_status(2).stderr;
        assert!(complaint.contains(suggestion), "{complaint}");
    }
}

#[test]
fn steps_have_the_lines_that_the_dwarf_gives() {
    let elf =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/dead-code/cortex-m4/globals.elf");
    let report = why(&Project::new(Linker::Lld), "used_limit", &[elf]);
    let lines = |field| {
        list(&report, "chain")[2..].iter().map(|step| text(step, field)).collect::<Vec<_>>()
    };
    assert_eq!(lines("referenced_at"), ["dead-code/globals.c:11", "dead-code/globals.c:7"]);
    assert_eq!(lines("defined_at"), ["dead-code/globals.c:7", "dead-code/globals.c:4"]);
}

#[test]
fn of_several_images_those_that_lack_the_symbol_are_left_out() {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    for (elf, callees) in [("boot.elf", &[][..]), ("app.elf", &["radio"])] {
        let functions = callees.iter().map(|name| function(THUMB, name, &[]));
        project.link(
            &[&program(THUMB, functions.chain([function(THUMB, "main", callees)]))],
            &["-o", elf],
        );
    }
    let images = "[image.boot]\nelf = 'boot.elf'\n[image.app]\nelf = 'app.elf'";
    project.write("budgets.toml", format!("[defaults]\nlinker-script = 'link.ld'\n{images}"));
    assert_eq!(why(&project, "radio", &[])["name"], "app");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, libstdc++ for newlib, and g++"]
fn a_chain_leads_through_unwind_tables_and_to_imports() {
    for platform in [CORTEX_M4, PIE] {
        let project = Project::new(Linker::Gnu);
        let is_hosted = platform.flags() == PIE.flags();
        let sources = ["main.cpp", "drivers.c", "traps.c", "startup.c"]
            .into_iter()
            .take(4 - usize::from(is_hosted));
        let compile = |source| {
            platform.compile(&project, Compiler::Gcc, &programs().join(source), &SECTION_FLAGS)
        };
        let objects: Vec<_> = sources.map(compile).collect();
        let objects: Vec<_> = objects.iter().map(String::as_str).collect();
        platform.link(&project, Linker::Gnu, "fw", &objects).expect_status(0);
        let last = |symbol| chain(&why(&project, symbol, ELF_ALONE)).pop().unwrap_or_default();
        assert!(last("_ZTI8Brownout").ends_with("typeinfo for Brownout"));
        assert_eq!(
            last("__gxx_personality_v0").split(' ').next_back(),
            Some("__gxx_personality_v0")
        );
        assert_eq!(last("__cxa_throw"), "call __cxa_throw");
    }
}
