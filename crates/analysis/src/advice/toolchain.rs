//! What built the image, and how a flag is given to that.

use size_check_elf::{Boot, Linker};

use super::proposal::Change;
use crate::reach::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Gcc,
    Clang,
    Rustc,
}

/// A framework counts as one, since it has switches of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildSystem {
    Cargo,
    CMake,
    Make,
    Zephyr,
    PicoSdk,
    Riot,
    Unknown,
}

pub struct Toolchain {
    /// None if the script discards `.comment`, and there is no DWARF.
    pub compiler: Option<Compiler>,
    pub build: BuildSystem,
    pub linker: Linker,
    pub has_cpp: bool,
    /// Whether rustc runs the linker itself, and not through a C compiler.
    links_directly: bool,
}

impl Toolchain {
    pub fn of(
        graph: &Graph,
        has_symbol: impl Fn(&str) -> bool,
        has_file: &dyn Fn(&str) -> bool,
    ) -> Self {
        let elf = graph.layout.elf;
        let comment = elf.section_named(".comment").map_or(&[][..], |section| section.contents);
        let comment = String::from_utf8_lossy(comment);
        let producers = graph.units.all.iter().map(|unit| &*unit.producer);
        let names = |name: &str| {
            comment.contains(name) || producers.clone().any(|producer| producer.contains(name))
        };
        // GCC comes last, as the others link its libraries.
        let signs = [
            ("rustc version", Compiler::Rustc),
            ("clang version", Compiler::Clang),
            ("GCC:", Compiler::Gcc),
            ("GNU C", Compiler::Gcc),
        ];
        let compiler = signs.into_iter().find(|(sign, _)| names(sign)).map(|(_, it)| it);

        let is_by_cmake = || {
            let mut objects = graph.inputs.all.iter().map(|input| input.origin().object);
            has_file("CMakeCache.txt") || objects.any(|object| object.contains("CMakeFiles"))
        };
        let build = if elf.absolute_symbol("CONFIG_MAIN_STACK_SIZE").is_some() {
            BuildSystem::Zephyr
        } else if has_symbol("runtime_init") && has_symbol("_entry_point") {
            BuildSystem::PicoSdk
        } else if has_symbol("core_panic") && has_symbol("sched_threads") {
            BuildSystem::Riot
        } else if is_by_cmake() {
            BuildSystem::CMake
        } else if compiler == Some(Compiler::Rustc) {
            BuildSystem::Cargo
        } else if ["Makefile", "makefile", "GNUmakefile"].into_iter().any(has_file) {
            BuildSystem::Make
        } else {
            BuildSystem::Unknown
        };
        let has_cpp = graph.pieces.symbols.iter().any(|symbol| symbol.name_starts_with("_Z"));
        Self {
            compiler,
            build,
            linker: elf.linker,
            has_cpp: compiler != Some(Compiler::Rustc) && (has_cpp || names("GNU C++")),
            links_directly: elf.architecture.boot != Boot::Entry,
        }
    }

    pub fn is_rust(&self) -> bool {
        self.compiler == Some(Compiler::Rustc)
    }

    /// Adds flags for the C and C++ compilers, and for the link. Either may be empty.
    pub fn add_flags(&self, compile: &str, link: &str) -> Change {
        let variables = if self.has_cpp { &["CFLAGS", "CXXFLAGS"][..] } else { &["CFLAGS"] };
        self.flag_lines(variables, compile, compile, link)
    }

    /// For a flag that a C compiler would complain about.
    pub fn add_cpp_flag(&self, flag: &str) -> Change {
        self.flag_lines(&["CXXFLAGS"], flag, &format!("$<$<COMPILE_LANGUAGE:CXX>:{flag}>"), "")
    }

    /// `option` is the linker's own, such as `--icf=all`.
    pub fn add_linker_option(&self, option: &str) -> Change {
        match self.build {
            BuildSystem::Cargo if self.links_directly => {
                rustflags([format!("-Clink-arg={option}")])
            }
            _ => self.add_flags("", &format!("-Wl,{option}")),
        }
    }

    fn flag_lines(&self, variables: &[&str], compile: &str, for_cmake: &str, link: &str) -> Change {
        let make = |variables: &[&str], for_link: &str| {
            let compile = variables.iter().map(|&variable| (variable, compile));
            let lines = compile.chain([(for_link, link)]).filter(|(_, flags)| !flags.is_empty());
            lines.map(|(variable, flags)| format!("{variable} += {flags}")).collect::<Vec<_>>()
        };
        let cmake = |commands: [&str; 2]| {
            let lines = commands.into_iter().zip([for_cmake, link]);
            let lines = lines.filter(|(_, flags)| !flags.is_empty());
            lines.map(|(command, flags)| format!("{command}({flags})")).collect::<Vec<_>>()
        };
        match self.build {
            BuildSystem::Cargo if compile.is_empty() => {
                rustflags(link.split(' ').map(|flag| format!("-Clink-arg={flag}")))
            }
            BuildSystem::Make => Change::with_lines(
                "add to the Makefile, below where it sets these, and build afresh",
                make(variables, "LDFLAGS"),
            ),
            // RIOT passes CFLAGS to the C++ compiler too.
            BuildSystem::Riot => Change::with_lines(
                "add to the end of the application's Makefile, and build afresh",
                make(&variables[..1], "LINKFLAGS"),
            ),
            BuildSystem::CMake | BuildSystem::PicoSdk => Change::with_lines(
                "add to CMakeLists.txt, ahead of the targets",
                cmake(["add_compile_options", "add_link_options"]),
            ),
            BuildSystem::Zephyr => Change::with_lines(
                "add to the application's CMakeLists.txt",
                cmake(["zephyr_compile_options", "zephyr_link_libraries"]),
            ),
            BuildSystem::Cargo | BuildSystem::Unknown => Change::with_lines(
                "add to the build's flags, as a Makefile would have it",
                make(variables, "LDFLAGS"),
            ),
        }
    }
}

pub fn rustflags(flags: impl IntoIterator<Item = String>) -> Change {
    // Rust's escapes for a path are TOML's too.
    let lines = flags.into_iter().map(|flag| format!("{flag:?},"));
    Change::with_lines("add to the `rustflags` list in .cargo/config.toml", lines)
}

pub fn kconfig(settings: impl IntoIterator<Item = impl Into<String>>) -> Change {
    Change::with_lines("set in prj.conf", settings)
}
