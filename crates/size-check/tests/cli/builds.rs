//! Build commands, and what cargo's messages give away.

#![cfg(unix)]

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Run, Section};

#[test]
fn boards_that_share_an_output_path_are_each_read_before_the_next_is_built() {
    let project = Project::new(Linker::Lld);
    let mut config = "[defaults]\nelf = 'out.elf'\nlinker-script = 'link.ld'\n".to_owned();
    for (board, size) in [("a b", 1000), ("$(c)", 2000)] {
        link(&project, board, &[object("a.c", [Section::zeroed("buffer", size)])]);
        config += &format!(
            "[image.'{board}']\nbuild = [['echo', 'building'], ['cp', '{board}.elf', 'out.elf']]\n"
        );
    }
    project.write("budgets.toml", config);
    let run = run(&project, "--format json").expect_status(0);
    let used = list(&run.json()["images"])
        .iter()
        .map(|it| region(it, "RAM")["used"].clone())
        .collect::<Vec<_>>();
    assert_eq!(used, [1224, 2224]);
    assert_eq!(run.stderr, "building\nbuilding\n", "a log has the build's output and no progress");
}

#[test]
fn a_failed_build_is_not_checked_and_no_build_skips_it() {
    let project = configured(&[], "build = ['sh', '-c', 'exit 7']");
    assert_refused(run(&project, ""), "ended with exit status: 7");
    run(&project, "--no-build").expect_status(0);
    configure(&project, "build = ['no-such-compiler']");
    assert_refused(run(&project, ""), "could not be started");
    configure(&project, "build = 'make all'");
    assert_refused(run(&project, ""), "a list of words");
}

#[test]
fn a_build_gets_its_folder_and_variables_and_not_the_xtask_s_toolchain() {
    let script = "echo $BOARD,$RUSTUP_TOOLCHAIN,$CARGO,$RUSTC >seen";
    let keys = format!("build = ['sh', '-c', '{script}']\nbuild-dir = 'sub'\nenv.BOARD = 2");
    let project = configured(&[], &keys);
    project.write("sub/seen", "");
    let inherited = ["RUSTUP_TOOLCHAIN", "CARGO", "RUSTC"].map(|name| (name, "the host's"));
    Run::of(project.command(program()).envs(inherited)).expect_status(0);
    assert_eq!(project.read_text("sub/seen"), "2,,,\n");
}

#[test]
fn a_daemon_that_a_build_leaves_running_does_not_hold_up_the_check() {
    let daemon = "(while [ -e fw.elf ]; do sleep 0.1; done) 2>/dev/null &";
    run(&configured(&[], &format!("build = ['sh', '-c', '{daemon}']")), "").expect_status(0);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn cargo_s_messages_lead_to_the_elf_and_to_a_generated_script() {
    let project = Project::new(Linker::Lld);
    let manifest = "[package]\nname = 'fw'\nedition = '2021'\n[workspace]\n[features]\nlarge = []\n\
        [profile.dev]\npanic = 'abort'";
    let build_script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let size = if cfg!(feature = "large") { "512K" } else { "64K" };
        let memory = format!("MEMORY {{ ROM : ORIGIN = 1M, LENGTH = {size} }}");
        std::fs::write(format!("{out}/memory.x"), memory).unwrap();
        std::fs::write(format!("{out}/link.x"), "INCLUDE memory.x\nSECTIONS { .text : { *(.text*) } >ROM }").unwrap();
        println!("cargo:rustc-link-search={out}");
        for flag in ["-Tlink.x", "-nostartfiles", "-static", "-no-pie"] { println!("cargo:rustc-link-arg={flag}"); }
    }"#;
    let program = "#![no_std] #![no_main] #[no_mangle] extern \"C\" fn _start() {}
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    project.write("Cargo.toml", manifest);
    project.write("build.rs", build_script);
    project.write("src/main.rs", program);
    project.write("src/bin/boot.rs", program);
    let config = "[defaults]\nlinker-script = 'link.x'\nbin = 'fw'\nenv.CARGO_TARGET_DIR = 'out'\n\
        [image.small]\nbuild = ['cargo', 'build']\n[image.large]\nbuild = ['cargo', 'build', '-F', 'large']";
    project.write("budgets.toml", config);

    let report = run(&project, "--format json").expect_status(0).json();
    for (image, length) in list(&report["images"]).iter().zip([64 << 10, 512 << 10]) {
        assert_eq!(
            (&image["elf"], &region(image, "ROM")["length"]),
            (&"out/debug/fw".into(), &length.into())
        );
    }
    project.write("budgets.toml", config.replace("bin = 'fw'", ""));
    assert_refused(run(&project, "--image small"), "made several programs: `boot`, `fw`");
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn of_several_scripts_of_one_name_the_one_that_the_linker_took_is_read() {
    let project = Project::new(Linker::Lld);
    // Cargo puts `board` ahead of its dependency `a_hal`, and both ahead of a folder of sources.
    let packages = [
        ("fw", ".", "board.path = 'board'\n[workspace]\n[profile.dev]\npanic = 'abort'", "."),
        ("board", "board", "a_hal.path = '../a_hal'", "{out}"),
        ("a_hal", "a_hal", "", "{out}"),
    ];
    for (megabytes, (name, folder, rest, scripts)) in (1..).zip(packages) {
        let manifest =
            format!("[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\n{rest}");
        let build_script = format!(
            r#"fn main() {{
                let out = std::env::var("OUT_DIR").unwrap();
                let folder = format!("{scripts}/ld");
                std::fs::create_dir_all(&folder).unwrap();
                let script = "MEMORY {{ ROM : ORIGIN = {megabytes}M, LENGTH = {megabytes}M }}
                    SECTIONS {{ .text : {{ *(.text*) }} >ROM }}";
                std::fs::write(folder.clone() + "/link.x", script).unwrap();
                println!("cargo:rustc-link-search={{folder}}");
                for flag in ["-Tlink.x", "-nostartfiles", "-static", "-no-pie"] {{
                    println!("cargo:rustc-link-arg={{flag}}");
                }}
            }}"#
        );
        project.write(&format!("{folder}/Cargo.toml"), manifest);
        project.write(&format!("{folder}/build.rs"), build_script);
    }
    project.write("board/src/lib.rs", "#![no_std]");
    project.write("a_hal/src/lib.rs", "#![no_std]");
    let program = "#![no_std] #![no_main] #[no_mangle] extern \"C\" fn _start() {}
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    project.write("src/main.rs", program);
    let config = "[image.fw]\nlinker-script = 'link.x'\nenv.CARGO_TARGET_DIR = 'out'\n\
        build = ['cargo', 'build']";
    project.write("budgets.toml", config);

    // Another script's region would not hold the code, and fail the check.
    assert_eq!(region(&image(&project, "", 0), "ROM")["length"], 2 << 20);
}
