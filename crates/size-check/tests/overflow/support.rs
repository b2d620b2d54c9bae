//! A project whose build is a shell script that runs the linker itself.

use serde_json::Value;
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Object, Project, RUST_TOOLS, SCRIPT, Section, Target};

pub const ERROR: &str = "error[region-overflow]";
pub const BUILD: &str = "build = ['sh', 'build.sh']";

/// The command that links `main.o` by `link.ld`, less its outputs.
pub fn link_command(project: &Project) -> String {
    let linker = match project.linker {
        Linker::Lld => format!("{} -flavor gnu", RUST_TOOLS.join("rust-lld").display()),
        Linker::Gnu => "arm-none-eabi-ld".to_owned(),
    };
    format!("{linker} -T link.ld main.o")
}

pub fn write_object(project: &Project, added: Section) {
    let caller = Section::function("show").load_address("big");
    let object = Object::startup(Target::CortexM).compiled_from("main.c").with(caller).with(added);
    project.write("main.o", object.to_bytes());
}

/// `added` defines `big`.
pub fn projects(added: Section) -> impl Iterator<Item = Project> {
    Project::per_linker().inspect(move |project| {
        project.write("link.ld", SCRIPT);
        write_object(project, added.clone());
        let link = link_command(project);
        project.write("build.sh", format!("set -ex\necho >>runs\n{link} -o fw.elf -Map=fw.map\n"));
        configure(project, BUILD);
    })
}

pub fn too_much_flash() -> impl Iterator<Item = Project> {
    projects(Section::constant("big", 300_000))
}

pub fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read_text(file);
    assert!(text.contains(old), "`{old}` is not in\n{text}");
    project.write(file, text.replace(old, new));
}

/// The most bytes by which `command` says that a region overflowed.
#[track_caller]
pub fn linker_says(project: &Project, command: &str) -> i64 {
    let run = project.run("sh", &["-c", command]);
    assert_ne!(run.status, 0, "the build succeeds");
    let output = run.stdout + &run.stderr;
    let figures = output.split("overflowed by ").skip(1);
    figures.map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).max().expect(&output)
}

#[track_caller]
pub fn excess(image: &Value, name: &str) -> i64 {
    let region = region(image, name);
    region["used"].as_i64().unwrap() - region["length"].as_i64().unwrap()
}

/// The image's one error or warning.
#[track_caller]
pub fn overflow(image: &Value) -> &Value {
    let mut titles = codes(image);
    titles.retain(|title| !title.starts_with("note"));
    assert_eq!(titles, [ERROR], "{image:#}");
    &image["findings"][0]
}

/// As reports write a number of bytes.
pub fn bytes(count: i64) -> String {
    size_check_base::Size(count as u64).exact()
}
