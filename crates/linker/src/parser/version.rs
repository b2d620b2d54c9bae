//! The VERSION command. It has no bearing on the layout, so nothing of it is kept.

use super::Parser;
use crate::Result;
use crate::lexer::{Mode, skip_blank};

impl Parser<'_> {
    /// `name { symbols } parents;`
    pub(super) fn version_node(&mut self) -> Result<()> {
        if !self.lexer.at('{')? {
            self.lexer.word(Mode::Name, "a version's name or `{`")?;
        }
        self.block(Self::version_entry)?;
        while !self.lexer.eat(';')? {
            self.lexer.word(Mode::Name, "a version's name or `;`")?;
        }
        Ok(())
    }

    fn version_entry(&mut self) -> Result<()> {
        let word = self.lexer.peek_word(Mode::Term)?;
        let after = skip_blank(&self.lexer.rest()[word.len()..]);
        match word {
            "global" | "local" if after.starts_with(':') && !after.starts_with("::") => {
                self.lexer.take(word.len());
                self.lexer.expect(':').map(drop)
            }
            "extern" if after.starts_with('"') => {
                self.lexer.take(word.len());
                self.lexer.word(Mode::Name, "a language")?;
                self.block(Self::version_entry)
            }
            _ => {
                self.lexer.word(Mode::Pattern, "a symbol pattern or `}`")?;
                if self.lexer.at('}')? { Ok(()) } else { self.lexer.expect(';').map(drop) }
            }
        }
    }
}
