//! One page that needs no other file and no network.
//!
//! The page holds the table's text, which is all that a reader gets where scripts are forbidden.
//! For the gate, `top`, `diff` and `stack`, a script replaces that with what it draws from [`data`],
//! and for `history` another does from [`history`]. Names reach it only as JSON and the DOM only as
//! text, and the page's policy lets nothing else run.

mod assets;
mod data;
mod history;
mod regions;
mod stack;
mod symbols;

use base64::prelude::{BASE64_STANDARD, Engine};
use size_check_budget::Status;

use super::table;
use crate::layout::diagnostic::{self, Colour};
use crate::layout::escape::{self, markup};
use crate::layout::{Page, text};
use crate::report::Report;

pub(super) fn render(report: &Report, page: &Page) -> String {
    let status = report.status();
    let title = if report.manner.judges || status == Status::Unchecked {
        text::status(status)
    } else {
        report.manner.title
    };
    let timelines = report.timelines();
    let is_history = timelines.iter().any(|(_, timeline)| timeline.is_measured());
    let style = assets::style(is_history);
    let mut policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'; style-src {}",
        policy_source(&style)
    );
    let mut scripts = String::new();
    let is_partial =
        report.images.iter().any(|it| it.answer.as_ref().is_some_and(|it| it.is_partial()));
    if is_history || (report.manner.drawn_as.is_some() && !is_partial) {
        let (script, data) = match is_history {
            true => (assets::history_script(), history::to_json(&timelines)),
            false => (assets::script(), data::to_json(report, title)),
        };
        policy += &format!("; script-src {}", policy_source(&script));
        // With no `<`, no name can end the element or open a comment in it.
        let data = escape::json(&data).replace('<', r"\u003c");
        scripts = format!(
            "<script type=\"application/json\" id=\"data\">{data}</script>\n\
             <script type=\"module\">{script}</script>\n"
        );
    }
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>size-check: {title}</title>
<style>{style}</style>
</head>
<body>
<main>
<h1>size-check: {title}</h1>
<pre class="card plain" tabindex="0">
{}</pre>
</main>
{scripts}</body>
</html>
"#,
        plain_text(report, page)
    )
}

/// Names an inline script or style in a Content-Security-Policy.
fn policy_source(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(hmac_sha256::Hash::hash(text.as_bytes())))
}

/// What a terminal would show on stdout and stderr.
fn plain_text(report: &Report, page: &Page) -> String {
    let mut shown = anstream::adapter::strip_str(&table::render(report, page)).to_string();
    for problem in report.all_problems() {
        shown += &format!("\n{}\n", diagnostic::of_problem(problem).render(Colour::Plain));
    }
    shown.trim_start_matches('\n').lines().map(|line| markup(line) + "\n").collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_policy_source_has_the_digest_that_openssl_gives() {
        let expected = "'sha256-s1Q5pKxvCUi21vnjxq8PX1kM4g8b3nCQ73lwaG7Gc4o='";
        assert_eq!(super::policy_source(&"a".repeat(56)), expected);
    }
}
