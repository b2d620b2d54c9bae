//! Whether a script's ASSERT is about room, and by how much it fails.

use std::collections::HashSet;

use size_check_base::Size;

use crate::{Assertion, BinaryOp, Context, Expr, ExprKind, Script, Text, UnaryOp};

impl Assertion {
    /// The first line of its message that has any text.
    pub fn headline(&self) -> &str {
        self.message.trim_start().lines().next().unwrap_or_default().trim_end()
    }

    /// Its message says so, or it holds a size or an address against a region's length. An ASSERT
    /// about alignment, or about a section's presence, does neither.
    pub fn is_about_room(&self, script: &Script) -> bool {
        let compares = !comparisons(&self.condition, true).is_empty();
        speaks_of_room(&self.message) || (compares && self.limiting_region(script).is_some())
    }

    /// The region whose length the condition depends on, directly or through symbols.
    pub fn limiting_region<'a>(&'a self, script: &'a Script) -> Option<&'a str> {
        region_in(&self.condition, script, |term| match term {
            ExprKind::Length(region) => Some(region),
            _ => None,
        })
    }

    /// How far the comparison that fails is from holding, and the limit in it.
    pub fn shortfall(&self, context: &dyn Context) -> Option<(Size, u64)> {
        comparisons(&self.condition, true).into_iter().find_map(|(lesser, greater, is_strict)| {
            let (lesser, limit) = (lesser.evaluate(context)?, greater.evaluate(context)?);
            let shortfall = lesser.checked_add(is_strict.into())?.checked_sub(limit)?;
            (shortfall > 0).then_some((Size(shortfall), limit))
        })
    }
}

/// The first region that `pick` finds among the terms of `value`, and of the symbols in it.
pub(super) fn region_in<'a>(
    value: &'a Expr,
    script: &'a Script,
    pick: fn(&ExprKind) -> Option<&Text>,
) -> Option<&'a str> {
    let (mut waiting, mut seen, mut region) = (vec![value], HashSet::new(), None);
    while let Some(expr) = waiting.pop().filter(|_| region.is_none()) {
        expr.walk(&mut |term| match &term.kind {
            ExprKind::Symbol(name) if seen.insert(name.as_str()) => {
                waiting.extend(script.assignments_to(name).map(|it| &it.value));
            }
            other => region = region.or(pick(other).map(Text::as_str)),
        });
    }
    region
}

/// For `condition` to be `wanted`: the side that must be less, the other, and whether strictly.
fn comparisons(condition: &Expr, wanted: bool) -> Vec<(&Expr, &Expr, bool)> {
    let (operator, left, right) = match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => return comparisons(inner, !wanted),
        ExprKind::Binary(operator, left, right) => (operator, &**left, &**right),
        _ => return Vec::new(),
    };
    let (lesser, greater, is_strict) = match operator {
        BinaryOp::And | BinaryOp::Or => {
            return [comparisons(left, wanted), comparisons(right, wanted)].concat();
        }
        BinaryOp::Less => (left, right, true),
        BinaryOp::LessOrEqual => (left, right, false),
        BinaryOp::Greater => (right, left, true),
        BinaryOp::GreaterOrEqual => (right, left, false),
        _ => return Vec::new(),
    };
    vec![if wanted { (lesser, greater, is_strict) } else { (greater, lesser, !is_strict) }]
}

pub(super) fn speaks_of_room(message: &str) -> bool {
    const PHRASES: &[&str] = &[
        " overflow",
        " overrun",
        " exceed",
        " too big ",
        " too large ",
        " too much ",
        " enough ",
        " insufficient ",
        " fit ",
        " room ",
        " no space ",
        " space left ",
        " out of memory ",
        " out of space ",
        " out of ram ",
        " out of flash ",
        " is full ",
    ];
    let words = message.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ");
    let words = format!(" {words} ");
    PHRASES.iter().any(|phrase| words.contains(phrase))
}
