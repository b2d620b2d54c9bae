//! GitHub Actions' workflow commands, which put findings on the lines of a pull request.

use size_check_base::{Excerpt, join_source_path};
use size_check_budget::Level;

use super::table;
use crate::layout::Page;
use crate::layout::diagnostic::{self, Diagnostic};
use crate::layout::escape::printable;
use crate::report::Report;
use crate::summary;

pub(super) fn render(report: &Report, page: &Page) -> String {
    let mut output = anstream::adapter::strip_str(&table::render(report, page)).to_string();
    for problem in &report.problems {
        output += &annotation(None, &diagnostic::of_problem(problem), &page.folder);
    }
    // GitHub shows only the first ten annotations of each level, so notes stay in the log.
    let findings = summary::diagnostics(&report.worst_first());
    for shared in findings.iter().filter(|shared| shared.diagnostic.level != Level::Note) {
        output += &annotation(Some(&shared.image_list()), &shared.diagnostic, &page.folder);
    }
    output
}

fn annotation(images: Option<&str>, diagnostic: &Diagnostic, folder: &str) -> String {
    let title = ["size-check"].into_iter().chain(images).chain(diagnostic.code);
    let mut properties = vec![("title", title.collect::<Vec<_>>().join(": "))];
    if let Some(Excerpt { path, line, column, text, marked }) = diagnostic.excerpt {
        let last = column + text[marked.clone()].chars().count().saturating_sub(1);
        properties.extend([
            ("file", join_source_path(&[folder, &path.to_string_lossy()])),
            ("line", line.to_string()),
            ("col", column.to_string()),
            ("endColumn", last.to_string()),
        ]);
    }
    let properties = properties.iter().map(|(key, value)| {
        format!("{key}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
    });
    let notes = diagnostic.notes.iter().map(|note| format!("\nnote: {note}"));
    let help = diagnostic.help.map(|help| format!("\nhelp: {help}"));
    let message: String =
        [diagnostic.message.to_owned()].into_iter().chain(notes).chain(help).collect();
    let properties = properties.collect::<Vec<_>>().join(",");
    format!("::{} {properties}::{}\n", diagnostic.level, escape(&message))
}

fn escape(text: &str) -> String {
    let lines = text.split('\n').map(|line| printable(line).replace('%', "%25"));
    lines.collect::<Vec<_>>().join("%0A")
}
