//! The stack's rules, and those about regions.

use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Board, Ending};

use crate::{VARIABLES, assert_mended};

/// Works if a frame of 1 KiB leaves `samples` alone.
const DEEP_CALL: &str = "volatile char samples[SIZE];
    __attribute__((noinline)) static void deep(void) {
        volatile char frame[1024];
        for (int i = 0; i < 1024; i++) frame[i] = 1;
    }
    int main(void) {
        deep();
        for (int i = 0; i < SIZE; i++) if (samples[i]) return 1;
        return 0;
    }";

fn with_samples(size: usize) -> Firmware {
    Firmware::running(&DEEP_CALL.replace("SIZE", &size.to_string()))
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_stack_moves_into_ram_and_out_of_the_variables() {
    let cases = [
        (with_samples(2048).line("_estack", "_estack = 0x30000000;"), "error[stack-pointer]"),
        (
            with_samples(2048).line("_estack", "").append("_estack = ALIGN(8) + 24;"),
            "error[stack-room]",
        ),
    ];
    for (firmware, title) in cases {
        for build in firmware.builds() {
            assert_mended(&build, title, |it, finding| it.line("_estack", finding.fix("_estack")));
        }
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_stack_gets_aligned() {
    const WARNING: &str = "warning[stack-pointer]";
    let main = "#include <stdarg.h>
        __attribute__((noipa)) static long long last(int count, ...) {
            va_list list;
            va_start(list, count);
            return va_arg(list, long long);
        }
        int main(void) { return last(1, 42LL) != 42; }";
    for build in Firmware::running(main).edit("LENGTH = 64K", "LENGTH = 64K - 4").builds() {
        assert_mended(&build, WARNING, |it, finding| {
            it.edit("LENGTH = 64K - 4", finding.fix("LENGTH"))
        });
    }
    for build in Firmware::running(main).line("_estack", "_estack = 0x20001000 - 4;").builds() {
        assert_mended(&build, WARNING, |it, finding| it.line("_estack", finding.fix("_estack")));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn freeing_what_it_says_gives_the_stack_its_minimum() {
    const SIZE: usize = 64 * 1024 - 512;
    for build in with_samples(SIZE).assign("_Min_Stack_Size = 1200;").builds() {
        assert_mended(&build, "error[stack-room]", |it, finding| {
            finding.assert_says("free 688 B");
            it.edit_source("main.c", &SIZE.to_string(), &(SIZE - 688).to_string())
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn linking_again_takes_up_the_scripts_new_length() {
    for build in Firmware::running(VARIABLES).edit("LENGTH = 64K", "LENGTH = 1M").builds() {
        let stale = build.without_relinking(|it| it.edit("LENGTH = 1M", "LENGTH = 64K"));
        assert_mended(&stale, "error[script-mismatch]", |it, _| it);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_section_moves_into_a_region() {
    let main = r#"__attribute__((section(".frame"))) volatile int frame;
        int main(void) { frame = 42; return frame != 42; }"#;
    if let Some(build) =
        Firmware::running(main).append(".frame 0x30000000 (NOLOAD) : { *(.frame) }").gnu_build()
    {
        assert_mended(&build, "error[outside-regions]", |it, finding| {
            finding.assert_says("the nearest is RAM");
            it.line(".frame", ".frame (NOLOAD) : { *(.frame) } >RAM")
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn saving_the_excess_brings_the_initial_values_back_into_flash() {
    let main = "volatile char table[2048] = {[0] = 1, [sizeof table - 1] = 42};
        int main(void) { return table[sizeof table - 1] != 42; }";
    let firmware = (Firmware::running(main).edit("256K", "2K").edit(" AT>FLASH", ""))
        .edit(".data :", ".data : AT(__init_array_end)");
    let on_a_small_chip = |build: &Build| {
        build.project.flat_binary_size();
        let binary = build.project.read("fw.bin");
        Board::new().flash(0x0800_0000, &binary[..binary.len().min(2048)]).run()
    };
    if let Some(build) = firmware.gnu_build() {
        assert_ne!(on_a_small_chip(&build), Ending::Works);
        let report = build.check();
        let excess = report.used("FLASH") - 2048;
        report.only("error[region-overflow]").assert_says(&format!("{excess} B"));
        let fixed =
            build.relink(|it| it.edit_source("main.c", "2048", &(2048 - excess).to_string()));
        fixed.check().assert_sound();
        assert_eq!(on_a_small_chip(&fixed), Ending::Works);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_image_keeps_clear_of_a_page_of_settings() {
    let main = "const char font[2048] = {[0] = 1, [sizeof font - 1] = 42};
        const char *volatile pointer = font;
        int main(void) { return pointer[sizeof font - 1] != 42; }";
    let firmware = Firmware::running(main).edit("256K", "3K");
    let with_settings = |build: &Build| {
        let board = Board::new().flash_elf(&build.project.read("fw.elf"));
        board.flash(0x0800_0800, &[0xff; 2048]).run()
    };
    for build in firmware.region("STATE (r) : ORIGIN = 0x08000800, LENGTH = 2K").builds() {
        assert_ne!(with_settings(&build), Ending::Works);
        let report = build.check();
        let (finding, excess) = (report.only("error[reserved-range]"), report.bin_size() - 2048);
        finding.assert_says(&format!("save the {excess} B"));
        let fixed = build.relink(|it| {
            it.edit("ORIGIN = 0x08000000, LENGTH = 3K", finding.fix("LENGTH")).edit_source(
                "main.c",
                "2048",
                &(2048 - excess).to_string(),
            )
        });
        fixed.check().assert_sound();
        assert_eq!(with_settings(&fixed), Ending::Works);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_frame_gets_the_bytes_that_its_stack_lacks() {
    const SIZE: usize = 64 * 1024 - 512;
    for build in with_samples(SIZE).builds() {
        assert_mended(&build, "error[stack-overflow]", |it, finding| {
            let more = finding.text("help").split("at least ").nth(1).unwrap();
            let more: usize = more.split(' ').next().unwrap().parse().unwrap();
            it.edit_source("main.c", &SIZE.to_string(), &(SIZE - more).to_string())
        });
    }
}
