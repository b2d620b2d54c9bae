//! Finds the steps that a function can run, and what leads to each.
//!
//! A jump is followed wherever it leads, also into another function, as libgcc's routines share their
//! ends. Only at the start of a function does it become a tail call.

use std::collections::BTreeSet;
use std::ops::Range;

use size_check_base::{Address, FastMap, FastSet};
use size_check_elf::{Control, Step, Steps};

use super::super::code::{Code, FunctionId};
use super::tables::Table;
use super::{Budget, Context};

/// An index in [`Steps::steps`].
pub(super) type StepId = usize;

/// The two steps that are no instructions. The first leads to the function's start.
pub(super) const ENTRY: StepId = 0;
/// This leads to the code that no branch does, such as the landing pads of exceptions.
pub(super) const ELSEWHERE: StepId = 1;

#[derive(Default)]
pub(super) struct Graph {
    pub code: Steps,
    /// The function's own addresses.
    pub range: Range<u64>,
    /// From its start to that of the next function.
    undivided: Range<u64>,
    /// The jumps that stand for a way out of the function.
    pub exits: FastSet<StepId>,
    /// The jumps through a register, other than plain returns.
    pub indirect_jumps: Vec<StepId>,
    /// Each jump of a `switch`, with each place that it leads to.
    cases: BTreeSet<(StepId, u64)>,
    index: Index,
    /// By step, whether the one before it goes on to it.
    pub is_run_into: Vec<bool>,
    /// All other ways from one step to another.
    pub edges: Vec<(StepId, StepId)>,
    waiting: Vec<(StepId, u64, Way)>,
    /// The addresses after the steps that do not go on to the next.
    after_ends: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Jump,
    Onward,
    /// On from a call, past nothing but padding.
    AfterCall,
}

/// The first step at each address.
#[derive(Default)]
struct Index {
    start: u64,
    /// By the offset from `start`. [`ENTRY`], which has no address, stands for none.
    near: Vec<u32>,
    far: FastMap<u64, StepId>,
}

impl Index {
    /// Clearing takes time, and a symbol may claim any size.
    const MOST_NEAR: u64 = 1 << 16;

    fn start(&mut self, range: &Range<u64>) {
        (self.start, self.far) = (range.start, FastMap::default());
        self.near.clear();
        self.near.resize((range.end - range.start).min(Self::MOST_NEAR) as usize, ENTRY as u32);
    }

    fn slot(&self, address: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.near.len() as u64).then_some(offset as usize)
    }

    fn get(&self, address: u64) -> Option<StepId> {
        match self.slot(address) {
            Some(slot) => Some(self.near[slot] as StepId).filter(|&step| step != ENTRY),
            None => self.far.get(&address).copied(),
        }
    }

    fn add(&mut self, address: u64, step: StepId) {
        match self.slot(address) {
            Some(slot) if self.near[slot] as StepId == ENTRY => self.near[slot] = step as u32,
            Some(_) => {}
            None => _ = self.far.entry(address).or_insert(step),
        }
    }
}

impl Graph {
    pub fn start(&mut self, code: &Code, id: FunctionId) {
        let range = code.functions[id].range.clone();
        self.undivided = range.start..code.next_start(id).unwrap_or(range.end);
        self.code.clear();
        (self.exits, self.cases) = Default::default();
        self.indirect_jumps.clear();
        self.index.start(&range);
        self.is_run_into.clear();
        self.edges.clear();
        self.waiting.clear();
        self.after_ends.clear();
        for _ in [ENTRY, ELSEWHERE] {
            self.add_step(range.start, Control::Next);
        }
        self.waiting.push((ENTRY, range.start, Way::Jump));
        self.range = range;
    }

    fn add_step(&mut self, address: u64, control: Control) -> StepId {
        let end = self.code.effects.len() as u32;
        self.code.steps.push(Step { address, next: address, effects: end..end, control });
        self.is_run_into.push(false);
        self.code.steps.len() - 1
    }

