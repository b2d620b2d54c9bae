//! Where the xtask takes size-check from.

use std::path::{Path, PathBuf};

use size_check_base::Problem;
use toml_writer::ToTomlValue;

use crate::build::paths;
use crate::commands::init::InitOptions;
use crate::system::files;

pub enum Source {
    Git {
        url: String,
        commit: Option<String>,
    },
    /// The crate's folder, from the working directory.
    Checkout(PathBuf),
}

impl Source {
    pub fn of(options: &InitOptions) -> Result<Self, Problem> {
        match (&options.git, &options.path) {
            (Some(url), _) => Self::git(url),
            (None, Some(folder)) => Self::checkout(folder).ok_or_else(|| {
                Problem::new(format!("`{}` is not a checkout of size-check", folder.display()))
                    .help("give the folder that holds crates/size-check")
            }),
            (None, None) => Self::of_this_program().ok_or_else(|| {
                Problem::new("cannot tell where the xtask should take size-check from")
                    .help("give its repository with --git URL, or a checkout with --path DIR")
            }),
        }
    }

    fn git(url: &str) -> Result<Self, Problem> {
        if !url.contains("://") {
            let help = "write it as in ssh://git@HOST/PATH or file:///PATH; a folder takes --path";
            return Err(Problem::new(format!("`{url}` is not a URL that cargo takes")).help(help));
        }
        Ok(Self::Git { url: url.to_owned(), commit: None })
    }

    /// `folder` is the repository or the crate.
    fn checkout(folder: &Path) -> Option<Self> {
        let is_the_crate = |folder: &Path| {
            let manifest = files::read_text(&folder.join("Cargo.toml"));
            manifest.is_some_and(|text| text.lines().any(|line| line == r#"name = "size-check""#))
        };
        let candidates = [folder.join("crates/size-check"), folder.to_owned()];
        let found = candidates.into_iter().find(|folder| is_the_crate(folder))?;
        let found = paths::canonical(&found)?;
        Some(Self::Checkout(paths::relative(&found, usize::MAX).unwrap_or(found)))
    }

    /// The repository that `cargo install` recorded, or else the checkout that this was built in.
    fn of_this_program() -> Option<Self> {
        let record = std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
        let record = files::read_text(&record).unwrap_or_default();
        let installed = record.lines().find_map(|line| line.strip_prefix("\"size-check "));
        match installed.and_then(|entry| entry.split_once(" (git+")) {
            Some((_, source)) => {
                let (url, commit) = source.rsplit_once(")\"")?.0.rsplit_once('#')?;
                let url = url.split('?').next()?;
                // A user name there may be a token, which must not be committed.
                let has_login = url.starts_with("http") && url.split('/').nth(2)?.contains('@');
                (!has_login).then(|| Self::Git { url: url.into(), commit: Some(commit.into()) })
            }
            None => {
                let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent()?.parent()?;
                // `.cargo-ok` marks a copy in cargo's cache, which cargo may delete.
                Self::checkout(repository).filter(|_| !repository.join(".cargo-ok").exists())
            }
        }
    }

    /// The line for the xtask's manifest.
    pub fn dependency(&self) -> String {
        let source = match self {
            Self::Git { url, commit } => {
                let commit =
                    commit.as_ref().map(|commit| format!(", rev = {}", commit.to_toml_value()));
                format!("git = {}{}", url.to_toml_value(), commit.unwrap_or_default())
            }
            Self::Checkout(folder) => format!(
                "path = {}",
                paths::spelled(&paths::join("..".as_ref(), folder)).to_toml_value()
            ),
        };
        format!("size-check = {{ {source} }}")
    }

    pub fn caveat(&self) -> Option<String> {
        let is_local = match self {
            Self::Git { url, .. } => url.starts_with("file:"),
            Self::Checkout(folder) => folder.starts_with("..") || folder.has_root(),
        };
        let caveat = "that source is on this machine only; for CI, use a git URL or a submodule";
        is_local.then(|| caveat.to_owned())
    }
}
