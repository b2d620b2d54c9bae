//! Layouts in which the linker's table is right, and the two in which it is not.

use size_check_testkit::firmware::{Build, CCM, Firmware, placed_variable};
use size_check_testkit::{Linker, Section, Target};

#[track_caller]
fn assert_build_agrees(build: &Build) {
    let report = build.check();
    report.assert_sound();
    assert!(!build.linker_table.is_empty());
    for (region, &used) in &build.linker_table {
        assert_eq!(report.used(region), used, "{region}");
    }
    assert_eq!(report.bin_size(), build.project.flat_binary_size());
}

#[track_caller]
fn assert_agrees(firmware: Firmware) {
    for build in firmware.builds() {
        assert_build_agrees(&build);
    }
}

#[test]
fn the_plain_layout_on_each_first_class_target() {
    for target in [Target::CortexM, Target::CortexA, Target::X86_64] {
        assert_agrees(Firmware::for_target(target));
    }
}

#[test]
fn other_widths_and_byte_orders() {
    for target in [Target::RiscV32, Target::PowerPc, Target::PowerPc64] {
        let firmware = Firmware::for_target(target).before(".data", ".got : { *(.got) } >FLASH");
        assert_build_agrees(&firmware.build(Linker::Lld));
    }
}

#[test]
fn gaps_below_the_code_are_used() {
    assert_agrees(Firmware::cortex_m().edit(".isr_vector :", ".isr_vector 0x08010000 :"));
    assert_agrees(Firmware::cortex_m().edit(".text :", ".text 0x0800c000 :"));
}

#[test]
fn alignment_padding_is_used() {
    assert_agrees(Firmware::cortex_m().with(Section::zeroed("buffer", 40_000).aligned(512)));
    assert_agrees(Firmware::cortex_m().with(Section::variable("block", 8).aligned(512)));
}

#[test]
fn empty_sections_move_the_extent_and_not_the_flat_binary() {
    let veneers = ".gnu.sgstubs : ALIGN(128) { . = ALIGN(128); base = .; *(.gnu.sgstubs) } >FLASH";
    assert_agrees(Firmware::cortex_m().append(veneers));
    assert_agrees(Firmware::cortex_m().without(".data.settings"));
}

#[test]
fn reservations_of_a_fixed_size_are_used_even_up_to_the_top() {
    assert_agrees(Firmware::cortex_m().append(".heap (NOLOAD) : { . += 0xff20; } >RAM"));
    assert_agrees(Firmware::cortex_m().append(".store (NOLOAD) : { . += 2K; } >FLASH"));
}

#[test]
fn the_script_decides_between_regions_that_overlap() {
    let banks = "SRAM1 (rw) : ORIGIN = 0x20000000, LENGTH = 48K";
    assert_agrees(Firmware::cortex_m().region(banks));
    assert_agrees(Firmware::cortex_m().region("BANK (rw) : ORIGIN = 0x20000000, LENGTH = 0"));
    let nested = Firmware::cortex_m().region("CONFIG (r) : ORIGIN = 0x0803f800, LENGTH = 2K");
    assert_agrees(nested.append(".config : { LONG(1) } >CONFIG"));
}

#[test]
fn an_orphan_carries_on_in_the_region_before_it() {
    let firmware = Firmware::cortex_m()
        .region("SECTOR0 (r) : ORIGIN = 0x08000000, LENGTH = 16K")
        .with(Section::new(".lookup", "a").fill(64, 0x22));
    for build in firmware.builds() {
        assert_eq!(build.check().used("SECTOR0"), build.linker_table["SECTOR0"]);
    }
}

#[test]
fn regions_are_found_through_their_aliases() {
    let firmware = Firmware::cortex_m().assign(r#"REGION_ALIAS("REGION_DATA", RAM);"#);
    assert_agrees(firmware.edit(">RAM", ">REGION_DATA"));
}

#[test]
fn code_that_runs_at_address_zero_counts_in_both_regions() {
    let firmware = Firmware::cortex_m()
        .region("ITCM (rwx) : ORIGIN = 0, LENGTH = 16K")
        .with(Section::new(".ramfunc", "ax").nops(120))
        .append(".ramfunc : { *(.ramfunc) } >ITCM AT>FLASH source = LOADADDR(.ramfunc);");
    assert_agrees(firmware);
}

#[test]
fn overlays_share_their_run_address() {
    let firmware = Firmware::cortex_m()
        .region(CCM)
        .with(Section::new(".one", "ax").nops(400))
        .with(Section::new(".two", "ax").nops(100))
        .append("OVERLAY : { .one { *(.one) } .two { *(.two) } } >CCM AT>FLASH")
        .append("one = LOADADDR(.one); two = LOADADDR(.two);");
    firmware.gnu_build().iter().for_each(assert_build_agrees);
}

#[test]
fn tbss_takes_room_as_its_linker_has_it() {
    let firmware = Firmware::cortex_m().with(Section::new(".tbss", "awT").nobits().zeros(1000));
    assert_agrees(firmware.append(".tbss : { *(.tbss) } >RAM"));
}

#[test]
fn regions_may_reach_the_end_of_the_address_space() {
    assert_agrees(
        Firmware::cortex_m().edit("0x08000000, LENGTH = 256K", "0xffff0000, LENGTH = 64K"),
    );
    assert_agrees(Firmware::for_target(Target::X86_64).edit("0x20000000", "0xffffffff80000000"));
}

#[test]
fn a_region_without_a_limit_may_pass_the_end_of_the_address_space() {
    let firmware = Firmware::for_target(Target::X86_64).line("_estack", "_estack = 0x20010000;");
    for build in firmware.builds() {
        let build = build.without_relinking(|it| it.edit("64K", "-1"));
        let report = build.check_stating("regions.RAM = { max = '50%', min-free = '1K' }");
        report.assert_sound();
        assert_eq!(report.used("RAM"), build.linker_table["RAM"]);
        assert_eq!(report.region("RAM")["free"], u64::MAX - build.linker_table["RAM"]);
    }
}

#[test]
fn a_map_file_gives_the_same_figures_as_the_script() {
    let Some(build) = Firmware::cortex_m().gnu_build() else { return };
    let by_map = build.check_with(&["fw.elf", "--map", "fw.map"]);
    assert_eq!(by_map.image["regions"], build.check().image["regions"]);
}

#[test]
fn a_copy_stored_at_an_address_is_used_though_the_linker_omits_it() {
    let firmware = Firmware::cortex_m().before(".data", "_etext = .;").edit(" AT>FLASH", "");
    for build in firmware.edit(".data :", ".data : AT(_etext)").builds() {
        let report = build.check();
        assert_eq!(report.used("FLASH"), build.linker_table["FLASH"] + 24);
        assert_eq!(report.used("FLASH"), build.project.flat_binary_size());
        report.assert_note("the stored copy of `.data`");

        let follower = build.relink(|it| it.before(".bss", ".more : { LONG(1) } >RAM"));
        follower.check().assert_note("the stored copy of `.data`");
    }
}

#[test]
fn nobits_takes_no_flash_though_lld_charges_for_it() {
    let pool = placed_variable(".pool", "pool").nobits().zeros(512);
    let firmware = Firmware::cortex_m().with(pool).append(".pool : { *(.pool) } >RAM AT>FLASH");
    let build = firmware.build(Linker::Lld);
    let report = build.check();
    assert_eq!(report.used("FLASH"), build.linker_table["FLASH"] - 512);
    assert_eq!(report.used("FLASH"), build.project.flat_binary_size());
    report.assert_note("NOBITS section `.pool`");
}
