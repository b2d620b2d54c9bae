//! Each fault fails on the board, and works there once the printed fix is applied.

use size_check_testkit::Ending;
use size_check_testkit::firmware::{Finding, Firmware};

use super::ERROR;

pub const COPY: &str =
    "for (volatile uint32_t *to = _sdata, *from = _sidata; to < _edata;) *to++ = *from++;";
pub const CLEAR: &str = "for (volatile uint32_t *to = _sbss; to < _ebss;) *to++ = 0;";
const CONSTRUCT: &str =
    "for (function *next = __init_array_start; next < __init_array_end; next++) (*next)();";
const RIGHT_SOURCE: &str = "_sidata = LOADADDR(.data);";

/// Its status says whether each variable started as it should.
pub fn firmware() -> Firmware {
    Firmware::running(
        r#"volatile int count = 7, zeros[40];
        const volatile char name[] __attribute__((section(".rodata.name"))) = "a name of some length";
        volatile int extra __attribute__((section(".data.extra"))) = 9;
        volatile int spare __attribute__((section(".bss.spare")));
        int main(void) { return count != 7 || extra != 9 || zeros[0] || zeros[39] || spare || !name[0]; }"#,
    )
}

fn with_main(main: &str) -> Firmware {
    firmware().source("main.c", main)
}

