//! Text files, and the lines of them that a message points at.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A file's line and column are recorded once in this many bytes.
const MILESTONE_STEP: usize = 1024;
/// The most bytes of a line that an excerpt keeps on either side of its mark's start.
const EXCERPT_REACH: usize = 500;

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    /// The recorded positions, so that an excerpt need not count lines from the top.
    milestones: OnceLock<Vec<Position>>,
}

#[derive(Clone, Copy, Debug)]
struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self, |Self { line, column }, byte| match byte {
            b'\n' => Self { line: line + 1, column: 1 },
            // These bytes continue a character.
            0x80..0xc0 => Self { line, column },
            _ => Self { line, column: column + 1 },
        })
    }
}

/// One line of a file with a part of it marked. It owns its text, so it outlives the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// The line, without its ending. Of a very long line, only the part around the mark.
    pub text: String,
    /// The marked bytes of `text`.
    pub marked: Range<usize>,
}

impl SourceFile {
    pub fn new(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text, milestones: OnceLock::new() }
    }

    /// The line on which `range` starts.
    pub fn excerpt(&self, range: Range<usize>) -> Excerpt {
        let text = &self.text;
        let boundary = |at: usize| {
            (0..=at.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
        };
        let start = boundary(range.start);
        let near = boundary(start.saturating_sub(EXCERPT_REACH))..boundary(start + EXCERPT_REACH);
        let line_start = near.start + text[near.start..start].rfind('\n').map_or(0, |at| at + 1);
        let shown = text[line_start..near.end].lines().next().unwrap_or("");
        let line_end = line_start + shown.len();
        let start = start.min(line_end);
        let end = boundary(range.end.clamp(start, line_end));
        let Position { line, column } = self.position(start);
        Excerpt {
            path: self.path.clone(),
            line,
            column,
            text: shown.to_owned(),
            marked: start - line_start..end - line_start,
        }
    }

    fn position(&self, offset: usize) -> Position {
        let bytes = self.text.as_bytes();
        let milestones = self.milestones.get_or_init(|| {
            let mut milestones = vec![Position { line: 1, column: 1 }];
            for (index, chunk) in bytes.chunks_exact(MILESTONE_STEP).enumerate() {
                milestones.push(milestones[index].after(chunk));
            }
            milestones
        });
        let index = offset / MILESTONE_STEP;
        milestones[index].after(&bytes[index * MILESTONE_STEP..offset])
    }
}

#[cfg(test)]
mod tests {
    use super::SourceFile;

    #[test]
    fn an_excerpt_far_into_a_long_line_is_short_and_has_its_true_place() {
        let text = "\r\n".repeat(3000) + &"é".repeat(5000) + "here" + &"é".repeat(5000);
        let at = text.find("here").unwrap();
        let excerpt = SourceFile::new("link.ld".as_ref(), text).excerpt(at..at + 4);
        assert_eq!((excerpt.line, excerpt.column), (3001, 5001));
        assert_eq!((excerpt.text.len(), &excerpt.text[excerpt.marked]), (1000, "here"));
    }
}
