//! Expressions, with C's operators and precedence.

use size_check_base::Problem;

use super::Parser;
use crate::lexer::{Mode, Word};
use crate::number::{self, Literal};
use crate::{
    BinaryOp, Dialect, Expr, ExprKind, Result, SectionProperty, Span, Text, UnaryOp, limits,
};

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.operators = 0;
        self.conditional()
    }

    pub(super) fn fill(&mut self) -> Result<()> {
        self.in_fill = true;
        self.expression()?;
        self.in_fill = false;
        Ok(())
    }

    fn conditional(&mut self) -> Result<Expr> {
        let condition = self.binary()?;
        if self.lexer.eat('?')? { self.arms(condition) } else { Ok(condition) }
    }

    fn arms(&mut self, condition: Expr) -> Result<Expr> {
        let start = condition.span;
        let then = self.nested(start, Self::conditional)?;
        self.lexer.expect(':')?;
        let arms = Box::new([then, self.nested(start, Self::conditional)?]);
        let kind = ExprKind::Conditional { condition: Box::new(condition), arms };
        Ok(Expr { kind, span: self.lexer.since(start) })
    }

    /// Keeps pending operators in a list, so that only parentheses cause recursion.
    fn binary(&mut self) -> Result<Expr> {
        let mut waiting: Vec<(Expr, BinaryOp, u8)> = Vec::new();
        loop {
            let mut right = self.operand()?;
            let next = binary_operator(self.lexer.peek()?);
            let floor = next.map_or(0, |(_, _, precedence)| precedence);
            while let Some((left, operator, _)) = waiting.pop_if(|waiting| waiting.2 >= floor) {
                right = Expr {
                    span: self.lexer.since(left.span),
                    kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)),
                };
            }
            let Some((operator, length, precedence)) = next else { return Ok(right) };
            let span = self.lexer.take(length).span;
            self.operators += 1;
            if self.operators > limits::OPERATORS {
                return Err(self.too_many_operators(span));
            }
            waiting.push((right, operator, precedence));
        }
    }

    fn operand(&mut self) -> Result<Expr> {
        let (start, kind) = match self.lexer.peek()?.bytes().next() {
            Some(sign @ (b'(' | b'+' | b'-' | b'!' | b'~')) => {
                let start = self.lexer.take(1).span;
                (start, self.nested(start, |parser| parser.after_sign(sign)))
            }
            _ => {
                let word = self.term()?;
                (word.span, self.after_term(word))
            }
        };
        Ok(Expr { kind: kind?, span: self.lexer.since(start) })
    }

    fn after_sign(&mut self, sign: u8) -> Result<ExprKind> {
        let operand = if sign == b'(' { self.conditional() } else { self.operand() }?;
        Ok(match sign {
            b'-' => ExprKind::Unary(UnaryOp::Negate, Box::new(operand)),
            b'!' => ExprKind::Unary(UnaryOp::Not, Box::new(operand)),
            b'~' => ExprKind::Unary(UnaryOp::Complement, Box::new(operand)),
            b'(' => self.lexer.expect(')').map(|_| operand.kind)?,
            _ => operand.kind,
        })
    }

    fn term(&mut self) -> Result<Word<'a>> {
        let rest = self.lexer.peek()?;
        let mut length = Mode::Term.measure(rest);
        if length == 0 {
            return self.lexer.word(Mode::Term, "an expression");
        }
        // GNU ld reads `size/2` as one symbol.
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit())
            || (rest.starts_with('$') && number::parse(&rest[..length], Dialect::Gnu).is_some());
        if self.dialect == Dialect::Gnu && !is_number {
            while let [b'/' | b'~', next, ..] = rest.as_bytes()[length..]
                && Mode::Term.holds(next)
            {
                length += 1 + Mode::Term.measure(&rest[length + 1..]);
            }
        }
        Ok(self.lexer.take(length))
    }

    fn after_term(&mut self, word: Word) -> Result<ExprKind> {
        if word.keyword().starts_with(|c: char| c.is_ascii_uppercase())
            && let Some(function) = Function::named(word.text)
            && self.lexer.at('(')?
        {
            return self.parenthesized(|parser| parser.arguments(function, word.span));
        }
        self.atom(word)
    }

    fn atom(&mut self, word: Word) -> Result<ExprKind> {
        match word.keyword() {
            "." => return Ok(ExprKind::Dot),
            "SIZEOF_HEADERS" | "sizeof_headers" => {
                self.script.maps_headers = true;
                return Ok(ExprKind::LinkerConstant("SIZEOF_HEADERS".into()));
            }
            _ => {}
        }
        match number::parse(word.keyword(), self.dialect) {
            Some(Literal::Value(value)) => Ok(ExprKind::Number(value)),
            Some(Literal::TooLarge) if self.in_fill => Ok(ExprKind::Opaque),
            Some(Literal::TooLarge) => {
                Err(self.lexer.error(word.span, "this number does not fit in 64 bits"))
            }
            None if word.keyword().starts_with(|c: char| c.is_ascii_digit()) => Err(self
                .lexer
                .error(word.span, format!("`{}` is not a number", word.text))
                .help("write decimal or `0x` hex digits, with no suffix other than K or M")),
            None => Ok(ExprKind::Symbol(word.text.into())),
        }
    }

    fn arguments(&mut self, function: Function, span: Span) -> Result<ExprKind> {
        match function {
            Function::OfName(build) => self.name_argument().map(build),
            Function::SegmentStart => {
                self.name_argument()?;
                self.lexer.expect(',')?;
                self.conditional().map(|default| default.kind)
            }
            Function::OfValue(function) => {
                let first = self.conditional()?;
                self.after_first_argument(function, Box::new(first), span)
            }
        }
    }

    fn name_argument(&mut self) -> Result<Text> {
        self.lexer.word(Mode::Name, "a name").map(|word| word.text.into())
    }

    fn after_first_argument(
        &mut self,
        function: OfValue,
        first: Box<Expr>,
        span: Span,
    ) -> Result<ExprKind> {
        let operator = match function {
            OfValue::Unary(operator) => return Ok(ExprKind::Unary(operator, first)),
            OfValue::Binary(operator) => Some(operator),
            OfValue::Align if self.lexer.at(',')? => Some(BinaryOp::Align),
            OfValue::Align => {
                let dot = Box::new(Expr { kind: ExprKind::Dot, span });
                return Ok(ExprKind::Binary(BinaryOp::Align, dot, first));
            }
            // ASSERT yields its condition in GNU ld and `.` in lld.
            OfValue::Assert => return self.assertion_message(*first).map(|()| ExprKind::Opaque),
            OfValue::Opaque if self.lexer.at(')')? => return Ok(ExprKind::Opaque),
            OfValue::Opaque => None,
        };
        self.lexer.expect(',')?;
        let second = Box::new(self.conditional()?);
        Ok(operator.map_or(ExprKind::Opaque, |operator| ExprKind::Binary(operator, first, second)))
    }

    fn too_many_operators(&self, span: Span) -> Problem {
        self.lexer
            .error(span, format!("this expression has over {} operators", limits::OPERATORS))
            .help("assign parts of it to symbols")
    }
}

