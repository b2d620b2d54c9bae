//! A reason why something could not be checked.

use std::fmt::Display;

use serde::Serialize;
use size_check_linker::Excerpt;

const LONGEST_TYPED_NAME: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub message: String,
    #[serde(rename = "location", serialize_with = "crate::finding::location")]
    pub excerpt: Option<Box<Excerpt>>,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), excerpt: None, help: None }
    }

    /// What is wrong with the ELF or the object at `path`.
    pub fn in_file(path: impl Display, error: &size_check_elf::Error) -> Self {
        Self::new(format!("`{path}` {error}")).help(error.help())
    }

    /// Points at `excerpt`, unless it has a place already.
    pub fn at(self, excerpt: Option<Excerpt>) -> Self {
        Self { excerpt: self.excerpt.or(excerpt.map(Box::new)), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl From<size_check_linker::Error> for Problem {
    fn from(error: size_check_linker::Error) -> Self {
        Self { message: error.message, excerpt: error.excerpt, help: error.help }
    }
}

impl From<Problem> for Vec<Problem> {
    fn from(problem: Problem) -> Self {
        vec![problem]
    }
}

/// The help for a `typed` name that is not `known`: the nearest one, or else all of them.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let typed = typed.to_lowercase();
    // A distance takes time in the product of the two lengths.
    let typable = known.iter().filter(|name| name.len().max(typed.len()) <= LONGEST_TYPED_NAME);
    let distances = typable.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    let near = distances.filter(|(distance, name)| *distance <= name.len().div_ceil(3));
    match near.min_by_key(|(distance, _)| *distance) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    }
}
