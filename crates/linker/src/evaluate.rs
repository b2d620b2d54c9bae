//! The value of an expression, in wrapping 64-bit arithmetic.

use crate::{BinaryOp, Dialect, Expr, ExprKind, SectionProperty, UnaryOp};

/// What an expression can ask about. `None` is "unknown", and makes the result unknown.
pub trait Context {
    fn dot(&self) -> Option<u64> {
        None
    }

    fn symbol(&self, _name: &str) -> Option<u64> {
        None
    }

    fn defined(&self, _name: &str) -> Option<bool> {
        None
    }

    /// The origin and length of a region.
    fn region(&self, _name: &str) -> Option<(u64, u64)> {
        None
    }

    fn section(&self, _property: SectionProperty, _name: &str) -> Option<u64> {
        None
    }

    /// Decides where the linkers compute differently, such as whether `/` is signed.
    fn dialect(&self) -> Dialect {
        Dialect::Gnu
    }
}

impl Expr {
    /// `None` if something that it needs is unknown, or if it divides by zero. The arm of a
    /// conditional that is not taken is not needed.
    pub fn evaluate(&self, context: &dyn Context) -> Option<u64> {
        compute(self, &mut Known(context)).ok()
    }

    /// Visits this expression and then all inside it, from left to right.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        for operand in self.operands() {
            operand.walk(visit);
        }
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &Expr> {
        let operands: [Option<&Expr>; 3] = match &self.kind {
            ExprKind::Unary(_, operand) => [Some(operand), None, None],
            ExprKind::Binary(_, left, right) => [Some(left), Some(right), None],
            ExprKind::Conditional { condition, arms } => {
                [Some(condition), Some(&arms[0]), Some(&arms[1])]
            }
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}

/// What [`compute`] needs beyond arithmetic: the values of symbols, regions and sections.
pub(crate) trait Environment<'a> {
    type Failure;

    fn dialect(&self) -> Dialect;
    /// The value of a term that is neither a number nor an operator.
    fn look_up(&mut self, term: &'a Expr) -> Result<u64, Self::Failure>;
    /// Calls [`compute`], with any bookkeeping around it.
    fn operand(&mut self, operand: &'a Expr) -> Result<u64, Self::Failure>;
    fn division_by_zero(&self, division: &'a Expr) -> Self::Failure;
}

pub(crate) fn compute<'a, E: Environment<'a>>(
    expr: &'a Expr,
    environment: &mut E,
) -> Result<u64, E::Failure> {
    match &expr.kind {
        ExprKind::Number(value) => Ok(*value),
        ExprKind::Unary(operator, operand) => Ok(unary(*operator, environment.operand(operand)?)),
        ExprKind::Binary(operator, left, right) => {
            let dialect = environment.dialect();
            let left = match (dialect, operator) {
                (Dialect::Lld, BinaryOp::Align) => without_alignment(left, environment)?,
                _ => left,
            };
            let left = environment.operand(left)?;
            match (dialect, operator, left) {
                (Dialect::Lld, BinaryOp::And, 0) => Ok(0),
                (Dialect::Lld, BinaryOp::Or, 1..) => Ok(1),
                _ => binary(*operator, left, environment.operand(right)?, dialect)
                    .ok_or_else(|| environment.division_by_zero(expr)),
            }
        }
        ExprKind::Conditional { condition, arms } => {
            let arm = &arms[usize::from(environment.operand(condition)? == 0)];
            environment.operand(arm)
        }
        _ => environment.look_up(expr),
    }
}

/// In lld's `ALIGN(ALIGN(x, 4096), 4)` the outer alignment replaces the inner one.
fn without_alignment<'a, E: Environment<'a>>(
    mut expr: &'a Expr,
    environment: &mut E,
) -> Result<&'a Expr, E::Failure> {
    loop {
        expr = match &expr.kind {
            ExprKind::Binary(BinaryOp::Align, value, _) if !matches!(value.kind, ExprKind::Dot) => {
                value
            }
            ExprKind::Unary(UnaryOp::Absolute, value) => value,
            ExprKind::Conditional { condition, arms } => {
                &arms[usize::from(environment.operand(condition)? == 0)]
            }
            _ => return Ok(expr),
        };
    }
}

fn unary(operator: UnaryOp, value: u64) -> u64 {
    match operator {
        UnaryOp::Negate => value.wrapping_neg(),
        UnaryOp::Not => (value == 0).into(),
        UnaryOp::Complement => !value,
        UnaryOp::Absolute => value,
        UnaryOp::Log2Ceil => (u64::BITS - value.saturating_sub(1).leading_zeros()).into(),
    }
}

fn binary(operator: BinaryOp, left: u64, right: u64, dialect: Dialect) -> Option<u64> {
    let signed = dialect == Dialect::Gnu;
    Some(match operator {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Subtract => left.wrapping_sub(right),
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::Divide | BinaryOp::Remainder if right == 0 => return None,
        BinaryOp::Divide if signed => (left as i64).wrapping_div(right as i64) as u64,
        BinaryOp::Divide => left / right,
        BinaryOp::Remainder if signed => (left as i64).wrapping_rem(right as i64) as u64,
        BinaryOp::Remainder => left % right,
        BinaryOp::ShiftLeft => left << (right % 64),
        BinaryOp::ShiftRight => left >> (right % 64),
        BinaryOp::BitAnd => left & right,
        BinaryOp::BitOr => left | right,
        BinaryOp::BitXor => left ^ right,
        BinaryOp::And => (left != 0 && right != 0).into(),
        BinaryOp::Or => (left != 0 || right != 0).into(),
        BinaryOp::Equal => (left == right).into(),
        BinaryOp::NotEqual => (left != right).into(),
        BinaryOp::Less => (left < right).into(),
        BinaryOp::LessOrEqual => (left <= right).into(),
        BinaryOp::Greater => (left > right).into(),
        BinaryOp::GreaterOrEqual => (left >= right).into(),
        BinaryOp::Min => left.min(right),
        BinaryOp::Max => left.max(right),
        BinaryOp::Align if right == 0 => left,
        BinaryOp::Align => left.wrapping_add(right - 1) / right * right,
    })
}

struct Known<'c>(&'c dyn Context);

struct Unknown;

impl<'a> Environment<'a> for Known<'_> {
    type Failure = Unknown;

    fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    fn look_up(&mut self, term: &'a Expr) -> Result<u64, Unknown> {
        let value = match &term.kind {
            ExprKind::Dot => self.0.dot(),
            ExprKind::Symbol(name) => self.0.symbol(name),
            ExprKind::Defined(name) => self.0.defined(name).map(u64::from),
            ExprKind::Origin(name) => self.0.region(name).map(|(origin, _)| origin),
            ExprKind::Length(name) => self.0.region(name).map(|(_, length)| length),
            ExprKind::Section(property, name) => self.0.section(*property, name),
            _ => None,
        };
        value.ok_or(Unknown)
    }

    fn operand(&mut self, operand: &'a Expr) -> Result<u64, Unknown> {
        compute(operand, self)
    }

    fn division_by_zero(&self, _division: &'a Expr) -> Unknown {
        Unknown
    }
}
