use size_check_testkit::firmware::{Firmware, Report, placed_variable};
use size_check_testkit::{Linker, Section, Target};

const ERROR: &str = "error[reserved-range]";
const SETTINGS: &str = r#"reserved = [{ name = "settings", origin = 0x08000800, length = "1K" }]"#;
const AREA: &str = ".settings 0x08000800 (NOLOAD) : { . += 1K; } >FLASH";

fn reserving(origin: u64, length: u64) -> String {
    format!("reserved = [{{ origin = {origin:#x}, length = {length} }}]")
}

#[test]
fn the_last_stored_byte_counts_and_the_next_does_not() {
    for build in Firmware::cortex_m().builds() {
        let end = 0x0800_0000 + build.project.flat_binary_size();
        build.check_stating(&reserving(end, 1024)).assert_sound();
        let finding = build.check_stating(&reserving(end - 1, 1024)).only(ERROR);
        finding.assert_says("`.data` takes 1 B");
        assert!(finding.source_line(&build).starts_with("reserved"));
    }
}

#[test]
fn variables_and_the_stack_count() {
    for build in Firmware::cortex_m().builds() {
        assert_eq!(
            build.check_stating(&reserving(0x2000_0080, 4)).only(ERROR).text("section"),
            ".bss"
        );
        build.check_stating(&reserving(0x2000_ff00, 256)).only(ERROR).assert_says("the stack");
    }
}

#[test]
fn a_noload_section_that_names_the_area_is_sound() {
    for build in Firmware::cortex_m().append(AREA).builds() {
        build.check_stating(SETTINGS).assert_sound();
    }
}

#[test]
fn a_noload_area_amid_a_segment_is_erased_by_a_probe() {
    let firmware = Firmware::cortex_m().before(".rodata", AREA);
    let Some(build) = firmware.gnu_build() else { return };
    let finding = build.check_stating(SETTINGS).only(ERROR);
    finding.assert_says("flashing the ELF erases the range `settings`");
    finding.assert_says("move `.settings` after every loaded section");
    build.relink(|it| it.edit(AREA, "").append(AREA)).check_stating(SETTINGS).assert_sound();
}

#[test]
fn loaded_headers_count_until_nmagic_removes_them() {
    for build in Firmware::cortex_m().edit("0x08000000", "0x08004200").builds() {
        let bootloader = reserving(0x0800_0000, 0x4200);
        let finding = build.check_stating(&bootloader).all(ERROR).remove(0);
        build.relink(|it| it.flag(finding.fix("nmagic"))).check_stating(&bootloader).assert_sound();
    }
}

#[test]
fn the_filler_of_a_flat_binary_only_warns() {
    let firmware = Firmware::cortex_m()
        .region("TAIL (r) : ORIGIN = 0x08080000, LENGTH = 1K")
        .append(".tail : { LONG(1) } >TAIL");
    for build in firmware.builds() {
        build.check_stating(&reserving(0x0803_0000, 1024)).only("warning[reserved-range]");
    }
}

#[test]
fn a_range_needs_no_symbols() {
    for build in Firmware::cortex_m().builds() {
        build.stripped().check_stating(&reserving(0x0800_0100, 4)).only(ERROR);
    }
}

/// An application at 4 KiB that must keep clear of a bootloader with `extra` more bytes.
fn beside_a_bootloader(extra: usize) -> impl Iterator<Item = Report> {
    let application = Firmware::cortex_m().edit("0x08000000", "0x08001000").flag("--nmagic");
    application.builds().map(move |build| {
        let bootloader = Firmware::cortex_m().with(Section::constant("keys", extra));
        let bootloader = bootloader.build(build.project.linker);
        build.project.write("boot.elf", bootloader.project.read("fw.elf"));
        build.project.write("boot.ld", bootloader.project.read("link.ld"));
        build.check_stating(
            "reserved = [{ image = 'boot' }]\n\
             [image.boot]\nelf = 'boot.elf'\nlinker-script = 'boot.ld'",
        )
    })
}

#[test]
fn another_image_may_share_ram_and_not_flash() {
    beside_a_bootloader(1000).for_each(|report| report.assert_sound());
    beside_a_bootloader(4000).for_each(|report| report.only(ERROR).assert_says("image `boot`"));
}

#[test]
fn another_image_that_cannot_be_read_cannot_pass() {
    let keys = "reserved = [{ image = 'boot' }]\n[image.boot]\nelf = 'no.elf'\nlinker-script = []";
    for build in Firmware::cortex_m().builds() {
        build.check_stating(keys).assert_unchecked("image `boot` could not be read");
    }
}

#[test]
fn a_buffer_that_runs_over_a_range_does_not_name_it() {
    let firmware = Firmware::cortex_m()
        .with(placed_variable(".frames", "frame").zeros(4096))
        .append(".frames 0x20001000 (NOLOAD) : { *(.frames) } >RAM");
    for build in firmware.builds() {
        let finding = build.check_stating(&reserving(0x2000_1800, 256)).only(ERROR);
        finding.assert_says("`.frames` takes 256 B");
        build.check_stating(&reserving(0x2000_1000, 4096)).assert_sound();
    }
}

#[test]
fn the_stack_counts_with_no_vector_table() {
    let build = Firmware::for_target(Target::RiscV32).build(Linker::Lld);
    build.check_stating(&reserving(0x2000_ff00, 256)).only(ERROR).assert_says("the stack");
}

#[test]
fn a_section_may_not_enter_a_region_that_overlaps_its_own_in_part() {
    let with_page = |origin: &str| {
        Firmware::cortex_m()
            .with(Section::constant("font", 0x3f000))
            .region(&format!("STATE (r) : ORIGIN = {origin}, LENGTH = 8K"))
    };
    for build in with_page("0x0803f000").builds() {
        let finding = build.check().only("error[reserved-range]");
        assert_eq!(finding.fix("LENGTH"), "ORIGIN = 0x08000000, LENGTH = 0x3f000");
    }
    // Not entered, and nested.
    with_page("0x0803f800").assert_sound();
    with_page("0x08010000").assert_sound();
    Firmware::cortex_m().region("CODE (rx) : ORIGIN = 0x08000000, LENGTH = 256K").assert_sound();
}
