//! Whether any path can outgrow the stack, decided without following calls or reading DWARF.
//!
//! A known path enters no function twice. So it is no deeper than all frames together, less those
//! that can only be its last.

use size_check_base::Size;
use size_check_elf::{Locals, Processor};

use super::code::Code;
use super::survey::Survey;
use super::walk::{Context, SharedBudget, Walker};
use crate::layout::Layout;

/// What a leaf on x86-64 may use below its stack pointer.
const RED_ZONE: u64 = 128;

/// False if it may not. None if the stack's size is not known.
pub(crate) fn fits(layout: &Layout, processor: &'static dyn Processor) -> Option<bool> {
    // The stack of a task may be of any size.
    if super::tasks::has_kernel(layout.elf) {
        return Some(false);
    }
    let rooms = layout.stack.iter().flat_map(|stack| [stack.known_room(), stack.reset_room()]);
    let room = rooms.flatten().min()?;
    let code = Code::new(layout, processor);
    let context = Context { code: &code, summaries: &|_| None, has_landing_pads: false };
    let (mut walker, budget) = (Walker::default(), SharedBudget::of(&code));
    let return_address = if code.convention.link.is_some() { 0 } else { code.word.into() };
    let (mut callers, mut largest_leaf) = (layout.elf.architecture.exceptions.frame_with_fpu, 0);
    // Static functions have no symbols after `--discard-all`, and assembly may have none.
    for range in code.unnamed_ranges() {
        let survey = Survey::up_to(&code, &range, range.end);
        if survey.needs_walk {
            return Some(false);
        }
        callers = callers + Size(survey.pushed);
    }
    for id in 0..code.functions.len() {
        let survey = Survey::of(&code, id);
        let frame = match survey.needs_walk {
            true => walker.walk(&context, id, &Locals::default(), &budget).frame,
            false => survey.pushed + return_address,
        };
        match survey.has_pointer_call || !survey.targets.is_empty() {
            true => callers = callers + Size(frame),
            false => largest_leaf = largest_leaf.max(frame),
        }
        if callers + Size(largest_leaf) + Size(RED_ZONE) > room {
            return Some(false);
        }
    }
    Some(callers <= room)
}
