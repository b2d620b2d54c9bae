//! The JSON report, which programs rely on. A field may be added, and none may change or go.
//! docs/commands.md describes them.

pub(crate) mod advice;
pub(crate) mod gate;
pub(crate) mod history;
pub(crate) mod reach;
pub(crate) mod sections;
pub(crate) mod stack;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use size_check_analysis::{self as analysis, CauseKind, Change, Kind, Spare};
use size_check_base::{self as base, Address, Delta, Excerpt, ShowPath, Size};
use size_check_budget::{self as budget, GroupFigures, Headroom, RegionFigures, Status};

pub const FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct Document<'a, S> {
    pub format: u32,
    pub status: &'static str,
    /// Whether the command held the images against their budgets.
    pub judged: bool,
    pub baseline: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<S>,
    pub images: Vec<Image<'a>>,
    /// Only `history` has this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<history::Commit<'a>>,
    pub gone: &'a [String],
    pub problems: Vec<Problem<'a>>,
}

#[derive(Serialize)]
pub struct Image<'a> {
    pub name: &'a str,
    pub status: &'static str,
    pub change: Option<&'static str>,
    pub previous_name: Option<&'a str>,
    pub elf: Option<String>,
    pub architecture: Option<String>,
    pub linker: Option<String>,
    pub hosted: Option<bool>,
    pub scripts: Vec<String>,
    pub estimated: Option<&'static str>,
    /// Only for a link that failed and was not the build's last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preliminary: Option<bool>,
    pub bin_size: Option<Size>,
    pub max_bin: Option<Size>,
    pub bin_left: Option<Size>,
    pub bin_over: Option<Size>,
    pub bin_previous: Option<Size>,
    pub bin_delta: Option<Delta>,
    pub regions: Vec<Region<'a>>,
    pub groups: Vec<Group<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<stack::Stack<'a>>,
    pub caveats: &'a [String],
    /// The command's own fields.
    #[serde(flatten)]
    pub answer: Option<Fields<'a>>,
    pub findings: Vec<Finding<'a>>,
    pub allowed: Vec<Allowed<'a>>,
    pub problems: Vec<Problem<'a>>,
}

/// What one command adds to an image.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Fields<'a> {
    Advise(advice::Advise<'a>),
    Gate(gate::Gate<'a>),
    History(history::Forecasts<'a>),
    Sections(&'a sections::Listing),
    Unused(reach::Unused<'a>),
    Why(reach::Why<'a>),
}

#[derive(Default, Serialize)]
pub struct Region<'a> {
    pub name: &'a str,
    pub kind: Option<Kind>,
    /// Only `regions` has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind_because: Option<size_check_analysis::Because>,
    pub origin: Option<Address>,
    pub length: Option<Size>,
    pub used: Option<Size>,
    pub extent: Option<Size>,
    pub free: Option<Size>,
    /// The part of `length` whose memory counts in other regions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_with: Option<&'a str>,
    pub max: Option<Size>,
    pub warn: Option<Size>,
    pub min_free: Option<Size>,
    pub max_growth: Option<Size>,
    pub budget: Option<Size>,
    pub left: Option<Size>,
    pub over: Option<Size>,
    pub stack_and_heap: Option<Size>,
    /// The parts of `stack_and_heap`, where the stack has addresses of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apart: Option<Apart>,
    pub previous_name: Option<&'a str>,
    pub previous: Option<Size>,
    pub delta: Option<Delta>,
    pub change: Option<&'static str>,
    pub causes: Option<Vec<Cause<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<Origin<'a>>,
    pub rows: Option<Vec<Row>>,
}

/// A crate or a folder, with its part of a region's change.
#[derive(Serialize)]
pub struct Origin<'a> {
    name: &'a str,
    delta: Delta,
}

#[derive(Serialize, Deserialize)]
pub struct Apart {
    pub stack: Size,
    pub reset_stack: Option<Size>,
    pub heap: Size,
    pub is_for_interrupts: bool,
    pub beneath: Size,
}

#[derive(Serialize)]
pub struct Cause<'a> {
    name: &'a str,
    delta: Delta,
    referenced_at: Option<String>,
    kind: CauseKind,
    other_symbols: usize,
    description: String,
    origin: Option<&'a str>,
    keeper: Option<&'a str>,
    inlined: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Row {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    instances: Option<usize>,
    size: Size,
    previous: Option<Size>,
    delta: Option<Delta>,
    change: Option<&'static str>,
    section: Option<Arc<str>>,
    file: Option<Arc<str>>,
    library: Option<Arc<str>>,
}

#[derive(Serialize)]
pub struct Group<'a> {
    name: &'a str,
    region: &'a str,
    used: Size,
    doubtful: Size,
    delta: Option<Delta>,
    max: Option<Size>,
    left: Option<Size>,
    over: Option<Size>,
}

#[derive(Serialize)]
pub struct Artifact<'a> {
    path: &'a str,
    size: Size,
    max: Option<Size>,
    left: Option<Size>,
    over: Option<Size>,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    code: &'static str,
    level: String,
    section: Option<&'a str>,
    symbol: Option<&'a str>,
    symbols: &'a [String],
    region: Option<&'a str>,
    group: Option<&'a str>,
    message: &'a str,
    location: Option<Location>,
    notes: Vec<String>,
    help: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Allowed<'a> {
    #[serde(flatten)]
    finding: Finding<'a>,
    reason: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Problem<'a> {
    message: &'a str,
    location: Option<Location>,
    help: Option<&'a str>,
}

#[derive(Serialize)]
struct Location {
    file: String,
    line: usize,
    column: usize,
    /// The line, and the bytes of it that are meant.
    text: String,
    marked_from: usize,
    marked_to: usize,
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Passed => "passed",
        Status::Failed => "failed",
        Status::Unchecked => "unchecked",
    }
}

