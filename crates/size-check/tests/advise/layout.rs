//! Advice that the linker follows by itself.

use size_check_testkit::{Linker, Object, Project, SCRIPT, Section, Target};

use crate::support::*;

fn firmware(main: Section, others: impl IntoIterator<Item = Section>) -> Object {
    let startup = Object::startup(Target::CortexM);
    others.into_iter().fold(startup.with(main), Object::with)
}

#[test]
fn lld_folds_identical_code() {
    let names = ["first", "second", "third", "other"];
    let main = names.iter().fold(Section::function("main"), |main, name| main.call(name));
    let function = |name| {
        let callee = if name == "other" { "get" } else { "put" };
        Section::function(name).nops(200).call(callee)
    };
    let callees = [Section::function("put").nops(8), Section::function("get").nops(16)];
    let object = firmware(main, names.map(function).into_iter().chain(callees));
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    project.link(&[&object], &[]);
    let advised = Advised::of(&project, FILES, "identical-code");
    assert_eq!(sites(&advised.advice), ["second", "third"]);
    assert_eq!(lines(&advised.advice), "LDFLAGS += -Wl,--icf=all\n");
    project.link(&[&object], &["--icf=all"]);
    advised.holds("FLASH", 98);
}

#[test]
fn sorting_by_alignment_takes_the_filler_out() {
    let variables = (0..8).flat_map(|n| {
        [
            Section::zeroed(&format!("flag{n}"), 4),
            Section::zeroed(&format!("dma{n}"), 256).aligned(256),
        ]
    });
    let object = firmware(Section::function("main"), variables);
    for project in Project::per_linker() {
        project.write("link.ld", SCRIPT);
        project.link(&[&object], &[]);
        let advised = Advised::of(&project, FILES, "padding");
        edit(&project, "link.ld", "*(.bss .bss.*)", &format!("*(.bss) {}", lines(&advised.advice)));
        project.link(&[&object], &[]);
        advised.holds("RAM", 85);
    }
}

#[test]
fn filler_that_sorting_would_keep_is_not_advised() {
    let variables = (0..8).map(|n| Section::zeroed(&format!("dma{n}"), 4).aligned(256));
    let object = firmware(Section::function("main"), variables);
    for project in Project::per_linker() {
        project.write("link.ld", SCRIPT.replace("*(.bss .bss.*)", "*(SORT_BY_ALIGNMENT(.bss*))"));
        project.link(&[&object], &[]);
        assert_not_advised(&project, "padding");
    }
}
