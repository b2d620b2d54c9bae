//! Makes a [`Body`] of what the last run of each block has noted.

use size_check_elf::Locals;

use super::super::values::Value;
use super::body::{Body, Summary};
use super::graph::Graph;
use super::jumps::Jumps;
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
