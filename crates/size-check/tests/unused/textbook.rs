//! The three cases of `examples/dead-code/`, on both targets.

use std::path::Path;

use serde_json::{Value, json};
use size_check_testkit::{Linker, Project};

use crate::compiler::{CORTEX_M4, Compiler, NO_PIE, PIE, Platform, SECTION_FLAGS};
use crate::support::{list, size_check, text, unused, verdicts};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
const TARGETS: [(&str, &str); 2] = [("cortex-m4", "FLASH"), ("x86-64", "ROM")];
const SEVEN: [&str; 7] =
    ["average", "divide", "larger", "multiply", "remainder_of", "smaller", "subtract"];
const PAIR: [&str; 2] = ["read_unused_limit", "unused_limit"];

/// The reports with the script and the map, and from the ELF alone.
fn reports(target: &str, case: &str) -> [Value; 2] {
    let [elf, map] =
        ["elf", "map"].map(|kind| format!("{EXAMPLES}/dead-code/{target}/{case}.{kind}"));
    let script = format!("{EXAMPLES}/{target}/link.ld");
    let project = Project::new(Linker::Lld);
    [unused(&project, &[&elf, "-T", &script, "--map", &map]), unused(&project, &[&elf])]
}

fn each(names: &[&str], verdict: &str) -> Vec<String> {
    names.iter().map(|name| format!("{name} {verdict}")).collect()
}

#[test]
fn of_eight_functions_exactly_the_seven_that_main_does_not_call_are_unused() {
    for (target, flash) in TARGETS {
        let [with_map, alone] = reports(target, "functions");
        assert_eq!(verdicts(&with_map), each(&SEVEN, "removable"), "{target}");
        assert_eq!(verdicts(&alone), each(&SEVEN, "probable"), "{target}");

        let items = list(&with_map, "unused");
        let sizes: Vec<_> = items.iter().filter_map(|item| item["size"].as_u64()).collect();
        assert!(sizes.is_sorted_by(|a, b| a >= b), "{sizes:?}");
        assert_eq!(with_map["savings"], json!({ flash: sizes.iter().sum::<u64>(), "RAM": 0 }));
        assert!(items.iter().all(|item| text(item, "file").ends_with("functions.c")), "{items:?}");
    }
}

#[test]
fn a_global_that_only_an_unused_function_reads_goes_with_it() {
    for (target, _) in TARGETS {
        let [with_map, alone] = reports(target, "globals");
        assert_eq!(verdicts(&with_map), each(&PAIR, "removable"), "{target}");
        assert_eq!(verdicts(&alone), each(&PAIR, "probable"), "{target}");
        assert_eq!(with_map["savings"]["RAM"], 4);
    }
}

#[test]
fn an_undefined_symbol_that_only_unused_code_needs_is_explained_from_the_object() {
    for (target, _) in TARGETS {
        let object = format!("{EXAMPLES}/dead-code/{target}/undefined.o");
        let project = Project::new(Linker::Lld);
        let report = unused(&project, &[&object]);
        let expected =
            json!([{ "name": "send_report", "used_by": ["never_called"], "file": object }]);
        assert_eq!(report["undefined"], expected);
        assert!(verdicts(&report)[0].starts_with("never_called"));
        let table = size_check(&project, &["unused", &object]).expect_status(0).stdout;
        for words in ["`send_report` is undefined", "LDFLAGS += -Wl,--gc-sections"] {
            assert!(table.contains(words), "{table}");
        }
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, gcc and clang-19"]
fn the_cases_hold_however_they_are_compiled() {
    let source = |case: &str| Path::new(EXAMPLES).join(format!("dead-code/{case}.c"));
    for platform in [CORTEX_M4, PIE, NO_PIE] {
        for (compiler, level) in
            [(Compiler::Gcc, "-O0"), (Compiler::Gcc, "-O2"), (Compiler::Clang, "-Os")]
        {
            println!("{platform:?} {compiler:?} {level}");
            let project = Project::new(Linker::Lld);
            let is_hosted = matches!(platform, Platform::X86_64(_));
            let startup = Path::new(EXAMPLES).join("cortex-m4/startup.c");
            let startup = (!is_hosted).then(|| {
                platform.compile(&project, Compiler::Gcc, &startup, &["-Os", "-ffreestanding"])
            });
            let link = |case: &str, flags: &[&str], gc: &str| {
                let object = platform.compile(
                    &project,
                    compiler,
                    &source(case),
                    &[flags, &[level]].concat(),
                );
                let inputs: Vec<_> = startup
                    .as_deref()
                    .into_iter()
                    .chain([&*object, gc, "-Wl,--defsym=_estack=0x20001000"])
                    .collect();
                platform.link(&project, Linker::Gnu, "fw", &inputs)
            };
            let script: &[&str] = if is_hosted { &[] } else { &["-T", "link.ld"] };
            let found =
                || verdicts(&unused(&project, &[&["fw.elf", "--map", "fw.map"], script].concat()));
            for (case, names) in [("functions", &SEVEN[..]), ("globals", &PAIR)] {
                link(case, &SECTION_FLAGS, "-Wl,--no-gc-sections").expect_status(0);
                assert_eq!(found(), each(names, "removable"));
            }
            link("functions", &[], "-Wl,--no-gc-sections").expect_status(0);
            let names: Vec<_> =
                found().iter().filter_map(|v| Some(v.split_once(' ')?.0.to_owned())).collect();
            assert_eq!(names, SEVEN);

            link("undefined", &[], "-Wl,--no-gc-sections").expect_status(1);
            let report = unused(&project, &["undefined.c.o"]);
            assert_eq!(report["undefined"][0]["used_by"], json!(["never_called"]));
            link("undefined", &SECTION_FLAGS, "-Wl,--gc-sections").expect_status(0);
        }
    }
}
