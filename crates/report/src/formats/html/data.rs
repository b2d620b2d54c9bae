//! The report as the page's script reads it; `script/types.js` describes the same shapes.
//!
//! Figures go as the text that other formats show. Numbers are only for drawing and for sums.

use std::cmp::Reverse;

use serde_json::{Value, json};
use size_check_analysis::By;
use size_check_base::Excerpt;
use size_check_budget::{Status, Verdict};

use super::regions;
use super::symbols::Names;
use crate::json::status;
use crate::layout::diagnostic::{self, Diagnostic};
use crate::layout::escape::printable;
use crate::layout::text;
use crate::report::{About, Report, View};

pub(super) fn to_json<V: View>(report: &Report<V>, title: &str) -> String {
    let mut images: Vec<_> = report.images.iter().collect();
    images.sort_by_key(|image| Reverse(image.status()));
    let tightest = report.tightest().map(|(about, region)| {
        json!({
            "image": images.iter().position(|image| std::ptr::eq(&image.about, about)),
            "region": printable(&region.name),
            "share": region.share_of_limit(),
            "margin": region.headroom().map(text::headroom),
            "standing": regions::standing(region.standing()),
        })
    });
    let by = images.iter().find_map(|image| Some(image.answer.as_ref()?.by()));
    let mut names = Names::default();
    // One image at a time, since a tree of values takes many times the room of its text.
    let images = images.iter().map(|it| image(&it.about, it.status(), it.verdict(), &mut names));
    let images: Vec<_> = images.map(|image| image.to_string()).collect();
    let problems = report.problems.iter().map(diagnostic::of_problem);
    let summary = json!({
        "view": V::DRAWN_AS,
        "grouping": by.filter(|&by| by != By::Symbol).unwrap_or(By::File),
        "status": status(report.status()),
        "title": title,
        "tally": (!report.images.is_empty()).then(|| report.tally()),
        "tightest": tightest,
        "baseline": report.baseline.as_deref().map(printable),
        "gone": report.gone.iter().map(|name| printable(name)).collect::<Value>(),
        "problems": problems.map(remark).collect::<Value>(),
    });
    format!(
        r#"{{"summary":{summary},"images":[{}],"names":{}}}"#,
        images.join(","),
        names.to_json()
    )
}

fn image<'a>(
    about: &'a About,
    outcome: Status,
    verdict: Option<&Verdict>,
    names: &mut Names<'a>,
) -> Value {
    let figures = about.figures.as_ref();
    let files =
        (!about.files.is_empty()).then(|| format!("read {}", about.file_names().join(", ")));
    let findings = verdict.iter().flat_map(|it| &it.findings).map(diagnostic::of_finding);
    let findings = about.problems.iter().map(diagnostic::of_problem).chain(findings);
    let allowed = verdict.iter().flat_map(|it| &it.allowed).map(text::allowed);
    let regions = figures.iter().flat_map(|figures| figures.present_regions());
    json!({
        "name": printable(&about.name),
        "status": status(outcome),
        "verdict": text::status(outcome),
        "change": about.change(),
        "isCompared": figures.is_some_and(|figures| figures.bin.previous.is_some()),
        "facts": about.details().chain(files).map(|fact| printable(&fact)).collect::<Value>(),
        "caveats": about.qualifiers(),
        "regions": regions.map(|(at, it)| regions::region(about, at, it, names)).collect::<Value>(),
        "totals": figures.map(regions::totals).unwrap_or_default(),
        "findings": findings.map(remark).collect::<Value>(),
        "allowed": allowed.map(|it| printable(&it)).collect::<Value>(),
    })
}

fn remark(diagnostic: Diagnostic) -> Value {
    let lines =
        |note: &size_check_budget::Note| note.lines().map(|it| printable(&it)).collect::<Value>();
    json!({
        "level": diagnostic.level.to_string(),
        "code": diagnostic.code,
        "message": printable(diagnostic.message),
        "excerpt": diagnostic.excerpt.map(excerpt),
        "notes": diagnostic.notes.iter().map(lines).collect::<Value>(),
        "help": diagnostic.help.map(printable),
    })
}

fn excerpt(excerpt: &Excerpt) -> Value {
    let Excerpt { path, line, column, .. } = excerpt;
    json!({
        "place": printable(&format!("{}:{line}:{column}", path.display())),
        "line": line,
        "parts": diagnostic::excerpt_parts(excerpt).map(|part| part.replace('\t', "    ")),
    })
}
