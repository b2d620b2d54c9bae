//! `init` in cargo projects. The firmware is a freestanding program for the host, which needs no
//! other target to be installed.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use size_check_testkit::{Linker, Project, Run};

use crate::support::*;

const MAIN: &str = r#"#![no_std]
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    loop {}
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
"#;

const BUILD_SCRIPT: &str = r#"fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let memory = "MEMORY { ROM : ORIGIN = 0x100000, LENGTH = 48K }";
    std::fs::write(format!("{out}/memory.x"), memory).unwrap();
    println!("cargo::rustc-link-search={out}");
}"#;

const SCRIPT: &str = "INCLUDE memory.x
SECTIONS { .text : { *(.text*) } >ROM /DISCARD/ : { *(.eh_frame* .note*) } }";

const CONFIG: &str = r#"[build]
target = "x86_64-unknown-linux-gnu"

[target.'cfg(target_arch = "x86_64")']
rustflags = ["-Cpanic=abort", "-Crelocation-model=static", "-Clink-arg=-nostdlib",
  "-Clink-arg=-static", "-Clink-arg=-Wl,--build-id=none", "-C", "link-arg=-Tlink.x"]
"#;

fn add_crate(project: &Project, folder: &str, name: &str, main: &str) {
    let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n");
    project.write(&format!("{folder}/Cargo.toml"), manifest);
    project.write(&format!("{folder}/src/main.rs"), main);
}

fn firmware_in(folder: &str) -> Project {
    let project = Project::new(Linker::Lld);
    add_crate(&project, folder, "blink", MAIN);
    project.write(&format!("{folder}/build.rs"), BUILD_SCRIPT);
    project.write(&format!("{folder}/.cargo/config.toml"), CONFIG);
    project.write("link.x", SCRIPT);
    project
}

