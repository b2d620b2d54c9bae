//! Which of the three flags is missing, and where.

use serde_json::{Value, json};
use size_check_testkit::{Linker, Project, SCRIPT, Section, Symbol, Target};

use crate::compiler::{CORTEX_M4, Compiler, SECTION_FLAGS, programs};
use crate::support::{
    WITH_MAP, function, linked, list, program, returns, size_check, text, unused,
};

const THUMB: Target = Target::CortexM;

fn statuses(report: &Value) -> [&str; 3] {
    ["function_sections", "data_sections", "gc_sections"].map(|flag| text(&report["flags"], flag))
}

#[test]
fn the_map_and_the_object_each_name_the_file_whose_text_holds_several_functions() {
    let add =
        |text: Section, name| text.symbol(Symbol::function(name)).instructions(returns(THUMB));
    let shared = ["main", "dead"].into_iter().fold(Section::new(".text", "ax"), add);
    let object = program(THUMB, [shared, Section::variable("settings", 4)]);
    for project in linked(&object, SCRIPT, &[]) {
        for (inputs, evidence) in [(WITH_MAP, "map"), (&["app.o"], "object")] {
            let report = unused(&project, inputs);
            let expected = json!([{
                "file": "app.o",
                "missing": ["-ffunction-sections"],
                "evidence": evidence,
                "stuck": 2,
                "prebuilt": false,
            }]);
            assert_eq!(report["flags"]["files"], expected);
            let expected = json!({
                "make": [
                    "CFLAGS += -ffunction-sections",
                    "CXXFLAGS += -ffunction-sections",
                    "LDFLAGS += -Wl,--gc-sections",
                ],
                "cmake": [
                    "add_compile_options(-ffunction-sections)",
                    "add_link_options(-Wl,--gc-sections)",
                ],
            });
            assert_eq!(report["lines_to_add"], expected);
        }
    }
}

#[test]
fn an_empty_text_section_shows_whether_the_linker_collected() {
    let comment = Section::new(".comment", "").bytes(b"GCC: 12\0");
    let object =
        program(THUMB, [Section::new(".text", "ax"), comment, function(THUMB, "main", &[])]);
    for (flag, expected) in [("--no-gc-sections", "missing"), ("--gc-sections", "present")] {
        for project in linked(&object, SCRIPT, &[flag]) {
            let report = unused(&project, WITH_MAP);
            assert_eq!(statuses(&report), ["present", "unknown", expected]);
            assert_eq!(report["lines_to_add"].is_null(), expected == "present");
        }
    }
}

#[test]
fn what_a_collecting_linker_kept_for_its_command_line_is_not_removable() {
    let comment = Section::new(".comment", "").bytes(b"GCC: 12\0");
    let functions = ["main", "forced"].map(|name| function(THUMB, name, &[]));
    let object = program(THUMB, functions).with(Section::new(".text", "ax")).with(comment);
    for project in linked(&object, SCRIPT, &["--gc-sections", "--undefined=forced"]) {
        let report = unused(&project, WITH_MAP);
        assert_eq!(report["unused"][0]["verdict"], "probable");
        assert_eq!((&report["savings"]["FLASH"], &report["avoidable"]), (&json!(0), &json!(0)));
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn dwarf_names_the_file_that_lacks_a_flag_and_the_printed_flags_cure_it() {
    let project = Project::new(Linker::Gnu);
    let build = |drivers_flags: &[&str], gc: &str| {
        let objects = ["main.c", "traps.c", "startup.c", "drivers.c"].map(|source| {
            let flags = if source == "drivers.c" { drivers_flags } else { &SECTION_FLAGS };
            CORTEX_M4.compile(
                &project,
                Compiler::Gcc,
                &programs().join(source),
                &[flags, &["-Os", "-g"]].concat(),
            )
        });
        let inputs: Vec<_> = objects.iter().map(String::as_str).chain([gc]).collect();
        CORTEX_M4.link(&project, Linker::Gnu, "fw", &inputs).expect_status(0);
    };
    build(&["-fdata-sections"], "-Wl,--gc-sections");
    let report = unused(&project, &["fw.elf"]);
    assert_eq!(statuses(&report), ["missing", "present", "present"]);
    let own: Vec<_> =
        list(&report["flags"], "files").iter().filter(|f| f["prebuilt"] == false).collect();
    assert!(matches!(own[..], [only] if text(only, "file").ends_with("drivers.c")), "{own:?}");
    assert_eq!(own[0]["evidence"], "dwarf");
    let table = size_check(&project, &["unused", "fw.elf"]).stdout;
    assert!(
        table.contains("CFLAGS += -ffunction-sections\n") && !table.contains("LDFLAGS"),
        "{table}"
    );

    build(&SECTION_FLAGS, "-Wl,--gc-sections");
    for inputs in [WITH_MAP, &["fw.elf"]] {
        let report = unused(&project, inputs);
        assert_eq!(statuses(&report), ["present"; 3]);
        assert_eq!(report["avoidable"], 0, "{report:#}");
    }
}
