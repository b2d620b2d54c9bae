//! Runs the compilers, linkers and other programs that the chores need.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// An external program, and where to get it.
pub struct Tool {
    program: PathBuf,
    comes_with: &'static str,
}

impl Tool {
    pub fn on_path(name: &str, comes_with: &'static str) -> Self {
        Self { program: name.into(), comes_with }
    }

    pub fn built(program: &Path) -> Self {
        Self { program: program.into(), comes_with: "this repository's build" }
    }

    /// The lld inside the Rust toolchain, under the name that makes it accept GNU ld's arguments.
    pub fn rust_lld() -> Result<Self> {
        let rustc = Self::on_path("rustc", "Rust");
        let host_libraries = rustc.run(|rustc| rustc.args(["--print", "target-libdir"]))?;
        let program = Path::new(host_libraries.trim()).with_file_name("bin").join("gcc-ld/ld.lld");
        Ok(Self { program, comes_with: "a Rust toolchain from rustup" })
    }

    /// Returns what the tool printed. Its diagnostics go straight to stderr.
    pub fn run(&self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<String> {
        let name = self.program.display();
        let mut command = Command::new(&self.program);
        let output = match configure(&mut command).stderr(Stdio::inherit()).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("`{name}` is not installed; it comes with {}", self.comes_with)
            }
            output => output.with_context(|| format!("cannot run `{name}`"))?,
        };
        ensure!(output.status.success(), "`{name}` failed ({})", output.status);
        String::from_utf8(output.stdout).with_context(|| format!("`{name}` did not print UTF-8"))
    }
}
