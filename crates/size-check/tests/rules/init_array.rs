use size_check_testkit::firmware::{Firmware, INIT_ARRAY};
use size_check_testkit::{Section, Symbol};

const ERROR: &str = "error[init-array]";
const SHT_INIT_ARRAY: u32 = 14;
const SORTED: &str = "KEEP(*(SORT(.init_array.*))) ";
const APART: &str = ".early : { KEEP(*(.init_array.00200)) } >FLASH";

fn entry(section: &str, function: &str) -> Section {
    Section::new(section, "a").of_type(SHT_INIT_ARRAY).address(function)
}

/// `late` has no priority, and `early` has one.
fn with_constructors(early: &str) -> Firmware {
    Firmware::cortex_m()
        .startup_reads("_sidata _sdata _edata _sbss _ebss __init_array_start __init_array_end")
        .before(".data", INIT_ARRAY)
        .with(Section::function(early).nops(4))
        .with(Section::function("late").nops(4))
        .with(entry(".init_array.00200", early))
        .with(entry(".init_array", "late"))
}

fn with_one_apart(early: &str) -> Firmware {
    with_constructors(early).edit(SORTED, "").before(".data", APART)
}

#[test]
fn constructors_between_their_bounds_are_sound() {
    with_constructors("early").assert_sound();
}

#[test]
fn an_entry_outside_the_bounds_is_named() {
    for build in with_one_apart("early").builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("never calls `early`");
        assert_eq!(finding.source_line(&build), APART);
        build.check_elf_alone().only(ERROR);
    }
}

#[test]
fn a_lone_frame_dummy_outside_the_bounds_is_sound() {
    with_one_apart("frame_dummy").assert_sound();
}

#[test]
fn entries_between_bounds_of_the_projects_own_are_sound() {
    let own = "{ first_start = .; KEEP(*(.init_array.00200)) first_end = .; }";
    with_one_apart("early").edit("{ KEEP(*(.init_array.00200)) }", own).assert_sound();
}

#[test]
fn the_constructor_of_globals_is_found_amid_other_contents() {
    let firmware = with_constructors("_GLOBAL__sub_I_uart")
        .edit(SORTED, "")
        .edit("*(.rodata .rodata.*)", "*(.rodata .rodata.*) KEEP(*(.init_array.*))");
    for build in firmware.builds() {
        assert_eq!(build.check().only(ERROR).text("section"), ".rodata");
    }
}

#[test]
fn destructors_in_the_same_section_are_no_lost_constructors() {
    const SHT_FINI_ARRAY: u32 = 15;
    let destructor = Section::new(".fini_array", "a").of_type(SHT_FINI_ARRAY).address("late");
    let both = "__init_array_end = .; KEEP(*(.fini_array))";
    with_constructors("early").with(destructor).edit("__init_array_end = .;", both).assert_sound();
}

#[test]
fn data_and_padding_between_the_bounds_are_named() {
    let version = Section::new(".version", "a").symbol(Symbol::object("version")).word(0x0102);
    let firmware = with_constructors("early");
    let cases = [
        (firmware.clone().with(version), "KEEP(*(.version))", "`version` lies between"),
        (firmware, ". = ALIGN(256);", "padding lies between"),
    ];
    for (firmware, extra, words) in cases {
        let end = format!("{extra} __init_array_end = .;");
        for build in firmware.edit("__init_array_end = .;", &end).builds() {
            build.check().only(ERROR).assert_says(words);
        }
    }
}

#[test]
fn bounds_that_nothing_reads_may_hold_anything() {
    let bounds = "__init_array_start = .; . += 6; __init_array_end = .; . = ALIGN(4); } >FLASH";
    Firmware::cortex_m().edit(". = ALIGN(4); } >FLASH", bounds).assert_sound();
}

#[test]
fn constructors_that_the_script_discards_on_purpose_are_sound() {
    let firmware = with_constructors("early").line(".init_array", "").flag("--gc-sections");
    let firmware = firmware.startup_reads("_sidata _sdata _edata _sbss _ebss");
    if let Some(build) = firmware.gnu_build() {
        build.check_with_map().only(ERROR).assert_says("discarded the constructors of startup.o");
        let discarded = build.relink(|it| it.append("/DISCARD/ : { *(.init_array*) }"));
        discarded.check_with_map().assert_sound();
    }
}
