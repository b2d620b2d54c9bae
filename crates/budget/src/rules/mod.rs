//! One file for each code. A rule says nothing where it lacks the evidence.
//!
//! Each rule's tests, in `tests/rules/` of the `size-check` crate, link the fault and its
//! look-alikes.

mod accounting;
mod arm_code;
mod boot_header;
mod culprits;
mod data_init;
mod fixes;
mod footprint;
mod forbidden_symbol;
mod headers_loaded;
mod heap_overlap;
mod init_array;
mod instructions;
mod load_outside_flash;
mod lost_table;
mod misplaced;
mod near_budget;
mod no_budget;
mod not_checked;
mod orphan_section;
mod outside_regions;
pub(crate) mod outside_slot;
mod over_budget;
mod over_growth;
mod references;
pub(crate) mod region_overflow;
pub(crate) mod reserved_range;
mod script_mismatch;
mod shadowed_handler;
mod spanning_region;
mod sparse_image;
mod stack_budget;
mod stack_overflow;
mod stack_pointer;
mod stack_room;
mod stripped_symbols;
pub(crate) mod unmatched_entry;
mod unused_code;
mod vector_table;
mod zeros_in_flash;

use size_check_analysis::{Image, Layout, Placed, RegionId};
use size_check_base::{Excerpt, Problem};

use crate::config::{ImageConfig, Place};
use crate::stack::Measured;
use crate::{Code, Figures, Finding, Older};
pub(crate) use footprint::{Footprint, Neighbour};
pub use outside_regions::CODE as OUTSIDE_REGIONS;
pub(crate) use over_budget::CODE as OVER_BUDGET;
pub use region_overflow::CODE as REGION_OVERFLOW;
pub use script_mismatch::CODE as SCRIPT_MISMATCH;

/// Findings of one level are shown in this order, causes ahead of their effects.
const RULES: &[(Code, Run)] = &[
    (script_mismatch::CODE, Run::Always(script_mismatch::check)),
    (load_outside_flash::CODE, Run::OnDevice(load_outside_flash::check)),
    (outside_regions::CODE, Run::OnDevice(outside_regions::check)),
    (region_overflow::CODE, Run::MayRefuse(region_overflow::check)),
    (vector_table::CODE, Run::OnDevice(vector_table::check)),
    (boot_header::CODE, Run::Always(boot_header::check)),
    (arm_code::CODE, Run::OnDevice(arm_code::check)),
    (shadowed_handler::CODE, Run::OnDevice(shadowed_handler::check)),
    (init_array::CODE, Run::OnDevice(init_array::check)),
    (lost_table::CODE, Run::MayRefuse(lost_table::check)),
    (data_init::CODE, Run::OnDevice(data_init::check)),
    (stack_pointer::CODE, Run::OnDevice(stack_pointer::check)),
    (stack_room::CODE, Run::OnDevice(stack_room::check)),
    (stack_overflow::CODE, Run::OnDevice(stack_overflow::check)),
    (heap_overlap::CODE, Run::OnDevice(heap_overlap::check)),
    // `conclude` adds the ranges of budgets.toml, which may be those of other images.
    (reserved_range::CODE, Run::OnDevice(reserved_range::check_regions)),
    (outside_slot::CODE, Run::AcrossImages),
    (misplaced::CODE, Run::MayRefuse(misplaced::check)),
    (forbidden_symbol::CODE, Run::MayRefuse(forbidden_symbol::check)),
    (unused_code::CODE, Run::MayRefuse(unused_code::check)),
    (over_budget::CODE, Run::Always(over_budget::check)),
    (over_growth::CODE, Run::MayRefuse(over_growth::check)),
    (near_budget::CODE, Run::Always(near_budget::check)),
    (not_checked::CODE, Run::Always(not_checked::check)),
    (no_budget::CODE, Run::Always(no_budget::check)),
    (headers_loaded::CODE, Run::OnDevice(headers_loaded::check)),
    (zeros_in_flash::CODE, Run::OnDevice(zeros_in_flash::check)),
    (sparse_image::CODE, Run::OnDevice(sparse_image::check)),
    (orphan_section::CODE, Run::Always(orphan_section::check)),
    (unmatched_entry::CODE, Run::AcrossImages),
    (accounting::CODE, Run::Always(accounting::check)),
];

