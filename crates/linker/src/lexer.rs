//! Splits text into words on demand. The language has no context-free tokens: `a-b` is one name
//! for a section and a subtraction in an expression, so the parser says what it expects.

use size_check_base::{Excerpt, Problem, ShowPath, SourceFile};

use crate::{FileId, Name, Result, Span, preprocessor};

/// The kinds of word, by the characters that they hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// A number, symbol or function in an expression.
    Term,
    /// A region or segment, or a keyword that punctuation may touch.
    Label,
    /// A command, output section, file or assigned symbol.
    Name,
    /// Anything between an output section's braces, where `dir/*.o` opens no comment.
    Pattern,
}

impl Mode {
    pub(crate) fn holds(self, byte: u8) -> bool {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'\\' => true,
            b'/' | b'~' | b'-' | b'+' | b'[' | b']' => !matches!(self, Mode::Term),
            b':' | b'=' | b'*' | b'?' | b'^' | b'!' => matches!(self, Mode::Name | Mode::Pattern),
            _ => false,
        }
    }

    /// The length of the word at the start of `text`.
    pub(crate) fn measure(self, text: &str) -> usize {
        let bytes = text.as_bytes();
        let ends_early = matches!(self, Mode::Label | Mode::Name);
        let ends_at = |at: usize| {
            !self.holds(bytes[at])
                || (ends_early && matches!(bytes[at..], [b'/', b'*', ..] | [b'*', b'=', ..]))
        };
        (0..bytes.len()).find(|&at| ends_at(at)).unwrap_or(bytes.len())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    /// Without the quotes.
    pub text: &'a str,
    pub span: Span,
    pub quoted: bool,
}

impl<'a> Word<'a> {
    /// The text to compare with keywords, which a quoted word never is.
    pub(crate) fn keyword(&self) -> &'a str {
        if self.quoted { "" } else { self.text }
    }

    pub(crate) fn to_name(self) -> Name {
        Name { text: self.text.into(), span: self.span }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
    /// Whether reading goes on in the including file when this one ends.
    spliced: bool,
}

