//! The worst case of the main stack: the deepest handler of each priority, all active at once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use size_check_base::Size;

use super::program::Program;
use super::roots::Entry;
use super::usage::{Assumption, MainStack, Nested, Root, RootKind};
use crate::layout::{Layout, ResetStack};

/// `roots` has the measures of `entries`, of which reset is the first.
pub(super) fn worst_case(
    layout: &Layout,
    program: &Program,
    entries: &[Entry],
    roots: &[Root],
) -> MainStack {
    let exceptions = layout.elf.architecture.exceptions;
    let exception_frame = program.exception_frame();
    let mut assumptions = Vec::new();
    // Each item is a root that may be active beside all the others.
    let (mut fixed, mut configurable, mut by_priority) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, entry) in entries.iter().enumerate().filter(|(_, it)| it.kind == RootKind::Handler)
    {
        let own = entry.vectors.iter().filter(|&&it| it < exceptions.first_configurable).count();
        let others = entry.vectors.len().max(1) - own;
        if entry.vectors.len() > 1 && !program.bodies[entry.function].summary.returns {
            assumptions.push(Assumption::TrapIsEnteredOnce(roots[index].function.clone()));
            fixed.push(index);
            continue;
        }
        fixed.extend(std::iter::repeat_n(index, own));
        match entry.priority.filter(|_| others > 0) {
            Some(priority) => {
                let deepest = by_priority.entry(priority).or_insert(index);
                *deepest =
                    if roots[index].depth > roots[*deepest].depth { index } else { *deepest };
            }
            None => configurable.extend(std::iter::repeat_n(index, others)),
        }
    }
    assumptions.extend((!by_priority.is_empty()).then_some(Assumption::StatedPriorities));
    configurable.extend(by_priority.into_values());
    configurable.sort_by_key(|&index| Reverse(roots[index].depth));
    configurable.truncate(exceptions.priorities.into());

    let mut times = BTreeMap::new();
    fixed
        .into_iter()
        .chain(configurable)
        .for_each(|index| *times.entry(index).or_insert(0u32) += 1);
    let nested = |(root, times): (usize, u32)| {
        let bytes = Size((roots[root].depth + exception_frame).0.saturating_mul(times.into()));
        Nested { root, times, bytes }
    };
    let mut nesting: Vec<_> = times.into_iter().map(nested).collect();
    nesting.sort_by_key(|nested| Reverse(nested.bytes));
    assumptions.extend((!nesting.is_empty()).then_some(Assumption::VectorsAreFixed));

    let total = |nesting: &[Nested]| nesting.iter().map(|nested| nested.bytes).sum::<Size>();
    let reset = Nested { root: 0, times: 1, bytes: roots[0].depth };
    let stack = layout.stack.as_ref();
    match stack.map_or(ResetStack::Main, |stack| stack.reset) {
        ResetStack::Main => nesting.insert(0, reset),
        other => {
            // The first exception's frame goes on the stack of the thread that it interrupts.
            nesting
                .iter_mut()
                .take(1)
                .for_each(|first| first.bytes = first.bytes - exception_frame);
            if other == ResetStack::MainBeforeInterrupts && reset.bytes > total(&nesting) {
                nesting = vec![reset];
            }
        }
    }
    MainStack {
        size: stack.and_then(|stack| stack.known_room()),
        exception_frame,
        depth: total(&nesting),
        is_bounded: roots.iter().filter(|root| root.is_on_main_stack).all(Root::is_bounded),
        nesting,
        assumptions,
    }
}
