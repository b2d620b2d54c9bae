//! `over-budget`: a region, a group or the flat binary passes `max`, `min-free` or `max-bin`.

use size_check_analysis::{By, Row};

use super::Subject;
use crate::{Code, Figures, Finding, Item, Level, Note, RegionFigures, Total};

pub(crate) const CODE: Code = Code::new("over-budget", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let figures = subject.figures;
    let regions = figures.regions.iter().enumerate().flat_map(|(index, region)| {
        let findings = over(&region.name, &region.total, "max").into_iter().chain(too_full(region));
        findings.map(move |finding| finding.region(&region.name).list(culprits(figures, index)))
    });
    let groups = figures.groups.iter().filter_map(|group| {
        let what = format!("group `{}` in {}", group.name, group.region);
        let grown = group.total.delta().filter(|delta| delta.0 > 0);
        let finding = over(&what, &group.total, "max")?.region(&group.region);
        let finding = Finding { group: Some(group.name.clone()), ..finding };
        Some(finding.note(grown.map(|by| format!("its change is {by}"))))
    });
    let span = format!("it spans {}, gaps included", subject.layout.elf.flat_binary());
    let flat_binary = over("the flat binary", &figures.bin, "max-bin").map(|it| it.note(span));
    regions.chain(groups).chain(flat_binary).collect()
}

fn over(what: &str, total: &Total, key: &str) -> Option<Finding> {
    let (max, excess) = (total.max.as_ref()?, total.headroom()?.over()?.exact());
    let (used, most) = (total.used.exact(), max.value.exact());
    let message = format!("{what} is {excess} over its budget: it uses {used} of {most}");
    Some(
        Finding::new(CODE, message)
            .at(max.excerpt())
            .help(format!("save {excess}, or raise `{key}`")),
    )
}

fn too_full(region: &RegionFigures) -> Option<Finding> {
    let (free, least) = (region.free()?, region.min_free.as_ref()?);
    let excess = (region.total.used + least.value - region.length()?).exact();
    (free < least.value).then(|| {
        let message = format!(
            "{} has {} free, and must keep {}",
            region.name,
            free.exact(),
            least.value.exact()
        );
        Finding::new(CODE, message)
            .at(least.excerpt())
            .help(format!("save {excess}, or lower `min-free`"))
    })
}

/// What grew in a region; or, where that is not known or nothing did, what is largest.
pub(super) fn culprits(figures: &Figures, region: usize) -> Option<Note> {
    const MOST_LISTED: usize = 5;
    let ledger = figures.ledger.as_ref()?;
    let item = |row: &Row, figure, shows_file: bool| Item {
        figure: Some(figure),
        name: row.name.to_string(),
        file: row.file.as_deref().filter(|_| shows_file).map(str::to_owned),
    };
    let changes = if ledger.is_compared { ledger.changes(By::Symbol, region) } else { Vec::new() };
    let grown = changes.iter().filter(|row| row.previous < row.size).take(MOST_LISTED);
    let largest = ledger.symbols(region).iter().filter(|row| !row.size.is_zero()).take(MOST_LISTED);
    Note::list("what grew", grown.map(|row| item(row, row.delta().to_string(), true))).or_else(
        || Note::list("largest", largest.map(|row| item(row, row.size.exact(), row.has_namesake))),
    )
}
