//! Input past a limit is refused without the memory that it would take.

#![cfg(target_os = "linux")]

use size_check_testkit::cli::*;
use size_check_testkit::{Project, Run, Section};

fn run_in_1_gb(project: &Project, arguments: &str) -> Run {
    project.run("sh", &["-c", &format!("ulimit -v 1000000; exec \"$0\" {arguments}"), program()])
}

#[test]
fn a_file_past_its_limit_or_with_no_end_is_refused() {
    let project = configured(&[], "");
    for (name, size) in [("huge", 3 << 30), ("large", 300 << 20)] {
        project.write(name, " ".repeat(2000));
        std::fs::File::options()
            .write(true)
            .open(project.path(name))
            .unwrap()
            .set_len(size)
            .unwrap();
    }
    project.run("mkfifo", &["pipe"]).expect_status(0);
    let cases = [
        ("huge", "the limit of 2 GiB"),
        ("fw.elf --map huge", "the limit of 2 GiB"),
        ("fw.elf -T large", "over 8 MiB"),
        ("--config large", "the limit of 256 KiB"),
        ("--baseline large", "the limit of 256 MiB"),
        ("./pipe", "not a regular file"),
        ("fw.elf -T /dev/zero", "not a regular file"),
    ];
    for (arguments, cause) in cases {
        assert_refused(run_in_1_gb(&project, arguments), cause);
    }
}

#[test]
fn a_script_that_nests_or_includes_without_end_is_refused() {
    let project = configured(&[], "");
    project.write("cycle.ld", "INCLUDE cycle.ld");
    project.write("deep.ld", format!("x = {}1;", "(".repeat(1_000_000)));
    assert_refused(run_in_1_gb(&project, "fw.elf -T cycle.ld"), "includes itself");
    assert_refused(run_in_1_gb(&project, "fw.elf -T deep.ld"), "100");
}

#[test]
fn packed_dwarf_gets_no_memory_for_a_size_that_it_only_claims() {
    for (claim, cause) in
        [(1u64 << 40, "more than 512 MiB of DWARF"), (500 << 20, "cannot be unpacked")]
    {
        let packed =
            Section::new(".zdebug_info", "").bytes(b"ZLIB").bytes(&claim.to_be_bytes()).zeros(64);
        let project = configured(&[object("a.c", [packed])], "");
        assert_refused(run_in_1_gb(&project, "top --by file"), cause);
        run_in_1_gb(&project, "").expect_status(0);
    }
}

/// A sixteenth of the largest script must fit in a sixteenth of the gigabyte, beside the program.
#[test]
fn a_dense_script_takes_memory_in_proportion() {
    let project = configured(&[], "");
    let script = project.read_text("link.ld");
    let shapes = [
        ("", "a =1;".to_owned(), ""),
        ("", format!("a ={}a;", "a+".repeat(99)), ""),
        ("SECTIONS { OVERLAY : {", "a{}".to_owned(), "} }"),
        ("SECTIONS { .files : {", "a ".to_owned(), "} }"),
    ];
    for (start, repeated, end) in shapes {
        let body = repeated.repeat((512 << 10) / repeated.len());
        project.write("dense.ld", format!("{script}{start}{body}{end}"));
        let limited = "ulimit -d 50000; exec \"$0\" fw.elf -T dense.ld";
        project.run("sh", &["-c", limited, program()]).expect_status(0);
    }
}

#[test]
fn a_script_of_two_million_keep_patterns_fits() {
    let project = configured(&[], "");
    let kept = format!("SECTIONS {{ .kept : {{ KEEP(*({})) }} }}", "a b c d ".repeat(500_000));
    project.write("keep.ld", project.read_text("link.ld") + &kept);
    run_in_1_gb(&project, "unused fw.elf -T keep.ld").expect_status(0);
}
