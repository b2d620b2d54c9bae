//! `over-budget`: a region, a group, an artifact or the flat binary passes `max`, `min-free` or `max-bin`.

use size_check_analysis::Binary;
use size_check_base::Problem;

use super::culprits::culprits;
use super::{Results, Subject};
use crate::{Code, Finding, Level, RegionFigures, Total};

pub(crate) const CODE: Code = Code::new("over-budget", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let figures = subject.figures;
    let regions = figures.regions.iter().enumerate().flat_map(|(index, region)| {
        let findings = over(&region.name, &region.total, "max").into_iter().chain(too_full(region));
        // `region-overflow` has the list then.
        let fits = region.length().is_none_or(|length| region.total.used <= length);
        let list = move || if fits { culprits(subject, index) } else { Vec::new() };
        findings.map(move |finding| finding.region(&region.name).list(list()))
    });
    let groups = figures.groups.iter().filter_map(|group| {
        let what = format!("group `{}` in {}", group.name, group.region);
        let grown = group.total.delta().filter(|delta| delta.0 > 0);
        let finding = over(&what, &group.total, "max")?.region(&group.region);
        let finding = Finding { group: Some(group.name.clone()), ..finding };
        Some(finding.note(grown.map(|by| format!("its change is {by}"))))
    });
    let span = match subject.layout.binary.flat() {
        Some(span) => format!("it spans {span}, gaps included"),
        None => "that is what esptool writes, which pads the file to pages of flash".to_owned(),
    };
    let flat_binary = over("the flat binary", &figures.bin, "max-bin").map(|it| it.note(span));
    let artifacts = figures.artifacts.iter().filter_map(|artifact| {
        let (size, bin) = (artifact.total.used, figures.bin.used);
        let surplus = format!("that is {} more than the flat binary", (size - bin).exact());
        let finding = over(&format!("`{}`", artifact.path), &artifact.total, "max")?;
        Some(finding.note((size > bin && !figures.is_bin_unknown).then_some(surplus)))
    });
    regions.chain(groups).chain(flat_binary).chain(artifacts).collect()
}

/// Refuses `max-bin` where the size is not known. A link that did not fit has failed already.
pub(super) fn check_unknown_binary(subject: &Subject, results: &mut Results) {
    let overflows = results.findings.iter().any(|it| it.code == super::REGION_OVERFLOW);
    if let (Binary::Unknown(reason), Some(max)) = (subject.layout.binary, &subject.config.max_bin)
        && !overflows
    {
        let problem = Problem::new(format!("`max-bin` cannot be checked: {reason}"));
        let help = "limit the file that the build writes, with `artifacts`";
        results.problems.push(problem.at(max.excerpt()).help(help));
    }
}

fn over(what: &str, total: &Total, key: &str) -> Option<Finding> {
    let (max, excess) = (total.max.as_ref()?, total.headroom()?.over()?.exact());
    let (used, most) = (total.used.exact(), max.value.exact());
    let message = format!("{what} is {excess} over its budget: it uses {used} of {most}");
    Some(
        Finding::new(CODE, message)
            .at(max.excerpt())
            .help(format!("save {excess}, or raise `{key}`")),
    )
}

fn too_full(region: &RegionFigures) -> Option<Finding> {
    let (free, least) = (region.free()?, region.min_free.as_ref()?);
    let excess = (region.total.used + least.value - region.capacity()?).exact();
    (free < least.value).then(|| {
        let message = format!(
            "{} has {} free, and must keep {}",
            region.name,
            free.exact(),
            least.value.exact()
        );
        Finding::new(CODE, message)
            .at(least.excerpt())
            .help(format!("save {excess}, or lower `min-free`"))
    })
}
