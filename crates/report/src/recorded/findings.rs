//! Recorded findings and problems.

use std::path::PathBuf;

use serde::Deserialize;
use size_check_base::{self as base, Excerpt, ShowPath};
use size_check_budget::{self as budget, Allowed, Item, Level, Note, codes};

use crate::layout::diagnostic::split_figure;

#[derive(Deserialize)]
pub(super) struct Finding {
    code: String,
    level: String,
    section: Option<String>,
    symbol: Option<String>,
    #[serde(default)]
    symbols: Vec<String>,
    region: Option<String>,
    group: Option<String>,
    message: String,
    location: Option<Location>,
    notes: Vec<String>,
    help: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Problem {
    message: String,
    location: Option<Location>,
    help: Option<String>,
}

#[derive(Deserialize)]
struct Location {
    file: PathBuf,
    line: u32,
    column: u32,
    #[serde(default)]
    text: String,
    #[serde(default)]
    marked_from: usize,
    #[serde(default)]
    marked_to: usize,
}

impl Finding {
    pub fn read(self) -> Result<budget::Finding, String> {
        let code = codes().find(|code| code.name == self.code).ok_or_else(|| {
            format!("it has the unknown code `{}`, unless a later release wrote it", self.code)
        })?;
        let mut levels = [Level::Error, Level::Warning, Level::Note].into_iter();
        let level = levels.find(|level| level.to_string() == self.level);
        Ok(budget::Finding {
            level: level.ok_or_else(|| format!("it has the unknown level `{}`", self.level))?,
            section: self.section,
            symbol: self.symbol,
            symbols: self.symbols,
            region: self.region,
            group: self.group,
            excerpt: self.location.map(Location::read).transpose()?,
            notes: self.notes.iter().map(|text| note(text)).collect(),
            help: self.help,
            ..budget::Finding::new(code, self.message)
        })
    }

    pub fn read_allowed(mut self) -> Result<Allowed, String> {
        Ok(Allowed { reason: self.reason.take(), finding: self.read()? })
    }
}

impl Problem {
    pub fn read(self) -> Result<base::Problem, String> {
        if self.message.is_empty() {
            return Err("a problem has no message".into());
        }
        let excerpt = self.location.map(Location::read).transpose()?;
        Ok(base::Problem { help: self.help, ..base::Problem::new(self.message).at(excerpt) })
    }
}

impl Location {
    fn read(self) -> Result<Excerpt, String> {
        let Self { file, line, column, text, marked_from, marked_to } = self;
        if text.get(marked_from..marked_to).is_none() {
            return Err(format!("the mark in line {line} of `{}` lies outside it", file.shown()));
        }
        let (line, column) = (line as usize, column as usize);
        Ok(Excerpt { path: file, line, column, text, marked: marked_from..marked_to })
    }
}

/// The report has a note's list as further lines of its text.
fn note(text: &str) -> Note {
    let mut lines = text.split('\n');
    let title = lines.next().unwrap_or_default().to_owned();
    // A sentence quotes its names, and a list of symbols does not.
    let has_sentences = lines.clone().any(|line| line.contains('`'));
    let items = lines.map(|line| {
        let (figure, rest) = split_figure(line);
        let with_file =
            rest.rsplit_once(" in ").filter(|it| !has_sentences && !it.1.ends_with(']'));
        Item {
            figure: Some(figure.trim().to_owned()).filter(|figure| !figure.is_empty()),
            name: with_file.map_or(rest, |(name, _)| name).to_owned(),
            file: with_file.map(|(_, file)| file.to_owned()),
        }
    });
    Note { text: title, items: items.collect(), has_sentences }
}
