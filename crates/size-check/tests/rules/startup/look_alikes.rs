//! Sound startups that a run could take for faulty.

use size_check_testkit::Linker;
use size_check_testkit::cli::{assert_has, codes};
use size_check_testkit::firmware::Firmware;

use super::faults::{CLEAR, COPY, firmware, with_interrupt};

/// A register of the clock controller.
const STATUS: &str = "(*(volatile uint32_t *)0x40023874)";

#[track_caller]
fn assert_passes(firmware: Firmware, status: &str) {
    let report = firmware.build(Linker::Lld).check_with_map();
    report.assert_sound();
    assert_eq!(report.image["startup"]["status"], status, "{}", report.image["startup"]);
}

fn with_copy(code: &str) -> Firmware {
    firmware().edit_source("startup.c", COPY, code)
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn guesses_that_skip_the_loops_or_end_in_an_error_are_taken_back() {
    let codes = [
        format!("if (__builtin_expect({STATUS} & 1, 0)) {{ {COPY} }}"),
        format!("if (__builtin_expect({STATUS} & 1, 1)) {{ {COPY} }}"),
        format!(
            "while (!({STATUS} & 2)) {{}} if ({STATUS} & 4) for (;;) {{}} if (!({STATUS} & 8)) for (;;) {{}} {COPY}"
        ),
    ];
    codes.iter().for_each(|code| assert_passes(with_copy(code), "verified"));
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_wait_for_an_interrupt_and_a_long_delay_are_left() {
    let wait = "extern volatile int spare; while (!spare) {} for (volatile int n = 0; n < 9000000; n++) {}";
    let report = firmware()
        .edit_source("startup.c", CLEAR, &format!("{CLEAR} {wait}"))
        .build(Linker::Lld)
        .check();
    report.assert_sound();
    assert_eq!(report.image["startup"]["reaches_main"], true);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_copy_by_other_means_is_followed_or_left_undecided() {
    let by_rom = "((void (*)(void *, void *, void *))0x1fff0101)(_sdata, _sidata, _edata);";
    let by_dma = "volatile uint32_t **dma = (void *)0x40026418; dma[0] = _sidata; dma[1] = _sdata; dma[2] = _edata;";
    let to_view = COPY.replace("*to++ =", "to++[0x4000000] =");
    let from_view = COPY.replace("*from++", "from++[0x1000000]");
    let scrambled =
        COPY.replace("*to++ = *from++;", "{ volatile uint32_t word = ~*from++; *to++ = ~word; }");
    for code in [by_rom, by_dma, &to_view] {
        assert_passes(with_copy(code), "not-followed");
    }
    for code in [&from_view, &scrambled] {
        assert_passes(with_copy(code), "verified");
    }
    assert_passes(firmware().compiler_flag("-O0"), "verified");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn main_may_do_the_work_of_startup() {
    let main = format!(
        "#include <stdint.h>\nextern uint32_t _sidata[], _sdata[], _edata[]; volatile int count = 7;
        int main(void) {{ {COPY} return count != 7; }}"
    );
    assert_passes(with_copy("").source("main.c", &main), "verified");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn vtor_may_be_corrected_handed_over_or_filled_later() {
    let moved = |firmware: Firmware| {
        firmware.edit("ORIGIN = 0x08000000", "ORIGIN = 0x08008000").flag("--nmagic")
    };
    assert_passes(
        moved(with_interrupt("", "VTOR = 0x08000000; VTOR = (unsigned)vectors;")),
        "verified",
    );
    assert_passes(
        moved(with_interrupt("", "VTOR = 0x08000000; ((void (*)(void))((unsigned *)VTOR)[1])();")),
        "verified",
    );
    let reset = "VTOR = 0x08000000; *(volatile unsigned *)0xe000ed0c = 0x05fa0004; for (;;) {}";
    assert_passes(moved(with_interrupt("", reset)), "verified");
    assert_passes(
        with_interrupt(
            "unsigned live[64] __attribute__((aligned(256)));",
            "VTOR = (unsigned)live;",
        ),
        "verified",
    );
    let within = "VTOR = ((unsigned)pool + 255) & ~255;";
    assert_passes(with_interrupt("unsigned pool[128];", within), "verified");
    let perhaps_reset =
        format!("if ({STATUS} & 1) {{ {} }}", reset.replace("VTOR = 0x08000000;", ""));
    for then in ["", &perhaps_reset.replace("uint32_t", "unsigned")] {
        let faulty =
            moved(with_interrupt("", &format!("VTOR = 0x08000000; {then}"))).build(Linker::Lld);
        faulty.check().only("error[vector-table]").assert_says("below the image");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_bootloader_may_set_up_what_a_header_lists() {
    let header = ".header : { LONG(LOADADDR(.data)) LONG(ADDR(.data)) } >FLASH";
    let firmware = with_copy("")
        .source("main.c", "volatile int count = 7; int main(void) { for (;;) count++; }")
        .before(".text", header)
        .flag("--nmagic");
    let application = firmware.clone().edit("ORIGIN = 0x08000000", "ORIGIN = 0x08008000");
    application.build(Linker::Lld).check().only("warning[data-init]");
    firmware.build(Linker::Lld).check().only("error[data-init]");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_fault_on_a_length_that_is_patched_in_later_is_a_warning() {
    let read = r#"extern const unsigned length; unsigned at = 0x08000000 + length, sum;
        __asm__ volatile("ldm %1!, {%0}" : "=&l"(sum), "+l"(at));"#;
    let firmware = with_copy(&format!("{read} {COPY}"))
        .source("length.c", "const unsigned length = 0xffffffff;");
    firmware.build(Linker::Lld).check().only("warning[data-init]").assert_says("unaligned");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_preinit_hook_may_run_ahead_of_the_loops() {
    let hook = r#"extern volatile int count; static void clocks(void) { count = 16; }
        __attribute__((section(".preinit_array"), used)) static void (*entry)(void) = clocks;"#;
    let walk = "extern function __preinit_array_start[], __preinit_array_end[];
        for (function *next = __preinit_array_start; next < __preinit_array_end; next++) (*next)();";
    let hooks = ".preinit_array : { __preinit_array_start = .; KEEP(*(.preinit_array)) \
        __preinit_array_end = .; } >FLASH";
    let firmware = with_copy(&format!("{walk} {COPY}")).source("hook.c", hook);
    firmware.before(".init_array", hooks).build(Linker::Lld).assert_works();
}

/// The startup of such a program, once it has come to `main`.
fn run_of(constructor: &str) -> serde_json::Value {
    let main = format!("#include <string.h>\n{constructor}\nint main(void) {{ return 0; }}");
    let firmware = Firmware::running(&main).without_flag("--specs=nano.specs");
    let report = firmware.build(Linker::Lld).check();
    report.assert_sound();
    assert_eq!(report.image["startup"]["reaches_main"], true);
    report.image["startup"].clone()
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_constructor_that_works_out_a_table_or_measures_a_string_needs_no_guess() {
    let table = "volatile unsigned char crcs[256];
        __attribute__((constructor)) static void fill(void) {
            for (unsigned index = 0; index < 256; index++) {
                unsigned crc = index;
                for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0x8c : crc >> 1;
                crcs[index] = crc;
            }
        }";
    let string = r#"const char *volatile name = "temperature"; volatile int is_long;
        __attribute__((constructor)) static void measure(void) {
            char copy[32];
            strcpy(copy, name);
            if (strlen(copy) > 4 && strcmp(copy, name) == 0) is_long = 1;
        }"#;
    for constructor in [table, string] {
        assert_eq!(run_of(constructor)["guesses"], 0, "{constructor}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_task_may_call_the_constructors_by_their_count() {
    let main = r#"extern void (*__init_array_start[])(void); extern char count[]; volatile int ready;
        __attribute__((constructor)) static void prepare(void) { ready = 1; }
        void SysTick_Handler(void) { for (int at = 0; at < (int)count; at++) __init_array_start[at](); }
        int main(void) { for (;;) __asm__ volatile("wfi"); }"#;
    let firmware = Firmware::running(main).append("count = SIZEOF(.init_array) / 4;");
    let firmware = firmware.edit_source("startup.c", "(*next)();", ";");
    assert_passes(firmware.clone(), "verified");

    // The same address as the end of an array is no sign of a walk.
    let sums = r#"const int table[8] = {1}; const int *volatile end;
        __attribute__((constructor)) static void prepare(void) { end = 0; }
        void SysTick_Handler(void) { end = table + 8; }
        int main(void) { for (;;) __asm__ volatile("wfi"); }"#;
    firmware.source("main.c", sums).build(Linker::Lld).check().only("error[init-array]");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn startup_may_leave_the_stack_that_the_table_names() {
    let moved = r#"__asm__ volatile("mov sp, %0" : : "r"(0x20010000));"#;
    let dummy = |firmware: Firmware| firmware.line("_estack", "_estack = ALIGN(_ebss, 8);");
    assert_passes(dummy(with_copy(&format!("{moved} {COPY}"))), "verified");
    for elsewhere in ["_ebss", "0x30000000"].map(|it| moved.replace("0x20010000", it)) {
        let firmware = dummy(with_copy(&format!("{elsewhere} {COPY}")));
        assert_has(
            &format!("{:?}", codes(&firmware.build(Linker::Lld).check().image)),
            &["error[stack-room]"],
        );
    }
    dummy(firmware()).build(Linker::Lld).check().only("error[stack-room]");
}
