//! A run of the program comes to `main`, and has called the constructors too early or not at all.

use std::cell::LazyCell;

use size_check_analysis::{Constructor, Constructors, Role, StartupRun};
use size_check_base::Size;
use size_check_elf::SymbolKind;

use super::{CODE, functions};
use crate::Finding;
use crate::rules::Subject;

pub(super) fn check(subject: &Subject, constructors: &Constructors) -> Option<Finding> {
    constructors.entries.first()?;
    let run = subject.image.startup().filter(|run| run.is_whole && run.entry.is_some())?;
    // An image with no vector table may be a module, whose loader calls them.
    subject.layout.vector_table()?;
    // A hook in `.preinit_array` may be meant to run ahead of the loops.
    let hooks = || constructors.arrays.iter().filter(|it| it.start.name().contains("preinit"));
    let is_hook = |entry: &Constructor| hooks().any(|array| array.range().contains(entry.slot));
    let last = constructors.entries.iter().rfind(|entry| !is_hook(entry));
    last.and_then(|last| too_early(subject, run, last))
        .or_else(|| never(subject, run, constructors))
}

/// Some SDKs run a few entries first on purpose, so the `last` one decides.
fn too_early(subject: &Subject, run: &StartupRun, last: &Constructor) -> Option<Finding> {
    let mut variables = subject.layout.placed.iter().filter(|placed| placed.role == Role::Data);
    let (placed, sweep) =
        variables.find_map(|it| Some((it, run.set_up_after(it.section, last.function)?)))?;
    let (name, verb) =
        (&placed.section.name, if placed.section.is_nobits() { "clears" } else { "copies" });
    let message = format!("startup calls the constructors before it {verb} `{name}`");
    let finding = subject.about(placed, CODE, message).note(format!(
        "the loop {} then undoes what they have stored",
        subject.instruction(sweep.site)
    ));
    Some(finding.help("call them behind that loop, just ahead of `main`"))
}

fn never(subject: &Subject, run: &StartupRun, constructors: &Constructors) -> Option<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let mut uncalled = constructors.entries.clone();
    uncalled.retain(|entry| !run.has_visited(entry.function));
    let first = *uncalled.first()?;
    let array = constructors.arrays.iter().find(|array| array.range().contains(first.slot));
    let section = elf.loaded_section_at(first.slot)?;
    let bounds = array.map_or(section.run, |array| array.range());
    // A walk that has begun may have been cut short by a guess, or by the end of the run.
    let is_inside = |entry: &&Constructor| bounds.contains(entry.slot);
    let has_begun =
        constructors.entries.iter().filter(is_inside).any(|it| run.has_visited(it.function));
    // An RTOS may call them from its first task, and `main` may do so itself.
    let explainer = LazyCell::new(|| subject.explainer());
    let is_used_later = |bound| {
        let mut sites = elf.sites_holding(bound).filter(|&site| !run.has_visited(site));
        sites.any(|site| {
            let function = elf.symbol_at(site).filter(|it| it.kind == SymbolKind::Function);
            function.is_none_or(|it| explainer.as_ref().is_none_or(|all| all.is_reached(&it)))
        })
    };
    // A loop may go by a count. The start alone then shows it, unless another table ends there.
    let is_start_alone = || {
        let others = elf.labels(|name| !name.contains("init_array"));
        let last = bounds.start.back(Size(1));
        array.is_some()
            && others.iter().all(|it| it.address != bounds.start)
            && constructors.arrays.iter().all(|it| !it.range().contains(last))
            && elf.symbol_at(last).is_none_or(|it| it.kind == SymbolKind::Function)
    };
    let may_come_later = !run.is_exhaustive()
        && is_used_later(bounds.start)
        && (is_used_later(bounds.end) || is_start_alone());
    if has_begun || may_come_later {
        return None;
    }
    let walk = match array {
        Some(array) => {
            format!("each function from `{}` to `{}`", array.start.name(), array.end.name())
        }
        None => format!("each function in `{}`", section.name),
    };
    let message = match uncalled.len() {
        1 => format!("startup does not call the constructor in `{}`", section.name),
        count => format!("startup does not call {count} constructors, as in `{}`", section.name),
    };
    let finding = (subject.about(layout.placed_of(section)?, CODE, message))
        .note(format!("`main` starts, and nothing has called {}", functions(subject, &uncalled)))
        .note(run.entry_call.map(|site| format!("`main` is called {}", subject.instruction(site))));
    Some(
        finding
            .help(format!("ahead of `main`, call {walk}, as newlib's `__libc_init_array()` does")),
    )
}
