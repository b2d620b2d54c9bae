//! Whether any path can outgrow the stack, decided without following calls or reading DWARF.
//!
//! A known path enters no function twice. So it is no deeper than all frames together, less those
//! that can only be its last.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use size_check_base::{Size, parallel};
use size_check_elf::{Locals, Processor};

use super::code::Code;
use super::survey::Survey;
use super::walk::{Context, SharedBudget, Walker, threads_for};
use crate::layout::Layout;

/// What a leaf on x86-64 may use below its stack pointer.
const RED_ZONE: Size = Size(128);

/// False if it may not. None if the stack's size is not known.
pub(crate) fn fits(layout: &Layout, processor: &'static dyn Processor) -> Option<bool> {
    // The stack of a task may be of any size.
    if super::tasks::has_kernel(layout.elf) {
        return Some(false);
    }
    let rooms = layout.stack.iter().flat_map(|stack| [stack.known_room(), stack.reset_room()]);
    let room = rooms.flatten().min()?;
    let code = Code::new(layout, processor);
    let return_address = if code.convention.link.is_some() { 0 } else { code.word.into() };
    let mut callers = layout.elf.architecture.exceptions.frame_with_fpu;
    // Static functions have no symbols after `--discard-all`, and assembly may have none.
    for range in code.unnamed_ranges() {
        let survey = Survey::up_to(&code, &range, range.end);
        if survey.needs_walk {
            return Some(false);
        }
        callers = callers + Size(survey.pushed);
    }
    let budget = SharedBudget::of(&code);
    let (callers, largest_leaf) = (AtomicU64::new(callers.0), AtomicU64::new(0));
    let fit = || Size(callers.load(Relaxed)) + Size(largest_leaf.load(Relaxed)) + RED_ZONE <= room;
    let add_frame = |walker: &mut Walker, id| {
        let (survey, summaries) = (Survey::of(&code, id), &|_| None);
        let context = Context { code: &code, summaries, has_landing_pads: false };
        let frame = match survey.needs_walk {
            true => walker.walk(&context, id, &Locals::default(), &budget).frame,
            false => survey.pushed + return_address,
        };
        match survey.has_pointer_call || !survey.targets.is_empty() {
            true => {
                _ = callers.fetch_update(Relaxed, Relaxed, |sum| Some(sum.saturating_add(frame)))
            }
            false => _ = largest_leaf.fetch_max(frame, Relaxed),
        }
    };
    let add_while_they_fit = |walker: &mut Walker, id| fit().then(|| add_frame(walker, id));
    parallel::map(code.functions.len(), threads_for(code.size()), &add_while_they_fit);
    Some(budget.left() > 0 && fit())
}
