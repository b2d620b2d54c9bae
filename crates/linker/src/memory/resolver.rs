//! Evaluates regions' bounds, and on demand the symbols that they read.

use std::collections::{HashMap, HashSet};

use super::failure::{Cause, Failure};
use super::symbols::{Definition, Symbols};
use super::{Declarations, RegionDeclaration};
use crate::evaluate::{Environment, compute};
use crate::{Dialect, Expr, ExprKind, Link, Script, limits};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Bound {
    Origin,
    Length,
}

/// An expression to evaluate: a region's origin or length, or a symbol's definition.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Region(usize, Bound),
    /// By [`Definition::position`].
    Definition(usize),
}

#[derive(Clone, Copy)]
struct Value {
    number: u64,
    /// A `--defsym` that we were not told of could have changed it: it comes from a PROVIDE, or
    /// from a DEFINED that the script does not settle.
    overridable: bool,
}

type Outcome<'a, T> = Result<T, Box<Failure<'a>>>;

pub(super) struct Resolver<'a> {
    script: &'a Script,
    declared: &'a Declarations,
    regions: &'a [&'a RegionDeclaration],
    link: &'a Link<'a>,
    /// Built on first use, since most regions read no symbol.
    symbols: Option<Symbols<'a>>,
    elf_symbols: HashMap<&'a str, Option<u64>>,
    /// `None` while a place is being evaluated.
    values: HashMap<Place, Option<Value>>,
    final_values: HashMap<&'a str, u64>,
    symbols_read: Vec<(&'a str, u64)>,
    current: Frame<'a>,
    depth: usize,
    steps: usize,
    /// The limit that was exceeded, if any. After that, not even the ELF supplies a value.
    exhausted: Option<Cause<'a>>,
}

