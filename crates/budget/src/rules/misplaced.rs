//! `misplaced`: a section or a symbol is not where, or not what, `place` says.

use std::collections::HashSet;

use size_check_analysis::{Names, Placed, RegionId, STRIPPED_HELP, Stripped};
use size_check_base::{Address, AddressRange, Problem};
use size_check_elf::{SymbolKind, SymbolPlace};

use super::{Results, Subject, stripped_symbols};
use crate::config::{Placement, PlacementSubject, Stated, Storage};
use crate::{Code, Finding, Level, regions};

pub(super) const CODE: Code = Code::new("misplaced", Level::Error);

/// A section, or a symbol in one.
struct Item<'a> {
    placed: &'a Placed<'a>,
    range: AddressRange,
    symbol: Option<Names<'a>>,
}

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let layout = subject.layout;
    let wanted = |kind| subject.config.placements.iter().any(|entry| entry.value.subject == kind);
    let sections = layout.placed.iter().filter(|placed| !placed.section.size().is_zero());
    let sections = sections.map(|placed| Item { placed, range: placed.section.run, symbol: None });
    let sections: Vec<_> =
        if wanted(PlacementSubject::Section) { sections.collect() } else { Vec::new() };
    let symbols = if wanted(PlacementSubject::Symbol) { symbols(subject) } else { Vec::new() };

    let mut faults: Vec<(Finding, Option<Address>)> = Vec::new();
    for entry in &subject.config.placements {
        let region = match evaluable(subject, entry) {
            Ok(region) => region,
            Err(problem) => {
                results.problems.push(problem.at(entry.excerpt()));
                continue;
            }
        };
        let pattern = &entry.value.pattern;
        let items =
            if entry.value.subject == PlacementSubject::Section { &sections } else { &symbols };
        let matches = |item: &&Item| match &item.symbol {
            Some(names) => names.answer_to(pattern),
            None => pattern.matches(&item.placed.section.name),
        };
        let items: Vec<_> = items.iter().filter(matches).collect();
        if !items.is_empty() {
            results.matched_placements.push(entry.place.clone());
        }
        let judge = |item: &Item| {
            [wrong_region(subject, item, region), wrong_type(subject, item, entry.value.storage)]
        };
        let is_wrong = |item: &Item| judge(item).iter().any(Option::is_some);
        let is_allowed =
            |found: &Finding| subject.config.allow.iter().any(|it| found.is_accepted_by(&it.value));
        let fails =
            || items.iter().flat_map(|item| judge(item)).flatten().any(|it| !is_allowed(&it));
        if entry.value.subject == PlacementSubject::Symbol && !fails() {
            let unnamed = subject.image.stripped().iter().filter(|it| {
                it.name.is_none() && stripped_item(subject, it).is_some_and(|item| is_wrong(&item))
            });
            let unnamed = stripped_symbols::total(unnamed);
            if !unnamed.is_zero() {
                let problem = stripped_symbols::refusal("this `place` entry", unnamed);
                results.problems.push(problem.at(entry.excerpt()));
            }
        }
        for item in items {
            let found = judge(item);
            let address = item.symbol.as_ref().map(|_| item.range.start);
            faults.extend(
                found.into_iter().flatten().map(|finding| (finding.at(entry.excerpt()), address)),
            );
        }
    }

    // Lines take all of the DWARF, which a sound image must not wait for.
    if faults.is_empty() {
        return;
    }
    let addresses: HashSet<_> = faults.iter().filter_map(|&(_, address)| address).collect();
    let definitions = subject.image.lines().of_definitions(&addresses);
    results.findings.extend(faults.into_iter().map(|(finding, address)| {
        finding.note(
            address
                .and_then(|address| definitions.get(&address))
                .map(|line| format!("it is defined at {line}")),
        )
    }));
}

