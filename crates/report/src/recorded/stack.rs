//! The stack of a recorded image.

use serde::Deserialize;
use size_check_base::Size;
use size_check_budget::config::Stated;
use size_check_budget::stack::{GrownFrame, NestedRoot, RootFigures, StackFigures, UnknownTask};

use super::figures::total;

#[derive(Deserialize)]
pub(super) struct Stack {
    worst: Option<Size>,
    depth: Size,
    previous: Option<Size>,
    was_bounded: Option<bool>,
    room: Option<Size>,
    max: Option<Size>,
    max_growth: Option<Size>,
    exception_frame: Size,
    nesting: Vec<NestedRoot>,
    assumptions: Vec<String>,
    roots: Vec<RootFigures>,
    #[serde(default)]
    unknown_tasks: Vec<UnknownTask>,
    to_state: Vec<String>,
    grown_frames: Vec<GrownFrame>,
}

impl Stack {
    pub fn read(self) -> StackFigures {
        StackFigures {
            main: total(self.depth, self.max, self.previous),
            is_bounded: self.worst.is_some(),
            was_bounded: self.was_bounded,
            max_growth: self.max_growth.map(Stated::typed),
            room: self.room,
            exception_frame: self.exception_frame,
            nesting: self.nesting,
            assumptions: self.assumptions,
            roots: self.roots,
            unknown_tasks: self.unknown_tasks,
            to_state: self.to_state,
            grown_frames: self.grown_frames,
            ..StackFigures::default()
        }
    }
}
