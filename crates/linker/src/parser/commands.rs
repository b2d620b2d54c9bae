//! The commands of a script's top level.

use size_check_base::Problem;

use super::Parser;
use crate::lexer::{Mode, Word};
use crate::memory::Alias;
use crate::{Assertion, Expr, Result, Statement};

const MAP_FILE: &str = "if this is a map file, give it with `--map FILE`";

impl Parser<'_> {
    pub(super) fn command(&mut self) -> Result<()> {
        let word = self.lexer.word(Mode::Name, "a command or an assignment")?;
        if let Some(assignment) = self.assignment(word)? {
            self.script.statements.push(Statement::Assignment(assignment));
            return Ok(());
        }
        match word.keyword() {
            "MEMORY" => self.memory(),
            "SECTIONS" => {
                self.script.has_sections = true;
                self.sections_without_insert += 1;
                self.sections()
            }
            "OVERWRITE_SECTIONS" => {
                self.script.inserts = true;
                self.sections()
            }
            "INSERT" => self.insert(),
            "PHDRS" => self.block(Self::program_header),
            "VERSION" => self.block(Self::version_node),
            "INCLUDE" => self.include(),
            "INPUT" | "GROUP" | "LIB" | "STARTUP" => self.input_files(),
            "ENTRY" => self.entry(),
            "ASSERT" => self.assertion(),
            "REGION_ALIAS" => self.parenthesized(Self::region_alias),
            "SEARCH_DIR" => self.parenthesized(|parser| {
                let dir = parser.lexer.word(Mode::Name, "a folder")?;
                let added = parser.files.add_search_dir(dir.text);
                added.map_err(|error| error.at(parser.lexer.excerpt(dir.span)))
            }),
            "EXTERN" => self.list(|parser| {
                let symbol = parser.lexer.word(Mode::Name, "a symbol or `)`")?;
                parser.declarations.externs.push(symbol.text.into());
                Ok(())
            }),
            "OUTPUT" | "OUTPUT_ARCH" | "OUTPUT_FORMAT" | "TARGET" | "MAP" | "HLL" | "SYSLIB"
            | "LD_FEATURE" | "NOCROSSREFS" | "NOCROSSREFS_TO" => {
                self.list(|parser| parser.lexer.word(Mode::Name, "a name or `)`").map(drop))
            }
            "FORCE_COMMON_ALLOCATION"
            | "INHIBIT_COMMON_ALLOCATION"
            | "FORCE_GROUP_ALLOCATION"
            | "FLOAT"
            | "NOFLOAT" => Ok(()),
            _ => Err(self.unknown_command(word)),
        }
    }

    pub(super) fn entry(&mut self) -> Result<()> {
        let symbol = self.parenthesized(|parser| parser.lexer.word(Mode::Name, "a symbol"))?;
        self.script.entry = Some(symbol.to_name());
        Ok(())
    }

    pub(super) fn assertion(&mut self) -> Result<()> {
        self.parenthesized(|parser| {
            let condition = parser.expression()?;
            parser.assertion_message(condition)
        })
    }

    pub(super) fn assertion_message(&mut self, condition: Expr) -> Result<()> {
        self.lexer.expect(',')?;
        let message = self.lexer.word(Mode::Name, "a message in quotes")?.text.into();
        self.script.assertions.push(Assertion { condition, message });
        Ok(())
    }

    fn insert(&mut self) -> Result<()> {
        if !self.lexer.eat_keyword("AFTER")? && !self.lexer.eat_keyword("BEFORE")? {
            return Err(self.lexer.expected("`AFTER` or `BEFORE`"));
        }
        self.lexer.word(Mode::Name, "an output section")?;
        self.script.inserts = true;
        self.sections_without_insert = self.sections_without_insert.saturating_sub(1);
        Ok(())
    }

    fn region_alias(&mut self) -> Result<()> {
        let alias = self.lexer.word(Mode::Name, "the alias")?.to_name();
        self.lexer.expect(',')?;
        let region = self.lexer.word(Mode::Name, "a memory region")?.to_name();
        self.declarations.aliases.push(Alias { alias, region });
        Ok(())
    }

    fn program_header(&mut self) -> Result<()> {
        if self.lexer.word(Mode::Name, "a segment's name or `}`")?.keyword() == "INCLUDE" {
            return self.include();
        }
        self.expression()?;
        while !self.lexer.eat(';')? {
            if self.lexer.eat_keyword("FILEHDR")? || self.lexer.eat_keyword("PHDRS")? {
                self.script.maps_headers = true;
            } else if self.lexer.eat_keyword("AT")? || self.lexer.eat_keyword("FLAGS")? {
                self.parenthesized(Self::expression)?;
            } else {
                return Err(self.lexer.expected("`FILEHDR`, `PHDRS`, `AT`, `FLAGS` or `;`"));
            }
        }
        Ok(())
    }

    fn unknown_command(&self, word: Word) -> Problem {
        if let Some(error) = self.unspaced_assignment(word) {
            return error;
        }
        let error = self.lexer.error(word.span, format!("unknown command `{}`", word.text));
        let capitals = word.text.to_ascii_uppercase();
        match capitals.as_str() {
            "MEMORY" if self.lexer.rest().starts_with("Configuration") => error.help(MAP_FILE),
            "MEMORY" | "SECTIONS" | "INCLUDE" | "ENTRY" | "PROVIDE" if capitals != word.text => {
                error.help(format!("write `{capitals}`"))
            }
            "SECTION" => error.help("write `SECTIONS`"),
            "ARCHIVE" | "DISCARDED" | "ALLOCATING" | "VMA" => error.help(MAP_FILE),
            _ if word.text.starts_with('.') => error.help(
                "an output section stands inside SECTIONS; if another script includes this one, \
                 give that script",
            ),
            _ => error.help("a GNU ld or lld script holds commands such as MEMORY and SECTIONS"),
        }
    }
}
