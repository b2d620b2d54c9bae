//! JUnit XML for GitLab and Jenkins: a suite for each image, with a case for each region and one
//! for the image as a whole. The cases are the same in every run, so that their history lines up.
//!
//! GitLab shows no text for a case that passes, so a last suite has a skipped case for each warning.

use std::collections::{HashMap, HashSet};

use size_check_budget::{Headroom, Level, Verdict};

use super::json::regions;
use crate::json::Region;
use crate::layout::diagnostic::{self, Colour, Diagnostic};
use crate::layout::escape::markup;
use crate::layout::grid::cell;
use crate::layout::{Page, text};
use crate::report::{About, PerImage, Report};
use crate::summary;

struct Case<'a> {
    name: &'a str,
    /// `failure`, `error` or `skipped`, with the diagnostics behind it.
    fault: Option<(&'static str, Vec<Diagnostic<'a>>)>,
    output: Vec<String>,
}

pub(super) fn render(report: &Report, _: &Page) -> String {
    let problems: Vec<_> = report.problems.iter().map(diagnostic::of_problem).collect();
    let setup = (!problems.is_empty()).then(|| Case {
        name: "setup",
        fault: Some(("error", problems)),
        output: Vec::new(),
    });
    let setup = setup.map(|case| suite("size-check", &[case]));
    let images = report.worst_first();
    let suites = images
        .iter()
        .map(|it| suite(&it.about.name, &cases(&it.about, &regions(it), it.verdict())));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"size-check\">\n{}</testsuites>\n",
        setup.into_iter().chain(suites).chain(warnings(&images)).collect::<String>()
    )
}

fn warnings(images: &[&PerImage]) -> Option<String> {
    let mut findings = summary::diagnostics(images);
    findings.retain(|shared| shared.diagnostic.level == Level::Warning);
    let titles = findings.iter().map(|shared| {
        let (code, message) =
            (shared.diagnostic.code.unwrap_or_default(), shared.diagnostic.message);
        format!("warning[{code}] in {}: {message}", shared.image_list())
    });
    let titles: Vec<_> = titles.collect();
    let cases = findings.iter().zip(&titles).map(|(shared, name)| Case {
        name,
        fault: Some(("skipped", vec![shared.diagnostic])),
        output: Vec::new(),
    });
    (!findings.is_empty()).then(|| suite("size-check warnings", &cases.collect::<Vec<_>>()))
}

fn cases<'a>(
    about: &'a About,
    regions: &[Region<'a>],
    verdict: Option<&'a Verdict>,
) -> Vec<Case<'a>> {
    let rows: HashSet<_> = regions.iter().map(|row| row.name).collect();
    let mut by_region: HashMap<_, Vec<_>> = HashMap::new();
    for finding in verdict.iter().flat_map(|verdict| &verdict.findings) {
        let region = finding.region.as_deref().filter(|name| rows.contains(name));
        by_region.entry(region).or_default().push(finding);
    }
    let case = |name, region: Option<&str>, figures: Option<String>| {
        let own = by_region.get(&region.and_then(|name| rows.get(name).copied()));
        let own = own.into_iter().flatten().copied();
        let (failed, others): (Vec<_>, Vec<_>) =
            own.partition(|it| verdict.is_some_and(|verdict| verdict.fails_on(it)));
        let failed: Vec<_> = failed.into_iter().map(diagnostic::of_finding).collect();
        let others = others.iter().map(|it| diagnostic::of_finding(it).render(Colour::Plain));
        Case {
            name,
            fault: (!failed.is_empty()).then_some(("failure", failed)),
            output: figures.into_iter().chain(others).collect(),
        }
    };
    let bin =
        about.figures.as_ref().map(|it| format!("the flat binary is {}", it.bin.used.exact()));
    let mut whole = case("image", None, bin);
    if !about.problems.is_empty() {
        let failed = whole.fault.take().into_iter().flat_map(|(_, failed)| failed);
        let problems = about.problems.iter().map(diagnostic::of_problem);
        whole.fault = Some(("error", problems.chain(failed).collect()));
    }
    let regions = regions.iter().map(|row| {
        let used = row.used.map(|used| format!("{} used", used.exact()));
        let parts = used.into_iter().chain(
            row.over.map(Headroom::Over).or(row.left.map(Headroom::Left)).map(text::headroom),
        );
        case(row.name, Some(row.name), Some(parts.collect::<Vec<_>>().join(", ")))
    });
    [whole].into_iter().chain(regions).collect()
}

fn suite(name: &str, cases: &[Case]) -> String {
    let name = markup(name);
    let count =
        |kind| cases.iter().filter(|it| it.fault.as_ref().is_some_and(|f| f.0 == kind)).count();
    let mut xml = format!(
        "  <testsuite name=\"{name}\" tests=\"{}\" failures=\"{}\" errors=\"{}\"{}>\n",
        cases.len(),
        count("failure"),
        count("error"),
        cell(Some(count("skipped")).filter(|&it| it > 0).map(|it| format!(" skipped=\"{it}\""))),
    );
    for case in cases {
        xml += &format!("    <testcase classname=\"{name}\" name=\"{}\">\n", markup(case.name));
        if let Some((kind, diagnostics)) = &case.fault {
            let rendered = diagnostics.iter().map(|diagnostic| diagnostic.render(Colour::Plain));
            let (message, body) = (markup(diagnostics[0].message), paragraphs(rendered));
            xml += &format!("      <{kind} message=\"{message}\">{body}</{kind}>\n");
        }
        if !case.output.is_empty() {
            let output = paragraphs(case.output.iter().cloned());
            xml += &format!("      <system-out>{output}</system-out>\n");
        }
        xml += "    </testcase>\n";
    }
    xml + "  </testsuite>\n"
}

fn paragraphs(texts: impl Iterator<Item = String>) -> String {
    let text = texts.collect::<Vec<_>>().join("\n\n");
    text.lines().map(markup).collect::<Vec<_>>().join("\n")
}
