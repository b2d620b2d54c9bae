//! One thing that a rule has to say about an image.

use std::fmt;

use size_check_analysis::{Names, Pattern};
use size_check_base::Excerpt;

use crate::config::Allow;
use crate::{Code, Level};

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub level: Level,
    pub section: Option<String>,
    pub symbol: Option<String>,
    /// The linked name of `symbol`, from which its other spellings follow.
    pub linked_symbol: Option<String>,
    /// All the symbols of a finding that has a list of them, the largest first.
    pub symbols: Vec<String>,
    pub region: Option<String>,
    pub group: Option<String>,
    pub message: String,
    /// The line of the script or of budgets.toml.
    pub excerpt: Option<Excerpt>,
    /// The facts behind the message.
    pub notes: Vec<Note>,
    pub help: Option<String>,
    /// The build made no ELF because of it, so neither `allow` nor `levels` can excuse it.
    pub has_stopped_the_link: bool,
}

/// A sentence, perhaps with a list under it.
#[derive(Clone, Debug)]
pub struct Note {
    pub text: String,
    pub items: Vec<Item>,
    /// Whether the items are sentences, which may be wrapped but not cut.
    pub has_sentences: bool,
}

/// One line of a list: `+900 B  format in src/log.c`.
#[derive(Clone, Debug)]
pub struct Item {
    pub figure: Option<String>,
    pub name: String,
    pub file: Option<String>,
}

impl Finding {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            level: code.level,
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
            has_stopped_the_link: false,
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
    pub(crate) fn at(self, excerpt: impl Into<Option<Excerpt>>) -> Self {
        Self { excerpt: excerpt.into().or(self.excerpt), ..self }
    }

    pub(crate) fn note(mut self, note: impl Into<Option<String>>) -> Self {
        self.notes.extend(note.into().map(Note::new));
        self
    }

    pub(crate) fn list(mut self, list: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(list);
        self
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn is_accepted_by(&self, allow: &Allow) -> bool {
        let matches = |pattern: &Pattern, name: &Option<String>| {
            name.as_ref().is_some_and(|name| pattern.matches(name))
        };
        let names = || Some(Names::new(self.linked_symbol.as_deref()?.into()));
        allow.code == self.code
            && !self.has_stopped_the_link
            && allow.section.as_ref().is_none_or(|it| matches(it, &self.section))
            && allow.symbol.as_ref().is_none_or(|it| {
                names().map_or_else(|| matches(it, &self.symbol), |names| names.answer_to(it))
            })
            && allow.group.as_ref().map_or(self.group.is_none(), |it| matches(it, &self.group))
            && allow.region.as_ref().is_none_or(|region| {
                self.region.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(region))
            })
    }
}

impl Note {
    pub(crate) fn new(text: String) -> Self {
        Self { text, items: Vec::new(), has_sentences: false }
    }

    /// None if there are no items.
    pub(crate) fn list(title: &str, items: impl Iterator<Item = Item>) -> Option<Self> {
        let note = Self { items: items.collect(), ..Self::new(format!("{title}:")) };
        (!note.items.is_empty()).then_some(note)
    }

    /// Each item's figure and name, with the figures aligned, and its file.
    pub fn rows(&self) -> impl Iterator<Item = (String, Option<&str>)> {
        let width = self.items.iter().filter_map(|item| Some(item.figure.as_ref()?.len())).max();
        self.items.iter().map(move |Item { figure, name, file }| {
            let figure =
                figure.as_ref().zip(width).map(|(figure, width)| format!("{figure:>width$}  "));
            (figure.unwrap_or_default() + name, file.as_deref())
        })
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let rows =
            self.rows().map(|(row, file)| file.map_or(row.clone(), |it| format!("{row} in {it}")));
        [self.text.clone()].into_iter().chain(rows.map(|row| row.replace('\n', r"\n")))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines().collect::<Vec<_>>().join("\n"))
    }
}
