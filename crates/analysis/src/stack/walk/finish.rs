//! Makes a [`Body`] of what the last run of each block has noted.

use size_check_elf::{Local, Locals};

use super::super::values::Value;
use super::body::{Body, MOST_VARIABLES, Summary};
use super::graph::Graph;
use super::hints::Hints;
use super::jumps::Jumps;
use super::may_point_to_code;
use super::run::{Event, Machine};
use super::settle::Visit;
use super::state::is_saved;
use super::tables::Destination;

pub(super) fn finish(
    graph: &Graph,
    machine: &Machine,
    visits: &[Visit],
    jumps: &Jumps,
    locals: &Locals,
) -> Body {
    let (context, convention) = (machine.context, machine.context.code.convention);
    let frame =
        visits.iter().map(|visit| visit.notes.lowest).min().unwrap_or(0).min(0).unsigned_abs();
    let mut body = Body { frame, uses_fpu: machine.uses_fpu, ..Body::new(convention) };
    let (mut returns, mut differing, mut by_callees) = (false, 0, 0);
    let notes = visits.iter().map(|visit| &visit.notes);
    body.arguments.reserve_exact(notes.clone().map(|it| it.arguments.len()).sum());
    let events = || notes.clone().flat_map(|notes| &notes.events);
    body.calls.reserve_exact(events().filter(|it| matches!(it, Event::Call(_))).count());
    body.stores.reserve_exact(events().filter(|it| matches!(it, Event::Store(_))).count());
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
            Event::Use(pointer) => {
                let code = context.code;
                body.used_addresses.extend(code.pointed_to(pointer).map(|_| pointer));
            }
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

    body.cases = graph.cases(context);
    body.calls.sort_by_key(|call| call.site);
    body.stores.sort_by_key(|store| store.site);
    body.exposed.sort_unstable();
    body.exposed.dedup();
    if !body.addresses.is_empty() {
        let merged = machine.terms.merged().iter();
        body.merged_addresses =
            merged.filter_map(|&it| may_point_to_code(context.code, it)).collect();
    }
    let new_ids;
    (body.terms, new_ids) = machine.terms.pruned(body.values_mut());
    place_variables(&mut body, graph, machine, locals);

    let mut hints = Vec::with_capacity(locals.in_registers.len());
    for (_, value, local) in machine.probes.values(locals) {
        if let Some(term) = new_ids[value.term as usize].filter(|&term| term > Value::LOST.term)
            && !is_saved(machine.terms, value)
        {
            hints.push((Value { term, ..value }, local));
        }
    }
    add_hints_of_stores(&body, &mut hints);
    body.hints = Hints::new(hints, body.terms.count());
    body
}

fn place_variables(body: &mut Body, graph: &Graph, machine: &Machine, locals: &Locals) {
    let convention = machine.context.code.convention;
    // Clang counts a parameter from the stack pointer as it is after the prologue.
    let probed =
        machine.probes.values(locals).filter(|it| it.2.is_address && it.0 != graph.range.start);
    let probed = probed.filter_map(|(_, value, local)| Some((value.in_frame()?, local)));
    // Arguments may be pushed for a call, so the frame is set up at the shallowest one.
    let at_calls = body.calls.iter().filter(|call| !call.is_tail).map(|call| call.held).min();
    let fixed = locals.in_frame.iter().filter_map(|&(base, local)| {
        let base = match base {
            None => 0,
            Some(it) if it == convention.stack_pointer => -(at_calls.unwrap_or(body.frame) as i64),
            Some(it) => {
                machine.frame_bases[it.index()].filter(|_| convention.scratch & it.bit() == 0)?
            }
        };
        Some((base, local))
    });
    let mut variables = Vec::with_capacity(locals.in_frame.len());
    variables
        .extend(probed.chain(fixed).map(|(base, it)| (base.wrapping_sub(it.offset.into()), it)));
    variables.sort_by_key(|&(start, _)| start);
    variables.dedup_by_key(|&mut (start, local)| (start, local.variable, local.piece));
    body.frame_variables = variables;
}

/// Code that is not optimised keeps its variables in the frame, so a store there shows a value's type.
fn add_hints_of_stores(body: &Body, hints: &mut Vec<(Value, Local)>) {
    let variables = &body.frame_variables;
    for store in body.stores.iter().filter(|store| store.value.term > Value::LOST.term) {
        let Some(offset) = store.address.in_frame() else { continue };
        let onward = &variables[variables.partition_point(|it| it.0 < offset)..];
        let here = onward.iter().take_while(|&&(start, _)| start == offset).take(MOST_VARIABLES);
        let whole = here.filter(|(_, local)| local.piece.is_none_or(|it| it.start == 0));
        let as_value = |local| Local { is_address: false, offset: 0, ..local };
        hints.extend(whole.map(|&(_, local)| (store.value, as_value(local))));
    }
}
