//! `init --xtask`: the crate and the alias behind `cargo xtask size-check`.

mod alias;
mod source;

use std::fs;
use std::path::Path;

use size_check_base::Problem;

use super::InitOptions;
use crate::build::cargo::programs::Workspace;
use crate::system::files;
use crate::system::terminal::tell;
use alias::Settings;
use source::Source;

const FOLDER: &str = "xtask";

/// The line for size-check is appended to it.
const MANIFEST: &str = r#"[package]
name = "xtask"
version = "0.1.0"
edition = "2024"
publish = false

# In the firmware's workspace, `cargo build --workspace` would build this for the microcontroller.
[workspace]

# Every CI run may compile this crate, so it is built for a short compile.
[profile.dev]
debug = false
debug-assertions = false
incremental = false

[dependencies]
"#;

const MAIN: &str = r#"use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|task| task == "size-check") {
        return size_check::run(args);
    }
    eprintln!("Usage: cargo xtask size-check [ARGS]");
    ExitCode::from(2)
}
"#;

pub struct Xtask {
    source: Source,
    settings: Settings,
}

impl Xtask {
    pub fn new(options: &InitOptions) -> Result<Self, Problem> {
        Ok(Self { source: Source::of(options)?, settings: Settings::read()? })
    }

    pub fn add(&self) -> Result<(), Problem> {
        if fs::symlink_metadata(FOLDER).is_ok() || self.settings.has_alias() {
            self.advise();
            return Ok(());
        }
        self.create_crate()?;
        tell(&format!("wrote {FOLDER}/, with {}", self.source.dependency));
        self.settings.add_alias()?;
        tell("run `cargo xtask size-check`, and commit xtask/ with the Cargo.lock that it writes");
        if self.source.is_local {
            tell("note: that source is on this machine only; for CI, use a git URL or a submodule");
        }
        self.settings.warn_of_build_std();
        Ok(())
    }

    fn create_crate(&self) -> Result<(), Problem> {
        let is_readable =
            || Path::new("Cargo.toml").is_file() && Workspace::of(Path::new("")).is_ok();
        let was_readable = is_readable();
        fs::create_dir(FOLDER)
            .map_err(|cause| Problem::new(format!("cannot create `{FOLDER}`: {cause}")))?;
        let manifest = format!("{MANIFEST}{}\n", self.source.dependency);
        let contents =
            [("Cargo.toml", &*manifest), ("src/main.rs", MAIN), (".gitignore", "/target\n")];
        let mut created = contents.into_iter().try_for_each(|(name, text)| {
            files::create_atomically(&Path::new(FOLDER).join(name), text.as_bytes())
        });
        if created.is_ok() && was_readable && !is_readable() {
            let message = "the workspace's `members` would take in the xtask, so none is added";
            let help =
                r#"add `exclude = ["xtask", ".cargo"]` under [workspace], and run this again"#;
            created = Err(Problem::new(message).help(help));
        }
        // This run made the folder, so it holds nothing of the user's.
        created.inspect_err(|_| drop(fs::remove_dir_all(FOLDER)))
    }

    /// Says what to add to an xtask that exists, since init never edits the user's code.
    fn advise(&self) {
        let manifest = files::read_text(&Path::new(FOLDER).join("Cargo.toml")).unwrap_or_default();
        if manifest.lines().any(|line| line.trim_start().starts_with("size-check")) {
            tell("kept the xtask, which depends on size-check already");
        } else {
            tell("kept the xtask that is there. Add to the [dependencies] of its Cargo.toml:");
            tell(&format!("    {}", self.source.dependency));
            tell("and at the start of its `fn main() -> std::process::ExitCode`:");
            tell(r#"    if std::env::args_os().nth(1).is_some_and(|task| task == "size-check") {"#);
            tell("        return size_check::run(std::env::args_os().skip(2));");
            tell("    }");
        }
        if !self.settings.has_alias() {
            self.settings.advise();
        }
    }
}
