//! What DWARF says of the registers that hold each value of a function.

use size_check_elf::Local;

use super::super::values::{TermId, Value};

#[derive(Default)]
pub(in crate::stack) struct Hints {
    /// By term.
    all: Vec<(Value, Local)>,
    /// Where those of each term start, and where the last end. Empty if there are none.
    starts: Vec<u32>,
}

impl Hints {
    /// `terms` is the number of the function's terms.
    pub(super) fn new(mut all: Vec<(Value, Local)>, terms: usize) -> Self {
        let key = |&(value, local): &(Value, Local)| {
            (value.term, value.offset, local.variable, local.is_address, local.offset)
        };
        // One variable's hints come in a row, and mostly say the same.
        all.dedup_by_key(|hint| key(hint));
        all.sort_unstable_by_key(key);
        all.dedup_by_key(|hint| key(hint));
        all.shrink_to_fit();
        let mut passed = 0;
        let start_of = |term| {
            passed += all[passed..].iter().take_while(|(it, _)| it.term < term).count();
            passed as u32
        };
        let starts =
            if all.is_empty() { Vec::new() } else { (0..=terms as TermId).map(start_of).collect() };
        Self { all, starts }
    }

    pub fn of(&self, term: TermId) -> &[(Value, Local)] {
        match self.starts.get(term as usize..) {
            Some(&[start, end, ..]) => &self.all[start as usize..end as usize],
            _ => &[],
        }
    }
}
