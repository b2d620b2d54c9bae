use size_check_testkit::firmware::{CCM, Finding, Firmware, placed_variable};
use size_check_testkit::{Linker, Section, Symbol, Target};

const ERROR: &str = "error[data-init]";
const WARNING: &str = "warning[data-init]";
const RIGHT_SOURCE: &str = "_sidata = LOADADDR(.data);";

/// `_sidata` is the end of `.text`, where `.rodata` lies.
fn wrong_source(firmware: Firmware) -> Firmware {
    firmware.edit(RIGHT_SOURCE, "").before(".rodata", "_sidata = .;")
}

fn with_fast_data(region: &str) -> Firmware {
    Firmware::cortex_m()
        .region(CCM)
        .with(placed_variable(".fast", "gains").fill(64, 0x22))
        .before(".bss", &format!(".fast : {{ *(.fast) }} >{region} AT>FLASH"))
}

fn rename(firmware: Firmware, names: &str) -> Firmware {
    let cube = ["_sidata", "_sdata", "_edata"].into_iter().zip(names.split(' '));
    let renamed = cube.fold(firmware, |firmware, (old, new)| firmware.edit(old, new));
    renamed.startup_reads(names)
}

#[test]
fn a_wrong_copy_source_is_mended_by_loadaddr() {
    for target in [Target::CortexM, Target::X86_64] {
        for build in wrong_source(Firmware::for_target(target)).builds() {
            let finding = build.check().only(ERROR);
            assert_eq!((finding.text("section"), finding.text("symbol")), (".data", "_sidata"));
            assert_eq!(finding.source_line(&build), "_sidata = .;");
            finding.assert_says("bytes of `.rodata`");
            build.check_elf_alone().only(ERROR);
            let fixed = build.relink(|it| it.edit("_sidata = .;", finding.fix("LOADADDR")));
            fixed.check().assert_sound();
        }
    }
}

#[test]
fn addresses_that_instructions_build_count_as_read() {
    let handler = ["_sidata", "_sdata", "_edata"]
        .into_iter()
        .fold(Section::function("Reset_Handler"), Section::load_address);
    let firmware = Firmware::cortex_m().without(".text.Reset_Handler").with(handler);
    firmware.assert_sound();
    for build in wrong_source(firmware).builds() {
        build.check().only(ERROR);
    }
}

#[test]
fn the_fix_allows_for_a_start_symbol_inside_the_section() {
    let firmware = wrong_source(Firmware::cortex_m()).edit("_sdata = .;", ". += 8; _sdata = .;");
    for build in firmware.builds() {
        let finding = build.check().all(ERROR).remove(0);
        let fixed = build.relink(|it| it.line("_sidata", "").append(finding.fix("LOADADDR")));
        fixed.check().assert_sound();
    }
}

#[test]
fn the_symbols_of_each_sdk_are_known() {
    let sdks = [
        "__etext __data_start__ __data_end__",
        "__sidata __sdata __edata",
        "__data_source __data_start __data_end",
        "_data_loadaddr _data _edata",
        "__data_region_load_start __data_region_start __data_region_end",
        "_eronly _sdata _edata",
        "__textdata_base__ __data_base__ __data_end__",
        "_etext _srelocate _erelocate",
    ];
    for names in sdks {
        rename(Firmware::cortex_m(), names).build(Linker::Lld).check().assert_sound();
        let faulty = rename(wrong_source(Firmware::cortex_m()), names).build(Linker::Lld);
        assert!(names.starts_with(faulty.check().only(ERROR).text("symbol")));
    }
}

#[test]
fn budgets_toml_names_other_symbols() {
    let stated = r#"symbols = { data-load = "rom", data-start = "first", data-end = "last" }"#;
    for build in rename(wrong_source(Firmware::cortex_m()), "rom first last").builds() {
        assert!(build.check().all(ERROR).is_empty());
        assert_eq!(build.check_stating(stated).only(ERROR).text("symbol"), "rom");
        build.stripped().check_stating(stated).assert_unchecked("no linker symbol `rom`");
    }
}

#[test]
fn a_source_symbol_that_startup_never_reads_is_sound() {
    Firmware::cortex_m().before(".rodata", "_etext = .; __etext = .;").assert_sound();
}

#[test]
fn an_etext_that_bounds_another_copy_is_sound() {
    let firmware = Firmware::cortex_m().edit("_sidata", "_sdataload");
    let firmware = firmware.before(".rodata", "_etext = .;");
    firmware.startup_reads("_etext _sdataload _sdata _edata").assert_sound();
}

#[test]
fn the_right_address_beside_the_loop_for_another_table_hides_no_wrong_source() {
    let labels = "table_end = .; _etext = .;";
    let firmware = wrong_source(Firmware::cortex_m()).before(".data", labels);
    for build in firmware.startup_reads("_sidata _sdata _edata table_end").builds() {
        assert_eq!(build.check().only(ERROR).text("symbol"), "_sidata");
    }
}

