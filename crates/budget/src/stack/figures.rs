//! The stack's figures. The types that derive `Serialize` are part of the JSON report.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use size_check_analysis::stack::{self as analysis, Call, Function, RootKind, StackUse};
use size_check_analysis::{Image, LineMap, StableName};
use size_check_base::{Address, Delta, Size};
use size_check_elf::SourceLine;

use super::obstacles::{self, Advice};
use crate::config::{Amount, ImageConfig, Stated};
use crate::{Headroom, Total};

#[derive(Clone, Debug, Default)]
pub struct StackFigures {
    /// The main stack with nested interrupts. With no bound, `used` is the most that is known.
    pub main: Total,
    pub is_bounded: bool,
    /// None with no older build.
    pub was_bounded: Option<bool>,
    pub max_growth: Option<Stated<Size>>,
    /// The size of the main stack.
    pub room: Option<Size>,
    /// What the processor pushes for each exception.
    pub exception_frame: Size,
    /// The roots that are active in the worst case: reset, then the largest. They add up to `main`.
    pub nesting: Vec<NestedRoot>,
    /// Those of the nesting alone.
    pub assumptions: Vec<String>,
    pub roots: Vec<RootFigures>,
    pub unknown_tasks: Vec<UnknownTask>,
    /// Lines of budgets.toml that would bound every root, with figures for the user to correct.
    pub to_state: Vec<String>,
    /// Of all functions that a root may reach, largest first.
    pub frames: Vec<FrameFigures>,
    /// The frames that are larger than in the older build, or new; the largest change first.
    pub grown_frames: Vec<GrownFrame>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedRoot {
    pub name: String,
    pub kind: RootKind,
    pub times: u32,
    /// For all `times`, with the exception frames.
    pub bytes: Size,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootFigures {
    pub name: String,
    /// As the symbol table has it.
    pub symbol: String,
    pub kind: RootKind,
    /// The exception numbers that lead to a handler.
    pub vectors: Vec<u16>,
    pub depth: Size,
    pub bounded: bool,
    pub stack_size: Option<Size>,
    pub on_main_stack: bool,
    /// The part of `depth` that is in no step of `path`: a task's trampoline and saved context.
    pub overhead: Size,
    /// The part of `depth` that is only needed once a panic, an assertion or a throw has begun.
    pub added_by_failures: Size,
    /// The depth of the deepest path that rests on no guess.
    pub known_depth: Size,
    pub previous: Option<Size>,
    pub was_bounded: Option<bool>,
    /// None unless both builds have a bound, or neither has.
    pub delta: Option<Delta>,
    pub path: Vec<PathStep>,
    pub assumptions: Vec<String>,
    pub obstacles: Vec<ObstacleFigures>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathStep {
    pub name: String,
    pub frame: Size,
    /// Whether the frame also grows by an amount that is only known at run time.
    pub dynamic: bool,
    /// What it holds while the next step runs, for all `times`.
    pub bytes: Size,
    pub times: u32,
    /// How the next step is known. The last has none.
    pub call: Option<Call>,
    /// The line of that call, or of the last function.
    pub at: Option<String>,
}

/// Why a root has no bound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObstacleFigures {
    /// The key of `[image.NAME.stack]` that removes it, if it is stated for `function`.
    pub annotation: String,
    pub function: String,
    pub at: Option<String>,
    pub message: String,
}

/// A call that creates a task whose entry is not known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnknownTask {
    /// The function that makes the call.
    pub function: String,
    pub at: Option<String>,
}

#[derive(Clone, Debug)]
pub struct FrameFigures {
    pub name: StableName,
    pub size: Size,
    pub is_dynamic: bool,
    pub defined_at: Option<SourceLine>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GrownFrame {
    pub name: String,
    pub size: Size,
    /// None for a function that was not reached before.
    pub previous: Option<Size>,
    pub delta: Delta,
    pub defined_at: Option<String>,
}

/// The source lines of the calls and the functions that are shown.
pub(crate) struct Places {
    sites: LineMap,
    definitions: LineMap,
}

impl Places {
    pub fn find(image: &Image, sites: Vec<Address>, functions: &HashSet<Address>) -> Self {
        let [sites, definitions] = image.lines_of(sites, functions);
        Self { sites, definitions }
    }

