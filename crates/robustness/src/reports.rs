//! What must hold for every report.

use std::path::Path;

use size_check_budget::{Baseline, BaselineImage, Problem, RegionRow, Report, Status, View};
use size_check_elf::{Delta, Size};
use size_check_report::{Format, Page, render, render_problem};

const FORMATS: [Format; 6] =
    [Format::Table, Format::Html, Format::Markdown, Format::Json, Format::Github, Format::Junit];

/// Its rows add up, and every format can show it.
pub fn verify(report: &Report) {
    verify_figures(report);
    let page = Page { rows: 3, width: 60, folder: "firmware".into() };
    for format in FORMATS {
        let is_blank = render(report, format, &page).is_empty();
        assert!(!is_blank || report.status() == Status::Unchecked, "{format:?} shows nothing");
    }
    for problem in report.all_problems() {
        assert!(!render_problem(problem).trim().is_empty(), "nothing is said of {problem:?}");
    }
}

/// An input is refused with a cause, which every format can show.
pub fn verify_refusal(problems: impl Into<Vec<Problem>>) {
    let problems = problems.into();
    assert!(!problems.is_empty() && problems.iter().all(|problem| !problem.message.is_empty()));
    verify(&Report::of_problems(View::Gate, problems));
}

/// Without the formats, which take most of the time.
pub fn verify_figures(report: &Report) {
    for region in report.images.iter().flat_map(|image| &image.regions) {
        verify_rows(report.view, region);
    }
}

fn verify_rows(view: View, region: &RegionRow) {
    let name = &region.name;
    if !region.symbols.is_empty() {
        let size: Size = region.symbols.iter().map(|row| row.size).sum();
        assert_eq!(Some(size), region.used, "the symbols of {name} add up to `used`");
    }
    let Some(rows) = &region.rows else { return };
    if let View::Top(by) = view {
        let size: Size = rows.iter().map(|row| row.size).sum();
        assert_eq!(Some(size), region.used, "the rows of {name} by {by:?} add up to `used`");
    } else if region.delta.is_some() {
        let delta: Delta = rows.iter().filter_map(|row| row.delta).sum();
        assert_eq!(Some(delta), region.delta, "the rows of {name} in {view:?} add up to `delta`");
    }
}

/// What `--save-baseline` would keep, if the image could be attributed.
pub fn baseline_of(report: &Report) -> Option<Baseline> {
    let contents = report.images.first()?.contents.clone()?;
    Some(Baseline { images: vec![BaselineImage { name: None, contents }] })
}

/// Saves `baseline` and reads it back. Saving that again must give the same file.
pub fn round_trip(baseline: &Baseline) -> Baseline {
    let saved = baseline.to_bytes().expect("it is within the limits");
    let read = Baseline::parse(Path::new("saved.json"), &saved).expect("what is saved can be read");
    assert!(read.to_bytes() == Ok(saved), "a baseline changes when it is saved again");
    read
}
