//! Where the xtask takes size-check from.

use std::path::Path;

use size_check_base::Problem;
use toml_writer::ToTomlValue;

use crate::build::paths;
use crate::commands::init::InitOptions;
use crate::system::files;

pub struct Source {
    /// The line for the xtask's manifest.
    pub dependency: String,
    /// Whether only this machine can reach it.
    pub is_local: bool,
}

impl Source {
    pub fn of(options: &InitOptions) -> Result<Self, Problem> {
        match (&options.git, &options.path) {
            (Some(url), _) if url.contains("://") => Ok(Self::git(url, None)),
            (Some(url), _) => Err(Problem::new(format!("`{url}` is not a URL that cargo takes"))
                .help("write it as in ssh://git@HOST/PATH or file:///PATH; a folder takes --path")),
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

    fn git(url: &str, commit: Option<&str>) -> Self {
        let commit = commit.map(|it| format!(", rev = {}", it.to_toml_value())).unwrap_or_default();
        let dependency = format!("size-check = {{ git = {}{commit} }}", url.to_toml_value());
        Self { dependency, is_local: url.starts_with("file:") }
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
        let found = paths::relative(&found, usize::MAX).unwrap_or(found);
        let from_xtask = paths::spelled(&paths::join("..".as_ref(), &found));
        let dependency = format!("size-check = {{ path = {} }}", from_xtask.to_toml_value());
        Some(Self { dependency, is_local: found.starts_with("..") || found.has_root() })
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
                (!has_login).then(|| Self::git(url, Some(commit)))
            }
            None => {
                let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent()?.parent()?;
                // `.cargo-ok` marks a copy in cargo's cache, which cargo may delete.
                Self::checkout(repository).filter(|_| !repository.join(".cargo-ok").exists())
            }
        }
    }
}
