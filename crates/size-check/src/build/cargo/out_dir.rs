//! Paths into a build script's OUT_DIR. Cargo names that folder with a hash of the package's
//! version, features and compiler, and leaves the old folders in place.

use std::fs;
use std::path::{Path, PathBuf};

use crate::build::paths::name;
use crate::system::files::{self, date};

const VARIABLE: &str = "$OUT_DIR";

#[derive(Debug, PartialEq)]
pub struct Generated {
    /// The package whose build script wrote it. None for the program's own package.
    pub package: Option<String>,
    /// The path from the OUT_DIR.
    pub below: PathBuf,
}

impl Generated {
    /// Reads `$OUT_DIR/link.x`, `$OUT_DIR:board/link.x`, or a path that cargo made.
    pub fn of(path: &Path) -> Option<Self> {
        Self::of_variable(path).or_else(|| Some(Self::of_hashed(path)?.0))
    }

    pub fn of_variable(path: &Path) -> Option<Self> {
        path.ancestors().find_map(|folder| {
            let package = match name(folder).strip_prefix(VARIABLE)? {
                "" => None,
                rest => Some(rest.strip_prefix(':')?.to_owned()),
            };
            Some(Self { package, below: path.strip_prefix(folder).ok()?.into() })
        })
    }

    /// Also returns the folder with the hash: `build/NAME-HASH`, or `build/NAME/HASH` in cargo's
    /// newer layout.
    fn of_hashed(path: &Path) -> Option<(Self, &Path)> {
        path.ancestors().filter(|folder| folder.ends_with("out")).find_map(|out| {
            let (hashed, above) = (out.parent()?, out.parent()?.parent()?);
            let (package, hash, build) = match name(hashed).rsplit_once('-') {
                Some((package, hash)) => (package, hash, above),
                None => (name(above), name(hashed), above.parent()?),
            };
            let below = path.strip_prefix(out).ok()?.into();
            (is_hash(hash) && build.ends_with("build"))
                .then(|| (Self { package: Some(package.into()), below }, hashed))
        })
    }

    /// As budgets.toml writes it for a program of `own_package`.
    pub fn spelled(&self, own_package: &str) -> String {
        let other = self.package.as_ref().filter(|package| *package != own_package);
        let package = other.map(|package| format!(":{package}")).unwrap_or_default();
        let below = self.below.iter().map(|part| format!("/{}", part.to_string_lossy()));
        format!("{VARIABLE}{package}{}", below.collect::<String>())
    }
}

/// A different file that a later run of the same build script wrote in place of `path`.
pub fn later_version(path: &Path) -> Option<PathBuf> {
    let (generated, hashed) = Generated::of_hashed(path)?;
    let runs = fs::read_dir(hashed.parent()?).ok()?.flatten();
    let versions = runs.map(|run| run.path().join("out").join(&generated.below));
    let versions = versions.filter(|other| Generated::of(other).as_ref() == Some(&generated));
    let latest = versions.max_by_key(|other| (date(other), other.clone()))?;
    (date(&latest) > date(path) && differ(&latest, path)).then_some(latest)
}

/// Whether both scripts can be read, and differ.
pub fn differ(a: &Path, b: &Path) -> bool {
    let [a, b] = [a, b].map(files::read_script);
    matches!((a, b), (Ok(a), Ok(b)) if a != b)
}

/// Whether a part of `path` changes with the package's version, as in `deps/fw-HASH.map`.
pub fn has_hash(path: &Path) -> bool {
    path.to_string_lossy().split(['/', '\\', '-', '.']).any(is_hash)
}

fn is_hash(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_and_the_variable_name_a_package_and_a_file() {
        let cases = [
            ("t/release/build/my-hal-0123456789abcdef/out/ld/a.x", Some("$OUT_DIR:my-hal/ld/a.x")),
            ("/t/release/build/my-hal/0123456789abcdef/out/a.x", Some("$OUT_DIR:my-hal/a.x")),
            ("t/release/build/fw-0123456789abcdef/out", Some("$OUT_DIR")),
            ("../$OUT_DIR:hal/a.x", Some("$OUT_DIR:hal/a.x")),
            ("$OUT_DIR/a.x", Some("$OUT_DIR/a.x")),
            ("build/fw-1/out/a.x", None),
            ("$OUT_DIRS/a.x", None),
        ];
        for (path, expected) in cases {
            let spelled = Generated::of(Path::new(path)).map(|it| it.spelled("fw"));
            assert_eq!(spelled.as_deref(), expected, "{path}");
        }
    }
}