    pub fn of_site(&self, site: Address) -> Option<String> {
        self.sites.get(&site).map(SourceLine::to_string)
    }

    pub fn of_function(&self, function: &Function) -> Option<String> {
        self.definition(function).map(SourceLine::to_string)
    }

    pub fn definition(&self, function: &Function) -> Option<&SourceLine> {
        self.definitions.get(&function.address)
    }

    pub fn of_step(&self, step: &analysis::Step) -> Option<String> {
        let call = step.call.and_then(|(site, _)| self.of_site(site));
        call.or_else(|| self.of_function(&step.frame.function))
    }
}

/// `uart.c:20` of `drivers/uart.c:20`, for a list that names the function beside it.
pub(crate) fn in_its_file(line: &str) -> String {
    line.rsplit('/').next().unwrap_or(line).to_owned()
}

impl StackFigures {
    pub fn new(image: &Image, config: &ImageConfig, usage: &StackUse) -> Self {
        let steps = || usage.roots.iter().flat_map(|root| &root.path);
        let obstacles = || usage.roots.iter().flat_map(|root| &root.obstacles);
        let sites = steps().filter_map(|step| Some(step.call?.0));
        let sites = sites.chain(usage.unknown_tasks.iter().map(|&(_, site)| site));
        let sites = sites.chain(obstacles().filter_map(obstacles::site)).collect();
        let frames = usage.largest_frames.iter().chain(steps().map(|step| &step.frame));
        let places = Places::find(image, sites, &frames.map(|it| it.function.address).collect());

        let main = &usage.main;
        let in_bytes = |amount: &Option<Stated<Amount>>| amount.as_ref()?.in_bytes(main.size);
        let nesting = main.nesting.iter().map(|nested| {
            let (root, times, bytes) = (&usage.roots[nested.root], nested.times, nested.bytes);
            NestedRoot { name: root.function.shown(), kind: root.kind, times, bytes }
        });
        let mut nesting: Vec<_> = nesting.collect();
        nesting.sort_by_key(|it| (it.kind == RootKind::Handler, std::cmp::Reverse(it.bytes)));
        let frames = usage.largest_frames.iter().map(|frame| FrameFigures {
            name: frame.function.stable_name(),
            size: frame.size,
            is_dynamic: frame.is_dynamic,
            defined_at: places.definitions.get(&frame.function.address).cloned(),
        });
        let unknown_tasks = usage.unknown_tasks.iter().map(|(function, site)| UnknownTask {
            function: function.shown(),
            at: places.of_site(*site),
        });
        Self {
            main: Total { used: main.depth, max: in_bytes(&config.stack.max), previous: None },
            is_bounded: main.is_bounded,
            was_bounded: None,
            max_growth: in_bytes(&config.stack.max_growth),
            room: main.size,
            exception_frame: main.exception_frame,
            nesting,
            assumptions: main.assumptions.iter().map(ToString::to_string).collect(),
            roots: usage.roots.iter().map(|root| RootFigures::new(root, &places)).collect(),
            unknown_tasks: unknown_tasks.collect(),
            to_state: Advice::new(config, usage, obstacles()).lines(),
            frames: frames.collect(),
            grown_frames: Vec::new(),
        }
    }

    /// The main stack's worst case, if it has a bound.
    pub fn worst(&self) -> Option<Size> {
        self.is_bounded.then_some(self.main.used)
    }

    /// None unless both builds have a bound, or neither has.
    pub fn delta(&self) -> Option<Delta> {
        self.main.delta().filter(|_| self.was_bounded == Some(self.is_bounded))
    }

    pub fn has_budget(&self) -> bool {
        self.main.max.is_some() || self.max_growth.is_some()
    }

