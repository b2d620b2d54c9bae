//! `unused` on objects and static libraries.

use serde_json::json;
use size_check_testkit::{Linker, Object, Project, Section, Symbol, Target};

use crate::compiler::{CORTEX_M4, Compiler, PIE, programs};
use crate::support::{TARGETS, function, list, returns, text, unused, verdicts};

/// A static library in the common format, with no index.
fn archive(members: &[(&str, Object)]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, object) in members {
        let object = object.to_bytes();
        bytes.extend(format!("{:<48}{:<10}`\n", format!("{name}/"), object.len()).bytes());
        bytes.extend(object);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

#[test]
fn a_library_gives_only_the_members_that_the_objects_need() {
    for target in TARGETS {
        let object = |functions: &[(&str, &[&str])]| {
            let sections = functions.iter().map(|(name, callees)| function(target, name, callees));
            sections.fold(Object::new(target), Object::with)
        };
        let project = Project::new(Linker::Lld);
        project.write("main.o", object(&[("main", &["send", "printf"])]).to_bytes());
        let uart = object(&[("send", &[]), ("receive", &["printf", "wait"])]);
        project.write(
            "libboard.a",
            archive(&[("uart.o", uart), ("spi.o", object(&[("transfer", &[])]))]),
        );

        let report = unused(&project, &["libboard.a", "main.o"]);
        assert_eq!(verdicts(&report), ["receive probable"]);
        // `printf` is undefined too, but `main` needs it.
        let expected =
            json!([{ "name": "wait", "used_by": ["receive"], "file": "libboard.a(uart.o)" }]);
        assert_eq!(report["undefined"], expected);
        // With no entry point, a program may use any of its functions.
        assert_eq!(verdicts(&unused(&project, &["libboard.a"])), [""; 0]);
    }
}

#[test]
fn a_call_that_the_assembler_resolved_is_followed() {
    // Each calls the function that follows its own return.
    let calls: [(_, &[u8]); 2] =
        [(Target::CortexM, &[0x00, 0xf0, 0x01, 0xf8]), (Target::X86_64, &[0xe8, 1, 0, 0, 0])];
    for (target, call) in calls {
        let text = (Section::new(".text", "ax").symbol(Symbol::function("main")))
            .instructions(&[call, returns(target)].concat())
            .symbol(Symbol::function("helper").local())
            .call("needed")
            .symbol(Symbol::function("dead"))
            .call("unneeded");
        let project = Project::new(Linker::Lld);
        project.write("main.o", Object::new(target).with(text).to_bytes());
        let report = unused(&project, &["main.o"]);
        assert_eq!(verdicts(&report), ["dead stuck"]);
        assert_eq!(list(&report, "undefined").len(), 1);
        assert_eq!(report["undefined"][0]["name"], "unneeded");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, gcc and clang-19"]
fn compiled_objects_with_no_section_flags_show_the_same_unused_functions() {
    let expected = "ascending describe dew_point format_time median parse_setting \
                    spi_open spi_write step_motor";
    for platform in [CORTEX_M4, PIE] {
        for compiler in [Compiler::Gcc, Compiler::Clang] {
            let project = Project::new(Linker::Lld);
            let compile =
                |source| platform.compile(&project, compiler, &programs().join(source), &["-O0"]);
            let objects = ["main.c", "drivers.c", "traps.c"].map(compile);
            let report = unused(&project, &objects.each_ref().map(String::as_str));
            let functions =
                list(&report, "unused").iter().filter(|item| item["kind"] == "function");
            let mut names: Vec<_> = functions.map(|item| text(item, "name")).collect();
            names.sort_unstable();
            // On Arm, a section anchor may lead from the used driver's table to the other's.
            let is_expected = |name: &&str| expected.split(' ').any(|known| known == *name);
            let missing = expected
                .split(' ')
                .filter(|name| !names.contains(name) && !name.starts_with("spi_"));
            assert!(
                names.iter().all(is_expected) && missing.count() == 0,
                "{compiler:?}: {names:?}"
            );
        }
    }
}

#[test]
fn the_symbol_that_an_item_is_stuck_to_is_the_same_on_every_run() {
    let exported = (0..20).map(|index| Symbol::function(&format!("f{index}")));
    let symbols = exported.chain([Symbol::function("dead").local()]);
    let text = symbols.fold(Section::new(".text", "ax"), |text, symbol| {
        text.symbol(symbol).instructions(returns(Target::CortexM))
    });
    let project = Project::new(Linker::Lld);
    project.write("lib.o", Object::new(Target::CortexM).with(text).to_bytes());
    let first = unused(&project, &["lib.o"]);
    assert_eq!(list(&first, "unused")[0]["reason_code"], "shares-section");
    for _ in 0..4 {
        assert_eq!(unused(&project, &["lib.o"]), first);
    }
}
