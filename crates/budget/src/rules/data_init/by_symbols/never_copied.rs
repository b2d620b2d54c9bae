//! Initial values are stored in flash, but nothing in the image refers to their address.

use size_check_analysis::{Bounds, Placed};

use super::Startup;
use super::startup::stored_at;
use crate::Finding;
use crate::rules::data_init::CODE;

pub(super) fn check(startup: &Startup) -> Vec<Finding> {
    let (layout, elf) = (startup.subject.layout, startup.subject.layout.elf);
    // If the entry point itself is copied, a boot ROM copies the whole image, or flash is mapped at
    // two addresses. If the code cannot be decoded, it may hold the address unseen.
    let table_moves = layout.vector_table().is_some_and(|table| table.section.is_relocated());
    let entry_is_copied = (startup.sources.is_empty() || table_moves)
        && startup.copies.iter().any(|placed| placed.section.run.contains(elf.entry));
    let is_hidden = !elf.sees_all_code_references() && elf.is_stripped();
    if entry_is_copied || layout.boots_from_ram || is_hidden {
        return Vec::new();
    }

    let mut findings = Vec::new();
    let mut copies = startup.copies.clone();
    copies.sort_by_key(|placed| placed.section.load);
    let firsts: Vec<_> = startup.data.iter().map(|it| (it, startup.first_copied(it))).collect();
    let copies = copies.into_iter().map(|placed| {
        let run = placed.section.run;
        let (bounds, first) = firsts.iter().copied().find(|(it, _)| it.overlaps(run)).unzip();
        let first = first.flatten();
        let out_of_step = first.map(|(first, _)| first).filter(|first| !is_in_step(first, placed));
        let source = match first {
            Some((_, source)) if out_of_step.is_none() => source,
            _ => stored_at(placed, run.start),
        };
        let sources = [source].into_iter().chain(startup.as_moved_with_the_code(source));
        (placed, bounds, out_of_step, sources)
    });
    let known = startup.known(copies.clone().flat_map(|(.., sources)| sources));
    // The section before, if something copies it, with the symbols that bound that copy.
    let mut copied: Option<(&Placed, Option<&Bounds>)> = None;
    for (placed, bounds, out_of_step, mut sources) in copies {
        let runs_on = |(before, bounds): (&Placed, Option<&Bounds>)| {
            is_in_step(before, placed) && bounds.is_none_or(|bounds| !startup.stops_at_end(bounds))
        };
        let is_copied =
            sources.any(|source| known.contains(&source)) || copied.is_some_and(runs_on);
        copied = is_copied.then_some((placed, bounds));
        if !is_copied && !placed.section.is_all_zero() {
            findings.push(finding(startup, placed, bounds.zip(out_of_step)));
        }
    }
    findings
}

/// Whether the two lie as far apart in flash as in RAM, so that one loop can copy both.
fn is_in_step(first: &Placed, later: &Placed) -> bool {
    let start = later.section.run.start;
    first.section.run.start <= start && stored_at(first, start) == stored_at(later, start)
}

fn finding(startup: &Startup, placed: &Placed, out_of_step: Option<(&Bounds, &Placed)>) -> Finding {
    let (subject, name) = (startup.subject, &placed.section.name);
    let (message, help) = match out_of_step {
        Some((bounds, first)) => {
            let ([start, end], first) = (bounds.names, &first.section.name);
            let message = format!(
                "`{name}` lies between `{start}` and `{end}`, but is stored out of step with \
                 `{first}`"
            );
            let help = format!(
                "the gap before it must be the same in flash as in RAM: end `{first}` with \
                 `. = ALIGN({});`",
                placed.section.alignment.0
            );
            (message, help)
        }
        None => (
            format!("nothing copies the initial values of `{name}` to RAM"),
            format!(
                "have startup copy them from `LOADADDR({name})`; if it needs none, {}",
                subject.no_load_fix(placed)
            ),
        ),
    };
    let load = stored_at(placed, placed.section.run.start);
    let facts =
        format!("they are stored at {load}, an address that no symbol or word in the image holds");
    subject.about(placed, CODE, message).warning().note(facts).help(help)
}
