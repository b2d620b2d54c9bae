//! What running the startup code shows. The tests in this file need no toolchain.

mod faults;
mod interpreter;
mod later;
mod look_alikes;

use size_check_testkit::firmware::{Firmware, placed_variable};
use size_check_testkit::{Linker, Section, Target};

const ERROR: &str = "error[data-init]";

/// Its symbols have names that no SDK uses, so only a run can tell what they are for.
fn with_loops() -> Firmware {
    #[rustfmt::skip]
    let code: [u16; 16] = [
        // ldr r0, =image; ldr r1, =first; ldr r2, =last
        0x4807, 0x4908, 0x4a08,
        // 1: cmp r1, r2; bhs 2f; ldm r0!, {r3}; stm r1!, {r3}; b 1b
        0x4291, 0xd202, 0xc808, 0xc108, 0xe7fa,
        // 2: ldr r1, =low; ldr r2, =high; movs r3, #0
        0x4906, 0x4a07, 0x2300,
        // 3: cmp r1, r2; bhs 4f; stm r1!, {r3}; b 3b; 4: b 4b
        0x4291, 0xd201, 0xc108, 0xe7fb, 0xe7fe,
    ];
    let bytes: Vec<u8> = code.iter().flat_map(|half| half.to_le_bytes()).collect();
    let names = ["image", "first", "last", "low", "high"];
    let handler = Section::function("Reset_Handler").instructions(&bytes);
    let handler = names.into_iter().fold(handler, Section::address);
    let firmware = Firmware::cortex_m().without(".text.Reset_Handler").with(handler);
    let usual = ["_sidata", "_sdata", "_edata", "_sbss", "_ebss"];
    usual.into_iter().zip(names).fold(firmware, |firmware, (old, new)| firmware.edit(old, new))
}

#[test]
fn the_report_says_whether_startup_was_verified() {
    let status = |firmware: Firmware| {
        let build = firmware.build(Linker::Lld);
        let text = build.project.run(size_check_testkit::cli::program(), &["fw.elf"]).stdout;
        (build.check().image["startup"]["status"].as_str().map(str::to_owned), text)
    };
    let (verified, text) = status(with_loops());
    assert_eq!(verified.as_deref(), Some("verified"));
    assert!(text.contains("Startup verified"), "{text}");
    let (lost, text) = status(Firmware::cortex_m());
    assert_eq!(lost.as_deref(), Some("not-followed"));
    assert!(text.contains("Startup not verified"), "{text}");
    let (faulty, text) = status(with_loops().edit("LOADADDR(.data)", "ADDR(.rodata)"));
    assert_eq!(faulty.as_deref(), Some("faulty"));
    assert!(!text.contains("Startup verified"), "{text}");
    assert_eq!(status(Firmware::for_target(Target::X86_64)).0, None);
}

#[test]
fn a_wrong_source_is_found_whatever_its_name_and_without_symbols() {
    for build in with_loops().edit("LOADADDR(.data)", "ADDR(.rodata)").builds() {
        let finding = build.check().only(ERROR);
        assert_eq!(finding.fix("LOADADDR"), "image = LOADADDR(.data);");
        assert_eq!(finding.source_line(&build), "image = ADDR(.rodata);");
        finding.assert_says("in `Reset_Handler`");
        build.stripped().check_elf_alone().only(ERROR);
    }
}

#[test]
fn values_that_the_program_may_not_need_are_a_warning_and_zeros_are_sound() {
    let with = |byte| {
        (with_loops().with(placed_variable(".fast", "gains").fill(64, byte)))
            .append(".fast : { *(.fast) } >RAM AT>FLASH")
    };
    for build in with(0x22).builds() {
        build.check().only("warning[data-init]").assert_says("`gains`");
    }
    with(0).assert_sound();
    // A function that holds the address may fill the variable first.
    for build in with(0x22).with(Section::function("filter").load_address("gains")).builds() {
        build.check().only("warning[data-init]").assert_says("`gains`");
    }
}

#[test]
fn clearing_much_memory_takes_few_steps() {
    let firmware = with_loops().edit("LENGTH = 64K", "LENGTH = 16M");
    let report = firmware.with(Section::zeroed("frames", 8 << 20)).build(Linker::Lld).check();
    assert_eq!(report.image["startup"]["status"], "verified");
    assert!(report.image["startup"]["steps"].as_u64().is_some_and(|steps| steps < 50_000));
}

#[test]
fn data_in_flash_is_an_error_and_a_settings_page_is_not() {
    for target in [Target::CortexM, Target::X86_64] {
        let firmware = Firmware::for_target(target);
        for build in firmware.clone().edit(">RAM AT>FLASH", ">FLASH").builds() {
            assert_eq!(build.check().only(ERROR).fix("AT>"), "} >RAM AT>FLASH");
        }
        let page = placed_variable(".settings", "saved").fill(64, 0x22);
        firmware.with(page).before(".data", ".settings : { *(.settings) } >FLASH").assert_sound();
    }
}

#[test]
fn the_source_is_named_and_not_the_end_of_the_code_that_equals_it() {
    let firmware = Firmware::for_target(Target::X86_64).edit("_sidata = LOADADDR(.data);", "");
    for build in firmware.before(".rodata", "_etext = .; _sidata = .;").builds() {
        assert_eq!(build.check().only(ERROR).text("symbol"), "_sidata");
    }
}
