//! Puts the owners of an image's bytes, and what changed since an older build, into its report.

use std::borrow::Cow;
use std::sync::Arc;

use size_check_analysis::{Breakdown, By, Comparison, Row};
use size_check_elf::{Delta, Size};

use crate::lineage::renamed_regions;
use crate::{Baseline, BaselineImage, Change, ImageReport, OwnerRow, Problem, RegionRow, Status};
use crate::{Report, View};

/// The older build of an image.
#[derive(Clone, Copy, Default)]
pub enum Older<'a> {
    #[default]
    NoBaseline,
    /// The baseline does not have this image.
    Absent,
    Build {
        contents: &'a Breakdown,
        /// What the baseline calls the image, if it was renamed.
        previous_name: Option<&'a str>,
        /// How much larger it may be for no other reason than the folder that it was built in.
        surplus: Size,
    },
}

impl<'a> Older<'a> {
    pub fn of(contents: &'a Breakdown) -> Self {
        Self::Build { contents, previous_name: None, surplus: Size::ZERO }
    }

    pub(crate) fn change(self) -> Option<Change> {
        matches!(self, Self::Absent).then_some(Change::New)
    }

    pub(crate) fn build(self) -> Option<&'a Breakdown> {
        match self {
            Self::Build { contents, .. } => Some(contents),
            Self::NoBaseline | Self::Absent => None,
        }
    }
}

/// `old`, with today's name for each region that was renamed. `report` learns their old names.
pub(crate) fn with_todays_names<'a>(
    old: &'a Breakdown,
    new: &Breakdown,
    report: &mut ImageReport,
) -> Cow<'a, Breakdown> {
    let mut old = Cow::Borrowed(old);
    for (name, previous) in renamed_regions(&old, new) {
        for region in old.to_mut().regions.iter_mut().filter(|region| region.name == previous) {
            region.name = name.clone();
        }
        if let Some(row) = report.regions.iter_mut().find(|row| row.name == name) {
            row.previous_name = Some(previous);
        }
    }
    old
}

/// `report.regions` must be those of `contents`. Regions that are gone are added after them.
pub(crate) fn fill(
    report: &mut ImageReport,
    contents: Arc<Breakdown>,
    older: Older,
    view: View,
    every_symbol: bool,
) -> Result<(), Problem> {
    let old = older.build().map(|old| with_todays_names(old, &contents, report));
    let old = old.as_deref();
    if let Older::Build { previous_name, .. } = older {
        report.previous_name = previous_name.map(str::to_owned);
    }
    if let Some(old) = old.filter(|old| old.estimated != contents.estimated) {
        let which = if old.estimated { "older" } else { "newer" };
        return Err(Problem::new(format!(
            "the builds cannot be compared: only the {which} one has no memory regions"
        ))
        .help("measure both with the linker script: give -T, or --image"));
    }
    let is_new = matches!(older, Older::Absent);
    // A diff accounts for every byte of a new image, where the gate has nothing to hold it against.
    let compares = old.is_some() || (is_new && matches!(view, View::Diff(_)));
    let comparison = Comparison::new(old, &contents);
    let gone = (old.iter().flat_map(|old| &old.regions))
        .filter(|region| contents.region(&region.name).is_none());
    report.regions.extend(gone.map(|region| RegionRow {
        name: region.name.clone(),
        used: Some(Size::ZERO),
        ..RegionRow::default()
    }));

    for (index, row) in report.regions.iter_mut().enumerate() {
        let (before, now) =
            (old.and_then(|old| old.region(&row.name)), contents.regions.get(index));
        let shown =
            |rows: Vec<Row>| rows.into_iter().map(|row| OwnerRow::of(row, compares)).collect();
        if compares {
            let previous = before.map_or(Size::ZERO, |before| before.used());
            row.previous = Some(previous);
            row.delta = row.used.map(|used| Delta::between(previous, used));
            row.change = Change::of(before.is_some(), now.is_some());
        }
        row.rows = match view {
            View::Top(by) => Some(shown(comparison.rows(by, None, now))),
            View::Diff(by) => Some(shown(comparison.changes(by, before, now))),
            _ => compares.then(|| shown(comparison.changes(By::Symbol, before, now))),
        };
        if every_symbol {
            row.symbols = shown(comparison.rows(By::Symbol, before, now));
        }
    }
    if compares {
        let previous = old.map_or(Size::ZERO, |old| old.bin_size);
        report.bin_previous = Some(previous);
        report.bin_delta = Some(Delta::between(previous, contents.bin_size));
    }
    if let View::Top(by) | View::Diff(by) = view {
        report.caveats = caveats(by, &contents, old);
    }
    report.contents = Some(contents);
    Ok(())
}

