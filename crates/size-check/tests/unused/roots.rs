//! What is used although no code calls it.

use size_check_testkit::{Project, SCRIPT, Section, Symbol, Target};

use crate::support::{
    ELF_ALONE, TARGETS, WITH_MAP, function, linked, program, returns, unused, verdicts,
};

const WITH_SCRIPT: &[&str] = &["fw.elf", "-T", "link.ld"];
const INIT_ARRAY: u32 = 14;

/// `main`, `handler`, which only `holder` refers to, and `dead`.
fn projects(target: Target, holder: Section, script: &str, flags: &[&str]) -> Vec<Project> {
    let functions = ["main", "handler", "dead"].map(|name| function(target, name, &[]));
    linked(&program(target, functions.into_iter().chain([holder])), script, flags)
}

fn table(section: &str, flags: &str) -> Section {
    Section::new(section, flags).aligned(8).symbol(Symbol::object("entry")).address("handler")
}

fn with_statement(statement: &str) -> String {
    SCRIPT.replace("  .rodata :", &format!("  {statement}\n  .rodata :"))
}

#[track_caller]
fn assert_only_dead_is_unused(project: &Project, inputs: &[&[&str]]) {
    for inputs in inputs {
        let verdicts = verdicts(&unused(project, inputs));
        assert!(
            matches!(&verdicts[..], [only] if only.starts_with("dead ")),
            "{inputs:?}: {verdicts:?}"
        );
    }
}

#[test]
fn the_vector_table_and_its_handlers_are_used() {
    let target = Target::CortexM;
    let vectors =
        Section::vector_table(".isr_vector", "_estack", "Reset_Handler").address("handler");
    let functions = ["main", "handler", "dead"].map(|name| function(target, name, &[]));
    let object = program(target, functions).without(".isr_vector").with(vectors);
    let inside_text = SCRIPT
        .replace("  .isr_vector : { KEEP(*(.isr_vector)) } >FLASH\n", "")
        .replace("{ *(.text", "{ KEEP(*(.isr_vector)) *(.text");
    for script in [SCRIPT, &inside_text] {
        for project in linked(&object, script, &[]) {
            assert_only_dead_is_unused(&project, &[WITH_MAP, WITH_SCRIPT, ELF_ALONE]);
        }
    }
}

#[test]
fn constructors_kept_sections_and_tables_between_symbols_are_used() {
    let cases = [
        (table(".init_array", "aw").of_type(INIT_ARRAY), ".init_array : { *(.init_array) } >FLASH"),
        (table(".header", "a"), ".header : { KEEP(*(.header)) } >FLASH"),
        (table(".cmd.a", "a"), ".ro.data : { __cmd_start = .; *(.cmd.*) __cmd_end = .; } >FLASH"),
    ];
    for target in TARGETS {
        for (holder, statement) in cases.clone() {
            for project in projects(target, holder, &with_statement(statement), &[]) {
                assert_only_dead_is_unused(&project, &[WITH_MAP, WITH_SCRIPT, ELF_ALONE]);
            }
        }
    }
}

#[test]
fn keep_and_extern_hold_ordinary_sections() {
    let scripts = [
        with_statement(".kept : { KEEP(*app.o(.rodata.e[a-z]try)) } >FLASH"),
        format!("/* dead */ EXTERN(entry)\n{SCRIPT}"),
    ];
    for script in scripts {
        for project in projects(Target::CortexM, table(".rodata.entry", "a"), &script, &[]) {
            assert_only_dead_is_unused(&project, &[WITH_MAP, WITH_SCRIPT]);
        }
    }
}

#[test]
fn a_section_of_its_own_that_the_script_does_not_keep_is_removable() {
    let script = with_statement(".header : { *(.header) KEEP(*other.o(.header)) } >FLASH");
    for project in projects(Target::CortexM, table(".header", "a"), &script, &[]) {
        let expected = ["dead removable", "entry removable", "handler removable"];
        assert_eq!(verdicts(&unused(&project, WITH_MAP)), expected);
    }
}

#[test]
fn a_retained_section_is_found_in_the_objects_that_the_map_names() {
    for project in projects(Target::X86_64, table(".rodata.entry", "aR"), SCRIPT, &[]) {
        assert_only_dead_is_unused(&project, &[WITH_MAP, &["fw.elf", "app.o"]]);

        std::fs::remove_file(project.path("app.o")).expect("the link wrote it");
        let report = unused(&project, WITH_MAP);
        let says_so = report["caveats"].to_string().contains("`retain`");
        let is_in_doubt = ["entry probable", "handler probable"]
            .iter()
            .all(|v| verdicts(&report).contains(&v.to_string()));
        assert!(says_so || is_in_doubt, "{report:#}");
    }
}

#[test]
fn an_export_of_a_shared_object_is_used() {
    let target = Target::X86_64;
    let local = |name: &str| {
        let section = Section::new(&format!(".text.{name}"), "ax");
        section.symbol(Symbol::function(name).local()).instructions(returns(target))
    };
    let object = size_check_testkit::Object::new(target)
        .with(local("handler"))
        .with(local("dead"))
        .with(table(".data.entry", "aw"));
    for project in Project::per_linker() {
        project.link(&[&object], &["-shared"]);
        assert_only_dead_is_unused(&project, &[&["fw.elf", "--map", "fw.map"], ELF_ALONE]);
    }
}