    pub fn step_at(&self, address: u64) -> Option<StepId> {
        self.index.get(address)
    }

    fn add_jump(&mut self, from: StepId, to: u64) {
        self.waiting.push((from, to, Way::Jump));
    }

    /// The jumps through a table, each with a place that it leads to. By site.
    pub fn cases(&self, context: &Context) -> Vec<(u64, u64)> {
        let steps = &self.code.steps;
        let is_switch = |&&(from, _): &&(StepId, StepId)| match steps[from].control {
            Control::JumpThrough(_) => true,
            Control::Call(target) => context.case_table(target).is_some(),
            _ => false,
        };
        let edges = self.edges.iter().filter(is_switch);
        let mut cases: Vec<_> =
            edges.map(|&(from, to)| (steps[from].address, steps[to].address)).collect();
        cases.sort_unstable();
        cases
    }

    #[inline(always)]
    fn other_function_at(&self, code: &Code, address: u64) -> Option<FunctionId> {
        let is_own = self.undivided.contains(&address) || address == self.range.start;
        if is_own { None } else { code.starting_at(address) }
    }

    /// Thumb-1 uses a call for a long jump, and libgcc for subroutines inside a function.
    pub fn is_local(&self, code: &Code, target: u64) -> bool {
        self.range.contains(&target) && code.starting_at(target).is_none()
    }

    /// Whether it does not yet lead there.
    pub fn add_case(&mut self, jump: StepId, place: u64) -> bool {
        let is_new = self.cases.insert((jump, place));
        if is_new {
            self.add_jump(jump, place);
        }
        is_new
    }

    /// Whether a jump through a register is not known to be a `switch`.
    pub fn has_open_jump(&self) -> bool {
        let is_open = |&jump: &StepId| self.cases.range((jump, 0)..(jump + 1, 0)).next().is_none();
        self.indirect_jumps.iter().any(is_open)
    }

    /// Decodes all that the waiting jumps lead to.
    pub fn explore(&mut self, context: &Context, budget: &mut Budget) -> Option<()> {
        let code = context.code;
        let mut run: (u64, &[u8]) = (0, &[]);
        while let Some((from, address, way)) = self.waiting.pop() {
            budget.spend(1)?;
            let other = self.other_function_at(code, address);
            // A compiler ends a function with a call if it is told that the callee never returns.
            if way == Way::AfterCall && (other.is_some() || address == self.range.end) {
                continue;
            }
            if let Some(known) = self.index.get(address) {
                self.link(from, known, way);
                continue;
            }
            let inside = |(start, bytes): (u64, &'_ [u8])| {
                address.checked_sub(start).is_some_and(|offset| offset < bytes.len() as u64)
            };
            if !inside(run) {
                run = (address, code.run_at(address).map_or(&[][..], |(_, bytes)| bytes));
            }
            if other.is_some_and(|id| !code.functions[id].is_fragment) || !inside(run) {
                if other.is_some() || way == Way::Jump {
                    let exit = self.add_step(self.code.steps[from].address, Control::Jump(address));
                    self.exits.insert(exit);
                    self.link(from, exit, way);
                } else if let Some(data) = code.data_at(address)
                    && self.range.contains(&data.end)
                {
                    // Inline assembly may give an instruction as a number, which is marked as data.
                    self.waiting.push((from, data.end, way));
                }
                continue;
            }

            self.decode_from(
                (from, way),
                (address, &run.1[(address - run.0) as usize..]),
                context,
                budget,
            )?;
        }
        Some(())
    }

