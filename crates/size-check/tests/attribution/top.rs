//! Every used byte has one row, and the right one.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, SCRIPT, Section, Symbol};

const TOP: &str = "top fw.elf -T link.ld";

#[test]
fn initialised_data_is_charged_to_flash_and_to_ram() {
    for project in Project::per_linker() {
        link(&project, "fw", &[]);
        let top = image(&project, TOP, 0);
        assert_eq!(rows(&top, "RAM", "size"), [("state", 200), ("settings", 24)]);
        let flash = [("table", 300), ("vectors", 64), ("Reset_Handler", 36), ("settings", 24)];
        assert_eq!(rows(&top, "FLASH", "size"), [&flash[..], &[("Default_Handler", 4)]].concat());
    }
}

#[test]
fn aliases_and_overlapping_symbols_own_each_byte_once() {
    let routine = Section::new(".text.add", "ax")
        .symbol(Symbol::function("subtract").sized(100))
        .symbol(Symbol::function("a_weak_alias").weak().sized(100))
        .symbol(Symbol::function("__aeabi_subtract").sized(100))
        .nops(8)
        .symbol(Symbol::function("add").sized(60))
        .nops(92);
    for project in Project::per_linker() {
        link(&project, "fw", &[object("math.c", [routine.clone()])]);
        let top = image(&project, TOP, 0);
        let sizes = sizes(&top, "FLASH");
        assert_eq!((sizes["subtract"], sizes["add"], sizes.len()), (40, 60, 7), "{sizes:?}");
    }
}

#[test]
fn an_unsized_routine_runs_to_the_next_symbol_and_a_script_s_label_owns_nothing() {
    let assembly = Section::new(".text.asm", "ax")
        .symbol(Symbol::label("copy_words"))
        .nops(12)
        .symbol(Symbol::label("next_word").local())
        .nops(20)
        .symbol(Symbol::function("delay").sized(0))
        .nops(8)
        .symbol(Symbol::function("sized"))
        .nops(4);
    let anonymous = Section::new(".lookup", "a").fill(40, 0x80);
    for project in Project::per_linker() {
        let lookup = "  .lookup : { lookup_here = .; *(.lookup) } >FLASH\n  .data :";
        project.write("link.ld", SCRIPT.replace("  .data :", lookup));
        link(&project, "fw", &[object("asm.c", [assembly.clone(), anonymous.clone()])]);
        let top = image(&project, TOP, 0);
        let sizes = sizes(&top, "FLASH");
        let names = ["copy_words", "delay", "sized", "[unnamed in .lookup]"];
        assert_eq!(names.map(|name| sizes[name]), [32, 8, 4, 40], "{sizes:?}");
    }
}

#[test]
fn what_has_no_owner_gets_a_bracketed_row() {
    let sections = [
        Section::constant("odd", 5),
        Section::constant("aligned", 16).aligned(16),
        Section::new(".rodata.str1.1", "a").bytes(b"no such device\0busy\0"),
        Section::new(".ARM.extab", "a").fill(24, 0xb0),
    ];
    for project in Project::per_linker() {
        let stack = "  .stack (NOLOAD) : { . += 512; } >RAM\n}\n";
        let script =
            SCRIPT.replace("  .data :", "  .ARM.extab : { *(.ARM.extab) } >FLASH\n  .data :");
        project.write("link.ld", script.strip_suffix("}\n").unwrap().to_owned() + stack);
        link(&project, "fw", &[object("main.c", sections.clone())]);
        for arguments in [TOP, &format!("{TOP} --map fw.map")] {
            let top = image(&project, arguments, 0);
            let flash = sizes(&top, "FLASH");
            assert_eq!((flash["[merged strings]"], flash["[unwind tables]"]), (20, 24));
            assert_eq!(flash.keys().filter(|name| name.starts_with('[')).count(), 3, "{flash:?}");
            assert!(flash["[padding]"] >= 11);
            assert_eq!(sizes(&top, "RAM")["[reserved in .stack]"], 512);
        }
    }
}

#[test]
fn thread_locals_are_found_from_the_start_of_their_block() {
    let locals = Section::new(".tdata", "awT")
        .symbol(Symbol::thread_local("errno"))
        .fill(4, 1)
        .symbol(Symbol::thread_local("locale"))
        .fill(12, 1);
    for project in Project::per_linker() {
        let tdata = "  .tdata : { *(.tdata) } >RAM AT>FLASH\n  .bss :";
        project.write("link.ld", SCRIPT.replace("  .bss :", tdata));
        link(&project, "fw", &[object("tls.c", [locals.clone()])]);
        let top = image(&project, TOP, 0);
        assert_eq!(["errno", "locale"].map(|name| sizes(&top, "RAM")[name]), [4, 12]);
    }
}