#[test]
fn a_crate_with_a_generated_memory_file() {
    let project = firmware_in(".");
    let budgets = init(&project, &[]);
    let build = r#"build = ["cargo", "build", "--release"]"#;
    assert_has(&budgets, &["[image.blink]", build, r#"linker-script = "link.x""#]);
    assert!(!budgets.contains("target/") && !budgets.contains("search-dirs"), "{budgets}");
    assert_eq!(passing_images(&project)[0]["regions"][0]["length"], 48 * 1024);
}

#[test]
fn a_script_that_a_build_script_names() {
    let project = firmware_in(".");
    project.write(".cargo/config.toml", CONFIG.replace(r#", "-C", "link-arg=-Tlink.x""#, ""));
    let names_it = "println!(\"cargo::rustc-link-arg-bins=-Tlink.x\");\n    let out";
    project.write("build.rs", BUILD_SCRIPT.replace("let out", names_it));
    assert_has(&init(&project, &[]), &[r#"linker-script = "link.x""#]);
}

#[test]
fn a_workspace_has_an_image_for_each_firmware_program_and_none_for_host_tools() {
    let project = firmware_in("board");
    project.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['board', 'flasher']\n");
    project.write("board/src/bin/loader.rs", MAIN);
    add_crate(&project, "flasher", "flasher", "fn main() {}");
    let budgets = init(&project, &[]);
    assert_has(
        &budgets,
        &[r#""--package", "blink", "--bin", "loader"]"#, r#"build-dir = "board""#],
    );
    let names: Vec<_> = passing_images(&project).iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, ["blink", "loader"]);
}

#[test]
fn a_given_cargo_command_is_kept() {
    let project = firmware_in(".");
    project.write("examples/demo.rs", MAIN);
    let budgets = init(&project, &["--", "cargo", "build", "-r", "--example", "demo"]);
    assert_has(&budgets, &["[image.demo]", r#"["cargo", "build", "-r", "--example", "demo"]"#]);
}

#[test]
fn several_targets_are_listed() {
    let project = firmware_in(".");
    let config = "[target.thumbv6m-none-eabi]\n[target.riscv32imac-unknown-none-elf]\n";
    project.write(".cargo/config.toml", config);
    let expected = ["`thumbv6m-none-eabi`", "init -- cargo build --release --target riscv32imac"];
    assert_has(&refused_init(&project, &[]), &expected);
}

#[test]
fn a_build_that_fails_leaves_no_file() {
    let project = firmware_in(".");
    project.write("src/main.rs", MAIN.replace("loop {}", "nonsense"));
    assert_has(&refused_init(&project, &[]), &["nonsense", "`cargo build --release`"]);
}

#[test]
fn the_firmware_still_builds_beside_its_new_xtask() {
    let project = firmware_in(".");
    init(&project, &["--xtask", "--git", "https://example.com/size-check"]);
    Run::of(project.command("cargo").args(["build", "--release", "--workspace"])).expect_status(0);
    assert!(project.read_text(".cargo/config.toml").starts_with(CONFIG));
}

fn rom_length(project: &Project) -> u64 {
    passing_images(project)[0]["regions"][0]["length"].as_u64().unwrap()
}

#[test]
fn a_script_in_out_dir_is_followed_when_the_hash_changes() {
    let project = firmware_in(".");
    project.write(".cargo/config.toml", CONFIG.replace(r#", "-C", "link-arg=-Tlink.x""#, ""));
    // `link.x` in the package's folder is only the template.
    project.write("link.x", SCRIPT.replace("INCLUDE memory.x", "MEMORY { ROM : o = 1M, l = 1M }"));
    let generate = |length: &str| {
        let script = format!(
            r#"fn main() {{
                let out = std::env::var("OUT_DIR").unwrap();
                let script = include_str!("link.x").replace("l = 1M", "l = {length}");
                std::fs::write(format!("{{out}}/link.x"), script).unwrap();
                println!("cargo::rustc-link-arg=-T{{out}}/link.x");
                println!("cargo::rustc-link-arg=-Wl,-Map={{out}}/fw.map");
            }}"#
        );
        project.write("build.rs", script);
    };
    generate("48K");
    let budgets = init(&project, &[]);
    assert_has(&budgets, &[r#"linker-script = "$OUT_DIR/link.x""#]);
    assert!(!budgets.contains("target/"), "{budgets}");
    let image = &passing_images(&project)[0];
    let [hashed, elf] = [&image["scripts"][0], &image["elf"]].map(|it| it.as_str().unwrap());

    generate("32K");
    project.write("Cargo.toml", project.read_text("Cargo.toml") + "version = '0.1.1'\n");
    assert_eq!(rom_length(&project), 32 << 10);
    project.write("budgets.toml", budgets.replace("$OUT_DIR/link.x", hashed));
    assert_eq!(rom_length(&project), 32 << 10);
    let unbuilt = size_check(&project, &["--image", "blink", elf], 2);
    assert_has(&unbuilt.stderr, &["is newer, and differs"]);
}

#[test]
fn a_build_dependency_s_script_is_not_taken_for_the_program_s() {
    let project = firmware_in(".");
    let manifest = "[package]\nname = 'board'\nedition = '2024'\n[features]\nsmall = []";
    project.write("board/Cargo.toml", manifest);
    project.write("board/src/lib.rs", "#![no_std]");
    let by_feature =
        r#"memory.replace("48K", if cfg!(feature = "small") { "16K" } else { "1M" }))"#;
    project.write("board/build.rs", BUILD_SCRIPT.replace("memory)", by_feature));
    project.write("build.rs", "fn main() {}");
    let dependencies = "[dependencies]\nboard = { path = 'board', features = ['small'] }\n\
        [build-dependencies]\nboard.path = 'board'\n[profile.dev]\npanic = 'abort'";
    project.write("Cargo.toml", project.read_text("Cargo.toml") + dependencies);
    project.write(".cargo/config.toml", CONFIG.replace("[build]", "[build]\nbuild-dir = 'cache'"));
    init(&project, &[]);
    for _ in 0..4 {
        assert_eq!(rom_length(&project), 16 << 10);
    }

    // With no target, both runs of the build script lie in one folder.
    project.write(".cargo/config.toml", "");
    let flags = r#""rustc", "--", "-Clink-args=-Tlink.x -nostartfiles -static -no-pie""#;
    let budgets = project.read_text("budgets.toml").replace(r#""build", "--release""#, flags);
    project.write("budgets.toml", budgets);
    assert_has(&size_check(&project, &[], 2).stderr, &["memory.x`, which differ", "`--target`"]);
}

#[test]
fn the_elf_of_a_renamed_program_is_refused() {
    let project = firmware_in(".");
    let budgets = init(&project, &[]);
    let elf = format!("[image.blink]\nelf = {}", passing_images(&project)[0]["elf"]);
    project.write("budgets.toml", budgets.replace("[image.blink]", &elf));
    size_check(&project, &[], 0);
    add_crate(
        &project,
        ".",
        "flash",
        &MAIN.replacen("loop {}", "loop { core::hint::spin_loop() }", 1),
    );
    assert_has(&size_check(&project, &[], 2).stderr, &["release/blink` is left", "release/flash`"]);
}

#[test]
fn a_library_that_another_command_links_still_supplies_its_scripts() {
    let project = linked(4);
    project.write("Cargo.toml", "[package]\nname = 'board'\nedition = '2024'");
    project.write("src/lib.rs", "#![no_std]");
    project.write("build.rs", BUILD_SCRIPT.replace("memory).", "include_str!(\"link.ld\"))."));
    let image =
        "[image.fw]\nbuild = ['cargo', 'build']\nelf = 'fw.elf'\nlinker-script = 'memory.x'";
    project.write("budgets.toml", image);
    assert_eq!(rom_length(&project), 256 << 10);
}

#[test]
fn a_crate_that_needs_features_says_so() {
    let project = firmware_in(".");
    let guard =
        "#[cfg(not(feature = \"f103\"))]\ncompile_error!(\"enable the feature of a chip\");";
    project.write("src/main.rs", format!("{MAIN}{guard}"));
    project.write(
        "Cargo.toml",
        project.read_text("Cargo.toml") + "[features]\nf103 = []\nf405 = []\n",
    );
    let advice = ["`blink` needs features", "--release --features FEATURE`", "`f103`, `f405`"];
    assert_has(&refused_init(&project, &[]), &advice);
    project.write("README.md", "Run `cargo flash --features f103`.");
    assert_has(&refused_init(&project, &[]), &["init -- cargo build --release --features f103`"]);
    init(&project, &["--", "cargo", "build", "--release", "--features", "f103"]);
}
