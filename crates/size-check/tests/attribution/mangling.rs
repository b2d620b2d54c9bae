//! Patterns and diffs under Rust's two manglings.

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Section};

/// What rustc calls one function under the legacy mangling, less its hash, and under v0.
const FUNCTIONS: [(&str, &str); 15] = [
    ("2fw4Uart4dump", "_RNvMCsb8JiepykVth_2fwNtB2_4Uart4dump"),
    ("2fw4Uart4dump5COUNT", "_RNvNvMCsb8JiepykVth_2fwNtB4_4Uart4dump5COUNT"),
    ("2fw4Uart4dump28_$u7b$$u7b$closure$u7d$$u7d$", "_RNCNvMCsb8JiepykVth_2fwNtB4_4Uart4dump0B4_"),
    ("2fw3drv26_$LT$impl$u20$fw..Uart$GT$3far", "_RNvMNtCsb8JiepykVth_2fw3drvNtB4_4Uart3far"),
    ("2fw8checksum", "_RINvCsb8JiepykVth_2fw8checksumhEB2_"),
    ("2fw8checksum", "_RINvCsb8JiepykVth_2fw8checksumyEB2_"),
    ("2fw17Ring$LT$T$C$_$GT$4push", "_RNvMs_Csb8JiepykVth_2fwINtB4_4RinghKj2_E4pushB4_"),
    ("2fw17Ring$LT$T$C$_$GT$4push1S", "_RNvNvMs_Csb8JiepykVth_2fwINtB6_4RingpKpE4push1S"),
    (
        "2fw3drv4deep57_$LT$impl$u20$core..fmt..Display$u20$for$u20$fw..Uart$GT$3fmt",
        "_RNvXNtNtCsb8JiepykVth_2fw3drv4deepNtB6_4UartNtNtCsgEmfK2I1SDS_4core3fmt7Display3fmt",
    ),
    (
        "48_$LT$fw..Uart$u20$as$u20$dep..Conv$LT$u8$GT$$GT$4conv",
        "_RNvXs3_Csb8JiepykVth_2fwNtB5_4UartINtCsdavWBDw0Y6x_3dep4ConvhE4conv",
    ),
    (
        "49_$LT$fw..Uart$u20$as$u20$dep..Conv$LT$u16$GT$$GT$4conv",
        "_RNvXs4_Csb8JiepykVth_2fwNtB5_4UartINtCsdavWBDw0Y6x_3dep4ConvtE4conv",
    ),
    (
        "30_$LT$T$u20$as$u20$fw..Mine$GT$4mine",
        "_RNvXs7_Csb8JiepykVth_2fwINtNtCsgEmfK2I1SDS_4core6option6OptionmENtB5_4Mine4mineB5_",
    ),
    ("3dep4Show5twice", "_RNvYNtCsb8JiepykVth_2fw4UartNtCsdavWBDw0Y6x_3dep4Show5twiceB4_"),
    (
        "4core3ptr29drop_in_place$LT$fw..Uart$GT$",
        "_RINvNtCsgEmfK2I1SDS_4core3ptr13drop_in_placeNtCsb8JiepykVth_2fw4UartEBI_",
    ),
    (
        "4core3ops8function6FnOnce40call_once$u7b$$u7b$vtable.shim$u7d$$u7d$",
        "_RNSNvYNCNvMCsb8JiepykVth_2fwNtB9_4Uart4dump0INtNtNtCsgEmfK2I1SDS_4core3ops8function6FnOnceuE9call_once6vtableB9_",
    ),
];

/// Each function has a power of two for its size, so a sum tells which ones it has.
fn size(index: usize) -> usize {
    4 << index
}

/// `legacy.elf` and `v0.elf`
fn both() -> Project {
    let project = Project::new(Linker::Lld);
    for mangling in ["legacy", "v0"] {
        let sections = FUNCTIONS.iter().enumerate().map(|(index, &(legacy, v0))| {
            let legacy = format!("_ZN{legacy}17h{index:016x}E");
            Section::constant(if mangling == "v0" { v0 } else { &legacy }, size(index))
        });
        link(&project, mangling, &[object("fw.c", sections)]);
    }
    project
}

fn gate(project: &Project, mangling: &str, keys: &str, status: i32) -> serde_json::Value {
    project.write("fw.elf", project.read(&format!("{mangling}.elf")));
    configure(project, keys);
    image(project, "", status)
}

