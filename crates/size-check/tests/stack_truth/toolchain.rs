//! Builds C files for a Cortex-M with the startup code and the script in `sources/`.

use size_check_testkit::{Linker, Project};

pub const M0: &str = "-mcpu=cortex-m0 -mfloat-abi=soft";
pub const M3: &str = "-mcpu=cortex-m3 -mfloat-abi=soft";
pub const M4F: &str = "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16";
pub const GCC: &str = "arm-none-eabi-gcc";
pub const CLANG: &str = "clang-19";

pub fn project() -> Project {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", include_str!("sources/link.ld"));
    project.write("prelude.h", include_str!("sources/prelude.h"));
    project.write("startup.c", include_str!("sources/startup.c"));
    project
}

/// Runs `command`, which is split at spaces, and returns what it prints.
#[track_caller]
pub fn run(project: &Project, command: &str) -> String {
    let words: Vec<_> = command.split_whitespace().collect();
    project.run(words[0], &words[1..]).expect_status(0).stdout
}

pub fn library(project: &Project, core: &str, name: &str) -> String {
    run(project, &format!("{GCC} -mthumb {core} -print-file-name={name}")).trim().to_owned()
}

/// Links `fw.elf` from `startup.c` and the C files `units`, which are named without `.c`.
#[track_caller]
pub fn build(project: &Project, compiler: &str, core: &str, flags: &str, units: &[&str]) {
    let files = |extension: &str| {
        let units = ["startup"].iter().chain(units);
        units.map(|unit| format!("{unit}.{extension} ")).collect::<String>()
    };
    let flags = format!(
        "-mthumb {core} {flags} -w -fno-strict-aliasing -ffunction-sections -fdata-sections {}",
        files("c")
    );
    if compiler == GCC {
        let link = "-nostartfiles --specs=nano.specs -T link.ld -Wl,--gc-sections -o fw.elf";
        run(project, &format!("{GCC} {flags} {link}"));
    } else {
        run(project, &format!("{CLANG} --target=arm-none-eabi -ffreestanding -c {flags}"));
        let libraries = ["libc_nano.a", "libgcc.a"].map(|it| library(project, core, it)).join(" ");
        let objects = files("o");
        run(
            project,
            &format!("ld.lld-19 -T link.ld --gc-sections {objects} {libraries} -o fw.elf"),
        );
    }
}
