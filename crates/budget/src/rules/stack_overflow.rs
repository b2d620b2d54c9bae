//! `stack-overflow`: a frame, or a path of calls, does not fit the stack that it runs on.
//!
//! A bound is no evidence of a fault: it rests on guessed calls, and on handlers that all nest.
//! So this rule holds against each stack only what the code shows.

use std::collections::HashSet;
use std::path::{Component, Path};

use size_check_analysis::stack::{
    Assumption, Call, Frame, Function, Root, RootKind, StackUse, Step,
};
use size_check_base::{Excerpt, Size, SourceFile};
use size_check_elf::SourceLine;

use super::{Subject, stack_room};
use crate::stack::{Places, in_its_file};
use crate::{Code, Finding, Item, Level, Note};

pub(super) const CODE: Code = Code::new("stack-overflow", Level::Error);

/// Of a longer path, only the largest frames are listed.
const MOST_STEPS: usize = 8;
const MOST_ROOTS: usize = 3;

/// What does not fit the stack of `root`, whose size is `room`.
struct Fault<'a> {
    root: &'a Root,
    room: Size,
    excess: Excess<'a>,
}

enum Excess<'a> {
    Frame(&'a Frame, Level),
    Path(&'a [Step]),
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let Some(usage) = subject.stack.usage() else { return Vec::new() };
    let judges_main = !stack_room::finds_no_room(subject);
    let roots = usage.roots.iter().filter(|root| judges_main || !root.is_on_main_stack);
    let mut faults: Vec<_> = roots.filter_map(|root| fault(root, usage)).collect();
    faults.sort_by_key(|fault| (fault.level(), std::cmp::Reverse(fault.need())));

    // One frame is one cause on whichever stacks it runs, and a stack needs only its worst path.
    let mut groups: Vec<Vec<&Fault>> = Vec::new();
    for fault in &faults {
        match groups.iter_mut().find(|group| group[0].covers(fault)) {
            Some(group) => group.push(fault),
            None => groups.push(vec![fault]),
        }
    }
    let mut findings: Vec<_> = groups.iter().map(|group| finding(subject, group)).collect();
    if !faults.iter().any(|fault| fault.root.is_on_main_stack) {
        findings.extend(worst_case(subject));
    }
    findings
}

fn fault<'a>(root: &'a Root, usage: &StackUse) -> Option<Fault<'a>> {
    let room = root.stack_size?;
    let path = known_path(root);
    let excess = if !may_hold(root, &root.largest_known_frame) {
        Excess::Frame(&root.largest_known_frame, level_of_known(root, usage))
    } else if let Some(level) = level_of_guess(&root.largest_frame, usage) {
        Excess::Frame(&root.largest_frame, level)
    } else if root.known_overhead + bytes_of(path) > room && !handles_faults(root) {
        Excess::Path(path)
    } else {
        return None;
    };
    Some(Fault { root, room, excess })
}

/// Such a handler runs once the program has failed, as a panic does.
fn handles_faults(root: &Root) -> bool {
    const HARD_FAULT_TO_SECURE_FAULT: std::ops::RangeInclusive<u16> = 3..=7;
    root.kind == RootKind::Handler
        && root.vectors.iter().all(|vector| HARD_FAULT_TO_SECURE_FAULT.contains(vector))
}

/// A recursion that the user states is as well known as the code.
fn known_path(root: &Root) -> &[Step] {
    let is_stated = root.assumptions.iter().any(|it| matches!(it, Assumption::StatedRecursion(..)));
    let is_guessed = root.path.iter().any(|step| matches!(step.call, Some((_, Call::Guessed))));
    if is_stated && !is_guessed { &root.path } else { &root.known_path }
}

/// A pointer is followed by its field, and not by its object. So of two work queues with stacks of
/// different sizes, each seems to run the other's work.
fn level_of_known(root: &Root, usage: &StackUse) -> Level {
    let frame = &root.largest_known_frame;
    let mut callers = root.known_path.iter().take_while(|step| step.frame != *frame);
    let is_by_pointer = callers.any(|step| matches!(step.call, Some((_, Call::Followed))));
    let mut others = usage.roots.iter().filter(|other| other.largest_known_frame == *frame);
    match is_by_pointer && others.any(|other| may_hold(other, frame)) {
        true => Level::Warning,
        false => Level::Error,
    }
}