    /// Its budget, or its room if that is less.
    pub fn limit(&self) -> Option<Size> {
        self.main.max().into_iter().chain(self.room).min()
    }

    /// With no bound, nothing is known to be left.
    pub fn headroom(&self) -> Option<Headroom> {
        headroom(self.main.used, self.is_bounded, self.limit())
    }

    /// The steps of the paths that are active in the worst case.
    pub(crate) fn worst_steps(&self) -> impl Iterator<Item = &PathStep> {
        let active: HashSet<_> = self.nesting.iter().map(|nested| &nested.name).collect();
        let roots =
            self.roots.iter().filter(move |it| it.on_main_stack && active.contains(&it.name));
        roots.flat_map(|root| &root.path)
    }

    /// The roots whose depth differs from the older build's, the largest change first.
    pub fn changed_roots(&self) -> Vec<&RootFigures> {
        let is_compared = self.was_bounded.is_some();
        let has_changed = |root: &&RootFigures| match root.previous {
            Some(_) => root.delta != Some(Delta(0)),
            None => is_compared && !root.depth.is_zero(),
        };
        let mut roots: Vec<_> = self.roots.iter().filter(has_changed).collect();
        roots.sort_by_key(|it| std::cmp::Reverse(it.delta.map_or(it.depth, Delta::magnitude)));
        roots
    }

    /// Of the root that changed the most. None if no depth differs from the older build's.
    pub fn largest_change(&self) -> Option<Size> {
        self.changed_roots().first().map(|root| root.delta.map_or(root.depth, Delta::magnitude))
    }

    /// Whether a depth differs from the older build's, or a frame that both have grew.
    pub fn has_changed(&self) -> bool {
        self.was_bounded.is_some() && self.delta() != Some(Delta(0))
            || !self.changed_roots().is_empty()
            || self.grown_frames.iter().any(|frame| frame.previous.is_some())
    }
}

impl RootFigures {
    fn new(root: &analysis::Root, places: &Places) -> Self {
        let path = root.path.iter().map(|step| PathStep {
            name: step.frame.function.shown(),
            frame: step.frame.size,
            dynamic: step.frame.is_dynamic,
            bytes: step.total(),
            times: step.times,
            call: step.call.map(|(_, how)| how),
            at: places.of_step(step),
        });
        Self {
            symbol: root.function.linked.to_string(),
            vectors: root.vectors.clone(),
            stack_size: root.stack_size,
            on_main_stack: root.is_on_main_stack,
            overhead: root.overhead,
            added_by_failures: root.added_by_failures,
            known_depth: root.known_depth(),
            path: path.collect(),
            assumptions: root.assumptions.iter().map(ToString::to_string).collect(),
            obstacles: root.obstacles.iter().map(|it| obstacles::describe(it, places)).collect(),
            ..Self::bare(root.function.shown(), root.kind, root.depth, root.is_bounded())
        }
    }

    /// All that a baseline knows of a root.
    pub(super) fn bare(name: String, kind: RootKind, depth: Size, bounded: bool) -> Self {
        Self {
            symbol: name.clone(),
            name,
            kind,
            vectors: Vec::new(),
            depth,
            bounded,
            stack_size: None,
            on_main_stack: kind != RootKind::Task,
            overhead: Size::ZERO,
            added_by_failures: Size::ZERO,
            known_depth: Size::ZERO,
            previous: None,
            was_bounded: None,
            delta: None,
            path: Vec::new(),
            assumptions: Vec::new(),
            obstacles: Vec::new(),
        }
    }

    /// Of its stack, if it had that to itself.
    pub fn headroom(&self) -> Option<Headroom> {
        headroom(self.depth, self.bounded, self.stack_size)
    }
}

fn headroom(depth: Size, is_bounded: bool, limit: Option<Size>) -> Option<Headroom> {
    Some(Headroom::of(depth, limit?)).filter(|it| is_bounded || it.over().is_some())
}