pub(crate) struct Lexer<'a> {
    files: Vec<&'a SourceFile>,
    cursor: Cursor<'a>,
    suspended: Vec<Cursor<'a>>,
    /// The last thing consumed.
    last: Span,
    /// A word of the current statement that starts with `//`. It is a valid name, so it is only
    /// called a comment once the statement turns out not to parse.
    slashes: Option<Span>,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new() -> Self {
        Self {
            files: Vec::new(),
            cursor: Cursor { file: FileId(0), text: "", at: 0, spliced: false },
            suspended: Vec::new(),
            last: Span { file: FileId(0), start: 0, end: 0 },
            slashes: None,
        }
    }

    /// Switches to `file`. A `spliced` one is left at its end, any other by [`Self::leave`].
    pub(crate) fn enter(&mut self, file: &'a SourceFile, spliced: bool) {
        self.suspended.push(self.cursor);
        self.cursor =
            Cursor { file: FileId(self.files.len() as u32), text: &file.text, at: 0, spliced };
        self.files.push(file);
        self.slashes = None;
    }

    pub(crate) fn leave(&mut self) {
        if let Some(outer) = self.suspended.pop() {
            self.cursor = outer;
        }
    }

    /// The files that are being read, outermost first.
    pub(crate) fn open_files(&self) -> impl Iterator<Item = FileId> {
        self.suspended.iter().chain([&self.cursor]).skip(1).map(|cursor| cursor.file)
    }

    pub(crate) fn file(&self, file: FileId) -> &'a SourceFile {
        self.files[file.0 as usize]
    }

    /// The text from the next token to the end of its file. It is empty only at the very end.
    pub(crate) fn peek(&mut self) -> Result<&'a str> {
        loop {
            let rest = self.rest();
            self.cursor.at += match rest.as_bytes() {
                [] if self.cursor.spliced => {
                    self.leave();
                    0
                }
                [b'/', b'*', ..] => comment_length(rest).ok_or_else(|| {
                    self.error(self.ahead(2), "this comment is never closed")
                        .help("end it with `*/`")
                })?,
                [b'#', ..] => self.hash_comment_length()?,
                // GNU ld skips characters outside its language, such as a no-break space.
                [byte, ..] if !byte.is_ascii_graphic() => {
                    rest.bytes().position(|byte| byte.is_ascii_graphic()).unwrap_or(rest.len())
                }
                _ => return Ok(rest),
            };
        }
    }

    fn hash_comment_length(&self) -> Result<usize> {
        let line = self.rest().split('\n').next().unwrap_or_default();
        let before = self.cursor.text[..self.cursor.at].trim_end_matches([' ', '\t']);
        if (before.is_empty() || before.ends_with('\n'))
            && let Some(directive) = preprocessor::directive(line)
        {
            return Err(self.needs_preprocessor(self.ahead(line.trim_end().len()), directive));
        }
        Ok(line.len())
    }

    /// The text right after what was consumed, with nothing skipped.
    pub(crate) fn rest(&self) -> &'a str {
        &self.cursor.text[self.cursor.at..]
    }

    fn ahead(&self, length: usize) -> Span {
        Span::new(self.cursor.file, self.cursor.at..self.cursor.at + length)
    }

    /// Consumes the first bytes of what [`Self::peek`] returned.
    pub(crate) fn take(&mut self, length: usize) -> Word<'a> {
        let text = &self.rest()[..length];
        self.last = self.ahead(length);
        self.cursor.at += length;
        if text.starts_with("//") {
            self.slashes.get_or_insert(self.last);
        }
        Word { text, span: self.last, quoted: false }
    }

    /// A statement has parsed, so no `//` in it was meant as a comment.
    pub(crate) fn end_statement(&mut self) {
        self.slashes = None;
    }

    pub(crate) fn at(&mut self, punctuation: char) -> Result<bool> {
        Ok(self.peek()?.starts_with(punctuation))
    }

    pub(crate) fn eat(&mut self, punctuation: char) -> Result<bool> {
        let found = self.at(punctuation)?;
        if found {
            self.take(1);
        }
        Ok(found)
    }

    pub(crate) fn expect(&mut self, punctuation: char) -> Result<Span> {
        match self.eat(punctuation)? {
            true => Ok(self.last),
            false => Err(self.expected(&format!("`{punctuation}`"))),
        }
    }

    /// The next word if it is not quoted, or else nothing.
    pub(crate) fn peek_word(&mut self, mode: Mode) -> Result<&'a str> {
        let rest = self.peek()?;
        Ok(&rest[..mode.measure(rest)])
    }

    pub(crate) fn eat_keyword(&mut self, keyword: &str) -> Result<bool> {
        let found = self.peek_word(Mode::Label)? == keyword;
        if found {
            self.take(keyword.len());
        }
        Ok(found)
    }

    /// A bare or quoted word. `what` describes it in the error if there is none.
    pub(crate) fn word(&mut self, mode: Mode, what: &str) -> Result<Word<'a>> {
        let rest = self.peek()?;
        if let Some(inside) = rest.strip_prefix('"') {
            let Some(length) = inside.find('"') else {
                return Err(self.error(self.ahead(1), "this quote is never closed"));
            };
            let span = self.take(length + 2).span;
            return Ok(Word { text: &inside[..length], span, quoted: true });
        }
        match mode.measure(rest) {
            0 => Err(self.expected(what)),
            length => Ok(self.take(length)),
        }
    }

    /// From `start` to the last thing consumed, unless an INCLUDE put that in another file.
    pub(crate) fn since(&self, start: Span) -> Span {
        if self.last.file == start.file { Span { end: self.last.end, ..start } } else { start }
    }

    pub(crate) fn excerpt(&self, span: Span) -> Excerpt {
        self.file(span.file).excerpt(span.range())
    }

    pub(crate) fn error(&self, span: Span, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.excerpt(span))
    }

    /// An error at the token that [`Self::peek`] stopped at.
    pub(crate) fn expected(&self, what: &str) -> Problem {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else {
            let span = if self.last.file == self.cursor.file { self.last } else { self.ahead(0) };
            return self.error(span, format!("expected {what}, found the end of the file"));
        };
        let found = &rest[..Mode::Label.measure(rest).max(first.len_utf8())];
        let error =
            self.error(self.ahead(found.len()), format!("expected {what}, found `{found}`"));
        match first {
            '@' | '%' => error.help("if this is a template, give the script that the build makes"),
            _ => error,
        }
    }

    /// The error to report instead of a syntax error that a `//` comment caused.
    pub(crate) fn slash_comment(&self) -> Option<Problem> {
        let next = self.rest().starts_with("//").then(|| self.ahead(2));
        let slashes = self.slashes.or(next)?;
        let text = &self.file(slashes.file).text;
        let mut start = slashes.range().start;
        for line in text[start..].split('\n') {
            let code = line.trim_start();
            if let Some(directive) = preprocessor::directive(code) {
                let end = start + line.len();
                let span = Span::new(slashes.file, end - code.len()..end);
                return Some(self.needs_preprocessor(span, directive));
            }
            start += line.len() + 1;
        }
        let span = Span { end: slashes.start + 2, ..slashes };
        Some(self.error(span, "`//` does not start a comment in a linker script").help(
            "write `/* … */`; if the build runs this file through the C preprocessor, give the \
             preprocessed file",
        ))
    }

    fn needs_preprocessor(&self, span: Span, directive: &str) -> Problem {
        let path = self.file(span.file).path.shown();
        self.error(span, format!("`{path}` must be preprocessed first: it holds `#{directive}`"))
            .help(
                "give the preprocessed file that the build passes to the linker, or GNU ld's map \
                 file with `--map FILE`",
            )
    }
}

/// `text` from its next token on, to look past a token that is not consumed yet.
pub(crate) fn skip_blank(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let length = match text.as_bytes() {
            [b'/', b'*', ..] => comment_length(text),
            [b'#', ..] => text.find('\n'),
            _ => None,
        };
        match length {
            Some(length) => text = &text[length..],
            None => return text,
        }
    }
}

fn comment_length(comment: &str) -> Option<usize> {
    Some(comment["/*".len()..].find("*/")? + "/**/".len())
}
