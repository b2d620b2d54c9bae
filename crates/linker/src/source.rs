//! The text that was read, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

/// A file of a [`crate::Script`], by its position in `Script::files`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub(crate) usize);

/// A byte range of one file's decoded text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
}

/// One line of a file with a part of it marked. It owns its text, so it outlives the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// The line, without its ending.
    pub text: String,
    /// The marked bytes of `text`.
    pub marked: Range<usize>,
}

impl Excerpt {
    /// The line of `text` on which `range` starts.
    pub fn new(path: &Path, text: &str, range: Range<usize>) -> Self {
        let boundary = |at: usize| (0..=at).rev().find(|&at| text.is_char_boundary(at));
        let start = boundary(range.start.min(text.len())).unwrap_or(0);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[line_start..].lines().next().unwrap_or("");
        let line_end = line_start + line.len();
        let start = start.min(line_end);
        let end = boundary(range.end.clamp(start, line_end)).unwrap_or(start);
        Self {
            path: path.to_owned(),
            line: text[..line_start].matches('\n').count() + 1,
            column: text[line_start..start].chars().count() + 1,
            text: line.to_owned(),
            marked: start - line_start..end - line_start,
        }
    }
}
