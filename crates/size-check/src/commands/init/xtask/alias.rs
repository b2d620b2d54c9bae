//! Adds the `xtask` alias to `.cargo/config.toml`, and changes nothing else in it.

use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath};

use crate::build::cargo::config;
use crate::system::files;
use crate::system::terminal::tell;

/// docs/xtask.md explains each part.
const ALIAS: &str = "xtask = \"run --quiet --manifest-path xtask/Cargo.toml --target host-tuple \
                     --config target.'cfg(all())'.rustflags=['-Cdebuginfo=0'] --\"";

pub struct Settings {
    path: PathBuf,
}

impl Settings {
    pub fn read() -> Result<Self, Problem> {
        let settings =
            Self { path: config::path_in(Path::new("")).unwrap_or(".cargo/config.toml".into()) };
        settings.config()?;
        Ok(settings)
    }

    /// Read anew each time, since a build lies between the first look and the edit.
    fn config(&self) -> Result<String, Problem> {
        let path = &self.path;
        let bytes = if path.exists() { files::map(path)?.to_vec() } else { Vec::new() };
        String::from_utf8(bytes).map_err(|_| {
            Problem::new(format!("`{}` is not UTF-8", path.shown())).help("save it as UTF-8")
        })
    }

    pub fn has_alias(&self) -> bool {
        self.config().is_ok_and(|text| config::has(&text, "alias", "xtask"))
    }

    pub fn add_alias(&self) -> Result<(), Problem> {
        let edited = with_alias(&self.config()?);
        // The edit fails where `alias` is an inline table or has dotted keys.
        if config::has(&edited, "alias", "xtask") {
            files::write_atomically(&self.path, edited.as_bytes())?;
            tell(&format!("added the `xtask` alias to {}", self.path.shown()));
        } else {
            self.advise();
        }
        Ok(())
    }

    pub fn advise(&self) {
        tell(&format!("add to the aliases in {}:", self.path.shown()));
        tell(&format!("    {ALIAS}"));
    }

    pub fn warn_of_build_std(&self) {
        if self.config().is_ok_and(|text| config::has(&text, "unstable", "build-std")) {
            let path = self.path.shown();
            tell(&format!(
                "note: `build-std` in {path} applies to the xtask too, which needs the installed \
                 std; pass it as -Zbuild-std in the firmware's commands instead"
            ));
        }
    }
}

fn with_alias(text: &str) -> String {
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let text = text.to_owned() + if text.is_empty() || text.ends_with('\n') { "" } else { ending };
    let is_header = |line: &str| {
        let code = line.split('#').next().unwrap_or_default();
        code.replace(|c: char| c.is_whitespace() || c == '\u{feff}', "") == "[alias]"
    };
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    match lines.iter().position(|line| is_header(line)) {
        Some(at) => format!("{}{ALIAS}{ending}{}", lines[..=at].concat(), lines[at + 1..].concat()),
        None if text.is_empty() => format!("[alias]\n{ALIAS}\n"),
        None => format!("{text}{ending}[alias]{ending}{ALIAS}{ending}"),
    }
}
