//! Where the xtask takes size-check from.

use std::path::Path;

use size_check_base::{Problem, ShowPath};
use toml_writer::ToTomlValue;

use crate::build::paths;
use crate::commands::init::InitOptions;
use crate::git::{Arguments, git};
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
                Problem::new(format!("`{}` is not a checkout of size-check", folder.shown()))
                    .help("give the folder that holds crates/size-check")
            }),
            (None, None) => Self::of_this_program().ok_or_else(|| {
                Problem::new("cannot tell where a colleague's xtask could take size-check from")
                    .help("give its repository with --git URL, or a submodule with --path DIR")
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
        let found = files::canonical(&found).ok()?;
        let is_local = paths::portable(&found).has_root();
        let found = paths::relative(&found, usize::MAX).unwrap_or(found);
        let from_xtask = paths::spelled(&paths::join("..".as_ref(), &found));
        let dependency = format!("size-check = {{ path = {} }}", from_xtask.to_toml_value());
        Some(Self { dependency, is_local })
    }

    /// Where this program came from, if a colleague can get it there too.
    fn of_this_program() -> Option<Self> {
        // The release workflow sets the variable, and `cargo install --git` keeps a record.
        let released = option_env!("SIZE_CHECK_SOURCE").map(str::to_owned);
        if let Some(source) = released.or_else(installed_from) {
            let (url, commit) = source.rsplit_once('#')?;
            return Some(Self::git(&without_login(url.split('?').next()?), Some(commit)));
        }
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent()?.parent()?;
        // A checkout inside the firmware's repository, such as a submodule, is in every clone.
        (Self::checkout(repository).filter(|it| !it.is_local))
            .or_else(|| Self::remote_of(repository))
    }

    /// A remote that has the checkout's commit.
    fn remote_of(checkout: &Path) -> Option<Self> {
        let git = |arguments: Arguments| git(checkout, arguments).ok();
        // Unpacked sources may lie inside some other repository.
        git(&[&"rev-parse", &"--show-prefix"]).filter(String::is_empty)?;
        let commit = git(&[&"rev-parse", &"HEAD"])?;
        git(&[&"remote"])?.lines().find_map(|remote| {
            let branches = format!("refs/remotes/{remote}");
            git(&[&"for-each-ref", &"--contains=HEAD", &branches]).filter(|it| !it.is_empty())?;
            let url = for_cargo(&git(&[&"config", &format!("remote.{remote}.url")])?)?;
            Some(Self::git(&url, Some(&commit)))
        })
    }
}

/// `URL#COMMIT`
fn installed_from() -> Option<String> {
    let record = std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let record = files::read_text(&record)?;
    let entry = record.lines().find_map(|line| line.strip_prefix("\"size-check "))?;
    Some(entry.split_once(" (git+")?.1.rsplit_once(")\"")?.0.to_owned())
}

/// A remote of git's as a URL. None for a folder on this machine.
fn for_cargo(remote: &str) -> Option<String> {
    match remote.split_once(':')? {
        ("file", _) => None,
        (_, rest) if rest.starts_with("//") => Some(without_login(remote)),
        // One letter is a drive of Windows.
        (host, _) if host.len() == 1 || host.contains('/') => None,
        (host, path) => Some(format!("ssh://{host}/{}", path.trim_start_matches('/'))),
    }
}

/// The user name in an HTTP address may be a token, which must not be committed.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|it| it.0.starts_with("http")) else {
        return url.to_owned();
    };
    let login = rest.split('/').next().and_then(|host| host.rfind('@'));
    format!("{scheme}://{}", &rest[login.map_or(0, |at| at + 1)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_becomes_a_url_that_holds_no_secret_and_no_folder() {
        let cases = [
            ("https://me:t@ken@example.com/a@b.git", Some("https://example.com/a@b.git")),
            (
                "git@example.com:team/size-check.git",
                Some("ssh://git@example.com/team/size-check.git"),
            ),
            ("ssh://git@example.com:22/size-check", Some("ssh://git@example.com:22/size-check")),
            ("file:///srv/size-check", None),
            ("/srv/size-check", None),
            ("../a:b", None),
            (r"C:\size-check", None),
        ];
        for (remote, url) in cases {
            assert_eq!(for_cargo(remote).as_deref(), url, "{remote}");
        }
    }

    #[test]
    fn a_checkout_stands_for_its_remote_only_once_that_has_its_commit() {
        let folder = tempfile::tempdir().unwrap();
        let run = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            git(folder.path(), &words.iter().map(|it| it as _).collect::<Vec<_>>()).unwrap()
        };
        let commit =
            "-c user.name=a -c user.email=a@example.com commit --no-gpg-sign --allow-empty -ma";
        let found = || Source::remote_of(folder.path()).map(|it| it.dependency);
        for line in ["init", commit, "remote add team https://example.com/size-check"] {
            run(line);
        }
        assert_eq!(found(), None);
        run("update-ref refs/remotes/team/main HEAD");
        let source =
            format!("\"https://example.com/size-check\", rev = \"{}\"", run("rev-parse HEAD"));
        assert_eq!(found(), Some(format!("size-check = {{ git = {source} }}")));
        run(commit);
        assert_eq!(found(), None);
    }
}
