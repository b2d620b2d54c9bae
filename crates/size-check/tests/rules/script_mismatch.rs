use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Linker, Section, Symbol};

const ERROR: &str = "error[script-mismatch]";
const TOP: &str = "_estack = ORIGIN(RAM) + LENGTH(RAM);";
const RAM: &str = "ORIGIN = 0x20000000, LENGTH = 64K";

fn with_more_ram(build: Build) -> Build {
    build.without_relinking(|it| it.edit("64K", "128K"))
}

/// The symbols that cortex-m-rt's script provides, and that its startup reads.
fn like_cortex_m_rt() -> Firmware {
    let symbols = "PROVIDE(_ram_start = ORIGIN(RAM));
        PROVIDE(_ram_end = ORIGIN(RAM) + LENGTH(RAM));
        PROVIDE(_stack_start = _ram_end);";
    Firmware::cortex_m()
        .edit(TOP, symbols)
        .without(".isr_vector")
        .with(Section::vector_table(".isr_vector", "_stack_start", "Reset_Handler"))
        .startup_reads("_sidata _sdata _edata _ram_start _ram_end")
}

#[test]
fn a_changed_length_is_mended_by_linking_again() {
    for build in Firmware::cortex_m().builds().map(with_more_ram) {
        let finding = build.check().only(ERROR);
        assert_eq!(finding.source_line(&build), TOP);
        finding.assert_says("at 0x20020000, and the ELF has it at 0x20010000");
        build.relink(|it| it).check().assert_sound();
    }
}

#[test]
fn a_changed_memory_x_shows_in_the_symbols_that_cortex_m_rt_provides() {
    for build in like_cortex_m_rt().builds() {
        build.check().assert_sound();
        assert_eq!(with_more_ram(build).check().only(ERROR).text("symbol"), "_ram_end");
    }
}

#[test]
fn a_raised_origin_shows_in_the_sections() {
    for build in Firmware::cortex_m().builds() {
        let build = build.without_relinking(|it| it.edit("0x08000000", "0x08008000"));
        assert_eq!(build.check().all(ERROR)[0].text("section"), ".isr_vector");
    }
}

#[test]
fn an_address_made_from_memory_shows_in_its_section() {
    let page = ".config ORIGIN(FLASH) + LENGTH(FLASH) - 2K : { LONG(1) } >FLASH";
    for build in Firmware::cortex_m().append(page).builds() {
        let build = build.without_relinking(|it| it.edit("256K", "512K"));
        assert_eq!(build.check().only(ERROR).text("section"), ".config");
    }
}

#[test]
fn a_symbol_that_memory_is_made_from_is_compared_at_its_final_value() {
    let sized = "flash_size = 128K; flash_size *= 2; MEMORY";
    for build in Firmware::cortex_m().edit("256K", "flash_size").edit("MEMORY", sized).builds() {
        build.check().assert_sound();
        let build = build.without_relinking(|it| it.edit("*= 2", "*= 4"));
        assert_eq!(build.check().only(ERROR).text("symbol"), "flash_size");
    }
}

#[test]
fn the_map_file_shows_what_no_symbol_does() {
    let Some(build) = Firmware::cortex_m().gnu_build() else { return };
    let arguments = ["fw.elf", "-T", "link.ld", "--map", "fw.map"];
    build.check_with(&arguments).assert_sound();
    let build = build.without_relinking(|it| it.edit("256K", "512K"));
    build.check().assert_sound();
    assert_eq!(build.check_with(&arguments).only(ERROR).text("region"), "FLASH");
}

#[test]
fn flip_link_is_sound() {
    let flipped = "ORIGIN = 0x2000ff20, LENGTH = 224";
    let firmware = like_cortex_m_rt().edit(RAM, flipped).flag("--defsym=_stack_start=0x2000ff20");
    for build in firmware.builds() {
        let build = build.without_relinking(|it| it.edit(flipped, RAM));
        build.check_with(&["fw.elf", "-T", "link.ld", "--map", "fw.map"]).assert_sound();
        assert_eq!(build.check().used("RAM"), 224);
        with_more_ram(build).check().only(ERROR);
    }
}

