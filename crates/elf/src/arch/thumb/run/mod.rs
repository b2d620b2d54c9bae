//! Runs Thumb code, as a Cortex-M does in thread mode with no interrupt.

mod arithmetic;
mod execute;
mod loops;
pub(super) mod state;
pub(super) mod stepper;

use std::ops::ControlFlow::{self, Break, Continue};

use super::decode;
use super::instruction::Instruction::{self, *};
use super::operands::{CALLER_SAVED, Data, LR, PC, SP};
use crate::machine::{Bus, Core, Event, Memory, Reset, Value};
use execute::Step;
use loops::{Observed, Recorder, Round, Skipped};
use state::State;

/// How many decoded instructions are kept.
const CACHED: usize = 1024;
/// A loop is looked at after so many rounds, if each has no more instructions than this.
const ROUNDS_AHEAD: u8 = 4;
const LONGEST_ROUND: u32 = 48;
/// How many bytes that a skipped loop writes count as one step.
const BYTES_PER_STEP: u32 = 256;

#[derive(Clone, Copy)]
struct Cached {
    address: u32,
    length: u8,
    /// Whether it lies in RAM, so that it must be read again each time.
    may_change: bool,
    /// For a branch back: whether its loop is known to be of a kind that cannot be skipped.
    is_slow_loop: bool,
    instruction: Instruction,
}

impl Cached {
    /// No instruction has an odd address.
    const NONE: Self =
        Self { address: 1, length: 0, may_change: false, is_slow_loop: false, instruction: Nop };
}

pub(super) struct CortexM {
    state: State,
    saved: Vec<State>,
    goal: Option<u32>,
    /// The instruction that ran last, or that waits for a decision.
    site: u32,
    cache: Box<[Cached; CACHED]>,
    visited: Vec<u32>,
    literals: Vec<u32>,
    /// The last branch back, and how often in a row it has been taken.
    looping: (u32, u8),
}

fn slot(address: u32) -> usize {
    (address / 2) as usize % CACHED
}

impl CortexM {
    pub fn new(reset: Reset) -> Self {
        let mut state = State::new(Value::of(reset.stack & !3), reset.code);
        state.faults_on_unaligned = reset.faults_on_unaligned;
        Self {
            state,
            saved: Vec::new(),
            goal: reset.goal,
            site: reset.code,
            cache: Box::new([Cached::NONE; CACHED]),
            visited: Vec::new(),
            literals: Vec::new(),
            looping: (0, 0),
        }
    }

    /// Puts the next instruction into the cache, and returns its slot.
    #[inline(always)]
    fn fetch(&mut self, memory: &mut Memory) -> ControlFlow<Event, usize> {
        let slot = slot(self.state.next);
        if self.cache[slot].address != self.state.next || self.cache[slot].may_change {
            self.decode(memory)?;
        }
        self.site = self.state.next;
        Continue(slot)
    }

    #[inline(never)]
    fn decode(&mut self, memory: &mut Memory) -> Step {
        let address = self.state.next;
        if self.goal == Some(address) {
            self.goal = None;
            return Break(Event::Arrived);
        }
        let stored = memory.stored_code(address);
        let mut written = [0; 4];
        let code = stored.unwrap_or_else(|| {
            let first = memory.load(self.site, address, 2).get();
            let second = memory.peek(address.wrapping_add(2), 2).get();
            written = (first.unwrap_or(0) | second.unwrap_or(0) << 16).to_le_bytes();
            &written[..first.map_or(0, |_| second.map_or(2, |_| 4))]
        });
        let Some((instruction, length)) = decode::one(address, code) else {
            return Break(Event::Leaves);
        };
        let cached = &mut self.cache[slot(address)];
        if cached.address != address || cached.instruction != instruction {
            let (length, may_change) = (length as u8, stored.is_none());
            *cached = Cached { address, length, may_change, is_slow_loop: false, instruction };
            self.visited.push(address);
            if let LoadLiteral { address, data } = instruction {
                let words = 0..data.bytes().div_ceil(4);
                self.literals.extend(words.map(|word| address.wrapping_add(word * 4)));
            }
        }
        Continue(())
    }

