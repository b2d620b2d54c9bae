//! Links small programs, runs `size-check` on them, and reads its reports.

use serde_json::Value;
use size_check_testkit::{Object, Project, Run, Section, Target};

pub const TARGETS: [Target; 2] = [Target::CortexM, Target::X86_64];
pub const WITH_MAP: &[&str] = &["fw.elf", "-T", "link.ld", "--map", "fw.map"];
pub const ELF_ALONE: &[&str] = &["fw.elf"];

pub fn size_check(project: &Project, arguments: &[&str]) -> Run {
    project.run(size_check_testkit::cli::program(), arguments)
}

/// The one image of a command's JSON.
#[track_caller]
pub fn image(project: &Project, command: &[&str], inputs: &[&str]) -> Value {
    let run = size_check(project, &[command, inputs, &["--format", "json"]].concat());
    run.expect_status(0).json()["images"][0].take()
}

#[track_caller]
pub fn unused(project: &Project, inputs: &[&str]) -> Value {
    image(project, &["unused"], inputs)
}

#[track_caller]
pub fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().unwrap_or_else(|| panic!("`{field}` is no list in {value:#}"))
}

#[track_caller]
pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("`{field}` is no text in {value:#}"))
}

/// Each item as `name verdict`, by name.
#[track_caller]
pub fn verdicts(report: &Value) -> Vec<String> {
    let verdict = |item| format!("{} {}", text(item, "name"), text(item, "verdict"));
    let mut verdicts: Vec<_> = list(report, "unused").iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}

/// A return, without which a function runs on into the next.
pub fn returns(target: Target) -> &'static [u8] {
    if target == Target::X86_64 { &[0xc3] } else { &[0x70, 0x47] }
}

/// A function in a section of its own that calls `callees`.
pub fn function(target: Target, name: &str, callees: &[&str]) -> Section {
    let calls =
        callees.iter().fold(Section::function(name), |section, callee| section.call(callee));
    calls.instructions(returns(target))
}

/// `Reset_Handler`, which calls `main`, with a vector table on Cortex-M; and `sections`.
pub fn program(target: Target, sections: impl IntoIterator<Item = Section>) -> Object {
    let mut object =
        Object::new(target).named("app.o").with(function(target, "Reset_Handler", &["main"]));
    if target == Target::CortexM {
        object = object
            .with(Section::vector_table(".isr_vector", "_estack", "Reset_Handler"))
            .with(function(target, "Default_Handler", &[]));
    }
    sections.into_iter().fold(object, Object::with)
}

/// `object` linked by each linker under test.
pub fn linked(object: &Object, script: &str, flags: &[&str]) -> Vec<Project> {
    let link = |project: &Project| {
        project.write("link.ld", script);
        project.link(&[object], flags);
    };
    Project::per_linker().inspect(link).collect()
}
