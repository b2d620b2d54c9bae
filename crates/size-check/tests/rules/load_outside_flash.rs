use size_check_testkit::firmware::{Build, CCM, Firmware, HEAP_STACK, placed_variable};
use size_check_testkit::{Linker, Section, Target};

const ERROR: &str = "error[load-outside-flash]";

fn with_reservation() -> Build {
    Firmware::cortex_m().append(HEAP_STACK).build(Linker::Lld)
}

fn with_ccm(statement: &str) -> Firmware {
    let gains = placed_variable(".ccm", "gains").fill(100, 0x22);
    Firmware::cortex_m().region(CCM).with(gains).append(statement)
}

/// The other half of the fix for initial values.
fn copy_at_startup(firmware: Firmware, load_address: &str) -> Firmware {
    firmware.before(".data", &format!(".copies : {{ LONG({load_address}) }} >FLASH"))
}

#[test]
fn a_reservation_that_lld_makes_progbits_is_mended_by_noload() {
    let build = with_reservation();
    let report = build.check();
    let finding = report.only(ERROR);
    assert_eq!(finding.text("section"), "._user_heap_stack");
    assert_eq!(finding.source_line(&build), HEAP_STACK);
    assert_eq!(report.bin_size(), 0x1800_0000 + report.used("RAM"));
    finding.assert_says(&format!("384.0 MiB instead of {} B", report.used("FLASH")));

    let fixed = build.relink(|it| it.edit("._user_heap_stack :", finding.fix("NOLOAD")));
    fixed.check().assert_sound();
    assert_eq!(fixed.project.flat_binary_size(), report.used("FLASH"));
    assert_eq!(fixed.linker_table, build.linker_table);
}

#[test]
fn the_fix_keeps_the_address_of_the_section() {
    let build = with_reservation().relink(|it| it.edit("stack :", "stack ALIGN(0x100) :"));
    let finding = build.check().only(ERROR);
    let head = "._user_heap_stack ALIGN(0x100) :";
    let fixed = build.relink(|it| it.edit(head, finding.fix("NOLOAD")));
    fixed.check().assert_sound();
    assert_eq!(fixed.linker_table, build.linker_table);
}

#[test]
fn the_elf_alone_shows_the_fault_and_gives_a_whole_statement() {
    let build = with_reservation();
    let finding = build.check_elf_alone().only(ERROR);
    assert_eq!(finding.text("section"), "._user_heap_stack");
    build.relink(|it| it.edit(HEAP_STACK, finding.fix("NOLOAD"))).check().assert_sound();
    build.stripped().check_elf_alone().only(ERROR);
}

#[test]
fn without_section_headers_the_segment_is_named() {
    let finding = with_reservation().without_section_headers().check().only(ERROR);
    finding.assert_says("[segment");
}

#[test]
fn initial_values_are_mended_by_storing_them_in_flash() {
    for build in with_ccm(".ccm : { *(.ccm) } >CCM").builds() {
        let finding = build.check().only(ERROR);
        assert_eq!(finding.text("section"), ".ccm");
        let stored = build.relink(|it| it.edit("} >CCM", finding.fix("AT>")));
        stored.check().only("warning[data-init]");
        stored.relink(|it| copy_at_startup(it, finding.fix("LOADADDR"))).check().assert_sound();
    }
}

#[test]
fn a_load_address_in_no_region_is_to_be_dropped() {
    for build in with_ccm(".ccm : AT(0x18000000) { *(.ccm) } >CCM").builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("drop its AT(");
        let fixed = build.relink(|it| {
            let stored = it.edit("AT(0x18000000)", "").edit("} >CCM", finding.fix("AT>"));
            copy_at_startup(stored, finding.fix("LOADADDR"))
        });
        fixed.check().assert_sound();
    }
}

#[test]
fn a_section_with_an_address_and_no_region_keeps_its_address() {
    for build in with_ccm(".ccm 0x10000100 : AT(0x10000100) { *(.ccm) }").builds() {
        let finding = build.check().only(ERROR);
        let fixed = build.relink(|it| {
            let tail = format!("*(.ccm) {}", finding.fix("AT>"));
            let stored = it.edit("AT(0x10000100)", "").edit("*(.ccm) }", &tail);
            copy_at_startup(stored, finding.fix("LOADADDR"))
        });
        let report = fixed.check();
        report.assert_sound();
        assert_eq!(report.region("CCM")["extent"], 0x100 + 100);
    }
}

