//! The report for programs.

use serde::Serialize;
use size_check_budget::{Report, Status};

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    status: Status,
    #[serde(flatten)]
    report: &'a Report,
}

pub(crate) fn render(report: &Report) -> String {
    let document = Document { format: FORMAT, status: report.status(), report };
    serde_json::to_string_pretty(&document).expect("a report has only strings as keys") + "\n"
}