#[test]
fn a_map_names_the_objects_and_a_stale_one_is_refused() {
    for project in Project::per_linker() {
        link(&project, "old", &[]);
        link(&project, "fw", &[object("src/net.c", [Section::zeroed("packets", 1500)])]);
        let top = image(&project, &format!("{TOP} --by file --map fw.map"), 0);
        assert_eq!(rows(&top, "RAM", "size"), [("src/net.o", 1500), ("startup.o", 224)]);
        let stale = run(&project, &format!("{TOP} --map old.map"));
        assert_refused(stale, "`old.map` is not the map of `fw.elf`");
    }
}

#[test]
fn a_map_with_no_regions_still_names_the_objects() {
    for project in Project::per_linker() {
        project.link(
            &[&object("a.c", [Section::zeroed("state", 8), Section::function("_start").nops(4)])],
            &[],
        );
        let top = image(&project, "top fw.elf --by file --map fw.map", 0);
        assert_eq!(sizes(&top, "RAM")["a.o"], 8);
    }
}

#[test]
fn on_arm_a_global_s_file_is_known_from_its_mapping_symbol() {
    let driver =
        |name: &str| object(&format!("{name}.c"), [Section::function(name).call(name).nops(36)]);
    for project in Project::per_linker() {
        link(&project, "fw", &[driver("uart"), driver("last")]);
        let top = image(&project, &format!("{TOP} --by file"), 0);
        let files = sizes(&top, "FLASH");
        assert_eq!(files["uart.c"], 40);
        assert!(files.get("last.c").is_none_or(|&size| size == 40), "{files:?}");
    }
}

#[test]
fn a_stripped_elf_gives_sections_and_says_why_no_more() {
    let project = Project::new(Linker::Lld);
    link(&project, "fw", &[]);
    project.objcopy(&["--strip-all", "fw.elf"]);
    let top = image(&project, TOP, 0);
    assert_eq!(rows(&top, "RAM", "size"), [("[unnamed in .bss]", 200), ("[unnamed in .data]", 24)]);
    assert!(run(&project, TOP).stdout.contains("is stripped, so only its sections are known"));
}

#[test]
fn a_short_table_sums_up_the_rest_and_fits_80_columns() {
    let project = Project::new(Linker::Lld);
    let long = format!("_ZN3dsp6FilterI{}E3runEv", "St6vectorIfSaIfEE".repeat(8));
    link(&project, "fw", &[object("dsp.c", [Section::constant(&long, 1000)])]);
    let table = run(&project, &format!("{TOP} -n 2")).stdout;
    assert!(
        table.contains("dsp::Filter<…>::run()") && table.contains("128 B   8.9%  [4 more]"),
        "{table}"
    );
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
}

fn any_section() -> impl Strategy<Value = (usize, usize, u32, Vec<(usize, u64)>)> {
    (0..4usize, 1..40usize, 0..7u32, prop::collection::vec((0..4usize, 0..200u64), 0..4))
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })]

    /// The symbols may overlap each other, have no size, or run past their section's end.
    #[test]
    fn rows_add_up_whatever_the_symbols_claim(
        builds in [prop::collection::vec(any_section(), 0..8), prop::collection::vec(any_section(), 0..8)],
        tail in prop::sample::select(&[
            "",
            ".heap (NOLOAD) : { . = ORIGIN(RAM) + LENGTH(RAM); } >RAM",
            ".stack ORIGIN(RAM) + 32K (NOLOAD) : { . += 1K; } >RAM",
            ".id ORIGIN(FLASH) + 128K : { LONG(1) } >FLASH",
        ][..]),
    ) {
        for project in Project::per_linker() {
            project.write("link.ld", format!("{}{tail}\n}}\n", SCRIPT.strip_suffix("}\n").unwrap()));
            for (name, sections) in ["old", "fw"].into_iter().zip(&builds) {
                let sections = sections.iter().enumerate().map(|(index, (kind, words, alignment, symbols))| {
                    let (prefix, flags) = [(".text", "ax"), (".rodata", "a"), (".data", "aw"), (".bss", "aw")][*kind];
                    let section = Section::new(&format!("{prefix}.s{index}"), flags).aligned(1 << alignment);
                    let section = if prefix == ".bss" { section.nobits() } else { section };
                    let named = symbols.iter().enumerate().fold(section, |section, (number, (skip, size))| {
                        let symbol = Symbol::object(&format!("s{index}_{number}")).sized(size / 3 * 3 % 120);
                        section.zeros(skip * 2).symbol(symbol)
                    });
                    named.zeros(words * 2)
                });
                link(&project, name, &[object("any.c", sections)]);
            }
            for (by, map) in EVERY_KIND.into_iter().zip(["", "--map fw.map"].into_iter().cycle()) {
                assert_adds_up(&image(&project, &format!("{TOP} --by {by} {map}"), 0), "used");
                let diff = format!("diff old.elf fw.elf -T link.ld --by {by} --old-map old.map {map}");
                assert_adds_up(&image(&project, &diff, 0), "delta");
            }
            assert_adds_up(&image(&project, "top fw.elf", 0), "used");
        }
    }
}

