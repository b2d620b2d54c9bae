use size_check_testkit::firmware::Firmware;
use size_check_testkit::{Linker, Section, Symbol, Target};

const ERROR: &str = "error[vector-table]";
const KEEP: &str = "KEEP(*(.isr_vector))";
const TABLE: &str = ".isr_vector : { KEEP(*(.isr_vector)) } >FLASH";

fn with_table(table: Section) -> Firmware {
    Firmware::cortex_m().without(".isr_vector").with(table)
}

fn with_reset_vector(symbol: &str) -> Firmware {
    with_table(Section::vector_table(".isr_vector", "_estack", symbol))
}

fn behind(header: Section) -> Firmware {
    Firmware::cortex_m().with(header).before(".isr_vector", ".head : { KEEP(*(.head)) } >FLASH")
}

fn inside_text(inputs: &str) -> Firmware {
    Firmware::cortex_m().edit(TABLE, "").edit("*(.text .text.*)", inputs)
}

#[test]
fn a_collected_table_is_mended_by_keep() {
    for build in Firmware::cortex_m().edit(KEEP, "*(.isr_vector)").flag("--gc-sections").builds() {
        let finding = build.check().only(ERROR);
        assert!(finding.source_line(&build).starts_with(".isr_vector"));
        build.relink(|it| it.edit("*(.isr_vector)", finding.fix("KEEP"))).check().assert_sound();
    }
}

#[test]
fn a_kept_table_that_no_object_has_is_missing() {
    for build in Firmware::cortex_m().without(".isr_vector").builds() {
        build.check().only(ERROR).assert_says("link the object that defines it");
    }
}

#[test]
fn a_table_in_a_section_without_flags_is_not_stored() {
    let table = Section::new(".isr_vector", "").address("_estack").address("Reset_Handler");
    for build in with_table(table).builds() {
        assert_eq!(build.check().only(ERROR).fix(".section"), r#".section .isr_vector, "a""#);
    }
}

#[test]
fn a_table_behind_the_code_is_mended_by_moving_it() {
    for build in Firmware::cortex_m().edit(TABLE, "").before(".rodata", TABLE).builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("move `.isr_vector` ahead of `.text`");
        build.check_elf_alone().only(ERROR);
        let fixed = build.relink(|it| it.edit(TABLE, "").before(finding.fix(".text"), TABLE));
        fixed.check().assert_sound();
    }
}

#[test]
fn a_table_behind_the_code_of_its_own_section_is_displaced_however_aligned() {
    for build in inside_text(&format!("*(.text .text.*) . = ALIGN(256); {KEEP}")).builds() {
        build.check().only(ERROR).assert_says("KEEP line first");
    }
}

#[test]
fn a_build_id_ahead_of_the_table_is_mended_by_naming_it() {
    if let Some(build) = Firmware::cortex_m().flag("--build-id").gnu_build() {
        let finding = build.check().only(ERROR);
        build.relink(|it| it.before(".rodata", finding.fix("*("))).check().assert_sound();
    }
}

#[test]
fn a_short_header_is_mended_by_aligning_the_table() {
    for build in behind(Section::new(".head", "a").fill(64, 0x22)).builds() {
        let finding = build.check().only(ERROR);
        let aligned = format!("{} {KEEP}", finding.fix("ALIGN"));
        build.relink(|it| it.edit(KEEP, &aligned)).check().assert_sound();
    }
}

#[test]
fn a_long_table_needs_more_alignment() {
    let system = Section::vector_table(".isr_vector", "_estack", "Reset_Handler");
    let table = (0..82).fold(system, |table, _| table.address("Default_Handler"));
    let firmware = with_table(table).flag("--nmagic");
    for build in firmware.clone().edit("0x08000000", "0x08000100").builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("ORIGIN of FLASH a multiple of 0x200");
        assert!(finding.source_line(&build).starts_with("FLASH"));
    }
    firmware.edit("0x08000000", "0x08000200").assert_sound();
}

#[test]
fn a_reset_vector_needs_the_thumb_bit() {
    let label = Section::new(".text.start", "ax").symbol(Symbol::label("start")).nops(4);
    for build in with_reset_vector("start").with(label).builds() {
        build.check().only(ERROR).assert_says("lacks the Thumb bit");
        build.check_elf_alone().only(ERROR);
        let function = Section::function("start").nops(4);
        build.relink(|it| it.without(".text.start").with(function)).check().assert_sound();
    }
}

#[test]
fn a_reset_vector_must_point_at_code() {
    for (symbol, words) in [("table", "into `.rodata`"), ("_estack", "outside the image")] {
        for build in with_reset_vector(symbol).builds() {
            build.check().only(ERROR).assert_says(words);
        }
    }
}

#[test]
fn a_boot_stage_ahead_of_the_table_is_sound() {
    behind(Section::new(".head", "ax").nops(256)).assert_sound();
}

#[test]
fn an_aligned_header_that_names_the_stack_and_the_entry_is_sound() {
    let header = Section::new(".head", "a").address("_estack").address("Reset_Handler");
    behind(header.zeros(512 - 8)).assert_sound();
}

#[test]
fn a_table_inside_text_is_sound() {
    inside_text(&format!("{KEEP} *(.text .text.*)")).assert_sound();
}

