//! Runs the blocks of a function until their states no longer change.

use size_check_elf::Control;

use super::super::values::Value;
use super::Budget;
use super::blocks::{Block, Blocks};
use super::graph::{ELSEWHERE, ENTRY, Graph};
use super::run::{Event, Machine, Run};
use super::state::{Merges, State};

/// A block that is entered deeper so many times is in a loop that keeps pushing.
const MOST_DEEPENINGS: u32 = 3;

/// What the last run of each block has left. The buffers serve one function after the other.
#[derive(Default)]
pub(super) struct Visits {
    blocks: Blocks,
    /// By block. Any beyond them are left from a larger function.
    pool: Vec<Visit>,
    /// The state that the next run works on.
    spare: Box<State>,
}

#[derive(Default)]
pub(super) struct Visit {
    merges: Merges,
    /// The stack pointer at its start, and how often that has been lowered.
    entered_at: Option<(i64, u32)>,
    has_run: bool,
    end: Box<State>,
    pub events: Vec<Event>,
    pub lowest: i64,
}

impl Visit {
    fn clear(&mut self) {
        self.merges.clear();
        self.events.clear();
        (self.entered_at, self.has_run, self.lowest) = (None, false, 0);
    }

    fn end_with(&mut self, state: &State) {
        self.end.copy(state);
        self.has_run = true;
    }
}

impl Visits {
    pub fn all(&mut self) -> &mut [Visit] {
        &mut self.pool[..self.blocks.all().len()]
    }

    /// None if the budget runs out.
    pub fn settle(
        &mut self,
        graph: &Graph,
        machine: &mut Machine,
        budget: &mut Budget,
    ) -> Option<()> {
        self.blocks.cut(graph);
        let (code, blocks, order) = (machine.context.code, self.blocks.all(), &self.blocks.order);
        self.pool.resize_with(self.pool.len().max(blocks.len()), Visit::default);
        let (visits, state) = (&mut self.pool[..blocks.len()], &mut self.spare);
        visits.iter_mut().for_each(Visit::clear);
        visits[ENTRY].end_with(&State::at_entry(code.convention, code.word));

        let mut is_due = vec![false; blocks.len()];
        order.iter().for_each(|&id| is_due[id] = true);
        while is_due[ELSEWHERE + 1..].contains(&true) {
            budget.spend(blocks.len() / 8)?;
            for &id in order.iter().filter(|&&id| id > ELSEWHERE) {
                if !std::mem::take(&mut is_due[id]) {
                    continue;
                }
                let block = &blocks[id];
                budget.spend(block.steps.len() + 4 * block.predecessors.len())?;
                visits[id].events.clear();
                match block.predecessors[..] {
                    [only] if visits[only].has_run => state.copy(&visits[only].end),
                    _ if join((graph, blocks), machine, visits, id, state).is_some() => {}
                    _ => continue,
                }
                let visit = &mut visits[id];
                let lowest = state.registers[code.convention.stack_pointer.index()].offset;
                let mut run = Run { machine, state, events: &mut visit.events, lowest, site: 0 };
                run.steps(graph, block.steps.clone());
                visit.lowest = run.lowest;
                if !std::mem::replace(&mut visit.has_run, true) || visit.end != *state {
                    block.successors.iter().for_each(|&next| is_due[next] = true);
                    std::mem::swap(&mut visit.end, state);
                }
            }
            if !visits[ELSEWHERE].has_run && !blocks[ELSEWHERE].successors.is_empty() {
                visits[ELSEWHERE].end_with(&machine.state_elsewhere());
                blocks[ELSEWHERE].successors.iter().for_each(|&next| is_due[next] = true);
            }
        }
        Some(())
    }
}

/// Makes `state` that at the start of a block where paths meet. None until one of them has been run.
fn join(
    (graph, blocks): (&Graph, &[Block]),
    machine: &mut Machine,
    visits: &mut [Visit],
    id: usize,
    state: &mut State,
) -> Option<()> {
    let register = machine.context.code.convention.stack_pointer;
    let pointer = |state: &State| state.registers[register.index()].offset;
    let (predecessors, mut merges) =
        (&blocks[id].predecessors, std::mem::take(&mut visits[id].merges));
    let ends =
        || predecessors.iter().filter(|&&it| visits[it].has_run).map(|&it| (it, &*visits[it].end));
    let mut states = Vec::with_capacity(predecessors.len());
    ends().for_each(|(_, state)| states.push(state));
    if states.iter().any(|it| pointer(it) != pointer(states[0])) {
        // The compiler knew that a call does not return, and put other code after it.
        let others = ends().filter(|&(from, _)| !ends_in_call(graph, &blocks[from]));
        let depths: Vec<_> = others.map(|(_, state)| pointer(state)).collect();
        states.retain(|it| depths.is_empty() || depths.contains(&pointer(it)));
        states.sort_by_key(|it| pointer(it));
    }
    let (first, others) = states.split_first()?;
    state.copy(first);
    state.merge(others, register, &mut merges, machine.terms);
    let exposes_more = states.iter().all(|it| state.exposed < it.exposed);

    let visit = &mut visits[id];
    visit.events.extend(exposes_more.then_some(Event::Expose(state.exposed)));
    let (earlier, deepenings) = visit.entered_at.get_or_insert((pointer(state), 0));
    *deepenings += u32::from(pointer(state) < *earlier);
    if *deepenings > MOST_DEEPENINGS {
        state.registers[register.index()] = Value::frame(*earlier);
        state.forget(i64::MIN, *earlier);
        visit.events.push(Event::Dynamic(graph.code.steps[blocks[id].steps.start].address));
    }
    (*earlier, visit.merges) = (pointer(state), merges);
    Some(())
}

fn ends_in_call(graph: &Graph, block: &Block) -> bool {
    let mut controls = graph.code.steps[block.steps.clone()].iter().rev().map(|it| it.control);
    let last = controls.find(|&control| control != Control::Padding);
    matches!(last, Some(Control::Call(_) | Control::CallThrough(_)))
}
