//! Does most rounds of a copy, fill or delay loop at once, with the result that running them has.
//!
//! Two rounds are run and recorded. If they only add and subtract, and both change each register by
//! the same amount, then so does every later round. The flags, and so the path, stay the same until
//! an operand or a result of a comparison comes to 0 or to 2^31, which can be worked out.

use std::ops::Range;

use super::super::instruction::Instruction::{self, *};
use super::super::operands::*;
use super::state::State;
use crate::machine::{Bus, Content, Memory, Value};

/// What one round of a loop did.
#[derive(Default)]
pub(super) struct Round {
    sites: Vec<u32>,
    /// Whether its path depends on the flags, which may have been guessed.
    is_conditional: bool,
    /// The numbers on which the flags and the path depend.
    tested: Vec<u32>,
    /// The address and size of each load and store.
    accesses: Vec<(u32, u32)>,
    /// Each store's instruction, addresses and content.
    stores: Vec<(u32, Range<u32>, Content)>,
    /// The registers that hold what this round has loaded.
    loaded: Registers,
    /// The registers that this round has written, and those that it read ahead of that.
    written: Registers,
    inherited: Registers,
}

/// Passes each access on, and notes it.
pub(super) struct Recorder<'r, 'a> {
    pub round: &'r mut Round,
    pub memory: &'r mut Memory<'a>,
}

impl Bus for Recorder<'_, '_> {
    fn load(&mut self, site: u32, address: u32, bytes: u32) -> Value {
        self.round.accesses.push((address, bytes));
        self.memory.load(site, address, bytes)
    }

    fn store(&mut self, site: u32, address: u32, bytes: u32, value: Value) {
        let range = address..address.saturating_add(bytes);
        self.round.accesses.push((address, bytes));
        self.round.stores.push((site, range, Content::of(address, bytes, value)));
        self.memory.store(site, address, bytes, value);
    }
}

impl Round {
    /// Notes the instruction that is about to run. None if it is of a kind that rules the loop out.
    pub fn note(&mut self, instruction: Instruction, state: &State) -> Option<()> {
        use Operation::{Add, Subtract};
        self.sites.push(state.next);
        let mut block = state.block;
        let in_block = block.take();
        if let Some(condition) = in_block
            && !state.status.satisfies(condition)?
        {
            return Some(());
        }
        let address = |offset| match offset {
            Offset::Indexed { index, .. } => index.bit(),
            _ => 0,
        };
        let (mut read, mut stored, mut loaded) = (0, 0, 0);
        let mut word = |operand| match operand {
            Operand::Immediate(value) => Some(value),
            Operand::Plain(register) if register != PC => {
                read |= register.bit();
                state.get(register).get()
            }
            _ => None,
        };
        match instruction {
            Branch { condition: Condition::Always, .. } | Nop | Hint | Sleep => {}
            MoveLow { .. } | TakeAddress { .. } => {}
            Branch { .. } | IfThen(_) => self.is_conditional = true,
            LoadLiteral { data: Data::Word(to), .. } if to != PC => {}
            CompareAndBranch { register, .. } => self.tested.push(word(Operand::Plain(register))?),
            LoopEnd { counts: true, .. } if state.lanes == 1 => {
                self.tested.push(word(Operand::Plain(LR))?.wrapping_sub(1));
            }
            Move { value, flags, .. } => {
                let value = word(value)?;
                self.tested.extend(flags.are_set(in_block.is_some()).then_some(value));
            }
            Compute { operation: operation @ (Add | Subtract), left, right, .. }
            | Compare { operation: operation @ (Add | Subtract), left, right } => {
                let (left, right) = (word(Operand::Plain(left))?, word(right)?);
                let result = if operation == Add {
                    left.wrapping_add(right)
                } else {
                    left.wrapping_sub(right)
                };
                self.tested.extend([left, right, result]);
            }
            Load { data, base, offset } => {
                (read, loaded) = (base.bit() | address(offset), data.registers());
            }
            Store { data, base, offset } => {
                (read, stored) = (base.bit() | address(offset), data.registers());
            }
            LoadMultiple(list) => (read, loaded) = (list.base.bit(), list.registers),
            StoreMultiple(list) => (read, stored) = (list.base.bit(), list.registers),
            _ => return None,
        }
        if read & self.loaded != 0 || loaded & PC.bit() != 0 {
            return None;
        }
        // What is stored must be a copy of what was loaded, or owe nothing to memory.
        let is_copy = |register| state.get(register).source.is_some();
        if !Register::each(stored).all(|it| is_copy(it) == (self.loaded & it.bit() != 0)) {
            return None;
        }
        self.inherited |= (read | stored) & !self.written;
        self.written |= instruction.writes();
        self.loaded = self.loaded & !instruction.writes() | loaded;
        Some(())
    }