#[test]
fn a_source_in_an_image_that_a_boot_rom_has_copied_is_sound() {
    let copied = |source: &str| {
        (Firmware::cortex_m().region("m_text (rx) : ORIGIN = 0x00080000, LENGTH = 256K"))
            .edit("} >FLASH", "} >m_text AT>FLASH")
            .edit(RIGHT_SOURCE, &format!("_sidata = ADDR(.rodata) + {source};"))
            .flag("--nmagic")
    };
    copied("SIZEOF(.rodata)").assert_sound();
    for build in copied("SIZEOF(.rodata) - 4").builds() {
        build.check().only(ERROR);
    }
}

#[test]
fn an_unaligned_source_is_mended_by_aligning_the_section_before() {
    let odd_end = "*(.rodata .rodata.*) BYTE(1)";
    let firmware = Firmware::cortex_m()
        .line(".rodata", &format!(".rodata : {{ {odd_end} }} >FLASH _etext = .;"))
        .edit(".data : {", ".data : AT(_etext) {")
        .edit(" AT>FLASH", "");
    for build in firmware.builds() {
        let finding = build.check().only(WARNING);
        let aligned = format!("{odd_end} {}", finding.fix("ALIGN"));
        build.relink(|it| it.edit(odd_end, &aligned)).check().assert_sound();

        let uses_memcpy = build.relink(|it| rename(it, "__data_source __data_start __data_end"));
        uses_memcpy.check().assert_sound();
    }
}

#[test]
fn values_that_nothing_copies_are_mended_by_a_copy_table_or_by_noload() {
    for build in with_fast_data("CCM").builds().chain(with_fast_data("RAM").builds()) {
        let finding = build.check().only(WARNING);
        assert_eq!(finding.text("section"), ".fast");
        let table = format!(".copy.table : {{ LONG({}) }} >FLASH", finding.fix("LOADADDR"));
        build.relink(|it| it.before(".data", &table)).check().assert_sound();
        build.relink(|it| it.edit(".fast :", finding.fix("NOLOAD"))).check().assert_sound();
    }
}

#[test]
fn a_copy_that_runs_on_through_several_sections_is_sound() {
    with_fast_data("RAM").edit("_edata = .;", "").before(".bss", "_edata = .;").assert_sound();
}

#[test]
fn a_copy_that_ignores_its_end_symbol_is_sound() {
    with_fast_data("RAM").startup_reads("_sidata _sdata _sbss _ebss").assert_sound();
}

#[test]
fn a_copy_table_bounds_the_copy_by_its_length() {
    let row = ".copy.table : { LONG(_sidata) LONG(_sdata) LONG((_edata - _sdata) / 4) } >FLASH";
    let firmware = with_fast_data("RAM").startup_reads("_estack table").before(".data", row);
    for build in firmware.builds() {
        assert_eq!(build.check().only(WARNING).text("section"), ".fast");
    }
}

#[test]
fn a_section_stored_out_of_step_is_mended_by_the_same_gap_in_flash() {
    let firmware = Firmware::cortex_m()
        .with(placed_variable(".fast", "gains").aligned(64).fill(64, 0x22))
        .edit("_edata = .;", "")
        .before(".bss", ".fast : AT(_sidata + SIZEOF(.data)) { *(.fast) _edata = .; } >RAM");
    for build in firmware.builds() {
        let finding = build.check().only(WARNING);
        finding.assert_says("out of step");
        let padded = format!("*(.data .data.*) {}", finding.fix("ALIGN"));
        build.relink(|it| it.edit("*(.data .data.*)", &padded)).check().assert_sound();
    }
}

/// Moves the assignment that `finding` quotes to the far side of `input`.
fn move_past(firmware: Firmware, input: &str, finding: &Finding) -> Firmware {
    let assignment = finding.fix("= .");
    let moved = if finding.text("help").contains("ahead of") {
        format!("{assignment} {input}")
    } else {
        format!("{input} {assignment}")
    };
    firmware.edit(assignment, "").edit(input, &moved)
}

#[test]
fn variables_outside_the_symbols_are_mended_by_moving_a_symbol() {
    let values = placed_variable(".small", "flags").fill(16, 0x22);
    let zeros = placed_variable(".small", "flags").nobits().zeros(16);
    let cases = [
        (&values, "_edata = .;", "_edata = .; *(.small)", "does not copy 16 B of `.data`"),
        (&values, "_sdata = .;", "*(.small) _sdata = .;", "does not copy 16 B of `.data`"),
        (&zeros, "_ebss = .;", "_ebss = .; *(.small)", "does not clear 16 B of `.bss`"),
        (&zeros, "_sbss = .;", "*(.small) _sbss = .;", "does not clear 16 B of `.bss`"),
    ];
    for (section, old, new, words) in cases {
        for build in Firmware::cortex_m().with(section.clone()).edit(old, new).builds() {
            let finding = build.check().all(WARNING).remove(0);
            finding.assert_says(words);
            finding.assert_says("holds `flags`");
            build.relink(|it| move_past(it, "*(.small)", &finding)).check().assert_sound();
        }
    }
}

