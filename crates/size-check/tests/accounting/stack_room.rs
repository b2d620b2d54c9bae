//! The room for stack and heap in the RAM row.

use size_check_testkit::Section;
use size_check_testkit::cli::program;
use size_check_testkit::firmware::{CCM, Firmware};

const ABOVE_THE_STATICS: u64 = 64 * 1024 - 224;

#[test]
fn a_reservation_is_room_and_is_used_only_if_it_is_allocated() {
    for (kind, used) in [("NOLOAD", 224 + 1024), ("COPY", 224), ("INFO", 224)] {
        let heap = format!(".heap ({kind}) : {{ . += 1K; }} >RAM");
        for build in Firmware::cortex_m().append(&heap).builds() {
            let report = build.check();
            assert_eq!(report.used("RAM"), used);
            assert_eq!(report.region("RAM")["stack_and_heap"], ABOVE_THE_STATICS);
        }
    }
}

#[test]
fn the_room_shows_in_the_bank_that_has_the_stack() {
    for build in Firmware::cortex_m().region(CCM).line("_estack", "_estack = 0x10008000;").builds()
    {
        let report = build.check();
        assert_eq!(report.region("CCM")["stack_and_heap"], 0x8000);
        assert!(report.region("RAM")["stack_and_heap"].is_null());
    }
}

/// The line under the region, and its parts in JSON.
#[track_caller]
fn assert_apart(firmware: &Firmware, region: &str, line: &str, parts: [Option<u64>; 3]) {
    for build in firmware.builds() {
        let report = build.check();
        let region = report.region(region);
        let found = ["stack", "reset_stack", "heap"].map(|part| region["apart"][part].as_u64());
        assert_eq!(found, parts);
        assert_eq!(region["stack_and_heap"], parts.iter().flatten().sum::<u64>());
        let table = build.project.command(program()).args(["fw.elf", "-T", "link.ld"]).output();
        let table = String::from_utf8(table.unwrap().stdout).unwrap();
        assert!(table.contains(&format!("└ {line}\n")), "{table}");
    }
}

fn with_stack_section(statement: &str) -> Firmware {
    Firmware::cortex_m().line("_estack", "").before(".data", statement)
}

#[test]
fn a_stack_below_the_variables_shares_nothing_with_the_heap() {
    let firmware = with_stack_section(".stack (NOLOAD) : { . += 2K; _estack = .; } >RAM");
    let parts = [Some(2048), None, Some(ABOVE_THE_STATICS - 2048)];
    assert_apart(&firmware, "RAM", "2 KiB for the stack, 61.8 KiB for a heap", parts);
}

#[test]
fn a_stack_section_that_follows_the_variables_has_the_heap_above_it() {
    let stack = ".stack (NOLOAD) : { . += 2K; _estack = .; } >RAM";
    let firmware = Firmware::cortex_m().line("_estack", "").append(stack);
    let parts = [Some(2048), None, Some(ABOVE_THE_STATICS - 2048)];
    assert_apart(&firmware, "RAM", "2 KiB for the stack, 61.8 KiB for a heap", parts);
}

#[test]
fn a_stack_in_a_bank_of_its_own_may_descend_into_one_that_adjoins() {
    let firmware = Firmware::cortex_m()
        .region("TOP (rw) : ORIGIN = 0x20010000, LENGTH = 4K")
        .line("_estack", "_estack = 0x20011000;");
    let line = "4 KiB for the stack, 63.8 KiB more in the RAM beneath";
    assert_apart(&firmware, "TOP", line, [Some(4096), None, Some(0)]);

    let second_core = firmware.assign("__StackOneBottom = 0x2000f000; __StackOneTop = 0x20010000;");
    assert_apart(&second_core, "TOP", "4 KiB for the stack", [Some(4096), None, Some(0)]);
}

#[test]
fn riot_has_an_interrupt_stack() {
    let firmware = with_stack_section(".stack (NOLOAD) : { *(.bss.isr_stack) _estack = .; } >RAM")
        .with(Section::zeroed("isr_stack", 512).aligned(8));
    let parts = [Some(512), None, Some(ABOVE_THE_STATICS - 512)];
    assert_apart(&firmware, "RAM", "512 B for the interrupt stack, 63.3 KiB for a heap", parts);
}

#[test]
fn zephyr_moves_the_main_stack_to_an_array_that_starts_with_a_guard() {
    let firmware = Firmware::cortex_m()
        .with(Section::zeroed("z_main_stack", 1024).aligned(8))
        .with(Section::zeroed("z_interrupt_stacks", 2048 + 32).aligned(8))
        .line("_estack", "_estack = z_main_stack + 1024; CONFIG_ISR_STACK_SIZE = 2048;");
    let parts = [Some(2048), None, Some(ABOVE_THE_STATICS - 1024 - 2080)];
    assert_apart(&firmware, "RAM", "2 KiB for the interrupt stack, 60.8 KiB for a heap", parts);
}

#[test]
fn chibios_has_a_process_stack_on_either_side_of_the_main_stack() {
    let main = ".mstack (NOLOAD) : { . += 1K; _estack = .; } >RAM";
    let process = ".pstack (NOLOAD) : { __process_stack_base__ = .; . += 2K; __process_stack_end__ = .; } >RAM";
    for order in [[main, process], [process, main]] {
        let line = "1 KiB for the interrupt stack, 2 KiB for main's, 60.8 KiB for a heap";
        let parts = [Some(1024), Some(2048), Some(ABOVE_THE_STATICS - 3072)];
        assert_apart(&with_stack_section(&order.join("\n")), "RAM", line, parts);
    }
}

#[test]
fn klipper_leaves_its_stack_no_more_than_its_section() {
    let look_alike = Firmware::cortex_m()
        .append("_bss_end = .; _stack_start = _estack - 512;")
        .append(".stack 0x2000fe00 (NOLOAD) : { . += 512; } >RAM");
    for build in look_alike.builds() {
        assert!(build.check().region("RAM")["apart"].is_null());
    }
    let klipper = look_alike.assign("_text_vectortable_start = ORIGIN(FLASH);");
    let parts = [Some(512), None, Some(ABOVE_THE_STATICS - 512)];
    assert_apart(&klipper, "RAM", "512 B for the stack, 63.3 KiB for a heap", parts);
}
