//! Rebuilds the ELFs under `examples/`. The same tools give the same bytes in any checkout.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::dead_code;
use crate::tool::{Tool, repository};

pub struct Program<'a> {
    pub sources: &'a [&'a str],
    compiler: Tool,
    target_flags: &'a [&'a str],
}

const COMPILER_FLAGS: &[&str] = &[
    "-Os",
    "-g",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-ffreestanding",
    "-ffunction-sections",
    "-fdata-sections",
];

pub const LINKER_FLAGS: &[&str] = &[
    "-nostdlib",
    "--gc-sections",
    // Page alignment would pad the ELF to several times its size.
    "--nmagic",
    "--print-memory-usage",
];

/// Builds every example in place or under `out_dir`, and prints each linker's usage table.
pub fn build_all(out_dir: Option<&Path>) -> Result<()> {
    let arm_ld = Tool::on_path("arm-none-eabi-ld", "Debian's binutils-arm-none-eabi");
    let x86_ld = Tool::on_path("x86_64-linux-gnu-ld", "Debian's binutils-x86-64-linux-gnu");
    let lld = Tool::rust_lld()?;
    let heartbeat = Program {
        sources: &["cortex-m4/startup.c", "cortex-m4/main.c"],
        compiler: Tool::on_path("arm-none-eabi-gcc", "Debian's gcc-arm-none-eabi"),
        target_flags: &["-mcpu=cortex-m4", "-mthumb"],
    };
    let console = Program {
        sources: &["x86-64/start.s", "x86-64/main.c"],
        compiler: Tool::on_path("x86_64-linux-gnu-gcc", "Debian's gcc, or gcc-x86-64-linux-gnu"),
        target_flags: &["-fno-pie", "-fno-stack-protector", "-mgeneral-regs-only"],
    };
    // Each ELF and its script, under `examples/`.
    let examples = [
        ("cortex-m4/firmware.elf", "cortex-m4/link.ld", &heartbeat, &arm_ld),
        ("x86-64/firmware.elf", "x86-64/link.ld", &console, &x86_ld),
        ("heap-stack/broken.elf", "heap-stack/broken.ld", &heartbeat, &lld),
        ("heap-stack/fixed.elf", "heap-stack/fixed.ld", &heartbeat, &lld),
    ];

    let repository = repository();
    let sources = repository.join("examples");
    let folders = Folders {
        objects: repository.join("target/examples"),
        elfs: path::absolute(out_dir.unwrap_or(&sources))?,
        sources,
    };
    for (elf, script, program, linker) in examples {
        let usage_table = program.link(&folders, linker, script, elf);
        println!("{elf}\n{}", usage_table.with_context(|| format!("cannot build {elf}"))?);
    }
    build_overflow(&heartbeat, &arm_ld, &folders).context("cannot build overflow")?;
    for (name, program, linker) in
        [("cortex-m4", &heartbeat, &arm_ld), ("x86-64", &console, &x86_ld)]
    {
        let built = dead_code::Target { name, program, linker }.build(&folders);
        for (elf, usage_table) in built.context("cannot build dead-code")? {
            println!("{elf}\n{usage_table}");
        }
    }
    Ok(())
}

/// Only the map is kept. The link is forced, as it does not fit, which changes nothing in the map.
fn build_overflow(cortex_m4: &Program, linker: &Tool, folders: &Folders) -> Result<()> {
    let sources = ["cortex-m4/startup.c", "overflow/main.c"];
    for source in sources {
        cortex_m4.compile(folders, source, &[])?;
    }
    let map = folders.elfs.join("overflow/firmware.map");
    create_folder_of(&map)?;
    let link = linker.run(|linker| {
        linker.current_dir(&folders.objects).args(sources.map(|it| it.replace(".c", ".o")));
        linker.arg("-T").arg(folders.sources.join("overflow/link.ld")).args(LINKER_FLAGS);
        linker.args(["--noinhibit-exec", "-o", "firmware.elf", "-Map"]).arg(&map)
    });
    link.map(drop)
}

#[derive(Clone)]
pub struct Folders {
    pub sources: PathBuf,
    pub objects: PathBuf,
    pub elfs: PathBuf,
}

impl Program<'_> {
    /// Returns the linker's usage table.
    fn link(&self, folders: &Folders, linker: &Tool, script: &str, elf: &str) -> Result<String> {
        let objects = self.sources.iter().map(|source| self.compile(folders, source, &[]));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let (elf, script) = (folders.elfs.join(elf), folders.sources.join(script));
        create_folder_of(&elf)?;
        linker.run(|linker| {
            // INCLUDE does not look beside the script.
            linker.arg("-L").arg(script.with_file_name(""));
            linker.arg("-T").arg(&script).args(LINKER_FLAGS).args(objects).arg("-o").arg(elf)
        })
    }

    /// Returns the object file. `last_flags` override the usual ones.
    pub fn compile(&self, folders: &Folders, source: &str, last_flags: &[&str]) -> Result<PathBuf> {
        let headers = self.compiler.run(|gcc| gcc.arg("-print-file-name=include"))?;
        // Without these, the debug information names folders of the build machine.
        let prefix_maps = [
            format!("-ffile-prefix-map={}=.", folders.sources.display()),
            format!("-ffile-prefix-map={}=gcc/include", headers.trim()),
        ];
        let object = folders.objects.join(source).with_extension("o");
        create_folder_of(&object)?;
        self.compiler.run(|gcc| {
            // GCC records PWD if it leads to the working directory, symbolic links and all.
            gcc.current_dir(&folders.sources).env("PWD", &folders.sources);
            gcc.args(COMPILER_FLAGS).args(self.target_flags).args(&prefix_maps);
            gcc.args(last_flags).args(["-c", source, "-o"]).arg(&object)
        })?;
        Ok(object)
    }
}

pub fn create_folder_of(file: &Path) -> Result<()> {
    let folder = file.with_file_name("");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))
}
