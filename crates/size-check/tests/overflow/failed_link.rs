//! What is said of each kind of link that does not fit.

use size_check_testkit::Section;
use size_check_testkit::cli::*;

use crate::support::*;

#[test]
fn flash_and_ram_are_measured_to_the_linker_s_figure() {
    let cases =
        [("FLASH", Section::constant("big", 300_000)), ("RAM", Section::zeroed("big", 70_000))];
    for (name, added) in cases {
        for project in projects(added.clone()) {
            let (over, image) = (linker_says(&project, "sh build.sh"), image(&project, "", 1));
            assert_eq!(excess(&image, name), over);
            let finding = overflow(&image).to_string();
            assert_has(&finding, &[&format!("{name} overflows by {}", bytes(over)), "B  big"]);
        }
    }
}

#[test]
fn top_diff_and_why_answer_for_the_build() {
    for project in projects(Section::constant("big", 1000)) {
        configure(&project, &format!("{BUILD}\nmap = 'fw.map'"));
        run(&project, "--save-baseline old.json").expect_status(0);
        write_object(&project, Section::constant("big", 300_000));
        assert_eq!(sizes(&image(&project, "top", 0), "FLASH")["big"], 300_000);
        assert_eq!(
            rows(&image(&project, "diff old.json", 0), "FLASH", "delta"),
            [("big", 299_000)]
        );
        let why = run(&project, "why table").expect_status(0);
        assert_has(&why.stdout, &["Reset_Handler", "the link failed"]);
    }
}

#[test]
fn what_hangs_on_a_region_s_length_stays_where_it_is() {
    for project in too_much_flash() {
        let memory = "FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K\n";
        let more = "CONFIG (r) : ORIGIN = 0x09000000 + LENGTH ( FLASH ), LENGTH = 1K\n";
        let script = project.read_text("link.ld");
        let (head, sections) = script.split_at(script.find("_estack").unwrap());
        project.write("memory.x", head.replace(memory, &format!("{memory}{more}")));
        let config = "SECTIONS { .config : { LONG(1) } >CONFIG }";
        project.write("link.ld", format!("INCLUDE memory.x\n{sections}{config}"));
        let image = image(&project, "", 1);
        assert_eq!(region(&image, "CONFIG")["used"], 4);
        assert_eq!(region(&image, "RAM")["stack_and_heap"], 64 * 1024 - 224);
    }
}

#[test]
fn an_empty_aligned_section_counts_as_the_linker_counts_it() {
    for project in too_much_flash() {
        let stubs = "  .stubs : ALIGN(32) { _stubs = .; . = ALIGN(32); } >FLASH\n  .bss :";
        edit(&project, "link.ld", "  .bss :", stubs);
        assert_eq!(excess(&image(&project, "", 1), "FLASH"), linker_says(&project, "sh build.sh"));
    }
}

#[test]
fn an_assert_about_room_is_an_overflow_with_its_shortfall() {
    let asserts = [
        r#"ASSERT(_ebss + 0x1000 <= _estack, "\nRAM is short\nof stack")"#.replace(r"\n", "\n"),
        r#"_ok = ASSERT(!(_ebss > 0x2000f000), "not enough left for the stack");"#.to_owned(),
    ];
    for assert in asserts {
        for project in projects(Section::zeroed("big", 62_000)) {
            project.write("link.ld", project.read_text("link.ld") + &assert);
            let image = image(&project, "", 1);
            let finding = overflow(&image);
            let short = bytes(224 + 62_000 + 4096 - 65_536);
            assert_has(&finding.to_string(), &[&format!("RAM is {short} short"), "B  big"]);
            assert_eq!(finding["location"]["line"], 17);
        }
    }
}

#[test]
fn an_assert_that_fails_with_the_overflow_is_the_same_fault() {
    for project in projects(Section::zeroed("big", 70_000)) {
        let assert = r#"ASSERT(_ebss <= _estack, "region RAM overflowed with stack")"#;
        project.write("link.ld", project.read_text("link.ld") + assert);
        assert_has(&overflow(&image(&project, "", 1)).to_string(), &["RAM overflows by 4,688 B"]);
    }
}

#[test]
fn a_heap_that_takes_the_rest_does_not_stop_the_measurement() {
    for project in projects(Section::zeroed("big", 70_000)) {
        let heap = "SECTIONS { .heap (NOLOAD) : { . = ORIGIN(RAM) + LENGTH(RAM); } >RAM }";
        project.write("link.ld", project.read_text("link.ld") + heap);
        let image = image(&project, "", 1);
        assert_eq!(excess(&image, "RAM"), 4688);
        assert_has(&overflow(&image).to_string(), &["RAM overflows by 4,688 B"]);
    }
}

#[test]
fn a_first_link_of_several_is_measured_by_its_own_script() {
    for project in too_much_flash() {
        link(&project, "old", &[]);
        configure(&project, &format!("{BUILD}\nregions.FLASH.max-growth = 100"));
        // The last link's script is left from a build for a larger chip.
        let for_the_build = "SECTIONS { .interrupt_list : { LONG(1) } >RAM AT>RAM }";
        project.write("first.ld", project.read_text("link.ld") + for_the_build);
        edit(&project, "link.ld", "256K", "1M");
        edit(&project, "build.sh", "link.ld main.o -o fw.elf", "first.ld main.o -o fw_pre0.elf");
        let image = image(&project, "--baseline old.elf", 1);
        assert_eq!(excess(&image, "FLASH"), linker_says(&project, "sh build.sh"));
        // Neither its growth nor what is never flashed is a fault.
        assert_has(&overflow(&image).to_string(), &["the first of the build's links"]);
    }
}

#[test]
fn a_link_that_cannot_be_repeated_falls_back_on_its_map_and_then_on_its_errors() {
    for project in too_much_flash() {
        let over = linker_says(&project, "sh build.sh");
        project.write("inner.sh", project.read_text("build.sh"));
        project.write("build.sh", "env -i PATH=/usr/local/bin:/usr/bin:/bin sh inner.sh");
        for format in ["table", "markdown", "github", "junit", "html", "json"] {
            let run = run(&project, &format!("--format {format}")).expect_status(1);
            assert_has(&run.stdout, &[&format!("FLASH overflows by {}", bytes(over))]);
        }
        assert_refused(run(&project, "top"), &format!("FLASH overflows by {}", bytes(over)));

        configure(&project, &format!("{BUILD}\nmap = 'fw.map'"));
        assert_eq!(excess(&image(&project, "", 1), "FLASH"), over);
        assert_eq!(sizes(&image(&project, "top", 0), "FLASH")["big"], 300_000);
    }
}

#[test]
fn a_base_that_overflows_shows_the_saving_of_its_repair() {
    for project in too_much_flash() {
        project.write(".gitignore", "fw.*\nruns\n");
        let git = "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
        let script = format!("git init -qb main && git add . && {git} commit -qm base");
        project.run("sh", &["-c", &script]).expect_status(0);
        write_object(&project, Section::constant("big", 1000));
        assert_eq!(
            rows(&image(&project, "--against main", 0), "FLASH", "delta"),
            [("big", -299_000)]
        );
    }
}