fn may_hold(root: &Root, frame: &Frame) -> bool {
    root.stack_size.is_none_or(|room| root.known_overhead + frame.size <= room)
}

/// For a function that only a guessed call reaches. It is a fault if it fits no stack that it can
/// run on, and that is only certain where the firmware has no stacks of its own making.
fn level_of_guess(frame: &Frame, usage: &StackUse) -> Option<Level> {
    let mut reaching = usage.roots.iter().filter(|root| root.largest_frame.size >= frame.size);
    if reaching.any(|root| may_hold(root, frame)) {
        return None;
    }
    let mut assumptions = usage.roots.iter().flat_map(|root| &root.assumptions);
    let has_tasks = usage.roots.iter().any(|root| root.kind == RootKind::Task);
    match (has_tasks, assumptions.any(|it| matches!(it, Assumption::SwitchesStack(_)))) {
        (false, false) => Some(Level::Error),
        (true, _) => Some(Level::Warning),
        // It may well be a task of a scheduler that is not known.
        (false, true) => None,
    }
}

fn bytes_of(path: &[Step]) -> Size {
    path.iter().map(Step::total).sum()
}

impl Fault<'_> {
    fn level(&self) -> Level {
        match self.excess {
            Excess::Frame(_, level) => level,
            Excess::Path(_) => Level::Warning,
        }
    }

    fn need(&self) -> Size {
        let frames = match self.excess {
            Excess::Frame(frame, _) => frame.size,
            Excess::Path(path) => bytes_of(path),
        };
        self.root.known_overhead + frames
    }

    fn covers(&self, other: &Self) -> bool {
        match (&self.excess, &other.excess) {
            (Excess::Frame(own, _), Excess::Frame(frame, _)) => own.function == frame.function,
            _ => self.root.is_on_main_stack && other.root.is_on_main_stack,
        }
    }

    fn stack(&self) -> String {
        let name = self.root.function.shown();
        match self.root.kind {
            _ if self.root.is_on_main_stack => "the main stack".to_owned(),
            RootKind::Task => format!("the stack of task `{name}`"),
            RootKind::Reset | RootKind::Handler => format!("the stack of `{name}`"),
        }
    }

    /// The calls that lead to the fault, as far as they are known.
    fn steps(&self) -> &[Step] {
        match self.excess {
            Excess::Path(path) => path,
            Excess::Frame(frame, _) => {
                let mut paths = [&self.root.known_path, &self.root.path].into_iter();
                let leading = paths.find_map(|path| {
                    Some(&path[..=path.iter().position(|it| it.frame.function == frame.function)?])
                });
                leading.unwrap_or_default()
            }
        }
    }
}

