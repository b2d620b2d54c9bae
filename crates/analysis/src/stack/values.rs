//! What a register or a stack slot holds, in terms of where it came from.

use std::ops::Range;

use size_check_elf::Register;
use smallvec::{SmallVec, smallvec};

/// The most terms that an array's index is made of, one inside the other.
const DEEPEST_INDEX: u32 = 4;

/// An index in [`Terms`].
pub(super) type TermId = u32;

/// A term plus a constant. Values are most of the analysis's memory, so they have no padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub(super) struct Value {
    pub offset: i64,
    pub term: TermId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Term {
    /// Zero, so that the value is its offset.
    Number,
    /// The same, where the linker may have filled the number in.
    Address,
    /// The caller's stack pointer. The frame lies below it.
    Frame,
    /// It may be anything.
    Lost,
    /// The result of arithmetic, which is no pointer to a function.
    Computed,
    /// The word of the arguments with this index.
    Parameter(usize),
    /// What a register that is no argument held at the start.
    Saved(Register),
    ReturnAddress,
    /// What a call returns, with the callee's address if it is a direct one.
    Result(Option<u64>),
    Load {
        address: Value,
        bytes: u8,
        is_signed: bool,
    },
    Sum(Value, Value),
    Scaled {
        of: Value,
        factor: u64,
    },
    Masked {
        of: Value,
        mask: u64,
    },
    /// An offset in the frame, shifted right by so many bits.
    Shifted(i64, u8),
    /// An address in the frame that was rounded down, to this offset at the least.
    Aligned(i64),
    /// One of several values, where paths meet.
    Merge(Range<u32>),
    /// What was stored at this offset of the frame, unless it has since been changed by a pointer.
    Stale {
        old: Value,
        at: i64,
    },
}

impl Value {
    pub const NUMBER: TermId = 0;
    pub const ADDRESS: TermId = 1;
    pub const FRAME: TermId = 2;
    pub const LOST: Self = Self::of(3);
    pub const RETURN_ADDRESS: Self = Self::of(4);
    const FIRST_AT_ENTRY: TermId = 5;

    pub const fn of(term: TermId) -> Self {
        Self { term, offset: 0 }
    }

    pub fn frame(offset: i64) -> Self {
        Self { term: Self::FRAME, offset }
    }

    pub fn at_entry(register: Register) -> Self {
        Self::of(Self::FIRST_AT_ENTRY + TermId::from(register.0))
    }

    /// These compare without a branch.
    pub fn bits(self) -> u128 {
        u128::from(self.offset as u64) | u128::from(self.term) << 64
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.term <= Self::ADDRESS).then_some(self.offset as u64)
    }

    pub fn in_frame(self) -> Option<i64> {
        (self.term == Self::FRAME).then_some(self.offset)
    }
}

/// The terms of one function.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    terms: Vec<Term>,
    merged: Vec<Value>,
    /// The bits of an `i64` that a register does not have.
    unused_bits: u32,
}

/// What a value may be, after all merges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub value: Value,
    /// An unknown multiple of this is added. 0 if none is.
    pub stride: u64,
}

pub(super) type Origins = SmallVec<[Origin; 4]>;

impl Terms {
    /// Leaves only the terms that every function starts with.
    pub fn start(&mut self, word: u8, arguments: &[Register]) {
        let fixed = [Term::Number, Term::Address, Term::Frame, Term::Lost, Term::ReturnAddress];
        let at_entry = (0..Register::COUNT as u8).map(Register).map(|register| {
            let index = arguments.iter().position(|&it| it == register);
            index.map_or(Term::Saved(register), Term::Parameter)
        });
        self.terms.clear();
        self.terms.extend(fixed.into_iter().chain(at_entry));
        self.merged.clear();
        self.unused_bits = 64 - 8 * u32::from(word);
    }

    pub fn get(&self, term: TermId) -> &Term {
        &self.terms[term as usize]
    }

    pub fn add(&mut self, term: Term) -> TermId {
        self.terms.push(term);
        self.terms.len() as TermId - 1
    }

    /// A loop is walked several times, and what an instruction yields keeps its id.
    pub fn define(&mut self, id: &mut Option<TermId>, term: Term) -> Value {
        match *id {
            Some(id) => self.terms[id as usize] = term,
            None => *id = Some(self.add(term)),
        }
        Value::of(id.unwrap_or_default())
    }

