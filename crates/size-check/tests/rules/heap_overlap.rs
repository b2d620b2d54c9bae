use size_check_testkit::firmware::{CCM, Firmware, placed_variable};
use size_check_testkit::{Linker, Section};

const ERROR: &str = "error[heap-overlap]";
const RETURN: [u8; 2] = [0x70, 0x47];
const LOG: &str = ".log (NOLOAD) : { *(.log) } >RAM";

/// `main` uses `ring` in `.log`, and the function `reader` holds the addresses of `symbols`.
fn with_uncalled_reader(reader: &str, symbols: &[&str]) -> Firmware {
    let reader = Section::function(reader).nops(4);
    Firmware::cortex_m()
        .startup_reads("_estack _sidata _sdata _edata _sbss _ebss main")
        .with(placed_variable(".log", "ring").nobits().zeros(512))
        .with(Section::function("main").load_address("ring").instructions(&RETURN))
        .with(symbols.iter().fold(reader, |reader, symbol| reader.address(symbol)))
}

/// The same, where startup's `main` calls the reader.
fn with_reader(reader: &str, symbols: &[&str]) -> Firmware {
    let main = Section::function("main").call(reader).load_address("ring");
    with_uncalled_reader(reader, symbols).without(".text.main").with(main)
}

#[test]
fn an_allocator_that_nothing_calls_is_sound() {
    with_uncalled_reader("_sbrk", &["end"]).append("end = .;").append(LOG).assert_sound();
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn snprintf_links_the_allocator_and_only_asprintf_uses_it() {
    let printing = |call: &str| {
        let main = format!(
            "#define _GNU_SOURCE\n#include <stdio.h>
            __attribute__((section(\".log\"))) volatile int ring; char text[16], *grown;
            int main(void) {{ return {call}, \"%d\", ring); }}"
        );
        let firmware = Firmware::running(&main).compiler_flag("--specs=nosys.specs");
        firmware.append("end = .;").append(LOG).build(Linker::Lld).check_with_map()
    };
    printing("snprintf(text, 16").assert_sound();
    printing("asprintf(&grown").only(ERROR);
}

#[test]
fn a_section_behind_the_start_is_overwritten() {
    for (reader, start) in [("_sbrk", "end"), ("init_heap", "__sheap")] {
        let firmware = with_reader(reader, &[start]).append(&format!("{start} = .;")).append(LOG);
        for build in firmware.builds() {
            let finding = build.check().only(ERROR);
            finding.assert_says("the first allocation overwrites `ring`");
            assert_eq!(finding.source_line(&build), LOG);
            build.check_elf_alone().only(ERROR);
        }
    }
}

#[test]
fn a_start_that_no_allocator_reads_is_sound() {
    with_reader("clear", &["_ebss"]).append("end = .;").append(LOG).assert_sound();
    with_reader("pool_alloc", &["ring"]).append("end = .;").append(LOG).assert_sound();
}

#[test]
fn an_allocator_with_a_pool_of_its_own_is_sound() {
    let firmware = with_reader("_sbrk", &["ring"]).without(".text.main");
    let firmware = firmware.with(Section::function("main").call("_sbrk"));
    firmware.append("end = .;").append(LOG).assert_sound();
}

#[test]
fn a_heap_is_sound_only_if_its_limit_is_below_the_variables() {
    let heap = ".heap (NOLOAD) : { end = .; . += 0x400; limit = .; } >RAM";
    with_reader("_sbrk", &["end", "limit"]).append(heap).append(LOG).assert_sound();
    for build in with_reader("_sbrk", &["end", "_estack"]).append(heap).append(LOG).builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("after 1,024 B");
        finding.assert_says("move `.log` ahead of `.heap`");
    }
}

#[test]
fn room_of_any_name_is_a_heap_whose_limit_may_be_a_size() {
    let arena = ".arena (NOLOAD) : { end = .; . += 0x400; } >RAM";
    with_reader("_sbrk", &["end"]).append(arena).append(LOG).assert_sound();
    for build in with_reader("_sbrk", &["end", "_estack"]).append(arena).append(LOG).builds() {
        build.check().only(ERROR);
    }
}

#[test]
fn a_word_that_may_mean_the_variable_is_a_warning() {
    for build in with_reader("on_malloc_failed", &["ring"]).append("end = .;").append(LOG).builds()
    {
        build.check().only("warning[heap-overlap]");
    }
}

#[test]
fn variables_out_of_the_heaps_way_are_sound() {
    let firmware = with_reader("_sbrk", &["end"]).append("end = .;");
    firmware.clone().region(CCM).append(&LOG.replace(">RAM", ">CCM")).assert_sound();
    let at_the_top = firmware.append(&LOG.replace(".log (", ".log 0x2000fe00 ("));
    at_the_top.line("_estack", "_estack = 0x2000fe00;").assert_sound();
}
