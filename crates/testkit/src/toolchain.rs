//! Where each linker and its objcopy are.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    Lld,
    Gnu,
}

/// The folder of rust-lld and rust-objcopy.
pub static RUST_TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new("rustc").args(["--print", "target-libdir"]).output();
    let folder = String::from_utf8(output.expect("rustc runs").stdout).expect("the path is UTF-8");
    Path::new(folder.trim()).with_file_name("bin")
});

impl Linker {
    /// lld, and GNU ld too where `SIZE_CHECK_TEST_GNU` is 1.
    pub fn under_test() -> &'static [Self] {
        let with_gnu = std::env::var_os("SIZE_CHECK_TEST_GNU").is_some_and(|value| value == "1");
        if with_gnu { &[Self::Lld, Self::Gnu] } else { &[Self::Lld] }
    }

    pub(crate) fn command(self, target: Target) -> Command {
        match self {
            Self::Gnu => binutils("ld", target),
            Self::Lld => {
                let mut lld = Command::new(RUST_TOOLS.join("rust-lld"));
                lld.args(["-flavor", "gnu", "--threads=1"]);
                lld
            }
        }
    }

    pub(crate) fn objcopy(self, target: Target) -> Command {
        match self {
            Self::Gnu => binutils("objcopy", target),
            Self::Lld => Command::new(RUST_TOOLS.join("rust-objcopy")),
        }
    }
}

fn binutils(tool: &str, target: Target) -> Command {
    let prefix = match target {
        Target::CortexM | Target::CortexA => "arm-none-eabi",
        Target::X86_64 => "x86_64-linux-gnu",
        _ => panic!("only lld links {target:?}"),
    };
    Command::new(format!("{prefix}-{tool}"))
}