    /// A term for one of `values` and `last`. With the `earlier` one, it takes that one's place.
    /// `most` must be the same each time, and no less than their number.
    #[inline(always)]
    pub fn merge(
        &mut self,
        earlier: Option<TermId>,
        most: usize,
        values: impl Iterator<Item = Value>,
        last: Value,
    ) -> TermId {
        let id = earlier.unwrap_or_else(|| self.add_merge(most));
        let Term::Merge(range) = &mut self.terms[id as usize] else { return id };
        let (room, mut count) = (&mut self.merged[range.start as usize..][..most], 0);
        let mut before = None;
        let mut add = |value: Value| {
            room[count] = value;
            count += usize::from(before.replace(value.bits()) != Some(value.bits()));
        };
        values.for_each(&mut add);
        add(last);
        range.end = range.start + count as u32;
        id
    }

    fn add_merge(&mut self, most: usize) -> TermId {
        let start = self.merged.len();
        self.merged.resize(start + most, Value::LOST);
        self.add(Term::Merge(start as u32..start as u32))
    }

    /// Just the terms that `values` are made of. It changes the values to match,
    /// and also returns the new id of each term.
    pub fn pruned<'v>(
        &self,
        values: impl Iterator<Item = &'v mut Value>,
    ) -> (Self, Vec<Option<TermId>>) {
        let fixed = Value::FIRST_AT_ENTRY;
        // The old ids, in their new order.
        let (mut kept, mut ids) =
            (Vec::with_capacity(self.terms.len()), vec![None; self.terms.len()]);
        let mut keep = |kept: &mut Vec<TermId>, value: &mut Value| {
            value.term = *ids[value.term as usize].get_or_insert_with(|| {
                kept.push(value.term);
                kept.len() as TermId - 1
            });
        };
        (0..fixed).for_each(|term| keep(&mut kept, &mut Value::of(term)));
        values.for_each(|value| keep(&mut kept, value));
        let (mut terms, mut merged) =
            (Vec::with_capacity(self.terms.len()), Vec::with_capacity(self.merged.len()));
        while let Some(&next) = kept.get(terms.len()) {
            let mut term = self.get(next).clone();
            match &mut term {
                Term::Sum(left, right) => {
                    [left, right].into_iter().for_each(|it| keep(&mut kept, it))
                }
                Term::Load { address: of, .. }
                | Term::Scaled { of, .. }
                | Term::Masked { of, .. }
                | Term::Stale { old: of, .. } => keep(&mut kept, of),
                Term::Merge(range) => {
                    let first = merged.len();
                    merged
                        .extend_from_slice(&self.merged[range.start as usize..range.end as usize]);
                    merged[first..].iter_mut().for_each(|it| keep(&mut kept, it));
                    *range = first as u32..merged.len() as u32;
                }
                Term::Number
                | Term::Address
                | Term::Frame
                | Term::Lost
                | Term::Computed
                | Term::ReturnAddress => {}
                Term::Parameter(_)
                | Term::Saved(_)
                | Term::Result(_)
                | Term::Shifted(..)
                | Term::Aligned(_) => {}
            }
            terms.push(term);
        }
        terms.shrink_to_fit();
        merged.shrink_to_fit();
        (Self { terms, merged, unused_bits: self.unused_bits }, ids)
    }

    pub fn count(&self) -> usize {
        self.terms.len()
    }

    pub fn merged(&self) -> &[Value] {
        &self.merged
    }

    /// A constant as wide as a register.
    pub fn constant(&self, value: u64, may_be_address: bool) -> Value {
        self.plus(
            Value::of(if may_be_address { Value::ADDRESS } else { Value::NUMBER }),
            value as i64,
        )
    }

    /// Constants wrap as unsigned numbers, and other offsets as signed ones.
    pub fn plus(&self, value: Value, by: i64) -> Value {
        let high = value.offset.wrapping_add(by) << self.unused_bits;
        match value.as_constant() {
            _ if value == Value::LOST => value,
            Some(_) => Value { offset: (high as u64 >> self.unused_bits) as i64, ..value },
            None => Value { offset: high >> self.unused_bits, ..value },
        }
    }

    /// Whether the value is a number that cannot be a pointer.
    pub fn is_index(&self, value: Value) -> bool {
        self.index(value, DEEPEST_INDEX).is_some()
    }

    /// An index as a stride and a constant, to which a multiple of the stride is added.
    fn index(&self, value: Value, depth: u32) -> Option<(u64, i64)> {
        let inner = |value: Value| self.index(value, depth.checked_sub(1)?);
        let (stride, constant) = match *self.get(value.term) {
            // A compiler folds an array's offset into the index, but `table[i - 1]` stays in its table.
            Term::Scaled { of, factor } => {
                let (stride, constant) = inner(of).unwrap_or((1, of.offset));
                (stride.saturating_mul(factor), constant.max(0).wrapping_mul(factor as i64))
            }
            Term::Sum(left, right) if left.term == Value::NUMBER => {
                inner(self.plus(right, left.offset))?
            }
            Term::Sum(left, right) => {
                let (left, right) = (inner(left)?, inner(right)?);
                (gcd(left.0, right.0), left.1.wrapping_add(right.1))
            }
            Term::Masked { mask, .. } if !self.keeps_pointer(mask) => {
                (1 << mask.trailing_zeros().min(31), 0)
            }
            Term::Load { bytes, .. } if 8 * u32::from(bytes) + self.unused_bits < 64 => (1, 0),
            Term::Computed => (1, 0),
            _ => return None,
        };
        Some((stride, constant.wrapping_add(value.offset)))
    }

    /// Whether the mask only aligns.
    fn keeps_pointer(&self, mask: u64) -> bool {
        (mask | 0xff) << self.unused_bits == u64::MAX << self.unused_bits
    }

    /// None if there are too many. The search does not look into the terms that `stops` accepts.
    pub fn origins(&self, value: Value, stops: impl Fn(TermId) -> bool) -> Option<Origins> {
        self.search(value, stops, |_| true)
    }

    /// None unless all are constants or addresses in the frame.
    pub fn fixed_origins(&self, value: Value) -> Option<Origins> {
        self.search(value, |_| false, |origin| origin.value.term <= Value::FRAME)
    }

    /// It gives up at the first origin that `accepts` does not.
    fn search(
        &self,
        value: Value,
        stops: impl Fn(TermId) -> bool,
        accepts: impl Fn(&Origin) -> bool,
    ) -> Option<Origins> {
        const MOST_TERMS: usize = 96;
        let first = Origin { value, stride: 0 };
        let has_parts = |term| {
            use Term::*;
            matches!(term, &Merge(_) | Stale { .. } | Masked { .. } | Sum(..) | Scaled { .. })
        };
        if !has_parts(self.get(value.term)) || stops(value.term) {
            return accepts(&first).then(|| smallvec![first]);
        }
        let (mut origins, mut waiting) = (Origins::new(), SmallVec::<[Origin; 32]>::new());
        let (mut merges, mut seen, mut loop_stride) = (SmallVec::<[Value; 64]>::new(), 0, 0);
        // A bit for each of `merges`, which several share.
        let mut merge_bits = 0u128;
        let mut next = Some(first);
        while let Some(origin @ Origin { value, stride }) = next.take().or_else(|| waiting.pop()) {
            let mut follow = |inner: Value, by: i64, step: u64| {
                let value = self.plus(self.plus(inner, value.offset), by);
                waiting.push(Origin { value, stride: gcd(stride, step) });
            };
            match self.get(value.term) {
                _ if stops(value.term) => origins.push(origin),
                Term::Merge(range) => {
                    // A pointer that a loop moves on comes back to its merge with another offset.
                    let bit = 1 << (value.term % u128::BITS);
                    if merge_bits & bit != 0
                        && let Some(earlier) = merges.iter().rfind(|it| it.term == value.term)
                    {
                        loop_stride =
                            gcd(gcd(loop_stride, stride), earlier.offset.abs_diff(value.offset));
                        continue;
                    }
                    merges.push(value);
                    merge_bits |= bit;
                    let inputs = &self.merged[range.start as usize..range.end as usize];
                    inputs.iter().take(MOST_TERMS + 1).for_each(|&it| follow(it, 0, 0));
                }
                &Term::Stale { old, .. } => {
                    follow(old, 0, 0);
                    origins.push(origin);
                }
                &Term::Masked { of, mask } if self.keeps_pointer(mask) => follow(of, 0, 0),
                &Term::Sum(left, right) => match [left, right]
                    .map(|it| self.index(it, DEEPEST_INDEX))
                {
                    [None, Some((stride, by))] => follow(left, by.max(0), stride),
                    [Some((stride, by)), None] => follow(right, by.max(0), stride),
                    _ if left.term == Value::NUMBER => follow(right, left.offset, 0),
                    _ if matches!(left.term, Value::ADDRESS | Value::FRAME) => follow(left, 0, 1),
                    _ => origins.push(origin),
                },
                // As in `table(,%rax,8)`.
                &Term::Scaled { factor, .. } if value.offset != 0 => {
                    follow(Value::of(Value::ADDRESS), 0, factor);
                }
                _ => origins.push(origin),
            }
            seen += 1;
            if seen + waiting.len() > MOST_TERMS || !origins.last().is_none_or(&accepts) {
                return None;
            }
        }
        origins.iter_mut().for_each(|origin| origin.stride = gcd(origin.stride, loop_stride));
        Some(origins)
    }
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
