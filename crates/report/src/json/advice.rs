//! The fields that `advise` adds to an image.

use std::collections::BTreeMap;

use serde::Serialize;
use size_check_analysis::advice;
use size_check_base::{Delta, Size};

#[derive(Serialize)]
pub struct Advise<'a> {
    pub advice: Vec<Advice<'a>>,
    pub tried: Vec<Tried<'a>>,
}

#[derive(Serialize)]
pub struct Advice<'a> {
    code: &'static str,
    saves: BTreeMap<&'a str, Size>,
    message: &'a str,
    /// With the `lines` below it.
    help: String,
    lines: &'a [String],
    notes: &'a [String],
    gives_up: Option<&'a str>,
    overlaps: Vec<Overlap<'a>>,
    sites: Vec<Site<'a>>,
}

#[derive(Serialize)]
struct Overlap<'a> {
    code: &'static str,
    region: &'a str,
    size: Size,
}

#[derive(Serialize)]
struct Site<'a> {
    name: &'a str,
    at: Option<String>,
    detail: Option<&'a str>,
    size: Option<Size>,
}

#[derive(Serialize)]
pub struct Tried<'a> {
    pub settings: &'a [String],
    /// None if that build failed.
    pub delta: Option<BTreeMap<&'a str, Delta>>,
}

impl<'a> From<&'a advice::Advice> for Advice<'a> {
    fn from(advice: &'a advice::Advice) -> Self {
        let advice::Change { help, lines } = &advice.change;
        let overlaps = advice.overlaps.iter();
        let sites = advice.sites.iter().map(|site| Site {
            name: &site.name,
            at: site.line.as_ref().map(ToString::to_string),
            detail: site.detail.as_deref(),
            size: site.size,
        });
        Self {
            code: advice.code,
            saves: advice.saves.iter().map(|(region, size)| (&**region, *size)).collect(),
            message: &advice.message,
            help: lines.iter().fold(help.clone(), |help, line| format!("{help}\n{line}")),
            lines,
            notes: &advice.notes,
            gives_up: advice.gives_up.as_deref(),
            overlaps: overlaps
                .map(|it| Overlap { code: it.code, region: &it.region, size: it.size })
                .collect(),
            sites: sites.collect(),
        }
    }
}
