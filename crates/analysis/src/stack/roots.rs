//! Finds the roots, and measures each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use size_check_base::{Address, FastMap, FastSet, Problem, Size};

use super::annotations::{AnnotationKind, Annotations, Mismatch};
use super::code::FunctionId;
use super::graph::{Graph, Matcher};
use super::nesting;
use super::paths::Paths;
use super::program::Program;
use super::tasks::{Overhead, Task, Tasks};
use super::usage::{Call, Root, RootKind, StackUse};
use crate::layout::{Layout, ResetStack};

/// A root that is yet to be measured.
pub(super) struct Entry {
    pub function: FunctionId,
    pub kind: RootKind,
    pub vectors: Vec<u16>,
    pub priority: Option<i64>,
    pub is_on_main_stack: bool,
    pub stack_size: Option<Size>,
    pub overhead: Overhead,
    /// What runs on its stack after it has returned.
    pub exits: Vec<FunctionId>,
}

pub(crate) fn measure(
    layout: &Layout,
    program: &Program,
    annotations: &Annotations,
) -> Result<StackUse, Problem> {
    let mut matcher = Matcher::new(program);
    let tasks = Tasks::find(program);
    let mut entries = vec![reset(layout, program, &tasks)?];
    entries.extend(handlers(layout, program, annotations, &mut matcher));
    entries.extend(found_and_stated(&tasks, program, annotations, &mut matcher));

    let mut functions: Vec<_> = entries.iter().map(|entry| entry.function).collect();
    let kernel_entered: FastSet<_> =
        functions.iter().copied().chain(ids(program, &tasks.entered)).collect();
    functions.extend(entries.iter().flat_map(|entry| &entry.exits));
    let graph = Graph::new(annotations, &mut matcher, &kernel_entered);
    let paths = Paths::new(&graph, &functions);
    let mut is_reached = vec![false; program.bodies.len()];
    let roots: Vec<_> =
        entries.iter().map(|entry| root(&graph, &paths, entry, &mut is_reached)).collect();

    let limiting: FastSet<_> = (graph.recursion.iter())
        .filter_map(|(&id, &(_, index))| paths.all.is_limited(id).then_some(index))
        .collect();
    let named: FastSet<_> = graph.recursion.values().map(|&(_, index)| index).collect();
    for &index in named.difference(&limiting) {
        matcher.report(AnnotationKind::Recursion, index, Mismatch::NoEffect);
    }
    matcher.unmatched.sort_by_key(|it| (it.kind, it.index));

    let reached = (0..is_reached.len()).filter(|&id| is_reached[id]);
    let mut largest_frames: Vec<_> = reached.map(|id| graph.frame(id)).collect();
    largest_frames.sort_by_key(|frame| Reverse(frame.size));
    let main = nesting::worst_case(layout, program, &entries, &roots);
    // Who states as many tasks as are not known has answered for those.
    let count = entries.iter().filter(|entry| entry.kind == RootKind::Task).count();
    let is_answered = count - tasks.found.len() >= tasks.unknown.len();
    let unknown = tasks.unknown.iter().filter(|_| !is_answered);
    let unknown_tasks =
        unknown.filter_map(|&(function, site)| Some((program.name_of(function)?, site))).collect();
    Ok(StackUse { roots, main, largest_frames, unmatched: matcher.unmatched, unknown_tasks })
}

fn ids(program: &Program, functions: &[Address]) -> Vec<FunctionId> {
    functions.iter().filter_map(|it| program.code.starting_at(it.value())).collect()
}

fn reset(layout: &Layout, program: &Program, tasks: &Tasks) -> Result<Entry, Problem> {
    let function = program.vectors.reset.ok_or_else(|| {
        Problem::new("the stack cannot be analysed: the image's entry point leads to no code")
            .help("check the reset vector, or `ENTRY` in the linker script")
    })?;
    let stack = layout.stack.as_ref();
    let has_own = stack.is_some_and(|stack| matches!(stack.reset, ResetStack::Own(_)));
    Ok(Entry {
        function,
        kind: RootKind::Reset,
        vectors: Vec::new(),
        priority: None,
        is_on_main_stack: !has_own,
        stack_size: stack.and_then(|stack| stack.reset_room()),
        overhead: if has_own { tasks.context } else { Overhead::default() },
        exits: Vec::new(),
    })
}

