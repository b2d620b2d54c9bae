//! `init` where there are only ELFs, scripts and maps to go by.

use std::fs;

use size_check_testkit::{Linker, Project, SCRIPT};

use crate::support::*;

#[test]
fn the_file_passes_with_headroom_and_fails_past_it() {
    let project = linked(40_000);
    let budgets = init(&project, &[]);
    assert_has(&budgets, &["# Size budgets", "[image.fw]", r#""link.ld""#, r#"map = "fw.map""#]);
    for region in passing_images(&project)[0]["regions"].as_array().unwrap() {
        let [used, max] = ["used", "max"].map(|key| region[key].as_u64().unwrap());
        assert!((used * 105 / 100..=used * 110 / 100 + 512).contains(&max), "{region}");
    }
    link_with_constant(&project, 41_000, &[]);
    size_check(&project, &[], 0);
    link_with_constant(&project, 45_000, &[]);
    assert_has(&size_check(&project, &[], 1).stdout, &["error[over-budget]"]);
}

#[test]
fn a_budget_in_a_tight_region_fails_before_the_link_does() {
    let project = linked(248 * 1024);
    assert_has(&size_check(&project, &["init"], 0).stderr, &["note: FLASH of `fw` is tight"]);
    assert_has(&project.read_text("budgets.toml"), &[r#"FLASH = { max = "252K" }"#, "; tight: "]);
    link_with_constant(&project, 253 * 1024, &[]);
    assert_has(&size_check(&project, &[], 1).stdout, &["error[over-budget]"]);
}

#[test]
fn an_existing_file_is_kept() {
    let project = linked(4);
    project.write("budgets.toml", "mine");
    assert_has(&size_check(&project, &["init"], 2).stderr, &["never overwrites"]);
    assert_eq!(project.read_text("budgets.toml"), "mine");
}

#[test]
fn an_image_is_added_behind_the_bytes_that_the_file_has() {
    let project = linked(4);
    fs::create_dir(project.path("b")).unwrap();
    link_with_constant(&project, 9000, &["-o", "b/fw.elf"]);
    let old =
        b"# f\xfcr uns\r\n[defaults]\r\nlink-dir = 'b'\r\n[image.'{x}']\r\nmatrix.x = 'fw'\r\n\
                elf = 'fw.elf'\r\nlinker-script = '../link.ld'";
    project.write("budgets.toml", old);
    assert_has(&size_check(&project, &["init", "fw.elf"], 2).stderr, &["`fw` is there already"]);
    size_check(&project, &["init", "b/fw.elf", "--image", "fw"], 2);
    assert_eq!(project.read("budgets.toml"), old);

    assert_has(&size_check(&project, &["init", "b/fw.elf"], 0).stderr, &["added `b-fw`"]);
    let added = project.read("budgets.toml").strip_prefix(old).unwrap().to_vec();
    assert!(!String::from_utf8(added).unwrap().replace("\r\n", "").contains('\n'));
    let images = passing_images(&project);
    assert_eq!([&images[0]["name"], &images[1]["name"]], ["fw", "b-fw"]);
    assert!(images[0]["regions"][0]["max"].is_null() && images[1]["regions"][0]["max"].is_u64());
}

#[test]
fn with_no_file_the_gate_points_at_init_and_init_at_the_build() {
    let project = Project::new(Linker::Lld);
    assert_has(&size_check(&project, &[], 2).stderr, &["`size-check init`"]);
    assert_has(&refused_init(&project, &[]), &["found no linked ELF", "build the firmware"]);
}

#[test]
fn a_script_that_the_elf_contradicts_is_passed_over_and_refused_if_given() {
    let project = linked(4);
    move_file(&project, "link.ld", "boards/right.ld");
    project.write("boards/other.ld", SCRIPT.replace("64K", "32K"));
    project.write("boards/notes.ld", "not a script");
    assert_has(&refused_init(&project, &["-T", "boards/other.ld"]), &["did not link this ELF"]);
    assert_has(&init(&project, &[]), &[r#"linker-script = "boards/right.ld""#]);
}

#[test]
fn scripts_that_fit_alike_are_listed() {
    let project = linked(4);
    project.write("large.ld", SCRIPT.replace("256K", "512K"));
    let complaint = refused_init(&project, &[]);
    assert_has(&complaint, &["`large.ld`, `link.ld`", "size-check init fw.elf -T SCRIPT"]);
    init(&project, &["fw.elf", "-T", "link.ld"]);
    assert_eq!(passing_images(&project)[0]["regions"][0]["length"], 256 * 1024);
}

#[test]
fn an_included_script_is_no_rival_of_the_one_that_includes_it() {
    let project = linked(4);
    let (memory, layout) = SCRIPT.split_at(SCRIPT.find("_estack").unwrap());
    project.write("memory.ld", memory);
    project.write("link.ld", format!("\u{feff}INCLUDE memory.ld\n{layout}").replace('\n', "\r\n"));
    assert_has(&init(&project, &[]), &[r#"linker-script = "link.ld""#]);
}

#[test]
fn two_builds_of_one_program_are_listed_and_can_both_be_given() {
    let project = linked(4);
    project.write("Debug/fw.elf", project.read("fw.elf"));
    move_file(&project, "fw.elf", "Release/fw.elf");
    assert_has(&refused_init(&project, &[]), &["`Debug/fw.elf`, `Release/fw.elf`"]);
    let budgets = init(&project, &["Debug/fw.elf", "Release/fw.elf"]);
    assert_has(&budgets, &["[image.Debug-fw]", "[image.Release-fw]"]);
}

#[test]
fn the_map_of_an_older_link_is_left_out() {
    let project = linked(4);
    let old_map = project.read("fw.map");
    link_with_constant(&project, 400, &[]);
    project.write("fw.map", old_map);
    assert!(!init(&project, &[]).contains("fw.map"));
}

#[test]
#[ignore = "needs arm-none-eabi-ld"]
fn a_gnu_map_stands_in_for_a_script_that_is_not_there() {
    let project = Project::new(Linker::Gnu);
    project.write("link.ld", SCRIPT);
    link_with_constant(&project, 4, &[]);
    fs::remove_file(project.path("link.ld")).unwrap();
    assert_has(&init(&project, &[]), &["The map gives the regions"]);
    assert_eq!(passing_images(&project)[0]["regions"][1]["length"], 64 * 1024);
}

#[test]
fn firmware_with_no_script_gets_estimates_only_on_request() {
    let project = linked(4);
    fs::remove_file(project.path("link.ld")).unwrap();
    assert_has(&refused_init(&project, &[]), &["no linker script that fits `fw.elf`", "-T"]);
    init(&project, &["--no-script"]);
    let flash = &passing_images(&project)[0]["regions"][0];
    assert!(flash["length"].is_null() && flash["max"].is_u64(), "{flash}");
}

#[test]
fn a_given_file_that_is_no_elf_is_named() {
    assert_has(&refused_init(&linked(4), &["link.ld"]), &["`link.ld`", "ELF"]);
    assert_has(&refused_init(&linked(4), &["app.elf"]), &["cannot read `app.elf`"]);
}

#[test]
fn a_fault_is_shown_and_is_accepted_only_by_the_user() {
    let project = Project::new(Linker::Lld);
    for name in ["broken.elf", "broken.ld", "fixed.ld", "common.ld"] {
        project.write(name, fs::read(in_repository("examples/heap-stack").join(name)).unwrap());
    }
    assert_has(&size_check(&project, &["init"], 1).stdout, &["error[load-outside-flash]"]);
    let budgets = project.read_text("budgets.toml");
    let accepted = budgets.replace("# allow", "allow").replace("#   {", "{").replace("# ]", "]");
    project.write("budgets.toml", accepted);
    size_check(&project, &[], 0);
}

#[test]
#[cfg(unix)]
fn a_name_stays_text() {
    let project = linked(4);
    let name = "é \"a\"] [image.b] #";
    move_file(&project, "fw.elf", &format!("{name}.elf"));
    let argument = "\"]\n[image.c]\\ $(x) \u{7f}";
    init(&project, &["--", "sh", "-c", r#"printf %s "$0" >argument"#, argument]);
    fs::remove_file(project.path("argument")).unwrap();
    let images = passing_images(&project);
    assert_eq!((images.len(), &images[0]["name"]), (1, &name.into()));
    assert_eq!(project.read_text("argument"), argument);

    fs::remove_file(project.path("budgets.toml")).unwrap();
    move_file(&project, &format!("{name}.elf"), "a\nb.elf");
    assert_has(&refused_init(&project, &[]), &["control character", "rename"]);
}
