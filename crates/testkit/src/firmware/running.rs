//! Firmware that Arm's GCC compiles, so that it runs.

use super::{Build, Firmware};
use crate::project::memory_usage;
use crate::{Board, Ending, Linker, MemoryUsage, Project, RUST_TOOLS, Run};

/// The statement for the constructors that [`Firmware::running`] adds to the script.
pub const INIT_ARRAY: &str = ".init_array : { __init_array_start = .; \
    KEEP(*(SORT(.init_array.*))) KEEP(*(.init_array)) __init_array_end = .; } >FLASH";

const FLAGS: &[&str] = &[
    "-mcpu=cortex-m4",
    "-mthumb",
    "-Os",
    "-g",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-exceptions",
    "-nostartfiles",
    "--specs=nano.specs",
];

#[derive(Clone)]
pub(super) struct Sources {
    /// Each file's name and text.
    files: Vec<(String, String)>,
    flags: Vec<String>,
}

impl Firmware {
    /// `main` as main.c, with the test kit's startup.c and newlib-nano, for a Cortex-M4. It is
    /// linked with `--gc-sections`.
    pub fn running(main: &str) -> Self {
        let flags = FLAGS.iter().map(|&flag| flag.into()).collect();
        Self { sources: Some(Sources { files: Vec::new(), flags }), ..Self::cortex_m() }
            .before(".data", INIT_ARRAY)
            .flag("--gc-sections")
            .source("startup.c", include_str!("startup.c"))
            .source("main.c", main)
    }

    /// Adds or replaces a file of C, C++ or assembly.
    pub fn source(self, name: &str, text: &str) -> Self {
        let mut firmware = self.without_source(name);
        firmware.sources().files.push((name.into(), text.into()));
        firmware
    }

    pub fn without_source(mut self, name: &str) -> Self {
        self.sources().files.retain(|(other, _)| other != name);
        self
    }

    /// Replaces all of `old` in the file `name`.
    #[track_caller]
    pub fn edit_source(mut self, name: &str, old: &str, new: &str) -> Self {
        let file = self.sources().files.iter_mut().find(|(other, _)| other == name);
        let (_, text) = file.expect("the firmware has that file");
        assert!(text.contains(old), "`{old}` is not in\n{text}");
        *text = text.replace(old, new);
        self
    }

    /// The link gets it too, behind the objects.
    pub fn compiler_flag(mut self, flag: &str) -> Self {
        self.sources().flags.push(flag.into());
        self
    }

    /// Takes back a flag of the compiler or of the linker.
    pub fn without_flag(mut self, flag: &str) -> Self {
        self.sources().flags.retain(|other| other != flag);
        self.flags.retain(|other| other != flag);
        self
    }

    fn sources(&mut self) -> &mut Sources {
        self.sources.as_mut().expect("the firmware comes from `Firmware::running`")
    }
}

impl Sources {
    pub(super) fn link(&self, project: &Project, linker_flags: &[&str]) -> MemoryUsage {
        let gcc = || project.command("arm-none-eabi-gcc");
        self.files.iter().for_each(|(name, text)| project.write(name, text));
        let names = || self.files.iter().map(|(name, _)| name);
        Run::of(gcc().arg("-c").args(&self.flags).args(names())).expect_status(0);

        let mut link = gcc();
        link.args(names().map(|name| project.path(name).with_extension("o"))).args(&self.flags);
        if project.linker == Linker::Lld {
            link.arg("-fuse-ld=lld").arg("-B").arg(RUST_TOOLS.join("gcc-ld"));
        }
        link.args(["-T", "link.ld", "-o", "fw.elf", "-Wl,-Map=fw.map,--print-memory-usage"]);
        link.args(linker_flags.iter().map(|flag| format!("-Wl,{flag}")));
        memory_usage(&Run::of(&mut link).expect_status(0).stdout)
    }
}

impl Build {
    /// Flashes the ELF to an empty board, and switches that on.
    #[track_caller]
    pub fn boot(&self) -> Ending {
        Board::new().flash_elf(&self.project.read("fw.elf")).run()
    }

    /// It passes the gate with no error and no warning, and works on the board.
    #[track_caller]
    pub fn assert_works(&self) {
        self.check_with_map().assert_sound();
        assert_eq!(self.boot(), Ending::Works);
    }
}
