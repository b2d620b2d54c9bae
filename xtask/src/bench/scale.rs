//! Times each command on generated input of one size and of ten times that size.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::timing::{Case, medians};
use crate::tool::Tool;

const COMMANDS: [&str; 5] = ["", "sections", "top --by file", "diff fw.elf", "unused"];

pub fn run(repository: &Path, folder: &Path, size_check: &Path) -> Result<()> {
    println!("\n| Input | Command | A tenth | Full size | Ratio |\n|---|---|--:|--:|--:|");
    for (what, count) in [("symbols", 100_000), ("sections", 70_000), ("images", 200)] {
        let mut folders = Vec::new();
        for count in [count / 10, count] {
            let folder = folder.join(format!("{count}-{what}"));
            fs::create_dir_all(&folder)?;
            match what {
                "images" => write_boards(repository, &folder, count)?,
                _ => link_call_chain(&folder, count, what == "sections")?,
            }
            folders.push(folder);
        }
        for command in &COMMANDS[..if what == "images" { 1 } else { COMMANDS.len() }] {
            let cases = folders.iter().map(|folder| Case::new(size_check, command, folder));
            let times = medians(cases.collect())?;
            let (name, ratio) = (command.split(' ').next(), times[1].div_duration_f64(times[0]));
            let name = name.filter(|name| !name.is_empty()).unwrap_or("gate");
            println!(
                "| {count} {what} | {name} | {:.1?} | {:.1?} | {ratio:.1} |",
                times[0], times[1]
            );
        }
    }
    Ok(())
}

/// Functions of which each calls the next, in one output section or in one each.
fn link_call_chain(folder: &Path, count: usize, are_apart: bool) -> Result<()> {
    let prefix = if are_apart { "" } else { ".text" };
    let functions = (0..count).map(|n| {
        let next = (n + 1) % count;
        format!(
            ".section {prefix}.f{n},\"ax\"\n.globl f{n}\n.type f{n},%function\n\
             f{n}: b.w f{next}\n.size f{n},4\n"
        )
    });
    fs::write(
        folder.join("fw.s"),
        ".syntax unified\n".to_owned() + &functions.collect::<String>(),
    )?;
    let write_script = |sections: &str| {
        let memory = "ENTRY(f0)\nMEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M }";
        fs::write(folder.join("link.ld"), format!("{memory}\nSECTIONS {{\n{sections}}}\n"))
    };
    write_script(".text : { *(.text.*) } >FLASH\n")?;
    Tool::on_path("arm-none-eabi-as", "Debian's binutils-arm-none-eabi").run(|assembler| {
        assembler.current_dir(folder).args(["-mcpu=cortex-m4", "-mthumb", "fw.s", "-o", "fw.o"])
    })?;
    Tool::rust_lld()?.run(|linker| {
        linker.current_dir(folder).args(["fw.o", "-Tlink.ld", "-Map=fw.map", "-o", "fw.elf"])
    })?;
    if are_apart {
        // Linkers take minutes over so many patterns. As orphans, the sections got the same places.
        let sections = (0..count).map(|n| format!(".f{n} : {{ *(.f{n}) }} >FLASH\n"));
        write_script(&sections.collect::<String>())?;
    }
    let config = "[image.fw]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nmap = 'fw.map'\n";
    Ok(fs::write(folder.join("budgets.toml"), config)?)
}

fn write_boards(repository: &Path, folder: &Path, count: usize) -> Result<()> {
    for file in ["firmware.elf", "link.ld"] {
        fs::copy(repository.join("examples/cortex-m4").join(file), folder.join(file))?;
    }
    let defaults = "[defaults]\nelf = 'firmware.elf'\nlinker-script = 'link.ld'\n";
    let boards = (0..count).map(|n| format!("[image.board-{n}]\nregions.FLASH.max = '90%'\n"));
    Ok(fs::write(folder.join("budgets.toml"), defaults.to_owned() + &boards.collect::<String>())?)
}
