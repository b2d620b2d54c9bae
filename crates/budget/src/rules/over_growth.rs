//! `over-growth`: a region grew by more than `max-growth` since the baseline.

use size_check_elf::Size;

use super::over_budget::culprits;
use super::{Results, Subject};
use crate::lineage::growth_of_moved_sections;
use crate::{Change, Code, Finding, Older, Problem, RegionRow};

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let Older::Build { contents: older, previous_name, surplus } = subject.older else { return };
    for (row, budget) in subject.report.regions.iter().zip(subject.budgets) {
        let Some((stated, most)) = budget.max_growth.as_ref().zip(row.max_growth) else { continue };
        let Some(delta) = row.delta else { continue };
        let now = subject.report.contents.as_ref().and_then(|it| it.region(&row.name));
        let (what, growth) = match now.filter(|_| row.change == Some(Change::New)) {
            Some(now) => {
                (format!("what moved to {}", row.name), growth_of_moved_sections(older, now))
            }
            None => (row.name.clone(), delta.growth()),
        };
        if growth > most {
            let message =
                format!("{what} grew by {}, and may grow by {}", growth.exact(), most.exact());
            let names = [("image", previous_name), ("region", row.previous_name.as_deref())];
            let names = names.iter().filter_map(|(what, name)| {
                name.map(|name| format!("the baseline calls this {what} `{name}`"))
            });
            let excess = (growth - most).exact();
            let finding = Finding::new(Code::OverGrowth, message)
                .region(&row.name)
                .at(stated.excerpt())
                .note(culprits(row))
                .help(format!("save {excess}; or, if the growth is meant, raise `max-growth`"));
            results.findings.push(names.fold(finding, Finding::note));
        } else {
            results
                .problems
                .extend(hidden_by_paths(row, most, surplus).map(|it| it.at(stated.excerpt())));
        }
    }
}

fn hidden_by_paths(row: &RegionRow, most: Size, surplus: Size) -> Option<Problem> {
    let is_close = row.used? + surplus > row.previous? + most;
    (is_close && row.change.is_none() && row.kind != Some(size_check_analysis::Kind::Ram)).then(|| {
        let message = format!(
            "the growth of {} cannot be told: the base holds the path that it was built in, which \
             is longer than yours, and may hide {}",
            row.name,
            surplus.exact()
        );
        Problem::new(message).help("keep paths out of the firmware, with -ffile-prefix-map")
    })
}
