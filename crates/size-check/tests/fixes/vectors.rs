//! `vector-table`, `shadowed-handler` and `arm-code`.

use std::process::Command;

use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Board, Ending, Linker, Run};

use crate::{VARIABLES, assert_mended};

const ERROR: &str = "error[vector-table]";
const KEEP: &str = "KEEP(*(.isr_vector))";

/// Works if its SysTick handler runs.
const TICKS: &str = r#"extern volatile int ticks;
    int main(void) {
        *(volatile unsigned *)0xe000ed04 = 1 << 26;
        __asm__ volatile("dsb; isb" ::: "memory");
        return ticks != 1;
    }"#;

const TICK: &str = "volatile int ticks; void SysTick_Handler(void) { ticks++; }";

/// Points VTOR to `application`, and starts the image there.
fn bootloader(application: u64) -> Vec<u8> {
    let main = format!(
        r#"int main(void) {{
            const unsigned *table = (const unsigned *){application:#x};
            *(const unsigned *volatile *)0xe000ed08 = table;
            __asm__ volatile("msr msp, %0; bx %1" : : "r"(table[0]), "r"(table[1]));
        }}"#
    );
    Firmware::running(&main).build(Linker::Lld).project.read("fw.elf")
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn keep_brings_the_table_back() {
    for build in Firmware::running(VARIABLES).edit(KEEP, "*(.isr_vector)").builds() {
        assert_mended(&build, ERROR, |it, finding| it.edit("*(.isr_vector)", finding.fix("KEEP")));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_table_moves_ahead_of_code_and_of_unwind_tables_however_aligned() {
    let behind_code = Firmware::running(VARIABLES).move_before(".isr_vector", ".rodata");
    let unwind = r#"__attribute__((section(".ARM.extab.main"), used)) const int words[3] = {1};"#;
    let behind_unwind = (Firmware::running(VARIABLES).source("unwind.c", unwind))
        .before(".isr_vector", ".ARM.extab : { KEEP(*(.ARM.extab*)) . = ALIGN(512); } >FLASH");
    for build in behind_code.builds().chain(behind_unwind.builds()) {
        assert_mended(&build, ERROR, |it, finding| {
            it.move_before(finding.quoted()[0], finding.quoted()[1])
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_build_id_moves_behind_the_table() {
    if let Some(build) = Firmware::running(VARIABLES).flag("--build-id").gnu_build() {
        assert_mended(&build, ERROR, |it, finding| it.before(".rodata", finding.fix("*(")));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_reset_vector_gets_its_thumb_bit() {
    let start = ".thumb\n.section .text.start\n.globl start\nstart: bl Reset_Handler\n";
    let firmware = (Firmware::running(VARIABLES).source("start.s", start))
        .edit_source("startup.c", "int main(void);", "int main(void); void start(void);")
        .edit_source("startup.c", "_estack, Reset_Handler", "_estack, start");
    for build in firmware.builds() {
        assert_mended(&build, ERROR, |it, finding| {
            it.edit_source("start.s", "start:", &format!("{}\nstart:", finding.fix("thumb")))
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn an_application_gets_an_origin_that_vtor_can_hold_and_spares_its_bootloader() {
    let firmware = Firmware::running(TICKS).source("tick.c", TICK);
    let run = |origin, elf: &[u8]| Board::new().flash_elf(&bootloader(origin)).flash_elf(elf).run();
    for build in firmware.edit("0x08000000", "0x08000840").builds() {
        let report = build.check();
        report.first(ERROR).assert_says("ORIGIN of FLASH a multiple of 0x80");
        let aligned = build.relink(|it| it.edit("0x08000840", "0x08000880"));
        assert_ne!(run(0x0800_0880, &aligned.project.read("fw.elf")), Ending::Works);

        let headers = aligned.check().only("warning[headers-loaded]");
        let fixed = aligned.relink(|it| it.flag(headers.fix("nmagic")));
        fixed.check().assert_sound();
        assert_eq!(run(0x0800_0880, &fixed.project.read("fw.elf")), Ending::Works);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_table_behind_a_header_gets_aligned() {
    let header = r#"__attribute__((section(".header"), used)) const char header[72] = "1.0";"#;
    let build = (Firmware::running(TICKS).source("tick.c", TICK).source("header.c", header))
        .before(".isr_vector", ".header : { KEEP(*(.header)) } >FLASH")
        .edit("0x08000000", "0x08010000")
        .build(Linker::Lld);
    let run = |table, build: &Build| {
        Board::new().flash_elf(&bootloader(table)).flash_elf(&build.project.read("fw.elf")).run()
    };
    assert_ne!(run(0x0801_0048, &build), Ending::Works);
    let finding = build.check().only(ERROR);
    let fixed = build.relink(|it| it.edit(KEEP, &format!("{} {KEEP}", finding.fix("ALIGN"))));
    fixed.check().assert_sound();
    assert_eq!(run(0x0801_0080, &fixed), Ending::Works);
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_table_in_assembly_gets_its_flag() {
    let table = ".section .isr_vector\n.word _estack, Reset_Handler\n";
    let firmware = (Firmware::running(VARIABLES).source("table.s", table)).edit_source(
        "startup.c",
        r#"section(".isr_vector"), used"#,
        "unused",
    );
    assert_mended(&firmware.build(Linker::Lld), ERROR, |it, finding| {
        it.edit_source("table.s", ".section .isr_vector", finding.fix(".section"))
    });
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_cortex_m0_has_no_vtor_and_an_m0_plus_needs_256_bytes() {
    let firmware = Firmware::running(VARIABLES).without_flag("-mcpu=cortex-m4").flag("--nmagic");
    let at = |cpu: &str, origin| {
        firmware.clone().compiler_flag(cpu).edit("0x08000000", origin).build(Linker::Lld).check()
    };
    at("-mcpu=cortex-m0", "0x080030c0").assert_sound();
    at("-mcpu=cortex-m0plus", "0x08003080").only(ERROR).assert_says("a multiple of 0x100");
    at("-mcpu=cortex-m0plus", "0x08003100").assert_sound();

    // With no DWARF, only an assembly file names the core.
    let bare = firmware.without_flag("-g").compiler_flag("-mcpu=cortex-m0");
    let bare = bare.edit("0x08000000", "0x080030c0");
    bare.build(Linker::Lld).check().only("warning[vector-table]").assert_says("has no VTOR");
    let table = ".cpu cortex-m0\n.section .isr_vector, \"a\"\n.word _estack, Reset_Handler\n\
        .text\n.globl Reset_Handler\n.thumb_func\nReset_Handler: b .\n";
    let assembled = bare.source("a.s", table).without_source("startup.c").without_source("main.c");
    assembled.build(Linker::Lld).check().assert_sound();
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_handler_gets_its_own_word_and_its_thumb_bit() {
    let short = (Firmware::running(TICKS).source("tick.c", TICK)).edit_source(
        "startup.c",
        "0, 0, 0, 0,",
        "0, 0, 0,  ",
    );
    assert_mended(&short.build(Linker::Lld), ERROR, |it, finding| {
        finding.assert_says("add the 1 word");
        it.edit_source("startup.c", "0, 0, 0,  ", "0, 0, 0, 0,")
    });

    let label = ".thumb\n.globl SysTick_Handler\nSysTick_Handler: b tick\n";
    let unmarked = (Firmware::running(TICKS).source("label.s", label))
        .source("tick.c", &TICK.replace("SysTick_Handler", "tick"));
    assert_mended(&unmarked.build(Linker::Lld), ERROR, |it, finding| {
        let marked = format!("{}\nSysTick_Handler:", finding.fix("thumb"));
        it.edit_source("label.s", "SysTick_Handler:", &marked)
    });
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_handler_gets_c_linkage() {
    const HEAD: &str = "void SysTick_Handler()";
    let handler = format!("volatile int ticks; {HEAD} {{ ticks = 1; }}");
    let firmware = Firmware::running(TICKS).source("tick.cpp", &handler);
    let with_lto = firmware.clone().compiler_flag("-flto").gnu_build();
    for build in firmware.builds().chain(with_lto) {
        assert_mended(&build, "error[shadowed-handler]", |it, finding| {
            it.edit_source("tick.cpp", HEAD, finding.fix("extern"))
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn arm_code_of_the_projects_own_becomes_thumb() {
    let code = ".arch armv4t\n.section .text.twice\n.globl twice\n.arm\n.type twice, %function\n\
        twice: add r0, r0, r0\nbx lr\n.size twice, . - twice\n";
    let main = "int twice(int); int main(void) { return twice(21) != 42; }";
    for build in Firmware::running(main).source("twice.s", code).builds() {
        assert_mended(&build, "error[arm-code]", |it, finding| {
            finding.assert_says("`main` calls it at main.c:1");
            it.edit_source("twice.s", ".arm\n", &format!("{}\n", finding.fix(".thumb")))
        });
        // Neither dead code nor an image for another core is executed.
        let unused =
            build.relink(|it| it.source("main.c", VARIABLES).without_flag("--gc-sections"));
        unused.assert_works();
        let copied =
            "int twice(int); void *volatile image = twice; int main(void) { return !image; }";
        build.relink(|it| it.source("main.c", copied)).assert_works();
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_wrong_multilib_goes_with_its_path() {
    let main = "#include <string.h>\nchar *volatile text = \"abc\";
        int main(void) { return strrchr(text, 'c') != text + 2; }";
    let mut gcc = Command::new("arm-none-eabi-gcc");
    let libc = Run::of(gcc.arg("-print-file-name=libc.a")).stdout;
    let folder = format!("-L{}", libc.trim().trim_end_matches("libc.a"));
    if let Some(build) = Firmware::running(main).compiler_flag(&folder).gnu_build() {
        assert_mended(&build, "error[arm-code]", |it, finding| {
            finding.assert_says("link with `-mcpu=cortex-m4 -mthumb` too");
            finding.assert_says("no `-L`");
            it.without_flag(&folder)
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn an_application_moves_to_its_bootloaders_slot() {
    const PAIR: &str = r#"inside = { image = "boot", region = "SLOT" }
        [image.boot]
        elf = "boot.elf"
        regions.FLASH = { origin = 0x08000000, length = "64K" }
        regions.SLOT = { origin = 0x08010000, length = "256K" }
        regions.RAM = { origin = 0x20000000, length = "64K" }"#;
    let boot = bootloader(0x0801_0000);
    let run =
        |it: &Build| Board::new().flash_elf(&boot).flash_elf(&it.project.read("fw.elf")).run();
    let check = |it: &Build| {
        it.project.write("boot.elf", &boot);
        it.check_stating(PAIR).all("error[outside-slot]")
    };
    for build in Firmware::running(VARIABLES).edit("0x08000000", "0x08020000").builds() {
        assert_ne!(run(&build), Ending::Works);
        check(&build)[0].assert_says("give FLASH the origin 0x08010000");
        let fixed = build.relink(|it| it.edit("0x08020000", "0x08010000"));
        assert!(check(&fixed).is_empty());
        assert_eq!(run(&fixed), Ending::Works);
    }
}