/// The expression that is being evaluated.
#[derive(Clone, Copy)]
struct Frame<'a> {
    place: Place,
    assigns: Option<&'a str>,
    overridable: bool,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        script: &'a Script,
        declared: &'a Declarations,
        regions: &'a [&'a RegionDeclaration],
        link: &'a Link<'a>,
    ) -> Self {
        let place = Place::Region(0, Bound::Origin);
        Self {
            script,
            declared,
            regions,
            link,
            symbols: None,
            elf_symbols: HashMap::new(),
            values: HashMap::new(),
            final_values: HashMap::new(),
            symbols_read: Vec::new(),
            current: Frame { place, assigns: None, overridable: false },
            depth: 0,
            steps: 0,
            exhausted: None,
        }
    }

    pub(super) fn bound(&mut self, index: usize, bound: Bound) -> Outcome<'a, u64> {
        let region = self.regions[index];
        let expr = if bound == Bound::Origin { &region.origin } else { &region.length };
        let frame = Frame { place: Place::Region(index, bound), assigns: None, overridable: false };
        self.evaluate_once(frame, expr).map(|value| value.number)
    }

    pub(super) fn into_symbols_read(self) -> Vec<(String, u64)> {
        let mut seen = HashSet::new();
        let first_reads = self.symbols_read.into_iter().filter(|&(name, _)| seen.insert(name));
        first_reads.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn evaluate_once(&mut self, frame: Frame<'a>, expr: &'a Expr) -> Outcome<'a, Value> {
        match self.values.get(&frame.place) {
            Some(Some(value)) => return Ok(*value),
            Some(None) => {
                return Err(Box::new(Failure {
                    cause: Cause::Cycle,
                    at: expr,
                    place: frame.place,
                }));
            }
            None => self.values.insert(frame.place, None),
        };
        let outer = std::mem::replace(&mut self.current, frame);
        // A symbol takes about as much stack as three operators.
        self.depth += 2;
        let number = self.operand(expr);
        self.depth -= 2;
        let overridable = std::mem::replace(&mut self.current, outer).overridable;
        let value = number.map(|number| Value { number, overridable });
        match value {
            Ok(value) => self.values.insert(frame.place, Some(value)),
            Err(_) => self.values.remove(&frame.place),
        };
        value
    }

    fn region(&mut self, term: &'a Expr, name: &'a str, bound: Bound) -> Outcome<'a, u64> {
        let Some(index) = self.script.region_index(name) else {
            return Err(self.fail(term, Cause::UnknownRegion(name)));
        };
        match self.current.place {
            Place::Region(reader, its_bound) if (reader, its_bound) < (index, bound) => {
                Err(self.fail(term, Cause::LaterRegion(name)))
            }
            Place::Definition(_) if self.link.dialect == Dialect::Gnu => {
                Err(self.fail(term, Cause::RegionThroughSymbol))
            }
            _ => self.bound(index, bound),
        }
    }

    fn symbol(&mut self, term: &'a Expr, name: &'a str) -> Outcome<'a, u64> {
        let Some(&last) = self.symbols().definitions(name).last() else {
            let linked = self.elf_symbol(name);
            self.symbols_read.extend(linked.map(|number| (name, number)));
            return linked.ok_or_else(|| self.fail(term, Cause::Undefined(name)));
        };
        let Place::Definition(position) = self.current.place else {
            return self.read_final(last);
        };
        let Some(visible) = self.symbols().last_before(name, position) else {
            return self.later_value(term, last);
        };
        if visible.position == last.position && !self.is_replaced_afterwards(last) {
            return match self.is_in_effect(last) {
                true => self.read_final(last),
                false => Err(self.fail(term, Cause::IdleProvide(name))),
            };
        }
        let value = self.script_value(visible)?;
        self.current.overridable |= value.overridable && self.current.assigns == Some(name);
        Ok(value.number)
    }

    /// Whether a `--defsym` after `-T` replaced this assignment after the script had read it.
    fn is_replaced_afterwards(&mut self, last: Definition<'a>) -> bool {
        !self.is_defsym(last.position)
            && self.stated(last.name).is_some()
            && self.script_value(last).is_ok_and(|own| {
                !own.overridable && self.final_value(last).is_ok_and(|end| end != own.number)
            })
    }

    /// For an assignment that reads a symbol which the script only assigns further down.
    fn later_value(&mut self, term: &'a Expr, last: Definition<'a>) -> Outcome<'a, u64> {
        if self.current.assigns == Some(last.name) {
            // `x = x + 1` builds on a `--defsym`, and only the result is in the ELF.
            return Err(self.fail(term, Cause::Undefined(last.name)));
        }
        // A defsym may have stood after the script on the command line.
        let in_defsym = matches!(self.current.place, Place::Definition(at) if self.is_defsym(at));
        if self.link.dialect == Dialect::Lld || in_defsym || self.was_overridden(last) {
            return self.read_final(last);
        }
        Err(self.fail(term, Cause::AssignedLater(last.name)))
    }

    fn read_final(&mut self, last: Definition<'a>) -> Outcome<'a, u64> {
        let number = self.final_value(last)?;
        self.symbols_read.push((last.name, number));
        Ok(number)
    }

    /// The value that a symbol ends the link with, which is the one that the ELF records.
    fn final_value(&mut self, last: Definition<'a>) -> Outcome<'a, u64> {
        if let Some(&number) = self.final_values.get(last.name) {
            return Ok(number);
        }
        let own = self.script_value(last);
        let number = self.reconcile_with_elf(last, own)?;
        self.final_values.insert(last.name, number);
        Ok(number)
    }

    fn reconcile_with_elf(
        &mut self,
        last: Definition<'a>,
        own: Outcome<'a, Value>,
    ) -> Outcome<'a, u64> {
        let own = match own {
            Ok(own) => own,
            Err(failure) if self.elf_settles(&failure, last) => {
                return self.elf_symbol(last.name).ok_or(failure);
            }
            Err(failure) => return Err(failure),
        };
        let stated = self.stated(last.name);
        if !own.overridable && stated.is_none() {
            return Ok(own.number);
        }
        let Some(linked) = self.elf_symbol(last.name) else { return Ok(own.number) };
        if is_recorded_as(own.number, linked) {
            return Ok(own.number);
        }
        // A defsym after `-T` replaces even a plain assignment. Only the ELF shows the order.
        if let Some(stated) = stated
            && let Ok(stated) = self.script_value(stated)
            && is_recorded_as(stated.number, linked)
        {
            return Ok(stated.number);
        }
        let is_default = own.overridable
            || (self.is_defsym(last.position) && self.symbols().is_optional(last.name));
        Ok(if is_default { linked } else { own.number })
    }

    /// Whether the linker knew what we lack, so that the ELF has the value that it used.
    fn elf_settles(&self, failure: &Failure, last: Definition) -> bool {
        match failure.cause {
            Cause::TargetConstant => true,
            Cause::Undefined(name) if name == last.name => true,
            Cause::Layout | Cause::Undefined(_) if self.link.dialect == Dialect::Lld => true,
            Cause::Undefined(_) => last.provided || asks_if_defined(last.value),
            _ => false,
        }
    }

    fn script_value(&mut self, definition: Definition<'a>) -> Outcome<'a, Value> {
        let frame = Frame {
            place: Place::Definition(definition.position),
            assigns: Some(definition.name),
            overridable: definition.provided,
        };
        self.evaluate_once(frame, definition.value)
    }

    fn defined(&mut self, name: &'a str) -> bool {
        let position = match self.current.place {
            Place::Definition(position) => position,
            Place::Region(..) if self.link.dialect == Dialect::Gnu => usize::MAX,
            Place::Region(index, _) => {
                self.declared.defsyms.len() + self.regions[index].assignments_before
            }
        };
        let earlier = self.symbols().last_before(name, position);
        if earlier.is_some_and(|it| !it.provided && !self.is_defsym(it.position)) {
            return true;
        }
        self.current.overridable = true;
        match (earlier, self.symbols().definitions(name).last().copied()) {
            (Some(earlier), _) => self.is_in_effect(earlier),
            // The ELF holds the result of `x = DEFINED(x) ? …` whichever arm was taken.
            (None, Some(_)) if self.current.assigns == Some(name) => false,
            (None, Some(last)) => self.was_overridden(last),
            (None, None) => self.elf_symbol(name).is_some(),
        }
    }

    fn is_in_effect(&mut self, definition: Definition<'a>) -> bool {
        self.symbols().takes_effect(definition) || self.elf_symbol(definition.name).is_some()
    }

    /// Whether the ELF shows that a `--defsym` replaced the script's default.
    fn was_overridden(&mut self, last: Definition<'a>) -> bool {
        let Some(linked) = self.elf_symbol(last.name) else { return false };
        self.script_value(last)
            .is_ok_and(|own| own.overridable && !is_recorded_as(own.number, linked))
    }

    fn stated(&mut self, name: &str) -> Option<Definition<'a>> {
        let defsyms = self.declared.defsyms.len();
        self.symbols().last_before(name, defsyms)
    }

    fn is_defsym(&self, position: usize) -> bool {
        position < self.declared.defsyms.len()
    }

    fn symbols(&mut self) -> &Symbols<'a> {
        let (script, declared, dialect) = (self.script, self.declared, self.link.dialect);
        self.symbols.get_or_insert_with(|| Symbols::new(script, declared, dialect))
    }

    fn elf_symbol(&mut self, name: &'a str) -> Option<u64> {
        *self.elf_symbols.entry(name).or_insert_with(|| (self.link.elf_symbol)(name))
    }

    fn fail(&self, at: &'a Expr, cause: Cause<'a>) -> Box<Failure<'a>> {
        Box::new(Failure { cause, at, place: self.current.place })
    }
}

