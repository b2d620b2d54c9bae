//! A section that startup leaves out, and that a handler, which no run takes, copies or uses.

use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Ending, Linker};

use super::ERROR;

const WARNING: &str = "warning[data-init]";
const FAST: &str = ".fast : { fast = .; *(.fast) } >RAM AT>FLASH";
const LOAD: &str = "fast_load = LOADADDR(.fast);";
const COPY: &str = "fast[0] = fast_load[0];";

/// `main` runs `ahead`, waits for an interrupt that runs `handler`, and returns `status`.
fn firmware(ahead: &str, handler: &str, status: &str) -> Firmware {
    Firmware::running(&format!(
        r#"volatile int gain __attribute__((section(".fast"))) = 9;
        volatile int count = 7, done, seen, *volatile source, *volatile target;
        extern volatile int fast[], fast_load[];
        void SysTick_Handler(void) {{ {handler} done = 1; }}
        int main(void) {{
            {ahead}
            *(volatile unsigned *)0xe000ed04 = 1 << 26;
            while (!done) {{}}
            return count != 7 || {status};
        }}"#
    ))
    .append(FAST)
    .append(LOAD)
}

fn build(ahead: &str, handler: &str, status: &str) -> Build {
    firmware(ahead, handler, status).build(Linker::Lld)
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_handler_may_copy_it_while_main_waits() {
    build("", COPY, "gain != 9").assert_works();
    build("source = fast_load; target = fast;", "*target = *source;", "gain != 9").assert_works();
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_variable_that_may_be_written_first_is_a_warning() {
    let cases = [
        build("", "gain = 3; seen = gain;", "seen != 3"),
        build("target = &gain;", "*target = 3; seen = gain;", "seen != 3"),
        build("if (gain != 9) gain = 9; return gain != 9;", "", "0"),
    ];
    for build in cases {
        assert_eq!(build.boot(), Ending::Works);
        build.check().only(WARNING);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_buffer_that_dma_may_fill_is_a_warning() {
    build("*(volatile void *volatile *)0x4002641c = &gain;", "", "gain").check().only(WARNING);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_value_that_a_handler_needs_is_mended_by_a_copy() {
    for handler in ["seen = gain;", "seen = gain++;"] {
        for build in firmware("/* here */", handler, "seen != 9").builds() {
            build.check().only(ERROR).assert_says("reads `gain` in `SysTick_Handler`");
            assert_ne!(build.boot(), Ending::Works);
            build.relink(|it| it.edit_source("main.c", "/* here */", COPY)).assert_works();
        }
    }
}
