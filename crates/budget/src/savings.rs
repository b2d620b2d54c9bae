//! The best ways to save bytes, as a note on each finding that a region is too full.

use std::cell::LazyCell;
use std::cmp::Reverse;

use size_check_analysis::advice::Advice;
use size_check_analysis::{Image, RegionId};
use size_check_base::Size;

use crate::config::ImageConfig;
use crate::rules::{OVER_BUDGET, REGION_OVERFLOW};
use crate::{Figures, Finding, Item, Level, Note, RegionFigures};

const MOST_LISTED: usize = 3;

/// The advice is worked out only for a finding that fails the image, so a pass costs nothing.
pub(crate) fn suggest(
    findings: &mut [Finding],
    image: &Image,
    config: &ImageConfig,
    figures: &Figures,
) {
    // The finding holds without advice, so an image that cannot be decoded gets none.
    let advice = LazyCell::new(|| image.advice().unwrap_or_default());
    let is_too_full = |it: &Finding| [OVER_BUDGET, REGION_OVERFLOW].contains(&it.code);
    let fails = |it: &Finding| {
        config.level_of(it.code, it.level) == Some(Level::Error)
            && !config.allow.iter().any(|allow| it.is_accepted_by(&allow.value))
    };
    let mut advised = Vec::new();
    for finding in
        findings.iter_mut().filter(|it| is_too_full(it) && it.group.is_none() && fails(it))
    {
        let is_its = |region: &RegionFigures| Some(&region.name) == finding.region.as_ref();
        let (region, excess) = match figures.regions.iter().position(is_its) {
            Some(index) => (Some(index), excess(&figures.regions[index])),
            None => (code_region(image), figures.bin.headroom().and_then(|it| it.over())),
        };
        if let Some((region, excess)) = region.zip(excess).filter(|(it, _)| !advised.contains(it)) {
            advised.push(region);
            let holds_code = code_region(image) == Some(region);
            let name = &figures.regions[region].name;
            finding.notes.extend(notes(&advice, (region, name), holds_code, excess));
        }
    }
}

/// What must go for every limit of the region to hold.
fn excess(region: &RegionFigures) -> Option<Size> {
    region.headroom()?.over()
}

/// Where the largest section of code is stored.
fn code_region(image: &Image) -> Option<usize> {
    let code = image.layout().placed.iter().filter(|placed| placed.section.executable);
    let main = code.max_by_key(|placed| placed.section.size())?;
    main.load_region.or(main.run_region).map(|RegionId(index)| index)
}

/// Advice with no figure is about code.
fn notes(
    all: &[Advice],
    (index, name): (usize, &str),
    holds_code: bool,
    excess: Size,
) -> Vec<Note> {
    let helps = |it: &&Advice| it.saves_in(name).is_some() || (holds_code && it.saves.is_empty());
    let mut best: Vec<_> = all.iter().filter(helps).collect();
    best.sort_by_key(|advice| Reverse(advice.saves_in(name)));
    best.truncate(MOST_LISTED);
    let items = best.iter().map(|advice| Item {
        figure: Some(advice.saves_in(name).map_or("?".into(), Size::exact)),
        name: advice.message.clone(),
        file: None,
    });
    let Some(list) = Note::list("ways to save, which `size-check advise` spells out", items) else {
        return Vec::new();
    };
    let known = best.iter().filter(|advice| !advice.saves.is_empty()).count();
    let saved_by = |count: usize| Advice::together(&best[..count], index);
    let unknown = if known < best.len() { "; only a build can tell what `?` saves" } else { "" };
    let text = match (1..=known).find(|&count| saved_by(count) >= excess) {
        Some(1) if best.len() == 1 => "that would be enough".to_owned(),
        Some(1) => "the first would be enough".to_owned(),
        Some(count) => {
            let which = if count == 2 { "the first two" } else { "the three" };
            format!("{which} would be enough: together they save {}", saved_by(count).exact())
        }
        None if known == 0 => "only a build can tell whether that would be enough".to_owned(),
        None => {
            let (saved, left) = (saved_by(known).exact(), (excess - saved_by(known)).exact());
            format!("{saved} in all would not be enough, by {left}{unknown}")
        }
    };
    vec![list, Note::new(text)]
}
