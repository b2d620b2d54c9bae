//! Real compilers and build tools in front of the linker.

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, SCRIPT};

use crate::support::*;

const MAIN: &str = "const char big[300000] = {1};\n#define at (*(volatile int *)0x40000000)\nextern char _estack[];\n\
    void Reset_Handler(void) { for (;;) at = big[at]; }\n\
    __attribute__((section(\".isr_vector\"), used)) void *const vectors[16] = {_estack, Reset_Handler};";
const FLAGS: &str = "-mcpu=cortex-m4 -mthumb -Os -g -nostdlib";

fn c_project(keys: &str) -> Project {
    let project = Project::new(Linker::Gnu);
    project.write("main.c", MAIN);
    project.write("link.ld", SCRIPT);
    project.write("budgets.toml", format!("[image.app]\nlinker-script = 'link.ld'\n{keys}"));
    project
}

/// The build fails as it did before it was measured.
#[track_caller]
fn assert_measured(project: &Project, build: &str, elf: &str) {
    let image = image(project, "", 1);
    assert_has(&overflow(&image).to_string(), &["B  "]);
    assert!(!project.path(elf).exists());
    assert_eq!(excess(&image, "FLASH"), linker_says(project, build));
    assert!(!image["architecture"].is_null(), "the link was not repeated");
}

#[test]
#[ignore = "needs make, Arm's GCC, and Clang with lld"]
fn make_with_each_compiler_and_with_lto() {
    let compilers = [
        "arm-none-eabi-gcc",
        "arm-none-eabi-gcc -flto -Wl,--fatal-warnings -fuse-ld=bfd",
        "arm-none-eabi-gcc -flto -fwhole-program -fno-use-linker-plugin",
        "clang-19 --target=arm-none-eabi -flto -fuse-ld=lld -Wl,--target2=rel",
    ];
    for compiler in compilers {
        let project = c_project("build = ['make']\nelf = 'fw.elf'");
        let rule = format!("fw.elf: main.c\n\t{compiler} {FLAGS} -Tlink.ld main.c -o $@\n");
        project.write("Makefile", rule);
        assert_measured(&project, "make", "fw.elf");
    }
}

#[test]
#[ignore = "needs CMake, Ninja, make and Arm's GCC"]
fn cmake_with_each_generator() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let project = c_project(&format!(
            "build = [['cmake', '-B', 'a build', '-G', '{generator}'], ['cmake', '--build', 'a build']]\n\
             elf = 'a build/fw'"
        ));
        let lists = format!(
            "cmake_minimum_required(VERSION 3.20)\nset(CMAKE_SYSTEM_NAME Generic)\n\
             set(CMAKE_C_COMPILER arm-none-eabi-gcc)\nset(CMAKE_C_FLAGS \"{FLAGS}\")\n\
             set(CMAKE_C_COMPILER_WORKS 1)\nset(CMAKE_NINJA_FORCE_RESPONSE_FILE 1)\nproject(fw C)\n\
             add_executable(fw main.c)\ntarget_link_options(fw PRIVATE -T${{CMAKE_SOURCE_DIR}}/link.ld)\n"
        );
        project.write("CMakeLists.txt", lists);
        assert_measured(&project, "cmake --build 'a build'", "a build/fw");
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn cargo_with_a_generated_script_and_two_programs_that_overflow() {
    let project = Project::new(Linker::Lld);
    let manifest = "[package]\nname = 'fw'\nedition = '2021'\n[workspace]\n\
        [profile.dev]\npanic = 'abort'\nlto = true\nopt-level = 's'";
    let build_script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        std::fs::write(format!("{out}/link.x"), "INCLUDE memory.x
            SECTIONS { .text : { *(.text*) *(.rodata*) } >FLASH /DISCARD/ : { *(.eh_frame*) *(.note*) } }").unwrap();
        println!("cargo:rustc-link-search={out}");
        for flag in ["-Tlink.x", "-nostartfiles", "-static", "-no-pie"] { println!("cargo:rustc-link-arg={flag}"); }
    }"#;
    let program = "#![no_std] #![no_main] static FONT: [u8; 70000] = [1; 70000];
        #[no_mangle] extern \"C\" fn _start() -> *const u8 { &raw const FONT as _ }
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    project.write("Cargo.toml", manifest);
    project.write("build.rs", build_script);
    project.write("memory.x", "MEMORY { FLASH : ORIGIN = 1M, LENGTH = 64K }");
    project.write("src/bin/my-app.rs", program);
    project.write("src/bin/boot.rs", program.replace("70000", "90000"));
    let config = "[image.app]\nlinker-script = 'link.x'\nbin = 'my-app'\nbuild = ['cargo', 'build']\n\
        env.CARGO_TARGET_DIR = 'out'";
    project.write("budgets.toml", config);
    assert_measured(&project, "cargo build --target-dir out --bin my-app", "out/debug/my-app");

    project.write("src/bin/my-app.rs", program.replace("70000", "100"));
    assert_refused(run(&project, ""), "not of this image");
}
