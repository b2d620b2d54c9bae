//! A part of `.data` or `.bss` lies outside the symbols that startup copies or clears between.

use size_check_analysis::{Bounds, Names, Placed, Role, is_meant_to_stay};
use size_check_base::AddressRange;

use super::Startup;
use super::startup::stored_at;
use crate::Finding;
use crate::rules::data_init::CODE;
use size_check_analysis::is_any_of;

pub(super) fn check(startup: &Startup) -> Vec<Finding> {
    let copied = startup.copies.iter().filter_map(|placed| partly_copied(startup, placed));
    let sections = startup.subject.layout.placed.iter();
    copied.chain(sections.filter_map(|placed| partly_cleared(startup, placed))).collect()
}

fn partly_copied(startup: &Startup, placed: &Placed) -> Option<Finding> {
    let elf = startup.subject.layout.elf;
    let (bounds, part) = outside(&startup.data, placed).filter(|_| placed.role == Role::Data)?;
    let holds_values = placed.section.contents_at(part).iter().any(|&byte| byte != 0);
    let has_own_copy = || {
        let operands = [stored_at(placed, part.start), part.start];
        operands.into_iter().all(|address| elf.refers_to(address))
    };
    (holds_values && !has_own_copy()).then(|| finding(startup, placed, bounds, part, "copy"))?
}

fn partly_cleared(startup: &Startup, placed: &Placed) -> Option<Finding> {
    let (layout, section) = (startup.subject.layout, placed.section);
    if !section.is_nobits() || !is_any_of(&section.name, &[".bss"]) {
        return None;
    }
    let (bounds, part) = match placed.rule {
        // The script's `*(.bss)` missed the sections that -fdata-sections makes.
        None if layout.has_whole_script() => {
            let is_cleared = startup.bss.iter().any(|bounds| bounds.overlaps(section.run));
            (startup.bss.iter().find(|bounds| bounds.end.is_some() && !is_cleared)?, section.run)
        }
        _ => outside(&startup.bss, placed)?,
    };
    let mut patterns =
        placed.rule.iter().flat_map(|rule| rule.inputs()).flat_map(|it| &it.patterns);
    let keeps_some = patterns.any(|pattern| is_meant_to_stay(&pattern.text));
    let has_variable =
        layout.elf.symbols_within(section, part).any(|symbol| !is_meant_to_stay(&symbol.name()));
    (has_variable && !keeps_some).then(|| finding(startup, placed, bounds, part, "clear"))?
}

/// The start and end symbols that are meant for `placed`, and its largest part that lies between no
/// such pair.
fn outside<'b, 'n>(
    pairs: &'b [Bounds<'n>],
    placed: &Placed,
) -> Option<(&'b Bounds<'n>, AddressRange)> {
    let run = placed.section.run;
    let opens_it = |bounds: &Bounds| bounds.end.is_some() && bounds.start == run.start;
    let bounds = pairs.iter().find(|bounds| bounds.overlaps(run) || opens_it(bounds))?;
    let uncovered = run.without(pairs.iter().filter_map(Bounds::range));
    Some((bounds, uncovered.into_iter().max_by_key(|part| part.size())?))
}

/// None if `part` lies past the end symbol and the loop may not stop at that symbol.
fn finding(
    startup: &Startup,
    placed: &Placed,
    bounds: &Bounds,
    part: AddressRange,
    verb: &str,
) -> Option<Finding> {
    let (subject, name, [start, end]) = (startup.subject, &placed.section.name, bounds.names);
    let is_ahead = part.start < bounds.start;
    if !is_ahead && !startup.stops_at_end(bounds) {
        return None;
    }
    let (symbol, help) = match placed.rule {
        None if subject.layout.has_whole_script() => {
            (end, format!("add `*(.bss.*)` ahead of `{end}`"))
        }
        _ if is_ahead => {
            (start, format!("move `{start} = .;` ahead of every input section of `{name}`"))
        }
        _ => (end, format!("move `{end} = .;` after every input section of `{name}`")),
    };
    let variables = subject.layout.elf.symbols_within(placed.section, part);
    let variable = (variables.min_by_key(|symbol| symbol.address))
        .map(|symbol| format!(", and holds `{}`", Names::of(&symbol).shown()));
    let message = format!("startup does not {verb} {} of `{name}`", part.size().exact());
    let finding = (subject.about(placed, CODE, message).warning())
        .at(subject.symbol_line(symbol))
        .note(format!("{part} lies outside `{start}`..`{end}`{}", variable.unwrap_or_default()))
        .help(help);
    Some(finding)
}
