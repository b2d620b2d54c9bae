//! An application against the slot that its bootloader's script declares.

use size_check_testkit::cli::*;
use size_check_testkit::{Project, SCRIPT, Section};

const INSIDE: &str = "inside = { image = 'boot', region = 'active' }";
const OPTIONS: &str = "OPTIONS (r) : ORIGIN = 0x10001000, LENGTH = 64\n";

fn with_regions(script: &str, regions: &str) -> String {
    script.replacen("RAM (", &format!("{regions}  RAM ("), 1)
}

/// A bootloader with a slot of 4 KiB at 0x08007000, and an application of `size` bytes at `origin`.
fn pair(project: &Project, origin: &str, size: usize) {
    let slot = "ACTIVE : ORIGIN = 0x08007000, LENGTH = 4K\n";
    project.write("link.ld", with_regions(&SCRIPT.replace("256K", "28K"), slot));
    link(project, "boot", &[]);
    move_file(project, "link.ld", "boot.ld");
    project.write("link.ld", SCRIPT.replace("0x08000000", origin));
    link(project, "fw", &[object("a.c", [Section::constant("font", size - 428)])]);
    state(project, INSIDE);
}

fn state(project: &Project, keys: &str) {
    configure(
        project,
        &format!("{keys}\n[image.boot]\nelf = 'boot.elf'\nlinker-script = 'boot.ld'"),
    );
}

#[track_caller]
fn messages(project: &Project, status: i32) -> Vec<String> {
    let image = image(project, "--image app", status);
    let own = list(&image["findings"]).iter().filter(|it| it["code"] == "outside-slot");
    own.map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_may_fill_the_slot_to_the_last_byte() {
    for project in Project::per_linker() {
        pair(&project, "0x08007000", 4096);
        assert_eq!(messages(&project, 0), [""; 0]);
        pair(&project, "0x08007000", 4100);
        let expected =
            "the image is 4 B too large for ACTIVE of `boot`: it spans 4,100 B of 4,096 B";
        assert_eq!(messages(&project, 1), [expected]);
    }
}

#[test]
fn it_must_start_at_the_origin_or_behind_the_stated_header() {
    for project in Project::per_linker() {
        pair(&project, "0x08008000", 1000);
        let expected = "the image starts at 0x08008000, but ACTIVE of `boot` starts at 0x08007000";
        assert_eq!(messages(&project, 1), [expected]);

        pair(&project, "0x08007200", 3584);
        assert_has(&run(&project, "").expect_status(1).stdout, &["`offset = 0x200`"]);
        state(&project, &INSIDE.replace(" }", ", offset = 0x200 }"));
        assert_eq!(messages(&project, 0), [""; 0]);
        pair(&project, "0x08007200", 3588);
        state(&project, &INSIDE.replace(" }", ", offset = 0x200 }"));
        assert_has(&messages(&project, 1)[0], &["4 B too large"]);
    }
}

#[test]
fn a_section_stored_elsewhere_fails_unless_both_scripts_declare_its_region() {
    for project in Project::per_linker() {
        pair(&project, "0x08007000", 1000);
        let script = with_regions(&project.read_text("link.ld"), OPTIONS);
        project.write("link.ld", script + "SECTIONS { .options : { *(.options) } >OPTIONS }");
        link(&project, "fw", &[object("a.c", [Section::new(".options", "a").word(1)])]);
        let expected = "`.options` is stored at 0x10001000, outside ACTIVE of `boot`";
        assert_eq!(messages(&project, 1), [expected]);

        project.write("boot.ld", with_regions(&project.read_text("boot.ld"), OPTIONS));
        assert_has(&messages(&project, 0)[0], &["`.options` is in OPTIONS"]);
    }
}

#[test]
fn a_slot_that_cannot_be_found_never_passes() {
    let project = Project::per_linker().next().unwrap();
    pair(&project, "0x08007000", 1000);
    let both = project.read_text("budgets.toml").replace(INSIDE, "");
    project.write("budgets.toml", format!("[defaults]\n{INSIDE}\n{both}"));
    run(&project, "").expect_status(0);

    state(&project, &INSIDE.replace("active", "ACTIV"));
    assert_refused(run(&project, ""), "did you mean `ACTIVE`?");
    state(&project, &INSIDE.replace("boot", "bot"));
    assert_refused(run(&project, ""), "there is no image `bot`");
    state(&project, INSIDE);
    project.write("boot.elf", "");
    assert_refused(run(&project, "--image app"), "image `boot` could not be read");
}