/// The finding says `words`, and `fix` applies its help.
#[track_caller]
fn mend(
    firmware: Firmware,
    title: &str,
    words: &str,
    fix: impl Fn(Firmware, &Finding) -> Firmware,
) {
    for build in firmware.builds() {
        let finding = build.check_with_map().only(title);
        finding.assert_says(words);
        assert_ne!(build.boot(), Ending::Works);
        build.relink(|it| fix(it, &finding)).assert_works();
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_wrong_source_is_mended_by_loadaddr() {
    let faulty =
        firmware().edit(RIGHT_SOURCE, "").before(".rodata", "_etext = .; _sidata = _etext;");
    mend(faulty, ERROR, "startup.c:", |it, finding| {
        it.edit("_sidata = _etext;", finding.fix("_sidata = LOADADDR"))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn variables_outside_a_loop_are_mended_by_moving_its_symbol() {
    let cases = [
        (
            "_edata = .;",
            "*(.data .data.*)",
            "*(.data.count) _edata = .; *(.data .data.*)",
            "`extra`",
        ),
        (
            "_sdata = .;",
            "*(.data .data.*)",
            "*(.data.extra) _sdata = .; *(.data .data.*)",
            "is not the start",
        ),
        ("_ebss = .;", "*(.bss .bss.*)", "*(.bss.zeros) _ebss = .; *(.bss .bss.*)", "`spare`"),
        ("_sbss = .;", "*(.bss .bss.*)", "*(.bss.spare) _sbss = .; *(.bss .bss.*)", "`spare`"),
    ];
    for (symbol, inputs, wrong, words) in cases {
        mend(firmware().edit(symbol, "").edit(inputs, wrong), ERROR, words, |it, finding| {
            let (assignment, inputs) = (finding.fix("= ."), wrong.replace(symbol, ""));
            match finding.text("help").contains("ahead of every") {
                true => it.edit(wrong, &format!("{assignment} {inputs}")),
                false => it.edit(wrong, &format!("{inputs} {assignment}")),
            }
        });
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_missing_loop_is_mended_by_adding_it() {
    for (code, words) in
        [(COPY, "copy them from `LOADADDR(.data)`"), (CLEAR, "clear `SIZEOF(.bss)` bytes")]
    {
        let faulty = firmware().edit_source("startup.c", code, "/* here */");
        mend(faulty, ERROR, words, |it, _| it.edit_source("startup.c", "/* here */", code));
    }
}

const WITH_CONSTRUCTOR: &str =
    "volatile int ready; __attribute__((constructor)) static void prepare(void) { ready = 1; }
        void _init(void) {} int main(void) { return !ready; }";
const WITH_FAST: &str = r#"volatile int count = 7, gain __attribute__((section(".fast"), aligned(32))) = 9;
    int main(void) { return count != 7 || gain != 9; }"#;

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_section_that_is_read_and_never_copied_is_mended_by_a_copy() {
    let faulty = with_main(WITH_FAST).before(".bss", ".fast : { *(.fast) } >RAM AT>FLASH");
    mend(faulty, ERROR, "reads `gain` in `main` at main.c:2", |it, finding| {
        let copy = "extern int gain, gain_image; gain = gain_image; finish(main());";
        let source = format!("gain_image = {};", finding.fix("LOADADDR"));
        it.append(&source).edit_source("startup.c", "finish(main());", copy)
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_section_stored_out_of_step_is_mended_by_the_same_gap_in_flash() {
    let fast = ".fast : AT(_sidata + SIZEOF(.data)) { *(.fast) _edata = .; } >RAM";
    let faulty = with_main(WITH_FAST).edit("_edata = .;", "").before(".bss", fast);
    mend(faulty, ERROR, "out of step", |it, finding| {
        it.edit("*(.data .data.*)", &format!("*(.data .data.*) {}", finding.fix("ALIGN")))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_copy_that_faults_is_mended_by_aligning_the_section_before() {
    let copy = r#"for (uint32_t *to = _sdata, *from = _sidata; to < _edata; to++)
        __asm__ volatile("ldm %1!, {%0}" : "=&l"(*to), "+l"(from));"#;
    let faulty = (firmware().edit_source("startup.c", COPY, copy))
        .before(".data", ".tag : { BYTE(1) } >FLASH")
        .edit(".data : {", ".data : AT(ADDR(.tag) + SIZEOF(.tag)) {")
        .edit(" AT>FLASH", "");
    mend(faulty, ERROR, "end `.tag`", |it, finding| {
        it.edit("BYTE(1)", &format!("BYTE(1) {}", finding.fix("ALIGN")))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_clearing_that_faults_is_mended_by_aligning_its_symbol() {
    let clear = r#"for (uint32_t *to = _sbss; to < _ebss;) __asm__ volatile("stm %0!, {%1}" : "+l"(to) : "l"(0) : "memory");"#;
    let faulty =
        firmware().edit_source("startup.c", CLEAR, clear).edit("_sbss = .;", ". += 1; _sbss = .;");
    mend(faulty, ERROR, "the store in `Reset_Handler`", |it, finding| {
        it.edit("_sbss = .;", &format!("{} _sbss = .;", finding.fix("ALIGN")))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_length_in_whole_words_is_mended_by_aligning_the_end() {
    let copy = "extern uint32_t row[]; for (uint32_t n = 0; n < row[0]; n++) ((volatile uint32_t *)_sdata)[n] = _sidata[n];";
    let faulty =
        with_main(r#"volatile char name[] = "sensor"; int main(void) { return name[5] != 'r'; }"#)
            .edit_source("startup.c", COPY, copy)
            .edit(". = ALIGN(4); _edata = .;", "/* here */")
            .before(".data", ".rows : { row = .; LONG(SIZEOF(.data) / 4) } >FLASH");
    mend(faulty, ERROR, "counts whole words", |it, finding| {
        it.edit("/* here */", finding.fix("ALIGN"))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_loop_that_overwrites_its_neighbour_is_mended_by_moving_its_symbol() {
    let faulty = firmware().edit("_sbss = .;", "").before(".data", "_sbss = ORIGIN(RAM);");
    mend(faulty, ERROR, "clears `.bss` overwrites `.data`", |it, finding| {
        it.edit("_sbss = ORIGIN(RAM);", "")
            .edit("*(.bss .bss.*)", &format!("{} *(.bss .bss.*)", finding.fix("= .")))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_table_that_counts_bytes_is_mended_by_dividing() {
    let clear = "extern uint32_t row[]; for (uint32_t n = 0; n < row[0]; n++) ((volatile uint32_t *)_sbss)[n] = 0;";
    let faulty = (with_main("volatile int count = 7, zeros[15000]; int main(void) { return count != 7 || zeros[14999]; }"))
        .edit_source("startup.c", CLEAR, clear)
        .before(".data", ".rows : { row = .; LONG(SIZEOF(.bss)) } >FLASH");
    mend(faulty, ERROR, "past the end of memory", |it, finding| {
        it.edit("LONG(SIZEOF(.bss))", finding.fix("LONG"))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_stack_that_startup_clears_is_mended_by_a_section_of_its_own() {
    let clear = "void *memset(void *, int, unsigned); memset(_sbss, 0, (_ebss - _sbss) * 4);";
    let wipe = "void *memset(volatile char *to, int byte, unsigned count) {
        extern void nothing(void); while (count--) *to++ = byte; nothing(); return 0; }";
    let faulty = (firmware().compiler_flag("-fno-builtin").edit_source("startup.c", CLEAR, clear))
        .source("wipe.c", wipe)
        .source(
            "stack.c",
            "void nothing(void) {} char stack[512] __attribute__((used, aligned(8)));",
        )
        .flag("--undefined=stack")
        .line("_estack", "_estack = stack + 512;");
    mend(faulty, ERROR, "clears its own stack", |it, finding| {
        (it.edit_source("stack.c", "used,", r#"used, section(".stack"),"#))
            .append(finding.fix("NOLOAD"))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn data_in_flash_is_mended_by_running_it_in_ram() {
    let faulty =
        with_main("volatile int count = 7; int main(void) { count++; return count != 8; }");
    mend(faulty.edit("} >RAM AT>FLASH", "}>FLASH"), ERROR, "runs in FLASH", |it, finding| {
        it.edit("}>FLASH", finding.fix("AT>"))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn constructors_that_nothing_calls_are_mended_by_the_librarys_walk() {
    let faulty = with_main(WITH_CONSTRUCTOR).edit_source("startup.c", CONSTRUCT, "/* here */");
    mend(faulty, "error[init-array]", "nothing has called `prepare`", |it, finding| {
        let call = format!("void __libc_init_array(void); {};", finding.fix("__libc"));
        it.edit_source("startup.c", "/* here */", &call)
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn constructors_that_run_too_early_are_mended_by_calling_them_later() {
    let faulty = (with_main(WITH_CONSTRUCTOR).edit_source("startup.c", CLEAR, "")).edit_source(
        "startup.c",
        CONSTRUCT,
        &format!("{CONSTRUCT} {CLEAR}"),
    );
    mend(faulty, "error[init-array]", "before it clears `.bss`", |it, _| {
        it.edit_source(
            "startup.c",
            &format!("{CONSTRUCT} {CLEAR}"),
            &format!("{CLEAR} {CONSTRUCT}"),
        )
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_section_right_behind_data_is_mended_by_a_longer_copy() {
    let fast = ".fast : { *(.fast) } >RAM AT>FLASH";
    let faulty = with_main(&WITH_FAST.replace(", aligned(32)", "")).before(".bss", fast);
    mend(faulty, ERROR, "after every input section of `.fast`", |it, finding| {
        it.edit("_edata = .;", "").edit("*(.fast)", &format!("*(.fast) {}", finding.fix("= .")))
    });
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_pointer_without_the_thumb_bit_is_mended_by_thumb_func() {
    let faulty = with_main(
        "int helper(void); int (*volatile call)(void) = helper; int main(void) { return call(); }",
    )
    .source("helper.S", ".syntax unified\n.thumb\n.global helper\nhelper: movs r0, #0\nbx lr\n");
    mend(faulty, "error[arm-code]", "the jump to `helper`", |it, finding| {
        it.edit_source("helper.S", "helper:", &format!("{}\nhelper:", finding.fix(".thumb_func")))
    });
}

/// It takes an interrupt through whatever `VTOR = …` sets.
pub fn with_interrupt(declarations: &str, setup: &str) -> Firmware {
    with_main(&format!(
        r#"#define VTOR (*(volatile unsigned *)0xe000ed08)
        extern const unsigned vectors[];
        volatile int ticks, count = 7;
        {declarations}
        void SysTick_Handler(void) {{ ticks++; }}
        int main(void) {{
            {setup}
            *(volatile unsigned *)0xe000ed04 = 1 << 26;
            __asm__ volatile("dsb; isb");
            return ticks != 1 || count != 7;
        }}"#
    ))
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn vtor_at_no_table_is_mended_by_the_tables_address() {
    mend(
        with_interrupt("", "VTOR = 0x20000000;"),
        "error[vector-table]",
        "in `main` at main.c:",
        |it, finding| {
            it.edit_source("main.c", "0x20000000", &format!("(unsigned){}", finding.fix("vectors")))
        },
    );
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and QEMU"]
fn a_misaligned_table_in_ram_is_mended_by_aligning_it() {
    let copy = "for (int n = 0; n < 16; n++) live[n] = vectors[n]; VTOR = (unsigned)live;";
    let faulty = with_interrupt("volatile unsigned live[16] /* here */;", copy);
    mend(faulty, "error[vector-table]", "not a multiple of 128", |it, finding| {
        it.edit_source("main.c", "/* here */", finding.fix("aligned"))
    });
}
