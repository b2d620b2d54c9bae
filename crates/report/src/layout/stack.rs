//! The wording of the stack's figures that `stack`, `diff`, the gate and the page share.

use std::collections::{HashMap, HashSet};

use size_check_analysis::stack::{Call, RootKind};
use size_check_base::{Delta, Size, count};
use size_check_budget::Headroom;
use size_check_budget::stack::{PathStep, RootFigures, StackFigures};

use super::grid::{Grid, bytes, cell, more, names, numbers, shorten_last_two, words};
use super::shorten::{shorten, shorten_quoted};
use super::{Page, text};

pub(crate) const MAIN_STACK: &str = "main stack";
pub(crate) const CONTEXT: &str = "[saved context]";

/// With no bound, the stack can get deeper than the deepest known path.
pub(crate) fn depth(depth: Size, is_bounded: bool) -> String {
    format!("{}{}", if is_bounded { "" } else { "≥ " }, depth.exact())
}

pub(crate) fn left(headroom: Option<Headroom>) -> String {
    match headroom {
        Some(Headroom::Left(size)) => size.exact(),
        over => cell(over.map(text::headroom)),
    }
}

pub(crate) fn status(root: &RootFigures) -> &'static str {
    status_of(root.bounded, &root.assumptions)
}

pub(crate) fn status_of(is_bounded: bool, assumptions: &[String]) -> &'static str {
    match (is_bounded, assumptions.is_empty()) {
        (false, _) => "unbounded",
        (true, false) => "assumed",
        (true, true) => "bounded",
    }
}

/// A bound and a depth with none cannot be subtracted.
pub(crate) fn change(delta: Option<Delta>, was_bounded: Option<bool>) -> Option<String> {
    let lost_or_won = was_bounded.map(|was| if was { "bound lost" } else { "bound won" });
    delta.map(|delta| delta.to_string()).or(lost_or_won.map(str::to_owned))
}

/// What sets a step apart from a plain call of a function with a fixed frame.
pub(crate) fn remarks(step: &PathStep) -> String {
    let call = match step.call {
        Some(Call::Stated) => Some("stated"),
        Some(Call::Followed) => Some("pointer"),
        Some(Call::Guessed) => Some("guess"),
        Some(Call::Direct) | None => None,
    };
    let times = (step.times > 1).then(|| format!("{}×", step.times));
    let words = step.dynamic.then_some("dynamic").into_iter().chain(call).map(str::to_owned);
    times.into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// How much of a root's depth is only needed by failures, or only by guesses.
pub(crate) fn asides(root: &RootFigures) -> Vec<String> {
    let (failures, known) = (root.added_by_failures, root.known_depth);
    let failures = (!failures.is_zero()).then(|| {
        let (added, rest) = (failures.exact(), (root.depth - failures).exact());
        format!("Panics, assertions and throws add {added}; without them it is {rest}.")
    });
    let known = (known < root.depth)
        .then(|| format!("With no guessed call, cycle or failure it is {}.", known.exact()));
    failures.into_iter().chain(known).collect()
}

/// What the main stack's worst case takes to happen. None with no handlers.
pub(crate) fn nesting(stack: &StackFigures) -> Option<String> {
    let handlers = stack.nesting.iter().filter(|nested| nested.kind == RootKind::Handler);
    let active: usize = handlers.map(|nested| nested.times as usize).sum();
    let (handlers, frame) = (count(active, "handler"), stack.exception_frame.exact());
    let advice = if active > 2 { " State `priorities` for those that cannot nest." } else { "" };
    (active > 0).then(|| format!("With {handlers} active, and {frame} for each exception.{advice}"))
}

/// Reset, the tasks and then the handlers, deepest first. Handlers that differ only in their names
/// are one group.
pub(crate) fn folded(roots: &[RootFigures]) -> Vec<Vec<&RootFigures>> {
    let (mut groups, mut known) = (Vec::<Vec<&RootFigures>>::new(), HashMap::new());
    for root in roots {
        let callees: Vec<_> = root.path.iter().skip(1).map(|step| &step.name).collect();
        let likeness = (root.depth, status(root), root.previous, root.was_bounded, callees);
        let index = match root.kind {
            RootKind::Handler => *known.entry(likeness).or_insert(groups.len()),
            RootKind::Reset | RootKind::Task => groups.len(),
        };
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(root);
    }
    groups.sort_by_key(|group| {
        let root = group[0];
        let rank = [RootKind::Reset, RootKind::Task].iter().position(|&kind| kind == root.kind);
        (rank.unwrap_or(2), std::cmp::Reverse(root.depth))
    });
    groups
}

/// `handler`, or `7 handlers` for a group.
pub(crate) fn kind(group: &[&RootFigures]) -> String {
    match group {
        [root] => root.kind.name().to_owned(),
        _ => count(group.len(), "handler"),
    }
}

/// Each text once, in the order of its first use. The instances of a template count as one, since
/// their names are shortened alike.
pub(crate) fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    const NAME_WIDTH: usize = 76;
    let mut seen = HashSet::new();
    texts.filter(|text| seen.insert(shorten_quoted(text, NAME_WIDTH))).cloned().collect()
}

