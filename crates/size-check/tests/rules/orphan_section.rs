use size_check_testkit::firmware::{Firmware, placed_variable};
use size_check_testkit::{Linker, Section};

const WARNING: &str = "warning[orphan-section]";

fn with_lookup() -> Firmware {
    Firmware::cortex_m().with(Section::new(".lookup", "a").fill(64, 0x22))
}

#[test]
fn an_orphan_is_mended_by_its_statement() {
    let zeros = Firmware::cortex_m().with(placed_variable(".noinit", "pool").nobits().zeros(64));
    for build in with_lookup().builds().chain(zeros.builds()) {
        let finding = build.check().only(WARNING);
        finding.assert_says("its 64 B");
        let fixed = build.relink(|it| it.before(".data", finding.fix("*(")));
        fixed.check().assert_sound();
        assert_eq!(fixed.linker_table, build.linker_table);
    }
}

#[test]
fn a_missing_wildcard_is_mended_inside_the_parent() {
    let plain = Section::new(".rodata", "a").fill(4, 0x22);
    let firmware = Firmware::cortex_m().with(plain).edit("*(.rodata .rodata.*)", "*(.rodata)");
    for build in firmware.builds() {
        let finding = build.check().only(WARNING);
        let both = format!("*(.rodata) {}", finding.fix("*("));
        build.relink(|it| it.edit("*(.rodata)", &both)).check().assert_sound();
    }
}

#[test]
fn a_part_of_the_script_says_nothing_of_orphans() {
    for build in with_lookup().builds() {
        let script = build.project.read_text("link.ld");
        let (memory, _) = script.split_once("SECTIONS").unwrap();
        let addition = "SECTIONS { .extra : { *(.extra) } >FLASH }";
        for rest in ["", addition, &format!("{addition} INSERT AFTER .text;")] {
            build.project.write("link.ld", format!("{memory}{rest}"));
            build.check().assert_sound();
        }
    }
}

#[test]
fn empty_and_unallocated_sections_are_sound() {
    let firmware = Firmware::cortex_m().with(Section::new(".empty", "a"));
    firmware.with(Section::new(".log", "").fill(64, 0x22)).assert_sound();
}

#[test]
fn sections_that_the_linker_makes_are_sound() {
    let unwind = Section::new(".ARM.extab", "a").fill(8, 0xb0);
    let build = Firmware::cortex_m().with(unwind).flag("--build-id").build(Linker::Lld);
    build.check().assert_sound();
}
