//! Refuses a budget on a region whose bytes count in other regions, as it could never fail.
//!
//! Each section counts in one region. A second name for the same addresses, or a region that spans
//! several, is left with none.

use size_check_analysis::RegionId;
use size_check_base::{AddressRange, Problem, Size};

use super::{Results, Subject};

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let (layout, figures) = (subject.layout, subject.figures);
    for (index, region) in layout.regions.iter().enumerate() {
        let row = &figures.regions[index];
        let own = [&row.total.max, &row.min_free, &row.warn, &row.max_growth];
        let groups =
            figures.groups.iter().filter(|it| it.region == region.name).map(|it| &it.total.max);
        let Some(place) = own.into_iter().chain(groups.clone()).flatten().next() else { continue };

        let (mut shared, mut holders, mut in_own_sections) = (Vec::new(), Vec::new(), Size::ZERO);
        for (_, range, holder) in layout.placed.iter().flat_map(|placed| placed.ranges()) {
            match (holder, range.overlap(region.range).filter(|it| !it.is_empty())) {
                (Some(RegionId(holder)), _) if holder == index => {
                    in_own_sections = in_own_sections + range.size();
                }
                (Some(holder), Some(part)) => {
                    shared.push(part);
                    holders.push(holder);
                }
                _ => {}
            }
        }
        // A region's total has what lies between its own sections. A group has none of that.
        let has_group = groups.flatten().next().is_some();
        let counted = if has_group { &[][..] } else { &layout.usage[index].counted };
        let shared = AddressRange::joined(shared, Size::ZERO);
        let missed = shared.iter().flat_map(|part| {
            part.without(counted.iter().chain(&layout.usage[index].shared.ranges).copied())
        });
        let elsewhere: Size = missed.map(|part| part.size()).sum();
        // A region may well have a small one inside it, such as a page of settings.
        let used = row.total.used;
        let hides_excess = row.budget().is_some_and(|most| used <= most && used + elsewhere > most);
        if elsewhere <= in_own_sections || !(has_group || hides_excess || in_own_sections.is_zero())
        {
            continue;
        }
        holders.sort_unstable();
        holders.dedup();
        let holders: Vec<_> = holders.into_iter().map(|id| subject.region_name(id)).collect();
        let (name, holders) = (&region.name, holders.join(" and "));
        let message = format!(
            "this budget cannot be held against {name}: {} at its addresses count in {holders}",
            elsewhere.exact()
        );
        let help = format!("set it on {holders}, or have the script put those sections in {name}");
        results.problems.push(Problem::new(message).help(help).at(place.excerpt()));
    }
}
