//! A baseline: saved again, and compared with an example in both directions.

use std::path::Path;
use std::sync::Arc;

use size_check_analysis::{Breakdown, By, Ledger};
use size_check_budget::{Baseline, Figures, Older};
use size_check_report::views::Diff;
use size_check_report::{About, Report};

use super::EVERY_KIND;
use crate::examples::{BASELINE, with_cortex_m4};
use crate::image::answer;
use crate::reports::{round_trip, verify, verify_figures, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    let baseline = match Baseline::parse(Path::new("baseline.json"), input) {
        Ok(baseline) => baseline,
        Err(problem) => {
            verify_refusal(problem);
            return false;
        }
    };
    let saved = round_trip(&baseline);
    let example = &BASELINE.images[0].contents;
    for (image, saved) in baseline.images.iter().zip(&saved.images) {
        let unchanged = Ledger::against(image.contents.clone(), saved.contents.clone());
        let unchanged = unchanged.expect("both have regions, or neither");
        for by in EVERY_KIND {
            verify(diff(example, &image.contents, by));
            verify_figures(&diff(&image.contents, example, by));
            let mut rows = (0..unchanged.regions.len()).flat_map(|at| unchanged.changes(by, at));
            assert!(rows.next().is_none(), "saving {:?} changes its rows by {by:?}", image.name);
        }
    }

    let older = Older::of(baseline.images[0].contents.clone());
    with_cortex_m4(|image| verify(image.gate(&older)));
    true
}

fn diff(older: &Arc<Breakdown>, newer: &Arc<Breakdown>, by: By) -> Report<Diff> {
    let mut about = About { figures: Some(Figures::of_saved(newer)), ..About::default() };
    let diff = Ledger::against(older.clone(), newer.clone()).map(|ledger| {
        about.enter(ledger);
        Diff::new(by, &mut about)
    });
    answer(about, diff.map_err(Vec::from))
}
