//! GitLab's Code Quality report, which puts errors and warnings on a merge request.

use serde_json::{Value, json};
use size_check_base::join_source_path;
use size_check_budget::Level;

use crate::layout::diagnostic::{self, Diagnostic};
use crate::layout::{Page, escape};
use crate::report::Report;
use crate::summary;

pub(super) fn render(report: &Report, page: &Page) -> String {
    let problems = (report.problems.iter())
        .map(|it| issue(&diagnostic::of_problem(it), it.message.clone(), &it.message, page));
    let findings = summary::diagnostics(&report.worst_first());
    let findings = findings.iter().filter(|it| it.diagnostic.level != Level::Note).map(|shared| {
        let description = format!("{}: {}", shared.image_list(), shared.diagnostic.message);
        // GitLab calls an issue new by its fingerprint, which must change when one more image has it.
        let mut images = shared.images.clone();
        images.sort_unstable();
        let identity = format!("{}\n{}", shared.identity, images.join("\n"));
        issue(&shared.diagnostic, description, &identity, page)
    });
    escape::json(&format!("{:#}", problems.chain(findings).collect::<Value>())) + "\n"
}

fn issue(diagnostic: &Diagnostic, description: String, identity: &str, page: &Page) -> Value {
    // The format requires a place.
    let (path, line) = (diagnostic.excerpt)
        .map_or(("budgets.toml".into(), 1), |at| (at.path.to_string_lossy(), at.line));
    let digest = hmac_sha256::Hash::hash(identity.as_bytes());
    json!({
        "description": escape::printable(&description),
        "check_name": diagnostic.code.unwrap_or("size-check"),
        "fingerprint": digest.map(|byte| format!("{byte:02x}")).concat(),
        "severity": if diagnostic.level == Level::Error { "critical" } else { "minor" },
        "location": { "path": join_source_path(&[&page.folder, &path]), "lines": { "begin": line } },
    })
}
