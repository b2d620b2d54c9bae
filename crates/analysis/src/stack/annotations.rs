//! What the user states about the stack, where the code does not show it.

use size_check_base::Size;

use crate::names::Pattern;

/// Each entry starts with a pattern for the names of functions.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// All that the indirect calls of a function can reach. The function may be an inlined one.
    pub calls: Vec<(Pattern, Vec<Pattern>)>,
    /// The most activations of a function at one time.
    pub recursion: Vec<(Pattern, u32)>,
    /// The whole frame of a function, where its size is only known at run time.
    pub frames: Vec<(Pattern, Size)>,
    /// The entry of a task, and the size of its stack.
    pub tasks: Vec<(Pattern, Size)>,
    /// Handlers of one priority do not interrupt each other.
    pub priorities: Vec<(Pattern, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnnotationKind {
    Calls,
    Recursion,
    Frame,
    Tasks,
    Priorities,
}

/// An annotation that matched nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmatched {
    pub kind: AnnotationKind,
    /// Its index in the list of its kind.
    pub index: usize,
    pub mismatch: Mismatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// No function has the name.
    NoFunction,
    /// The functions of that name make no indirect call, are in no cycle, or are no handlers.
    NoEffect,
    /// No function has the name of the `calls` target with this index.
    NoTarget(usize),
}