/// All that can be judged from a map alone, or from a link that is not the build's last.
const ABOUT_SIZE: &[Code] = &[
    region_overflow::CODE,
    over_budget::CODE,
    over_growth::CODE,
    near_budget::CODE,
    not_checked::CODE,
    no_budget::CODE,
];

/// An error of one of these means that the program does not start as it should.
pub(crate) const OF_STARTUP: &[Code] = &[
    load_outside_flash::CODE,
    vector_table::CODE,
    arm_code::CODE,
    init_array::CODE,
    data_init::CODE,
    stack_pointer::CODE,
];

/// These raise no finding. They report a problem where a pass would rest on too little evidence.
const REFUSALS: &[fn(&Subject, &mut Results)] = &[
    accounting::check_undecided_budgets,
    stripped_symbols::check,
    spanning_region::check,
    over_budget::check_unknown_binary,
];

enum Run {
    Always(fn(&Subject) -> Vec<Finding>),
    /// Not for a program that an operating system loads.
    OnDevice(fn(&Subject) -> Vec<Finding>),
    /// It reports a problem where it cannot judge, as for something that the user stated.
    MayRefuse(fn(&Subject, &mut Results)),
    /// [`crate::conclude`] runs it, once every image has been read.
    AcrossImages,
}

/// All that a rule may look at.
pub(crate) struct Subject<'a, 'i> {
    pub image: &'a Image<'i>,
    pub layout: &'a Layout<'a>,
    pub config: &'a ImageConfig,
    pub figures: &'a Figures,
    pub older: &'a Older,
    pub stack: &'a Measured,
}

#[derive(Default)]
pub(crate) struct Results {
    pub findings: Vec<Finding>,
    /// The stated rules that cannot be evaluated.
    pub problems: Vec<Problem>,
    pub matched_placements: Vec<Place>,
}

pub fn codes() -> impl Iterator<Item = Code> {
    RULES.iter().map(|&(code, _)| code)
}

pub(crate) fn rank(code: Code) -> Option<usize> {
    codes().position(|known| known == code)
}

pub(crate) fn has_only_sizes(image: &Image) -> bool {
    !image.layout().elf.has_contents || image.link().is_preliminary
}

pub(crate) fn run(subject: &Subject) -> Results {
    let mut results = Results::default();
    let has_only_sizes = has_only_sizes(subject.image);
    for (code, run) in RULES {
        match run {
            _ if has_only_sizes && !ABOUT_SIZE.contains(code) => {}
            // The older build's figures are those of its last link.
            _ if subject.image.link().is_preliminary && *code == over_growth::CODE => {}
            Run::OnDevice(_) if subject.layout.is_hosted => {}
            Run::Always(check) | Run::OnDevice(check) => results.findings.extend(check(subject)),
            Run::MayRefuse(check) => check(subject, &mut results),
            Run::AcrossImages => {}
        }
    }
    stack_budget::check(subject, &mut results);
    REFUSALS.iter().for_each(|check| check(subject, &mut results));
    results
}

impl Subject<'_, '_> {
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
        if let Some(place) = &self.figures.regions[region.0].declared_at {
            return place.excerpt();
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

#[cfg(test)]
mod tests {
    use super::codes;

    #[test]
    fn every_code_has_an_example_and_a_fix() {
        for code in codes() {
            let text = code.explanation();
            assert!(text.contains("```") && text.contains("Fix:"), "{code}");
        }
    }

    #[test]
    fn the_reference_describes_no_other_code() {
        let headings = crate::code::REFERENCE.lines().filter(|line| line.starts_with("## "));
        assert_eq!(headings.count(), codes().count());
    }
}
