//! Times `history` over a thousand stored commits, and `--against` with a stored base.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use super::timing::{Case, medians};
use crate::tool::Tool;

const COMMITS: usize = 1000;
const SYMBOLS: usize = 1000;

const CONFIG: &str = "[image.fw]\nbuild = ['make', '-s']\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n\
    regions.FLASH.max = '120K'\nlevels.vector-table = 'off'\n";
const MAKEFILE: &str = "fw.elf: fw.s sizes.s\n\tarm-none-eabi-as -mcpu=cortex-m4 fw.s sizes.s -o fw.o\n\
    \tarm-none-eabi-ld -T link.ld fw.o -o $@\n";
const SCRIPT: &str = "MEMORY {\nFLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M\n\
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K\n}\n\
    SECTIONS {\n.text : { *(.text) } >FLASH\n.bss : { *(.bss) } >RAM\n}\n";

pub fn run(folder: &Path, size_check: &Path) -> Result<()> {
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder)?;
    let (git, stream) = (Tool::on_path("git", "git"), folder.with_extension("commits"));
    fs::write(&stream, commits())?;
    let stream = File::open(stream)?;
    git.run(|git| git.current_dir(folder).args(["init", "-q", "-b", "main"]))?;
    git.run(|git| git.current_dir(folder).args(["fast-import", "--quiet"]).stdin(stream))?;
    git.run(|git| git.current_dir(folder).args(["reset", "-q", "--hard"]))?;
    // The first of these builds every commit.
    let setup = ["history -n 0", "--save-baseline base.json"];
    setup.iter().try_for_each(|command| Case::new(size_check, command, folder).take_turn())?;

    let commands = [
        "history -n 0",
        "history -n 0 --format json",
        "history -n 0 --format html",
        "--baseline base.json",
        "--against HEAD~",
    ];
    let times = medians(commands.iter().map(|it| Case::new(size_check, it, folder)).collect())?;
    println!("\n| With {COMMITS} commits of {SYMBOLS} symbols in the store | Time |\n|---|--:|");
    commands.iter().zip(times).for_each(|(command, time)| println!("| `{command}` | {time:.1?} |"));
    Ok(())
}

/// For `git fast-import`. Every commit changes the size of a few symbols, six hours after the last.
fn commits() -> String {
    let symbol = |name: String, size: usize| {
        format!(
            ".globl {name}\n.type {name}, %object\n{name}: .space {size}\n.size {name}, {size}\n"
        )
    };
    let file =
        |name: &str, text: &str| format!("M 644 inline {name}\ndata {}\n{text}\n", text.len());
    let fixed: String =
        (0..SYMBOLS).map(|n| symbol(format!("driver_{n}"), 8 + n % 16 * 4)).collect();
    let (mut stream, mut sizes) = (String::new(), [64; 40]);
    for commit in 0..COMMITS {
        for turn in 1..=1 + commit % 3 {
            let size = &mut sizes[(commit * 7 + turn * 11) % 40];
            *size = *size + (commit * turn % 23) * 4 + usize::from(commit % 211 == 210) * 3000 - 24;
            *size = (*size).max(24);
        }
        let section = |n: usize| if n.is_multiple_of(8) { ".bss\n" } else { ".text\n" };
        let tables = sizes.iter().enumerate();
        let tables =
            tables.map(|(n, &size)| section(n).to_owned() + &symbol(format!("table_{n}"), size));
        let (time, subject) = (1_700_000_000 + commit * 6 * 3600, format!("Change {commit}"));
        let author = format!("committer bench <> {time} +0000");
        _ = writeln!(stream, "commit refs/heads/main\n{author}\ndata {}\n{subject}", subject.len());
        stream += &file("sizes.s", &tables.collect::<String>());
        let files = [
            ("budgets.toml", CONFIG),
            ("Makefile", MAKEFILE),
            ("link.ld", SCRIPT),
            ("fw.s", &fixed),
        ];
        stream.extend(files.iter().filter(|_| commit == 0).map(|(name, text)| file(name, text)));
    }
    stream
}
