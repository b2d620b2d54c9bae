//! A reason why something could not be checked.

use crate::Excerpt;

const LONGEST_TYPED_NAME: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    /// Without one, the message itself names the file or the option.
    pub excerpt: Option<Box<Excerpt>>,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), excerpt: None, help: None }
    }

    /// Points at `excerpt`, unless it has a place already.
    pub fn at(self, excerpt: impl Into<Option<Excerpt>>) -> Self {
        Self { excerpt: self.excerpt.or(excerpt.into().map(Box::new)), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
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
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    }
}

/// The one of `known` that `typed` is most likely a slip for, if any.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    // Very long names are skipped, as an edit distance takes quadratic time.
    let typable =
        known.into_iter().filter(|name| name.len().max(typed.len()) <= LONGEST_TYPED_NAME);
    let distances = typable.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    let near = distances.filter(|(distance, name)| *distance <= name.len().div_ceil(3));
    near.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}
