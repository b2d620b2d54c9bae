//! Walks one function: follows the stack pointer and every other value through its control flow.
//!
//! The blocks are run on symbolic values until nothing changes. Then the jumps through registers are
//! resolved, and if that finds more code, the walk starts again.

mod all;
mod blocks;
mod body;
mod graph;
mod merge;
mod probes;
mod run;
mod settle;
mod state;
mod tables;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use size_check_base::{FastMap, FastSet};
use size_check_elf::{CaseTable, Control, Locals, Register};

use super::code::{Code, FunctionId};
use super::values::{Terms, Value};
pub(super) use all::{Walks, threads_for};
pub(super) use body::{Body, Call, Callee, MOST_VARIABLES, Summary};
use graph::Graph;
use probes::Probes;
use run::{Event, Machine};
use settle::{Visit, Visits};
use state::is_saved;
use tables::{Destination, Jump};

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
        body.unwrap_or_else(|| {
            self.terms.start(code.word, code.convention.arguments);
            Body { unreadable_at: Some(range.start), ..Body::new(code.convention, &self.terms) }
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
        self.graph.start(code.functions[id].range.clone());
        let mut followed = FastSet::default();
        loop {
            self.graph.explore(context, budget)?;
            // With no `switch` to resolve, the landing pads are known at once.
            if context.has_landing_pads && code.tells_data && !self.graph.has_indirect_jump() {
                self.graph.explore_the_rest(context, budget)?;
            }
            self.terms.start(code.word, code.convention.arguments);
            self.probes.place(&self.graph, locals);
            let mut machine = Machine {
                context,
                terms: &mut self.terms,
                of_effects: vec![None; self.graph.code.effects.len()],
                of_steps: vec![None; self.graph.code.steps.len()],
                probes: &mut self.probes,
                saved: 0,
                frame_bases: [None; Register::COUNT],
                at_deepest_call: None,
                uses_fpu: false,
                is_dynamic: false,
            };
            self.visits.settle(&self.graph, &mut machine, budget)?;
            let visits = self.visits.all();
            let jumps = destinations(&self.graph, &machine, visits, budget)?;

            let (known, mut is_lost) = (followed.len(), false);
            for (&step, (destination, held)) in &jumps {
                match destination {
                    Destination::Places(places) => {
                        let new = places.iter().filter(|&&place| followed.insert((step, place)));
                        new.for_each(|&place| self.graph.add_jump(step, place));
                    }
                    // It may be a `switch` that is not understood, or a return that comes back.
                    Destination::Unknown => is_lost = true,
                    Destination::Return => is_lost |= *held > 0,
                    Destination::Unreadable => {}
                }
            }
            if followed.len() > known {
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
}

/// Where each jump through a register leads, with the bytes that are held there.
fn destinations(
    graph: &Graph,
    machine: &Machine,
    visits: &[Visit],
    budget: &mut Budget,
) -> Option<Jumps> {
    let events = || visits.iter().flat_map(|visit| &visit.notes.events);
    let mut limits = FastMap::default();
    for event in events() {
        if let Event::Limit(value, highest) = *event {
            let known = limits.entry((value.term, value.offset)).or_insert(highest);
            *known = highest.max(*known);
        }
    }
    let limit_of = |value: Value| {
        let is_known = value != Value::LOST;
        limits.get(&(value.term, value.offset)).filter(|_| is_known).map(|&it| it.into())
    };
    let switches_stack = events().any(|event| matches!(event, Event::Switch));
    let (code, mut jumps) = (machine.context.code, Jumps::new());
    for event in events() {
        let Event::Jump {
            step,
            call: Call { callee: Callee::Through(target), held, site, .. },
            ..
        } = *event
        else {
            continue;
        };
        let is_own = graph.range.contains(&site);
        let function = code.holding(site).filter(|it| !is_own && !it.is_fragment);
        let function = function.map_or(&graph.range, |it| &it.range);
        let jump =
            Jump { code, terms: machine.terms, function, switches_stack, limit_of: &limit_of };
        let is_return = matches!(graph.code.steps[step].control, Control::Return(_));
        jumps.insert(step, (jump.destination(target, is_return, budget)?, held));
    }
    Some(jumps)
}

fn finish(
    graph: &Graph,
    machine: &Machine,
    visits: &[Visit],
    jumps: &Jumps,
    locals: &Locals,
) -> Body {
    let (context, convention) = (machine.context, machine.context.code.convention);
    let frame =
        visits.iter().map(|visit| visit.notes.lowest).min().unwrap_or(0).min(0).unsigned_abs();
    let mut body =
        Body { frame, uses_fpu: machine.uses_fpu, ..Body::new(convention, machine.terms) };
    let (mut returns, mut differing, mut by_callees) = (false, 0, 0);
    let notes = visits.iter().map(|visit| &visit.notes);
    body.arguments.reserve_exact(notes.clone().map(|it| it.arguments.len()).sum());
    for (notes, event) in notes.flat_map(|notes| notes.events.iter().map(move |it| (notes, it))) {
        match *event {
            Event::Call(call) => body.add_call(call, &notes.arguments),
            Event::Jump { step, call, differing: own } => {
                match jumps.get(&step).map(|(destination, _)| destination) {
                    Some(Destination::Places(_)) => continue,
                    Some(Destination::Return) => {}
                    Some(Destination::Unreadable) => body.unreadable_at = Some(call.site),
                    Some(Destination::Unknown) | None => {
                        by_callees |= convention.scratch;
                        body.results.push(Value::LOST);
                        body.add_call(call, &notes.arguments);
                    }
                }
                (returns, differing) = (true, differing | own);
            }
            Event::Exit(target, own) => {
                let callee = context.summary(target);
                if callee.returns {
                    (returns, differing) = (true, differing | own);
                    by_callees |= callee.changes;
                }
            }
            Event::Store(store) => body.stores.push(store),
            Event::Result(value) => body.results.push(value),
            Event::Address(pointer) => body.addresses.push(pointer),
            Event::Literal(address) => body.literals.push(address),
            Event::Expose(offset) => body.exposed.push(offset),
            Event::Dynamic(site) => body.dynamic_at = body.dynamic_at.or(Some(site)),
            Event::Unreadable(site) => body.unreadable_at = body.unreadable_at.or(Some(site)),
            Event::Switch => body.switches_stack = true,
            Event::Limit(..) => {}
        }
    }
    if body.unreadable_at.is_none() {
        let restored = machine.saved & !convention.scratch | convention.stack_pointer.bit();
        body.summary = Summary { returns, changes: (differing | by_callees) & !restored };
    }

    for (address, value, local) in machine.probes.values(locals) {
        match value.in_frame() {
            // Clang counts a parameter from the stack pointer as it is after the prologue.
            Some(_) if address == graph.range.start => {}
            Some(at) if local.is_address => {
                body.frame_variables.push((at.wrapping_sub(local.offset.into()), local))
            }
            _ if value.term > Value::LOST.term && !is_saved(machine.terms, value) => {
                body.hints.push((value, local));
            }
            _ => {}
        }
    }
    // Arguments may be pushed for a call, so the frame is set up at the shallowest one.
    let at_calls = body.calls.iter().filter(|call| !call.is_tail).map(|call| call.held).min();
    let placed = locals.in_frame.iter().filter_map(|&(base, local)| {
        let base = match base {
            None => 0,
            Some(it) if it == convention.stack_pointer => -(at_calls.unwrap_or(frame) as i64),
            Some(it) => {
                machine.frame_bases[it.index()].filter(|_| convention.scratch & it.bit() == 0)?
            }
        };
        Some((base.wrapping_sub(local.offset.into()), local))
    });
    body.frame_variables.extend(placed);
    body.frame_variables.sort_by_key(|&(start, _)| start);
    body.frame_variables.dedup_by_key(|&mut (start, local)| (start, local.variable, local.piece));
    body.cases = graph.cases(context);
    body.calls.sort_by_key(|call| call.site);
    body.stores.sort_by_key(|store| store.site);
    body.exposed.sort_unstable();
    body.exposed.dedup();
    body.complete_hints();
    body
}

/// By step.
type Jumps = std::collections::BTreeMap<usize, (Destination, u64)>;
