//! What one code has to suggest, before it is ranked.

use size_check_base::{Address, Size};
use size_check_elf::SourceLine;

use super::freed::Freed;

pub struct Proposal {
    pub message: String,
    /// None where no figure can be known.
    pub freed: Option<Freed>,
    pub notes: Vec<String>,
    pub sites: Vec<Site>,
    pub gives_up: Option<String>,
    pub change: Change,
}

/// What to do, exactly.
#[derive(Clone, Debug)]
pub struct Change {
    /// It ends in a colon if there are lines.
    pub help: String,
    /// To be copied.
    pub lines: Vec<String>,
}

/// A place in the user's code.
#[derive(Clone, Debug)]
pub struct Site {
    /// Of the function or the variable.
    pub name: String,
    /// What is found there, such as `calls sin`.
    pub detail: Option<String>,
    /// The bytes that would go there, where they can be told apart.
    pub size: Option<Size>,
    pub line: Option<SourceLine>,
    pub(crate) anchor: Anchor,
}

/// From where a site's line is looked up.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Anchor {
    Instruction(Address),
    Definition(Address),
}

impl Proposal {
    pub fn new(message: impl Into<String>, change: Change) -> Self {
        let (notes, sites) = Default::default();
        Self { message: message.into(), freed: None, notes, sites, gives_up: None, change }
    }

    pub fn frees(self, freed: impl Into<Option<Freed>>) -> Self {
        Self { freed: freed.into(), ..self }
    }

    pub fn note(mut self, note: impl Into<Option<String>>) -> Self {
        self.notes.extend(note.into());
        self
    }

    pub fn at(self, sites: impl IntoIterator<Item = Site>) -> Self {
        Self { sites: sites.into_iter().collect(), ..self }
    }

    pub fn gives_up(self, loss: impl Into<String>) -> Self {
        Self { gives_up: Some(loss.into()), ..self }
    }
}

impl Change {
    /// An edit of the source that no line can be given for.
    pub fn in_words(help: impl Into<String>) -> Self {
        Self { help: help.into(), lines: Vec::new() }
    }

    pub fn with_lines(help: &str, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { help: format!("{help}:"), lines: lines.into_iter().map(Into::into).collect() }
    }

    /// Puts another step ahead of it.
    pub fn after(self, step: impl Into<Option<String>>) -> Self {
        match step.into() {
            Some(step) => Self { help: format!("{step}; then {}", self.help), ..self },
            None => self,
        }
    }
}

impl Site {
    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn size(self, size: Size) -> Self {
        Self { size: Some(size), ..self }
    }
}
