//! A JSON report, as `merge` reads it.

use std::path::Path;

use size_check_report::{Format, Page, read_report};

use crate::reports::{verify, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    let path = Path::new("size.json");
    let report = match read_report(path, input) {
        Ok(report) => report,
        Err(problem) => {
            verify_refusal(problem);
            return false;
        }
    };
    let report = verify(report);
    let page = Page { rows: 3, width: 80, folder: String::new() };
    let written = Format::Json.render(&report, &page);
    let again = read_report(path, written.as_bytes()).expect("what merge writes, it can read");
    assert_eq!(again.status(), report.status(), "a verdict changes when it is merged again");
    assert_eq!(again.findings().count(), report.findings().count(), "a finding is lost");
    true
}
