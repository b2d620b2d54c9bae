//! Where a jump through a register leads: the tables of `switch`, returns and tail calls.

use std::ops::Range;

use size_check_base::{AddressRange, FastMap, Size};
use size_check_elf::{CaseTable, Control, Steps};

use super::super::code::Code;
use super::super::values::{Term, Terms, Value};
use super::Budget;

/// Each entry leads to `base` plus `factor` times itself.
pub(super) struct Table {
    address: u64,
    entry_bytes: u8,
    is_signed: bool,
    factor: u64,
    base: u64,
    highest: Option<Highest>,
}

/// The highest index of a table.
#[derive(Clone, Copy)]
enum Highest {
    Compared(u64),
    /// The table may be shorter, if the last cases cannot happen.
    Masked(u64),
}

impl Highest {
    fn index(highest: Option<Self>) -> u64 {
        highest.map_or(u64::MAX, |(Self::Compared(index) | Self::Masked(index))| index)
    }
}

pub(super) enum Destination {
    Return,
    Places(Vec<u64>),
    /// A tail call through a pointer.
    Unknown,
    /// Somewhere in the function, by a sum that is not understood.
    Unreadable,
}

/// A jump, and what is known of its function.
pub(super) struct Jump<'j, 'a> {
    pub code: &'j Code<'a>,
    pub terms: &'j Terms,
    pub function: &'j Range<u64>,
    pub switches_stack: bool,
    /// The highest that each value is compared with.
    pub limits: &'j FastMap<Value, u64>,
}

impl Table {
    pub fn after_call(form: CaseTable, next: u64) -> Self {
        let CaseTable { entry_bytes, is_signed, factor } = form;
        let address = next.next_multiple_of(entry_bytes.into());
        Self {
            address,
            entry_bytes,
            is_signed,
            factor: factor.into(),
            base: address,
            highest: None,
        }
    }

    fn has_sure_end(&self) -> bool {
        matches!(self.highest, Some(Highest::Compared(_)))
    }

    /// Empty if it is no table of places in `function`. None if the budget runs out.
    pub fn targets(
        &self,
        code: &Code,
        function: &Range<u64>,
        budget: &mut Budget,
    ) -> Option<Vec<u64>> {
        // A table among the code ends with its data, and at the latest where the first case starts.
        let is_inline = function.contains(&self.address);
        let marked = code.data_at(self.address).filter(|_| is_inline);
        let (mut end, mut targets) = (marked.map_or(u64::MAX, |data| data.end), Vec::new());
        let mut at = self.address;
        for _ in 0..=Highest::index(self.highest) {
            budget.spend(1)?;
            let entry = code.read(at, self.entry_bytes, self.is_signed);
            let Some((entry, _)) =
                entry.filter(|&(_, is_constant)| at < end && (is_constant || is_inline))
            else {
                break;
            };
            let target = self.base.wrapping_add(entry.wrapping_mul(self.factor));
            let target = code.code_address(code.elf.truncate(target));
            // A case that cannot happen may lead to the function's end, and padding to the table.
            let is_void = target == function.end || (self.address..=at).contains(&target);
            if is_place(code, function, target) && !is_void {
                end = if is_inline && target > at { end.min(target) } else { end };
                targets.push(target);
            } else if !is_void && marked.is_none() {
                // A table of functions may have an entry that looks like a place by chance.
                return Some(if self.highest.is_some() && self.base == 0 {
                    Vec::new()
                } else {
                    targets
                });
            }
            at = at.saturating_add(self.entry_bytes.into());
        }
        Some(targets)
    }
}

fn is_place(code: &Code, function: &Range<u64>, address: u64) -> bool {
    let is_own = function.contains(&address) && address != function.start;
    (is_own || code.holding(address).is_some_and(|it| it.is_fragment))
        && code.run_at(address).is_some()
}

