//! What `history` adds to the JSON report.

use serde::Serialize;
use size_check_base::{Delta, Size};
use size_check_budget::{RegionFigures, Status};

use super::{Cause, status};
use crate::timeline::{CompilerChange, Forecast, Sample, Timeline};

#[derive(Serialize)]
pub struct Forecasts<'a> {
    pub forecasts: Vec<Forecast<'a>>,
}

#[derive(Serialize)]
pub struct Commit<'a> {
    id: &'a str,
    subject: &'a str,
    time: i64,
    images: Vec<Image<'a>>,
}

#[derive(Serialize)]
struct Image<'a> {
    name: &'a str,
    status: &'static str,
    /// Why it is unchecked.
    reason: Option<&'a str>,
    against: Option<&'a str>,
    overflowed: bool,
    compilers: &'a [String],
    compiler_change: Option<&'a CompilerChange>,
    bin_size: Option<Size>,
    bin_delta: Option<Delta>,
    regions: Vec<Region<'a>>,
}

#[derive(Serialize)]
struct Region<'a> {
    name: &'a str,
    used: Size,
    delta: Option<Delta>,
    budget: Option<Size>,
    length: Option<Size>,
    previous_name: Option<&'a str>,
    causes: Vec<Cause<'a>>,
}

/// All timelines have the same commits.
pub(crate) fn commits<'a>(timelines: &[(&'a str, &'a Timeline)]) -> Vec<Commit<'a>> {
    let all = timelines.iter().take(1).flat_map(|(_, first)| first.commits.iter().enumerate());
    let commits = all.map(|(index, (commit, _))| {
        let images = timelines
            .iter()
            .filter_map(|&(name, timeline)| Some(image(name, timeline.commits[index].1.as_ref()?)));
        Commit {
            id: &commit.id,
            subject: &commit.subject,
            time: commit.time,
            images: images.collect(),
        }
    });
    commits.collect()
}

fn image<'a>(name: &'a str, sample: &'a Sample) -> Image<'a> {
    let measure = sample.as_ref().ok();
    let bin = measure.filter(|it| !it.figures.is_bin_unknown).map(|it| &it.figures.bin);
    Image {
        name,
        status: status(measure.map_or(Status::Unchecked, |it| it.status())),
        reason: sample.as_ref().err().map(String::as_str),
        against: measure.and_then(|it| it.against.as_deref()),
        overflowed: measure.is_some_and(|it| it.has_overflowed),
        compilers: measure.map_or(&[], |it| &it.compilers),
        compiler_change: measure.and_then(|it| it.compiler_change.as_ref()),
        bin_size: bin.map(|bin| bin.used),
        bin_delta: bin.and_then(|bin| bin.delta()),
        regions: measure.iter().flat_map(|it| &it.figures.regions).map(region).collect(),
    }
}

fn region(region: &RegionFigures) -> Region<'_> {
    Region {
        name: &region.name,
        used: region.total.used,
        delta: region.total.delta(),
        budget: region.budget(),
        length: region.length(),
        previous_name: region.previous_name.as_deref(),
        causes: region.explanation.iter().flat_map(|it| &it.causes).map(Cause::from).collect(),
    }
}
