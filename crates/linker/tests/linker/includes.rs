//! Where scripts are found, and where INCLUDE may stand.

use std::path::Path;

use size_check_linker::Dialect;

use crate::support::{BOTH, Project, Shown, marked, memory};

#[test]
fn folders_are_tried_in_the_linkers_order() {
    let folders = ["work", "first", "second", "work/script", "vendor"];
    for winner in 0..folders.len() {
        let mut project = Project::new("");
        project.link_dir = "work".into();
        project.search_dirs = vec!["first".into(), "second".into()];
        project.scripts = vec!["../vendor/main.ld".into()];
        project = project.file("work/../vendor/main.ld", "SEARCH_DIR(script) INCLUDE m.x");
        for (index, folder) in folders.iter().enumerate().skip(winner) {
            let folder = folder.replace("vendor", "work/../vendor");
            project = project.file(&format!("{folder}/m.x"), memory(&index.to_string()));
        }
        assert_eq!(project.length(), winner as u64);
    }
}

#[test]
fn scripts_are_found_on_the_search_path_and_read_in_order() {
    let mut project = Project::new("size = 4; INCLUDE \"a b.ld\"")
        .file("a b.ld", "size *= 2;")
        .file("out/memory.x", memory("size"));
    project.search_dirs.push("out".into());
    project.scripts.push("memory.x".into());
    let script = project.script();
    let paths: Vec<_> = script.files.iter().map(|file| &file.path).collect();
    assert_eq!(paths, ["link.ld", "a b.ld", "out/memory.x"].map(Path::new));
    assert_eq!(script.regions[0].length, 8);
    assert_eq!(script.excerpt(script.regions[0].span).path, Path::new("out/memory.x"));
}

#[test]
fn include_stands_in_memory_sections_and_output_sections() {
    let script = Project::new(
        "MEMORY { INCLUDE flash.ld RAM : o = 8, l = 4 }
         SECTIONS { INCLUDE text.ld .data : { INCLUDE body.ld x = 1; } }",
    )
    .file("flash.ld", "FLASH : o = 0, l = 8")
    .file("text.ld", ".text : { INCLUDE body.ld } >FLASH")
    .file("body.ld", "*(.a)")
    .script();
    assert_eq!(script.text(script.regions[0].span), "FLASH : o = 0, l = 8");
    assert_eq!(script.regions[1].name, "RAM");
    let sections: Vec<_> =
        script.sections().map(|it| (script.text(it.span), it.items.len())).collect();
    assert_eq!(
        sections,
        [(".text : { INCLUDE body.ld } >FLASH", 1), (".data : { INCLUDE body.ld x = 1; }", 2)]
    );
}

#[test]
fn a_block_may_close_in_another_file() {
    let project = Project::new("INCLUDE head.ld *(.b) } }").file("head.ld", "SECTIONS { .a : {");
    let script = project.script();
    let section = script.sections().next().unwrap();
    assert_eq!((script.text(section.span), section.items.len()), (".a", 1));
}

#[test]
fn a_block_left_open_is_blamed_in_its_own_file() {
    let project = Project::new("INCLUDE m.x\nENTRY(main)").file("m.x", "MEMORY { R : o = 0, l = 4");
    assert_eq!(project.error().shown(), "m.x:1:8: this `{` is never closed");
}

#[test]
fn a_script_named_by_input_is_read_and_a_library_is_not() {
    let project = Project::new("GROUP(-lc, libm.a AS_NEEDED(board.ld crt0.o))");
    assert_eq!(project.file("board.ld", memory("4")).length(), 4);
}

#[test]
fn a_missing_file_lists_the_folders_tried() {
    let mut project = Project::new("SEARCH_DIR(\"=/lib\")\nINCLUDE memory.x");
    project.search_dirs.push("out".into());
    assert_eq!(
        project.error().shown(),
        "link.ld:2:9: cannot find the linker script `memory.x`; \
         looked in the current folder, `out`, `/lib`"
    );
    project.scripts = vec!["other.ld".into()];
    assert_eq!(
        project.error().shown(),
        "cannot find the linker script `other.ld`; looked in the current folder, `out`"
    );
}

#[test]
fn an_unreadable_file_ends_the_search() {
    let mut project = Project::new("INCLUDE m.x").file("open/m.x", memory("4"));
    project.search_dirs = vec!["locked".into(), "open".into()];
    let error = project.error();
    assert!(error.message.contains("permission denied"), "{error:?}");
    assert_eq!(marked(&error), "m.x");
}

#[test]
fn a_cycle_is_spelled_out() {
    let project = Project::new("INCLUDE a").file("a", "INCLUDE b").file("b", "INCLUDE a");
    assert_eq!(project.error().shown(), "b:1:9: a script includes itself: `a` -> `b` -> `a`");
}

#[test]
fn a_script_that_is_an_input_file_has_a_search_order_of_its_own() {
    let (here, on_path, beside) = (1, 2, 3);
    let cases = [
        ("INCLUDE m.ld", [here, here]),
        ("INPUT(m.ld)", [here, beside]),
        ("INPUT(sub/input.ld)", [beside, beside]),
        ("INPUT(other/empty.ld m.ld)", [here, beside]),
        ("GROUP(-l:m.ld)", [on_path, on_path]),
        ("INPUT(=m.ld)", [here, here]),
        ("STARTUP($SYSROOT/m.ld)", [4, 4]),
    ];
    for (command, lengths) in cases {
        for dialect in BOTH {
            let mut project = Project::new("INCLUDE sub/main.ld")
                .dialect(dialect)
                .file("sub/main.ld", command)
                .file("sub/input.ld", "INPUT(m.ld)")
                .file("other/empty.ld", "");
            let files = ["m.ld", "lib/m.ld", "sub/m.ld", "/m.ld", "other/m.ld"];
            for (length, path) in (1..).zip(files) {
                project = project.file(path, memory(&length.to_string()));
            }
            project.search_dirs.push("lib".into());
            let length = lengths[usize::from(dialect == Dialect::Lld)];
            assert_eq!(project.length(), length, "{command} under {dialect:?}");
        }
    }
}

#[test]
fn an_input_of_any_other_name_is_a_script_if_it_is_text() {
    let project = Project::new("INPUT(blob.bin missing.dat board.inc)");
    assert_eq!(project.file("blob.bin", b"\x7fELF").file("board.inc", memory("4")).length(), 4);
}
