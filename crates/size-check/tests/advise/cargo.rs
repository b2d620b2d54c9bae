//! Advice for Rust, on a freestanding x86-64 program, which needs no cross target.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use size_check_testkit::cli::{assert_has, image, list};
use size_check_testkit::{Linker, Project};

use crate::support::*;

const FORMATTING_HANDLER: &str = r#"
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let _ = core::fmt::write(&mut Port, format_args!("{info}"));
    loop {}
}
"#;
const SMALL: &str = "lto = true\nopt-level = 's'";

/// `body` is that of the main loop.
fn firmware(body: &str, profile: &str) -> Project {
    let project = Project::new(Linker::Lld);
    let package = "[package]\nname = 'fw'\nversion = '0.1.0'\nedition = '2024'\n[workspace]";
    let profile = format!("[profile.release]\npanic = 'abort'\ndebug = true\n{profile}");
    project.write("Cargo.toml", format!("{package}\n[dependencies]\n{profile}\n"));
    let main = format!(
        "#![no_std]\n#![no_main]\n#![allow(unused)]\nuse core::hint::black_box;\n\
         #[unsafe(no_mangle)]\nextern \"C\" fn _start() -> ! {{ loop {{ {body} }} }}\n\
         struct Port;\nimpl core::fmt::Write for Port {{\n\
         fn write_str(&mut self, text: &str) -> core::fmt::Result {{ black_box(text); Ok(()) }} }}\n\
         #[unsafe(no_mangle)]\nextern \"C\" fn rust_eh_personality() {{}}\n{FORMATTING_HANDLER}"
    );
    project.write("src/main.rs", main);
    project.write(
        "link.x",
        "MEMORY { FLASH : ORIGIN = 0x10000, LENGTH = 128K }\n\
         SECTIONS { .text : { *(.text*) } >FLASH\n\
         .rodata : { *(.rodata*) *(.data.rel.ro*) *(.got*) } >FLASH\n\
         /DISCARD/ : { *(.eh_frame*) *(.note*) } }\n",
    );
    project.write(
        ".cargo/config.toml",
        "[build]\ntarget = 'x86_64-unknown-linux-gnu'\nrustflags = [\n#HERE\n\
         '-Clink-arg=-nostdlib', '-Clink-arg=-static', '-Crelocation-model=static',\n\
         '-Clink-arg=-Tlink.x', '-Clink-arg=-Wl,-n,--build-id=none,-Map=fw.map',\n\
         '-Clink-arg=-Wl,--defsym=memcpy=_start,--defsym=memset=_start,--defsym=memcmp=_start']\n",
    );
    let build = "build = ['cargo', 'build', '--release', '-q']";
    let env = "env.CARGO_TARGET_DIR = 'target'";
    project
        .write("budgets.toml", format!("[image.fw]\n{build}\n{env}\nlinker-script = 'link.x'\n"));
    project
}

fn use_map(project: &Project) {
    project.write("budgets.toml", project.read_text("budgets.toml") + "map = 'fw.map'\n");
}

const PANICKY: &str = "let bytes = black_box(&[1u8, 2, 3][..]); black_box(bytes[black_box(1)] / black_box(2)); \
                       black_box(black_box(Ok::<u8, u32>(1)).unwrap());";

#[test]
#[ignore = "builds with cargo and links with cc"]
fn panic_messages() {
    for (profile, has_map) in [(SMALL, false), (SMALL, true), ("opt-level = 's'", true)] {
        let project = firmware(PANICKY, profile);
        if has_map {
            use_map(&project);
        }
        let advised = Advised::of(&project, "", "panic-messages");
        edit(&project, "src/main.rs", FORMATTING_HANDLER, &lines(&advised.advice));
        advised.holds("FLASH", 70);
    }
}

#[test]
#[ignore = "builds with cargo and links with cc"]
fn formatting_a_float() {
    let write = r#"let _ = core::fmt::write(&mut Port, format_args!("{}", black_box(1.5f32)));"#;
    let project = firmware(&format!("{PANICKY} {write}"), SMALL);
    let advised = Advised::of(&project, "", "float-printf");
    assert_eq!(sites(&advised.advice), ["_start src/main.rs:6"]);
    edit(&project, "src/main.rs", "black_box(1.5f32)", "(black_box(1.5f32) * 1000.0) as i32");
    advised.holds("FLASH", 80);
}

#[test]
#[ignore = "builds with cargo and links with cc"]
fn source_paths_of_a_dependency() {
    let (project, outside) =
        (firmware("hal::run(black_box(&[1, 2]));", SMALL), Project::new(Linker::Lld));
    outside
        .write("hal/Cargo.toml", "[package]\nname = 'hal'\nversion = '0.1.0'\nedition = '2024'\n");
    let mut library = String::from("#![no_std]\npub fn run(all: &[u8]) {\n");
    for n in 0..12 {
        let path = outside.path(format!("hal/src/m{n}.rs"));
        outside.write(
            &format!("hal/src/m{n}.rs"),
            format!("pub fn get(all: &[u8]) -> u8 {{ all[{n}] }}\n"),
        );
        library +=
            &format!("#[path = {path:?}] mod m{n}; core::hint::black_box(m{n}::get(all));\n");
    }
    outside.write("hal/src/lib.rs", library + "}\n");
    edit(
        &project,
        "Cargo.toml",
        "[dependencies]",
        &format!("[dependencies]\nhal.path = {:?}", outside.path("hal")),
    );
    let advised = Advised::of(&project, "", "source-paths");
    edit(&project, ".cargo/config.toml", "#HERE", &lines(&advised.advice));
    advised.holds("FLASH", 90);
}

#[test]
#[ignore = "builds with cargo and links with cc"]
fn a_profile_that_is_not_for_size_gets_advice_with_no_figure() {
    let advice = image(&firmware(PANICKY, ""), "advise", 0);
    let flags: Vec<_> = about(&advice, "build-flags").into_iter().map(lines).collect();
    assert_eq!(flags, ["lto = \"fat\"\n", "opt-level = \"s\"\n"]);
    assert!(about(&image(&firmware(PANICKY, SMALL), "advise", 0), "build-flags").is_empty());
}

#[test]
#[ignore = "builds with cargo and links with cc"]
fn trying_measures_each_setting_and_edits_nothing() {
    let project = firmware(PANICKY, "opt-level = 's'");
    use_map(&project);
    image(&project, "advise", 0);
    let own = ["Cargo.toml", "fw.map", "target/x86_64-unknown-linux-gnu/release/fw"];
    let before = own.map(|file| project.read(file));

    let tried = image(&project, "advise --try", 0);
    let settings = list(&tried["tried"]).iter().map(|it| it["settings"][0].as_str().unwrap());
    let settings: Vec<_> = settings.take(3).collect();
    assert_eq!(settings, ["opt-level = \"z\"", "lto = \"fat\"", "codegen-units = 1"]);
    assert!(own.map(|file| project.read(file)) == before);

    let best = about(&tried, "build-flags")[0];
    assert_has(best["help"].as_str().unwrap(), &["[profile.release]", "lto"]);
    let kept = if lines(best).contains("opt-level") { "" } else { "opt-level = 's'\n" };
    edit(&project, "Cargo.toml", "opt-level = 's'\n", &(kept.to_owned() + &lines(best)));
    let used = |image: &serde_json::Value| image["regions"][0]["used"].as_u64().unwrap();
    assert_eq!(best["saves"]["FLASH"], used(&tried) - used(&image(&project, "advise", 0)));
}