impl Jump<'_, '_> {
    /// `looks_like_return` if compilers use the instruction for nothing else.
    pub fn destination(
        &self,
        target: Value,
        looks_like_return: bool,
        budget: &mut Budget,
    ) -> Option<Destination> {
        let code = self.code;
        if let Some(pointer) = target.as_constant() {
            // A handler returns to a special address, and veneers pop their target.
            let address = code.code_address(pointer);
            let is_special = code.elf.truncate(!pointer) <= 0xff;
            let is_return =
                (looks_like_return || is_special) && code.starting_at(address).is_none();
            return Some(if is_return {
                Destination::Return
            } else {
                Destination::Places(vec![address])
            });
        }
        if target == Value::RETURN_ADDRESS {
            return Some(Destination::Return);
        }
        let origins = self.terms.origins(target, |_| false).unwrap_or_default();
        // After a switch of stacks, what is popped is the other thread's return address.
        let is_popped = match *self.terms.get(target.term) {
            Term::Parameter(index) => index >= code.convention.arguments.len(),
            Term::Load { address, .. } => address.in_frame().is_some(),
            _ => false,
        };
        if looks_like_return
            || (is_popped && self.switches_stack)
            || origins.iter().any(|it| it.value.term == Value::RETURN_ADDRESS.term)
        {
            return Some(Destination::Return);
        }
        let mut places = Vec::new();
        let candidates = match self.terms.get(target.term) {
            Term::Merge(_) => origins.iter().map(|it| it.value).collect(),
            _ => vec![target],
        };
        for value in candidates {
            let found = match (value.as_constant(), self.table(value)) {
                (Some(pointer), _) => vec![code.code_address(pointer)],
                (_, Some(table)) => {
                    let mut targets = table.targets(code, self.function, budget)?;
                    if !table.has_sure_end() && !code.elf.architecture.always_has_marks {
                        self.keep_instructions(&mut targets, budget)?;
                    }
                    targets
                }
                _ => match self.split(value) {
                    (first, Some(index)) if self.function.contains(&code.code_address(first)) => {
                        match self.row_of_jumps(code.code_address(first), index) {
                            jumps if jumps.is_empty() => return Some(Destination::Unreadable),
                            jumps => jumps,
                        }
                    }
                    _ => Vec::new(),
                },
            };
            if found.is_empty() || !found.iter().all(|&it| is_place(code, self.function, it)) {
                return Some(Destination::Unknown);
            }
            places.extend(found);
        }
        Some(if places.is_empty() { Destination::Unknown } else { Destination::Places(places) })
    }

    /// Empty unless `target` comes from a table of places whose index is compared with its end.
    pub fn checked_cases(&self, target: Value, budget: &mut Budget) -> Option<Vec<u64>> {
        match self.table(target).filter(Table::has_sure_end) {
            Some(table) => table.targets(self.code, self.function, budget),
            None => Some(Vec::new()),
        }
    }

    /// With no limit, the reading runs on into the next table. Its entries count from another base,
    /// so they mostly lead into the middle of an instruction.
    fn keep_instructions(&self, targets: &mut Vec<u64>, budget: &mut Budget) -> Option<()> {
        let Some(run) = self.code.runs_in(self.function.clone()).next() else { return Some(()) };
        let instructions = self.code.processor.decode(AddressRange::new(run.0, Size::ZERO), run);
        budget.spend(instructions.len())?;
        let is_start = |target: &&u64| {
            !self.function.contains(target)
                || instructions.binary_search_by_key(*target, |it| it.range.start.value()).is_ok()
        };
        targets.truncate(targets.iter().take_while(is_start).count());
        Some(())
    }

    /// The constant part of a value, and the rest.
    fn split(&self, value: Value) -> (u64, Option<Value>) {
        let (constant, rest) = match *self.terms.get(value.term) {
            Term::Number | Term::Address => (0, None),
            Term::Sum(left, right) if left.as_constant().is_some() => (left.offset, Some(right)),
            _ => (0, Some(Value::of(value.term))),
        };
        (self.code.elf.truncate(constant.wrapping_add(value.offset) as u64), rest)
    }

    fn unscaled(&self, value: Value) -> (Value, u64) {
        match *self.terms.get(value.term) {
            Term::Scaled { of, factor } => (of, factor),
            _ => (value, 1),
        }
    }

    fn table(&self, target: Value) -> Option<Table> {
        let (base, entry) = self.split(target);
        let (entry, factor) = self.unscaled(entry?);
        let Term::Load { address, bytes, is_signed } = *self.terms.get(entry.term) else {
            return None;
        };
        let (address, index) = self.split(address);
        let highest =
            index.map_or(Some(Highest::Compared(0)), |index| self.highest(self.unscaled(index).0));
        Some(Table { address, entry_bytes: bytes, is_signed, factor, base, highest })
    }

    fn highest(&self, index: Value) -> Option<Highest> {
        let compared = |value| self.limits.get(&value).copied().map(Highest::Compared);
        compared(index).or_else(|| match *self.terms.get(index.term) {
            Term::Masked { of, mask } if index.offset == 0 => {
                compared(of).or((mask < 0xff).then_some(Highest::Masked(mask)))
            }
            _ => None,
        })
    }

    /// LLVM's table for a far `switch` is a row of jumps.
    fn row_of_jumps(&self, first: u64, index: Value) -> Vec<u64> {
        let (mut jumps, mut steps, mut at) = (Vec::new(), Steps::default(), first);
        let (index, stride) = self.unscaled(index);
        let highest = Highest::index(self.highest(index));
        while let Some(run) = self.code.run_at(at).filter(|_| jumps.len() as u64 <= highest) {
            steps.clear();
            self.code.processor.add_steps(run, &mut steps);
            let step = &steps.steps[0];
            if !matches!(step.control, Control::Jump(_)) || step.next.wrapping_sub(at) != stride {
                break;
            }
            jumps.push(std::mem::replace(&mut at, step.next));
        }
        jumps
    }
}
