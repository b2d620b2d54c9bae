use size_check_testkit::Target;
use size_check_testkit::firmware::{CCM, Firmware};

fn with_top(address: &str) -> Firmware {
    Firmware::cortex_m().line("_estack", &format!("_estack = {address};"))
}

#[test]
fn a_wrong_top_is_mended_by_the_end_of_ram() {
    let cases = [
        ("0x2001000", "error[stack-pointer]"),
        ("0x20010008", "error[stack-pointer]"),
        ("0x20000000", "error[stack-pointer]"),
        ("0x08010000", "error[stack-pointer]"),
        ("0x2000ffff", "warning[stack-pointer]"),
        ("0x2000fffc", "warning[stack-pointer]"),
    ];
    for (top, title) in cases {
        for build in with_top(top).builds() {
            let finding = build.check().only(title);
            assert_eq!(finding.source_line(&build), format!("_estack = {top};"));
            build.relink(|it| it.line("_estack", finding.fix("ORIGIN"))).check().assert_sound();
        }
    }
}

#[test]
fn a_misaligned_stack_section_is_mended_by_aligning_its_top() {
    let stack = ".stack (NOLOAD) : { . += 0x404; _estack = .; } >RAM";
    for build in Firmware::cortex_m().line("_estack", "").append(stack).builds() {
        let finding = build.check().only("warning[stack-pointer]");
        build.check_elf_alone().only("warning[stack-pointer]");
        let aligned = format!("{} _estack = .;", finding.fix("ALIGN"));
        build.relink(|it| it.edit("_estack = .;", &aligned)).check().assert_sound();
    }
}

#[test]
fn exactly_the_end_of_ram_is_sound() {
    with_top("0x20010000").assert_sound();
}

#[test]
fn another_bank_is_sound_whether_the_script_or_budgets_toml_declares_it() {
    with_top("0x10010000").region(CCM).assert_sound();
    for build in with_top("0x10010000").builds() {
        let bank = r#"regions.CCM = { origin = 0x10000000, length = "64K" }"#;
        build.check_stating(bank).assert_sound();
    }
}

#[test]
fn a_stack_section_in_a_region_marked_rx_is_sound() {
    Firmware::cortex_m()
        .region("m_fast (rx) : ORIGIN = 0x10000000, LENGTH = 64K")
        .line("_estack", "")
        .append(".stack (NOLOAD) : { . += 0x400; _estack = .; } >m_fast")
        .assert_sound();
}

#[test]
fn without_a_table_or_without_regions_nothing_is_said() {
    Firmware::for_target(Target::CortexA).line("_estack", "_estack = 0x7001;").assert_sound();
    for build in with_top("0x30000000").builds() {
        build.check_elf_alone().assert_sound();
    }
}

#[test]
fn the_line_that_is_there_is_not_the_fix() {
    for build in Firmware::cortex_m().edit("LENGTH = 64K", "LENGTH = 3670080K").builds() {
        let finding = build.check().only("error[stack-pointer]");
        finding.assert_says("correct the LENGTH of RAM");
        assert!(finding.source_line(&build).starts_with("RAM"));
    }
}

#[test]
fn a_stale_top_is_not_mended_by_the_scripts_own_line() {
    for build in Firmware::cortex_m().edit("LENGTH = 64K", "LENGTH = 128K").builds() {
        let report = build.without_relinking(|it| it.edit("128K", "64K")).check();
        report.first("error[stack-pointer]").assert_says("link again");
    }
}