    /// The memory that its stores cover, if they leave no gap and have one content.
    fn swept(&mut self) -> Option<(u32, Range<u32>, Content)> {
        self.stores.sort_by_key(|(_, range, _)| range.start);
        let (first, rest) = self.stores.split_first()?;
        rest.iter().try_fold(first.clone(), |(site, all, content), (_, next, other)| {
            (all.end == next.start && content == *other).then_some((
                site,
                all.start..next.end,
                content,
            ))
        })
    }
}

/// How many more times `step` can be added to `value` before it comes to 0 or to 2^31.
fn rounds_to_boundary(value: u32, step: u32) -> u32 {
    const HALF: u32 = 1 << 31;
    let room = match (value % HALF, step as i32) {
        (_, 0) => return u32::MAX,
        (0, _) => return 0,
        (offset, 1..) => HALF - offset,
        (offset, _) => offset,
    };
    (room - 1) / (step as i32).unsigned_abs()
}

/// Two rounds, with the registers ahead of the first and between the two.
pub(super) struct Observed {
    pub rounds: [Round; 2],
    pub registers: [[Value; 16]; 2],
}

pub(super) enum Skipped {
    /// Rounds that have written so much.
    Bytes(u32),
    /// None, as the loop writes nothing and never ends.
    Endless,
}

/// Skips rounds that write `most_bytes` or fewer. None, with nothing changed, if the loop is not of
/// the kind that allows it.
pub(super) fn skip_rounds(
    observed: Observed,
    state: &mut State,
    memory: &mut Memory,
    most_bytes: u32,
) -> Option<Skipped> {
    let Observed { rounds: [mut first, mut second], registers: [start, middle] } = observed;
    let is_alike = first.sites == second.sites
        && first.tested.len() == second.tested.len()
        && first.accesses.len() == second.accesses.len();
    if !is_alike || second.inherited & second.loaded != 0 {
        return None;
    }
    // Only the registers that a round takes over from the one before have any bearing on it.
    let mut steps = [0; 16];
    for index in Register::each(second.inherited & second.written).map(Register::index) {
        let [start, middle, end] = [start[index], middle[index], state.registers[index]];
        steps[index] = end.get()?.wrapping_sub(middle.get()?);
        if middle.get()?.wrapping_sub(start.get()?) != steps[index] {
            return None;
        }
    }
    let keeps_alignment = |(&(before, _), &(address, bytes)): (&(u32, u32), &(u32, u32))| {
        address.wrapping_sub(before) % bytes == 0
    };
    if !first.accesses.iter().zip(&second.accesses).all(keeps_alignment) {
        return None;
    }
    let tested = first.tested.iter().zip(&second.tested);
    let limits =
        tested.map(|(&before, &value)| rounds_to_boundary(before, value.wrapping_sub(before)));
    let limit = limits.min().unwrap_or(u32::MAX);
    if limit == u32::MAX && second.accesses.is_empty() && !second.is_conditional {
        return Some(Skipped::Endless);
    }
    // The limits count from the first round. One more must run for real, to fill the other registers.
    let mut rounds = limit.saturating_sub(2);

    let mut bytes = 0;
    if !second.stores.is_empty() {
        let ((_, before, earlier), (site, last, content)) = (first.swept()?, second.swept()?);
        let stride = last.len() as u32;
        if earlier != content || before.len() != last.len() {
            return None;
        }
        rounds = rounds.min(most_bytes / stride);
        bytes = rounds * stride;
        let range = match (before.end == last.start, before.start == last.end) {
            (true, _) => last.end..last.end.checked_add(bytes)?,
            (_, true) => last.start.checked_sub(bytes)?..last.start,
            _ => return None,
        };
        if bytes > 0 && !memory.sweep(site, range, content) {
            return None;
        }
    }
    for (register, step) in state.registers.iter_mut().zip(steps).filter(|&(_, step)| step != 0) {
        *register = register.map(|value| value.wrapping_add(step.wrapping_mul(rounds)));
    }
    Some(Skipped::Bytes(bytes))
}