#[test]
fn a_table_at_a_bus_alias_of_flash_is_sound() {
    let firmware = Firmware::cortex_m()
        .region("ALIAS (rx) : ORIGIN = 0x00200000, LENGTH = 256K")
        .edit("} >FLASH", "} >ALIAS AT>FLASH");
    firmware.assert_sound();
}

#[test]
fn a_table_behind_an_entry_stub_in_ram_is_found_without_symbols() {
    let table = Section::new(".isr_vector", "a").address("_estack");
    let table = (1..16).fold(table, |table, _| table.address("Default_Handler"));
    let firmware = inside_text(&format!("*(.text .text.*) . = ALIGN(256); {KEEP}"))
        .without(".isr_vector")
        .with(table)
        .edit(" AT>FLASH", "")
        .edit(">FLASH", ">RAM");
    for build in firmware.builds() {
        build.check().assert_sound();
        build.stripped().check().assert_sound();
    }
}

#[test]
fn a_copy_of_the_table_in_ram_is_not_the_table() {
    let copy = Section::zeroed("vector_table", 256).aligned(4);
    Firmware::cortex_m().with(copy).assert_sound();
}

#[test]
fn cortex_a_is_left_alone() {
    let branches = Section::new(".isr_vector", "ax").call("Reset_Handler").nops(28);
    Firmware::for_target(Target::CortexA).with(branches).assert_sound();
    Firmware::for_target(Target::CortexA).assert_sound();
}

#[test]
fn an_image_that_never_had_a_table_is_sound() {
    Firmware::cortex_m().without(".isr_vector").edit(TABLE, "").assert_sound();
}

#[test]
fn a_table_is_found_when_the_script_discards_the_attributes() {
    let firmware = Firmware::cortex_m().append("/DISCARD/ : { *(.ARM.attributes) }");
    let build = firmware.line("_estack", "_estack = 0x30000000;").build(Linker::Lld);
    build.check().only("error[stack-pointer]");
}

#[test]
fn a_collected_table_is_missed_under_other_common_names() {
    for name in [".intvec", ".isr_vectors", ".fixed_vectors"] {
        let firmware = with_table(Section::vector_table(name, "_estack", "Reset_Handler"))
            .edit(KEEP, "*(.isr_vector)")
            .edit(".isr_vector", name);
        firmware.build(Linker::Lld).check().assert_sound();
        firmware.flag("--gc-sections").build(Linker::Lld).check().only(ERROR);
    }
}

#[test]
fn a_table_of_constructors_is_no_image_header() {
    const SHT_INIT_ARRAY: u32 = 14;
    const CONSTRUCTORS: &str = ".init_array : { *(.init_array) . = ALIGN(256); } >FLASH";
    let entry = Section::new(".init_array", "a").of_type(SHT_INIT_ARRAY).address("Reset_Handler");
    for build in Firmware::cortex_m().with(entry).before(".isr_vector", CONSTRUCTORS).builds() {
        build.check().only(ERROR).assert_says("move `.isr_vector` ahead of `.init_array`");
        let moved = build.relink(|it| it.edit(CONSTRUCTORS, "").before(".text", CONSTRUCTORS));
        moved.check().assert_sound();
    }
}

#[test]
fn only_the_entries_in_use_count_for_alignment() {
    let named = Section::new(".isr_vector", "a").symbol(Symbol::object("__Vectors").sized(960));
    let named = (0..25).fold(named.address("_estack"), |table, _| table.address("Reset_Handler"));
    let firmware = with_table(named.zeros(214 * 4)).flag("--nmagic");
    firmware.edit("0x08000000", "0x08000200").assert_sound();
}

#[test]
fn a_compilers_table_is_no_header_under_any_name_or_in_the_same_section() {
    let unwind = || Section::new(".ARM.extab.main", "a").fill(256, 0x22);
    let apart = Firmware::cortex_m().before(".isr_vector", ".unwind : { *(.ARM.extab*) } >FLASH");
    let inside = inside_text(&format!("*(.ARM.extab*) {KEEP} *(.text .text.*)"));
    for (firmware, words) in [(apart, "ahead of `.unwind`"), (inside, "KEEP line first")] {
        firmware.with(unwind()).builds().for_each(|it| it.check().only(ERROR).assert_says(words));
    }
}

#[test]
fn a_build_id_that_the_script_puts_first_is_moved_and_not_aligned_to() {
    let note = ".id : { *(.note.gnu.build-id) } >FLASH";
    for build in Firmware::cortex_m().flag("--build-id").before(".isr_vector", note).builds() {
        build.check().only(ERROR).assert_says("move `.isr_vector` ahead of `.id`");
    }
}

#[test]
fn a_system_handler_may_serve_other_exceptions_too() {
    let system = Section::vector_table(".isr_vector", "_estack", "Reset_Handler");
    let with_handler = |table| with_table(table).with(Section::function("SysTick_Handler").nops(4));
    for build in with_handler(system.clone().address("SysTick_Handler")).builds() {
        build.check().only(ERROR).assert_says("is word 16 of the vector table");
    }
    with_handler(system.clone().zeros(40).address("SysTick_Handler")).assert_sound();
    with_handler(system.address("SysTick_Handler").address("SysTick_Handler")).assert_sound();
}
