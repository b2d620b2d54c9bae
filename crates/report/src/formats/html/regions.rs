//! The figures of regions, groups and the flat binary, for the page's script.

use serde_json::{Value, json};
use size_check_analysis::{Change, Stretch};
use size_check_base::{Delta, Size};
use size_check_budget::{Figures, RegionFigures, Standing, Total};

use super::symbols::{self, Names};
use crate::layout::escape::printable;
use crate::layout::text;
use crate::report::About;

pub(super) fn region<'a>(
    about: &'a About,
    index: usize,
    region: &RegionFigures,
    names: &mut Names<'a>,
) -> Value {
    let (map, used) = (about.maps.get(index), region.total.used);
    let symbols = about.ledger().map(|it| symbols::pack(it.symbols(index), it.is_compared, names));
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
        "delta": region.total.delta().map(change),
        "change": region.change.map(Change::name),
        "maxGrowth": region.max_growth.as_ref().map(|most| figure(most.value)),
        "stackAndHeap": region.stack_and_heap.map(figure),
        "stretches": map.iter().flat_map(|map| &map.stretches).map(stretch).collect::<Value>(),
        "budgetLine": map.zip(region.budget()).map(|(map, budget)| map.line_at(budget, used)),
        "symbols": symbols.unwrap_or_default(),
    })
}

pub(super) fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::Within => "within",
        Standing::Near => "near",
        Standing::Over => "over",
    }
}

/// The flat binary and the groups.
pub(super) fn totals(figures: &Figures) -> Vec<Value> {
    let total = |name: &str, total: &Total| {
        json!({
            "name": printable(name),
            "used": figure(total.used),
            "delta": total.delta().map(change),
            "budget": total.max().map(figure),
            "margin": total.headroom().map(text::headroom),
            "standing": standing(total.standing()),
        })
    };
    let groups = figures.groups.iter();
    let groups = groups.map(|it| total(&format!("Group {} in {}", it.name, it.region), &it.total));
    figures.flat_binary().map(|bin| total("Flat binary", bin)).into_iter().chain(groups).collect()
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
