//! The MEMORY command.

use size_check_base::Problem;

use super::Parser;
use crate::lexer::{Mode, Word};
use crate::memory::RegionDeclaration;
use crate::{Attributes, Dialect, Expr, Result, limits};

const FORM: &str = "a region is written `NAME (rx) : ORIGIN = 0x08000000, LENGTH = 64K`";

impl Parser<'_> {
    pub(super) fn memory(&mut self) -> Result<()> {
        let mut first = true;
        self.block(|parser| {
            let name = parser.lexer.word(Mode::Label, "a region's name or `}`")?;
            let is_first = std::mem::take(&mut first);
            if name.keyword() == "INCLUDE" {
                return parser.include();
            }
            let outcome = parser.region(name, is_first);
            outcome.map_err(|error| if error.help.is_none() { error.help(FORM) } else { error })
        })
    }

    fn region(&mut self, name: Word, first: bool) -> Result<()> {
        // lld 19 and older accept `NAME:` for any region but the first.
        if first && !name.quoted && self.lexer.rest().starts_with(':') {
            let message = format!("the linkers read `{}:` as one name", name.text);
            let help = format!("put spaces around the colon: `{} : ORIGIN = …`", name.text);
            return Err(self.lexer.error(name.span, message).help(help));
        }
        if self.lexer.at('=')? {
            return Err(self
                .lexer
                .error(name.span, "an assignment cannot stand inside MEMORY")
                .help("move it above the MEMORY command"));
        }
        if self.declarations.regions.len() == limits::REGIONS {
            return Err(limits::too_many_regions().at(self.lexer.excerpt(name.span)));
        }
        let attributes = match self.lexer.at('(')? {
            true => self.parenthesized(Self::attributes)?,
            false => Attributes::default(),
        };
        self.lexer.expect(':')?;
        let origin = self.bound(["ORIGIN", "org", "o"])?;
        self.lexer.eat(',')?;
        let length = self.bound(["LENGTH", "len", "l"])?;
        self.declarations.regions.push(RegionDeclaration {
            name: name.text.to_owned(),
            attributes,
            origin,
            length,
            span: self.lexer.since(name.span),
            assignments_before: self.assignments_read,
        });
        self.lexer.end_statement();
        if self.lexer.at(';')? {
            return Err(self.lexer.expected("another region or `}`").help("remove the `;`"));
        }
        if self.lexer.eat(',')? && self.lexer.at('}')? {
            return Err(self.lexer.expected("another region").help("remove the last `,`"));
        }
        Ok(())
    }

    fn bound(&mut self, spellings: [&str; 3]) -> Result<Expr> {
        let keyword = self.lexer.peek_word(Mode::Label)?;
        if !spellings.contains(&keyword) {
            return Err(self.lexer.expected(&format!("`{}`", spellings[0])));
        }
        let word = self.lexer.word(Mode::Name, "a keyword")?;
        if word.text != keyword {
            let unknown = || self.lexer.error(word.span, format!("expected `{keyword} =`"));
            return Err(self.unspaced_assignment(word).unwrap_or_else(unknown));
        }
        self.lexer.expect('=')?;
        self.expression()
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        let mut negated = false;
        loop {
            if self.lexer.eat('!')? {
                // To lld a second `!` undoes the first.
                negated = self.dialect == Dialect::Gnu || !negated;
            }
            let letters = self.lexer.word(Mode::Label, "attributes such as `rx`")?;
            for letter in letters.text.chars() {
                match letter.to_ascii_lowercase() {
                    'r' => attributes.read |= !negated,
                    'w' => attributes.write |= !negated,
                    'x' => attributes.execute |= !negated,
                    'a' | 'i' | 'l' => {}
                    _ => return Err(unknown_attribute(letter).at(self.lexer.excerpt(letters.span))),
                }
            }
            if self.lexer.at(')')? {
                return Ok(attributes);
            }
            // GNU ld's `!` covers one word.
            negated &= self.dialect == Dialect::Lld;
        }
    }
}

fn unknown_attribute(letter: char) -> Problem {
    Problem::new(format!("`{letter}` is not a region attribute"))
        .help("the attributes are r, w, x, a, i and l, and `!` negates those after it")
}
