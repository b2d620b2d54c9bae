//! Runs the blocks of a function until their states no longer change.

use size_check_elf::Control;
use smallvec::SmallVec;

use super::super::values::Value;
use super::Budget;
use super::blocks::{BlockId, Blocks};
use super::graph::{ELSEWHERE, ENTRY, Graph};
use super::merge::{Merger, Merges};
use super::run::{Event, Machine, Notes, Run};
use super::state::State;

/// A block that is entered deeper so many times is in a loop that keeps pushing.
const MOST_DEEPENINGS: u32 = 3;

/// What the last run of each block has left. The buffers serve one function after the other.
#[derive(Default)]
pub(super) struct Visits {
    blocks: Blocks,
    /// By block. Any beyond them are left from a larger function.
    pool: Vec<Visit>,
    /// The same for the state at the end of each, if it has been run.
    #[expect(clippy::vec_box, reason = "one is swapped with `spare` after each run")]
    ends: Vec<Box<State>>,
    has_run: Vec<bool>,
    /// The state that the next run works on.
    spare: Box<State>,
}

#[derive(Default)]
pub(super) struct Visit {
    merges: Merges,
    /// The stack pointer at its start, and how often that has been lowered.
    entered_at: Option<(i64, u32)>,
    pub notes: Notes,
}

impl Visits {
    pub fn all(&self) -> &[Visit] {
        &self.pool[..self.blocks.count()]
    }

    fn start(&mut self, graph: &Graph) {
        self.blocks.cut(graph);
        let count = self.blocks.count();
        self.pool.resize_with(self.pool.len().max(count), Visit::default);
        self.ends.resize_with(self.pool.len(), Box::default);
        self.has_run.clear();
        self.has_run.resize(count, false);
        for visit in &mut self.pool[..count] {
            visit.merges.clear();
            visit.notes.clear();
            visit.entered_at = None;
        }
    }

    /// None if the budget runs out.
    pub fn settle(
        &mut self,
        graph: &Graph,
        machine: &mut Machine,
        budget: &mut Budget,
    ) -> Option<()> {
        self.start(graph);
        let Self { blocks, pool, ends, has_run, spare: state } = self;
        let code = machine.context.code;
        ends[ENTRY].copy(&State::at_entry(code.convention, code.word));
        has_run[ENTRY] = true;

        let mut is_due = vec![true; blocks.count()];
        (is_due[ENTRY], is_due[ELSEWHERE]) = (false, false);
        loop {
            for ids in blocks.in_order() {
                while ids.clone().any(|id| is_due[id]) {
                    budget.spend(ids.size_hint().0 / 8)?;
                    for id in ids.clone() {
                        if !std::mem::take(&mut is_due[id]) {
                            continue;
                        }
                        budget
                            .spend(blocks.steps(id).len() + 4 * blocks.predecessors.of(id).len())?;
                        let (visit, arrival) =
                            (&mut pool[id], Arrival { graph, blocks, ends, has_run, block: id });
                        if arrival.run(machine, visit, state).is_some()
                            && (!std::mem::replace(&mut has_run[id], true) || ends[id] != *state)
                        {
                            blocks.successors.of(id).iter().for_each(|&next| is_due[next] = true);
                            std::mem::swap(&mut ends[id], state);
                        }
                    }
                }
            }
            // Landing pads come last, since they start from the state at the deepest call.
            if has_run[ELSEWHERE] || blocks.successors.of(ELSEWHERE).is_empty() {
                return Some(());
            }
            ends[ELSEWHERE].copy(&machine.state_elsewhere());
            has_run[ELSEWHERE] = true;
            blocks.successors.of(ELSEWHERE).iter().for_each(|&next| is_due[next] = true);
        }
    }
}

/// The paths into one block.
struct Arrival<'m> {
    graph: &'m Graph,
    blocks: &'m Blocks,
    ends: &'m [Box<State>],
    has_run: &'m [bool],
    block: BlockId,
}

impl Arrival<'_> {
    /// Makes `state` that at the block's end. None until one of the paths has been run.
    #[inline(always)]
    fn run(&self, machine: &mut Machine, visit: &mut Visit, state: &mut State) -> Option<()> {
        visit.notes.clear();
        match *self.blocks.predecessors.of(self.block) {
            [only] => state.copy(self.has_run[only].then_some(&self.ends[only])?),
            _ => self.join(machine, visit, state)?,
        }
        let stack_pointer = machine.context.code.convention.stack_pointer;
        visit.notes.lowest = state.registers[stack_pointer.index()].offset;
        let mut run = Run { machine, state, notes: &mut visit.notes, site: 0 };
        run.steps(self.graph, self.blocks.steps(self.block));
        Some(())
    }

    /// Makes `state` the one that holds where the paths meet.
    fn join(&self, machine: &mut Machine, visit: &mut Visit, state: &mut State) -> Option<()> {
        let register = machine.context.code.convention.stack_pointer;
        let pointer = |state: &State| state.registers[register.index()].offset;
        let predecessors = self.blocks.predecessors.of(self.block);
        let states = self.real_paths(pointer);
        let (first, others) = states.split_first()?;
        state.copy(first);
        let (merges, terms) = (&mut visit.merges, &mut *machine.terms);
        Merger { merges, terms, paths: predecessors.len(), others }.merge_into(state, register);
        if states.iter().all(|it| state.exposed < it.exposed) {
            visit.notes.events.push(Event::Expose(state.exposed));
        }

        let (earlier, deepenings) = visit.entered_at.get_or_insert((pointer(state), 0));
        *deepenings += u32::from(pointer(state) < *earlier);
        if *deepenings > MOST_DEEPENINGS {
            state.registers[register.index()] = Value::frame(*earlier);
            state.forget_below(*earlier);
            let first = &self.graph.code.steps[self.blocks.steps(self.block).start];
            visit.notes.events.push(Event::Dynamic(first.address));
        }
        *earlier = pointer(state);
        Some(())
    }

    /// The states of the paths that have been run, the deepest first.
    #[inline(always)]
    fn real_paths(&self, pointer: impl Fn(&State) -> i64) -> SmallVec<[&State; 8]> {
        let predecessors = self.blocks.predecessors.of(self.block);
        let run = || predecessors.iter().copied().filter(|&it| self.has_run[it]);
        let mut states = SmallVec::<[_; 8]>::new();
        run().for_each(|it| states.push(&*self.ends[it]));
        if states.iter().any(|it| pointer(it) != pointer(states[0])) {
            // The compiler knew that a call does not return, and put other code after it.
            let others = run().filter(|&from| !self.ends_in_call(from));
            let depths: Vec<_> = others.map(|it| pointer(&self.ends[it])).collect();
            states.retain(|it| depths.is_empty() || depths.contains(&pointer(it)));
            states.sort_by_key(|it| pointer(it));
        }
        states
    }

    fn ends_in_call(&self, block: BlockId) -> bool {
        let mut controls =
            self.graph.code.steps[self.blocks.steps(block)].iter().rev().map(|it| it.control);
        let last = controls.find(|&control| control != Control::Padding);
        matches!(last, Some(Control::Call(_) | Control::CallThrough(_)))
    }
}
