//! An image's `stack`. docs/stack.md describes the fields.

use serde::Serialize;
use size_check_base::{Delta, Size};
use size_check_budget::stack::{GrownFrame, NestedRoot, RootFigures, StackFigures, UnknownTask};

#[derive(Serialize)]
pub struct Stack<'a> {
    pub worst: Option<Size>,
    pub depth: Size,
    pub previous: Option<Size>,
    pub was_bounded: Option<bool>,
    pub delta: Option<Delta>,
    pub room: Option<Size>,
    pub max: Option<Size>,
    pub max_growth: Option<Size>,
    pub left: Option<Size>,
    pub over: Option<Size>,
    pub exception_frame: Size,
    pub nesting: &'a [NestedRoot],
    pub assumptions: &'a [String],
    pub roots: &'a [RootFigures],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub unknown_tasks: &'a [UnknownTask],
    pub to_state: &'a [String],
    pub grown_frames: &'a [GrownFrame],
    /// Only `stack` has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<Vec<Frame>>,
}

#[derive(Serialize)]
pub struct Frame {
    pub name: String,
    pub size: Size,
    pub dynamic: bool,
    pub defined_at: Option<String>,
}

impl<'a> Stack<'a> {
    /// The gate and `diff` have the stack where it has a budget or an older build. `is_subject`
    /// says that the command is about the stack.
    pub fn new(stack: &'a StackFigures, is_subject: bool) -> Option<Self> {
        let (left, over) = super::left_and_over(stack.headroom());
        let frames = stack.frames.iter().map(|frame| Frame {
            name: frame.name.to_string(),
            size: frame.size,
            dynamic: frame.is_dynamic,
            defined_at: frame.defined_at.as_ref().map(ToString::to_string),
        });
        (is_subject || stack.has_budget() || stack.was_bounded.is_some()).then(|| Self {
            worst: stack.worst(),
            depth: stack.main.used,
            previous: stack.main.previous,
            was_bounded: stack.was_bounded,
            delta: stack.delta(),
            room: stack.room,
            max: stack.main.max(),
            max_growth: stack.max_growth.as_ref().map(|most| most.value),
            left,
            over,
            exception_frame: stack.exception_frame,
            nesting: &stack.nesting,
            assumptions: &stack.assumptions,
            roots: &stack.roots,
            unknown_tasks: &stack.unknown_tasks,
            to_state: &stack.to_state,
            grown_frames: &stack.grown_frames,
            frames: is_subject.then(|| frames.collect()),
        })
    }
}
