//! A build that failed never passes, leaves nothing behind, and is not mistaken for another.

use std::fs;

use size_check_testkit::cli::*;
use size_check_testkit::{Run, Section};

use crate::support::*;

#[test]
fn no_elf_that_does_not_fit_is_left_anywhere() {
    for project in too_much_flash() {
        fs::create_dir(project.path("tmp")).unwrap();
        Run::of(project.command(program()).env("TMPDIR", project.path("tmp"))).expect_status(1);
        let found = project.run("find", &[".", "-type", "f", "-size", "+100k"]);
        assert_eq!(found.stdout, "./main.o\n");
        assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_passing_build_runs_once() {
    for project in projects(Section::constant("big", 1000)) {
        run(&project, "").expect_status(0);
        assert_eq!(project.read_text("runs"), "\n");
    }
}

#[test]
fn the_elf_and_the_map_of_an_earlier_build_are_not_measured() {
    for project in projects(Section::constant("big", 1000)) {
        configure(&project, &format!("{BUILD}\nmap = 'fw.map'"));
        run(&project, "").expect_status(0);
        let said = r"ld: region `FLASH' overflowed by 331 bytes";
        project.write("errors", format!("\x1b[1m{said}\x1b[0m\r\n"));
        project.write("build.sh", "cat errors; exit 1");
        let image = image(&project, "", 1);
        assert_eq!(overflow(&image)["message"], "FLASH overflows by 331 B");
        assert!(list(&image["regions"]).is_empty());

        project.write("build.sh", "cat errors; : >fw.map; exit 1");
        assert_has(&run(&project, "").expect_status(1).stdout, &["FLASH overflows by 331 B"]);
    }
}

#[test]
fn neither_allow_nor_levels_excuse_it() {
    for project in too_much_flash() {
        for keys in [
            "allow = [{ code = 'region-overflow' }]",
            "levels.region-overflow = 'warning'",
            "regions.FLASH.length = '1M'",
        ] {
            configure(&project, &format!("{BUILD}\n{keys}"));
            assert!(codes(&image(&project, "", 1)).contains(&ERROR.to_owned()), "{keys}");
        }
    }
}

#[test]
fn no_baseline_is_saved_and_no_budget_lowered() {
    for project in too_much_flash() {
        configure(&project, &format!("{BUILD}\nregions.RAM.max = '60K'"));
        let budgets = project.read("budgets.toml");
        let saving = run(&project, "--ratchet --save-baseline saved.json").expect_status(1);
        assert_has(&saving.stderr, &["saved.json is not saved"]);
        run(&project, "--map fw.map -T link.ld --save-baseline saved.json").expect_status(1);
        assert!(!project.path("saved.json").exists());
        assert_eq!(project.read("budgets.toml"), budgets);
    }
}

#[test]
fn any_other_fault_of_the_link_is_not_checked() {
    for size in [1000, 300_000] {
        for project in projects(Section::constant("big", size).address("missing")) {
            assert_refused(run(&project, ""), "the build of image `app` failed");
            assert_eq!(project.read_text("runs"), "\n");
        }
    }
    for project in projects(Section::constant("big", 1000)) {
        let assert = r#"ASSERT(SIZEOF(.isr_vector) > 0x100, "the interrupt vectors are missing")"#;
        project.write("link.ld", project.read_text("link.ld") + assert);
        assert_refused(run(&project, ""), "the build of image `app` failed");
    }
}

#[test]
fn another_program_s_overflow_is_not_this_image_s() {
    for project in too_much_flash() {
        edit(&project, "build.sh", "-o fw.elf", "-o fw_boot.elf");
        let over = bytes(linker_says(&project, "sh build.sh"));
        let refusal = run(&project, "").expect_status(2);
        assert_has(&refusal.stderr, &["`fw_boot.elf`", &over]);

        // The same name, for another board.
        fs::create_dir(project.path("other")).unwrap();
        let report = "-o other/fw.elf || { echo 'FAILED: other/fw.elf'; exit 1; } #";
        edit(&project, "build.sh", "-o fw_boot.elf", report);
        assert_refused(run(&project, ""), "not of this image");
    }
}
