//! Advice in each format, and in the gate's findings.

use size_check_testkit::cli::{
    assert_has, assert_refused, image, in_repository, list, region, run,
};
use size_check_testkit::{Linker, Object, Project, SCRIPT, Section, Symbol, Target};

use crate::support::FILES;

/// A variable of 1,000 zeros behind one word, and a constant of 300 bytes that is there twice.
fn wasteful() -> Project {
    let queue =
        Section::new(".data.queue", "aw").symbol(Symbol::object("<b>queue")).word(9).zeros(1000);
    let main = Section::function("main")
        .load_address("<b>queue")
        .load_address("font")
        .load_address("icons");
    let constants = ["font", "icons"].map(|name| {
        Section::new(&format!(".rodata.{name}"), "a").symbol(Symbol::object(name)).fill(300, 7)
    });
    let sections = [main, queue].into_iter().chain(constants);
    let project = Project::new(Linker::Lld);
    project.write("link.ld", format!("EXTERN(main)\n{SCRIPT}"));
    project.link(
        &[&sections.fold(Object::startup(Target::CortexM), Object::with)],
        &["--gc-sections"],
    );
    project
}

fn over_by(project: &Project, excess: u64, format: &str) -> String {
    let used = region(&image(project, FILES, 0), "FLASH")["used"].as_u64().unwrap();
    run(project, &format!("{FILES} --max FLASH={} --format {format}", used - excess))
        .expect_status(1)
        .stdout
}

#[test]
fn every_format_has_the_same_figures() {
    let project = wasteful();
    let advice = &image(&project, &format!("advise {FILES}"), 0)["advice"];
    let figures = list(advice)
        .iter()
        .map(|it| (it["code"].as_str().unwrap(), it["saves"]["FLASH"].as_u64().unwrap()));
    assert_eq!(figures.collect::<Vec<_>>(), [("mostly-zero", 996), ("duplicate-data", 300)]);
    for format in ["table", "markdown", "github", "html"] {
        let shown =
            run(&project, &format!("advise {FILES} --format {format}")).expect_status(0).stdout;
        assert_has(
            &shown,
            &["advice[mostly-zero]", "996 B of FLASH", "300 B of FLASH", "icons equals font"],
        );
        assert_eq!(shown.contains("<b>queue"), format != "html");
    }
}

#[test]
fn a_finding_says_whether_the_best_would_be_enough() {
    let project = wasteful();
    for format in ["table", "markdown", "json", "html"] {
        assert_has(
            &over_by(&project, 996, format),
            &["996 B", "keep one copy", "the first would be enough"],
        );
    }
    assert_has(
        &over_by(&project, 997, "table"),
        &["the first two would be enough: together they save 1,296 B"],
    );
    assert_has(&over_by(&project, 1297, "table"), &["1,296 B in all would not be enough, by 1 B"]);
}

#[test]
fn a_region_that_overflows_gets_advice_once() {
    let project = wasteful();
    project
        .write("link.ld", project.read_text("link.ld").replace("LENGTH = 256K", "LENGTH = 1500"));
    let shown = run(&project, "fw.elf -T link.ld --max FLASH=1400").expect_status(1).stdout;
    assert_has(&shown, &["region-overflow", "over-budget"]);
    assert_eq!(shown.matches("ways to save").count(), 1, "{shown}");
}

#[test]
fn advice_for_another_region_or_for_a_pass_is_not_shown() {
    let project = wasteful();
    let in_ram = run(&project, &format!("{FILES} --max RAM=100")).expect_status(1).stdout;
    assert!(!in_ram.contains("ways to save"), "{in_ram}");
    let image = "[image.app]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nregions.FLASH.max = 1000";
    project.write("budgets.toml", format!("{image}\nlevels.over-budget = 'warning'\n"));
    let passing = run(&project, "").expect_status(0).stdout;
    assert!(passing.contains("over-budget") && !passing.contains("ways to save"), "{passing}");
}

#[test]
fn only_cargo_can_be_tried() {
    let project = wasteful();
    project.write("budgets.toml", "[image.app]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n");
    assert_refused(run(&project, "advise --try"), "--try needs an image whose `build` has");
}

#[test]
fn the_manual_has_every_code() {
    let manual = std::fs::read_to_string(in_repository("docs/advice.md")).unwrap();
    for code in size_check_analysis::advice::Advice::codes() {
        assert_has(&manual, &[&format!("| `{code}` |")]);
    }
}
