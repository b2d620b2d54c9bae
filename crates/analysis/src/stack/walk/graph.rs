//! Finds the steps that a function can run, and joins them into blocks.
//!
//! A jump is followed wherever it leads, also into another function, as libgcc's routines share their
//! ends. Only at the start of a function does it become a tail call.

use std::ops::Range;

use size_check_base::{Address, FastMap, FastSet};
use size_check_elf::{Control, Step, Steps};

use super::super::code::Code;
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
    /// The jumps that stand for a way out of the function.
    pub exits: FastSet<StepId>,
    index: FastMap<u64, StepId>,
    edges: Vec<(StepId, StepId)>,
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

pub(super) struct Block {
    pub steps: Range<StepId>,
    pub predecessors: Vec<usize>,
    pub successors: Vec<usize>,
}

impl Graph {
    pub fn start(&mut self, range: Range<u64>) {
        self.code.clear();
        // Clearing takes as long as the largest function so far.
        (self.index, self.exits) = Default::default();
        self.index.reserve((range.end - range.start).min(1 << 16) as usize / 2);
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
        self.code.steps.len() - 1
    }

    pub fn add_jump(&mut self, from: StepId, to: u64) {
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

    /// Thumb-1 uses a call for a long jump, and libgcc for subroutines inside a function.
    pub fn is_local(&self, code: &Code, target: u64) -> bool {
        self.range.contains(&target) && code.starting_at(target).is_none()
    }

    pub fn has_indirect_jump(&self) -> bool {
        self.code.steps.iter().any(|step| matches!(step.control, Control::JumpThrough(_)))
    }

    /// Decodes all that the waiting jumps lead to.
    pub fn explore(&mut self, context: &Context, budget: &mut Budget) -> Option<()> {
        let code = context.code;
        let mut run: (u64, &[u8]) = (0, &[]);
        while let Some((from, address, way)) = self.waiting.pop() {
            budget.spend(1)?;
            let other = code.starting_at(address).filter(|_| address != self.range.start);
            // A compiler ends a function with a call if it is told that the callee never returns.
            if way == Way::AfterCall && (other.is_some() || address == self.range.end) {
                continue;
            }
            if let Some(&known) = self.index.get(&address) {
                self.edges.push((from, known));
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
                    self.edges.push((from, exit));
                } else if let Some(data) = code.data_at(address)
                    && self.range.contains(&data.end)
                {
                    // Inline assembly may give an instruction as a number, which is marked as data.
                    self.waiting.push((from, data.end, way));
                }
                continue;
            }

            let first = self.code.steps.len();
            let bytes = &run.1[(address - run.0) as usize..];
            code.processor.add_steps((Address::new(address), bytes), &mut self.code);
            self.edges.push((from, first));
            for step in first..self.code.steps.len() {
                self.index.entry(self.code.steps[step].address).or_insert(step);
                self.add_successors(context, step, way, budget)?;
            }
        }
        Some(())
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
            Control::JumpThrough(_) | Control::Return(_) | Control::Trap => None,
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
        let mut starts = std::collections::BTreeSet::new();
        loop {
            starts.extend(self.after_ends.drain(..));
            let Some(address) = starts.pop_first() else { break };
            budget.spend(1)?;
            let is_own = self.range.contains(&address)
                || code.holding(address).is_some_and(|it| it.is_fragment);
            if !is_own || self.index.contains_key(&address) || code.starting_at(address).is_some() {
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

    /// The blocks, of which the first two are [`ENTRY`] and [`ELSEWHERE`]. Then an order in which each
    /// follows its predecessors, but for loops.
    pub fn blocks(&self) -> (Vec<Block>, Vec<usize>) {
        let count = self.code.steps.len();
        let (mut starts_block, mut is_entered) = (vec![false; count + 1], vec![false; count + 1]);
        for &(from, to) in &self.edges {
            if to == from + 1 && from > ELSEWHERE {
                is_entered[to] = true;
            } else {
                (starts_block[to], starts_block[from + 1]) = (true, true);
            }
        }
        let (mut blocks, mut block_of) = (Vec::<Block>::new(), Vec::with_capacity(count));
        for step in 0..count {
            match blocks.last_mut().filter(|_| is_entered[step] && !starts_block[step]) {
                Some(block) => block.steps.end += 1,
                None => blocks.push(Block {
                    steps: step..step + 1,
                    predecessors: Vec::new(),
                    successors: Vec::new(),
                }),
            }
            block_of.push(blocks.len() - 1);
        }
        for &(from, to) in &self.edges {
            let (source, target) = (block_of[from], block_of[to]);
            if blocks[target].steps.start == to
                && blocks[target].predecessors.last() != Some(&source)
            {
                blocks[source].successors.push(target);
                blocks[target].predecessors.push(source);
            }
        }

        let (mut order, mut is_seen) =
            (Vec::with_capacity(blocks.len()), vec![false; blocks.len()]);
        let mut path = vec![(ELSEWHERE, 0), (ENTRY, 0)];
        while let Some((block, next)) = path.last_mut() {
            match blocks[*block].successors.get(std::mem::replace(next, *next + 1)) {
                Some(&successor) if !std::mem::replace(&mut is_seen[successor], true) => {
                    path.push((successor, 0));
                }
                Some(_) => {}
                None => order.extend(path.pop().map(|(block, _)| block)),
            }
        }
        order.reverse();
        (blocks, order)
    }
}
