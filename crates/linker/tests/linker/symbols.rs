//! Which value of a symbol MEMORY sees. The figures are those of GNU ld 2.40 and lld 19 and 22.

use size_check_linker::Dialect::{Gnu, Lld};

use crate::support::{BOTH, Project, Shown, around, marked};

const DEFAULTS: [(&str, &str); 4] = [
    ("", "DEFINED(x) ? x : 5"),
    ("x = DEFINED(x) ? x : 5;", "x"),
    ("PROVIDE(x = 5);", "x"),
    ("x = DEFINED(x) ? x : 5; x = DEFINED(x) ? x : 6;", "x"),
];

#[test]
fn an_undefined_symbol_takes_the_defsym_and_else_the_elf() {
    for dialect in BOTH {
        let project = || around("", "x", "").dialect(dialect);
        assert_eq!(project().defsym("x", "2K + 1").length(), 2049);
        assert_eq!(project().defsym("x", "7").elf("x", 9).length(), 7);
        assert_eq!(project().elf("x", 9).length(), 9);
        let error = project().error();
        assert_eq!(marked(&error), "x");
        assert!(error.help.unwrap().contains("--defsym x=VALUE"));
    }
}

#[test]
fn a_default_gives_way_to_a_defsym_and_both_to_the_elf() {
    for dialect in BOTH {
        for (before, length) in DEFAULTS {
            let project = || around(before, length, "").dialect(dialect);
            assert_eq!(project().length(), 5, "{before}");
            assert_eq!(project().defsym("x", "7").length(), 7, "{before}");
            assert_eq!(project().elf("x", 9).length(), 9, "{before}");
            assert_eq!(project().defsym("x", "7").elf("x", 9).length(), 9, "{before}");
        }
    }
}

#[test]
fn a_plain_assignment_holds_unless_the_elf_confirms_a_stated_defsym() {
    for dialect in BOTH {
        for before in ["x = 5;", "x = 5; x = DEFINED(x) ? x : 6;", "x = 5; PROVIDE(x = 6);"] {
            let project = || around(before, "x", "").dialect(dialect);
            assert_eq!(project().elf("x", 9).script().memory_symbols, [("x".to_owned(), 5)]);
            assert_eq!(project().defsym("x", "7").length(), 5);
            assert_eq!(project().defsym("x", "7").elf("x", 9).length(), 5);
            assert_eq!(project().defsym("x", "7").elf("x", 7).length(), 7);
        }
    }
}

#[test]
fn a_defsym_after_the_script_comes_too_late_for_the_scripts_own_assignments() {
    for dialect in BOTH {
        let project = around("x = 5; y = x;", "y", "").dialect(dialect);
        assert_eq!(project.defsym("x", "99").elf("x", 99).elf("y", 5).length(), 5);
    }
    let project = around("y = DEFINED(x) ? x : 5;", "y", "");
    assert_eq!(project.elf("x", 99).elf("y", 5).length(), 5);
}

#[test]
fn a_default_that_is_built_on_takes_the_elfs_result() {
    assert_eq!(around("x = DEFINED(x) ? x : 5; x += 4;", "x", "").elf("x", 103).length(), 103);
    assert_eq!(around("x += 4;", "x", "").elf("x", 103).length(), 103);
}

#[test]
fn an_edit_to_a_plain_assignment_shows_even_if_it_reads_a_default() {
    let project = around("PROVIDE(boot = 4); app = 100 - boot;", "app + boot * 0", "");
    assert_eq!(project.elf("boot", 8).elf("app", 192).length(), 92);
}

#[test]
fn defined_sees_a_later_assignment_only_under_gnu() {
    let project = || around("", "DEFINED(x) ? x : 5", "x = 9;").elf("x", 9);
    assert_eq!(project().length(), 9);
    assert_eq!(project().dialect(Lld).length(), 5);
    for dialect in BOTH {
        let project = around("y = DEFINED(x) ? 1 : 2; x = 9;", "y", "").dialect(dialect);
        assert_eq!(project.elf("x", 9).length(), 2);
    }
}

