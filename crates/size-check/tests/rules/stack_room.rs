use size_check_testkit::Section;
use size_check_testkit::firmware::{CCM, Firmware, placed_variable};

const ERROR: &str = "error[stack-room]";

/// The script asks for 4 KiB of stack, and the variables leave `room`.
fn leaving(room: usize) -> Firmware {
    let buffer = Section::zeroed("buffer", 64 * 1024 - 224 - room);
    Firmware::cortex_m().with(buffer).assign("_Min_Stack_Size = 0x1000;")
}

#[test]
fn too_little_room_is_mended_by_freeing_what_it_says() {
    for build in leaving(4000).builds() {
        let finding = build.check().only(ERROR);
        assert_eq!(finding.source_line(&build), "_Min_Stack_Size = 0x1000;");
        assert_eq!(finding.text("section"), ".bss");
        finding.assert_says("free 96 B");
    }
    leaving(4000 + 96).assert_sound();
}

#[test]
fn a_heap_of_fixed_size_is_no_room_for_the_stack() {
    let with_heap = leaving(0x1400).append(".heap (NOLOAD) : { . += 0x800; } >RAM");
    // lld puts a section that is not allocated at address 0.
    let unallocated = with_heap.clone().edit("NOLOAD", "COPY").gnu_build();
    for build in with_heap.builds().chain(unallocated) {
        assert_eq!(build.check().only(ERROR).text("section"), ".heap");
    }
}

#[test]
fn budgets_toml_names_another_minimum() {
    for build in leaving(512).edit("_Min_Stack_Size", "least").builds() {
        build.check().assert_sound();
        build.check_stating(r#"symbols.min-stack = "least""#).only(ERROR);
    }
}

#[test]
fn a_reservation_that_holds_the_stack_is_sound() {
    leaving(0x1200).append("._user_heap_stack (NOLOAD) : { . += 0x1200; } >RAM").assert_sound();
}

#[test]
fn a_heap_that_takes_the_rest_is_sound() {
    leaving(0x1200).append(".heap (NOLOAD) : { . = ABSOLUTE(_estack); } >RAM").assert_sound();
}

#[test]
fn a_stack_in_another_bank_is_sound() {
    leaving(0).region(CCM).line("_estack", "_estack = 0x10010000;").assert_sound();
}

#[test]
fn a_stack_below_the_statics_has_the_room_down_to_the_origin() {
    let below = |top: &str| {
        Firmware::cortex_m()
            .line("_estack", &format!("_estack = {top}; _Min_Stack_Size = 0x1000;"))
            .edit(".data :", &format!(".data {top} :"))
    };
    below("0x20001000").assert_sound();
    for build in below("0x20000800").builds() {
        build.check().only(ERROR).assert_says("meets the start of RAM");
    }
}

#[test]
fn a_stack_that_is_an_array_has_the_size_of_the_array() {
    let array = |size| {
        let firmware = Firmware::cortex_m().with(Section::zeroed("main_stack", size).aligned(8));
        firmware.line("_estack", "_Min_Stack_Size = 0x1000;").append("_estack = _ebss;")
    };
    array(0x1000).assert_sound();
    for build in array(0x800).builds() {
        build.check().only(ERROR).assert_says("has 2,048 B of room");
    }
}

#[test]
fn the_script_gives_the_minimum_of_a_stripped_elf() {
    for (short, enough) in leaving(4000).builds().zip(leaving(4096).builds()) {
        short.stripped().check().only(ERROR).assert_says("free 96 B");
        enough.stripped().check().assert_sound();
    }
}

#[test]
fn a_top_amid_the_variables_or_right_behind_them_has_no_room() {
    let inside = Firmware::cortex_m().line("_estack", "_estack = 0x20000040;");
    let behind = (Firmware::cortex_m().line("_estack", "").append("_estack = ALIGN(8);"))
        .startup_reads("_sidata _sdata _edata _sbss _ebss state");
    for build in inside.builds().chain(behind.builds()) {
        let finding = build.check().only(ERROR);
        finding.assert_says("overwrite `state`");
        assert!(finding.source_line(&build).starts_with("_estack"));
    }
}

#[test]
fn an_array_that_code_uses_and_has_a_section_to_itself_is_a_warning() {
    let firmware = (Firmware::cortex_m().line("_estack", ""))
        .with(placed_variable(".core", "memory").nobits().zeros(1024).aligned(8))
        .with(Section::function("paint").load_address("memory"))
        .append(".core (NOLOAD) : { *(.core) _estack = .; } >RAM");
    for build in firmware.builds() {
        build.check().only("warning[stack-room]");
    }
}

#[test]
fn an_array_of_any_name_or_room_with_no_name_is_a_stack() {
    let firmware = Firmware::cortex_m().line("_estack", "");
    firmware
        .clone()
        .with(Section::zeroed("stk", 1024).aligned(8))
        .append("_estack = _ebss;")
        .assert_sound();
    firmware.edit("_ebss = .;", "_ebss = .; . += 0x400; . = ALIGN(8); _estack = .;").assert_sound();
}