#[test]
fn a_pattern_matches_the_same_items_under_both() {
    let cases: [(&str, &[usize]); 20] = [
        ("fw::Uart::*", &[0, 1, 2, 3]),
        ("<fw::Uart>::dump", &[0]),
        ("fw::*", &[0, 1, 2, 3, 4, 5, 6, 7, 8]),
        ("fw::drv::*", &[3, 8]),
        ("fw::checksum", &[4, 5]),
        ("fw::checksum::<*>", &[4, 5]),
        ("fw::Ring::push", &[6]),
        ("fw::Ring<T,_>::*", &[6, 7]),
        ("<fw::Ring<u8, 2>>::push", &[6]),
        ("*::{{closure}}", &[2]),
        ("fw::Uart::dump::{closure#0}", &[2]),
        ("<fw::Uart as core::fmt::Display>::fmt", &[8]),
        ("<fw::Uart as dep::Conv<u8>>::conv", &[9]),
        ("<fw::Uart as dep::Conv>::*", &[9, 10]),
        ("<T as fw::Mine>::mine", &[11]),
        ("dep::*", &[12]),
        ("<* as dep::Show>::*", &[12]),
        ("core::ptr::drop_in_place<fw::Uart>", &[13]),
        ("core::ptr::drop_in_place::<fw::Uart>", &[13]),
        ("core::*", &[13, 14]),
    ];
    let project = both();
    for mangling in ["legacy", "v0"] {
        for (pattern, expected) in cases {
            let keys = format!(
                "groups.it.symbols = ['{pattern}']\nforbid = ['{pattern}']\n\
                 place = [{{ symbol = '{pattern}', region = 'RAM' }}]"
            );
            let report = gate(&project, mangling, &keys, 1);
            let total: usize = expected.iter().copied().map(size).sum();
            assert_eq!(report["groups"][0]["used"], total, "{pattern} under {mangling}");
            let findings = list(&report["findings"]);
            assert_eq!(findings.len(), expected.len() + 1, "{pattern} under {mangling}");
            assert_eq!(list(&findings[expected.len()]["symbols"]).len(), expected.len());

            let allow = ["misplaced", "forbidden-symbol"]
                .map(|code| format!("{{ code = '{code}', symbol = '{pattern}' }}"));
            gate(&project, mangling, &format!("{keys}\nallow = [{}]", allow.join(",")), 0);
            run(&project, "why fw::checksum").expect_status(0);
        }
        let crates = gate(&project, mangling, "groups.it.libraries = ['dep', 'core']", 0);
        assert_eq!(crates["groups"][0]["used"], size(12) + size(13) + size(14));
    }
}

#[test]
fn an_instance_can_be_named_where_the_mangling_has_it() {
    let project = both();
    let used = |mangling| {
        gate(&project, mangling, "groups.it.symbols = ['fw::checksum::<u8>']", 0)["groups"][0]["used"].take()
    };
    assert_eq!([used("v0"), used("legacy")], [size(4), size(4) + size(5)]);
}

#[test]
fn a_change_of_mangling_is_no_change() {
    let project = both();
    for (old, new) in [("legacy", "v0"), ("v0", "legacy")] {
        run(&project, &format!("{old}.elf -T link.ld --save-baseline {old}.json")).expect_status(0);
        for by in EVERY_KIND {
            for old in [format!("{old}.elf"), format!("{old}.json")] {
                assert_unchanged(&image(
                    &project,
                    &format!("diff {old} {new}.elf -T link.ld --by {by}"),
                    0,
                ));
            }
        }
    }
}

#[test]
fn another_instance_under_one_mangling_is_a_change() {
    let project = Project::new(Linker::Lld);
    for (name, index) in [("old", 4), ("new", 5)] {
        link(&project, name, &[object("fw.c", [Section::constant(FUNCTIONS[index].1, 8)])]);
    }
    let diff = image(&project, "diff old.elf new.elf -T link.ld", 0);
    assert_eq!(
        rows(&diff, "FLASH", "delta"),
        [("fw::checksum::<u64>", 8), ("fw::checksum::<u8>", -8)]
    );
}

#[test]
fn by_generic_the_instances_of_one_are_summed_up() {
    let project = both();
    for mangling in ["legacy", "v0"] {
        project.write("fw.elf", project.read(&format!("{mangling}.elf")));
        configure(&project, "");
        let report = image(&project, "top --by generic -n 0", 0);
        let rows = report["regions"][0]["rows"].as_array().unwrap();
        let size_of = |name: &str| &rows.iter().find(|row| row["name"] == name).unwrap()["size"];
        assert_eq!(*size_of("fw::checksum"), size(4) + size(5));
        assert_eq!(*size_of("<fw::Uart as dep::Conv>::conv"), size(9) + size(10));
        let sum: u64 = rows.iter().map(|row| row["size"].as_u64().unwrap()).sum();
        assert_eq!(report["regions"][0]["used"], sum);
    }
}
