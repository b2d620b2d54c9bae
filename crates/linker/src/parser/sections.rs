//! The SECTIONS command: output sections and overlays. `items` reads what is in their braces.

use super::Parser;
use crate::lexer::{Mode, Word, skip_blank};
use crate::{BinaryOp, Expr, ExprKind, Name, OutputSection, Result, SectionProperty, SectionType};
use crate::{Span, Statement};

impl Parser<'_> {
    pub(super) fn sections(&mut self) -> Result<()> {
        self.block(Self::sections_entry)
    }

    fn sections_entry(&mut self) -> Result<()> {
        let word = self.lexer.word(Mode::Name, "an output section, an assignment or `}`")?;
        if let Some(assignment) = self.assignment(word)? {
            self.script.statements.push(Statement::Assignment(assignment));
            return Ok(());
        }
        match word.keyword() {
            "INCLUDE" => self.include(),
            "ENTRY" => self.entry(),
            "ASSERT" => self.assertion(),
            "OVERLAY" => self.overlay(word),
            "CLASS" if self.lexer.at('(')? => self.section_class(),
            "GROUP" => self.group(word),
            _ => match self.unspaced_assignment(word) {
                Some(error) => Err(error),
                None => self.output_section(word),
            },
        }
    }

    fn output_section(&mut self, name: Word) -> Result<()> {
        let mut section = empty_section(name);
        self.header(&mut section)?;
        section.items = self.items()?;
        self.trailer(&mut section)?;
        self.script.statements.push(Statement::Section(Box::new(section)));
        Ok(())
    }

    /// An old form of GNU ld, whose sections are laid out as if they stood outside it.
    fn group(&mut self, keyword: Word) -> Result<()> {
        self.header(&mut empty_section(keyword))?;
        self.sections()
    }

    /// From after the name up to the opening brace.
    fn header(&mut self, section: &mut OutputSection) -> Result<()> {
        let name = &section.name;
        if let Some(bare) = name.text.strip_suffix(':') {
            let message = format!("the linkers read `{}` as one name", name.text);
            let help = format!("put a space before the colon: `{bare} :`");
            return Err(self.lexer.error(name.span, message).help(help));
        }
        if self.lexer.at('{')? {
            return Err(self.lexer.expected("`:`").help(format!("write `{} : {{`", name.text)));
        }
        if !self.lexer.at(':')? && !self.at_section_type()? {
            section.address = Some(Box::new(self.section_address()?));
        }
        if self.lexer.at('(')? {
            let open = self.lexer.expect('(')?;
            let kind = self.section_type()?;
            self.lexer.expect(')')?;
            section.kind = kind.map(|kind| (kind, self.lexer.since(open)));
        }
        section.colon = Some(self.lexer.expect(':')?);
        while !self.lexer.at('{')? {
            let keyword = self.lexer.peek_word(Mode::Label)?;
            let mut ignored = None;
            let argument = match keyword {
                "AT" => Some(&mut section.load_address),
                "ALIGN" => Some(&mut section.align),
                "SUBALIGN" => Some(&mut ignored),
                "ALIGN_WITH_INPUT" | "ONLY_IF_RO" | "ONLY_IF_RW" | "SPECIAL" | "NOCROSSREFS" => {
                    None
                }
                _ if self.at_section_type()? => {
                    let help = format!("the type goes first: `{} (NOLOAD) :`", section.name.text);
                    return Err(self.lexer.expected("`{`").help(help));
                }
                _ => return Err(self.lexer.expected("`{`")),
            };
            self.lexer.take(keyword.len());
            if let Some(argument) = argument {
                *argument = Some(Box::new(self.parenthesized(Self::expression)?));
            }
        }
        Ok(())
    }

    fn section_address(&mut self) -> Result<Expr> {
        if !self.lexer.eat_keyword("BIND")? {
            return self.expression();
        }
        let address = self.parenthesized(Self::expression)?;
        if self.lexer.eat_keyword("BLOCK")? {
            self.parenthesized(Self::expression)?;
        }
        Ok(address)
    }

    /// Tells `(NOLOAD)` from an address in parentheses.
    fn at_section_type(&mut self) -> Result<bool> {
        let Some(inside) = self.lexer.peek()?.strip_prefix('(').map(skip_blank) else {
            return Ok(false);
        };
        Ok(inside.starts_with(')') || type_named(&inside[..Mode::Term.measure(inside)]).is_some())
    }

    fn section_type(&mut self) -> Result<Option<SectionType>> {
        if self.lexer.at(')')? {
            return Ok(None);
        }
        let keyword = self.lexer.peek_word(Mode::Term)?;
        let Some(kind) = type_named(keyword) else {
            return Err(self.lexer.expected("a section type such as `NOLOAD`"));
        };
        self.lexer.take(keyword.len());
        match kind {
            SectionType::Explicit => {
                self.lexer.expect('=')?;
                self.expression()?;
            }
            SectionType::ReadOnly if self.lexer.at('(')? => {
                self.parenthesized(Self::section_type)?;
            }
            _ => {}
        }
        Ok(Some(kind))
    }

    /// `>REGION AT>REGION :segment =fill ,`
    fn trailer(&mut self, section: &mut OutputSection) -> Result<()> {
        section.span = self.lexer.since(section.name.span);
        loop {
            let rest = self.lexer.peek()?;
            let after_at = rest.strip_prefix("AT").map(skip_blank);
            if self.lexer.eat('>')? {
                section.region = Some(self.region_name()?);
            } else if after_at.is_some_and(|after| after.starts_with('>')) {
                self.lexer.take("AT".len());
                self.lexer.expect('>')?;
                section.load_region = Some(self.region_name()?);
            } else if self.lexer.eat(':')? {
                self.lexer.word(Mode::Label, "a segment's name")?;
            } else if self.lexer.eat('=')? {
                self.fill()?;
            } else {
                return self.lexer.eat(',').map(drop);
            }
            section.span = self.lexer.since(section.span);
        }
    }

    fn region_name(&mut self) -> Result<Box<Name>> {
        Ok(Box::new(self.lexer.word(Mode::Label, "a memory region")?.to_name()))
    }

    fn overlay(&mut self, keyword: Word) -> Result<()> {
        let mut overlay = empty_section(keyword);
        self.header(&mut overlay)?;
        let mut members = Vec::new();
        self.block(|parser| {
            let name = parser.lexer.word(Mode::Name, "an output section or `}`")?;
            if name.keyword() == "INCLUDE" {
                return parser.include();
            }
            let mut member = OutputSection { items: parser.items()?, ..empty_section(name) };
            parser.trailer(&mut member)?;
            members.push(Box::new(member));
            Ok(())
        })?;
        self.trailer(&mut overlay)?;

        let regions = [&overlay.region, &overlay.load_region].into_iter().flatten();
        let shared = regions.map(|name| name.span).chain(overlay.address.iter().map(|at| at.span));
        let implied = overlay.load_address.iter().map(|_| "AT(LOADADDR()+SIZEOF())".len());
        let copied: usize = shared.map(|span| span.range().len()).chain(implied).sum();
        self.files
            .count_bytes(copied.saturating_mul(members.len()))
            .map_err(|error| error.at(self.lexer.excerpt(keyword.span)))?;

        let mut load_address = overlay.load_address;
        for mut member in members {
            let next = load_address.as_ref().map(|at| load_end(&member.name.text, at.span));
            member.address = overlay.address.clone();
            member.load_address = std::mem::replace(&mut load_address, next);
            member.region = overlay.region.clone();
            member.load_region = overlay.load_region.clone();
            member.in_overlay = true;
            self.script.statements.push(Statement::Section(member));
        }
        Ok(())
    }
}

fn type_named(keyword: &str) -> Option<SectionType> {
    match keyword {
        "NOLOAD" => Some(SectionType::NoLoad),
        "COPY" | "INFO" | "DSECT" | "OVERLAY" => Some(SectionType::NotAllocated),
        "READONLY" => Some(SectionType::ReadOnly),
        "TYPE" => Some(SectionType::Explicit),
        _ => None,
    }
}

/// `LOADADDR(section) + SIZEOF(section)`, where an overlay's next member is loaded.
fn load_end(section: &str, span: Span) -> Box<Expr> {
    let [start, size] = [SectionProperty::LoadAddress, SectionProperty::Size]
        .map(|property| Box::new(Expr { kind: ExprKind::Section(property, section.into()), span }));
    Box::new(Expr { kind: ExprKind::Binary(BinaryOp::Add, start, size), span })
}

fn empty_section(name: Word) -> OutputSection {
    OutputSection {
        name: name.to_name(),
        address: None,
        kind: None,
        colon: None,
        load_address: None,
        align: None,
        items: Box::default(),
        region: None,
        load_region: None,
        in_overlay: false,
        span: name.span,
    }
}
