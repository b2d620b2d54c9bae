use size_check_testkit::Linker;
use size_check_testkit::firmware::{CCM, Firmware, placed_variable};

const ERROR: &str = "error[misplaced]";
const BUFFER_IN_RAM: &str = r#"place = [{ symbol = "dma_*", region = "RAM" }]"#;

fn with_buffer_in_ccm() -> Firmware {
    Firmware::cortex_m()
        .region(CCM)
        .with(placed_variable(".buffers", "dma_rx").zeros(64))
        .append(".buffers (NOLOAD) : { *(.buffers) } >CCM")
}

#[test]
fn a_symbol_in_the_wrong_bank_is_named() {
    for build in with_buffer_in_ccm().builds() {
        let finding = build.check_stating(BUFFER_IN_RAM).only(ERROR);
        assert_eq!((finding.text("symbol"), finding.text("section")), ("dma_rx", ".buffers"));
        assert_eq!(finding.source_line(&build), BUFFER_IN_RAM);
        build.check_stating(&BUFFER_IN_RAM.replace("RAM", "ccm")).assert_sound();
    }
}

#[test]
fn a_section_in_the_wrong_bank_is_mended_by_its_region() {
    let rule = r#"place = [{ section = ".buf*", region = "RAM" }]"#;
    for build in with_buffer_in_ccm().builds() {
        let finding = build.check_stating(rule).only(ERROR);
        build.relink(|it| it.edit("} >CCM", finding.fix(">"))).check_stating(rule).assert_sound();
    }
}

#[test]
fn a_section_of_the_wrong_type_is_mended_by_noload() {
    let rule = r#"place = [{ section = ".buffers", type = "nobits" }]"#;
    for build in with_buffer_in_ccm().edit("(NOLOAD) ", "").edit(">CCM", ">CCM AT>FLASH").builds() {
        let finding = build.check_stating(rule).only(ERROR);
        let fixed = build.relink(|it| it.edit(".buffers :", finding.fix("NOLOAD")));
        fixed.check_stating(rule).assert_sound();
        fixed.check_stating(&rule.replace("nobits", "progbits")).only(ERROR);
    }
}

#[test]
fn a_pattern_matches_demangled_names() {
    let buffer = placed_variable(".buffers", "_ZN3usb6bufferE").zeros(8);
    let build = with_buffer_in_ccm().with(buffer).build(Linker::Lld);
    let finding = build.check_stating(&BUFFER_IN_RAM.replace("dma_", "usb::")).only(ERROR);
    assert_eq!(finding.text("symbol"), "usb::buffer");
}

#[test]
fn an_entry_that_matches_nothing_warns() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    build.check_stating(BUFFER_IN_RAM).only("warning[unmatched-entry]").assert_says("dma_*");
}

#[test]
fn an_entry_that_cannot_be_evaluated_cannot_pass() {
    let section_rule = r#"place = [{ section = ".buffers", region = "CCM" }]"#;
    for build in with_buffer_in_ccm().builds() {
        build.check_stating(&section_rule.replace("CCM", "CMM")).assert_unchecked("no region");
        let build = build.stripped();
        build.check_stating(BUFFER_IN_RAM).assert_unchecked("no symbol table");
        build.check_stating(section_rule).assert_sound();
        let build = build.without_section_headers();
        build.check_stating(section_rule).assert_unchecked("no section headers");
    }
}
