//! Replays a script over the ELF that it linked, to learn what the ELF cannot tell: which
//! addresses stay put when the firmware grows, and what the script computes from MEMORY.
//!
//! Each value carries a *drift*, which says whether it moves when the firmware grows. It is 0 for a
//! fixed address, and rises with each list of input sections that lies ahead of the value. When `.`
//! moves to a value of lower drift, the gap shrinks as the firmware grows, so the gap counts as
//! free room. Numbers come from the ELF wherever it has them.

mod value;

use std::collections::{HashMap, HashSet};

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Section, SectionId};
use size_check_linker::{Assignment, Item, OutputSection, Script, Span, Statement, Target};

use crate::layout::{RegionId, Role};
use value::{Scope, Value};

#[derive(Default)]
pub(crate) struct Replay<'a> {
    pub sections: HashMap<SectionId, (&'a OutputSection, Trace)>,
    pub computed: Vec<Computed<'a>>,
}

#[derive(Default)]
pub(crate) struct Trace {
    pub run_is_pinned: bool,
    pub load_is_pinned: bool,
    /// The gaps in the section that are room to grow.
    pub skips: Vec<AddressRange>,
}

/// A symbol's value or a section's address that follows from MEMORY alone, and that the ELF has.
pub struct Computed<'a> {
    pub name: &'a str,
    pub is_section: bool,
    pub provided: bool,
    pub span: Span,
    pub regions: Vec<RegionId>,
    pub in_script: Address,
    pub in_elf: Address,
}

pub(crate) fn replay<'a>(elf: &'a Elf<'a>, script: &'a Script) -> Replay<'a> {
    let mut scope = Scope::new(elf, script);
    let mut result = Pass::new(&mut scope).run();
    if scope.looked_ahead() {
        scope.restart();
        result = Pass::new(&mut scope).run();
    }
    result
}

struct Pass<'s, 'a> {
    scope: &'s mut Scope<'a>,
    /// The drift of `.` after the last input sections so far.
    growth: i64,
    /// The regions whose next section starts at an address that stays put.
    pinned_regions: HashSet<Option<usize>>,
    /// How many output section statements of each name have been replayed.
    met: HashMap<&'a str, usize>,
    symbols: HashMap<&'a str, Computed<'a>>,
    result: Replay<'a>,
}

impl<'s, 'a> Pass<'s, 'a> {
    fn new(scope: &'s mut Scope<'a>) -> Self {
        Self {
            scope,
            growth: 0,
            pinned_regions: HashSet::new(),
            met: HashMap::new(),
            symbols: HashMap::new(),
            result: Replay::default(),
        }
    }