/// The diff of two builds that are measured already.
pub fn diff_saved(old: &Baseline, new: &Baseline, by: By, every_symbol: bool) -> Report {
    let names = || new.images.iter().map(|image| image.name.as_deref());
    let orphans = new.images.iter().filter(|image| old.find(image.name.as_deref()).is_none());
    let orphans: Vec<_> =
        orphans.filter_map(|it| Some((it.name.as_deref()?, &*it.contents))).collect();
    let renamed = old.recognise(&gone_images(old, names()), &orphans);
    let previous_name = |name: Option<&str>| {
        renamed.iter().find(|(new, _)| Some(&**new) == name).map(|(_, old)| &**old)
    };
    let image = |BaselineImage { name, contents }: &BaselineImage| {
        let regions = contents.regions.iter().map(|region| RegionRow {
            name: region.name.clone(),
            used: Some(region.used()),
            ..RegionRow::default()
        });
        let mut report = ImageReport {
            name: name.clone().unwrap_or_else(|| "image".into()),
            bin_size: Some(contents.bin_size),
            regions: regions.collect(),
            ..ImageReport::default()
        };
        let older = {
            let previous_name = previous_name(name.as_deref());
            old.find(previous_name.or(name.as_deref())).map_or(Older::Absent, |found| {
                Older::Build { contents: &found.contents, previous_name, surplus: Size::ZERO }
            })
        };
        report.change = older.change();
        match fill(&mut report, contents.clone(), older, View::Diff(by), every_symbol) {
            Ok(()) => report.status = Status::Passed,
            Err(problem) => report.problems.push(problem),
        }
        report
    };
    Report {
        images: new.images.iter().map(image).collect(),
        gone: gone_images(old, names().map(|name| previous_name(name).or(name))),
        ..Report::of_problems(View::Diff(by), Vec::new())
    }
}

/// The baseline's images that none of `names` continues.
pub fn gone_images<'a>(
    baseline: &Baseline,
    names: impl Iterator<Item = Option<&'a str>>,
) -> Vec<String> {
    let kept: Vec<_> = names.filter_map(|name| baseline.find(name)).map(|i| &i.name).collect();
    let gone = baseline.images.iter().filter(|image| !kept.contains(&&image.name));
    gone.filter_map(|image| image.name.clone()).collect()
}

/// Why the rows say less than they might.
fn caveats(by: By, new: &Breakdown, old: Option<&Breakdown>) -> Vec<String> {
    let builds = match old {
        Some(old) if old.evidence != new.evidence => {
            vec![("the older build", old), ("the newer build", new)]
        }
        _ => vec![("the image", new)],
    };
    let lacks = builds.iter().filter_map(|&(which, build)| {
        let evidence = build.evidence;
        let entries = || build.regions.iter().flat_map(|region| &region.entries);
        let lack = match by {
            By::Section => return None,
            _ if !evidence.symbols && (by == By::Symbol || !evidence.map) => {
                "is stripped, so only its sections are known; give the ELF as the linker wrote it"
            }
            By::File if !evidence.dwarf && !evidence.map => {
                "has no DWARF, so few files are known; compile with -g, or give --map"
            }
            By::Library if !evidence.map && entries().all(|e| e.owner.library.is_none()) => {
                "has no map file, which alone names static libraries; link with -Wl,-Map=FILE, \
                 and give --map"
            }
            _ => return None,
        };
        Some(format!("{which} {lack}"))
    });
    let outside =
        [("", Some(new)), ("of the older build ", old)].into_iter().filter_map(|(which, build)| {
            let size = build?.outside;
            (!size.is_zero())
                .then(|| format!("{} {which}lie in no region, and have no row", size.exact()))
        });
    lacks.chain(outside).collect()
}

impl OwnerRow {
    fn of(row: Row, compares: bool) -> Self {
        Self {
            delta: compares.then(|| row.delta()),
            previous: compares.then_some(row.previous),
            change: Change::of(!row.previous.is_zero(), !row.size.is_zero()).filter(|_| compares),
            name: row.name,
            size: row.size,
            section: row.section,
            file: row.file,
            library: row.library,
            has_namesake: row.has_namesake,
        }
    }
}
