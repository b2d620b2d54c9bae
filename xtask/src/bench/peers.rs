//! Times size-check beside `size`, and beside the peers that are installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use super::executable;
use super::timing::{Case, medians};
use crate::tool::Tool;

const CPU: [&str; 2] = ["-mcpu=cortex-m4", "-mthumb"];

/// A title and a command. `size` comes first, as the yardstick.
const CASES: &[(&str, &str)] = &[
    ("arm-none-eabi-size", "arm-none-eabi-size new.elf"),
    ("gate", "size-check new.elf -T link.ld"),
    ("gate --map", "size-check new.elf -T link.ld --map new.map"),
    ("top --by symbol", "size-check top new.elf -T link.ld"),
    ("top --by symbol --map", "size-check top new.elf -T link.ld --map new.map"),
    ("top --by file", "size-check top --by file new.elf -T link.ld"),
    ("top --by file --map", "size-check top --by file new.elf -T link.ld --map new.map"),
    ("diff", "size-check diff old.elf new.elf -T link.ld"),
    ("unused", "size-check unused new.elf -T link.ld"),
    ("unused --map", "size-check unused new.elf -T link.ld --map new.map"),
    ("advise", "size-check advise new.elf -T link.ld"),
    ("advise --map", "size-check advise new.elf -T link.ld --map new.map"),
    ("stack", "size-check stack new.elf -T link.ld"),
    ("objdump -d", "arm-none-eabi-objdump -d new.elf"),
    ("bloaty -d symbols", "bloaty -d symbols new.elf"),
    ("bloaty -d compileunits", "bloaty -d compileunits new.elf"),
    ("bloaty diff", "bloaty -d symbols new.elf -- old.elf"),
    ("elfsize measure", "elfsize measure new.elf"),
    ("membrowse report", "membrowse report --no-git new.elf link.ld"),
];

pub fn run(repository: &Path, folder: &Path, size_check: &Path) -> Result<()> {
    build_firmware(repository, folder)?;
    let (mut titles, mut cases) = (Vec::new(), Vec::new());
    for &(title, line) in CASES {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let program = if name == "size-check" { Some(size_check.into()) } else { on_path(name) };
        match program {
            Some(program) => {
                titles.push(title);
                cases.push(Case::new(&program, arguments, folder));
            }
            None => println!("{title}: left out, since `{name}` is not on the PATH"),
        }
    }
    let medians = medians(cases)?;

    let size = fs::metadata(folder.join("new.elf"))?.len();
    println!("\nA C++ iostream program for Cortex-M4; its ELF has {size} bytes.\n");
    println!("| Command | Median | Times `size` |\n|---|--:|--:|");
    for (title, median) in titles.iter().zip(&medians) {
        println!("| {title} | {median:.1?} | {:.1} |", median.div_duration_f64(medians[0]));
    }
    Ok(())
}

/// `new.elf` has one more feature than `old.elf`.
fn build_firmware(repository: &Path, folder: &Path) -> Result<()> {
    let sources = repository.join("xtask/bench");
    fs::create_dir_all(folder)?;
    fs::copy(sources.join("link.ld"), folder.join("link.ld"))?;
    let packages = "Debian's gcc-arm-none-eabi and libstdc++-arm-none-eabi-newlib";
    let compiler = Tool::on_path("arm-none-eabi-g++", packages);
    for (name, feature) in [("old", "-DWITH_STATISTICS=0"), ("new", "-DWITH_STATISTICS=1")] {
        compiler.run(|gcc| {
            gcc.current_dir(folder).args(CPU).args(["-Os", "-g", feature, "--specs=nosys.specs"]);
            gcc.args(["-ffunction-sections", "-fdata-sections", "-Wno-psabi", "-Tlink.ld"]);
            gcc.arg(sources.join("main.cpp"));
            gcc.arg("-xc").arg(repository.join("examples/cortex-m4/startup.c"));
            gcc.arg(format!("-Wl,--wrap=main,--gc-sections,-Map={name}.map"))
                .arg(format!("-o{name}.elf"))
        })?;
    }
    Ok(())
}

fn on_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(executable(name))).find(|it| it.is_file())
}
