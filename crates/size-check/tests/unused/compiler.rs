//! Builds programs with GCC or Clang, and links them through GCC with either linker.

use std::path::{Path, PathBuf};
use std::process::Command;

use size_check_testkit::{Linker, Project, RUST_TOOLS, Run};

pub const SECTION_FLAGS: [&str; 2] = ["-ffunction-sections", "-fdata-sections"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Gcc,
    Clang,
}

#[derive(Clone, Copy, Debug)]
pub enum Platform {
    /// On newlib, with the flags that choose the core and the address at which flash starts.
    CortexM(&'static [&'static str], u32),
    /// On Linux, with the flags that choose between a fixed address and PIE.
    X86_64(&'static [&'static str]),
}

pub const CORTEX_M4: Platform =
    Platform::CortexM(&["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"], 0x0800_0000);
pub const PIE: Platform = Platform::X86_64(&["-fpie", "-pie"]);
pub const NO_PIE: Platform = Platform::X86_64(&["-fno-pie", "-no-pie"]);

pub fn programs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/unused/programs")
}

impl Platform {
    /// `arm-none-eabi-gcc` for `gcc`, and so on.
    pub fn tool(self, project: &Project, name: &str) -> Command {
        project.command(match self {
            Self::CortexM(..) => format!("arm-none-eabi-{name}"),
            Self::X86_64(_) => format!("x86_64-linux-gnu-{name}"),
        })
    }

    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::CortexM(flags, _) | Self::X86_64(flags) => flags,
        }
    }

    /// Compiles `source` into the project, and returns the object's name.
    #[track_caller]
    pub fn compile(
        self,
        project: &Project,
        compiler: Compiler,
        source: &Path,
        flags: &[&str],
    ) -> String {
        let mut command = match (compiler, self) {
            (Compiler::Gcc, _) => self.tool(project, "gcc"),
            (Compiler::Clang, Self::X86_64(_)) => project.command("clang-19"),
            (Compiler::Clang, Self::CortexM(..)) => {
                let mut clang = project.command("clang-19");
                clang.args(["--target=arm-none-eabi", "-fshort-enums", "-nostdlibinc"]);
                clang.args(
                    self.library_headers(project).iter().flat_map(|folder| ["-isystem", folder]),
                );
                clang
            }
        };
        let object = format!("{}.o", source.file_name().expect("it is a file").display());
        command.args(self.flags()).args(flags).args(["-w", "-c", "-o", &object]).arg(source);
        Run::of(&mut command).expect_status(0);
        object
    }

    /// The folders in which GCC finds newlib's and libstdc++'s headers.
    fn library_headers(self, project: &Project) -> Vec<String> {
        let mut gcc = self.tool(project, "gcc");
        let run = Run::of(gcc.args(self.flags()).args(["-xc++", "-E", "-v", "/dev/null"]));
        let lines = run.stderr.lines().skip_while(|line| !line.starts_with("#include <"));
        let folders = lines.skip(1).map_while(|line| line.strip_prefix(' '));
        folders
            .filter(|folder| folder.contains("none-eabi/include") || folder.contains("newlib"))
            .map(str::to_owned)
            .collect()
    }

    /// Links `NAME.elf` and `NAME.map`. On Cortex-M the script is the project's `link.ld`.
    pub fn link(self, project: &Project, linker: Linker, name: &str, inputs: &[&str]) -> Run {
        let is_cpp = inputs.iter().any(|input| input.ends_with(".cpp.o"));
        let mut driver = self.tool(project, if is_cpp { "g++" } else { "gcc" });
        driver.args(self.flags()).args(inputs).arg("-lm");
        driver.args(["-o".into(), format!("{name}.elf"), format!("-Wl,-Map={name}.map")]);
        if linker == Linker::Lld {
            let folder = RUST_TOOLS.join("gcc-ld");
            driver.args(["-fuse-ld=lld", "-Wl,--threads=1,-z,nostart-stop-gc", "-B"]).arg(folder);
        }
        if let Self::CortexM(_, flash) = self {
            let script =
                std::fs::read_to_string(programs().join("link.ld")).expect("it is readable");
            project.write("link.ld", script.replace("FLASH_START", &format!("{flash:#x}")));
            driver.args(["-Tlink.ld", "-nostartfiles", "--specs=nosys.specs", "-Wl,--target2=rel"]);
        }
        Run::of(&mut driver)
    }
}