pub fn left_and_over(headroom: Option<Headroom>) -> (Option<Size>, Option<Size>) {
    (headroom.and_then(Headroom::left), headroom.and_then(Headroom::over))
}

impl<'a> Region<'a> {
    pub fn new(region: &'a RegionFigures, rows: Option<Vec<analysis::Row>>) -> Self {
        let (total, (left, over)) = (&region.total, left_and_over(region.headroom()));
        let [warn, min_free, max_growth] =
            [&region.warn, &region.min_free, &region.max_growth].map(|it| Some(it.as_ref()?.value));
        let row = |row: analysis::Row| Row {
            name: row.name.to_string(),
            instances: (row.instances > 0).then_some(row.instances),
            size: row.size,
            previous: total.previous.and(Some(row.previous)),
            delta: total.previous.and(Some(row.delta())),
            change: total.previous.and(row.change()).map(Change::name),
            section: row.section,
            file: row.file,
            library: row.library,
        };
        Self {
            name: &region.name,
            kind: region.kind,
            kind_because: None,
            origin: region.range.map(|range| range.start),
            length: region.length(),
            shared: Some(region.shared).filter(|it| !it.is_zero()),
            shared_with: region.shared_with.as_deref(),
            used: Some(total.used),
            extent: region.extent,
            free: region.free(),
            max: total.max(),
            warn,
            min_free,
            max_growth,
            budget: region.budget(),
            left,
            over,
            stack_and_heap: region.spare.map(Spare::total),
            apart: match region.spare {
                Some(Spare::Apart { stack, reset_stack, heap, is_for_interrupts, beneath }) => {
                    Some(Apart { stack, reset_stack, heap, is_for_interrupts, beneath })
                }
                _ => None,
            },
            previous_name: region.previous_name.as_deref(),
            previous: total.previous,
            delta: total.delta(),
            change: region.change.map(Change::name),
            causes: region
                .explanation
                .as_ref()
                .map(|it| it.causes.iter().map(Cause::from).collect()),
            origins: (region.explanation.iter().flat_map(|it| &it.by_origin))
                .map(|(name, delta)| Origin { name, delta: *delta })
                .collect(),
            rows: rows.map(|rows| rows.into_iter().map(row).collect()),
        }
    }
}

impl<'a> From<&'a analysis::Cause> for Cause<'a> {
    fn from(cause: &'a analysis::Cause) -> Self {
        Self {
            name: &cause.name,
            delta: cause.delta,
            referenced_at: cause.referenced_at.as_ref().map(ToString::to_string),
            kind: cause.kind,
            other_symbols: cause.others,
            description: cause.sentence(),
            origin: cause.origin.as_deref(),
            keeper: cause.keeper.as_deref(),
            inlined: cause.inlined.as_deref(),
        }
    }
}

impl<'a> From<&'a GroupFigures> for Group<'a> {
    fn from(GroupFigures { name, region, total, doubtful }: &'a GroupFigures) -> Self {
        let (left, over) = left_and_over(total.headroom());
        Self {
            name,
            region,
            used: total.used,
            doubtful: *doubtful,
            delta: total.delta(),
            max: total.max(),
            left,
            over,
        }
    }
}

impl<'a> From<&'a budget::ArtifactFigures> for Artifact<'a> {
    fn from(budget::ArtifactFigures { path, total }: &'a budget::ArtifactFigures) -> Self {
        let (left, over) = left_and_over(total.headroom());
        Self { path, size: total.used, max: total.max(), left, over }
    }
}

impl<'a> From<&'a budget::Finding> for Finding<'a> {
    fn from(finding: &'a budget::Finding) -> Self {
        Self {
            code: finding.code.name,
            level: finding.level.to_string(),
            section: finding.section.as_deref(),
            symbol: finding.symbol.as_deref(),
            symbols: &finding.symbols,
            region: finding.region.as_deref(),
            group: finding.group.as_deref(),
            message: &finding.message,
            location: finding.excerpt.as_ref().map(Location::from),
            notes: finding.notes.iter().map(ToString::to_string).collect(),
            help: finding.help.as_deref(),
        }
    }
}

impl<'a> From<&'a budget::Allowed> for Allowed<'a> {
    fn from(allowed: &'a budget::Allowed) -> Self {
        Self { finding: (&allowed.finding).into(), reason: allowed.reason.as_deref() }
    }
}

impl<'a> From<&'a base::Problem> for Problem<'a> {
    fn from(base::Problem { message, excerpt, help }: &'a base::Problem) -> Self {
        Self { message, location: excerpt.as_deref().map(Location::from), help: help.as_deref() }
    }
}

impl From<&Excerpt> for Location {
    fn from(excerpt: &Excerpt) -> Self {
        Self {
            file: excerpt.path.shown(),
            line: excerpt.line,
            column: excerpt.column,
            text: excerpt.text.clone(),
            marked_from: excerpt.marked.start,
            marked_to: excerpt.marked.end,
        }
    }
}