    fn run(mut self) -> Replay<'a> {
        for statement in &self.scope.script.statements {
            match statement {
                Statement::Assignment(assignment) => match &assignment.target {
                    Target::Dot => self.scope.dot = self.scope.evaluate(&assignment.value),
                    Target::Symbol(name) => self.assign(name, assignment, false),
                },
                Statement::Section(rule) => self.section(rule),
            }
        }
        self.result.computed.extend(self.symbols.into_values());
        self.result.computed.sort_by_key(|computed| (computed.span.start, computed.name));
        self.result
    }

    fn assign(&mut self, name: &'a str, assignment: &'a Assignment, in_section: bool) {
        if assignment.provided && self.scope.is_overridden(name) {
            return;
        }
        let mut value = self.scope.evaluate(&assignment.value);
        self.symbols.remove(name);
        let in_elf = self.scope.final_value(name, assignment);
        // Inside a section GNU ld takes a plain number as an offset, and lld does not.
        if let Some(in_elf) = in_elf.filter(|_| !in_section)
            && let Some(computed) = self.computed(name, assignment.span, &value, in_elf)
        {
            self.symbols.insert(name, Computed { provided: assignment.provided, ..computed });
        }
        value.number = in_elf.map(Address::value).or(value.number);
        if value::is_dot(&assignment.value) {
            self.scope.dot.number = self.scope.dot.number.or(value.number);
        }
        self.scope.define(name, value);
    }

    fn computed(
        &self,
        name: &'a str,
        span: Span,
        value: &Value,
        in_elf: Address,
    ) -> Option<Computed<'a>> {
        let number = value.number.filter(|_| value.is_constant && !value.regions.is_empty())?;
        Some(Computed {
            name,
            is_section: false,
            provided: false,
            span,
            regions: value.regions.clone(),
            in_script: Address::new(self.scope.elf.truncate(number)),
            in_elf,
        })
    }

    fn section(&mut self, rule: &'a OutputSection) {
        let name = rule.name.text.as_str();
        let met = self.met.entry(name).or_default();
        let candidates = self.scope.sections_named(name);
        // GNU ld joins statements of one name into one section; lld keeps them apart.
        let section = candidates.get(*met).or(candidates.last()).copied();
        let opens_section = *met < candidates.len();
        *met += 1;

        let region =
            rule.region.as_ref().and_then(|name| self.scope.script.region_index(&name.text));
        let address = rule.address.as_ref().map(|address| self.scope.evaluate(address));
        let mut trace = Trace {
            run_is_pinned: match &address {
                Some(address) => address.stays_put(),
                None if rule.region.is_none() => self.scope.dot.stays_put(),
                None => self.pinned_regions.contains(&region),
            },
            load_is_pinned: (rule.load_address.as_ref())
                .is_some_and(|at| self.scope.evaluate(at).stays_put()),
            skips: Vec::new(),
        };
        if let Some(section) = section.filter(|_| opens_section)
            && let Some((expr, value)) = rule.address.as_ref().zip(address.as_ref())
        {
            self.compare_address(name, section, expr.span, value);
        }

        self.growth += 1;
        let start = Value::position(
            section.filter(|_| opens_section).map(|section| section.run.start),
            if trace.run_is_pinned { 0 } else { self.growth },
        );
        self.scope.dot = start.clone();
        self.items(rule, section, &start, &mut trace);

        let end_drift = self.scope.dot.drift;
        self.scope.record_section(name, start.drift, end_drift);
        self.scope.dot = Value::position(section.map(|section| section.run.end), end_drift);
        if end_drift <= 0 {
            self.pinned_regions.insert(region);
        } else {
            self.pinned_regions.remove(&region);
        }
        if let Some(section) = section {
            let skips = std::mem::take(&mut trace.skips);
            self.result.sections.entry(section.id).or_insert((rule, trace)).1.skips.extend(skips);
        }
    }

    fn compare_address(&mut self, name: &'a str, section: &Section, span: Span, stated: &Value) {
        let Some(computed) = self.computed(name, span, stated, section.run.start) else { return };
        // A section's alignment may round its address up.
        let agrees =
            AddressRange::new(computed.in_script, section.alignment).contains(computed.in_elf);
        // GNU ld gives a (COPY) section its address, and lld puts it at 0.
        let has_address = section.allocated || section.run.start != Address::new(0);
        if has_address && !section.size().is_zero() && !agrees {
            self.result.computed.push(Computed { is_section: true, ..computed });
        }
    }

    fn items(
        &mut self,
        rule: &'a OutputSection,
        section: Option<&Section>,
        start: &Value,
        trace: &mut Trace,
    ) {
        // The highest address that `.` is known to have reached.
        let mut reached = section.map(|section| section.run.start);
        for item in &rule.items {
            reached = reached.max(self.scope.dot.number.map(Address::new));
            match item {
                Item::Input(input) => {
                    self.growth += 1;
                    self.scope.dot = Value::position(None, self.growth);
                    // Code and data grow upwards, so a gap below them is no room for them.
                    if Role::collected_by(input).is_some() {
                        trace.skips.clear();
                    }
                }
                Item::Data { size, .. } => {
                    let dot = &mut self.scope.dot.number;
                    *dot = dot.zip(*size).map(|(dot, size)| dot.wrapping_add(size));
                }
                Item::Assignment(assignment) => match (&assignment.target, section.zip(reached)) {
                    (Target::Symbol(name), _) => self.assign(name, assignment, true),
                    (Target::Dot, Some((section, reached))) => {
                        trace.skips.extend(self.move_dot(assignment, section, start, reached));
                    }
                    (Target::Dot, None) => self.scope.dot.number = None,
                },
            }
        }
    }

    /// Moves `.` inside `section`, and returns the bytes skipped if they are room to grow.
    fn move_dot(
        &mut self,
        assignment: &Assignment,
        section: &Section,
        start: &Value,
        reached: Address,
    ) -> Option<AddressRange> {
        let elf = self.scope.elf;
        let inside = |value: &Value| {
            let address = Address::new(elf.truncate(value.number?));
            (section.run.start..=section.run.end).contains(&address).then_some(address)
        };
        let mut target = self.scope.evaluate(&assignment.value);
        if let Some(offset) =
            target.number.filter(|_| target.drift == 0 && inside(&target).is_none())
        {
            // GNU ld reads `. = 0x400` inside a section as an offset from its start.
            let address = section.run.start + Size(offset);
            self.scope.dot =
                Value::position((address <= section.run.end).then_some(address), start.drift);
            return None;
        }
        let is_room = target.drift < self.scope.dot.drift
            && (target.drift == 0 || !target.regions.is_empty());
        let mut skipped = None;
        if is_room {
            let from = self.scope.dot.number.map(Address::new).or_else(|| {
                let end = inside(&target).unwrap_or(section.run.end);
                end_of_contents(elf, section, AddressRange { start: reached, end })
            });
            self.scope.dot.number = from.map(Address::value);
            target = self.scope.evaluate(&assignment.value);
            skipped = from.zip(inside(&target)).map(|(start, end)| AddressRange { start, end });
        }
        self.scope.dot = Value::position(inside(&target), target.drift.max(0));
        skipped
    }
}

/// Where the input sections in `range` end and the filler begins, when no symbol marks the spot.
fn end_of_contents(elf: &Elf, section: &Section, range: AddressRange) -> Option<Address> {
    const FILL_PATTERN: usize = 4;
    if section.is_nobits() && elf.is_stripped() {
        return None;
    }
    let bytes = section.contents_at(range);
    let repeats = bytes.iter().rev().zip(bytes.iter().rev().skip(FILL_PATTERN));
    let filler = match repeats.take_while(|(later, earlier)| later == earlier).count() {
        0 => 0,
        repeated => repeated + FILL_PATTERN,
    };
    let symbol_ends =
        elf.symbols_within(section, range).map(|symbol| symbol.range().end.min(range.end));
    symbol_ends.chain([range.start + Size((bytes.len() - filler) as u64)]).max()
}
