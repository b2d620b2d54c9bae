//! What the analysis finds.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use size_check_base::{Address, Size};

use super::annotations::Unmatched;
use crate::names::{Names, Pattern, StableName};

#[derive(Clone, Debug)]
pub struct StackUse {
    /// Reset, then the handlers by their first vector, then the tasks.
    pub roots: Vec<Root>,
    pub main: MainStack,
    /// The frames of all functions that some root may reach, largest first.
    pub largest_frames: Vec<Frame>,
    pub unmatched: Vec<Unmatched>,
    /// Each call that creates a task whose entry is not known, with the function that makes it.
    pub unknown_tasks: Vec<(Function, Address)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    /// As the symbol table has it, or the address where there is no symbol.
    pub linked: Arc<str>,
    pub address: Address,
}

impl Function {
    /// Demangled, and without a compiler's suffix. As a pattern, it matches this function.
    pub fn name(&self) -> String {
        Names::new((*self.linked).into()).shown().to_owned()
    }

    /// As reports show it, which is shorter for an async task.
    pub fn shown(&self) -> String {
        self.stable_name().to_string()
    }

    /// The shortest pattern that matches it by name: without parameters or generic arguments.
    pub fn family(&self) -> String {
        let (names, generic) = (Names::new((*self.linked).into()), self.stable_name().of_generic());
        let spellings = names.spellings().filter(|it| !self.linked.starts_with(it));
        let spellings = spellings.chain(generic.as_deref()).chain([names.shown()]);
        let matching = spellings.filter(|it| names.answer_to(&Pattern::new(it)));
        matching.min_by_key(|it| it.len()).unwrap_or(names.shown()).to_owned()
    }

    pub fn stable_name(&self) -> StableName {
        StableName::of(&self.linked).0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: Function,
    pub size: Size,
    /// Whether it also grows by an amount that is only known at run time.
    pub is_dynamic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RootKind {
    Reset,
    Handler,
    Task,
}

impl RootKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reset => "reset",
            Self::Handler => "handler",
            Self::Task => "task",
        }
    }
}

/// Where the processor or a scheduler starts to run code.
#[derive(Clone, Debug)]
pub struct Root {
    pub function: Function,
    pub kind: RootKind,
    /// The exception numbers that lead to a handler.
    pub vectors: Vec<u16>,
    /// Whether it runs on the main stack, and not on one of its own.
    pub is_on_main_stack: bool,
    /// The size of the stack that it runs on.
    pub stack_size: Option<Size>,
    /// What its own stack holds beside the frames of `path`: a trampoline and a saved context.
    pub overhead: Size,
    /// The same, but without the FPU's registers unless the code is known to use them.
    pub known_overhead: Size,
    /// `overhead` and the bytes of `path`. It is a bound if there are no `obstacles`.
    pub depth: Size,
    /// The path that gives the bound or, with no bound, the same as `known_path`.
    pub path: Vec<Step>,
    /// The deepest path that takes no [`Call::Guessed`], goes round no cycle, and reports no failure.
    pub known_path: Vec<Step>,
    /// The part of `depth` that is only needed once a panic, an assertion or a throw has begun.
    pub added_by_failures: Size,
    /// The largest frame that it reaches with no guess and no failure.
    pub largest_known_frame: Frame,
    /// The largest frame that it may reach.
    pub largest_frame: Frame,
    pub assumptions: Vec<Assumption>,
    pub obstacles: Vec<Obstacle>,
}

impl Root {
    pub fn is_bounded(&self) -> bool {
        self.obstacles.is_empty()
    }

    /// `known_overhead` and the bytes of `known_path`.
    pub fn known_depth(&self) -> Size {
        self.known_overhead + self.known_path.iter().map(Step::total).sum()
    }
}

/// One function of a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub frame: Frame,
    /// What it holds while the next step runs: less than its frame for a tail call.
    pub bytes: Size,
    /// More than one in a cycle whose activations are limited.
    pub times: u32,
    /// The instruction that leads to the next step, and how. The last step has none.
    pub call: Option<(Address, Call)>,
}

impl Step {
    pub fn total(&self) -> Size {
        Size(self.bytes.0.saturating_mul(self.times.into()))
    }
}

