//! `over-budget` and `near-budget`.

use size_check_testkit::Linker;

use crate::firmware::Firmware;

#[test]
fn each_limit_passes_at_the_byte_and_fails_one_past_it() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    let (flash, ram) = (build.linker_table["FLASH"], build.linker_table["RAM"]);
    let free = 64 * 1024 - ram;
    let limits = [
        ("regions.FLASH.max", flash, flash - 1, "error[over-budget]"),
        ("regions.RAM.min-free", free, free + 1, "error[over-budget]"),
        ("max-bin", flash, flash - 1, "error[over-budget]"),
        ("regions.FLASH.warn", flash, flash - 1, "warning[near-budget]"),
    ];
    for (key, met, missed, title) in limits {
        build.check_stating(&format!("{key} = {met}")).assert_sound();
        let line = format!("{key} = {missed}");
        let finding = build.check_stating(&line).only(title);
        assert_eq!(finding.source_line(&build), line);
        finding.assert_says(" 1 B");
    }
}

#[test]
fn a_region_that_is_over_is_not_also_near() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    build.check_stating("regions.RAM = { max = 100, warn = 50 }").only("error[over-budget]");
}

#[test]
fn without_regions_only_a_budget_in_bytes_can_be_held() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    build.check_with(&["fw.elf", "--max", "RAM=224"]).assert_sound();
    build.check_with(&["fw.elf", "--max", "RAM=223"]).only("error[over-budget]");
    build.check_with(&["fw.elf", "--max", "RAM=90%"]).assert_unchecked("needs the length");
}
