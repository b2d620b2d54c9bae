//! Which verdict an unused symbol gets, and which references keep one from being unused.

use serde_json::json;
use size_check_testkit::{SCRIPT, Section, Symbol, Target};

use crate::support::{
    ELF_ALONE, TARGETS, WITH_MAP, function, linked, list, program, returns, text, unused, verdicts,
};

const THUMB: Target = Target::CortexM;

fn main_takes(target: Target, symbol: &str) -> Section {
    Section::function("main").load_address(symbol).instructions(returns(target))
}

#[test]
fn only_the_map_and_the_script_together_make_a_symbol_removable() {
    for target in TARGETS {
        let object =
            program(target, [function(target, "main", &[]), function(target, "dead", &[])]);
        for project in linked(&object, SCRIPT, &[]) {
            let cases: [(&[&str], _); 3] = [
                (ELF_ALONE, "give --map and -T"),
                (&["fw.elf", "-T", "link.ld"], "give --map"),
                (&["fw.elf", "--map", "fw.map"], "with -T"),
            ];
            for (inputs, settles) in cases {
                let report = unused(&project, inputs);
                assert_eq!(verdicts(&report), ["dead probable"]);
                assert!(text(&report["unused"][0], "reason").ends_with(settles), "{report:#}");
            }
            assert_eq!(verdicts(&unused(&project, WITH_MAP)), ["dead removable"]);
        }
    }
}

#[test]
fn what_shares_a_section_with_used_code_is_stuck_and_so_is_what_it_calls() {
    for target in TARGETS {
        let shared = (Section::new(".text", "ax"))
            .symbol(Symbol::function("main"))
            .instructions(returns(target))
            .symbol(Symbol::function("neighbour"))
            .call("helper")
            .instructions(returns(target));
        let object = program(target, [shared, function(target, "helper", &[])]);
        for project in linked(&object, SCRIPT, &[]) {
            let report = unused(&project, WITH_MAP);
            assert_eq!(verdicts(&report), ["helper stuck", "neighbour stuck"]);
            assert!(text(&report["unused"][0], "reason").contains("input section with `main`"));
            assert!(text(&report["unused"][1], "reason").starts_with("only stuck code"));
            assert_eq!(report["savings"], json!({ "FLASH": 0, "RAM": 0 }));
            if target == THUMB {
                // The missing mapping symbol tells as much as the map does.
                assert_eq!(verdicts(&unused(&project, ELF_ALONE)), verdicts(&report));
            }
        }
    }
}

#[test]
fn a_destructor_in_the_group_of_a_used_one_is_stuck() {
    let weak = |name: &str| {
        let section = Section::new(&format!(".text.{name}"), "ax");
        section.symbol(Symbol::function(name).weak()).instructions(returns(THUMB))
    };
    let sections =
        [function(THUMB, "main", &["_ZN3BoxD2Ev"]), weak("_ZN3BoxD2Ev"), weak("_ZN3BoxD0Ev")];
    for project in linked(&program(THUMB, sections), SCRIPT, &[]) {
        let report = unused(&project, WITH_MAP);
        assert_eq!(verdicts(&report), ["Box::~Box() stuck"]);
        assert_eq!(report["unused"][0]["symbol"], "_ZN3BoxD0Ev");
        assert_eq!(report["avoidable"], 0);
    }
}

#[test]
fn the_saving_is_what_the_linker_frees_in_each_region() {
    for target in TARGETS {
        let sections = [
            function(target, "main", &[]),
            Section::function("dead").load_address("table").nops(90).instructions(returns(target)),
            Section::constant("table", 300),
            Section::variable("settings", 24),
            Section::zeroed("state", 200),
        ];
        let object = program(target, sections);
        for project in linked(&object, SCRIPT, &[]) {
            let (report, whole) = (unused(&project, WITH_MAP), project.link(&[&object], &[]));
            let collected = project.link(&[&object], &["--gc-sections"]);
            for region in ["FLASH", "RAM"] {
                let predicted = report["savings"][region].as_u64().expect("it is a number");
                // The padding that ends a section is not the last function's alone.
                assert!(predicted.abs_diff(whole[region] - collected[region]) < 4, "{report:#}");
            }
            assert_eq!(list(&unused(&project, WITH_MAP), "unused").len(), 0);
        }
    }
}

