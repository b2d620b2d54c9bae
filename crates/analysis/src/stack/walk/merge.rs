//! What holds where several paths meet.

use size_check_elf::{Register, Registers};

use super::super::values::{TermId, Terms, Value};
use super::state::{Slot, State};

/// The terms of the values that differ between the paths into one block. Once made, they stay.
#[derive(Default)]
pub(super) struct Merges {
    /// Only those in `with_term` count.
    registers: [TermId; Register::COUNT],
    with_term: Registers,
    /// Highest first.
    slots: Vec<(i64, TermId)>,
}

/// One meeting of paths.
pub(super) struct Merger<'m> {
    pub merges: &'m mut Merges,
    pub terms: &'m mut Terms,
    /// The most paths that ever meet here.
    pub paths: usize,
    pub others: &'m [&'m State],
}

impl Merges {
    pub fn clear(&mut self) {
        self.with_term = 0;
        self.slots.clear();
    }
}

impl Merger<'_> {
    /// Keeps what holds for `state` and all the others. The stack pointer stays as it is.
    pub fn merge_into(mut self, state: &mut State, stack_pointer: Register) {
        state.exposed = self.others.iter().fold(state.exposed, |lowest, it| lowest.min(it.exposed));
        self.merge_registers(state, stack_pointer);
        self.merge_slots(state);
    }

    fn merge_registers(&mut self, state: &mut State, stack_pointer: Register) {
        const COUNT: usize = Register::TEMPORARIES[0].0 as usize;
        state.registers[COUNT..].fill(Value::LOST);
        let mut differing = self.merges.with_term;
        for other in self.others {
            for index in 0..COUNT {
                let is_same = state.registers[index].bits() == other.registers[index].bits();
                differing |= Registers::from(!is_same) << index;
            }
        }
        for register in Register::each(differing & !stack_pointer.bit()) {
            let index = register.index();
            let has_term = self.merges.with_term & register.bit() != 0;
            let term = has_term.then_some(self.merges.registers[index]);
            let others = self.others.iter().map(|it| it.registers[index]);
            let merged = self.merge(state.registers[index], others, term, &mut state.exposed);
            state.registers[index] = merged;
            if merged != Value::LOST {
                self.merges.registers[index] = merged.term;
                self.merges.with_term |= register.bit();
            }
        }
    }

    fn merge_slots(&mut self, state: &mut State) {
        // The saved registers come first, and are mostly the same on all paths.
        let highest = self.merges.slots.first().map_or(i64::MIN, |&(offset, _)| offset);
        let mut alike = state.slots.partition_point(|slot| slot.offset() > highest);
        for other in self.others {
            let pairs = state.slots[..alike].iter().zip(&other.slots);
            alike = pairs.take_while(|(own, other)| own == other).count();
        }
        // How many slots are kept, and how many of those that have a term are passed.
        let (mut kept, mut known) = (alike, 0);
        for place in alike..state.slots.len() {
            let (slot, offset) = (state.slots[place], state.slots[place].offset());
            while self.merges.slots.get(known).is_some_and(|&(at, _)| at > offset) {
                known += 1;
            }
            let term = self.merges.slots.get(known).filter(|it| it.0 == offset).map(|it| it.1);
            let mut merged = slot;
            if term.is_some() || self.others.iter().any(|it| it.slots.get(place) != Some(&slot)) {
                let Some((differs, is_stale)) = self.compare(slot, place) else { continue };
                let mut value = slot.value;
                if differs || term.is_some() {
                    let others = self.others.iter().filter_map(|it| it.slot_near(offset, place));
                    value = self.merge(value, others.map(|it| it.value), term, &mut state.exposed);
                    if term.is_none() && value != Value::LOST {
                        self.merges.slots.insert(known, (offset, value.term));
                    }
                }
                merged = slot.with(value, is_stale);
            }
            state.slots[kept] = merged;
            kept += 1;
        }
        state.slots.truncate(kept);
    }

    /// Whether another path has another value there, and whether it is stale on any. None if one lacks it.
    #[inline(always)]
    fn compare(&self, slot: Slot, place: usize) -> Option<(bool, bool)> {
        self.others.iter().try_fold((false, slot.is_stale()), |(differs, is_stale), other| {
            let same = other.slot_near(slot.offset(), place)?;
            Some((differs | (same.value != slot.value), is_stale | same.is_stale()))
        })
    }

    /// What stands for `own` and the `others`. `term` is the one that this place has had, if any.
    #[inline(always)]
    fn merge(
        &mut self,
        own: Value,
        others: impl Iterator<Item = Value> + Clone,
        term: Option<TermId>,
        exposed: &mut i64,
    ) -> Value {
        let mut lowest = *exposed;
        // The merged pointer is no longer followed.
        let mut is_lost = |value: Value| {
            lowest = lowest.min(value.in_frame().unwrap_or(lowest));
            value == Value::LOST
        };
        if is_lost(own) || others.clone().any(is_lost) {
            return Value::LOST;
        }
        *exposed = lowest;
        Value::of(self.terms.merge(term, self.paths, others, own))
    }
}
