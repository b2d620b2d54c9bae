use size_check_testkit::cli;
use size_check_testkit::firmware::{Firmware, Report};
use size_check_testkit::{Linker, Object, Project, Section, Target};

const WARNING: &str = "warning[headers-loaded]";

fn above_a_bootloader() -> Firmware {
    Firmware::cortex_m().edit("0x08000000", "0x08004200")
}

#[test]
fn headers_over_a_bootloader_are_mended_by_nmagic() {
    for build in above_a_bootloader().builds() {
        let finding = build.check().only(WARNING);
        finding.assert_says("below the image at 0x08004200");
        build.check_elf_alone().only(WARNING);
        build.relink(|it| it.flag(finding.fix("nmagic"))).check().assert_sound();
    }
}

#[test]
fn headers_mapped_on_purpose_are_sound() {
    let firmware = Firmware::for_target(Target::X86_64)
        .edit(".text :", ".text ORIGIN(FLASH) + SIZEOF_HEADERS :")
        .line(".isr_vector", "");
    firmware.builds().for_each(|build| build.check().assert_sound());
    firmware.build(Linker::Lld).check_elf_alone().assert_sound();
}

#[test]
fn headers_that_land_in_ram_below_the_flash_are_sound() {
    let firmware = Firmware::cortex_m()
        .edit("0x08000000", "0x60000000")
        .edit(".bss :", ".bss 0x20000800 : AT(0x20000800)");
    firmware.assert_sound();
}

#[test]
fn a_hosted_program_is_sound() {
    let program = Object::new(Target::X86_64)
        .with(Section::function("_start").load_address("counter"))
        .with(Section::variable("counter", 8))
        .with(Section::zeroed("buffer", 4096));
    for &linker in Linker::under_test() {
        let project = Project::new(linker);
        project.link(&[&program], &[]);
        let arguments = ["fw.elf", "--format", "json"];
        let report = Report::new(project.run(cli::program(), &arguments));
        report.assert_sound();
        assert_eq!(report.image["hosted"], true);
    }
}

#[test]
fn an_image_in_ram_has_no_bootloader_below_it() {
    let firmware = Firmware::cortex_m().edit(" AT>FLASH", "").edit(">FLASH", ">RAM");
    for build in firmware.edit("0x20000000", "0x20000800").builds() {
        let notes = build.check().only(WARNING).0["notes"].to_string();
        assert!(notes.contains("a debugger") && !notes.contains("bootloader"), "{notes}");
    }
}
