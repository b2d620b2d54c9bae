//! The figures where the regions or the section headers are missing.

use size_check_testkit::firmware::Firmware;
use size_check_testkit::{Linker, Section};

#[test]
fn without_regions_the_sections_are_summed_and_no_length_is_made_up() {
    let firmware = Firmware::cortex_m().with(Section::zeroed("buffer", 1000).aligned(4));
    for build in firmware.builds() {
        let report = build.check_elf_alone();
        assert!(report.image["estimated"].is_string());
        for (region, &used) in &build.linker_table {
            assert_eq!(report.used(region), used);
            assert!(report.region(region)["length"].is_null());
            assert!(report.region(region)["free"].is_null());
        }
    }
}

#[test]
fn without_section_headers_the_segments_are_measured() {
    for build in Firmware::cortex_m().builds() {
        let flat_binary = build.project.flat_binary_size();
        let build = build.without_section_headers();
        let report = build.check();
        report.assert_sound();
        assert!(report.image["estimated"].is_string());
        assert_eq!(report.bin_size(), flat_binary);
        for (region, &used) in &build.linker_table {
            assert_eq!(report.used(region), used);
        }
    }
}

#[test]
fn loaded_elf_headers_are_not_counted_as_contents() {
    let build = Firmware::cortex_m().edit("0x08000000", "0x08004200").build(Linker::Lld);
    let flat_binary = build.project.flat_binary_size();
    assert_eq!(build.check().bin_size(), flat_binary);
    // The stack pointer's low bytes are zero, like the padding ahead of them.
    assert!(flat_binary - build.without_section_headers().check().bin_size() < 4);
}
