//! Times each command on generated input of one size and of ten times that size.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::timing::{Case, medians};
use crate::tool::Tool;

const COMMANDS: [&str; 5] = ["", "sections", "top --by file", "diff fw.elf", "unused"];
/// With these the gate runs the startup code, and analyses the stack.
const ANALYSES: [&str; 3] = ["", "stack", "advise"];
const GATE: [&str; 1] = [""];
/// These two formats show every finding.
const REPORTS: [&str; 3] = ["", "--format junit", "--format html"];

/// Makes an input of the given size in a folder.
type Write<'a> = &'a dyn Fn(&Path, usize) -> Result<()>;

pub fn run(repository: &Path, folder: &Path, size_check: &Path) -> Result<()> {
    let script = |start: &'static str, repeated: &'static str, end: &'static str| {
        move |folder: &Path, kib: usize| {
            write_boards(repository, folder, 1)?;
            let body = repeated.repeat((kib << 10) / repeated.len());
            let head = fs::read_to_string(folder.join("link.ld"))?;
            Ok(fs::write(folder.join("link.ld"), format!("{head}{start}{body}{end}"))?)
        }
    };
    let inputs: [(&str, usize, &[&str], Write); 10] = [
        ("symbols", 100_000, &COMMANDS, &|folder, count| link_call_chain(folder, count, false)),
        ("sections", 70_000, &COMMANDS, &|folder, count| link_call_chain(folder, count, true)),
        ("functions with frames", 40_000, &ANALYSES, &|folder, count| {
            link_program(folder, count, 1)
        }),
        ("MiB of variables", 100, &GATE, &|folder, mib| link_program(folder, 1, mib << 20)),
        ("writable orphans", 20_000, &REPORTS, &link_orphans),
        ("images", 200, &GATE, &|folder, count| write_boards(repository, folder, count)),
        ("KiB of assignments", 8_000, &GATE, &script("", "a = 1;\n", "")),
        ("KiB of operators", 8_000, &GATE, &script("", "a =a+a+a+a+a+a+a+a+a+a;", "")),
        ("KiB of statements", 8_000, &GATE, &script("SECTIONS { OVERLAY : {", "a{}", "} }")),
        ("KiB of file names", 8_000, &GATE, &script("SECTIONS { .a : {", "a ", "} }")),
    ];
    println!("\n| Input | Command | A tenth | Full size | Memory, a tenth | Memory, full size |");
    println!("|---|---|--:|--:|--:|--:|");
    for (what, count, commands, write) in inputs {
        let mut folders = Vec::new();
        for count in [count / 10, count] {
            let folder = folder.join(format!("{count}-{}", what.replace(' ', "-")));
            fs::create_dir_all(&folder)?;
            write(&folder, count)?;
            folders.push(folder);
        }
        for command in commands {
            let cases = folders.iter().map(|folder| Case::new(size_check, command, folder));
            let times = medians(cases.collect())?;
            let peak = |index: usize| peak_megabytes(size_check, command, &folders[index]);
            let name = if command.is_empty() { "the gate" } else { command };
            let (tenth, full) = (times[0], times[1]);
            let memory = format!("{} MB | {} MB", peak(0)?, peak(1)?);
            println!("| {count} {what} | {name} | {tenth:.1?} | {full:.1?} | {memory} |");
        }
    }
    Ok(())
}

fn peak_megabytes(size_check: &Path, command: &str, folder: &Path) -> Result<u64> {
    Tool::on_path("time", "Debian's time").run(|time| {
        time.args(["-f", "%M", "-o", "peak"]).arg(size_check).current_dir(folder);
        time.args(command.split_whitespace())
    })?;
    Ok(fs::read_to_string(folder.join("peak"))?.trim().parse::<u64>()? / 1000)
}

