//! What must hold for every report.

use std::path::Path;

use size_check_analysis::Row;
use size_check_base::{Delta, Problem, Size};
use size_check_budget::{Baseline, BaselineImage, Status, Verdict};
use size_check_report::{Format, Page, PerImage, Report, View, render_problem};

/// Its rows add up, and every format can show it.
pub fn verify<V: View>(report: Report<V>) -> Report {
    verify_figures(&report);
    let report = report.shown();
    let page = Page { rows: 3, width: 60, folder: "firmware".into() };
    for format in Format::ALL {
        let is_blank = format.render(&report, &page).is_empty();
        assert!(!is_blank || report.status() == Status::Unchecked, "{format:?} shows nothing");
    }
    for problem in report.all_problems() {
        assert!(!render_problem(problem).trim().is_empty(), "nothing is said of {problem:?}");
    }
    report
}

/// An input is refused with a cause, which every format can show.
pub fn verify_refusal(problems: impl Into<Vec<Problem>>) {
    let problems = problems.into();
    assert!(!problems.is_empty() && problems.iter().all(|problem| !problem.message.is_empty()));
    verify(Report::<Verdict>::of_problems(problems));
}

/// Without the formats, which take most of the time.
pub fn verify_figures<V: View>(report: &Report<V>) {
    let size = |rows: &[Row]| rows.iter().map(|row| row.size).sum::<Size>();
    for PerImage { about, answer } in &report.images {
        let Some((ledger, answer)) = about.ledger().zip(answer.as_ref()) else { continue };
        for (index, region) in about.regions().iter().enumerate() {
            let (name, used) = (&region.name, region.total.used);
            assert_eq!(size(ledger.symbols(index)), used, "the symbols of {name} add up to `used`");
            match (answer.rows(ledger, index), region.total.delta()) {
                (Some(rows), Some(delta)) => {
                    let sum: Delta = rows.iter().map(Row::delta).sum();
                    assert_eq!(sum, delta, "the rows of {name} add up to `delta`");
                }
                (Some(rows), None) => assert_eq!(size(&rows), used, "the rows of {name} add up"),
                (None, _) => {}
            }
        }
    }
}

/// What `--save-baseline` would keep, if the image could be attributed.
pub fn baseline_of(report: &Report<Verdict>) -> Option<Baseline> {
    let contents = report.images.first()?.about.ledger()?.contents.clone();
    let stack = report.images[0].about.stack().map(|stack| stack.saved().into());
    Some(Baseline { images: vec![BaselineImage { name: None, contents, stack }] })
}

/// Saves `baseline` and reads it back. Saving that again must give the same file.
pub fn round_trip(baseline: &Baseline) -> Baseline {
    let saved = baseline.to_bytes().expect("it is within the limits");
    let read = Baseline::parse(Path::new("saved.json"), &saved).expect("what is saved can be read");
    assert!(read.to_bytes() == Ok(saved), "a baseline changes when it is saved again");
    read
}
