//! Where a link's symbols are assigned and first used.

use std::collections::{HashMap, HashSet};

use super::Declarations;
use crate::{Dialect, Expr, ExprKind, Script, Target};

/// A stated `--defsym` or one of the script's assignments.
#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub name: &'a str,
    pub value: &'a Expr,
    pub provided: bool,
    /// The defsyms come first, and then [`Script::assignments`].
    pub position: usize,
}

#[derive(Default)]
pub(super) struct Symbols<'a> {
    /// In order, without the PROVIDEs that an earlier definition overrules.
    definitions: HashMap<&'a str, Vec<Definition<'a>>>,
    /// The position of each symbol's first use.
    requests: HashMap<&'a str, usize>,
    /// Named by a PROVIDE or a DEFINED.
    optional: HashSet<&'a str>,
}

impl<'a> Symbols<'a> {
    pub(super) fn new(script: &'a Script, declared: &'a Declarations, dialect: Dialect) -> Self {
        let mut symbols = Self::default();
        symbols.requests.extend(declared.externs.iter().map(|name| (name.as_str(), 0)));
        for region in &declared.regions {
            symbols.request(&region.origin, 0, dialect);
            symbols.request(&region.length, 0, dialect);
        }
        let stated = declared.defsyms.iter().map(|it| (Some(&*it.name), &it.value, false));
        let assigned = script.assignments().map(|it| match &it.target {
            Target::Symbol(name) => (Some(name.as_str()), &it.value, it.provided),
            Target::Dot => (None, &it.value, it.provided),
        });
        for (position, (name, value, provided)) in stated.chain(assigned).enumerate() {
            // lld gathers every use while it parses, and GNU ld meets them in order.
            symbols.request(value, if dialect == Dialect::Gnu { position + 1 } else { 0 }, dialect);
            let Some(name) = name else { continue };
            if provided {
                symbols.optional.insert(name);
            }
            let definitions =
                symbols.definitions.entry(name).or_insert_with(|| Vec::with_capacity(1));
            if !provided || definitions.is_empty() {
                definitions.push(Definition { name, value, provided, position });
            }
        }
        symbols
    }

    fn request(&mut self, expr: &'a Expr, position: usize, dialect: Dialect) {
        match &expr.kind {
            ExprKind::Symbol(name) => {
                self.requests.entry(name).or_insert(position);
            }
            ExprKind::Defined(name) => {
                self.optional.insert(name);
            }
            // `DEFINED(x) ? x : …` does not make GNU ld look for an `x` that it lacks.
            ExprKind::Conditional { condition, arms }
                if dialect == Dialect::Gnu && matches!(condition.kind, ExprKind::Defined(_)) =>
            {
                self.request(condition, position, dialect);
                self.request(&arms[1], position, dialect);
            }
            _ => expr.operands().for_each(|operand| self.request(operand, position, dialect)),
        }
    }

    pub(super) fn definitions(&self, name: &str) -> &[Definition<'a>] {
        self.definitions.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the script has a value for the symbol to fall back on.
    pub(super) fn is_optional(&self, name: &str) -> bool {
        self.optional.contains(name)
    }

    pub(super) fn last_before(&self, name: &str, position: usize) -> Option<Definition<'a>> {
        let definitions = self.definitions(name);
        definitions[..definitions.partition_point(|it| it.position < position)].last().copied()
    }

    /// A PROVIDE defines its symbol only if something has asked for it. This knows what the
    /// scripts ask for, and not what object files do.
    pub(super) fn takes_effect(&self, definition: Definition) -> bool {
        !definition.provided
            || self.requests.get(definition.name).is_some_and(|&at| at <= definition.position)
    }
}
