//! What `diff` counts as a change.

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Section, Symbol};

const DIFF: &str = "diff old.elf new.elf -T link.ld";

fn local(name: &str, size: usize) -> Section {
    Section::new(&format!(".bss.{name}"), "aw")
        .nobits()
        .symbol(Symbol::object(name).local())
        .zeros(size)
}

#[test]
fn rows_come_largest_first_and_are_marked_new_or_gone() {
    let constants =
        |sizes: [(&str, usize); 3]| sizes.map(|(name, size)| Section::constant(name, size));
    for project in Project::per_linker() {
        link(
            &project,
            "old",
            &[object("a.c", constants([("font", 400), ("kept", 8), ("logo", 100)]))],
        );
        link(
            &project,
            "new",
            &[object("a.c", constants([("crc", 1000), ("kept", 8), ("logo", 140)]))],
        );
        let diff = image(&project, DIFF, 0);
        assert_eq!(rows(&diff, "FLASH", "delta"), [("crc", 1000), ("font", -400), ("logo", 40)]);
        let marks = list(&region(&diff, "FLASH")["rows"]).iter().map(|row| row["change"].as_str());
        assert_eq!(marks.collect::<Vec<_>>(), [Some("new"), Some("gone"), None]);
        assert_eq!([&region(&diff, "FLASH")["delta"], &diff["bin_delta"]], [640, 640]);
    }
}

#[test]
fn hashes_and_compilers_suffixes_are_not_changes() {
    let names = [
        ["_ZN3app4tick17h0123456789abcdefE", "_ZN3app4tick17hfedcba9876543210E.llvm.77"],
        ["_RNvCs1234_3app4poll", "_RNvCsabcd_3app4poll"],
        ["filter.constprop.0", "filter.constprop.3.isra.0"],
        ["table.lto_priv.0", "table.lto_priv.1"],
        ["count.1234", "count.4711"],
        ["anon.0a1b.3.llvm.1", "anon.ffee.9.llvm.2"],
    ];
    let project = Project::new(Linker::Lld);
    for (side, build) in ["old", "new"].into_iter().enumerate() {
        link(&project, build, &[object("a.c", names.map(|pair| local(pair[side], 8)))]);
    }
    assert_unchanged(&image(&project, DIFF, 0));
}

#[test]
fn statics_of_one_name_in_different_files_stay_apart() {
    for project in Project::per_linker() {
        for (build, [uart, spi]) in [("old", [100, 200]), ("new", [200, 100])] {
            let driver = |name: &str, size| {
                object(
                    &format!("{name}.c"),
                    [Section::function(name).load_address("buffer"), local("buffer", size)],
                )
            };
            let objects = [driver("uart", uart), driver("spi", spi)];
            link(&project, build, &objects);
        }
        let diff = image(&project, DIFF, 0);
        let rows = list(&region(&diff, "RAM")["rows"]).iter();
        let changes = rows.map(|row| format!("{} {}", row["file"], row["delta"]));
        assert_eq!(changes.collect::<Vec<_>>(), [r#""uart.c" 100"#, r#""spi.c" -100"#]);
    }
}

#[test]
fn objects_in_another_checkout_are_the_same_files() {
    let project = Project::new(Linker::Lld);
    for build in ["old", "new"] {
        let file =
            |folder, size| object(&format!("{build}/{folder}/util.c"), [local("state", size)]);
        link(&project, build, &[file("net", 40), file("usb", 80)]);
    }
    for by in EVERY_KIND {
        let maps = "--old-map old.map --map new.map";
        assert_unchanged(&image(&project, &format!("{DIFF} --by {by} {maps}"), 0));
    }
}

#[test]
fn a_map_on_one_side_only_is_no_change() {
    let project = Project::new(Linker::Lld);
    let anonymous = Section::new(".rodata.str1.1", "a").bytes(b"\xff\xfe\xfd\0");
    link(&project, "fw", &[object("a.c", [anonymous, local("count", 4)])]);
    run(&project, "fw.elf -T link.ld --map fw.map --save-baseline mapped.json").expect_status(0);
    assert_unchanged(&image(&project, "diff mapped.json fw.elf -T link.ld", 0));
    assert_unchanged(&image(&project, "fw.elf -T link.ld --map fw.map --baseline fw.elf", 0));
}

#[test]
fn either_side_may_be_a_baseline_and_the_new_one_may_come_from_the_config() {
    let project = configured(&[object("a.c", [Section::constant("crc", 1000)])], "");
    link(&project, "old", &[]);
    run(&project, "old.elf -T link.ld --save-baseline old.json").expect_status(0);
    run(&project, "--save-baseline new.json").expect_status(0);
    let pairs = [
        "old.json new.json",
        "old.json fw.elf -T link.ld",
        "old.elf new.json -T link.ld",
        "old.elf fw.elf --image app",
        "old.elf fw.elf",
        "old.json",
        "old.elf",
    ];
    for pair in pairs {
        let diff = image(&project, &format!("diff {pair}"), 0);
        assert_eq!(rows(&diff, "FLASH", "delta"), [("crc", 1000)], "{pair}");
    }
    assert_refused(
        run(&project, "diff old.json fw.elf"),
        "only the newer one has no memory regions",
    );
}
