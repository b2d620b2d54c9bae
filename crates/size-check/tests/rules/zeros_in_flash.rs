use size_check_testkit::Section;
use size_check_testkit::firmware::{Firmware, placed_variable};

const WARNING: &str = "warning[zeros-in-flash]";

fn with_data(contents: impl FnOnce(Section) -> Section) -> Firmware {
    let settings = contents(placed_variable(".data.settings", "settings"));
    Firmware::cortex_m().without(".data.settings").with(settings)
}

#[test]
fn a_stored_buffer_of_zeros_is_mended_by_noload_which_saves_what_it_says() {
    let firmware = Firmware::cortex_m()
        .with(placed_variable(".dma", "buffer").zeros(4096))
        .append(".dma : { *(.dma) } >RAM AT>FLASH");
    for build in firmware.builds() {
        let report = build.check();
        let finding = report.only(WARNING);
        finding.assert_says("to save 4,096 B");
        build.check_elf_alone().only(WARNING);

        let fixed = build.relink(|it| it.edit(".dma :", finding.fix("NOLOAD"))).check();
        fixed.assert_sound();
        assert_eq!(report.used("FLASH") - fixed.used("FLASH"), 4096);
    }
}

#[test]
fn gnu_ld_stores_a_buffer_that_follows_bss_in_flash() {
    let firmware = Firmware::cortex_m()
        .with(placed_variable(".dma", "buffer").zeros(4096))
        .append(".dma : { *(.dma) } >RAM");
    if let Some(build) = firmware.gnu_build() {
        assert_eq!(build.check().only(WARNING).text("section"), ".dma");
    }
}

#[test]
fn data_of_zeros_is_sent_to_bss_and_not_made_noload() {
    for build in with_data(|data| data.zeros(1024)).builds() {
        let section = format!("{}.settings", build.check().only(WARNING).fix(".bss"));
        let moved = placed_variable(&section, "settings").nobits().zeros(1024);
        build.relink(|it| it.without(".data.settings").with(moved)).check().assert_sound();
    }
}

#[test]
fn a_small_data_section_is_sound() {
    with_data(|data| data.zeros(64)).assert_sound();
}

#[test]
fn data_that_is_only_mostly_zero_is_sound() {
    with_data(|data| data.zeros(4096).word(1)).assert_sound();
}

#[test]
fn large_zeroed_variables_amid_initial_values_are_named() {
    let with_zeros =
        |size| Firmware::cortex_m().with(placed_variable(".data.frames", "frames").zeros(size));
    for build in with_zeros(4096).builds() {
        build.check().only(WARNING).assert_says("`frames` (4,096 B)");
    }
    with_zeros(512).assert_sound();
}