#[test]
fn an_overridden_provide_is_sound() {
    let provided = Firmware::cortex_m().edit(TOP, "PROVIDE(_estack = ORIGIN(RAM) + LENGTH(RAM));");
    let stack = Section::zeroed("stack", 1024).aligned(8).symbol(Symbol::label("_estack"));
    provided.clone().with(stack).assert_sound();
    provided.clone().flag("--defsym=_estack=0x20008000").assert_sound();
    provided.assign("_estack = 0x20008000;").assert_sound();
}

#[test]
fn a_defsym_that_sizes_a_region_is_read_from_the_elf() {
    let firmware = Firmware::cortex_m().edit("64K", "DEFINED(ram_size) ? ram_size : 64K");
    for build in firmware.flag("--defsym=ram_size=0x8000").builds() {
        let report = build.check();
        report.assert_sound();
        assert_eq!(report.region("RAM")["length"], 0x8000);
    }
}

#[test]
fn a_defsym_that_feeds_a_symbol_is_sound() {
    let top = "gap = DEFINED(gap) ? gap : 0; _estack = ORIGIN(RAM) + LENGTH(RAM) - gap;";
    Firmware::cortex_m().edit(TOP, top).flag("--defsym=gap=0x100").assert_sound();
}

#[test]
fn a_defsym_that_replaces_an_assignment_passes_once_it_is_given() {
    for build in Firmware::cortex_m().builds() {
        let build = build.relink(|it| it.edit(TOP, "").flag("--defsym=_estack=0x20008000"));
        let build = build.without_relinking(|it| it.assign(TOP));
        let arguments = ["fw.elf", "-T", "link.ld", "--defsym", "_estack=0x20008000"];
        build.check_with(&arguments).assert_sound();
    }
}

#[test]
fn arithmetic_follows_the_linker_that_made_the_elf() {
    // GNU ld divides signed numbers, and lld unsigned ones.
    let firmware = Firmware::cortex_m().assign("step = ((0 - LENGTH(RAM)) / 3) & 0xffff;");
    firmware.assert_sound();
    with_more_ram(firmware.line("_estack", "_estack = 0x20010000;").build(Linker::Lld))
        .check()
        .only(ERROR);
}

#[test]
fn a_lowered_origin_is_mended_by_linking_again() {
    for build in Firmware::cortex_m().edit("0x08000000", "0x08010000").builds() {
        let build = build.without_relinking(|it| it.edit("0x08010000", "0x08000000"));
        let finding = build.check().only("warning[script-mismatch]");
        finding.assert_says("at 0x08000000, and the ELF has it at 0x08010000");
        build.relink(|it| it).check().assert_sound();
    }
}

#[test]
fn a_first_section_that_the_script_moves_up_is_sound() {
    let firmware = || Firmware::cortex_m().flag("--nmagic");
    firmware().edit(".isr_vector :", ".isr_vector 0x08010000 :").assert_sound();
    firmware().before(".isr_vector", ".boot (NOLOAD) : { . += 4K; } >FLASH").assert_sound();
    let aligned = firmware().edit(".isr_vector :", ".isr_vector : ALIGN(4K)");
    aligned.edit("0x08000000", "0x08000200").assert_sound();
}

#[test]
fn the_address_of_a_copy_section_shows_a_stale_script() {
    let stack = ".stack (ORIGIN(RAM) + LENGTH(RAM) - 1K) (COPY) : { . += 1K; _estack = .; } >RAM";
    if let Some(build) = Firmware::cortex_m().line("_estack", "").append(stack).gnu_build() {
        build.check().assert_sound();
        let stale = build.without_relinking(|it| it.edit("LENGTH = 64K", "LENGTH = 128K"));
        assert_eq!(stale.check().only("error[script-mismatch]").text("section"), ".stack");
    }
}
