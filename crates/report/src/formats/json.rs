//! The report for programs. Its types are in [`crate::json`].

use size_check_base::ShowPath;
use size_check_budget::Verdict;

use crate::json::{self, Image};
use crate::layout::{Page, escape};
use crate::report::{PerImage, Report};
use crate::summary::json::Summary;

pub(super) fn render(report: &Report, _: &Page) -> String {
    let document = json::Document {
        format: json::FORMAT,
        status: json::status(report.status()),
        judged: report.manner.judges,
        baseline: report.baseline.as_deref(),
        summary: report.summary().as_ref().map(Summary::of),
        images: report.images.iter().map(|it| image(it, report.manner.is_about_stack)).collect(),
        commits: json::history::commits(&report.timelines()),
        gone: &report.gone,
        problems: report.problems.iter().map(json::Problem::from).collect(),
    };
    let text = serde_json::to_string_pretty(&document).expect("a report has only strings as keys");
    escape::json(&text) + "\n"
}

fn image(image: &PerImage, is_about_stack: bool) -> Image<'_> {
    let (about, figures) = (&image.about, image.about.figures.as_ref());
    let bin = figures.filter(|figures| !figures.is_bin_unknown).map(|figures| &figures.bin);
    let (bin_left, bin_over) = json::left_and_over(bin.and_then(|bin| bin.headroom()));
    let allowed = image.verdict().into_iter().flat_map(|verdict: &Verdict| &verdict.allowed);
    Image {
        name: &about.name,
        status: json::status(image.status()),
        change: about.change(),
        previous_name: figures.and_then(|figures| figures.previous_name.as_deref()),
        elf: about.elf.as_ref().map(|elf| elf.shown()),
        architecture: about.architecture.clone(),
        linker: about.linker.clone(),
        hosted: figures.and_then(|figures| figures.is_hosted),
        scripts: about.file_names(),
        estimated: about.estimate.map(|estimate| estimate.cause()),
        preliminary: figures.and_then(|figures| figures.is_preliminary.then_some(true)),
        bin_size: bin.map(|bin| bin.used),
        max_bin: bin.and_then(|bin| bin.max()),
        bin_left,
        bin_over,
        bin_previous: bin.and_then(|bin| bin.previous),
        bin_delta: bin.and_then(|bin| bin.delta()),
        regions: regions(image),
        groups: figures.iter().flat_map(|it| &it.groups).map(json::Group::from).collect(),
        artifacts: figures.iter().flat_map(|it| &it.artifacts).map(json::Artifact::from).collect(),
        stack: about.stack().and_then(|stack| json::stack::Stack::new(stack, is_about_stack)),
        caveats: &about.caveats,
        answer: image.answer.as_ref().and_then(|it| it.json()),
        findings: image.findings().iter().map(json::Finding::from).collect(),
        allowed: allowed.map(json::Allowed::from).collect(),
        problems: about.problems.iter().map(json::Problem::from).collect(),
    }
}

pub(super) fn regions(PerImage { about, answer }: &PerImage) -> Vec<json::Region<'_>> {
    let Some(figures) = &about.figures else {
        return answer.as_ref().map(|it| it.json_regions()).unwrap_or_default();
    };
    let rows = |index| figures.rows(index, |ledger, at| answer.as_ref()?.rows(ledger, at));
    let regions = figures.regions.iter().enumerate();
    regions.map(|(index, region)| json::Region::new(region, rows(index))).collect()
}
