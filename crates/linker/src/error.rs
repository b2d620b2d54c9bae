//! Why a script or map could not be read.

use std::fmt;

use size_check_base::Excerpt;

use crate::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    /// Without one, the message itself names the file or the option.
    pub excerpt: Option<Box<Excerpt>>,
    /// What to write or do instead.
    pub help: Option<String>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), excerpt: None, help: None }
    }

    pub(crate) fn too_many_regions() -> Self {
        Self::new(format!("the link declares over {} memory regions", limits::REGIONS))
            .help("join regions that adjoin")
    }

    pub(crate) fn at(self, excerpt: Excerpt) -> Self {
        Self { excerpt: Some(Box::new(excerpt)), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(excerpt) = &self.excerpt {
            write!(f, "{}:{}:{}: ", excerpt.path.display(), excerpt.line, excerpt.column)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for size_check_base::Problem {
    fn from(Error { message, excerpt, help }: Error) -> Self {
        Self { message, excerpt, help }
    }
}
