//! The registers and the frame at one point of a function, and how they merge where paths meet.

use size_check_elf::{CallingConvention, Register, Registers};

use super::super::values::{Term, TermId, Terms, Value};

/// More words of a frame than this are not followed.
const MOST_SLOTS: usize = 96;

#[derive(Clone, Default, PartialEq, Eq)]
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
#[derive(Default)]
pub(super) struct Merges {
    registers: [Option<TermId>; Register::COUNT],
    with_term: Registers,
    /// Highest first.
    slots: Vec<(i64, TermId)>,
}

impl Merges {
    pub fn clear(&mut self) {
        (self.registers, self.with_term) = Default::default();
        self.slots.clear();
    }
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

    pub fn copy(&mut self, other: &Self) {
        (self.registers, self.exposed) = (other.registers, other.exposed);
        self.slots.clear();
        self.slots.extend_from_slice(&other.slots);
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

    /// Keeps what holds for `self` and all of `others`. The stack pointer stays as it is.
    pub fn merge(
        &mut self,
        others: &[&Self],
        stack_pointer: Register,
        merges: &mut Merges,
        terms: &mut Terms,
    ) {
        let exposed = others.iter().fold(self.exposed, |lowest, it| lowest.min(it.exposed));
        let mut merger = Merger { terms, exposed };
        let (registers, temporaries) =
            self.registers.split_at_mut(Register::TEMPORARIES[0].index());
        temporaries.fill(Value::LOST);
        let mut differing = merges.with_term;
        for other in others {
            for (index, (own, other)) in registers.iter().zip(&other.registers).enumerate() {
                differing |= Registers::from(own != other) << index;
            }
        }
        for register in Register::each(differing & !stack_pointer.bit()) {
            let (index, term) = (register.index(), &mut merges.registers[register.index()]);
            merger.merge(&mut registers[index], others.iter().map(|it| it.registers[index]), term);
            merges.with_term |= Registers::from(term.is_some()) << index;
        }

        // The saved registers come first, and are mostly the same on all paths.
        let highest = merges.slots.first().map_or(i64::MIN, |&(offset, _)| offset);
        let alike = others.iter().fold(self.slots.len(), |alike, other| {
            let pairs = self.slots[..alike].iter().zip(&other.slots);
            pairs.take_while(|(own, other)| own == other && own.offset > highest).count()
        });
        let first = if others.is_empty() { 0 } else { alike };
        // The place of the slot at hand among those of `self`, and among those that have a term.
        let (mut index, mut known) = (first, 0);
        let mut keeps = |slot: &mut Slot| {
            let (offset, place) = (slot.offset, index);
            index += 1;
            while merges.slots.get(known).is_some_and(|&(at, _)| at > offset) {
                known += 1;
            }
            let had = merges.slots.get(known).filter(|&&(at, _)| at == offset).map(|&(_, it)| it);
            if had.is_none() && others.iter().all(|it| it.slots.get(place) == Some(&*slot)) {
                return true;
            }
            let same_of = |other: &&Self| match other.slots.get(place) {
                Some(&same) if same.offset == offset => Some(same),
                _ => other.slot(offset),
            };
            for other in others {
                let Some(same) = same_of(other) else { return false };
                slot.is_stale |= same.is_stale;
            }
            let mut term = had;
            merger.merge(
                &mut slot.value,
                others.iter().filter_map(same_of).map(|it| it.value),
                &mut term,
            );
            if let (None, Some(term)) = (had, term) {
                merges.slots.insert(known, (offset, term));
            }
            true
        };
        self.slots.extract_if(first.., |slot| !keeps(slot)).for_each(drop);
        self.exposed = merger.exposed;
    }
}

struct Merger<'t> {
    terms: &'t mut Terms,
    exposed: i64,
}

impl Merger<'_> {
    /// Makes `own` stand for `others` too, by the block's `term` for that place.
    #[inline(always)]
    fn merge(
        &mut self,
        own: &mut Value,
        others: impl Iterator<Item = Value> + Clone,
        term: &mut Option<TermId>,
    ) {
        if *own == Value::LOST || (term.is_none() && others.clone().all(|it| it == *own)) {
            return;
        }
        let all = others.chain([*own]);
        let mut exposed = self.exposed;
        for value in all.clone() {
            if value == Value::LOST {
                return *own = value;
            }
            // The merged pointer is no longer followed.
            exposed = exposed.min(value.in_frame().unwrap_or(exposed));
        }
        (*own, self.exposed) = (self.terms.merge(term, all), exposed);
    }
}

/// Whether it is the caller's, and only kept to be restored.
pub(super) fn is_saved(terms: &Terms, value: Value) -> bool {
    matches!(terms.get(value.term), Term::Saved(_) | Term::ReturnAddress)
}