/// The first of `faults` is the worst, and covers the others.
fn finding(subject: &Subject, faults: &[&Fault]) -> Finding {
    let fault = faults[0];
    let (root, steps) = (fault.root, fault.steps());
    let function = match fault.excess {
        Excess::Frame(frame, _) => &frame.function,
        Excess::Path(_) => &root.function,
    };
    let functions = steps.iter().map(|step| &step.frame.function).chain([function]);
    let functions: HashSet<_> = functions.map(|it| it.address).collect();
    let sites = steps.iter().filter_map(|step| Some(step.call?.0)).collect();
    let places = Places::find(subject.image, sites, &functions);

    let (name, stack, room) = (function.shown(), fault.stack(), fault.room.exact());
    // Room for a frame alone would leave none for its callers.
    let more = (fault.need().max(root.known_depth()) - fault.room).exact();
    let (message, place, help) = match fault.excess {
        Excess::Frame(frame, _) => (
            format!("`{name}` has a frame of {}, and {stack} has {room}", frame.size.exact()),
            places.definition(function),
            format!(
                "move its large variables off the stack, or give the stack at least {more} more"
            ),
        ),
        Excess::Path(_) => (
            format!("a path from `{name}` needs {}, and {stack} has {room}", fault.need().exact()),
            None,
            format!(
                "give the stack {more} more, or shrink a frame; if this path never runs, accept \
                 it with `allow`"
            ),
        ),
    };
    let excerpt = place.and_then(|line| source_of(subject, line, function));
    let overhead = (!root.known_overhead.is_zero())
        .then(|| format!("the stack also holds {} of saved context", root.known_overhead.exact()));
    let is_guessed =
        matches!(fault.excess, Excess::Frame(it, _) if *it != root.largest_known_frame);
    let guess = is_guessed.then(|| {
        "only a pointer or a failure leads to it, and it fits no stack that is known".into()
    });
    let finding = Finding { level: fault.level(), ..Finding::new(CODE, message) }
        .symbol(&name)
        .note(place.filter(|_| excerpt.is_none()).map(|at| format!("it is defined at {at}")))
        .at(excerpt)
        .note(guess)
        .list(path_note(steps, &places).filter(|_| steps.len() > 1))
        .note(overhead)
        .note(others(&faults[1..]))
        .help(help);
    let region = subject.layout.stack.as_ref().filter(|_| root.is_on_main_stack);
    Finding {
        linked_symbol: Some(function.linked.to_string()),
        region: region.map(|stack| subject.region_name(stack.region).to_owned()),
        ..finding
    }
}

/// The function's name in its source file, if that is the project's own and still has it there.
fn source_of(subject: &Subject, at: &SourceLine, function: &Function) -> Option<Excerpt> {
    let path = Path::new(&at.file);
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let bytes = (subject.image.link().find_file)(&at.file)?;
    let text = String::from_utf8_lossy((*bytes).as_ref()).into_owned();
    let before = usize::try_from(at.line).ok()?.checked_sub(1)?;
    let start: usize = text.split_inclusive('\n').take(before).map(str::len).sum();
    let family = function.family();
    let word = family.rsplit("::").next()?;
    let start = start + text[start..].lines().next()?.find(word)?;
    Some(
        SourceFile::new(&subject.config.folder.join(path), text).excerpt(start..start + word.len()),
    )
}

fn path_note(steps: &[Step], places: &Places) -> Option<Note> {
    let mut listed: Vec<_> = steps.iter().enumerate().collect();
    listed.sort_by_key(|(_, step)| std::cmp::Reverse(step.total()));
    listed.truncate(MOST_STEPS);
    listed.sort_by_key(|&(index, _)| index);
    let items = listed.into_iter().map(|(_, step)| Item {
        figure: Some(step.total().exact()),
        name: step.frame.function.shown(),
        file: places.of_step(step).as_deref().map(in_its_file),
    });
    let title =
        if steps.len() > MOST_STEPS { "the largest frames of the path" } else { "the path" };
    Note::list(title, items)
}

fn others(faults: &[&Fault]) -> Option<String> {
    let names = faults.iter().take(MOST_ROOTS).map(|it| format!("`{}`", it.root.function.shown()));
    let rest = faults.get(MOST_ROOTS).map(|_| format!("{} more", faults.len() - MOST_ROOTS));
    let names: Vec<_> = names.chain(rest).collect();
    (!names.is_empty()).then(|| format!("it also overflows from {}", names.join(", ")))
}

/// Who states a budget relies on the worst case, and must learn if the stack cannot hold it.
fn worst_case(subject: &Subject) -> Option<Finding> {
    let figures = subject.figures.stack.as_ref()?;
    let (max, worst, room) = (figures.main.max.as_ref()?, figures.worst()?, figures.room?);
    (room < worst && worst <= max.value).then(|| {
        let (more, worst, room) = ((worst - room).exact(), worst.exact(), room.exact());
        let message =
            format!("the main stack has {room}, and its worst case of {worst} is within `max`");
        Finding::new(CODE, message).warning().at(max.excerpt()).help(format!(
            "give the stack {more} more, or state the `priorities` of handlers that cannot nest"
        ))
    })
}
