//! The registers and the frame at one point of a function, and how they merge where paths meet.

use size_check_elf::{CallingConvention, Register};

use super::super::values::{Term, TermId, Terms, Value};

/// More words of a frame than this are not followed.
const MOST_SLOTS: usize = 96;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct State {
    /// The stack pointer is always an address in the frame.
    pub registers: [Value; Register::COUNT],
    /// Highest first, so that a push adds to the end.
    pub slots: Vec<Slot>,
    /// The lowest offset to which a pointer is around. The object there may reach to the top.
    pub exposed: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub offset: i64,
    pub value: Value,
    /// Whether it may have been changed through a pointer.
    pub is_stale: bool,
}

/// The terms of the values that differ between the paths into one block. Once made, they stay.
#[derive(Clone, Default)]
pub(super) struct Merges {
    registers: [Option<TermId>; Register::COUNT],
    slots: Vec<(i64, Option<TermId>)>,
}

impl State {
    pub fn at_entry(convention: &CallingConvention, word: u8) -> Self {
        let registers = std::array::from_fn(|index| Value::at_entry(Register(index as u8)));
        let mut state = Self { registers, slots: Vec::new(), exposed: i64::MAX };
        let pushed = if convention.link.is_some() { 0 } else { -i64::from(word) };
        state.registers[convention.stack_pointer.index()] = Value::frame(pushed);
        match convention.link {
            Some(link) => state.registers[link.index()] = Value::RETURN_ADDRESS,
            None => state.store(pushed, Value::RETURN_ADDRESS),
        }
        state
    }

    fn position(&self, offset: i64) -> Result<usize, usize> {
        self.slots.binary_search_by(|slot| offset.cmp(&slot.offset))
    }

    pub fn slot(&self, offset: i64) -> Option<Slot> {
        self.position(offset).ok().map(|index| self.slots[index])
    }

    pub fn store(&mut self, offset: i64, value: Value) {
        let slot = Slot { offset, value, is_stale: false };
        match self.position(offset) {
            Ok(index) => self.slots[index] = slot,
            Err(index) => self.slots.insert(index, slot),
        }
        // The saved registers are at the top, and arguments and spills at the bottom.
        if self.slots.len() > MOST_SLOTS {
            self.slots.remove(MOST_SLOTS / 4);
        }
    }

    /// Forgets the slots that start above `below` and below `end`.
    pub fn forget(&mut self, below: i64, end: i64) {
        let first = self.slots.partition_point(|slot| slot.offset >= end);
        let count = self.slots[first..].partition_point(|slot| slot.offset > below);
        self.slots.drain(first..first + count);
    }

    /// Something was written through a pointer.
    pub fn spoil_exposed(&mut self, terms: &Terms) {
        for slot in self.slots.iter_mut().take_while(|slot| slot.offset >= self.exposed) {
            slot.is_stale |= !is_saved(terms, slot.value);
        }
    }

    /// What holds for `self` and all of `others`. The stack pointer stays that of `self`.
    pub fn merge(
        &self,
        others: &[&Self],
        stack_pointer: Register,
        merges: &mut Merges,
        terms: &mut Terms,
    ) -> Self {
        let mut exposed = others.iter().fold(self.exposed, |lowest, it| lowest.min(it.exposed));
        let mut values = Vec::new();
        let mut merged = |values: &[Value], term: &mut Option<TermId>| {
            if values.contains(&Value::LOST) {
                return Value::LOST;
            } else if term.is_none() && values.iter().all(|&value| value == values[0]) {
                return values[0];
            }
            // The merged pointer is no longer followed.
            exposed = values.iter().filter_map(|it| it.in_frame()).fold(exposed, i64::min);
            let merge = terms.merge(values.iter().copied());
            terms.define(term, merge)
        };

        let mut registers = self.registers;
        for (index, register) in registers.iter_mut().enumerate() {
            let is_same = || others.iter().all(|it| it.registers[index] == *register);
            if index >= Register::TEMPORARIES[0].index() {
                *register = Value::LOST;
            } else if index != stack_pointer.index()
                && !(merges.registers[index].is_none() && is_same())
            {
                values.clear();
                values.extend(others.iter().map(|it| it.registers[index]).chain([*register]));
                *register = merged(&values, &mut merges.registers[index]);
            }
        }

        let mut slots = Vec::with_capacity(self.slots.len() + 4);
        for (index, &slot) in self.slots.iter().enumerate() {
            let (offset, mut is_stale) = (slot.offset, slot.is_stale);
            let known = merges.slots.iter().position(|&(at, _)| at == offset);
            if known.is_none() && others.iter().all(|it| it.slots.get(index) == Some(&slot)) {
                slots.push(slot);
                continue;
            }
            values.clear();
            let same = others.iter().map_while(|it| it.slot(offset));
            values.extend(same.inspect(|it| is_stale |= it.is_stale).map(|it| it.value));
            if values.len() == others.len() {
                values.push(slot.value);
                let mut term = known.and_then(|index| merges.slots[index].1);
                slots.push(Slot { offset, value: merged(&values, &mut term), is_stale });
                merges.slots.extend((known.is_none() && term.is_some()).then_some((offset, term)));
            }
        }
        Self { registers, slots, exposed }
    }
}

/// Whether it is the caller's, and only kept to be restored.
pub(super) fn is_saved(terms: &Terms, value: Value) -> bool {
    matches!(terms.get(value.term), Term::Saved(_) | Term::ReturnAddress)
}
