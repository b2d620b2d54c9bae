//! One script inside another.

use std::path::Path;

use size_check_base::{Problem, ShowPath, SourceFile};

use super::Parser;
use crate::files::{Search, in_sysroot};
use crate::lexer::{Mode, Word};
use crate::{Dialect, Result, limits};

impl<'a> Parser<'a> {
    /// Splices the file's text in, as lld does, so it may open a block that its includer closes.
    pub(super) fn include(&mut self) -> Result<()> {
        let name = self.lexer.word(Mode::Name, "a file name")?;
        let file = self.open(name, Search { last: self.folder_of(name), ..Search::default() })?;
        self.lexer.enter(file, true);
        Ok(())
    }

    /// The files of INPUT, GROUP, AS_NEEDED or STARTUP. The linkers read any that is not an object
    /// or a library as a script, and it may declare regions.
    pub(super) fn input_files(&mut self) -> Result<()> {
        self.list(|parser| {
            let name = parser.lexer.word(Mode::Name, "a file name or `)`")?;
            if name.keyword() == "AS_NEEDED" {
                return parser.input_files();
            }
            let is_library = name.text.starts_with("-l") && !name.text.starts_with("-l:");
            match name.text.rsplit_once('.').map(|(_, extension)| extension) {
                Some("ld" | "lds" | "ldscript" | "x") => parser.input_script(name, true),
                Some("o" | "obj" | "a" | "lib" | "rlib" | "so") => Ok(()),
                _ if is_library || name.text.contains(".so.") => Ok(()),
                _ => parser.input_script(name, false),
            }
        })
    }

    /// Reads an input file as a script. Unless it `is_named_as_one`, by an extension such as `.ld`,
    /// a file that is missing or binary is skipped as an object.
    fn input_script(&mut self, name: Word<'a>, is_named_as_one: bool) -> Result<()> {
        let beside = self.folder_of(name);
        let anywhere = Search { last: beside, ..Search::default() };
        let (text, search) = if let Some(text) = name.text.strip_prefix("-l:") {
            (text, Search { skips_link_dir: true, ..anywhere })
        } else if let Some(text) = in_sysroot(name.text) {
            (text, anywhere)
        } else {
            // GNU ld looks beside a script only if that is an input file too, and not for `-T`.
            let first = if self.dialect == Dialect::Lld { beside } else { self.input_folder };
            (name.text, Search { first, ..anywhere })
        };
        if !is_named_as_one && !self.files.is_text(Path::new(text), search) {
            return Ok(());
        }
        let file = self.open(Word { text, ..name }, search)?;
        let outer = std::mem::replace(&mut self.input_folder, file.path.parent());
        self.whole_file(file)?;
        self.input_folder = outer;
        Ok(())
    }

    fn folder_of(&self, word: Word) -> Option<&'a Path> {
        self.lexer.file(word.span.file).path.parent()
    }

    fn open(&mut self, name: Word, search: Search) -> Result<&'a SourceFile> {
        self.lexer.end_statement();
        let file = self.open_unless_cyclic(name, search);
        file.map_err(|error| error.at(self.lexer.excerpt(name.span)))
    }

    fn open_unless_cyclic(&mut self, name: Word, search: Search) -> Result<&'a SourceFile> {
        let file = self.files.open(Path::new(name.text), search)?;
        let open = || self.lexer.open_files().map(|open| &self.lexer.file(open).path);
        if let Some(first) = open().position(|path| *path == file.path) {
            let cycle = open().skip(first).chain([&file.path]);
            let cycle: Vec<_> = cycle.map(|path| format!("`{}`", path.shown())).collect();
            return Err(Problem::new(format!("a script includes itself: {}", cycle.join(" -> "))));
        }
        if open().count() == limits::INCLUDE_DEPTH {
            let limit = limits::INCLUDE_DEPTH;
            return Err(Problem::new(format!("INCLUDE is nested over {limit} files deep")));
        }
        Ok(file)
    }
}
