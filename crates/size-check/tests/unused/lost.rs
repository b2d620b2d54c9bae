//! `lost-table`, and the sound images that look like it.

use serde_json::Value;
use size_check_testkit::{Linker, Object, Project, SCRIPT, Section, Symbol};

use crate::advice::{TABLES, entry, walker, with_statement};
use crate::support::{WITH_MAP, linked, list, size_check, text};

const GC: &[&str] = &["--gc-sections"];

fn lost(project: &Project) -> Vec<Value> {
    let run = size_check(project, &[WITH_MAP, &["--format", "json"]].concat());
    let findings = list(&run.json()["images"][0], "findings").to_vec();
    let lost: Vec<_> = findings.into_iter().filter(|it| it["code"] == "lost-table").collect();
    run.expect_status(i32::from(!lost.is_empty()));
    lost
}

/// Writes the KEEP that the finding asks for, and links again.
#[track_caller]
fn assert_found_and_cured(project: &Project, object: &Object) {
    let script = project.read_text("link.ld");
    let [finding] = &lost(project)[..] else { panic!("no single finding for {script}") };
    let keep = text(finding, "help").split('`').nth(1).unwrap();
    project.write("link.ld", script.replace(&keep["KEEP(".len()..keep.len() - 1], keep));
    let before = project.flat_binary_size();
    project.link(&[object], GC);
    assert!(lost(project).is_empty() && project.flat_binary_size() > before);
}

#[test]
fn a_lost_table_fails_until_it_is_kept() {
    for (statement, section, bounds) in TABLES {
        let object = walker(bounds, [entry(section, "entry")]);
        for project in linked(&object, &with_statement(statement), GC) {
            assert_found_and_cured(&project, &object);
        }
    }
}

#[test]
fn gnu_lds_map_shows_it_without_the_objects_and_only_if_code_walks_it() {
    let (statement, section, bounds) = TABLES[0];
    // The empty table has the address of `_sidata`.
    for (bounds, expected) in [(bounds, 1), (&["_sidata"], 0)] {
        for project in Project::per_linker() {
            project.write("link.ld", with_statement(statement));
            project.link(&[&walker(bounds, [entry(section, "entry")])], GC);
            std::fs::remove_file(project.path("app.o")).unwrap();
            assert_eq!(
                lost(&project).len(),
                if project.linker == Linker::Gnu { expected } else { 0 }
            );
        }
    }
}

#[test]
fn an_entry_is_missed_although_code_names_another() {
    let object = walker(&["first", "last", "uart"], [entry(".t.a", "uart"), entry(".t.b", "spi")]);
    for project in linked(&object, &with_statement(TABLES[1].0), GC) {
        assert_found_and_cured(&project, &object);
    }
}

#[test]
fn a_vector_table_in_a_section_of_any_name() {
    let vectors = Section::vector_table(".my_vectors", "_estack", "Reset_Handler");
    let object = walker(&[], []).without(".isr_vector").with(vectors);
    let script =
        SCRIPT.replace(".isr_vector : { KEEP(*(.isr_vector))", ".start : { *(.my_vectors)");
    for project in linked(&object, &script, GC) {
        assert_found_and_cured(&project, &object);
    }
}

#[test]
fn what_is_rightly_dead_is_not_lost() {
    let plain = |name, flags| Section::new(name, flags).symbol(Symbol::object("spare")).word(1);
    let user = Section::function("unused_user").load_address("entry");
    let both: &[&str] = &["t_start", "t_end"];
    let cases = [
        // A pool in RAM that startup code initialises, and that nothing else uses.
        (
            ".t : { t_start = .; *(.t) t_end = .; } >RAM AT>FLASH",
            both,
            vec![plain(".t", "aw").address("buffer"), Section::zeroed("buffer", 64)],
        ),
        // No code walks it.
        (TABLES[0].0, &[][..], vec![entry(".t", "entry")]),
        // The entry belongs to dead code.
        (TABLES[0].0, both, vec![entry(".t", "entry"), user]),
        (".t : { t_start = .; *(.t) t_end = .; } >RAM AT>FLASH", both, vec![plain(".t", "aw")]),
        (
            ".t : { t_start = .; *(.extflash) t_end = .; } >FLASH",
            both,
            vec![plain(".extflash", "a")],
        ),
        (".t : { t_start = .; *(.t) t_end = .; } >FLASH", both, vec![plain(".t", "ax")]),
        (
            ".ccmram : { t_start = .; *(.t) t_end = .; } >RAM AT>FLASH",
            both,
            vec![entry(".t", "entry")],
        ),
        (
            "/DISCARD/ : { *(.t) } .t : { t_start = .; *(.t) t_end = .; } >FLASH",
            both,
            vec![entry(".t", "entry")],
        ),
        (
            "",
            &["_sdata", "_edata", "_sbss", "_ebss"],
            vec![Section::variable("a", 4), Section::zeroed("b", 4)],
        ),
    ];
    for (statement, bounds, sections) in cases {
        for project in linked(&walker(bounds, sections), &with_statement(statement), GC) {
            let run = size_check(&project, WITH_MAP);
            assert!(!format!("{}{}", run.stdout, run.stderr).contains("lost-table"), "{statement}");
        }
    }
}

#[test]
fn a_range_that_is_only_copied_is_no_table() {
    let range = ".hot : { t_start = .; *(.t) t_end = .; } >RAM AT>FLASH t_load = LOADADDR(.hot);";
    let copy = ["t_start", "t_end", "t_load"];
    let constant = Section::new(".t", "a").symbol(Symbol::object("sine")).word(1);
    for dead in [constant, entry(".t", "driver")] {
        for project in linked(&walker(&copy, [dead]), &with_statement(range), GC) {
            assert_eq!(lost(&project).len(), 0);
        }
    }
    let walk = Section::function("walk").load_address("t_start").load_address("t_end");
    let object = walker(&[&copy[..], &["walk"]].concat(), [entry(".t", "driver"), walk]);
    for project in linked(&object, &with_statement(range), GC) {
        assert_eq!(lost(&project).len(), 1);
    }
}