fn symbols<'a>(subject: &'a Subject) -> Vec<Item<'a>> {
    let layout = subject.layout;
    let items = layout.elf.symbols().filter_map(|symbol| {
        let SymbolPlace::Section(id) = symbol.place else { return None };
        let placed = layout.placed_of(layout.elf.sections.get(id.0)?)?;
        let range = if symbol.kind == SymbolKind::ThreadLocal {
            placed.section.run
        } else {
            symbol.range()
        };
        Some(Item { placed, range, symbol: Some(Names::of(&symbol)) })
    });
    let from_dwarf =
        subject.image.stripped().iter().filter_map(|it| {
            Some(Item { symbol: Some(it.names()?), ..stripped_item(subject, it)? })
        });
    items.chain(from_dwarf).collect()
}

fn stripped_item<'a>(subject: &'a Subject, stripped: &Stripped) -> Option<Item<'a>> {
    let placed = subject.layout.placed_of(&subject.layout.elf.sections[stripped.section.0])?;
    Some(Item { placed, range: stripped.range, symbol: None })
}

/// The region that `entry` names, or why the entry cannot be checked.
fn evaluable(subject: &Subject, entry: &Stated<Placement>) -> Result<Option<RegionId>, Problem> {
    let layout = subject.layout;
    let cannot =
        |cause: &str| Problem::new(format!("this `place` entry cannot be checked: {cause}"));
    if !layout.elf.has_section_headers {
        return Err(cannot("the ELF has no section headers").help(STRIPPED_HELP));
    }
    if entry.value.subject == PlacementSubject::Symbol && layout.elf.is_stripped() {
        return Err(cannot("the ELF has no symbol table").help(STRIPPED_HELP));
    }
    let Some(region) = &entry.value.region else { return Ok(None) };
    if !layout.has_regions() {
        return Err(cannot("no memory regions are known")
            .help("give the linker script, or declare the region"));
    }
    let found =
        regions::find(&regions::region_names(&layout.regions), layout.script, &region.value);
    found.map(Some).map_err(|problem| problem.at(region.excerpt()))
}

fn wrong_region(subject: &Subject, item: &Item, region: Option<RegionId>) -> Option<Finding> {
    let region = subject.layout.region(region?);
    if region.range.covers(item.range) {
        return None;
    }
    let (wanted, section) = (&region.name, &item.placed.section.name);
    let actual = subject.whereabouts(item.placed.run_region);
    let help = match item.symbol {
        Some(_) => format!(
            "it is in `{section}`; give it a section that the script puts in {wanted}, with the \
             `section` or `link_section` attribute"
        ),
        None => format!("in the script, end `{section}` with `}} >{wanted}`"),
    };
    let finding = finding(subject, item, format!("is {actual}, and must be in {wanted}"));
    Some(
        finding
            .note(format!("it takes {}, and {wanted} is {}", item.range, region.range))
            .help(help),
    )
}

fn wrong_type(subject: &Subject, item: &Item, storage: Option<Storage>) -> Option<Finding> {
    let section = item.placed.section;
    let (wanted, help) = match (storage?, section.is_nobits()) {
        (Storage::Nobits, false) if item.symbol.is_some() => (
            "NOBITS",
            "leave it without an initial value, or give it a (NOLOAD) section".to_owned(),
        ),
        (Storage::Nobits, false) => ("NOBITS", subject.no_load_fix(item.placed)),
        (Storage::Progbits, true) => (
            "PROGBITS",
            format!(
                "nothing is stored for `{}`; drop its (NOLOAD), or give it initial values",
                section.name
            ),
        ),
        _ => return None,
    };
    Some(finding(subject, item, format!("is {}, and must be {wanted}", section.kind)).help(help))
}

fn finding(subject: &Subject, item: &Item, fault: String) -> Finding {
    let name = item.symbol.as_ref().map_or(&*item.placed.section.name, Names::shown);
    let finding = subject.about(item.placed, CODE, format!("`{name}` {fault}"));
    item.symbol.iter().fold(finding, Finding::named)
}
