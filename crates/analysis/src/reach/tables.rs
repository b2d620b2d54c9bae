//! The statements of a script that collect a table between two symbols.
//!
//! Code reaches such a table through its bounds, which belong to no input section. So nothing
//! refers to the entries, and `--gc-sections` deletes them unless the statement has KEEP.

use std::collections::HashMap;

use size_check_linker::{
    Assignment, BinaryOp, Expr, ExprKind, InputSections, Item, OutputSection, Script,
    SectionProperty, SectionType, Statement, Target, UnaryOp,
};

use super::image::{selects, stem};
use crate::inputs::Origin;
use crate::names::sections::{names_memory, takes_ordinary_inputs};

/// How many items away from a statement its bounds may stand. Keeps the search linear.
const REACH: usize = 32;

/// Every input statement of a script, in order.
pub(crate) struct Placements<'s>(pub Vec<Placement<'s>>);

pub(crate) struct Placement<'s> {
    pub rule: &'s OutputSection,
    pub input: &'s InputSections,
    /// None unless it collects a table.
    pub bounds: Option<TableBounds<'s>>,
}

#[derive(Clone, Copy)]
pub(crate) struct TableBounds<'s> {
    pub start: &'s str,
    /// None where a word of the script ends the table, or a symbol gives its size.
    pub end: Option<&'s str>,
}

impl<'s> Placements<'s> {
    pub fn of(script: &'s Script) -> Self {
        let mut properties = HashMap::new();
        for assignment in script.assignments() {
            if let Target::Symbol(name) = &assignment.target
                && let Some((section, is_size)) = property(&assignment.value)
            {
                properties.entry((section, is_size)).or_insert(&**name);
            }
        }
        let outside = |statement: &'s Statement| match statement {
            Statement::Assignment(assignment) => Some(&**assignment),
            Statement::Section(_) => None,
        };
        let mut all = Vec::new();
        for (position, statement) in script.statements.iter().enumerate() {
            let Statement::Section(rule) = statement else { continue };
            let ahead = script.statements[..position].iter().rev().take(REACH).map_while(outside);
            let behind = script.statements[position + 1..].iter().take(REACH).map_while(outside);
            let surroundings = Surroundings {
                ahead: ahead.filter_map(label).collect(),
                behind: behind.filter_map(label).collect(),
                address: properties.get(&(&*rule.name.text, false)).copied(),
                has_size: properties.contains_key(&(&*rule.name.text, true)),
            };
            for (index, item) in rule.items.iter().enumerate() {
                let Item::Input(input) = item else { continue };
                let bounds = can_hold_table(rule).then(|| surroundings.bounds(rule, index));
                all.push(Placement { rule, input, bounds: bounds.flatten() });
            }
        }
        Self(all)
    }

    /// The statement that places a section, which is the first to match it.
    pub fn find(&self, section: &str, file: Origin) -> Option<&Placement<'s>> {
        self.0.iter().find(|placement| placement.matches(section, file))
    }
}

impl Placement<'_> {
    pub fn takes_ordinary_inputs(&self) -> bool {
        self.input.patterns.iter().any(|pattern| takes_ordinary_inputs(&pattern.text))
    }

    pub fn matches(&self, section: &str, file: Origin) -> bool {
        selects(self.input, section, file)
    }
}

/// Not so for a section such as `.ccmram`, which has bounds only so that startup can copy or clear
/// it.
fn can_hold_table(rule: &OutputSection) -> bool {
    let is_copied = rule.load_region.is_some() || rule.load_address.is_some();
    rule.name.text != "/DISCARD/"
        && !matches!(rule.kind, Some((SectionType::NoLoad | SectionType::NotAllocated, _)))
        && !(is_copied && names_memory(&rule.name.text))
}

/// The symbols outside an output section's braces that may bound it, nearest first.
struct Surroundings<'s> {
    ahead: Vec<&'s str>,
    behind: Vec<&'s str>,
    /// The symbol that is set to its ADDR.
    address: Option<&'s str>,
    has_size: bool,
}

impl<'s> Surroundings<'s> {
    fn bounds(&self, rule: &'s OutputSection, index: usize) -> Option<TableBounds<'s>> {
        if is_ordinary(&rule.items[index]) {
            return None;
        }
        let is_inside = |item: &&Item| !is_ordinary(item);
        let ahead: Vec<_> =
            rule.items[..index].iter().rev().take(REACH).take_while(is_inside).collect();
        let behind: Vec<_> =
            rule.items[index + 1..].iter().take(REACH).take_while(is_inside).collect();
        let (is_first, is_last) =
            (ahead.len() == index, behind.len() == rule.items.len() - index - 1);
        let labels = |items: &[&'s Item]| {
            let assignments = items.iter().filter_map(|item| match item {
                Item::Assignment(assignment) => label(assignment),
                _ => None,
            });
            assignments.collect::<Vec<_>>()
        };
        let (mut starts, ends) = (labels(&ahead), labels(&behind));
        starts.extend(self.address.filter(|_| is_first));

        let all_starts = starts.iter().chain(self.ahead.iter().filter(|_| is_first));
        let all_ends = ends.iter().chain(self.behind.iter().filter(|_| is_last));
        let stems: Vec<_> = all_ends.map(|&end| (end, stem(end))).collect();
        let mut pairs = all_starts.filter_map(|&start| {
            let closing = stem(start).filter(|it| !it.1).map(|(stem, _)| (stem, true))?;
            let (end, _) = stems.iter().find(|(_, stem)| stem.as_ref() == Some(&closing))?;
            Some(TableBounds { start, end: Some(end) })
        });
        // Two labels whose names make a pair, such as `x_start` and `x_end`, win. Otherwise the
        // nearest labels inside the braces count.
        pairs.next().or_else(|| {
            let start = *starts.first().filter(|start| stem(start).is_none_or(|it| !it.1))?;
            let has_sentinel = behind.iter().any(|item| matches!(item, Item::Data { .. }));
            let end = ends.first().copied();
            (end.is_some() || has_sentinel || (is_last && self.has_size))
                .then_some(TableBounds { start, end })
        })
    }
}

fn is_ordinary(item: &Item) -> bool {
    matches!(item, Item::Input(input) if input.patterns.iter().any(|it| takes_ordinary_inputs(&it.text)))
}

/// The symbol that `assignment` sets to the current address.
fn label(assignment: &Assignment) -> Option<&str> {
    fn is_here(value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Unary(UnaryOp::Absolute, inner)
            | ExprKind::Binary(BinaryOp::Align, inner, _) => is_here(inner),
            other => matches!(other, ExprKind::Dot),
        }
    }
    match &assignment.target {
        Target::Symbol(name) if is_here(&assignment.value) => Some(name),
        _ => None,
    }
}

/// The section whose SIZEOF `value` reads (true), or else whose ADDR it reads (false).
fn property(value: &Expr) -> Option<(&str, bool)> {
    match &value.kind {
        ExprKind::Section(SectionProperty::Address, section) => Some((section, false)),
        ExprKind::Section(SectionProperty::Size, section) => Some((section, true)),
        ExprKind::Binary(_, left, right) => {
            property(left).into_iter().chain(property(right)).find(|it| it.1)
        }
        _ => None,
    }
}
