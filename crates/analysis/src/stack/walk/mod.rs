//! Walks one function: follows the stack pointer and every other value through its control flow.
//!
//! The blocks are run on symbolic values until nothing changes. Then the jumps through registers are
//! resolved, and if that finds more code, the walk starts again. A plain `switch` is resolved ahead.

mod all;
mod blocks;
mod body;
mod finish;
mod graph;
mod hints;
mod jumps;
mod merge;
mod probes;
mod run;
mod settle;
mod state;
mod tables;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use size_check_elf::{CaseTable, Locals};

use super::code::{Code, FunctionId};
use super::values::{Terms, Value};
pub(super) use all::{Walks, threads_for};
pub(super) use body::{Body, Call, Callee, MOST_VARIABLES, Summary};
use finish::finish;
use graph::{Graph, StepId};
use probes::Probes;
use run::Machine;
use settle::Visits;
use tables::Destination;

pub(super) struct Context<'c, 'a> {
    pub code: &'c Code<'a>,
    /// None for a function that has not been walked.
    pub summaries: &'c dyn Fn(FunctionId) -> Option<Summary>,
    /// Whether an unwinder may enter code that no branch leads to.
    pub has_landing_pads: bool,
}

/// How much work is left for one function. It keeps the time in step with the size of the code.
struct Budget(u64);

/// The same for all functions together.
pub(super) struct SharedBudget(AtomicU64);

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub(super) struct Walker {
    graph: Graph,
    visits: Visits,
    terms: Terms,
    probes: Probes,
}

impl Context<'_, '_> {
    /// A function that has not been walked is taken to keep to the convention.
    fn summary(&self, address: u64) -> Summary {
        let known = self.code.starting_at(address).and_then(self.summaries);
        known.unwrap_or(Summary { returns: true, changes: self.code.convention.scratch })
    }

    fn case_table(&self, address: u64) -> Option<CaseTable> {
        let helper = self.code.aliases(self.code.starting_at(address)?).first()?;
        self.code.processor.case_table(helper.name_starts_with("__").then(|| helper.name_bytes())?)
    }
}

impl SharedBudget {
    pub fn of(code: &Code) -> Self {
        Self(Budget::for_bytes(code.size()).0.into())
    }

    /// With none left, which walks were cut short may have depended on the threads.
    pub fn left(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Budget {
    /// Far more than compiled code needs for so many bytes.
    fn for_bytes(bytes: u64) -> Self {
        Self(bytes.saturating_mul(400).saturating_add(2_000_000))
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        self.0 = self.0.checked_sub(work as u64)?;
        Some(())
    }
}

/// A small number that equals a function's address does so by chance, unless a linker made it.
pub(super) fn may_point_to_code(code: &Code, value: Value) -> Option<u64> {
    let pointer = value.as_constant().filter(|&it| value.term == Value::ADDRESS || it > 0xffff)?;
    let is_code = code.pointed_to(pointer).is_some()
        || code.section_at(pointer).is_some_and(|(section, _)| section.executable);
    is_code.then_some(pointer)
}

impl Walker {
    pub fn walk(
        &mut self,
        context: &Context,
        id: FunctionId,
        locals: &Locals,
        shared: &SharedBudget,
    ) -> Body {
        let code = context.code;
        // One function must not use up what all the others need.
        let range = code.functions[id].range.clone();
        let allowed = Budget::for_bytes(range.end - range.start).0.min(shared.left());
        let mut own = Budget(allowed);
        let body = self.try_walk(context, id, locals, &mut own);
        let spent = if body.is_some() { allowed - own.0 } else { allowed };
        _ = shared.0.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(spent)));
        body.unwrap_or_else(|| Body {
            unreadable_at: Some(range.start),
            ..Body::new(code.convention)
        })
    }

    fn try_walk(
        &mut self,
        context: &Context,
        id: FunctionId,
        locals: &Locals,
        budget: &mut Budget,
    ) -> Option<Body> {
        let code = context.code;
        self.graph.start(code, id);
        let mut tried = 0;
        loop {
            self.graph.explore(context, budget)?;
            while let Some(new @ [_, ..]) = self.graph.indirect_jumps.get(tried..) {
                let new = new.to_vec();
                tried += new.len();
                self.follow_plain_switches(context, &new, budget)?;
            }
            // With no `switch` to resolve, the landing pads are known at once.
            if context.has_landing_pads && code.tells_data && !self.graph.has_open_jump() {
                self.graph.explore_the_rest(context, budget)?;
            }
            self.probes.place(&self.graph, locals);
            let mut machine = Machine::new(context, &self.graph, &mut self.terms, &mut self.probes);
            self.visits.settle(&self.graph, &mut machine, budget)?;
            let visits = self.visits.all();
            let notes = visits.iter().map(|visit| &visit.notes);
            let jumps = jumps::destinations(&self.graph, &machine, notes, budget)?;

            let (mut has_new_case, mut is_lost) = (false, false);
            for (&step, (destination, held)) in &jumps {
                match destination {
                    Destination::Places(places) => {
                        places.iter().for_each(|&it| has_new_case |= self.graph.add_case(step, it));
                    }
                    // It may be a `switch` that is not understood, or a return that comes back.
                    Destination::Unknown => is_lost = true,
                    Destination::Return => is_lost |= *held > 0,
                    Destination::Unreadable => {}
                }
            }
            if has_new_case {
                continue;
            }
            if (is_lost || context.has_landing_pads)
                && code.tells_data
                && self.graph.explore_the_rest(context, budget)?
            {
                continue;
            }
            return Some(finish(&self.graph, &machine, visits, &jumps, locals));
        }
    }

    fn follow_plain_switches(
        &mut self,
        context: &Context,
        jumps: &[StepId],
        budget: &mut Budget,
    ) -> Option<()> {
        budget.spend(self.graph.code.steps.len() / 8)?;
        self.probes.place(&self.graph, &Locals::default());
        let mut machine = Machine::new(context, &self.graph, &mut self.terms, &mut self.probes);
        for &jump in jumps {
            for case in jumps::plain_cases(&self.graph, &mut machine, jump, budget)? {
                self.graph.add_case(jump, case);
            }
        }
        self.graph.explore(context, budget)
    }
}
