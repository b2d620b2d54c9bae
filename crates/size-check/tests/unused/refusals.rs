//! What cannot be analysed says why, and names stay text.

use size_check_testkit::{Linker, Object, Project, SCRIPT, Target};

use crate::support::{function, linked, program, size_check};

const THUMB: Target = Target::CortexM;

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], words: &str) {
    let complaint = size_check(project, arguments).expect_status(2).stderr;
    assert!(complaint.contains(words), "{complaint}");
}

#[test]
fn other_architectures_are_not_supported() {
    for (target, name) in [(Target::RiscV32, "RISC-V"), (Target::CortexA, "Arm code other than")] {
        let project = Project::new(Linker::Lld);
        project.write("link.ld", SCRIPT);
        project.link(&[&Object::startup(target)], &[]);
        let commands: [&[&str]; 3] =
            [&["unused", "fw.elf"], &["unused", "startup.o"], &["why", "table", "fw.elf"]];
        for arguments in commands {
            assert_refused(&project, arguments, &format!("not supported for {name}"));
        }
    }
}

#[test]
fn unusable_files_are_refused() {
    for project in linked(&program(THUMB, [function(THUMB, "main", &[])]), SCRIPT, &[]) {
        project.write("old.map", project.read("fw.map"));
        let grown = program(THUMB, [function(THUMB, "main", &["main"])]);
        project.link(&[&grown], &[]);
        assert_refused(&project, &["unused", "fw.elf", "--map", "old.map"], "is not the map of");
        assert_refused(&project, &["unused", "fw.elf", "fw.map"], "give one linked ELF");
        for (bytes, words) in [
            (&b"BC\xc0\xde"[..], "without `-flto`"),
            (b"!<thin>\n", "thin"),
            (b"!<arch>\n", "no object"),
        ] {
            project.write("other.a", bytes);
            assert_refused(&project, &["unused", "other.a"], words);
        }
        project.objcopy(&["--strip-all", "fw.elf"]);
        assert_refused(&project, &["unused", "fw.elf"], "has no symbol table");
    }
}

#[test]
fn names_stay_text_in_every_format() {
    let name = "a|<b>`$(x)\n::error::\u{1b}[2J";
    let callers = [function(THUMB, "main", &[]), function(THUMB, name, &["missing|<i>"])];
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    project.link(&[&program(THUMB, callers)], &["--unresolved-symbols=ignore-all"]);
    let commands: [&[&str]; 3] =
        [&["unused", "fw.elf"], &["unused", "app.o"], &["why", "a|*", "fw.elf"]];
    for command in commands {
        for format in ["table", "markdown", "github"] {
            let shown = size_check(&project, &[command, &["--format", format]].concat())
                .expect_status(0)
                .stdout;
            assert!(shown.contains("<b>`$(x)\\n"), "{shown}");
            assert!(!shown.contains('\u{1b}') && !shown.contains("\n::error"), "{shown}");
            let is_in_code =
                |line: &str| line.split_once("<b>").is_none_or(|(before, _)| before.contains("``"));
            assert!(format != "markdown" || shown.lines().all(is_in_code), "{shown}");
        }
    }
}
