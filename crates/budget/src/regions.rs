//! Joins the regions of a script with what budgets.toml says of them.

use size_check_analysis::{Estimates, Kind, Layout, Region, RegionId};
use size_check_elf::{AddressRange, Size};
use size_check_linker::{Attributes, Script};

use crate::config::{Amount, ImageConfig, RegionConfig, Stated};
use crate::{Inputs, Problem, RegionRow, did_you_mean};

pub(crate) struct Regions {
    pub regions: Vec<Region>,
    /// One for each region, or for each stand-in.
    pub budgets: Vec<RegionConfig>,
}

impl Regions {
    pub fn resolve(inputs: &Inputs, config: &ImageConfig) -> Result<Self, Vec<Problem>> {
        let script = inputs.script;
        let mut regions = match inputs.map {
            Some(map) if script.regions.is_empty() => Region::all_of(map)
                .into_iter()
                .map(|region| Region { span: None, ..region })
                .collect(),
            _ => Region::all_of(script),
        };
        for stated in &config.regions {
            if let Some((origin, length)) = stated.origin.zip(stated.length)
                && matching(&region_names(&regions), script, &stated.name).is_empty()
            {
                regions.push(Region {
                    name: stated.name.clone(),
                    range: AddressRange::new(origin, length),
                    attributes: Attributes::default(),
                    kind: None,
                    span: None,
                });
            }
        }

        let names =
            if regions.is_empty() { Estimates::NAMES.to_vec() } else { region_names(&regions) };
        let mut budgets = vec![RegionConfig::default(); names.len()];
        let mut problems = Vec::new();
        for stated in &config.regions {
            let is_half_declared = stated.origin.is_some() != stated.length.is_some()
                && (regions.is_empty() || matching(&names, script, &stated.name).is_empty());
            let at = |problem: Problem| problem.at(stated.place.excerpt());
            match find(&names, script, &stated.name) {
                _ if is_half_declared => {
                    let message = format!(
                        "no script declares region `{}`, so it needs both `origin` and `length`",
                        stated.name
                    );
                    problems.push(at(Problem::new(message)));
                }
                Err(problem) => problems.push(at(problem)),
                // The command line, which has no place, overrides budgets.toml.
                Ok(RegionId(index))
                    if !budgets[index].name.is_empty() && stated.place.offset().is_some() =>
                {
                    let message = format!(
                        "`{}` and `{}` are the same region",
                        budgets[index].name, stated.name
                    );
                    problems.push(at(Problem::new(message).help("keep one entry for it")));
                }
                Ok(RegionId(index)) => budgets[index] = stated.clone().over(&budgets[index]),
            }
        }
        if regions.is_empty() {
            problems.extend(budgets.iter().flat_map(needs_a_length));
        }
        for (region, stated) in regions.iter_mut().zip(&budgets) {
            let origin = stated.origin.unwrap_or(region.range.start);
            region.range = AddressRange::new(origin, stated.length.unwrap_or(region.range.size()));
            region.kind = stated.kind;
        }
        if problems.is_empty() { Ok(Self { regions, budgets }) } else { Err(problems) }
    }
}

pub(crate) fn region_names(regions: &[Region]) -> Vec<&str> {
    regions.iter().map(|region| region.name.as_str()).collect()
}

/// The region that the user means by `typed`.
pub(crate) fn find(names: &[&str], script: &Script, typed: &str) -> Result<RegionId, Problem> {
    match matching(names, script, typed)[..] {
        [index] => Ok(RegionId(index)),
        [] => Err(Problem::new(format!("there is no region `{typed}`"))
            .help(did_you_mean(typed, names.iter().copied()))),
        [first, second, ..] => {
            let message =
                format!("`{typed}` could be region `{}` or `{}`", names[first], names[second]);
            Err(Problem::new(message).help("write it in the script's letter case"))
        }
    }
}

