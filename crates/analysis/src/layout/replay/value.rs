//! Evaluates a script's expressions: each one's number, its drift, and the regions that it uses.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use size_check_base::Address;
use size_check_elf::{Elf, Linker, Section, SymbolPlace};
use size_check_linker::{
    Assignment, BinaryOp, Context, Dialect, Expr, ExprKind, Script, SectionProperty, Target,
    UnaryOp,
};

use crate::layout::RegionId;

/// The regions that one value remembers. Each symbol that is made from it gets a copy of the list.
const MOST_REGIONS: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Value {
    pub number: Option<u64>,
    pub drift: i64,
    /// The regions whose ORIGIN or LENGTH went into it.
    pub regions: Vec<RegionId>,
    /// Whether it follows from MEMORY and the script's own numbers alone.
    pub is_constant: bool,
}

impl Value {
    pub fn position(address: Option<Address>, drift: i64) -> Self {
        Self { number: address.map(Address::value), drift, ..Self::default() }
    }

    pub fn stays_put(&self) -> bool {
        self.drift <= 0
    }

    fn joined(mut self, other: Self, drift: i64) -> Self {
        self.regions.extend(other.regions);
        self.regions.sort_unstable();
        self.regions.dedup();
        self.regions.truncate(MOST_REGIONS);
        self.regions.shrink_to_fit();
        Self { drift, is_constant: self.is_constant && other.is_constant, ..self }
    }
}

pub(super) fn is_dot(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Absolute, inner) => is_dot(inner),
        kind => matches!(kind, ExprKind::Dot),
    }
}

pub(super) struct Scope<'a> {
    pub elf: &'a Elf<'a>,
    pub script: &'a Script,
    pub dot: Value,
    elf_sections: HashMap<&'a str, Vec<&'a Section<'a>>>,
    /// The assignment that gives each of the script's symbols its value in the ELF.
    deciding: HashMap<&'a str, &'a Assignment>,
    symbols: HashMap<&'a str, Value>,
    defined: HashSet<&'a str>,
    /// The drift of each section's start and end.
    section_drift: HashMap<&'a str, [i64; 2]>,
    looked_ahead: Cell<bool>,
}

impl<'a> Scope<'a> {
    pub fn new(elf: &'a Elf<'a>, script: &'a Script) -> Self {
        let mut elf_sections: HashMap<_, Vec<_>> = HashMap::new();
        for section in &elf.sections {
            elf_sections.entry(&*section.name).or_default().push(section);
        }
        let mut deciding = HashMap::new();
        for assignment in script.assignments() {
            if let Target::Symbol(name) = &assignment.target {
                let known = deciding.entry(name.as_str()).or_insert(assignment);
                if !assignment.provided {
                    *known = assignment;
                }
            }
        }
        Self {
            elf,
            script,
            dot: Value::default(),
            elf_sections,
            deciding,
            symbols: HashMap::new(),
            defined: HashSet::new(),
            section_drift: HashMap::new(),
            looked_ahead: Cell::new(false),
        }
    }

    /// Whether an expression used a symbol or a section that the script comes to later.
    pub fn looked_ahead(&self) -> bool {
        self.looked_ahead.get()
    }

    /// Starts a second pass, which keeps the symbols and sections of the first.
    pub fn restart(&mut self) {
        self.dot = Value::default();
        self.defined.clear();
    }

