//! One file for each code. A rule says nothing where it lacks the evidence.
//!
//! Each rule's tests, in `tests/rules/` of the `size-check` crate, link the fault and its
//! look-alikes.

mod accounting;
mod data_init;
mod fixes;
mod forbidden_symbol;
mod headers_loaded;
mod load_outside_flash;
mod lost_table;
mod misplaced;
mod near_budget;
mod no_budget;
mod not_checked;
mod orphan_section;
mod outside_regions;
mod over_budget;
mod over_growth;
mod region_overflow;
pub(crate) mod reserved_range;
mod script_mismatch;
mod spanning_region;
mod sparse_image;
mod stack_pointer;
mod stack_room;
mod stripped_symbols;
pub(crate) mod unmatched_entry;
mod unused_code;
mod vector_table;
mod zeros_in_flash;

use std::cell::OnceCell;

use size_check_analysis::{Layout, Placed, RegionId, Stripped};
use size_check_linker::Excerpt;

use crate::config::{ImageConfig, Place, RegionConfig};
use crate::{Code, Finding, GraphRequest, ImageReport, Inputs, Problem};
pub(crate) use reserved_range::Footprint;

pub(crate) const STRIPPED_HELP: &str = "check the ELF before it is stripped; symbols take no flash";

/// All that a rule may look at.
pub(crate) struct Subject<'a> {
    pub layout: &'a Layout<'a>,
    pub config: &'a ImageConfig,
    /// One for each of the report's regions.
    pub budgets: &'a [RegionConfig],
    pub report: &'a ImageReport,
    pub inputs: &'a Inputs<'a>,
    pub graph: GraphRequest<'a>,
    pub older: crate::Older<'a>,
    pub stripped: OnceCell<Vec<Stripped>>,
}

#[derive(Default)]
pub(crate) struct Results {
    pub findings: Vec<Finding>,
    /// The stated rules that cannot be evaluated.
    pub problems: Vec<Problem>,
    pub matched_placements: Vec<Place>,
}

pub(crate) fn run(subject: &Subject) -> Results {
    let budget_rules = [
        over_budget::check,
        no_budget::check,
        near_budget::check,
        not_checked::check,
        script_mismatch::check,
        orphan_section::check,
        accounting::check,
    ];
    let device_rules = [
        region_overflow::check,
        outside_regions::check,
        load_outside_flash::check,
        sparse_image::check,
        headers_loaded::check,
        zeros_in_flash::check,
        data_init::check,
        vector_table::check,
        stack_pointer::check,
        stack_room::check,
    ];
    let device_rules = if subject.layout.is_hosted { &[][..] } else { &device_rules };
    let findings = budget_rules.iter().chain(device_rules).flat_map(|rule| rule(subject));
    let mut results = Results { findings: findings.collect(), ..Results::default() };
    over_growth::check(subject, &mut results);
    lost_table::check(subject, &mut results);
    accounting::check_undecided_budgets(subject, &mut results);
    misplaced::check(subject, &mut results);
    forbidden_symbol::check(subject, &mut results);
    unused_code::check(subject, &mut results);
    stripped_symbols::check(subject, &mut results);
    spanning_region::check(subject, &mut results);
    results
}

impl Subject<'_> {
    fn stripped(&self) -> &[Stripped] {
        self.stripped.get_or_init(|| Stripped::find(self.layout))
    }

    /// A finding about a section, which points at its statement in the script.
    fn about(&self, placed: &Placed, code: Code, message: String) -> Finding {
        let line = placed.rule.map(|rule| self.layout.script.excerpt(rule.name.span));
        let finding = Finding::new(code, message).section(&placed.section.name).at(line);
        Finding {
            region: placed.run_region.map(|region| self.region_name(region).to_owned()),
            ..finding
        }
    }

    fn region_name(&self, region: RegionId) -> &str {
        &self.layout.region(region).name
    }

    /// `in RAM`, or `in no region`.
    fn whereabouts(&self, region: Option<RegionId>) -> String {
        format!("in {}", region.map_or("no region", |region| self.region_name(region)))
    }

    /// The line that declares `region`, in budgets.toml or else in the script.
    fn region_line(&self, region: RegionId) -> Option<Excerpt> {
        let stated = &self.budgets[region.0];
        if stated.origin.is_some() || stated.length.is_some() {
            return stated.place.excerpt();
        }
        Some(self.layout.script.excerpt(self.layout.region(region).span?))
    }

    /// The line of the script that assigns `symbol`.
    fn symbol_line(&self, symbol: &str) -> Option<Excerpt> {
        let script = self.layout.script;
        let assignments = script.assignments_to(symbol);
        Some(script.excerpt(assignments.max_by_key(|assignment| !assignment.provided)?.span))
    }
}
