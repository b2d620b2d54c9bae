//! Resolves the jumps through registers, by the values that the runs have left in them.

use std::collections::BTreeMap;

use size_check_base::FastMap;
use size_check_elf::Control;

use super::super::values::Value;
use super::Budget;
use super::body::{Call, Callee};
use super::graph::{Graph, StepId};
use super::run::{Event, Machine, Notes, Run};
use super::state::State;
use super::tables::{Destination, Jump};

/// The most steps that a `switch` takes to check its index, read its table and jump.
const STEPS_OF_SWITCH: usize = 7;

/// Where each leads, with the bytes that are held there.
pub(super) type Jumps = BTreeMap<StepId, (Destination, u64)>;

pub(super) fn destinations<'n>(
    graph: &Graph,
    machine: &Machine,
    notes: impl Iterator<Item = &'n Notes>,
    budget: &mut Budget,
) -> Option<Jumps> {
    let (seen, mut jumps) = (Seen::in_notes(notes), Jumps::new());
    for &(step, target, Call { held, site, .. }) in &seen.jumps {
        let is_return = matches!(graph.code.steps[step].control, Control::Return(_));
        let destination = seen.jump(graph, machine, site).destination(target, is_return, budget)?;
        jumps.insert(step, (destination, held));
    }
    Some(jumps)
}

/// The cases of the jump at `step`, if the few steps ahead of it show its table and the highest index.
/// That spares a walk of the whole function which would only find them.
pub(super) fn plain_cases(
    graph: &Graph,
    machine: &mut Machine,
    step: StepId,
    budget: &mut Budget,
) -> Option<Vec<u64>> {
    let code = machine.context.code;
    let ahead = graph.is_run_into[..=step].iter().rev().take(STEPS_OF_SWITCH - 1);
    let first = step - ahead.take_while(|&&is_run_into| is_run_into).count();
    let (mut state, mut notes) = (State::at_entry(code.convention, code.word), Notes::default());
    Run { machine, state: &mut state, notes: &mut notes, site: 0 }.steps(graph, first..step + 1);
    let seen = Seen::in_notes([&notes].into_iter());
    let Some(&(_, target, call)) = seen.jumps.last() else { return Some(Vec::new()) };
    seen.jump(graph, machine, call.site).checked_cases(target, budget)
}

#[derive(Default)]
struct Seen {
    /// Each with the value that it jumps to.
    jumps: Vec<(StepId, Value, Call)>,
    limits: FastMap<Value, u64>,
    switches_stack: bool,
}

impl Seen {
    fn in_notes<'n>(notes: impl Iterator<Item = &'n Notes>) -> Self {
        let mut seen = Self::default();
        notes.flat_map(|it| &it.events).for_each(|event| match *event {
            Event::Jump {
                step, call: call @ Call { callee: Callee::Through(target), .. }, ..
            } => {
                seen.jumps.push((step, target, call));
            }
            Event::Limit(value, highest) if value != Value::LOST => {
                let known = seen.limits.entry(value).or_default();
                *known = u64::from(highest).max(*known);
            }
            Event::Switch => seen.switches_stack = true,
            _ => {}
        });
        seen
    }

    fn jump<'j>(&'j self, graph: &'j Graph, machine: &'j Machine, site: u64) -> Jump<'j, 'j> {
        let code = machine.context.code;
        let other = (!graph.range.contains(&site)).then(|| code.holding(site)).flatten();
        let function = other.filter(|it| !it.is_fragment).map_or(&graph.range, |it| &it.range);
        let Self { limits, switches_stack, .. } = self;
        Jump { code, terms: machine.terms, function, switches_stack: *switches_stack, limits }
    }
}