    pub fn sections_named(&self, name: &str) -> &[&'a Section<'a>] {
        self.elf_sections.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether a PROVIDE of `name` yields to another assignment.
    pub fn is_overridden(&self, name: &str) -> bool {
        self.defined.contains(name) || self.deciding.get(name).is_some_and(|other| !other.provided)
    }

    /// The ELF's value of `name`, unless a later assignment replaced the one from `assignment`.
    pub fn final_value(&self, name: &str, assignment: &Assignment) -> Option<Address> {
        self.deciding.get(name).filter(|&&deciding| std::ptr::eq(deciding, assignment))?;
        Some(self.elf.label(name)?.address)
    }

    pub fn define(&mut self, name: &'a str, value: Value) {
        self.symbols.insert(name, value);
        self.defined.insert(name);
    }

    pub fn record_section(&mut self, name: &'a str, start_drift: i64, end_drift: i64) {
        self.section_drift.insert(name, [start_drift, end_drift]);
    }

    pub fn evaluate(&self, expr: &Expr) -> Value {
        Value { number: expr.evaluate(self), ..self.ties(expr) }
    }

    /// An expression's drift, regions and constancy. Its number is left out.
    fn ties(&self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Number(_) => Value { is_constant: true, ..Value::default() },
            ExprKind::Dot => Value::position(None, self.dot.drift),
            ExprKind::Symbol(name) => {
                self.symbols.get(name.as_str()).cloned().unwrap_or_else(|| {
                    if self.deciding.contains_key(name.as_str()) {
                        self.looked_ahead.set(true);
                    }
                    let place = self.elf.label(name).map(|label| label.place);
                    Value::position(None, i64::from(place != Some(SymbolPlace::Absolute)))
                })
            }
            ExprKind::Origin(name) | ExprKind::Length(name) => Value {
                regions: self.script.region_index(name).map(RegionId).into_iter().collect(),
                is_constant: true,
                ..Value::default()
            },
            ExprKind::Section(property, name) => {
                let [start, end] =
                    self.section_drift.get(name.as_str()).copied().unwrap_or_else(|| {
                        self.looked_ahead.set(true);
                        [1, 1]
                    });
                let drift = match property {
                    SectionProperty::Address => start,
                    SectionProperty::LoadAddress => start.max(1),
                    SectionProperty::Size => (end - start).clamp(0, 1),
                    SectionProperty::Alignment => 0,
                };
                Value::position(None, drift)
            }
            ExprKind::Defined(_) | ExprKind::LinkerConstant(_) => Value::default(),
            ExprKind::Opaque => Value::position(None, self.dot.drift.max(1)),
            ExprKind::Unary(operator, operand) => {
                let value = self.ties(operand);
                let flips = matches!(operator, UnaryOp::Negate | UnaryOp::Complement);
                Value {
                    drift: if flips { value.drift.saturating_neg() } else { value.drift },
                    ..value
                }
            }
            ExprKind::Binary(operator, left_expr, right_expr) => {
                let (left, right) = (self.ties(left_expr), self.ties(right_expr));
                let drift = match operator {
                    BinaryOp::Add => left.drift.saturating_add(right.drift),
                    BinaryOp::Subtract => left.drift.saturating_sub(right.drift),
                    BinaryOp::Min | BinaryOp::Max => match expr.evaluate(self) {
                        None => left.drift.max(right.drift),
                        winner if winner == left_expr.evaluate(self) => left.drift,
                        _ => right.drift,
                    },
                    // Rounding and masking keep a value's drift.
                    _ if left.drift == 0 => right.drift,
                    _ => left.drift,
                };
                left.joined(right, drift)
            }
            ExprKind::Conditional { condition, arms } => {
                let [then, otherwise] = &**arms;
                let value = match condition.evaluate(self) {
                    Some(0) => self.ties(otherwise),
                    Some(_) => self.ties(then),
                    // In `x = DEFINED(x) ? x : default`, take `x` to drift as the default does.
                    None => Value { is_constant: false, ..self.ties(otherwise) },
                };
                let drift = value.drift;
                value.joined(self.ties(condition), drift)
            }
        }
    }
}

impl Context for Scope<'_> {
    fn dot(&self) -> Option<u64> {
        self.dot.number
    }

    fn symbol(&self, name: &str) -> Option<u64> {
        match self.symbols.get(name) {
            Some(value) => value.number,
            None => Some(self.elf.label(name)?.address.value()),
        }
    }

    fn defined(&self, name: &str) -> Option<bool> {
        if self.defined.contains(name) {
            return Some(true);
        }
        // The ELF has the script's own symbols whether or not they were defined beforehand.
        (!self.deciding.contains_key(name)).then(|| self.elf.label(name).is_some())
    }

    fn region(&self, name: &str) -> Option<(u64, u64)> {
        let region = &self.script.regions[self.script.region_index(name)?];
        Some((region.origin, region.length))
    }

    fn section(&self, property: SectionProperty, name: &str) -> Option<u64> {
        let Some(section) = self.sections_named(name).first() else {
            // Linkers drop empty sections.
            return (property == SectionProperty::Size).then_some(0);
        };
        match property {
            SectionProperty::Address => Some(section.run.start.value()),
            SectionProperty::LoadAddress => Some(section.load?.start.value()),
            SectionProperty::Size => Some(section.size().0),
            SectionProperty::Alignment => Some(section.alignment.0),
        }
    }

    fn dialect(&self) -> Dialect {
        match self.elf.linker {
            Linker::Lld => Dialect::Lld,
            Linker::Gnu => Dialect::Gnu,
        }
    }
}
