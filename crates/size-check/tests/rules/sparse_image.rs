use size_check_testkit::Section;
use size_check_testkit::firmware::Firmware;

const WARNING: &str = "warning[sparse-image]";

fn with_distant(region: &str, flags: &str) -> Firmware {
    let name = region.split(' ').next().unwrap();
    Firmware::cortex_m()
        .region(region)
        .with(Section::new(".distant", flags).word(0x22))
        .append(&format!(".distant : {{ *(.distant) }} >{name}"))
        .flag("--nmagic")
}

#[test]
fn distant_contents_are_left_out_by_the_printed_command() {
    let memories = [
        ("UICR (r) : ORIGIN = 0x10001014, LENGTH = 4", "a"),
        ("QSPI (rx) : ORIGIN = 0x90000000, LENGTH = 16M", "a"),
        ("EEPROM (rw) : ORIGIN = 0x18000000, LENGTH = 4K", "aw"),
    ];
    for (region, flags) in memories {
        for build in with_distant(region, flags).builds() {
            let report = build.check();
            let finding = report.only(WARNING);
            assert_eq!(finding.text("section"), ".distant");
            assert_eq!(build.flat_binary_by(finding.fix("objcopy")), report.used("FLASH"));
            build.check_elf_alone().only(WARNING);
        }
    }
}

#[test]
fn a_flat_binary_of_up_to_one_mib_is_sound() {
    with_distant("EEPROM (rw) : ORIGIN = 0x080ffffc, LENGTH = 4", "aw").assert_sound();
}

#[test]
fn a_page_at_the_end_of_one_large_flash_is_sound() {
    let firmware = Firmware::cortex_m().edit("256K", "16M");
    for build in firmware.append(".config 0x08ff0000 : { LONG(1) } >FLASH").builds() {
        build.check().assert_sound();
    }
}

#[test]
fn zeros_in_another_bank_of_an_image_for_ram_are_mended_by_noload() {
    let for_ram = |contents: Section| {
        (Firmware::cortex_m().edit(" AT>FLASH", "").edit(">FLASH", ">RAM"))
            .region("DTCM (rw) : ORIGIN = 0x24000000, LENGTH = 64K")
            .with(contents)
            .append(".pool : { *(.pool) } >DTCM")
            .flag("--nmagic")
    };
    for_ram(Section::new(".pool", "aw").word(0x22)).assert_sound();
    for build in for_ram(Section::new(".pool", "aw").zeros(512)).builds() {
        let finding = build.check().only(WARNING);
        finding.assert_says("makes the flat binary 64.0 MiB");
        build.relink(|it| it.edit(".pool :", finding.fix("NOLOAD"))).check().assert_sound();
    }
}
