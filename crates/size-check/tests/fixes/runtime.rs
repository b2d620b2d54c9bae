//! `init-array`, `lost-table`, `heap-overlap`, `forbidden-symbol` and `unused-code`.

use size_check_testkit::firmware::{Firmware, INIT_ARRAY};
use size_check_testkit::{Ending, Linker};

use crate::{VARIABLES, assert_mended};

const ERROR: &str = "error[init-array]";
const BOTH: &str = "KEEP(*(SORT(.init_array.*))) KEEP(*(.init_array))";

const CONSTRUCTORS: &str = "static volatile int order;
    __attribute__((constructor(200))) static void early(void) { order = order * 10 + 1; }
    __attribute__((constructor)) static void late(void) { order = order * 10 + 2; }
    int main(void) { return order != 12; }";

/// Works if `ring` keeps its contents when the heap is used.
const ALLOCATES: &str = r#"#include <stdlib.h>
    __attribute__((section(".noinit"))) volatile char ring[64];
    int main(void) {
        ring[40] = 7;
        volatile char *block = malloc(200);
        for (int i = 0; i < 200; i++) block[i] = 0;
        return ring[40] != 7;
    }"#;

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_priority_constructor_joins_the_others() {
    let firmware = Firmware::running(CONSTRUCTORS).edit(BOTH, "KEEP(*(.init_array))");
    let apart = ".early : { KEEP(*(.init_array.*)) } >FLASH";
    for build in firmware.clone().before(".data", apart).builds() {
        assert_mended(&build, ERROR, |it, finding| {
            finding.assert_says("drop the statement for `.early`");
            it.edit(apart, "").edit("KEEP(*(.init_array))", finding.fix("SORT"))
        });
    }
    // lld keeps it as an orphan, and GNU ld collects it.
    for build in firmware.builds() {
        assert_mended(&build, ERROR, |it, finding| {
            it.edit("KEEP(*(.init_array))", finding.fix("SORT"))
        });
    }
    assert_mended(&firmware.build(Linker::Lld), "warning[orphan-section]", |it, finding| {
        let [new, old, ..] = finding.quoted()[..] else { panic!("it names two statements") };
        it.edit(old, &format!("{new} {old}"))
    });
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn collected_constructors_are_kept() {
    let loose = Firmware::running(CONSTRUCTORS).edit("KEEP(*(.init_array))", "*(.init_array)");
    if let Some(build) = loose.gnu_build() {
        assert_mended(&build, ERROR, |it, finding| it.edit("*(.init_array)", finding.fix("KEEP")));
    }
    let unnamed = Firmware::running(CONSTRUCTORS).edit(INIT_ARRAY, "").edit_source(
        "startup.c",
        "extern function",
        "__attribute__((weak)) extern function",
    );
    if let Some(build) = unnamed.gnu_build() {
        assert_mended(&build, ERROR, |it, finding| it.before(".data", finding.fix("SORT")));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn padding_leaves_the_bounds() {
    let padded = format!("__init_array_start = .; . = ALIGN(1024); {BOTH} __init_array_end = .;");
    let firmware = Firmware::running(CONSTRUCTORS)
        .line(".init_array", &format!(".init_array : {{ {padded} }} >FLASH"));
    for build in firmware.builds() {
        assert_mended(&build, ERROR, |it, finding| it.edit(&padded, finding.fix("SORT")));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn init_gets_its_return_back() {
    let main = "void _init(void); int main(void) { _init(); return 0; }";
    let firmware = Firmware::running(main)
        .without_flag("-nostartfiles")
        .edit("*(.rodata .rodata.*)", "*(.rodata .rodata.*) *(.fini .fini_array .eh_frame)")
        .edit("*(.data .data.*)", "*(.data .data.*) *(.tm_clone_table)")
        .before(".rodata", ".init : { *(.init) } >FLASH");
    if let Some(build) = firmware.gnu_build() {
        assert_mended(&build, ERROR, |it, finding| it.edit("*(.init)", finding.fix("KEEP")));
        build.relink(|it| it.source("main.c", VARIABLES)).assert_works();
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_table_of_commands_is_kept() {
    let main = r#"typedef int (*command)(void);
        extern const command commands_start[], commands_end[];
        int main(void) { return commands_end - commands_start != 1 || commands_start[0]() != 42; }"#;
    let command = r#"static int answer(void) { return 42; }
        __attribute__((section(".commands"), used)) static int (*const entry)(void) = answer;"#;
    let table = ".commands : { commands_start = .; *(.commands) commands_end = .; } >FLASH";
    for build in
        Firmware::running(main).source("command.c", command).before(".data", table).builds()
    {
        assert_mended(&build, "error[lost-table]", |it, finding| {
            it.edit("*(.commands)", finding.fix("KEEP"))
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_heap_starts_behind_all_variables() {
    const ERROR: &str = "error[heap-overlap]";
    const NOINIT: &str = ".noinit (NOLOAD) : { *(.noinit) } >RAM";
    let firmware = Firmware::running(ALLOCATES).compiler_flag("--specs=nosys.specs");
    for build in firmware.clone().append("end = .;").append(NOINIT).builds() {
        assert_mended(&build, ERROR, |it, finding| {
            it.edit("  end = .;", "").append(finding.fix("end ="))
        });
    }
    let reserved = "._user_heap_stack (NOLOAD) : { end = .; . += 0x10; } >RAM";
    for build in firmware.clone().append(reserved).append(NOINIT).builds() {
        assert_mended(&build, ERROR, |it, finding| {
            it.move_before(finding.quoted()[0], finding.quoted()[1])
        });
    }
    if let Some(build) = firmware.edit("_ebss = .;", "_ebss = .; end = .;").gnu_build() {
        assert_mended(&build, ERROR, |it, finding| {
            it.before(finding.quoted()[1], finding.fix("NOLOAD"))
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_pure_virtual_of_ones_own_removes_exceptions_that_are_turned_off() {
    const FORBID: &str = r#"forbid = ["@cpp-exceptions"]"#;
    let shapes = r#"struct Shape { Shape(); virtual int sides() = 0; };
        __attribute__((noipa)) Shape::Shape() {}
        struct Square : Shape { int sides() override { return 4; } };
        extern "C" int sides() { Square square; Shape *volatile shape = &square; return shape->sides(); }"#;
    let firmware = Firmware::running("int sides(void); int main(void) { return sides() != 4; }")
        .source("shapes.cpp", shapes)
        .source("handle.c", "void *__dso_handle;")
        .without_flag("--specs=nano.specs")
        .compiler_flag("--specs=nosys.specs")
        .compiler_flag("-fno-rtti")
        .compiler_flag("-lstdc++")
        .flag("--undefined=__cxa_pure_virtual")
        .before(
            ".data",
            ".ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH",
        )
        .append("end = .;");
    if let Some(build) = firmware.gnu_build() {
        let finding = build.check_stating(FORBID).first("error[forbidden-symbol]");
        assert!(!finding.text("help").contains("-fno-exceptions"));
        let own = format!("{} {{ for (;;) {{}} }}", finding.fix("extern"));
        let fixed = build.relink(|it| it.source("pure.cpp", &own));
        fixed.check_stating(FORBID).assert_sound();
        assert_eq!(fixed.boot(), Ending::Works);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn unused_code_goes_with_gc_sections() {
    const BUDGET: &str = "max-unused = 0\nmap = \"fw.map\"";
    let firmware =
        Firmware::running(VARIABLES).source("dead.c", "int dead(int x) { return x * x; }");
    for build in firmware.without_flag("--gc-sections").builds() {
        let finding = build.check_stating(BUDGET).only("error[unused-code]");
        finding.assert_says("--gc-sections");
        let fixed = build.relink(|it| it.flag("--gc-sections"));
        fixed.check_stating(BUDGET).assert_sound();
        assert_eq!(fixed.boot(), Ending::Works);
    }
}
