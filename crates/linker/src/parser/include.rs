//! One script inside another.

use std::path::Path;

use super::Parser;
use crate::error::Result;
use crate::lexer::{Mode, Word};
use crate::{Error, SourceFile, limits};

impl<'a> Parser<'a> {
    /// Splices the file's text in, as lld does, so it may open a block that its includer closes.
    pub(super) fn include(&mut self) -> Result<()> {
        let name = self.lexer.word(Mode::Name, "a file name")?;
        let file = self.open(name)?;
        self.lexer.enter(file, true);
        Ok(())
    }

    /// The files of INPUT, GROUP or AS_NEEDED. The linkers read any that is not an object or a
    /// library as a script, and it may declare regions. Its name is all there is to go by here.
    pub(super) fn input_files(&mut self) -> Result<()> {
        self.list(|parser| {
            let name = parser.lexer.word(Mode::Name, "a file name or `)`")?;
            if name.keyword() == "AS_NEEDED" {
                return parser.input_files();
            }
            if let Some((_, "ld" | "lds" | "ldscript" | "x")) = name.text.rsplit_once('.') {
                let file = parser.open(name)?;
                parser.whole_file(file)?;
            }
            Ok(())
        })
    }

    fn open(&mut self, name: Word) -> Result<&'a SourceFile> {
        self.lexer.end_statement();
        self.open_unless_cyclic(name).map_err(|error| error.at(self.lexer.excerpt(name.span)))
    }

    fn open_unless_cyclic(&mut self, name: Word) -> Result<&'a SourceFile> {
        let includer = &self.lexer.file(name.span.file).path;
        let file = self.files.open(Path::new(name.text), Some(includer))?;
        let open = || self.lexer.open_files().map(|open| &self.lexer.file(open).path);
        if let Some(first) = open().position(|path| *path == file.path) {
            let cycle = open().skip(first).chain([&file.path]);
            let cycle: Vec<_> = cycle.map(|path| format!("`{}`", path.display())).collect();
            return Err(Error::new(format!("a script includes itself: {}", cycle.join(" -> "))));
        }
        if open().count() == limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(Error::new(format!("INCLUDE is nested over {limit} files deep")));
        }
        Ok(file)
    }
}
