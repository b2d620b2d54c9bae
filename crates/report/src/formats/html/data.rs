//! The report as the page's script reads it; `script/types.js` describes the same shapes.
//!
//! Figures go as the text that other formats show. Numbers are only for drawing and for sums.

use serde_json::{Value, json};
use size_check_analysis::By;
use size_check_base::{Excerpt, ShowPath};
use size_check_budget::Figures;

use super::regions::{self, Marks};
use super::symbols::{Names, Symbols};
use crate::json::status;
use crate::layout::diagnostic::{self, Diagnostic};
use crate::layout::escape::printable;
use crate::layout::{Phrase, causes, text};
use crate::lead::Lead;
use crate::report::{About, PerImage, Report};
use crate::summary::{self, Summary};

const MOST_CAUSES: usize = 5;

pub(super) fn to_json(report: &Report, title: &str) -> String {
    let images = report.worst_first();
    let position = |about: &About| images.iter().position(|it| std::ptr::eq(&it.about, about));
    let lead = report.lead().map(|it| lead(it, position));
    let opening = report.opening_image().and_then(position).unwrap_or(0);
    let by = images.iter().find_map(|image| Some(image.answer.as_ref()?.by()));
    let mut names = Names::default();
    // One image at a time, since a tree of values takes many times the room of its text.
    let images: Vec<_> = images.iter().map(|it| image(it, &mut names).to_string()).collect();
    let problems = report.problems.iter().map(diagnostic::of_problem);
    let summary = json!({
        "view": report.manner.drawn_as,
        "grouping": by.filter(|by| matches!(by, By::Library | By::Section)).unwrap_or(By::File),
        "status": status(report.status()),
        "title": title,
        "tally": (!report.images.is_empty()).then(|| report.tally()),
        "lead": lead,
        "opening": opening,
        "shared": report.summary().map(|summary| shared(report, &summary)).unwrap_or_default(),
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

/// The findings and the causes that several images have.
fn shared(report: &Report, summary: &Summary) -> Vec<Value> {
    let row = |label: String, level: Option<String>, text: &str, images: &[&str]| {
        let images = Phrase::join(&report.whereabouts(images), printable);
        json!({ "label": label, "level": level, "text": printable(text), "images": images })
    };
    let findings = summary::diagnostics(&summary.images);
    let findings = findings.iter().filter(|it| it.images.len() > 1).map(|shared| {
        let Diagnostic { level, code, message, .. } = shared.diagnostic;
        let label = code.map_or(level.to_string(), |code| format!("{level}[{code}]"));
        let example = (!shared.has_one_message()).then(|| format!(" (as in {})", shared.images[0]));
        let text = message.to_owned() + &example.unwrap_or_default();
        row(label, Some(level.to_string()), &text, &shared.images)
    });
    let causes = summary.causes.iter().filter(|it| it.images.len() > 1).map(|shared| {
        let changes: Vec<_> = shared.changes().map(|(kind, it)| format!("{it} {kind}")).collect();
        let text = shared.cause.sentence();
        row(changes.join(", "), None, &text, &shared.images)
    });
    causes.chain(findings).collect()
}

fn lead(lead: Lead, position: impl Fn(&About) -> Option<usize>) -> Value {
    let (image, fault, region) = match lead {
        Lead::Problem(image, problem) => (image, Some(diagnostic::of_problem(problem)), None),
        Lead::Failure(image, it, region) => (Some(image), Some(diagnostic::of_finding(it)), region),
        Lead::Tightest(image, region) => (Some(image), None, Some(region)),
    };
    json!({
        "image": image.and_then(position),
        "fault": fault.map(|it| json!({ "code": it.code, "message": printable(it.message) })),
        "gauge": region.map(|region| json!({
            "region": printable(&region.name),
            "share": region.share_of_limit(),
            "margin": region.headroom().map(text::headroom),
            "standing": regions::standing(region.standing()),
        })),
    })
}

fn image(image: &PerImage, names: &mut Names) -> Value {
    let (about, verdict) = (&image.about, image.verdict());
    let (figures, drawing) = (about.figures.as_ref(), &about.drawing);
    let files =
        (!about.files.is_empty()).then(|| format!("read {}", about.file_names().join(", ")));
    let findings = image.findings().iter().map(diagnostic::of_finding);
    let findings = about.problems.iter().map(diagnostic::of_problem).chain(findings);
    let allowed = verdict.iter().flat_map(|it| &it.allowed).map(text::allowed);
    let reserved = figures.iter().flat_map(|it| &it.reserved);
    let reserved = reserved.chain(verdict.iter().flat_map(|it| &it.reserved));
    let marks =
        Marks { failures: image.failures().collect(), reserved: reserved.cloned().collect() };

    let mut symbols = about.ledger().map(|ledger| Symbols::new(ledger, names));
    let regions = figures.iter().flat_map(|it| it.present_regions()).map(|(index, region)| {
        let parts = symbols.as_mut().map(|symbols| symbols.parts(index)).unwrap_or_default();
        regions::region(region, drawing.maps.get(index), parts, &marks)
    });
    let regions: Value = regions.collect();
    let references = symbols.as_ref().map(|symbols| symbols.references(&drawing.references));
    let totals = figures.map(|figures| regions::totals(figures, &drawing.flat_binary, &marks));
    json!({
        "name": printable(&about.name),
        "status": status(image.status()),
        "verdict": text::status(image.status()),
        "change": about.change(),
        "isCompared": figures.is_some_and(|figures| figures.bin.previous.is_some()),
        "isMerged": figures.is_some_and(|figures| figures.is_recorded),
        "facts": about.details().chain(files).map(|fact| printable(&fact)).collect::<Value>(),
        "caveats": about.qualifiers(),
        "causes": figures.map(|it| causes(it, MOST_CAUSES)).unwrap_or_default(),
        "regions": regions,
        "stack": about.stack().map(super::stack::stack),
        "totals": totals.unwrap_or_default(),
        "reserved": marks.reserved.iter().map(regions::reservation).collect::<Value>(),
        "findings": findings.map(remark).collect::<Value>(),
        "allowed": allowed.map(|it| printable(&it)).collect::<Value>(),
        "symbols": symbols.map(|symbols| symbols.packed).unwrap_or_default(),
        "references": references.unwrap_or_default(),
    })
}

pub(super) fn causes(figures: &Figures, most: usize) -> Vec<Value> {
    let lines = causes::lines(&figures.regions, most).into_iter().map(|line| {
        let changes = line.changes.iter().map(|&(region, delta)| {
            json!({ "region": printable(region), "delta": regions::change(delta) })
        });
        // No printable text has a NUL, so that can set the names off.
        let sentence = line.describe(|name| format!("\0{}\0", printable(name)), printable);
        json!({ "changes": changes.collect::<Value>(), "words": sentence.split('\0').collect::<Value>() })
    });
    lines.collect()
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
        "place": printable(&format!("{}:{line}:{column}", path.shown())),
        "line": line,
        "parts": diagnostic::excerpt_parts(excerpt).map(|part| part.replace('\t', "    ")),
    })
}
