//! The figures and maps of regions, groups and the flat binary, for the page's script.

use serde_json::{Value, json};
use size_check_analysis::{Change, Filling, MemoryMap, Reservation, Stretch};
use size_check_base::{AddressRange, Delta, Size};
use size_check_budget::{Figures, Finding, RegionFigures, Standing, Total};

use crate::layout::escape::printable;
use crate::layout::text;
use crate::lead::is_about;

/// What is marked on an image's maps.
pub(super) struct Marks<'a> {
    pub failures: Vec<&'a Finding>,
    pub reserved: Vec<Reservation>,
}

pub(super) fn region(
    region: &RegionFigures,
    map: Option<&MemoryMap>,
    parts: Vec<i64>,
    marks: &Marks,
) -> Value {
    let stretches = map.map(|map| map.stretches_with(&marks.reserved)).unwrap_or_default();
    let faults = marks.failures.iter().filter(|finding| {
        is_about(finding, region) || stretches.iter().any(|it| is_stray_load(finding, it))
    });
    let mut faults: Vec<_> = faults.map(|finding| finding.code.name).collect();
    faults.dedup();
    let used = region.total.used;
    json!({
        "name": printable(&region.name),
        "kind": region.kind,
        "origin": region.range.map(|range| range.start.to_string()),
        "end": region.range.map(|range| range.end.to_string()),
        "length": region.length().map(figure),
        "used": figure(used),
        "budget": region.budget().map(figure),
        "share": region.share_of_limit(),
        "margin": region.headroom().map(text::headroom),
        "standing": standing(region.standing()),
        "faults": faults,
        "delta": region.total.delta().map(change),
        "change": region.change.map(Change::name),
        "maxGrowth": region.max_growth.as_ref().map(|most| figure(most.value)),
        "spare": region.spare.map(text::spare),
        "stretches": stretches.iter().map(|it| stretch(it, marks)).collect::<Value>(),
        "covered": region.range.map(|it| covered(it, &stretches, marks)).unwrap_or_default(),
        "budgetLine": map.zip(region.budget()).map(|(map, budget)| map.line_at(budget, used)),
        "parts": parts,
    })
}

pub(super) fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::Within => "within",
        Standing::Near => "near",
        Standing::Over => "over",
    }
}

/// The flat binary, the groups and the artifacts.
pub(super) fn totals(figures: &Figures, flat_binary: &[Stretch], marks: &Marks) -> Vec<Value> {
    let total = |name: &str, total: &Total, stretches: &[Stretch]| {
        json!({
            "name": printable(name),
            "used": figure(total.used),
            "delta": total.delta().map(change),
            "budget": total.max().map(figure),
            "margin": total.headroom().map(text::headroom),
            "standing": standing(total.standing()),
            "stretches": stretches.iter().map(|it| stretch(it, marks)).collect::<Value>(),
        })
    };
    // With little filler, its map would only repeat that of the flash.
    let filler = flat_binary.iter().filter(|it| it.filling == Filling::Filler);
    let is_sparse = filler.map(|it| it.range.size()).sum::<Size>().0 > figures.bin.used.0 / 4;
    let bin = figures.flat_binary();
    let bin = bin.map(|bin| total("Flat binary", bin, if is_sparse { flat_binary } else { &[] }));
    let groups = figures.groups.iter();
    let groups =
        groups.map(|it| total(&format!("Group {} in {}", it.name, it.region), &it.total, &[]));
    let artifacts = figures.artifacts.iter().map(|it| total(&it.path, &it.total, &[]));
    bin.into_iter().chain(groups).chain(artifacts).collect()
}

pub(super) fn reservation(Reservation { name, range }: &Reservation) -> Value {
    json!({
        "name": name.as_deref().map(printable),
        "start": range.start.to_string(),
        "end": range.end.to_string(),
        "size": figure(range.size()),
    })
}

/// The reserved ranges that sections lie in, by their place in the region.
fn covered(region: AddressRange, stretches: &[Stretch], marks: &Marks) -> Vec<Value> {
    let covered = marks.reserved.iter().filter_map(|Reservation { name, range }| {
        let inside = range.overlap(region)?;
        stretches.iter().find(|it| it.section.is_some() && it.range.overlap(inside).is_some())?;
        Some(json!({
            "name": name.as_deref().map(printable),
            "offset": inside.start - region.start,
            "bytes": inside.size(),
        }))
    });
    covered.collect()
}

fn stretch(stretch: &Stretch, marks: &Marks) -> Value {
    let is_stray = marks.failures.iter().any(|finding| is_stray_load(finding, stretch));
    json!({
        "filling": if is_stray { json!("stray") } else { json!(stretch.filling) },
        "isOpen": !stretch.is_used,
        "section": stretch.section.as_deref().map(printable),
        "reservedFor": stretch.reserved_for.as_deref().map(printable),
        "start": stretch.range.start.to_string(),
        "end": stretch.range.end.to_string(),
        "size": figure(stretch.range.size()),
    })
}

fn is_stray_load(finding: &Finding, stretch: &Stretch) -> bool {
    finding.code.name == "load-outside-flash"
        && stretch.is_stored
        && finding.section == stretch.section
}

fn figure(size: Size) -> Value {
    json!({ "bytes": size, "rounded": size.to_string(), "exact": size.exact() })
}

pub(super) fn change(delta: Delta) -> Value {
    json!({ "bytes": delta, "exact": delta.to_string() })
}
