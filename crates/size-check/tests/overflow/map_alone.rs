//! A map in the place of an ELF.

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Section};

use crate::support::*;

const ALONE: &str = "--map fw.map -T link.ld";

#[test]
fn a_map_gives_the_figures_and_the_symbols_of_its_elf() {
    for project in projects(Section::variable("big", 1000)) {
        let more = "SECTIONS { .kept (NOLOAD) : { . += 64; } >RAM .crc : { LONG(1) } >FLASH }";
        project.write("link.ld", project.read_text("link.ld") + more);
        let (of_elf, of_map) =
            (image(&project, "top", 0), image(&project, &format!("top {ALONE}"), 0));
        assert_eq!(of_map["bin_size"], of_elf["bin_size"]);
        assert_adds_up(&of_map, "used");
        for name in ["FLASH", "RAM"] {
            let [of_map, of_elf] =
                [&of_map, &of_elf].map(|it| (&region(it, name)["used"], sizes(it, name)));
            assert_eq!(of_map.0, of_elf.0);
            for symbol in ["big", "show", "Reset_Handler", "vectors", "state"] {
                assert_eq!(of_map.1.get(symbol), of_elf.1.get(symbol), "{symbol}");
            }
        }
        assert_has(&run(&project, ALONE).expect_status(0).stdout, &["from the map alone"]);
        run(&project, &format!("{ALONE} --max RAM=1K")).expect_status(1);
    }
}

#[test]
fn the_map_of_a_failed_link_shows_the_overflow() {
    for project in too_much_flash() {
        // What passes the end of a region does not move into the next.
        edit(
            &project,
            "link.ld",
            "  RAM (",
            "  OTHER (r) : ORIGIN = 0x08040000, LENGTH = 1M\n  RAM (",
        );
        let over = linker_says(&project, "sh build.sh");
        let by_map = (project.linker == Linker::Gnu).then_some("--map fw.map");
        for arguments in by_map.into_iter().chain([ALONE]) {
            let image = image(&project, arguments, 1);
            assert_eq!(excess(&image, "FLASH"), over);
            assert_has(&overflow(&image).to_string(), &[&bytes(over), "B  big"]);
        }
    }
}

#[test]
fn two_maps_are_compared_and_so_are_an_elf_and_a_map() {
    for project in projects(Section::constant("big", 1000)) {
        run(&project, "").expect_status(0);
        move_file(&project, "fw.map", "old.map");
        move_file(&project, "fw.elf", "old.elf");
        write_object(&project, Section::constant("big", 300_000));
        linker_says(&project, "sh build.sh");
        for builds in ["old.map fw.map", "old.map --map fw.map", "old.elf --old-map old.map fw.map"]
        {
            let image = image(&project, &format!("diff {builds} -T link.ld"), 0);
            assert_eq!(rows(&image, "FLASH", "delta"), [("big", 299_000)], "{builds}");
        }
    }
}

#[test]
fn gnu_ld_s_map_shows_a_failed_assert() {
    let gnu = |it: &size_check_testkit::Project| it.linker == Linker::Gnu;
    for (message, status) in [("no room for the stack", 1), ("the key is missing", 2)] {
        for project in projects(Section::zeroed("big", 1000)).filter(gnu) {
            let assert = format!("ASSERT(MAX(_ebss, 1) < 0x20000100, \"{message}\")");
            project.write("link.ld", project.read_text("link.ld") + &assert);
            project.run("sh", &["build.sh"]).expect_status(1);
            let run = run(&project, "--map fw.map").expect_status(status);
            assert_has(&(run.stdout + &run.stderr), &[&format!(": {message}\n")]);
        }
    }
}

#[test]
fn an_assert_that_gnu_ld_s_map_wrongly_lists_as_failed_is_not_believed() {
    let gnu = |it: &size_check_testkit::Project| it.linker == Linker::Gnu;
    let cases = [("RAM", 0, 0), ("OTHER", 0, 0), ("RAM", 1 << 20, 1)];
    for (region, more, status) in cases {
        for project in projects(Section::zeroed("big", 1000)).filter(gnu) {
            let assert = format!(
                "REGION_ALIAS(\"OTHER\", RAM)\nSECTIONS {{ _size = (ORIGIN(RAM) == 0) ? 0 : {more} + 8;\n\
                 ASSERT((_size <= LENGTH({region})), \"the data does not fit\") }}"
            );
            project.write("link.ld", project.read_text("link.ld") + &assert);
            project.run("sh", &["build.sh"]).expect_status(status);
            assert_has(
                &project.read_text("fw.map"),
                &["00000000                        ASSERT ((_size"],
            );
            run(&project, "--map fw.map").expect_status(status);
        }
    }
}

#[test]
fn what_needs_the_contents_says_so() {
    let project = linked(100);
    assert_refused(run(&project, &format!("why font {ALONE}")), "map file alone");
    assert_refused(run(&project, &format!("unused {ALONE}")), "map file alone");
    assert_refused(run(&project, &format!("sections {ALONE}")), "lists no segments");
    assert_refused(run(&project, "--map fw.map"), "lists no memory regions");
    assert_refused(run(&project, "--map link.ld"), "not a map file");
}