#[test]
fn data_without_at_is_found_on_both_first_class_targets() {
    for target in [Target::CortexM, Target::X86_64, Target::CortexA] {
        for build in Firmware::for_target(target).edit(" AT>FLASH", "").builds() {
            let finding = build.check().only(ERROR);
            assert_eq!(build.check_elf_alone().only(ERROR).text("section"), ".data");
            let tail = format!("_edata = .; {}", finding.fix("AT>"));
            build.relink(|it| it.edit("_edata = .; } >RAM", &tail)).check().assert_sound();
        }
    }
}

#[test]
fn data_that_is_zero_for_now_is_not_told_noload() {
    let zeros = placed_variable(".data.settings", "settings").zeros(24);
    let firmware = Firmware::cortex_m().without(".data.settings").with(zeros);
    for build in firmware.edit(" AT>FLASH", "").builds() {
        assert_eq!(build.check().only(ERROR).fix("AT>"), "} >RAM AT>FLASH");
    }
}

#[test]
fn a_buffer_in_external_ram_is_mended_by_noload() {
    let firmware = Firmware::cortex_m()
        .region("SDRAM : ORIGIN = 0xc0000000, LENGTH = 8M")
        .with(placed_variable(".sdram", "frame").zeros(4096))
        .append(".sdram : { *(.sdram) } >SDRAM");
    for build in firmware.builds() {
        build.check_elf_alone().only(ERROR);
        let finding = build.check().only(ERROR);
        build.relink(|it| it.edit(".sdram :", finding.fix("NOLOAD"))).check().assert_sound();
    }
}

#[test]
fn an_orphan_gets_a_whole_statement() {
    for (filler, word) in [(0, "NOLOAD"), (0x22, "AT>")] {
        let orphan = placed_variable(".slots", "slots").fill(16, filler);
        let build = Firmware::cortex_m().with(orphan).build(Linker::Lld);
        let finding = build.check().all(ERROR).remove(0);
        let fixed = build.relink(|it| match filler {
            0 => it.append(finding.fix(word)),
            _ => copy_at_startup(it.append(finding.fix(word)), finding.fix("LOADADDR")),
        });
        fixed.check().assert_sound();
    }
}

#[test]
fn a_note_is_sent_to_flash() {
    let note = ".note.gnu.build-id : { *(.note.gnu.build-id) } >CCM";
    for build in Firmware::cortex_m().region(CCM).append(note).flag("--build-id").builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("it is NOTE");
        build.relink(|it| it.edit("} >CCM", finding.fix(">FLASH"))).check().assert_sound();
    }
}

/// The program headers of a 32-bit little-endian ELF, each with its `p_paddr`.
fn program_headers(elf: &mut [u8]) -> impl Iterator<Item = (u32, &mut [u8])> {
    let count = usize::from(elf[44]);
    let headers = elf[52..].chunks_mut(32).take(count);
    headers.map(|header| (u32::from_le_bytes(header[12..16].try_into().unwrap()), header))
}

#[test]
fn old_lld_leaves_a_noload_section_progbits_and_in_no_segment() {
    let drop_segments_in_ram = |elf: &mut [u8]| {
        let in_ram = program_headers(elf).filter(|(address, _)| *address >= 0x2000_0000);
        in_ram.for_each(|(_, header)| header.fill(0));
    };
    let build = with_reservation()
        .patched(drop_segments_in_ram)
        .without_relinking(|it| it.edit("stack :", "stack (NOLOAD) :"));
    let report = build.check();
    let finding = report.only(ERROR);
    finding.assert_says("stale or its lld is older than 10.0.1");
    assert_eq!(report.bin_size(), 0x1800_0000 + report.used("RAM"));
    assert_eq!(build.flat_binary_by(finding.fix("objcopy")), report.used("FLASH"));
    build.check_elf_alone().only(ERROR);
    build.relink(|it| it).check().assert_sound();
}

#[test]
fn file_bytes_that_no_section_owns_are_flashed_by_a_probe() {
    let store_the_zeros = |elf: &mut [u8]| {
        let mut in_ram = program_headers(elf).filter(|(address, _)| *address >= 0x2000_0000);
        in_ram.next().expect("`.bss` has a segment").1.copy_within(20..24, 16);
    };
    let build = Firmware::cortex_m().build(Linker::Lld).patched(store_the_zeros);
    let report = build.check();
    report.only(ERROR).assert_says("200 B of file bytes outside flash");
    assert_eq!(report.bin_size(), report.used("FLASH"));
    build.check_elf_alone().only(ERROR);
}

