//! The test kit's firmware with a few changes, linked and put through the gate.

mod report;
mod running;

use crate::{Linker, MemoryUsage, Object, Project, Run, SCRIPT, Section, Symbol, Target};

pub use report::{Finding, Report};
pub use running::INIT_ARRAY;

pub const CCM: &str = "CCM (rw) : ORIGIN = 0x10000000, LENGTH = 64K";
/// STM32Cube's reservation, which lld makes PROGBITS.
pub const HEAP_STACK: &str = "._user_heap_stack : { . = ALIGN(8); . += 0x600; } >RAM";

#[derive(Clone)]
pub struct Firmware {
    target: Target,
    script: String,
    object: Object,
    /// Compiled and linked in place of `object`.
    sources: Option<running::Sources>,
    flags: Vec<String>,
}

impl Firmware {
    pub fn cortex_m() -> Self {
        Self::for_target(Target::CortexM)
    }

    pub fn for_target(target: Target) -> Self {
        let object = Object::startup(target);
        Self { target, script: SCRIPT.into(), object, sources: None, flags: Vec::new() }
    }

    /// Replaces all of `old` in the script.
    #[track_caller]
    pub fn edit(self, old: &str, new: &str) -> Self {
        assert!(self.script.contains(old), "`{old}` is not in\n{}", self.script);
        Self { script: self.script.replace(old, new), ..self }
    }

    /// Replaces the line that starts with `start`.
    #[track_caller]
    pub fn line(self, start: &str, new: &str) -> Self {
        let old = self.script.lines().map(str::trim).find(|line| line.starts_with(start));
        let old = old.unwrap_or_else(|| panic!("no line starts with `{start}`")).to_owned();
        self.edit(&old, new)
    }

    pub fn region(self, declaration: &str) -> Self {
        let script = self.script.replacen("\n}\n", &format!("\n  {declaration}\n}}\n"), 1);
        Self { script, ..self }
    }

    /// Adds a line ahead of SECTIONS.
    pub fn assign(self, assignment: &str) -> Self {
        self.edit("SECTIONS\n", &format!("{assignment}\nSECTIONS\n"))
    }

    /// Adds a line to SECTIONS, ahead of the output section `name`.
    #[track_caller]
    pub fn before(self, name: &str, statement: &str) -> Self {
        self.edit(&format!("  {name} "), &format!("  {statement}\n  {name} "))
    }

    /// Moves the output section `name` ahead of `other`.
    #[track_caller]
    pub fn move_before(self, name: &str, other: &str) -> Self {
        let start = format!("{name} ");
        let line = self.script.lines().map(str::trim).find(|line| line.starts_with(&start));
        let line = line.unwrap_or_else(|| panic!("no line starts with `{name}`")).to_owned();
        self.edit(&line, "").before(other, &line)
    }

    /// Adds a line at the end of SECTIONS.
    pub fn append(self, statement: &str) -> Self {
        let open = self.script.strip_suffix("}\n").expect("SECTIONS comes last");
        Self { script: format!("{open}  {statement}\n}}\n"), ..self }
    }

    pub fn with(self, section: Section) -> Self {
        Self { object: self.object.with(section), ..self }
    }

    pub fn without(self, section: &str) -> Self {
        Self { object: self.object.without(section), ..self }
    }

    /// Replaces the symbols that `Reset_Handler` refers to.
    pub fn startup_reads(self, symbols: &str) -> Self {
        let symbols: Vec<_> = symbols.split(' ').collect();
        let handler = Section::reset_handler(self.target, &symbols);
        self.without(".text.Reset_Handler").with(handler)
    }

    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.into());
        self
    }

    pub fn build(&self, linker: Linker) -> Build {
        let project = Project::new(linker);
        project.write("link.ld", &self.script);
        println!("linking with {linker:?}:\n{}", self.script);
        let flags: Vec<_> = self.flags.iter().map(String::as_str).collect();
        let linker_table = match &self.sources {
            Some(sources) => sources.link(&project, &flags),
            None => project.link(&[&self.object], &flags),
        };
        Build { project, linker_table, firmware: self.clone() }
    }

    /// One for each linker under test.
    pub fn builds(&self) -> impl Iterator<Item = Build> + use<> {
        let firmware = self.clone();
        Linker::under_test().iter().map(move |&linker| firmware.build(linker))
    }

    /// For a shape that only GNU ld makes: none where that is not under test.
    pub fn gnu_build(&self) -> Option<Build> {
        Linker::under_test().contains(&Linker::Gnu).then(|| self.build(Linker::Gnu))
    }

    /// No error and no warning, with the script or from the ELF alone.
    #[track_caller]
    pub fn assert_sound(&self) {
        for build in self.builds() {
            build.check().assert_sound();
            build.check_elf_alone().assert_sound();
        }
    }
}

pub struct Build {
    pub project: Project,
    pub linker_table: MemoryUsage,
    firmware: Firmware,
}

impl Build {
    /// Links it again with the same linker.
    pub fn relink(&self, change: impl FnOnce(Firmware) -> Firmware) -> Self {
        change(self.firmware.clone()).build(self.project.linker)
    }

    /// Changes the script, and leaves the ELF as it was.
    pub fn without_relinking(self, change: impl FnOnce(Firmware) -> Firmware) -> Self {
        let firmware = change(self.firmware);
        self.project.write("link.ld", &firmware.script);
        Self { firmware, ..self }
    }

    pub fn stripped(self) -> Self {
        self.project.objcopy(&["--strip-all", "fw.elf"]);
        self
    }

    /// Changes the bytes of the ELF, to make what no current linker does.
    pub fn patched(self, patch: impl FnOnce(&mut [u8])) -> Self {
        let mut elf = self.project.read("fw.elf");
        patch(&mut elf);
        self.project.write("fw.elf", elf);
        self
    }

    /// Clears `e_shoff`, `e_shnum` and `e_shstrndx` of a 32-bit ELF.
    pub fn without_section_headers(self) -> Self {
        self.patched(|elf| [32..36, 48..52].into_iter().for_each(|field| elf[field].fill(0)))
    }

    /// Runs an `objcopy … -O binary` that a finding prints, and returns the size of its output.
    pub fn flat_binary_by(&self, command: &str) -> u64 {
        let options = command.strip_prefix("objcopy ").expect("it is an objcopy command");
        let arguments: Vec<_> = options.split(' ').chain(["fw.elf", "fw.bin"]).collect();
        self.project.objcopy(&arguments);
        self.project.read("fw.bin").len() as u64
    }

    pub fn check(&self) -> Report {
        self.check_with(&["fw.elf", "-T", "link.ld"])
    }

    pub fn check_with_map(&self) -> Report {
        self.check_with(&["fw.elf", "-T", "link.ld", "--map", "fw.map"])
    }

    pub fn check_elf_alone(&self) -> Report {
        self.check_with(&["fw.elf"])
    }

    /// With `keys` added to its table in budgets.toml.
    pub fn check_stating(&self, keys: &str) -> Report {
        let image = "[image.fw]\nelf = \"fw.elf\"\nlinker-script = \"link.ld\"";
        self.project.write("budgets.toml", format!("{image}\n{keys}\n"));
        self.check_with(&[])
    }

    pub fn check_with(&self, arguments: &[&str]) -> Report {
        let mut gate = self.project.command(crate::cli::program());
        Report::new(Run::of(gate.args(arguments).args(["--format", "json"])))
    }
}

/// A section of its own with the variable `name`, as the `section` attribute makes it.
pub fn placed_variable(section: &str, name: &str) -> Section {
    Section::new(section, "aw").symbol(Symbol::object(name))
}
