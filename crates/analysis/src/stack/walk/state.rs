//! The registers and the frame at one point of a function.

use size_check_elf::{CallingConvention, Register};

use super::super::values::{Term, Terms, Value};

/// More words of a frame than this are not followed.
const MOST_SLOTS: usize = 96;

#[derive(Clone, Default)]
pub(super) struct State {
    /// The stack pointer is always an address in the frame.
    pub registers: [Value; Register::COUNT],
    /// Highest first, so that a push adds to the end.
    pub slots: Vec<Slot>,
    /// The lowest offset to which a pointer is around. The object there may reach to the top.
    pub exposed: i64,
}

/// Each run of a block copies and compares these, so one takes just 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub value: Value,
    /// Twice its offset, and one more if it is stale.
    place: i32,
}

impl Slot {
    pub fn offset(self) -> i64 {
        (self.place >> 1).into()
    }

    /// Whether it may have been changed through a pointer.
    pub fn is_stale(self) -> bool {
        self.place & 1 == 1
    }

    pub fn with(self, value: Value, is_stale: bool) -> Self {
        Self { value, place: self.place & !1 | i32::from(is_stale) }
    }
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        let bits = |it: &Self| it.value.bits() | u128::from(it.place as u32) << 96;
        bits(self) == bits(other)
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.registers.iter().zip(&other.registers);
        pairs.all(|(own, other)| own.bits() == other.bits())
            && self.exposed == other.exposed
            && self.slots == other.slots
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
        // The lowest are used most, and so few are quicker to go through than to bisect.
        let (least, mut lower) = (offset.saturating_mul(2), self.slots.len());
        while let Some(slot) = self.slots.get(lower.wrapping_sub(1)) {
            if i64::from(slot.place) >= least {
                return if slot.offset() == offset { Ok(lower - 1) } else { Err(lower) };
            }
            lower -= 1;
        }
        Err(0)
    }

    pub fn slot(&self, offset: i64) -> Option<Slot> {
        self.position(offset).ok().map(|index| self.slots[index])
    }

    /// The same, and quicker if it has the index `likely`.
    #[inline(always)]
    pub fn slot_near(&self, offset: i64, likely: usize) -> Option<Slot> {
        self.slots
            .get(likely)
            .copied()
            .filter(|it| it.offset() == offset)
            .or_else(|| self.slot(offset))
    }

    /// A word that is a gigabyte from the caller's frame is not followed.
    pub fn store(&mut self, offset: i64, value: Value) {
        let Ok(place) = offset.saturating_mul(2).try_into() else { return };
        let slot = Slot { value, place };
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
        let first = self.position(end).map_or_else(|lower| lower, |same| same + 1);
        let count = self.slots[first..].iter().take_while(|slot| slot.offset() > below).count();
        if count > 0 {
            self.slots.drain(first..first + count);
        }
    }

    pub fn forget_below(&mut self, end: i64) {
        while self.slots.pop_if(|slot| slot.offset() < end).is_some() {}
    }

    /// Something was written through a pointer.
    pub fn spoil_exposed(&mut self, terms: &Terms) {
        for slot in self.slots.iter_mut().take_while(|slot| slot.offset() >= self.exposed) {
            if !slot.is_stale() && !is_saved(terms, slot.value) {
                *slot = slot.with(slot.value, true);
            }
        }
    }
}

/// Whether it is the caller's, and only kept to be restored.
pub(super) fn is_saved(terms: &Terms, value: Value) -> bool {
    matches!(terms.get(value.term), Term::Saved(_) | Term::ReturnAddress)
}