/// Shortens the last two columns, a function and a source line, until the rows fit. A line loses its
/// folders first, since the function says the most.
pub(crate) fn fit<const N: usize>(rows: &mut [[String; N]], width: usize) {
    let length = |text: &str| text.chars().count();
    let widest = |column: usize| rows.iter().map(|row| length(&row[column])).max().unwrap_or(0);
    let figures = (0..N - 2).map(widest).filter(|&it| it > 0).map(|it| it.max("Change".len()) + 2);
    let room = width.saturating_sub(figures.sum::<usize>() + 2);
    let files = rows.iter().filter_map(|row| row[N - 1].rsplit('/').next()).map(length);
    let least = files.max().unwrap_or(0).min(room * 2 / 5);
    let line_width = widest(N - 1).min(least.max(room.saturating_sub(widest(N - 2))));
    for line in rows.iter_mut().map(|row| &mut row[N - 1]) {
        let tails = line.match_indices('/').map(|(at, _)| format!("…{}", &line[at..]));
        let mut forms = [line.clone()].into_iter().chain(tails);
        let fitting = forms.find(|form| length(form) <= line_width);
        *line = fitting.unwrap_or_else(|| line.rsplit('/').next().unwrap_or_default().to_owned());
    }
    shorten_last_two(rows, room - line_width, line_width);
}

/// Whether the gate or a diff has anything to say of it.
pub(crate) fn is_news(stack: &StackFigures) -> bool {
    stack.has_budget() || stack.has_changed()
}

/// The main stack and the roots that changed, and then the frames that grew.
pub(crate) fn summary(stack: Option<&StackFigures>, page: &Page) -> Vec<Grid> {
    let Some(stack) = stack.filter(|stack| is_news(stack)) else { return Vec::new() };
    let main = [
        MAIN_STACK.to_owned(),
        depth(stack.main.used, stack.is_bounded),
        cell(change(stack.delta(), stack.was_bounded)),
        bytes(stack.main.max()),
        left(stack.headroom()),
        bytes(stack.room),
    ];
    let changed = stack.changed_roots();
    let roots = changed.iter().take(page.rows).map(|root| {
        let has_own_stack = !root.on_main_stack;
        [
            shorten(&root.name, page.width * 3 / 10),
            depth(root.depth, root.bounded),
            change(root.delta, root.was_bounded).unwrap_or("new".into()),
            String::new(),
            left(root.headroom().filter(|_| has_own_stack)),
            bytes(root.stack_size.filter(|_| has_own_stack)),
        ]
    });
    let rest = changed.get(page.rows).map(|_| more(changed.len() - page.rows, 0));
    let [depth, change, budget, left, size] =
        ["Depth", "Change", "Budget", "Left", "Size"].map(numbers);
    let columns = [names("Stack"), depth, change, budget, left, size];
    let depths = Grid::new(columns, [main].into_iter().chain(roots).chain(rest).collect());
    [depths].into_iter().chain(grown_frames(stack, page)).collect()
}

fn grown_frames(stack: &StackFigures, page: &Page) -> Option<Grid> {
    let frames = &stack.grown_frames;
    frames.first().filter(|_| stack.has_changed())?;
    let rows = frames.iter().take(page.rows).map(|frame| {
        let is_new = cell(frame.previous.is_none().then_some("new"));
        let (name, at) = (frame.name.clone(), cell(frame.defined_at.as_ref()));
        [frame.delta.to_string(), frame.size.exact(), is_new, name, at]
    });
    let rest = frames.get(page.rows).map(|_| more(frames.len() - page.rows, 3));
    let mut rows: Vec<_> = rows.chain(rest).collect();
    fit(&mut rows, page.width);
    let columns = [numbers("Change"), numbers("Frame"), words(""), names("Function"), names("At")];
    Some(Grid::new(columns, rows))
}
