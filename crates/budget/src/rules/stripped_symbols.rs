//! Refuses a pass that a stripped local symbol could overturn.

use size_check_analysis::{MapUse, Stripped};
use size_check_base::{AddressRange, Problem, Size};

use super::{Results, Subject};
use crate::Headroom;
use crate::config::{Member, Stated};

/// `what` cannot be checked, since `size` bytes lack their symbols.
pub(super) fn refusal(what: &str, size: Size) -> Problem {
    Problem::new(format!(
        "{what} cannot be checked: local symbols were stripped, which leaves {} without one",
        size.exact()
    ))
    .help("link without `-x` (`--discard-all`), and check the ELF before it is stripped; symbols take no flash")
}

pub(super) fn total<'a>(stripped: impl Iterator<Item = &'a Stripped>) -> Size {
    AddressRange::covered_by(stripped.map(|it| it.range))
}

/// Covers groups and `max-unused`. The rules for `forbid` and `place` do their own check.
pub(super) fn check(subject: &Subject, results: &mut Results) {
    let (layout, config) = (subject.layout, subject.config);
    if layout.elf.is_stripped() {
        return;
    }
    let evidence =
        subject.figures.ledger.as_ref().map(|it| it.contents.evidence).unwrap_or_default();
    for row in &subject.figures.groups {
        let group = config.groups.iter().find(|group| group.name == row.name);
        let Some((group, left)) = group.zip(row.total.headroom().and_then(Headroom::left)) else {
            continue;
        };
        let may_belong = |stripped: &&Stripped| {
            let names = stripped.names();
            let placed = layout.placed_of(&layout.elf.sections[stripped.section.0]);
            let mut regions = placed.into_iter().flat_map(|it| [it.run_region, it.load_region]);
            let is_this = |id| subject.region_name(id) == row.region;
            (!layout.has_regions() || regions.any(|id| id.is_some_and(is_this)))
                && group.members.iter().any(|member| match &member.value {
                    Member::Symbol(pattern) => {
                        names.as_ref().is_none_or(|it| it.answer_to(pattern))
                    }
                    // The map gives such bytes to their object.
                    Member::File(_) | Member::Library(_) => !evidence.map,
                })
        };
        let unseen = total(subject.image.stripped().iter().filter(may_belong));
        if unseen > left {
            let what = format!("group `{}` in {}", row.name, row.region);
            results
                .problems
                .push(refusal(&what, unseen).at(row.total.max.as_ref().and_then(Stated::excerpt)));
        }
    }
    if let Some(max) = &config.max_unused
        && results.findings.iter().all(|finding| finding.code != super::unused_code::CODE)
        && !subject.image.stripped().is_empty()
        && let Ok(graph) = subject.image.reach(MapUse::With)
        && graph.most_unused(subject.image.stripped().iter().map(|it| it.range)) > max.value
    {
        let unseen = total(subject.image.stripped().iter());
        results.problems.push(refusal("`max-unused`", unseen).at(max.excerpt()));
    }
}