#[derive(Clone, Copy)]
enum Function {
    OfName(fn(Text) -> ExprKind),
    OfValue(OfValue),
    SegmentStart,
}

#[derive(Clone, Copy)]
enum OfValue {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Align,
    Assert,
    Opaque,
}

impl Function {
    fn named(name: &str) -> Option<Self> {
        use SectionProperty::{Address, Alignment, LoadAddress, Size};
        Some(match name {
            "ORIGIN" => Self::OfName(ExprKind::Origin),
            "LENGTH" => Self::OfName(ExprKind::Length),
            "DEFINED" => Self::OfName(ExprKind::Defined),
            "CONSTANT" => Self::OfName(ExprKind::LinkerConstant),
            "ADDR" => Self::OfName(|name| ExprKind::Section(Address, name)),
            "LOADADDR" => Self::OfName(|name| ExprKind::Section(LoadAddress, name)),
            "SIZEOF" => Self::OfName(|name| ExprKind::Section(Size, name)),
            "ALIGNOF" => Self::OfName(|name| ExprKind::Section(Alignment, name)),
            "ABSOLUTE" => Self::OfValue(OfValue::Unary(UnaryOp::Absolute)),
            "LOG2CEIL" => Self::OfValue(OfValue::Unary(UnaryOp::Log2Ceil)),
            "MIN" => Self::OfValue(OfValue::Binary(BinaryOp::Min)),
            "MAX" => Self::OfValue(OfValue::Binary(BinaryOp::Max)),
            "ALIGN" | "NEXT" | "BLOCK" => Self::OfValue(OfValue::Align),
            "ASSERT" => Self::OfValue(OfValue::Assert),
            "DATA_SEGMENT_ALIGN" | "DATA_SEGMENT_RELRO_END" | "DATA_SEGMENT_END" => {
                Self::OfValue(OfValue::Opaque)
            }
            "SEGMENT_START" => Self::SegmentStart,
            _ => return None,
        })
    }
}

/// The operator at the start of `text`, its length and its precedence.
fn binary_operator(text: &str) -> Option<(BinaryOp, usize, u8)> {
    Some(match text.as_bytes() {
        // Neither is a division: `/DISCARD/` may follow a fill pattern, which has no terminator.
        [b'/', ..] if text.starts_with("/DISCARD/") || text.starts_with("//") => return None,
        [b'*', ..] => (BinaryOp::Multiply, 1, 10),
        [b'/', ..] => (BinaryOp::Divide, 1, 10),
        [b'%', ..] => (BinaryOp::Remainder, 1, 10),
        [b'+', ..] => (BinaryOp::Add, 1, 9),
        [b'-', ..] => (BinaryOp::Subtract, 1, 9),
        [b'<', b'<', ..] => (BinaryOp::ShiftLeft, 2, 8),
        [b'>', b'>', ..] => (BinaryOp::ShiftRight, 2, 8),
        [b'<', b'=', ..] => (BinaryOp::LessOrEqual, 2, 7),
        [b'>', b'=', ..] => (BinaryOp::GreaterOrEqual, 2, 7),
        [b'<', ..] => (BinaryOp::Less, 1, 7),
        [b'>', ..] => (BinaryOp::Greater, 1, 7),
        [b'=', b'=', ..] => (BinaryOp::Equal, 2, 6),
        [b'!', b'=', ..] => (BinaryOp::NotEqual, 2, 6),
        [b'&', b'&', ..] => (BinaryOp::And, 2, 2),
        [b'|', b'|', ..] => (BinaryOp::Or, 2, 1),
        [b'&', ..] => (BinaryOp::BitAnd, 1, 5),
        [b'^', ..] => (BinaryOp::BitXor, 1, 4),
        [b'|', ..] => (BinaryOp::BitOr, 1, 3),
        _ => return None,
    })
}