fn handlers(
    layout: &Layout,
    program: &Program,
    annotations: &Annotations,
    matcher: &mut Matcher,
) -> Vec<Entry> {
    let handler = |function| Entry {
        function,
        kind: RootKind::Handler,
        vectors: Vec::new(),
        priority: None,
        is_on_main_stack: true,
        stack_size: layout.stack.as_ref().and_then(|stack| stack.known_room()),
        overhead: Overhead::default(),
        exits: Vec::new(),
    };
    let (mut entries, mut index_of) = (Vec::new(), FastMap::default());
    let mut entry_of = |entries: &mut Vec<Entry>, function, may_add: bool| {
        if may_add && !index_of.contains_key(&function) {
            index_of.insert(function, entries.len());
            entries.push(handler(function));
        }
        index_of.get(&function).copied()
    };
    // Some tables fill the unused vectors with the reset handler, which starts the stack anew.
    for &(number, function) in
        program.vectors.handlers.iter().filter(|it| Some(it.1) != program.vectors.reset)
    {
        if let Some(index) = entry_of(&mut entries, function, true) {
            entries[index].vectors.push(number);
        }
    }
    for (index, (pattern, priority)) in annotations.priorities.iter().enumerate() {
        let functions = matcher.subjects(AnnotationKind::Priorities, index, pattern);
        // A function that is named in full and whose address is taken is installed at run time.
        let is_whole_name = !pattern.text.contains(['*', '?']);
        let may_add = |id: FunctionId| is_whole_name && program.pointers.is_taken[id];
        let named: Vec<_> =
            functions.iter().filter_map(|&id| entry_of(&mut entries, id, may_add(id))).collect();
        if named.is_empty() && !functions.is_empty() {
            matcher.report(AnnotationKind::Priorities, index, Mismatch::NoEffect);
        }
        named.into_iter().for_each(|index| entries[index].priority = Some(*priority));
    }
    entries
}

/// A size that is stated replaces the one that is found.
fn found_and_stated(
    tasks: &Tasks,
    program: &Program,
    annotations: &Annotations,
    matcher: &mut Matcher,
) -> Vec<Entry> {
    let with_id = |(entry, task): (&Address, &Task)| {
        Some((program.code.starting_at(entry.value())?, task.clone()))
    };
    let mut all: BTreeMap<_, _> = tasks.found.iter().filter_map(with_id).collect();
    for (index, (pattern, size)) in annotations.tasks.iter().enumerate() {
        for function in matcher.subjects(AnnotationKind::Tasks, index, pattern) {
            all.entry(function).or_insert_with(|| tasks.typical.clone()).stack_size = Some(*size);
        }
    }
    let entry = |(function, task): (FunctionId, Task)| Entry {
        function,
        kind: RootKind::Task,
        vectors: Vec::new(),
        priority: None,
        is_on_main_stack: false,
        stack_size: task.stack_size,
        overhead: task.overhead,
        exits: match program.bodies[function].summary.returns {
            true => ids(program, &task.exits),
            false => Vec::new(),
        },
    };
    all.into_iter().map(entry).collect()
}

/// The deeper of the entry and of what runs after it.
fn root(graph: &Graph, paths: &Paths, entry: &Entry, is_reached: &mut [bool]) -> Root {
    let mut root = root_from(entry.function, graph, paths, entry, is_reached);
    for &exit in &entry.exits {
        let after = root_from(exit, graph, paths, entry, is_reached);
        if after.depth > root.depth {
            (root.depth, root.path) = (after.depth, after.path);
            root.added_by_failures = after.added_by_failures;
        }
        root.assumptions.extend(after.assumptions);
        root.obstacles.extend(after.obstacles);
    }
    if !entry.exits.is_empty() {
        root.assumptions.sort();
        root.assumptions.dedup();
        root.obstacles.sort();
        root.obstacles.dedup();
    }
    root
}

fn root_from(
    id: FunctionId,
    graph: &Graph,
    paths: &Paths,
    entry: &Entry,
    is_reached: &mut [bool],
) -> Root {
    let (reach, known) = (paths.reach(id, Call::Guessed), paths.reach(id, Call::Followed));
    reach.functions.iter().for_each(|&id| is_reached[id] = true);
    let largest = |functions: &[FunctionId]| {
        let largest = functions.iter().max_by_key(|&&id| (graph.frames[id], Reverse(id)));
        graph.frame(largest.copied().unwrap_or(id))
    };
    let uses_fpu = known.functions.iter().any(|&id| graph.program.bodies[id].uses_fpu);
    let is_bounded = reach.obstacles.is_empty();
    let measure = if is_bounded { &paths.all } else { &paths.known };
    Root {
        function: graph.program.code.function(id),
        kind: entry.kind,
        vectors: entry.vectors.clone(),
        is_on_main_stack: entry.is_on_main_stack,
        stack_size: entry.stack_size,
        overhead: entry.overhead.most,
        known_overhead: if uses_fpu { entry.overhead.most } else { entry.overhead.least },
        depth: entry.overhead.most + measure.depth(id),
        path: measure.path(graph, id),
        known_path: paths.known.path(graph, id),
        added_by_failures: match is_bounded {
            true => paths.added_by_failures(id, &reach),
            false => Size::ZERO,
        },
        largest_known_frame: largest(&known.functions),
        largest_frame: largest(&reach.functions),
        assumptions: reach.assumptions,
        obstacles: reach.obstacles,
    }
}
