use size_check_testkit::Section;
use size_check_testkit::firmware::Firmware;

const ERROR: &str = "error[region-overflow]";

fn stored_at_an_address(flash_length: u64) -> Firmware {
    Firmware::cortex_m()
        .with(Section::variable("samples", 2000))
        .edit("256K", &flash_length.to_string())
        .before(".data", "_etext = .;")
        .edit(".data : {", ".data : AT(_etext) {")
        .edit(" AT>FLASH", "")
}

#[test]
fn a_stored_copy_may_overflow_in_a_link_that_succeeds() {
    for build in stored_at_an_address(1024).builds() {
        let (report, size) = (build.check(), build.project.flat_binary_size());
        assert_eq!(report.only(ERROR).text("section"), ".data");
        assert_eq!(report.used("FLASH"), size);

        stored_at_an_address(size).build(build.project.linker).check().assert_sound();
        let one_short = stored_at_an_address(size - 1).build(build.project.linker);
        one_short.check().only(ERROR).assert_says("FLASH overflows by 1 B");
    }
}

#[test]
fn a_forced_link_overflows_its_run_region() {
    let firmware = Firmware::cortex_m().with(Section::zeroed("buffer", 64 * 1024));
    if let Some(build) = firmware.flag("--noinhibit-exec").gnu_build() {
        let finding = build.check().only(ERROR);
        assert_eq!(finding.text("section"), ".bss");
        finding.assert_says("RAM overflows by 224 B");
    }
}

#[test]
fn a_length_corrected_in_budgets_toml_is_held() {
    for build in Firmware::cortex_m().builds() {
        let finding = build.check_stating("regions.FLASH.length = 256").only(ERROR);
        assert_eq!(finding.text("section"), ".rodata");
    }
}

#[test]
fn a_copy_behind_a_full_region_does_not_move_into_the_next() {
    let firmware = Firmware::cortex_m()
        .edit("256K", "1K")
        .region("CONFIG (r) : ORIGIN = 0x08000400, LENGTH = 1K")
        .before(".data", ".last : { LONG(1) . = ALIGN(1K); _etext = .; } >FLASH")
        .edit(" AT>FLASH", "");
    for build in firmware.clone().edit(".data :", ".data : AT(_etext)").builds() {
        build.check().only("error[region-overflow]").assert_says("FLASH overflows by 24 B");
    }
    for build in firmware.edit(".data :", ".data : AT(ORIGIN(CONFIG))").builds() {
        build.check().assert_sound();
    }
}