#[test]
fn a_name_that_only_resembles_a_boundary_or_a_compiler_s_own_keeps_its_bytes() {
    let labelled = |name: &str, size| {
        Section::new(&format!(".rodata.{name}"), "a").symbol(Symbol::label(name)).fill(size, 0x80)
    };
    let empty = Symbol::object("_ZN3app5TOKEN17h0123456789abcdefE").sized(0);
    let sections = [
        Section::constant("alloc_table.0", 16),
        Section::new(".rodata.token", "a").symbol(empty).fill(32, 0x80),
        labelled("__FontsBase", 64),
        Section::constant("alloc_0123456789abcdef0123456789abcdef", 128),
        labelled("_binary_logo_bin_start", 256),
        labelled("_send_order", 512),
        Section::constant("last", 4),
    ];
    for project in Project::per_linker() {
        link(&project, "fw", &[object("blobs.c", sections.clone())]);
        let top = image(&project, TOP, 0);
        let sizes = sizes(&top, "FLASH");
        let names =
            ["alloc_table", "[unnamed in .rodata]", "_binary_logo_bin_start", "_send_order"];
        assert_eq!(names.map(|name| sizes.get(name)), [16, 224, 256, 512].each_ref().map(Some));
    }
}

#[test]
fn an_object_of_the_project_is_not_taken_for_a_compiler_s_temporary_one() {
    let project = Project::new(Linker::Lld);
    link(&project, "fw", &[object("radio/cc1101rx.c", [Section::zeroed("fifo", 64)])]);
    let top = image(&project, &format!("{TOP} --by file --map fw.map"), 0);
    assert_eq!(sizes(&top, "RAM")["radio/cc1101rx.o"], 64);
}

#[test]
fn what_needs_no_dwarf_or_map_does_without_an_unusable_one() {
    let unusable = Section::new(".debug_info", "").fill(40, 0xee);
    // Its suffix is a reason to look into DWARF.
    let sections = [unusable, Section::constant("font.lto_priv.0", 1000)];
    let project = configured(&[object("a.c", sections)], "");
    link(&project, "old", &[]);
    assert_refused(run(&project, "top --by file"), "DWARF");
    for report in ["", "--report size.html"] {
        let top = image(&project, &format!("top {report}"), 0);
        assert_eq!(rows(&top, "FLASH", "size")[0], ("font", 1000));

        let arguments = format!("{report} fw.elf -T link.ld --map old.map --max FLASH=500");
        let gate = run(&project, &arguments).expect_status(1).stdout;
        assert!(gate.contains("1,000 B  font") && gate.contains("Note: the map file "), "{gate}");
    }
    assert_refused(run(&project, "--save-baseline saved.json"), "DWARF");
}

#[test]
#[ignore = "needs GNU ld"]
fn a_veneer_is_charged_to_no_file_and_an_end_label_owns_nothing() {
    let far = Section::new(".data.erase", "ax").symbol(Symbol::function("erase")).nops(8);
    let near = Section::function("update").call("erase").nops(12);
    let after =
        Section::new(".rodata.z", "a").symbol(Symbol::label("hooks_end").local()).fill(32, 0x80);
    let project = Project::new(Linker::Gnu);
    link(&project, "fw", &[object("flash.c", [far, near, after])]);
    let top = image(&project, &format!("{TOP} --report size.html"), 0);
    let veneer =
        list(&region(&top, "FLASH")["rows"]).iter().find(|row| row["name"] == "__erase_veneer");
    assert!(veneer.unwrap()["file"].is_null(), "{top:#}");
    assert_eq!(sizes(&top, "FLASH")["[unnamed in .rodata]"], 32);
}
