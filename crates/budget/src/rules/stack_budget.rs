//! The main stack's `max` and `max-growth`, which raise `over-budget` and `over-growth`.

use size_check_analysis::stack::{RootKind, StackUse};
use size_check_base::{Problem, Size};

use super::{Results, Subject, over_budget, over_growth};
use crate::stack::{Advice, Measured, StackFigures, in_its_file};
use crate::{Finding, Item, Note, Older};

const MOST_LISTED: usize = 5;

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let Some(place) = subject.config.stack.budget() else { return };
    let (usage, figures) = match (subject.stack, &subject.figures.stack) {
        (Measured::Use(usage), Some(figures)) => (usage, figures),
        (Measured::Unknown(problem), _) => {
            results.problems.push(problem.clone().at(place.excerpt()));
            return;
        }
        _ => return,
    };
    results.problems.extend(lacks_room(subject, figures));
    results.findings.extend(over_max(figures));
    match figures.is_bounded {
        true => growth(subject.older, figures, results),
        false => results.problems.push(no_bound(subject, usage, figures).at(place.excerpt())),
    }
}

/// Refuses a percentage of a stack whose size is not known.
fn lacks_room<'a>(
    subject: &'a Subject,
    figures: &StackFigures,
) -> impl Iterator<Item = Problem> + 'a {
    let (stated, room) = (&subject.config.stack, figures.room);
    let shares = [&stated.max, &stated.max_growth].into_iter().flatten();
    shares.filter(move |amount| amount.value.of(room).is_none()).map(|amount| {
        Problem::new("this budget needs the size of the main stack, which is not known")
            .at(amount.excerpt())
            .help("give it in bytes")
    })
}

fn no_bound(subject: &Subject, usage: &StackUse, figures: &StackFigures) -> Problem {
    let causes = Advice::causes(figures.roots.iter().filter(|root| root.on_main_stack));
    let more = match causes.len() {
        0 | 1 => String::new(),
        count => format!("; `size-check stack` lists {} more", count - 1),
    };
    let cause = causes.first().map(|cause| format!(": {cause}")).unwrap_or_default();
    let roots = usage.roots.iter().filter(|root| root.is_on_main_stack);
    let advice = Advice::new(subject.config, usage, roots.flat_map(|root| &root.obstacles));
    Problem::new(format!("the stack has a budget and no bound{cause}{more}"))
        .help(advice.sentence())
}

fn over_max(figures: &StackFigures) -> Option<Finding> {
    let (max, excess) = (figures.main.max.as_ref()?, figures.main.headroom()?.over()?.exact());
    let (depth, most) = (figures.main.used.exact(), max.value.exact());
    let at_least = if figures.is_bounded { "" } else { "at least " };
    let message = format!(
        "the main stack is {at_least}{excess} over its budget: it can reach {depth} of {most}"
    );
    let handlers = figures.nesting.iter().filter(|nested| nested.kind == RootKind::Handler);
    let (count, bytes) = handlers.fold((0, Size::ZERO), |(count, bytes), nested| {
        (count + nested.times, bytes + nested.bytes)
    });
    let nested = (count > 1).then(|| {
        format!(
            "{} of it are {count} handlers that interrupt each other; `priorities` says which cannot",
            bytes.exact()
        )
    });
    let finding = Finding::new(over_budget::CODE, message)
        .at(max.excerpt())
        .list(grown_frames(figures).or_else(|| largest_steps(figures)))
        .note(nested)
        .help(format!("save {excess}, or raise `max`; `size-check stack` shows the paths"));
    Some(finding)
}

fn growth(older: &Older, figures: &StackFigures, results: &mut Results) {
    let (Some(most), Older::Build { stack, .. }) = (&figures.max_growth, older) else { return };
    let refuse = |cause: &str, help: &str| {
        let message = format!("the growth of the stack cannot be measured: {cause}");
        Problem::new(message).at(most.excerpt()).help(help)
    };
    let Some(older) = stack else {
        let help = "save the baseline again from that build's ELF, with this size-check";
        return results.problems.push(refuse("the baseline holds no depth", help));
    };
    let growth = figures.main.used - older.depth;
    if growth <= most.value {
        // Where the older build has no bound, it needed at least its depth, so this holds too.
        return;
    }
    if !older.bounded {
        let help = "state the annotations in one change, and add `max-growth` in a later one";
        return results.problems.push(refuse("the older build has no bound", help));
    }
    let message = format!(
        "the main stack grew by {}, and may grow by {}",
        growth.exact(),
        most.value.exact()
    );
    let excess = (growth - most.value).exact();
    let finding = Finding::new(over_growth::CODE, message)
        .at(most.excerpt())
        .list(grown_frames(figures).or_else(|| largest_steps(figures)))
        .help(format!("save {excess}; or, if the growth is meant, raise `max-growth`"));
    results.findings.push(finding);
}

/// Those on the paths of the worst case, since no other frame adds to it.
fn grown_frames(figures: &StackFigures) -> Option<Note> {
    let names: std::collections::HashSet<_> = figures.worst_steps().map(|it| &it.name).collect();
    let frames = figures.grown_frames.iter().filter(|frame| names.contains(&frame.name));
    let items = frames.take(MOST_LISTED).map(|frame| Item {
        figure: Some(frame.delta.to_string()),
        name: frame.name.clone(),
        file: frame.defined_at.as_deref().map(in_its_file),
    });
    Note::list("frames that grew", items)
}

fn largest_steps(figures: &StackFigures) -> Option<Note> {
    let mut steps: Vec<_> = figures.worst_steps().filter(|step| !step.bytes.is_zero()).collect();
    steps.sort_by_key(|step| (std::cmp::Reverse(step.bytes), &step.name));
    steps.dedup_by_key(|step| &step.name);
    let items = steps.into_iter().take(MOST_LISTED).map(|step| Item {
        figure: Some(step.bytes.exact()),
        name: step.name.clone(),
        file: step.at.as_deref().map(in_its_file),
    });
    Note::list("largest frames of the worst case", items)
}