fn matching(names: &[&str], script: &Script, typed: &str) -> Vec<usize> {
    match names.iter().position(|&name| name == typed).or_else(|| script.region_index(typed)) {
        Some(index) => vec![index],
        None => {
            (0..names.len()).filter(|&index| names[index].eq_ignore_ascii_case(typed)).collect()
        }
    }
}

/// The budgets of a stand-in that cannot be held without the region's length.
fn needs_a_length(budget: &RegionConfig) -> impl Iterator<Item = Problem> {
    let shares = [&budget.max, &budget.warn, &budget.max_growth]
        .into_iter()
        .flatten()
        .filter(|amount| amount.value.of(None).is_none());
    let message = format!("this budget needs the length of `{}`, which is not known", budget.name);
    let help = "give the linker script, declare the region with `origin` and `length`, or set \
                `max` in bytes";
    let problem = Problem::new(message).help(help);
    shares.chain(&budget.min_free).map(move |amount| problem.clone().at(amount.excerpt()))
}

/// A region with no image in it.
pub(crate) fn bare_row(region: &Region) -> RegionRow {
    RegionRow {
        name: region.name.clone(),
        kind: region.kind,
        origin: Some(region.range.start),
        length: Some(region.range.size()),
        ..RegionRow::default()
    }
}

pub(crate) fn rows(layout: &Layout, budgets: &[RegionConfig]) -> Vec<RegionRow> {
    let rows: Vec<_> = if layout.regions.is_empty() {
        let Estimates { flash, ram } = Estimates::of(layout.elf);
        let stand_ins = Estimates::NAMES.into_iter().zip([(Kind::Flash, flash), (Kind::Ram, ram)]);
        let row = |(name, (kind, used)): (&str, _)| RegionRow {
            name: name.to_owned(),
            kind: Some(kind),
            used: Some(used),
            ..RegionRow::default()
        };
        stand_ins.map(row).collect()
    } else {
        let row = |(index, region): (usize, &Region)| {
            let usage = &layout.usage[index];
            let stack = layout.stack.as_ref().filter(|stack| stack.region == RegionId(index));
            RegionRow {
                used: Some(usage.used),
                extent: Some(usage.extent),
                free: Some(region.range.size() - usage.used),
                stack_and_heap: stack.map(|stack| stack.room_with_heap),
                ..bare_row(region)
            }
        };
        layout.regions.iter().enumerate().map(row).collect()
    };
    rows.into_iter().zip(budgets).map(|(row, budget)| with_budget(row, budget)).collect()
}

fn with_budget(row: RegionRow, stated: &RegionConfig) -> RegionRow {
    let resolve = |amount: &Option<Stated<Amount>>| amount.as_ref()?.value.of(row.length);
    let (max, warn, min_free) =
        (resolve(&stated.max), resolve(&stated.warn), resolve(&stated.min_free));
    let max_growth = resolve(&stated.max_growth);
    let max_place = stated.max.as_ref().map(|max| max.place.clone()).unwrap_or_default();
    with_max(RegionRow { max_place, warn, min_free, max_growth, ..row }, max)
}

/// `row` with `max` and all that follows from it.
pub(crate) fn with_max(row: RegionRow, max: Option<Size>) -> RegionRow {
    let up_to_min_free = row.length.zip(row.min_free).map(|(length, free)| length - free);
    let budget = max.into_iter().chain(up_to_min_free).min();
    let row = RegionRow { max, budget, ..row };
    let used = row.used.unwrap_or_default();
    let (left, over) = margin(used, row.limit());
    let share = row.length.or(budget).and_then(|whole| used.share_of(whole));
    RegionRow { left, over, share, ..row }
}

/// What is left under `limit`, or else how far `used` is over it.
pub(crate) fn margin(used: Size, limit: Option<Size>) -> (Option<Size>, Option<Size>) {
    match limit {
        Some(limit) if used > limit => (None, Some(used - limit)),
        _ => (limit.map(|limit| limit - used), None),
    }
}
