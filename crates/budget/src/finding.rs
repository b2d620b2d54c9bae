//! One thing that a rule has to say about an image.

use std::fmt;

use serde::{Serialize, Serializer};
use size_check_analysis::Names;
use size_check_linker::Excerpt;

use crate::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub code: Code,
    pub level: Level,
    pub section: Option<String>,
    pub symbol: Option<String>,
    /// The linked name of `symbol`, from which its other spellings follow.
    #[serde(skip)]
    pub linked_symbol: Option<String>,
    /// All the symbols of a finding that has a list of them, the largest first.
    pub symbols: Vec<String>,
    pub region: Option<String>,
    pub group: Option<String>,
    pub message: String,
    /// The line of the script or of budgets.toml.
    #[serde(rename = "location", serialize_with = "location")]
    pub excerpt: Option<Excerpt>,
    /// The facts behind the message.
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Finding {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            level: code.level(),
            section: None,
            symbol: None,
            linked_symbol: None,
            symbols: Vec::new(),
            region: None,
            group: None,
            message: message.into(),
            excerpt: None,
            notes: Vec::new(),
            help: None,
        }
    }

    pub(crate) fn warning(self) -> Self {
        Self { level: Level::Warning, ..self }
    }

    pub(crate) fn section(self, name: &str) -> Self {
        Self { section: Some(name.to_owned()), ..self }
    }

    pub(crate) fn symbol(self, name: &str) -> Self {
        Self { symbol: Some(name.to_owned()), ..self }
    }

    pub(crate) fn named(self, names: &Names) -> Self {
        Self { linked_symbol: Some(names.linked().to_owned()), ..self.symbol(names.shown()) }
    }

    pub(crate) fn region(self, name: &str) -> Self {
        Self { region: Some(name.to_owned()), ..self }
    }

    /// Points at `excerpt`, if there is one.
    pub(crate) fn at(self, excerpt: Option<Excerpt>) -> Self {
        Self { excerpt: excerpt.or(self.excerpt), ..self }
    }

    pub(crate) fn note(mut self, note: impl Into<Option<String>>) -> Self {
        self.notes.extend(note.into());
        self
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

pub(crate) fn location<S: Serializer>(
    excerpt: &Option<impl std::borrow::Borrow<Excerpt>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Location {
        file: String,
        line: usize,
        column: usize,
    }
    let location = excerpt.as_ref().map(|excerpt| {
        let Excerpt { path, line, column, .. } = excerpt.borrow();
        Location { file: path.display().to_string(), line: *line, column: *column }
    });
    location.serialize(serializer)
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