    /// It goes on for as long as instructions only lead to a next one that is new.
    fn decode_from(
        &mut self,
        (from, mut way): (StepId, Way),
        (mut address, mut bytes): (u64, &[u8]),
        context: &Context,
        budget: &mut Budget,
    ) -> Option<()> {
        let (code, first, came) = (context.code, self.code.steps.len(), way);
        let last = loop {
            let step = self.code.steps.len();
            code.processor.add_steps((Address::new(address), bytes), &mut self.code);
            let [Step { next, control: Control::Next, .. }] = self.code.steps[step..] else {
                break step;
            };
            match bytes.get(next.wrapping_sub(address) as usize..) {
                Some(rest @ [_, ..])
                    if self.index.get(next).is_none()
                        && self.other_function_at(code, next).is_none() =>
                {
                    self.index.add(address, step);
                    (address, bytes, way) = (next, rest, Way::Onward);
                }
                _ => break step,
            }
        };
        budget.spend(last - first)?;
        self.is_run_into.push(false);
        self.is_run_into.resize(last + 1, true);
        self.is_run_into.resize(self.code.steps.len(), false);
        self.link(from, first, came);
        for step in last..self.code.steps.len() {
            self.index.add(self.code.steps[step].address, step);
            self.add_successors(context, step, way, budget)?;
        }
        Some(())
    }

    fn link(&mut self, from: StepId, to: StepId, way: Way) {
        match way != Way::Jump && to == from + 1 {
            true => self.is_run_into[to] = true,
            false => self.edges.push((from, to)),
        }
    }

    fn add_successors(
        &mut self,
        context: &Context,
        step: StepId,
        came: Way,
        budget: &mut Budget,
    ) -> Option<()> {
        let (code, Step { next, control, .. }) = (context.code, self.code.steps[step].clone());
        let onward = match control {
            Control::Padding if came == Way::AfterCall => Some(Way::AfterCall),
            Control::Next | Control::Padding => Some(Way::Onward),
            Control::Jump(target) | Control::Branch(target) => {
                self.add_jump(step, target);
                matches!(control, Control::Branch(_)).then_some(Way::Onward)
            }
            Control::Call(target) if self.is_local(code, target) => {
                self.add_jump(step, target);
                Some(Way::AfterCall)
            }
            Control::Call(target) => match context.case_table(target) {
                Some(form) => {
                    for case in Table::after_call(form, next).targets(code, &self.range, budget)? {
                        self.add_jump(step, case);
                    }
                    None
                }
                None => context.summary(target).returns.then_some(Way::AfterCall),
            },
            Control::CallThrough(_) => Some(Way::AfterCall),
            Control::JumpThrough(_) => {
                self.indirect_jumps.push(step);
                None
            }
            Control::Return(_) | Control::Trap => None,
            Control::Unreadable => return Some(()),
        };
        match onward {
            Some(way) => self.waiting.push((step, next, way)),
            None => self.after_ends.push(next),
        }
        Some(())
    }

    /// Lets [`ELSEWHERE`] lead to the code that nothing reaches. It says whether there is any.
    pub fn explore_the_rest(&mut self, context: &Context, budget: &mut Budget) -> Option<bool> {
        let (code, known) = (context.code, self.code.steps.len());
        let mut scratch = Steps::default();
        // The lowest first, since it may lead to the others.
        let mut starts = BTreeSet::new();
        loop {
            starts.extend(self.after_ends.drain(..));
            let Some(address) = starts.pop_first() else { break };
            budget.spend(1)?;
            let is_own = self.range.contains(&address)
                || code.holding(address).is_some_and(|it| it.is_fragment);
            if !is_own || self.index.get(address).is_some() || code.starting_at(address).is_some() {
                continue;
            }
            let Some(run) = code.run_at(address) else {
                starts.extend(code.data_at(address).map(|data| data.end));
                continue;
            };
            scratch.clear();
            code.processor.add_steps(run, &mut scratch);
            match scratch.steps[0].control {
                Control::Padding => _ = starts.insert(scratch.steps[0].next),
                Control::Unreadable => {}
                _ => {
                    self.add_jump(ELSEWHERE, address);
                    self.explore(context, budget)?;
                }
            }
        }
        Some(self.code.steps.len() > known)
    }
}