    fn run_until_event(&mut self, memory: &mut Memory, steps: &mut u32) -> Step {
        while *steps > 0 {
            *steps -= 1;
            let slot = self.fetch(memory)?;
            let Cached { instruction, length, is_slow_loop, .. } = &self.cache[slot];
            self.state.execute(instruction, (*length).into(), memory)?;
            if self.state.next <= self.site
                && !is_slow_loop
                && matches!(instruction, Branch { .. } | LoopEnd { .. })
            {
                self.count_round(memory, steps)?;
            }
        }
        Continue(())
    }

    #[inline(never)]
    fn count_round(&mut self, memory: &mut Memory, steps: &mut u32) -> Step {
        let branch = self.site;
        let rounds = if self.looping.0 == branch { self.looping.1 + 1 } else { 1 };
        self.looping = (branch, rounds % ROUNDS_AHEAD);
        if rounds < ROUNDS_AHEAD || *steps < LONGEST_ROUND * 3 {
            return Continue(());
        }
        let start = self.state.registers;
        let Some(first) = self.record_round(branch, memory, steps)? else { return Continue(()) };
        let middle = self.state.registers;
        let Some(second) = self.record_round(branch, memory, steps)? else { return Continue(()) };
        let observed = Observed { rounds: [first, second], registers: [start, middle] };
        // Enough steps are kept for one more round, after which every register is right again.
        let most_bytes = (*steps - LONGEST_ROUND).saturating_mul(BYTES_PER_STEP);
        match loops::skip_rounds(observed, &mut self.state, memory, most_bytes) {
            Some(Skipped::Bytes(bytes)) => *steps -= bytes / BYTES_PER_STEP,
            Some(Skipped::Endless) => return Break(Event::Idles),
            None => self.mark_slow(branch),
        }
        Continue(())
    }

    /// Runs on to the next time that `branch` is taken. None if the loop ends, or cannot be skipped.
    fn record_round(
        &mut self,
        branch: u32,
        memory: &mut Memory,
        steps: &mut u32,
    ) -> ControlFlow<Event, Option<Round>> {
        let (start, mut round) = (self.state.next, Round::default());
        for _ in 0..LONGEST_ROUND {
            *steps -= 1;
            let slot = self.fetch(memory)?;
            let Cached { instruction, length, .. } = self.cache[slot];
            if round.note(instruction, &self.state).is_none() {
                break;
            }
            self.state.execute(
                &instruction,
                length.into(),
                &mut Recorder { round: &mut round, memory },
            )?;
            if self.site == branch && self.state.next == start {
                return Continue(Some(round));
            }
            if !(start..=branch).contains(&self.state.next) {
                return Continue(None);
            }
        }
        self.mark_slow(branch);
        Continue(None)
    }

    fn mark_slow(&mut self, branch: u32) {
        let cached = &mut self.cache[slot(branch)];
        cached.is_slow_loop |= cached.address == branch;
    }
}

impl Core for CortexM {
    fn run(&mut self, memory: &mut Memory, steps: &mut u32) -> Event {
        self.run_until_event(memory, steps).break_value().unwrap_or(Event::Paused)
    }

    fn site(&self) -> u32 {
        self.site
    }

    fn decide(&mut self, holds: bool) {
        self.state.decision = Some(holds);
    }

    fn report_all_forks(&mut self, reports: bool) {
        self.state.reports_forks = reports;
    }

    fn skip_call(&mut self) -> bool {
        // A veneer or a tail call leaves the return address in LR too.
        let is_call = match self.cache[slot(self.site)].instruction {
            Call { .. } | CallRegister { .. } | Branch { .. } => true,
            BranchRegister { register, .. } => register != LR,
            LoadLiteral { data, .. } => data == Data::Word(PC),
            _ => false,
        };
        let back = self.state.get(LR).get().map(|pointer| pointer & !1);
        let Some(back) = back.filter(|&back| is_call && back != self.site) else { return false };
        self.state.forget(CALLER_SAVED);
        self.state.forget_flags();
        self.state.next = back;
        true
    }

    fn save(&mut self) {
        self.saved.push(self.state.clone());
    }

    fn restore(&mut self) {
        if let Some(state) = self.saved.pop() {
            self.state = state;
        }
    }

    fn registers(&self) -> &[Value] {
        &self.state.registers
    }

    fn stack_pointer(&self) -> Value {
        self.state.get(SP)
    }

    fn main_stack_pointer(&self) -> Value {
        self.state.main_stack()
    }

    fn visited(&self) -> &[u32] {
        &self.visited
    }

    fn literals(&self) -> &[u32] {
        &self.literals
    }
}
