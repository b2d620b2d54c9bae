//! The report as the page's script reads it; `script/types.js` describes the same shapes.
//!
//! Figures go as the text that other formats show. Numbers are only for drawing and for sums.

use std::cmp::Reverse;

use serde_json::{Value, json};
use size_check_analysis::By;
use size_check_budget::{ImageReport, Report, View};
use size_check_linker::Excerpt;

use super::regions;
use super::symbols::Names;
use crate::diagnostic::{self, Diagnostic};
use crate::grid::shown_regions;
use crate::text::{self, printable};

pub(super) fn to_json(report: &Report, title: &str) -> String {
    let (view, by) = match report.view {
        View::Top(by) => ("top", by),
        View::Diff(by) => ("diff", by),
        _ => ("gate", By::File),
    };
    let mut images: Vec<_> = report.images.iter().collect();
    images.sort_by_key(|image| Reverse(image.status));
    let tightest = report.tightest().map(|(image, row, share)| {
        json!({
            "image": images.iter().position(|other| std::ptr::eq(*other, image)),
            "region": printable(&row.name),
            "share": share,
            "margin": text::margin(row.left, row.over),
            "standing": regions::standing(row),
        })
    });
    let mut names = Names::default();
    // One image at a time, since a tree of values takes many times the room of its text.
    let images: Vec<_> = images.iter().map(|it| image(it, &mut names).to_string()).collect();
    let problems = report.problems.iter().map(diagnostic::of_problem);
    let summary = json!({
        "view": view,
        "grouping": if by == By::Symbol { By::File } else { by },
        "status": report.status(),
        "title": title,
        "tally": (!report.images.is_empty()).then(|| text::tally(report)),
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

fn image<'a>(image: &'a ImageReport, names: &mut Names<'a>) -> Value {
    let elf = image.elf.clone().filter(|elf| *elf != image.name);
    let scripts = (!image.scripts.is_empty()).then(|| format!("read {}", image.scripts.join(", ")));
    let facts = [elf, text::toolchain(image), scripts].into_iter().flatten();
    let problems = image.problems.iter().map(diagnostic::of_problem);
    let findings = problems.chain(image.findings.iter().map(diagnostic::of_finding));
    json!({
        "name": printable(&image.name),
        "status": image.status,
        "verdict": text::status(image.status),
        "change": image.change,
        "isCompared": image.bin_delta.is_some(),
        "facts": facts.map(|fact| printable(&fact)).collect::<Value>(),
        "caveats": text::caveats(image).collect::<Value>(),
        "regions": shown_regions(image).map(|row| regions::region(row, names)).collect::<Value>(),
        "totals": regions::totals(image),
        "findings": findings.map(remark).collect::<Value>(),
        "allowed": image.allowed.iter().map(|it| printable(&text::allowed(it))).collect::<Value>(),
    })
}

fn remark(diagnostic: Diagnostic) -> Value {
    let lines = |note: &String| note.lines().map(printable).collect::<Value>();
    json!({
        "level": diagnostic.level,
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
