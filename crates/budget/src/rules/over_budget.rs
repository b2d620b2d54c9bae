//! `over-budget`: a region, a group or the flat binary passes `max`, `min-free` or `max-bin`.

use size_check_elf::Size;

use super::Subject;
use crate::{Code, Finding, OwnerRow, RegionRow};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let regions = subject.report.regions.iter().zip(subject.budgets).flat_map(|(row, budget)| {
        let (name, used) = (&row.name, row.used.unwrap_or_default());
        let over_max = row
            .max
            .zip(budget.max.as_ref())
            .and_then(|(max, stated)| Some(over(name, used, max, "max")?.at(stated.excerpt())));
        let too_full = row.free.zip(row.min_free).filter(|(free, least)| free < least);
        let too_full = too_full.zip(budget.min_free.as_ref()).map(|((free, least), stated)| {
            let excess = (used + least - row.length.unwrap_or_default()).exact();
            let message =
                format!("{name} has {} free, and must keep {}", free.exact(), least.exact());
            (Finding::new(Code::OverBudget, message).at(stated.excerpt()))
                .help(format!("save {excess}, or lower `min-free`"))
        });
        over_max.into_iter().chain(too_full).map(|found| found.region(name).note(culprits(row)))
    });
    let groups = subject.report.groups.iter().filter_map(|group| {
        let what = format!("group `{}` in {}", group.name, group.region);
        let grown = group.delta.filter(|delta| delta.0 > 0);
        let finding = over(&what, group.used, group.max?, "max")?.region(&group.region);
        let finding = Finding { group: Some(group.name.clone()), ..finding };
        Some(finding.at(group.place.excerpt()).note(grown.map(|by| format!("its change is {by}"))))
    });
    let flat_binary = subject.config.max_bin.as_ref().and_then(|max| {
        let finding = over("the flat binary", subject.report.bin_size?, max.value, "max-bin")?;
        let span = format!("it spans {}, gaps included", subject.layout.elf.flat_binary());
        Some(finding.at(max.excerpt()).note(span))
    });
    regions.chain(groups).chain(flat_binary).collect()
}

fn over(what: &str, used: Size, max: Size, key: &str) -> Option<Finding> {
    let excess = (used > max).then(|| (used - max).exact())?;
    let message =
        format!("{what} is {excess} over its budget: it uses {} of {}", used.exact(), max.exact());
    Some(Finding::new(Code::OverBudget, message).help(format!("save {excess}, or raise `{key}`")))
}

/// What grew in a region; or, where that is not known or nothing did, what is largest.
pub(super) fn culprits(region: &RegionRow) -> Option<String> {
    const MOST_LISTED: usize = 5;
    let grown = region.rows.iter().flatten().filter(|row| row.previous < Some(row.size));
    let (title, rows): (_, Vec<_>) = match grown.take(MOST_LISTED).collect::<Vec<_>>() {
        grown if !grown.is_empty() => {
            ("what grew", grown.iter().map(|row| listed(row, true)).collect())
        }
        _ => {
            let largest = region.symbols.iter().filter(|row| !row.size.is_zero());
            ("largest", largest.take(MOST_LISTED).map(|row| listed(row, false)).collect())
        }
    };
    let width = rows.iter().map(|(figure, _)| figure.len()).max()?;
    let lines = rows.iter().map(|(figure, name)| format!("\n{figure:>width$}  {name}"));
    Some(format!("{title}:{}", lines.collect::<String>()))
}

fn listed(row: &OwnerRow, as_change: bool) -> (String, String) {
    let figure =
        row.delta.filter(|_| as_change).map_or(row.size.exact(), |delta| delta.to_string());
    let file = row.file.as_ref().filter(|_| as_change || row.has_namesake);
    let place = file.map(|file| format!(" in {file}")).unwrap_or_default();
    (figure, format!("{}{place}", row.name).replace('\n', r"\n"))
}