#[test]
fn defined_sees_a_defsym_behind_a_later_default() {
    let project = || around("", "DEFINED(x) ? 1 : 2", "x = DEFINED(x) ? x : 5;").dialect(Lld);
    assert_eq!(project().elf("x", 5).length(), 2);
    assert_eq!(project().elf("x", 9).length(), 1);
}

#[test]
fn a_provide_counts_only_once_something_asks_for_it() {
    let guarded = || around("PROVIDE(x = 8);", "DEFINED(x) ? x : 5", "");
    assert_eq!(guarded().length(), 5);
    assert_eq!(guarded().dialect(Lld).length(), 8);
    assert_eq!(guarded().elf("x", 8).length(), 8);

    let chained = |before| around(&format!("{before} PROVIDE(x = 8); y = x;"), "y", "");
    assert!(chained("").error().help.unwrap().contains("EXTERN(x)"));
    assert_eq!(chained("EXTERN(x)").length(), 8);
    assert_eq!(chained("").dialect(Lld).length(), 8);
    assert_eq!(chained("").elf("x", 8).length(), 8);
}

#[test]
fn the_first_provide_wins_and_any_assignment_beats_it() {
    for dialect in BOTH {
        let length = |before| around(before, "x", "").dialect(dialect).length();
        assert_eq!(length("PROVIDE(x = 8); PROVIDE(x = 9);"), 8);
        assert_eq!(length("PROVIDE(x = 8); x = 9;"), 9);
        assert_eq!(length("PROVIDE(x = 8); x = DEFINED(x) ? x : 5;"), 8);
        assert_eq!(length("HIDDEN(x = 8); HIDDEN(x = 9);"), 9);
    }
}

#[test]
fn only_lld_passes_a_regions_bounds_through_a_symbol() {
    let project = || around("MEMORY { A : o = 64, l = 32 } x = LENGTH(A);", "x", "").elf("x", 32);
    assert_eq!(project().dialect(Lld).length(), 32);
    assert_eq!(marked(&project().error()), "LENGTH(A)");
}

#[test]
fn only_lld_takes_a_length_from_the_layout() {
    let project = |dialect| around("", "x", "x = SIZEOF(.text) + 8;").dialect(dialect);
    assert_eq!(project(Lld).elf("x", 12).length(), 12);
    assert_eq!(marked(&project(Lld).error()), "SIZEOF(.text)");
    assert_eq!(marked(&project(Gnu).elf("x", 12).error()), "SIZEOF(.text)");
}

#[test]
fn a_negative_default_survives_a_32_bit_elf() {
    let project = around("PROVIDE(offset = -4);", "100 + offset", "");
    assert_eq!(project.elf("offset", 0xffff_fffc).length(), 96);
}

#[test]
fn defsyms_may_read_each_other_and_the_script() {
    let project = around("total = 100;", "app", "").defsym("boot", "8");
    assert_eq!(project.defsym("app", "total-boot").length(), 92);
}

#[test]
fn a_bad_defsym_is_named() {
    for value in ["", "1 +", "4 4", "1G", "nope", "1/0"] {
        let error = around("", "x", "").defsym("x", value).error();
        assert!(error.shown().starts_with(&format!("`--defsym x={value}`: ")), "{error:?}");
    }
}

#[test]
fn memory_symbols_hold_only_final_values() {
    let script = around("a = 1; b = a + 1; a = 7; c = 2; c += b; unused = 3;", "c", "").script();
    assert_eq!(script.memory_symbols, [("b".to_owned(), 2), ("c".to_owned(), 4)]);
}

#[test]
fn the_elf_is_asked_once_and_only_for_what_memory_needs() {
    let project = Project::new(
        "plain = 1; PROVIDE(other = missing); stack = DEFINED(stack) ? stack : 4;
         MEMORY { R : o = x, l = DEFINED(x) ? x + plain : never }",
    )
    .elf("x", 8);
    assert_eq!(project.length(), 9);
    assert_eq!(*project.elf_lookups.borrow(), ["x"]);
}
