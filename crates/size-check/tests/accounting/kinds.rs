//! Whether a region is taken for flash or for RAM.

use size_check_testkit::Linker;
use size_check_testkit::firmware::Firmware;

/// Regions with names that say nothing.
fn unnamed(code_attributes: &str, data_attributes: &str) -> Firmware {
    Firmware::cortex_m()
        .edit("FLASH (rx)", &format!("FLASH {code_attributes}"))
        .edit("RAM (rwx)", &format!("RAM {data_attributes}"))
        .edit("FLASH", "m_text")
        .edit("RAM", "m_data")
}

#[test]
fn the_contents_decide_where_attributes_are_missing_or_misleading() {
    for (code, data) in [("(RX)", "(RW)"), ("", ""), ("(rwx)", "(rwx)"), ("(rx)", "(rx)")] {
        for build in unnamed(code, data).builds() {
            build.check().assert_sound();
            for report in [build.check(), build.check_with(&["regions", "-T", "link.ld"])] {
                assert_eq!(report.region("m_text")["kind"], "flash");
                assert_eq!(report.region("m_data")["kind"], "ram");
            }
        }
    }
}

#[test]
fn a_region_that_holds_the_code_and_the_variables_is_ram() {
    for build in unnamed("(rx)", "(rw)").edit(" AT>m_text", "").edit(">m_data", ">m_text").builds()
    {
        let report = build.check();
        report.assert_sound();
        assert_eq!(report.region("m_text")["kind"], "ram");
    }
}

#[test]
fn the_name_outranks_the_attributes_and_budgets_toml_outranks_the_name() {
    let build = Firmware::cortex_m()
        .region("EEPROM (rw) : ORIGIN = 0x08080000, LENGTH = 4K")
        .region("ITCM (rx) : ORIGIN = 0, LENGTH = 16K")
        .region("SPARE : ORIGIN = 0x40000000, LENGTH = 4K")
        .build(Linker::Lld);
    let report = build.check();
    assert_eq!(report.region("EEPROM")["kind"], "flash");
    assert_eq!(report.region("ITCM")["kind"], "ram");
    assert!(report.region("SPARE")["kind"].is_null());
    let regions = build.check_with(&["regions", "-T", "link.ld"]);
    assert_eq!(regions.region("EEPROM")["kind_because"], "name");
    assert_eq!(build.check_stating("regions.itcm.kind = 'flash'").region("ITCM")["kind"], "flash");
}

#[test]
fn a_read_only_region_named_for_a_stack_or_for_scratch_is_flash() {
    for name in ["ZIGBEE_STACK", "SCRATCH"] {
        let build = Firmware::cortex_m()
            .region(&format!("{name} (rx) : ORIGIN = 0x08040000, LENGTH = 4K"))
            .region("SCRATCH_X (rwx) : ORIGIN = 0x20040000, LENGTH = 4K")
            .append(&format!(".blob : {{ LONG(7) }} >{name}"))
            .build(Linker::Lld);
        let report = build.check();
        report.assert_sound();
        assert_eq!(report.region(name)["kind"], "flash");
        assert_eq!(report.region("SCRATCH_X")["kind"], "ram");
    }
}

#[test]
fn a_region_for_code_that_adjoins_the_sram_is_ram() {
    for (origin, kind) in [("0x20010000", "ram"), ("0x28000000", "flash")] {
        let region = format!("m_fast (rx) : ORIGIN = {origin}, LENGTH = 4K");
        let build = Firmware::cortex_m().region(&region).build(Linker::Lld);
        assert_eq!(build.check().region("m_fast")["kind"], kind);
    }
}