#[test]
fn a_thumb_function_pointer_is_exactly_the_start_plus_one() {
    let sections = |word: u32| {
        let first = Section::new(".first", "ax").symbol(Symbol::function("target")).nops(8);
        let table = Section::new(".rodata.table", "a").symbol(Symbol::object("table")).word(word);
        [first.instructions(returns(THUMB)), table, main_takes(THUMB, "table")]
    };
    let script =
        SCRIPT.replace("  .text :", "  .first 0x08000100 : { *(.first) } >FLASH\n  .text :");
    for (word, is_used) in [(0x0800_0101, true), (0x0800_0100, false), (0x0800_0103, false)] {
        for project in linked(&program(THUMB, sections(word)), &script, &[]) {
            // The object shows that the word is a number.
            assert_eq!(verdicts(&unused(&project, WITH_MAP)), ["target removable"]);
            std::fs::remove_file(project.path("app.o")).expect("the link wrote it");
            assert_eq!(verdicts(&unused(&project, WITH_MAP)).is_empty(), is_used, "{word:#x}");
        }
    }
}

#[test]
fn a_pointer_to_the_end_of_an_object_keeps_it_from_being_removable() {
    for target in TARGETS {
        let sections = [
            Section::variable("buffer", 16).symbol(Symbol::label("buffer_limit")),
            Section::variable("next", 16),
            Section::variable("far", 16),
            main_takes(target, "buffer_limit"),
        ];
        for project in linked(&program(target, sections), SCRIPT, &[]) {
            assert_eq!(verdicts(&unused(&project, WITH_MAP)), ["buffer probable", "far removable"]);
        }
    }
}

#[test]
fn emitted_relocations_settle_what_an_address_means() {
    for target in TARGETS {
        let sections = [
            Section::variable("before", 16),
            Section::variable("used", 16),
            main_takes(target, "used"),
        ];
        let object = program(target, sections);
        for (flags, expected) in
            [(&[][..], "before probable"), (&["--emit-relocs"], "before removable")]
        {
            for project in linked(&object, SCRIPT, flags) {
                assert_eq!(verdicts(&unused(&project, WITH_MAP)), [expected]);
            }
        }
    }
}

#[test]
fn startup_code_does_not_use_the_variables_at_the_bounds_and_other_code_does() {
    for target in TARGETS {
        let bounds = ["_sidata", "_sdata", "_edata", "_sbss", "_ebss"];
        let reset =
            bounds.into_iter().fold(Section::function("Reset_Handler"), Section::load_address);
        let variables = [Section::variable("first", 4), Section::zeroed("second", 4)];
        let object =
            program(target, variables).without(".text.Reset_Handler").with(reset.call("task"));
        // These two are also the start and the end of `.data`.
        let task = Section::function("task").load_address("first").load_address("second");
        let cases: [(_, &[&str]); 2] = [
            (function(target, "task", &[]), &["first removable", "second removable"]),
            (task.instructions(returns(target)), &[]),
        ];
        for (task, expected) in cases {
            for project in linked(&object.clone().with(task), SCRIPT, &[]) {
                assert_eq!(verdicts(&unused(&project, WITH_MAP)), expected);
            }
        }
    }
}

#[test]
fn an_anchor_reaches_the_variables_behind_it() {
    // adds r0, r0, r1; ldr r0, [r0, #4]
    let main =
        Section::function("main").load_address("first").instructions(&[0x40, 0x18, 0x40, 0x68]);
    let block = ["first", "second", "third"]
        .into_iter()
        .fold(Section::new(".bss", "aw").nobits(), |block, name| {
            block.symbol(Symbol::object(name).local()).zeros(4)
        });
    let object = program(THUMB, [main.instructions(returns(THUMB)), block]);
    for project in linked(&object, SCRIPT, &[]) {
        assert_eq!(verdicts(&unused(&project, WITH_MAP)), ["third stuck"]);
        assert_eq!(verdicts(&unused(&project, ELF_ALONE)), ["third probable"]);
    }
}

#[test]
fn a_call_through_a_veneer_and_running_on_into_the_next_function_are_uses() {
    let two_entries = (Section::new(".data.ram", "awx"))
        .symbol(Symbol::function("subtract"))
        // negs r1, r1
        .instructions(&[0x49, 0x42])
        .symbol(Symbol::function("add"))
        .instructions(returns(THUMB));
    let object = program(THUMB, [function(THUMB, "main", &["subtract"]), two_entries]);
    for project in linked(&object, SCRIPT, &[]) {
        for inputs in [WITH_MAP, ELF_ALONE] {
            assert_eq!(verdicts(&unused(&project, inputs)), [""; 0]);
        }
    }
}
