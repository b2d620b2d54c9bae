//! `over-growth`: a region grew by more than `max-growth` since the baseline.

use size_check_analysis::{Change, Kind};
use size_check_base::{Problem, Size};

use super::culprits::culprits;
use super::{Results, Subject};
use crate::{Code, Finding, Level, Older, RegionFigures};

pub(super) const CODE: Code = Code::new("over-growth", Level::Error);

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let figures = subject.figures;
    let Older::Build { contents: older, surplus, .. } = subject.older else { return };
    let Some(ledger) = &figures.ledger else { return };
    for (index, row) in figures.regions.iter().enumerate() {
        let Some((stated, delta)) = row.max_growth.as_ref().zip(row.total.delta()) else {
            continue;
        };
        let (what, growth) = match ledger.now(index).filter(|_| row.change == Some(Change::New)) {
            Some(now) => {
                (format!("what moved to {}", row.name), now.growth_of_moved_sections(older))
            }
            None => (row.name.clone(), delta.growth()),
        };
        let most = stated.value;
        if growth > most {
            let message =
                format!("{what} grew by {}, and may grow by {}", growth.exact(), most.exact());
            let names = [
                ("image", figures.previous_name.as_deref()),
                ("region", row.previous_name.as_deref()),
            ];
            let names = names.iter().filter_map(|(what, name)| {
                name.map(|name| format!("the baseline calls this {what} `{name}`"))
            });
            let excess = (growth - most).exact();
            let finding = Finding::new(CODE, message)
                .region(&row.name)
                .at(stated.excerpt())
                .list(culprits(subject, index))
                .help(format!("save {excess}; or, if the growth is meant, raise `max-growth`"));
            results.findings.push(names.fold(finding, Finding::note));
        } else {
            results
                .problems
                .extend(hidden_by_paths(row, most, *surplus).map(|it| it.at(stated.excerpt())));
        }
    }
}

fn hidden_by_paths(row: &RegionFigures, most: Size, surplus: Size) -> Option<Problem> {
    let is_close = row.total.used + surplus > row.total.previous? + most;
    (is_close && row.change.is_none() && row.kind != Some(Kind::Ram)).then(|| {
        let message = format!(
            "the growth of {} cannot be told: the base holds the path that it was built in, which \
             is longer than yours, and may hide {}",
            row.name,
            surplus.exact()
        );
        Problem::new(message).help("keep paths out of the firmware, with -ffile-prefix-map")
    })
}
