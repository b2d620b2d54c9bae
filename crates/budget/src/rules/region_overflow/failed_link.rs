//! What the linker's own errors add to the overflows that the layout shows.

use size_check_analysis::{Layout, RegionId};
use size_check_base::{Address, Size};
use size_check_linker::{Assertion, Context, LinkFailure, Script, SectionProperty};

use super::{CODE, advice, excess};
use crate::Finding;

/// Adds the linker's errors to `findings`. An error about a region that has its finding is the same
/// fault, and makes no other.
pub(crate) fn add(
    findings: &mut Vec<Finding>,
    failure: &LinkFailure,
    script: &Script,
    layout: Option<&Layout>,
) {
    for overflow in &failure.overflows {
        let name = &overflow.region;
        let line = script.region_index(name).map(|at| script.excerpt(script.regions[at].span));
        let measured = layout.and_then(|layout| Some(excess(layout, layout.region_named(name)?)));
        match findings.iter_mut().find(|it| it.region.as_ref() == Some(name)) {
            Some(_) if overflow.excess.is_none() || overflow.excess == measured => {}
            Some(known) => {
                let omits_a_copy = layout.is_some_and(|layout| has_unchecked_copy(layout, name));
                let cause =
                    if omits_a_copy { ", as it omits what `AT(address)` stores" } else { "" };
                *known = known.clone().note(format!("the linker says that {overflow}{cause}"));
            }
            None => findings.push(
                Finding::new(CODE, overflow.to_string())
                    .region(name)
                    .at(line)
                    .help(advice(overflow.excess, name)),
            ),
        }
    }
    let region_below = |limit: u64| layout?.region_at(Address::new(limit.checked_sub(1)?));
    let mut add = |finding: Finding, region: Option<RegionId>| {
        let region = layout.zip(region).map(|(layout, id)| layout.region(id).name.clone());
        let is_known = |known: &Finding| region.is_none() || known.region == region;
        if !findings.iter().any(is_known) {
            findings.push(Finding { region, ..finding });
        }
    };
    for (message, assertion) in failure.about_room(script) {
        let measured = assertion.zip(layout);
        let shortfall = measured.and_then(|(it, layout)| it.shortfall(&Linked(layout)));
        let region = measured.and_then(|(it, layout)| {
            let named = it.limiting_region(script).and_then(|name| layout.region_named(name));
            named.or_else(|| region_below(shortfall?.1))
        });
        let name = layout.zip(region).map(|(layout, id)| &*layout.region(id).name);
        let finding = of_assertion(message, assertion, script, name, shortfall.map(|it| it.0));
        add(finding, region);
    }
    if let Some(passed) = failure.passed_address {
        let (address, excess) = (Address::new(passed.address), passed.excess.exact());
        let message = format!("the sections end {excess} past {address}, where the script goes on");
        let finding = Finding::new(CODE, message).help(format!("save {excess} below that address"));
        add(finding, region_below(passed.address));
    }
}

fn has_unchecked_copy(layout: &Layout, region: &str) -> bool {
    let mut stored = layout.region_named(region).into_iter().flat_map(|id| layout.loaded_in(id));
    stored.any(|(placed, _)| placed.rule.is_some_and(|rule| rule.load_address.is_some()))
}

fn of_assertion(
    message: &str,
    assertion: Option<&Assertion>,
    script: &Script,
    region: Option<&str>,
    shortfall: Option<Size>,
) -> Finding {
    let what = match (region, shortfall.map(Size::exact)) {
        (Some(region), Some(size)) => format!("{region} is {size} short of"),
        (None, Some(size)) => format!("the image is {size} short of"),
        (Some(region), None) => format!("{region} lacks"),
        (None, None) => "the image lacks".to_owned(),
    };
    let amount = shortfall.map_or("some bytes".into(), Size::exact);
    Finding::new(CODE, format!("{what} the room that the script asks for"))
        .at(assertion.map(|it| script.excerpt(it.condition.span)))
        .note(format!("its ASSERT fails: {message}"))
        .help(format!("save {amount}, or ask for less in the ASSERT"))
}

/// The values that a script's expressions had at the end of the link.
struct Linked<'a>(&'a Layout<'a>);

impl Context for Linked<'_> {
    fn symbol(&self, name: &str) -> Option<u64> {
        Some(self.0.elf.label(name)?.address.value())
    }

    fn region(&self, name: &str) -> Option<(u64, u64)> {
        let region = &self.0.script.regions[self.0.script.region_index(name)?];
        Some((region.origin, region.length))
    }

    fn section(&self, property: SectionProperty, name: &str) -> Option<u64> {
        // The linker removes an empty section.
        let Some(section) = self.0.elf.section_named(name) else {
            return (property == SectionProperty::Size).then_some(0);
        };
        Some(match property {
            SectionProperty::Address => section.run.start.value(),
            SectionProperty::LoadAddress => section.load?.start.value(),
            SectionProperty::Size => section.size().0,
            SectionProperty::Alignment => section.alignment.0,
        })
    }
}