#[test]
fn bss_that_the_pattern_misses_is_mended_by_a_wildcard() {
    let plain = Section::new(".bss", "aw").nobits().symbol(Symbol::object("count")).zeros(4);
    for build in Firmware::cortex_m().with(plain).edit("*(.bss .bss.*)", "*(.bss)").builds() {
        let finding = build.check().all(WARNING).remove(0);
        let both = format!("*(.bss) {}", finding.fix("*("));
        build.relink(|it| it.edit("*(.bss)", &both)).check().assert_sound();
    }
}

#[test]
fn noinit_is_sound_in_a_section_of_its_own_and_at_the_end_of_bss() {
    let firmware = Firmware::cortex_m().with(placed_variable(".noinit", "cause").nobits().zeros(8));
    firmware.clone().append(".noinit (NOLOAD) : { *(.noinit) } >RAM").assert_sound();
    for build in firmware.edit("_ebss = .;", "_ebss = .; *(.noinit)").builds() {
        build.check().assert_sound();
    }
}

#[test]
fn a_ram_only_image_needs_no_copy() {
    let firmware = wrong_source(Firmware::cortex_m());
    firmware.edit(" AT>FLASH", "").edit(">FLASH", ">RAM").assert_sound();
}

#[test]
fn a_stripped_image_with_a_sound_copy_is_sound() {
    for build in Firmware::cortex_m().builds() {
        build.stripped().check().assert_sound();
    }
}

/// Its startup builds the addresses with instructions that size-check does not decode.
fn with_hidden_operands(target: Target) -> Firmware {
    Firmware::for_target(target).startup_reads("table")
}

#[test]
fn a_wrong_source_is_an_error_where_the_loop_cannot_be_seen() {
    for target in [Target::CortexA, Target::RiscV32] {
        let firmware = wrong_source(with_hidden_operands(target));
        let build = firmware.clone().build(Linker::Lld);
        let finding = build.check().only(ERROR);
        let fixed = build.relink(|it| it.edit("_sidata = .;", "").append(finding.fix("LOADADDR")));
        fixed.check().assert_sound();
        firmware.append("data_lma = LOADADDR(.data);").build(Linker::Lld).check().assert_sound();
    }
}

#[test]
fn a_stripped_image_whose_loop_cannot_be_seen_is_sound() {
    for target in [Target::CortexA, Target::RiscV32] {
        with_hidden_operands(target).build(Linker::Lld).stripped().check().assert_sound();
    }
}

#[test]
fn noload_on_data_is_mended_by_storing_it() {
    for target in [Target::CortexM, Target::X86_64] {
        let firmware = Firmware::for_target(target).edit(".data :", ".data (NOLOAD) :");
        for build in firmware.edit(" AT>FLASH", "").builds() {
            let tail = format!("_edata = .; {}", build.check().only(ERROR).fix("AT>"));
            let fixed =
                build.relink(|it| it.edit(" (NOLOAD)", "").edit("_edata = .; } >RAM", &tail));
            fixed.check().assert_sound();
        }
    }
}

#[test]
fn noload_on_data_that_holds_nothing_is_sound() {
    Firmware::cortex_m()
        .without(".data.settings")
        .edit(".data :", ".data (NOLOAD) :")
        .assert_sound();
}

#[test]
fn code_that_runs_through_a_second_view_of_flash_needs_no_copy() {
    let firmware = Firmware::cortex_m()
        .region("ITCM (rx) : ORIGIN = 0x00200000, LENGTH = 256K")
        .edit("} >FLASH", "} >ITCM AT>FLASH");
    for build in firmware.builds() {
        build.check().assert_sound();
    }
}

#[test]
fn among_many_copies_only_those_that_nothing_refers_to_are_reported() {
    for target in [Target::CortexM, Target::X86_64] {
        let mut firmware = Firmware::for_target(target);
        for n in 0..40 {
            let address = 0x2000_1000 + n * 64;
            firmware = firmware
                .with(placed_variable(&format!(".v{n}"), &format!("v{n}")).fill(8, 0x22))
                .append(&format!(".v{n} {address:#x} : {{ *(.v{n}) }} >RAM AT>FLASH"));
        }
        let reads = ".table : { . = ALIGN(4); LONG(LOADADDR(.v3)) LONG(LOADADDR(.v30)) } >FLASH";
        for build in firmware.before(".data", reads).builds() {
            let findings = build.check().all(WARNING);
            let is_reported = |name| findings.iter().any(|it| it.text("section") == name);
            assert_eq!([".v1", ".v2", ".v3", ".v30"].map(is_reported), [true, true, false, false]);
        }
    }
}