/// How a callee is known, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Call {
    Direct,
    /// By a `calls` annotation.
    Stated,
    /// Its address was followed to the call: by a table, a vtable's slot, a field or an argument.
    Followed,
    /// Its address is taken, and nothing rules it out.
    Guessed,
}

/// The stack that handlers run on.
#[derive(Clone, Debug)]
pub struct MainStack {
    pub size: Option<Size>,
    /// What the processor pushes for each exception.
    pub exception_frame: Size,
    /// The sum of `nesting`. It is a bound if `is_bounded`.
    pub depth: Size,
    pub is_bounded: bool,
    /// The roots that are active in the worst case.
    pub nesting: Vec<Nested>,
    /// Those of the nesting alone. Each root has its own.
    pub assumptions: Vec<Assumption>,
}

impl MainStack {
    /// The worst case with nested interrupts, if it has a bound.
    pub fn worst(&self) -> Option<Size> {
        self.is_bounded.then_some(self.depth)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nested {
    /// An index in [`StackUse::roots`].
    pub root: usize,
    /// More than one for a handler that several vectors share.
    pub times: u32,
    /// For all `times`, with the exception frames.
    pub bytes: Size,
}

/// Something that a bound rests on, and that the code does not prove. It displays as a clause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// Indirect calls were narrowed by where addresses are stored, and by signature.
    PointersKeepTheirTypes,
    /// An indirect call that could not be followed stays in the image.
    CallsStayInImage,
    /// A function in a table that no call is seen to read is counted once, at any indirect call.
    UnreadEntriesDoNotNest,
    /// A fact about a library.
    Library(&'static str),
    SwitchesStack(Function),
    StatedCalls(Function),
    StatedRecursion(Function, u32),
    StatedFrame(Function, Size),
    StatedPriorities,
    /// A handler that several vectors share, and that never returns, is entered once.
    TrapIsEnteredOnce(Function),
    /// The handlers are those of the vector table in the image.
    VectorsAreFixed,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PointersKeepTheirTypes => f.write_str(
                "a function pointer is read from the field that it was stored in, or called with \
                 its own signature",
            ),
            Self::CallsStayInImage => {
                f.write_str("an indirect call reaches only functions whose address the image takes")
            }
            Self::UnreadEntriesDoNotNest => f.write_str(
                "of the functions in fields that no call reads, at most one is active at a time",
            ),
            Self::Library(fact) => f.write_str(fact),
            Self::SwitchesStack(it) => {
                write!(
                    f,
                    "`{}` sets the stack pointer, and goes on no deeper than it was",
                    it.name()
                )
            }
            Self::StatedCalls(it) => write!(f, "`{}` calls only what `calls` states", it.name()),
            Self::StatedRecursion(it, 1) => write!(f, "`{}` is active at most once", it.name()),
            Self::StatedRecursion(it, most) => {
                write!(f, "`{}` is active at most {most} times", it.name())
            }
            Self::StatedFrame(it, size) => {
                write!(f, "the frame of `{}` is at most {}", it.name(), size.exact())
            }
            Self::StatedPriorities => f.write_str("handlers have the priorities that are stated"),
            Self::TrapIsEnteredOnce(it) => {
                write!(f, "`{}`, which never returns, is entered at most once", it.name())
            }
            Self::VectorsAreFixed => f.write_str("no handler is installed at run time"),
        }
    }
}

/// Why a root has no bound.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// A cycle of calls. `recursion` for the first function limits it.
    Recursion {
        /// Each calls the next, and the last calls the first.
        cycle: Vec<Function>,
        /// An indirect call in the cycle, with its function. If the cycle is not real, `calls` for
        /// that function removes it.
        through_pointer: Option<(Function, Address)>,
    },
    /// `alloca` or an array of variable length. `frame` states its size.
    DynamicFrame { function: Function, site: Address },
    /// A call that leaves the image, or a pointer with no candidate. `calls` states its targets.
    UnknownCall { function: Function, site: Address },
    /// Code that cannot be decoded or followed. `frame` states all that it needs.
    UnreadableCode { function: Function, site: Address },
}