/// Variables in sections that the script does not name, each of which is two findings.
fn link_orphans(folder: &Path, count: usize) -> Result<()> {
    let orphans: String = (0..count).map(|n| format!(".section .v{n},\"aw\"\n.word 1\n")).collect();
    fs::write(folder.join("fw.s"), ".globl f0\nf0: nop\n.data\n.word 1\n".to_owned() + &orphans)?;
    let script = "ENTRY(f0)\nMEMORY {\nFLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M\n\
                  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M\n}\n\
                  SECTIONS {\n.text : { *(.text) } >FLASH\n.data : { *(.data) } >RAM\n}\n";
    fs::write(folder.join("link.ld"), script)?;
    link(folder, "levels.load-outside-flash = 'warning'\n")
}

/// Links `fw.s` by `link.ld`, and writes a budgets.toml with these further `keys`.
fn link(folder: &Path, keys: &str) -> Result<()> {
    Tool::on_path("arm-none-eabi-as", "Debian's binutils-arm-none-eabi").run(|assembler| {
        assembler.current_dir(folder).args(["-mcpu=cortex-m4", "-mthumb", "fw.s", "-o", "fw.o"])
    })?;
    Tool::rust_lld()?.run(|linker| {
        linker.current_dir(folder).args(["fw.o", "-Tlink.ld", "-Map=fw.map", "-o", "fw.elf"])
    })?;
    let config = "[image.fw]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nmap = 'fw.map'\n";
    Ok(fs::write(folder.join("budgets.toml"), config.to_owned() + keys)?)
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
    link(folder, "")?;
    if are_apart {
        // Linkers take minutes over so many patterns. As orphans, the sections got the same places.
        let sections = (0..count).map(|n| format!(".f{n} : {{ *(.f{n}) }} >FLASH\n"));
        write_script(&sections.collect::<String>())?;
    }
    Ok(())
}

/// Startup clears `bytes` of variables and calls `main`. From there each function calls two others.
fn link_program(folder: &Path, functions: usize, bytes: usize) -> Result<()> {
    let function = |name: &str, code: &str| {
        format!(".globl {name}\n.type {name},%function\n{name}:\n{code}.size {name},.-{name}\n")
    };
    let clear = "ldr r0,=_sbss\nldr r1,=_ebss\nmovs r2,#0\n1: strb r2,[r0],#1\ncmp r0,r1\nblo 1b\n\
                 bl main\n2: b 2b\n.ltorg\n";
    let mut text = format!(
        ".syntax unified\n.bss\nframe: .space {bytes}\n.size frame,{bytes}\n\
         .section .isr_vector,\"a\"\n.word _estack, reset\n.space 56\n.text\n"
    );
    text += &(function("reset", clear) + &function("main", "b.w f1\n"));
    for n in 1..=functions {
        let callees = [2 * n, 2 * n + 1].into_iter().filter(|&callee| callee <= functions);
        let calls: String = callees.map(|callee| format!("bl f{callee}\n")).collect();
        text += &function(&format!("f{n}"), &format!("push {{r4,lr}}\n{calls}pop {{r4,pc}}\n"));
    }
    fs::write(folder.join("fw.s"), text)?;
    let script = format!(
        "ENTRY(reset)\nMEMORY {{\nFLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M\n\
         RAM (rw) : ORIGIN = 0x60000000, LENGTH = {bytes} + 4K\n}}\n\
         _estack = (ORIGIN(RAM) + LENGTH(RAM)) & ~7;\nSECTIONS {{\n\
         .isr_vector : {{ KEEP(*(.isr_vector)) }} >FLASH\n.text : {{ *(.text) }} >FLASH\n\
         .data : {{ *(.data) }} >RAM\n.bss : {{ _sbss = .; *(.bss) _ebss = .; }} >RAM\n}}\n"
    );
    fs::write(folder.join("link.ld"), script)?;
    link(folder, "")
}

fn write_boards(repository: &Path, folder: &Path, count: usize) -> Result<()> {
    for file in ["firmware.elf", "link.ld"] {
        fs::copy(repository.join("examples/cortex-m4").join(file), folder.join(file))?;
    }
    let defaults = "[defaults]\nelf = 'firmware.elf'\nlinker-script = 'link.ld'\n";
    let boards = (0..count).map(|n| format!("[image.board-{n}]\nregions.FLASH.max = '90%'\n"));
    Ok(fs::write(folder.join("budgets.toml"), defaults.to_owned() + &boards.collect::<String>())?)
}