#[test]
fn a_memory_of_unclear_kind_can_be_declared_flash() {
    let firmware =
        with_ccm(".ccm : { *(.ccm) } >CCM").edit("CCM", "STORE").edit("0x10000000", "0x08080000");
    for build in firmware.builds() {
        let finding = build.check().only(ERROR);
        let note = finding.0["notes"][1].as_str().unwrap();
        let line = note.split('`').nth(1).unwrap();
        build.check_stating(&format!("regions.{line}")).assert_sound();
    }
}

#[test]
fn an_image_that_boots_from_ram_is_sound() {
    Firmware::cortex_m().edit(" AT>FLASH", "").edit(">FLASH", ">RAM").assert_sound();
}

#[test]
fn a_table_in_a_region_of_its_own_boots_from_ram_only_if_the_code_adjoins_it() {
    let with_table_at = |origin: &str| {
        Firmware::cortex_m()
            .line("FLASH", &format!("m_vectors (rx) : ORIGIN = {origin}, LENGTH = 1K"))
            .edit("(.isr_vector)) } >FLASH", "(.isr_vector)) } >m_vectors")
            .edit(" AT>FLASH", "")
            .edit(">FLASH", ">RAM")
            .flag("--nmagic")
    };
    with_table_at("0x1ffffc00").assert_sound();
    for build in with_table_at("0x08000000").builds() {
        assert_eq!(build.check().all(ERROR)[0].text("section"), ".text");
    }
}

#[test]
fn an_empty_section_in_ram_is_sound() {
    Firmware::cortex_m().region(CCM).append(".ccm : { _sccm = .; *(.ccm) } >CCM").assert_sound();
}

#[test]
fn ram_at_address_zero_is_sound() {
    Firmware::cortex_m().edit("0x20000000", "0").flag("--nmagic").assert_sound();
}

fn without_a_copy_loop(target: Target) -> Firmware {
    Firmware::for_target(target)
        .edit(" AT>FLASH", "")
        .line("_sidata", "")
        .startup_reads("_estack _sbss _ebss table")
}

fn with_code_in_ram(target: Target) -> Firmware {
    Firmware::for_target(target)
        .with(Section::new(".rwtext", "ax").fill(16, 0x13))
        .before(".data", ".rwtext : { *(.rwtext) } >RAM")
}

#[test]
fn an_image_that_a_loader_may_spread_over_its_memories_only_warns() {
    for target in [Target::CortexA, Target::RiscV32] {
        let in_unnamed_memory = without_a_copy_loop(target).edit("FLASH", "CODE");
        let behind_a_header = with_code_in_ram(target).edit("0x08000000", "0x42000020");
        for firmware in [in_unnamed_memory, behind_a_header] {
            let build = firmware.flag("--nmagic").build(Linker::Lld);
            build.check().only("warning[load-outside-flash]").assert_says("if a loader");
            build.check_stating(r#"allow = [{ code = "load-outside-flash" }]"#).assert_sound();
        }
    }
}

#[test]
fn an_image_that_starts_from_flash_has_no_loader_on_any_processor() {
    for target in [Target::CortexA, Target::RiscV32] {
        without_a_copy_loop(target).build(Linker::Lld).stripped().check().only(ERROR);
        let build = with_code_in_ram(target).build(Linker::Lld);
        assert_eq!(build.check().only(ERROR).text("section"), ".rwtext");
        assert_eq!(build.check_elf_alone().only(ERROR).text("section"), ".rwtext");
    }
}

#[test]
fn a_vector_table_in_ram_does_not_make_an_image_for_ram() {
    for build in Firmware::cortex_m().edit("vector)) } >FLASH", "vector)) } >RAM").builds() {
        assert_eq!(build.check_elf_alone().only(ERROR).text("section"), ".isr_vector");
        let tail = format!("vector)) {}", build.check().only(ERROR).fix(">FLASH"));
        build.relink(|it| it.edit("vector)) } >RAM", &tail)).check().assert_sound();
    }
}

#[test]
fn an_array_of_constructors_in_ram_is_mended_by_moving_it_to_flash() {
    const SHT_INIT_ARRAY: u32 = 14;
    let array = Section::new(".init_array", "aw").of_type(SHT_INIT_ARRAY).address("Reset_Handler");
    let rule = ".init_array : { KEEP(*(.init_array)) } >CCM";
    for build in Firmware::cortex_m().region(CCM).with(array).append(rule).builds() {
        let finding = build.check().only(ERROR);
        finding.assert_says("it needs no RAM");
        build.relink(|it| it.edit("} >CCM", finding.fix(">FLASH"))).check().assert_sound();
    }
}
