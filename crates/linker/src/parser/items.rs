//! What stands between an output section's braces.

use super::Parser;
use crate::lexer::{Mode, Word};
use crate::{Dialect, InputSections, Item, Name, Result};

impl<'a> Parser<'a> {
    pub(super) fn items(&mut self) -> Result<Box<[Item]>> {
        // Most sections have one item, and shrinking a larger list would waste memory.
        let mut items = Vec::with_capacity(1);
        self.block(|parser| parser.item(&mut items))?;
        Ok(items.into())
    }

    /// lld's `CLASS(name) { inputs }`, which gathers input sections for output sections to take.
    pub(super) fn section_class(&mut self) -> Result<()> {
        let name = self.class_name()?;
        let mut inputs = Vec::new();
        self.block(|parser| {
            let first = parser.pattern("input sections or `}`")?;
            inputs.push(parser.input_sections(first)?);
            Ok(())
        })?;
        self.classes.insert(name.text, inputs);
        Ok(())
    }

    fn class_name(&mut self) -> Result<Word<'a>> {
        self.parenthesized(|parser| parser.lexer.word(Mode::Name, "a class's name"))
    }

    fn item(&mut self, items: &mut Vec<Item>) -> Result<()> {
        if self.lexer.eat(',')? {
            return Ok(());
        }
        let first = self.pattern("input sections, an assignment or `}`")?;
        if let Some(assignment) = self.assignment(first)? {
            items.push(Item::Assignment(assignment));
            return Ok(());
        }
        match first.keyword() {
            "INCLUDE" => self.include()?,
            "ASSERT" => self.assertion()?,
            "FILL" => self.parenthesized(Self::fill)?,
            "CONSTRUCTORS" | "CREATE_OBJECT_SYMBOLS" => {}
            "BYTE" => items.push(self.data(first, 1)?),
            "SHORT" => items.push(self.data(first, 2)?),
            "LONG" => items.push(self.data(first, 4)?),
            "QUAD" | "SQUAD" => items.push(self.data(first, 8)?),
            "ASCIZ" => items.push(self.asciz(first)?),
            "LINKER_VERSION" => {
                items.push(Item::Data { size: None, value: None, span: first.span })
            }
            "CLASS" if self.lexer.at('(')? => {
                // The first section to name a class takes it; later ones get only what spills.
                let name = self.class_name()?;
                items.extend(self.classes.remove(name.text).into_iter().flatten().map(Item::Input));
            }
            _ => {
                let inputs = self.input_sections(first)?;
                // `SORT(CONSTRUCTORS)` looks like a sorted file name.
                if inputs.file != "CONSTRUCTORS" {
                    items.push(Item::Input(inputs));
                }
            }
        }
        Ok(())
    }

    fn data(&mut self, keyword: Word, size: u64) -> Result<Item> {
        let value = Some(Box::new(self.parenthesized(Self::expression)?));
        Ok(Item::Data { size: Some(size), value, span: self.lexer.since(keyword.span) })
    }

    fn asciz(&mut self, keyword: Word) -> Result<Item> {
        let string = |parser: &mut Self| parser.lexer.word(Mode::Name, "a string");
        let string = if self.lexer.at('(')? { self.parenthesized(string) } else { string(self) }?;
        let size = Some(unescaped_length(string.text) + 1);
        Ok(Item::Data { size, value: None, span: self.lexer.since(keyword.span) })
    }

    fn input_sections(&mut self, first: Word<'a>) -> Result<InputSections> {
        let mut inputs = match first.keyword() {
            "KEEP" => self.parenthesized(|parser| {
                let first = parser.pattern("input sections")?;
                Ok(InputSections { keep: true, ..parser.file_and_sections(first)? })
            })?,
            _ => self.file_and_sections(first)?,
        };
        inputs.span = self.lexer.since(first.span);
        Ok(inputs)
    }

    fn file_and_sections(&mut self, mut first: Word<'a>) -> Result<InputSections> {
        if first.keyword() == "INPUT_SECTION_FLAGS" {
            self.list(|parser| {
                parser.lexer.eat('&')?;
                parser.lexer.word(Mode::Name, "a section flag").map(drop)
            })?;
            first = self.pattern("a file pattern")?;
        }
        let mut patterns = Vec::with_capacity(1);
        if first.keyword() == "[" {
            // An old form of GNU ld: `[ .a .b ]` is `*(.a .b)`.
            while !self.lexer.eat(']')? {
                let first = self.pattern("a section pattern or `]`")?;
                self.section_patterns(first, &mut patterns)?;
            }
            let span = self.lexer.since(first.span);
            return Ok(InputSections {
                file: "*".into(),
                patterns: patterns.into(),
                keep: false,
                span,
            });
        }
        let file = self.file_pattern(first)?;
        if self.lexer.at('(')? {
            self.section_list(&mut patterns)?;
        } else {
            patterns.push(Name { text: "*".into(), span: file.span });
        }
        let span = self.lexer.since(first.span);
        Ok(InputSections { file: file.text.into(), patterns: patterns.into(), keep: false, span })
    }

    fn file_pattern(&mut self, mut word: Word<'a>) -> Result<Word<'a>> {
        if word.keyword() == "EXCLUDE_FILE" {
            self.excluded_files()?;
            word = self.pattern("a file pattern")?;
        }
        if !is_sort(word) {
            return Ok(word);
        }
        self.parenthesized(|parser| {
            let inner = parser.pattern("a file pattern")?;
            parser.file_pattern(inner)
        })
    }

    fn section_list(&mut self, patterns: &mut Vec<Name>) -> Result<()> {
        self.list(|parser| {
            let word = parser.pattern("a section pattern or `)`")?;
            parser.section_patterns(word, patterns)
        })
    }

    fn section_patterns(&mut self, mut word: Word<'a>, patterns: &mut Vec<Name>) -> Result<()> {
        if word.keyword() == "EXCLUDE_FILE" {
            return self.excluded_files();
        }
        if is_sort(word) {
            return self.section_list(patterns);
        }
        // To GNU ld a comma is part of the name, so `*(.a, .b)` does not take `.a`.
        let rest = self.lexer.rest();
        if self.dialect == Dialect::Gnu && !word.quoted && rest.starts_with(',') {
            let ends = |byte| byte != b',' && !Mode::Pattern.holds(byte);
            self.lexer.take(rest.bytes().position(ends).unwrap_or(rest.len()));
            word.span = self.lexer.since(word.span);
            word.text = &self.lexer.file(word.span.file).text[word.span.range()];
        }
        patterns.push(word.to_name());
        Ok(())
    }

    fn excluded_files(&mut self) -> Result<()> {
        self.list(|parser| parser.pattern("a file pattern or `)`").map(drop))
    }

    fn pattern(&mut self, what: &str) -> Result<Word<'a>> {
        self.lexer.word(Mode::Pattern, what)
    }
}

fn is_sort(word: Word) -> bool {
    matches!(
        word.keyword(),
        "SORT"
            | "SORT_BY_NAME"
            | "SORT_BY_ALIGNMENT"
            | "SORT_BY_INIT_PRIORITY"
            | "SORT_NONE"
            | "REVERSE"
    )
}

/// ASCIZ knows `\n`, `\r`, `\t` and up to three octal digits.
fn unescaped_length(string: &str) -> u64 {
    let mut rest = string.as_bytes();
    let mut length = 0;
    while !rest.is_empty() {
        rest = match rest {
            [b'\\', b'0'..=b'3', b'0'..=b'7', b'0'..=b'7', rest @ ..]
            | [b'\\', b'0'..=b'7', b'0'..=b'7', rest @ ..]
            | [b'\\', _, rest @ ..] => rest,
            _ => &rest[1..],
        };
        length += 1;
    }
    length
}
