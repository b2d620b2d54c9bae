//! Assignments, which may stand at the top level, in SECTIONS and in an output section.

use size_check_base::Problem;

use super::Parser;
use crate::lexer::{Mode, Word};
use crate::{Assignment, BinaryOp, Expr, ExprKind, Result, Target};

impl Parser<'_> {
    /// The assignment that starts with `first`, if it starts one.
    pub(super) fn assignment(&mut self, first: Word) -> Result<Option<Box<Assignment>>> {
        let assignment = match first.keyword() {
            // Looking ahead for `=` could step past the end of the including file.
            "INCLUDE" => return Ok(None),
            keyword @ ("PROVIDE" | "PROVIDE_HIDDEN" | "HIDDEN") if self.lexer.at('(')? => {
                let assignment = self.parenthesized(Self::wrapped_assignment)?;
                Assignment { provided: keyword != "HIDDEN", ..assignment }
            }
            _ => match self.assign_to(first)? {
                Some(assignment) => assignment,
                None => return Ok(None),
            },
        };
        if !self.lexer.eat(';')? && !self.lexer.eat(',')? {
            let span = self.lexer.since(first.span);
            return Err(match self.lexer.rest().bytes().next() {
                Some(b')' | b'(' | b'=' | b'@') => self.lexer.expected("an operator or `;`"),
                _ => self.lexer.error(span, "this assignment has no `;` after it"),
            });
        }
        self.lexer.end_statement();
        self.assignments_read += 1;
        Ok(Some(Box::new(assignment)))
    }

    fn wrapped_assignment(&mut self) -> Result<Assignment> {
        // Here both linkers end the name at an `=` that touches it.
        let target = self.lexer.word(Mode::Label, "a symbol")?;
        self.assign_to(target)?.ok_or_else(|| self.lexer.expected("`=`"))
    }

    fn assign_to(&mut self, word: Word) -> Result<Option<Assignment>> {
        let (length, operator) = match self.lexer.peek()?.as_bytes() {
            [b'=', ..] => (1, None),
            [b'+', b'=', ..] => (2, Some(BinaryOp::Add)),
            [b'-', b'=', ..] => (2, Some(BinaryOp::Subtract)),
            [b'*', b'=', ..] => (2, Some(BinaryOp::Multiply)),
            [b'/', b'=', ..] => (2, Some(BinaryOp::Divide)),
            [b'&', b'=', ..] => (2, Some(BinaryOp::BitAnd)),
            [b'|', b'=', ..] => (2, Some(BinaryOp::BitOr)),
            [b'^', b'=', ..] => (2, Some(BinaryOp::BitXor)),
            [b'<', b'<', b'=', ..] => (3, Some(BinaryOp::ShiftLeft)),
            [b'>', b'>', b'=', ..] => (3, Some(BinaryOp::ShiftRight)),
            _ => return Ok(None),
        };
        self.lexer.take(length);
        let target = match word.keyword() {
            "." => Target::Dot,
            _ => Target::Symbol(word.text.into()),
        };
        let mut value = self.expression()?;
        let span = self.lexer.since(word.span);
        if let Some(operator) = operator {
            let kind = match &target {
                Target::Dot => ExprKind::Dot,
                Target::Symbol(name) => ExprKind::Symbol(name.clone()),
            };
            let old = Box::new(Expr { kind, span: word.span });
            value = Expr { kind: ExprKind::Binary(operator, old, Box::new(value)), span };
        }
        Ok(Some(Assignment { target, value, provided: false, span }))
    }

    /// The error for `a=1`, which both linkers read as one name.
    pub(super) fn unspaced_assignment(&self, word: Word) -> Option<Problem> {
        let (before, value) = word.keyword().split_once('=')?;
        let name = before.trim_end_matches(['+', '-', '/', '^']);
        if name.is_empty() || name.contains('/') {
            return None;
        }
        let (operator, value) = (&before[name.len()..], if value.is_empty() { "…" } else { value });
        let message = format!("the linkers read `{}` as one name", word.text);
        let help = format!("put spaces around the operator: `{name} {operator}= {value}`");
        Some(self.lexer.error(word.span, message).help(help))
    }
}
