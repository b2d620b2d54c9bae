//! `over-budget` and `near-budget`.

use size_check_testkit::Linker;
use size_check_testkit::firmware::{CCM, Firmware};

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

#[test]
fn a_budget_on_a_region_that_only_spans_or_aliases_another_cannot_pass() {
    for length in ["256K", "1M"] {
        let all = format!("ALL (rx) : ORIGIN = ORIGIN(FLASH), LENGTH = {length}");
        let build = Firmware::cortex_m().region(&all).region(CCM).build(Linker::Lld);
        let budgets =
            ["max", "warn", "min-free", "max-growth"].map(|it| format!("regions.ALL.{it} = 1"));
        let group = "groups.all = { symbols = ['*'], max.ALL = 1 }".to_owned();
        for keys in budgets.iter().chain([&group]) {
            build.check_stating(keys).assert_unchecked("count in FLASH");
        }
        build.check_stating("regions.CCM.max = 1\nregions.FLASH.max = '1K'").assert_sound();
        build.check_stating("place = [{ symbol = 'table', region = 'ALL' }]").assert_sound();
        build
            .check_stating("place = [{ symbol = 'state', region = 'ALL' }]")
            .only("error[misplaced]");
    }
}

#[test]
fn a_group_in_a_spanning_region_with_one_section_of_its_own_cannot_pass() {
    let build = Firmware::cortex_m()
        .region("ALL (rx) : ORIGIN = ORIGIN(FLASH), LENGTH = 1M")
        .append(".tag ORIGIN(FLASH) + 512K : { LONG(1) } >ALL")
        .build(Linker::Lld);
    let group = "groups.all = { symbols = ['table'], max.ALL = 1 }";
    build.check_stating(group).assert_unchecked("count in FLASH");
}

#[test]
fn a_region_alias_names_its_region_in_every_budget() {
    let build = Firmware::cortex_m().assign("REGION_ALIAS(\"ROM\", FLASH);").build(Linker::Lld);
    build.check_stating("regions.ROM.max = 1").only("error[over-budget]");
    let group =
        |max| build.check_stating(&format!("groups.all = {{ symbols = ['*'], max = {max} }}"));
    group("{ ROM = 1 }").only("error[over-budget]");
    group("{ ROM = 1, FLASH = '1M' }").assert_unchecked("two budgets");
}

#[test]
fn an_allowance_covers_a_group_or_its_region_and_never_both() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    let budgets = "regions.FLASH.max = 1\ngroups.all = { symbols = ['*'], max.FLASH = 1 }";
    for (keys, left) in
        [("group = 'all'", None), ("region = 'FLASH'", Some("all")), ("reason = ''", Some("all"))]
    {
        let report = build
            .check_stating(&format!("{budgets}\nallow = [{{ code = 'over-budget', {keys} }}]"));
        assert_eq!(report.only("error[over-budget]").0["group"].as_str(), left, "{keys}");
    }
}
