//! One quick pass over a function's instructions, in the order in which they are stored.

use std::ops::Range;

use size_check_elf::{Flow, StackChange};

use super::code::{Code, FunctionId};

#[derive(Default)]
pub(super) struct Survey {
    /// The sum of all that it pushes, on whichever path.
    pub pushed: u64,
    /// Whether it also sets the stack pointer in ways that need a walk.
    pub needs_walk: bool,
    pub has_pointer_call: bool,
    /// What it calls, and where it jumps to outside itself.
    pub targets: Vec<u64>,
}

impl Survey {
    pub fn of(code: &Code, id: FunctionId) -> Self {
        let range = &code.functions[id].range;
        // Symbols may overlap, and each byte is to be read once.
        let next = code.functions.get(id + 1).map(|next| next.range.start);
        let end = next.filter(|next| range.contains(next)).unwrap_or(range.end);
        Self::up_to(code, range, end)
    }

    /// Of the code in `range`, as far as `end`.
    pub fn up_to(code: &Code, range: &Range<u64>, end: u64) -> Self {
        let mut survey = Self::default();
        survey.targets.extend((end < range.end).then_some(end));
        for run in code.runs_in(range.start..end) {
            code.processor.survey(run, &mut |flow, stack| {
                match flow {
                    Flow::Call(target) => survey.targets.push(target.value()),
                    Flow::Jump(target) | Flow::TailCall(target) => {
                        let target = target.value();
                        survey.targets.extend((!range.contains(&target)).then_some(target));
                    }
                    Flow::IndirectCall | Flow::IndirectJump => survey.has_pointer_call = true,
                    Flow::Next | Flow::Return | Flow::Trap => {}
                }
                match stack {
                    _ if flow != Flow::Next => {}
                    StackChange::By(change) => survey.pushed += change.min(0).unsigned_abs(),
                    StackChange::Unknown => survey.needs_walk = true,
                }
            });
        }
        survey
    }
}
