//! Times size-check beside `size`, and beside the peers that are installed.
//!
//! The commands take turns, so that a busy moment slows them all, and each figure is a median.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::tool::Tool;

const ROUNDS: usize = 101;
/// A slow command drops out of the rounds once it has had this long, and three runs.
const TIME_EACH: Duration = Duration::from_secs(4);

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
    ("objdump -d", "arm-none-eabi-objdump -d new.elf"),
    ("bloaty -d symbols", "bloaty -d symbols new.elf"),
    ("bloaty -d compileunits", "bloaty -d compileunits new.elf"),
    ("bloaty diff", "bloaty -d symbols new.elf -- old.elf"),
    ("elfsize measure", "elfsize measure new.elf"),
    ("membrowse report", "membrowse report --no-git new.elf link.ld"),
];

struct Case {
    title: &'static str,
    command: Command,
    times: Vec<Duration>,
}

pub fn run() -> Result<()> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let folder = repository.join("target/bench");
    build_firmware(&repository, &folder)?;
    let size_check = build_size_check(&repository)?;

    let mut cases = Vec::new();
    for &(title, line) in CASES {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let program = if name == "size-check" { Some(size_check.clone()) } else { on_path(name) };
        let Some(program) = program else {
            println!("{title}: left out, since `{name}` is not on the PATH");
            continue;
        };
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&folder);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        cases.push(Case { title, command, times: Vec::new() });
    }
    for _ in 0..ROUNDS {
        cases.iter_mut().try_for_each(Case::take_turn)?;
    }

    let size = fs::metadata(folder.join("new.elf"))?.len();
    println!("\nA C++ iostream program for Cortex-M4; its ELF has {size} bytes.\n");
    println!("| Command | Runs | Median | Times `size` |\n|---|--:|--:|--:|");
    let yardstick = cases.first_mut().context("there is no yardstick")?.median();
    for case in &mut cases {
        let (median, runs) = (case.median(), case.times.len());
        let ratio = median.div_duration_f64(yardstick);
        println!("| {} | {runs} | {median:.1?} | {ratio:.1} |", case.title);
    }
    Ok(())
}

impl Case {
    fn take_turn(&mut self) -> Result<()> {
        if self.times.len() < 3 || self.times.iter().sum::<Duration>() < TIME_EACH {
            let start = Instant::now();
            let status = self.command.status()?;
            self.times.push(start.elapsed());
            ensure!(status.success(), "{:?} ended with {status}", self.command);
        }
        Ok(())
    }

    fn median(&mut self) -> Duration {
        self.times.sort_unstable();
        self.times[self.times.len() / 2]
    }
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
            gcc.arg(format!("-Wl,--gc-sections,-Map={name}.map")).arg(format!("-o{name}.elf"))
        })?;
    }
    Ok(())
}

fn build_size_check(repository: &Path) -> Result<PathBuf> {
    let target = repository.join("target");
    Tool::on_path("cargo", "Rust").run(|cargo| {
        cargo.args(["build", "--release", "--package", "size-check", "--target-dir"]);
        cargo.arg(&target).current_dir(repository)
    })?;
    Ok(target.join("release").join(executable("size-check")))
}

fn on_path(name: &str) -> Option<PathBuf> {
    let mut paths = env::split_paths(&env::var_os("PATH")?).collect::<Vec<_>>().into_iter();
    paths.find_map(|folder| Some(folder.join(executable(name))).filter(|path| path.is_file()))
}

fn executable(name: &str) -> OsString {
    format!("{name}{}", env::consts::EXE_SUFFIX).into()
}
