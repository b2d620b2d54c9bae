//! Corners of the DWARF that GCC and Clang write.

use size_check_elf::Elf;
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project};

const SCRIPT: &str = "ENTRY(start) MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 1M }
    SECTIONS { .text : { *(.text.start) *(.text*) } >FLASH /DISCARD/ : { *(.ARM.exidx*) } }";

/// Compiles `source` with `compiler`, and links it as `fw.elf`.
fn build(project: &Project, compiler: &str, source: &str) {
    project.write("link.ld", SCRIPT);
    let link = "ld.lld-19 a.o -T link.ld --gc-sections -o fw.elf";
    for command in [&format!("{compiler} -mcpu=cortex-m4 -c {source} -o a.o"), link] {
        let words: Vec<_> = command.split(' ').collect();
        project.run(words[0], &words[1..]).expect_status(0);
    }
}

#[test]
#[ignore = "needs GCC and lld"]
fn lambdas_and_local_classes_belong_to_the_header_that_defines_them() {
    let project = Project::new(Linker::Lld);
    let header = "inline auto global = [](int x) { return x + 9; };
        template <class T> T scale(T x) {
            struct Local { T triple(T y) { return y * 3; } };
            return global(Local().triple([](T z) { return z * 7; }(x)));
        }";
    project.write("scale.h", header);
    project
        .write("a.cc", "#include \"scale.h\"\nextern \"C\" int start(int x) { return scale(x); }");
    for flags in ["-gdwarf-4", "-gdwarf-5", "-g -O2 -fno-inline"] {
        build(&project, &format!("arm-none-eabi-gcc -fno-exceptions {flags}"), "a.cc");
        let symbols = image(&project, "top fw.elf -T link.ld", 0);
        let files = image(&project, "top fw.elf -T link.ld --by file", 0);
        assert_eq!(sizes(&files, "FLASH")["a.cc"], sizes(&symbols, "FLASH")["start"], "{flags}");
    }
}

#[test]
#[ignore = "needs Clang and lld"]
fn ranges_that_are_offsets_into_a_discarded_section_are_left_out() {
    let project = Project::new(Linker::Lld);
    // A function with no DWARF splits the unit's range in `.text` in two.
    let source = r#"int first(int x) { return x * 3; }
        __attribute__((nodebug)) int gap(int x) { return x * 5; }
        int second(int x) { return x * 7; }
        __attribute__((section(".text.live"))) int live(int x) { return x; }
        __attribute__((section(".text.start"))) int start(int x) { return live(x); }"#;
    project.write("a.c", source);
    for flags in ["-gdwarf-5", "-gdwarf-4", "-gdwarf-4 -fdebug-ranges-base-address"] {
        build(&project, &format!("clang-19 --target=thumbv7em-none-eabi {flags}"), "a.c");
        let bytes = project.read("fw.elf");
        let elf = Elf::parse(&bytes).unwrap();
        let live = elf.symbols().find(|symbol| symbol.is_named("live")).unwrap();
        assert_eq!(elf.debug_info().unwrap().units[0].ranges, [live.range()], "{flags}");
    }
}