impl<'a> Environment<'a> for Resolver<'a> {
    type Failure = Box<Failure<'a>>;

    fn dialect(&self) -> Dialect {
        self.link.dialect
    }

    fn look_up(&mut self, term: &'a Expr) -> Outcome<'a, u64> {
        match &term.kind {
            ExprKind::Symbol(name) => self.symbol(term, name),
            ExprKind::Defined(name) => Ok(self.defined(name).into()),
            ExprKind::Origin(name) => self.region(term, name, Bound::Origin),
            ExprKind::Length(name) => self.region(term, name, Bound::Length),
            ExprKind::LinkerConstant(name) if name != "SIZEOF_HEADERS" => {
                Err(self.fail(term, Cause::TargetConstant))
            }
            _ => Err(self.fail(term, Cause::Layout)),
        }
    }

    fn operand(&mut self, operand: &'a Expr) -> Outcome<'a, u64> {
        self.steps += 1;
        if self.depth >= limits::EVALUATION_DEPTH {
            self.exhausted.get_or_insert(Cause::TooDeep);
        } else if self.steps > limits::EVALUATION_STEPS {
            self.exhausted.get_or_insert(Cause::TooManySteps);
        }
        if let Some(cause) = self.exhausted {
            return Err(self.fail(operand, cause));
        }
        self.depth += 1;
        let value = compute(operand, self);
        self.depth -= 1;
        match self.exhausted {
            Some(cause) if value.is_ok() => Err(self.fail(operand, cause)),
            _ => value,
        }
    }

    fn division_by_zero(&self, division: &'a Expr) -> Self::Failure {
        self.fail(division, Cause::DivisionByZero)
    }
}

/// A 32-bit ELF keeps only the low half of a symbol, such as a negative offset.
fn is_recorded_as(value: u64, in_elf: u64) -> bool {
    value == in_elf || value & u64::from(u32::MAX) == in_elf
}

fn asks_if_defined(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Conditional { condition, .. }
        if matches!(condition.kind, ExprKind::Defined(_)))
}
