//! A recursive-descent parser for the union of GNU ld's and lld's grammars.

mod assignment;
mod commands;
mod expression;
mod include;
mod items;
mod memory;
mod sections;
mod version;

use std::collections::HashMap;
use std::path::Path;

use size_check_base::{Problem, SourceFile};

use crate::files::{Files, Search, Store};
use crate::lexer::Lexer;
use crate::memory::{Declarations, Defsym};
use crate::{Dialect, Expr, InputSections, Link, Result, Script, Span, limits};

/// The script without its files and regions, and what it takes to evaluate the regions.
pub(crate) fn parse(link: &Link, store: &Store) -> Result<(Script, Declarations)> {
    let mut parser = Parser::new(link, store);
    for (name, value) in link.defsyms {
        let option = format!("--defsym {name}={value}");
        let value = defsym_value(link, value).map_err(|error| Problem {
            message: format!("`{option}`: {}", error.message),
            excerpt: None,
            help: error.help,
        })?;
        parser.declarations.defsyms.push(Defsym { name: name.clone(), value, option });
    }
    for path in link.scripts {
        let file = parser.files.open(path, Search::default())?;
        parser.whole_file(file).map_err(|error| parser.root_cause(error))?;
    }
    parser.script.replaces_default_layout = parser.sections_without_insert > 0;
    Ok((parser.script, parser.declarations))
}

fn defsym_value(link: &Link, text: &str) -> Result<Expr> {
    let file = SourceFile::new("--defsym".as_ref(), text.to_owned());
    let store = Store::default();
    let mut parser = Parser::new(link, &store);
    parser.lexer.enter(&file, false);
    if parser.lexer.peek()?.is_empty() {
        return Err(Problem::new("the value is missing"));
    }
    let value = parser.expression()?;
    match parser.lexer.peek()? {
        "" => Ok(value),
        _ => Err(parser.lexer.expected("an operator")),
    }
}

struct Parser<'a> {
    dialect: Dialect,
    lexer: Lexer<'a>,
    files: Files<'a>,
    /// The folder of the script that is being read as an input file, if one is.
    input_folder: Option<&'a Path>,
    script: Script,
    declarations: Declarations,
    /// Section classes that no output section has taken yet.
    classes: HashMap<&'a str, Vec<InputSections>>,
    assignments_read: usize,
    sections_without_insert: usize,
    open_braces: Vec<Span>,
    nesting: usize,
    /// Binary operators in the current expression.
    operators: usize,
    /// Whether a fill pattern is being read. Its number may be wider than 64 bits.
    in_fill: bool,
}

impl<'a> Parser<'a> {
    fn new(link: &'a Link<'a>, store: &'a Store) -> Self {
        Self {
            dialect: link.dialect,
            lexer: Lexer::new(),
            files: Files::new(link, store),
            input_folder: None,
            script: Script::default(),
            declarations: Declarations::default(),
            classes: HashMap::new(),
            assignments_read: 0,
            sections_without_insert: 0,
            open_braces: Vec::new(),
            nesting: 0,
            operators: 0,
            in_fill: false,
        }
    }

    fn whole_file(&mut self, file: &'a SourceFile) -> Result<()> {
        self.lexer.enter(file, false);
        while !self.lexer.peek()?.is_empty() {
            if !self.lexer.eat(';')? {
                self.command()?;
            }
            self.lexer.end_statement();
        }
        self.lexer.leave();
        Ok(())
    }

    /// `{ entry… }`, with stray semicolons between the entries.
    fn block(&mut self, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let brace = self.lexer.expect('{')?;
        self.open_braces.push(brace);
        self.nested(brace, |parser| {
            while !parser.lexer.eat('}')? {
                if parser.lexer.peek()?.is_empty() {
                    return Err(parser.unclosed(brace));
                }
                if !parser.lexer.eat(';')? {
                    entry(parser)?;
                }
            }
            Ok(())
        })?;
        self.open_braces.pop();
        self.lexer.end_statement();
        Ok(())
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let open = self.lexer.expect('(')?;
        let value = self.nested(open, inside)?;
        self.lexer.expect(')')?;
        Ok(value)
    }

    /// `( entry… )`, with or without commas.
    fn list(&mut self, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.parenthesized(|parser| {
            while !parser.lexer.at(')')? {
                if !parser.lexer.eat(',')? {
                    entry(parser)?;
                }
            }
            Ok(())
        })
    }

    /// Every cycle in the grammar passes through here, which bounds the stack.
    fn nested<T>(&mut self, at: Span, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(self.too_deep(at));
        }
        self.nesting += 1;
        let value = inside(self);
        self.nesting -= 1;
        value
    }

    fn too_deep(&self, at: Span) -> Problem {
        self.lexer.error(at, format!("this is nested over {} levels deep", limits::NESTING))
    }

    fn unclosed(&self, brace: Span) -> Problem {
        self.lexer.error(brace, "this `{` is never closed").help("add the missing `}`")
    }

    /// Blames a `//` comment or an unclosed `{`, if there is one: these only fail further on.
    fn root_cause(&self, error: Problem) -> Problem {
        if let Some(comment) = self.lexer.slash_comment() {
            return comment;
        }
        match self.open_braces.last() {
            Some(&brace) if self.lexer.open_files().all(|file| file != brace.file) => {
                self.unclosed(brace)
            }
            _ => error,
        }
    }
}
