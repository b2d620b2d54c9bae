//! The stable code of a kind of finding, and its explanation.

use std::fmt;

/// The reference under docs/ is the one source of `size-check explain`. As this crate's readme it
/// is copied into the package, and cargo says where it is in either case.
pub(crate) const REFERENCE: &str = include_str!(concat!("../", env!("CARGO_PKG_README")));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub name: &'static str,
    /// The level of its findings, unless the rule or budgets.toml says otherwise.
    pub(crate) level: Level,
    /// What the verdict's line adds, such as `growth not checked`, if this code means that a check
    /// was left out.
    pub gap: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    Note,
}

impl Code {
    pub(crate) const fn new(name: &'static str, level: Level) -> Self {
        Self { name, level, gap: None }
    }

    /// Its cause, an example and the fix, as Markdown. The first paragraph is a summary.
    pub fn explanation(self) -> String {
        let lines =
            REFERENCE.lines().skip_while(|line| line.strip_prefix("## ") != Some(self.name));
        let body: Vec<_> = lines.skip(1).take_while(|line| !line.starts_with("## ")).collect();
        body.join("\n").trim().to_owned()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}
