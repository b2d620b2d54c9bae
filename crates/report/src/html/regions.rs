//! The figures of regions, groups and the flat binary, for the page's script.

use serde_json::{Value, json};
use size_check_budget::{ImageReport, RegionRow, Stretch};
use size_check_elf::{Delta, Size};

use super::symbols::{self, Names};
use crate::text::{self, printable};

pub(super) fn region<'a>(row: &'a RegionRow, names: &mut Names<'a>) -> Value {
    let map = row.map.as_ref();
    let stretches = map.iter().flat_map(|map| &map.stretches);
    json!({
        "name": printable(&row.name),
        "kind": row.kind,
        "origin": row.origin.map(|origin| origin.to_string()),
        "end": row.end().map(|end| end.to_string()),
        "length": row.length.map(figure),
        "used": row.used.map(figure),
        "budget": row.budget.map(figure),
        "share": row.share_of_limit(),
        "margin": text::margin(row.left, row.over),
        "standing": standing(row),
        "delta": row.delta.map(change),
        "change": row.change,
        "maxGrowth": row.max_growth.map(figure),
        "stackAndHeap": row.stack_and_heap.map(figure),
        "stretches": stretches.map(stretch).collect::<Value>(),
        "budgetLine": map.and_then(|map| map.budget_line),
        "symbols": symbols::pack(&row.symbols, names),
    })
}

pub(super) fn standing(row: &RegionRow) -> &'static str {
    match row.over {
        Some(_) => "over",
        None if row.is_near_budget() => "near",
        None => "within",
    }
}

/// The flat binary and the groups.
pub(super) fn totals(image: &ImageReport) -> Value {
    let total = |name: &str, used, delta: Option<Delta>, max: Option<Size>, left, over| {
        json!({
            "name": printable(name),
            "used": figure(used),
            "delta": delta.map(change),
            "budget": max.map(figure),
            "margin": text::margin(left, over),
            "standing": if over.is_some() { "over" } else { "within" },
        })
    };
    let size = image.bin_size.filter(|_| image.hosted != Some(true) || image.max_bin.is_some());
    let flat_binary = size.map(|size| {
        total("Flat binary", size, image.bin_delta, image.max_bin, image.bin_left, image.bin_over)
    });
    let groups = image.groups.iter().map(|group| {
        let name = format!("Group {} in {}", group.name, group.region);
        total(&name, group.used, group.delta, group.max, group.left, group.over)
    });
    flat_binary.into_iter().chain(groups).collect()
}

fn stretch(Stretch { range, filling, section }: &Stretch) -> Value {
    json!({
        "filling": filling,
        "isOpen": filling.is_open(),
        "section": section.as_deref().map(printable),
        "start": range.start.to_string(),
        "end": range.end.to_string(),
        "size": figure(range.size()),
    })
}

fn figure(size: Size) -> Value {
    json!({ "bytes": size, "rounded": size.to_string(), "exact": size.exact() })
}

fn change(delta: Delta) -> Value {
    json!({ "sign": delta.0.signum() as i8, "exact": delta.to_string() })
}
