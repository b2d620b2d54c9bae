//! Rows for a part of a region: what lies inside some functions, or its strings.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_base::Size;

use super::{By, Comparison, Row, RowName, generics};
use crate::layout::Layout;
use crate::names::{Pattern, StableName};
use crate::owners::{Attribution, Breakdown, Content, Entry, Owner, RegionBytes};

/// Tells the bytes of the symbols that a pattern matches, with their constants.
pub struct Selection<'p> {
    pattern: &'p Pattern,
    answers: HashMap<StableName, bool>,
}

impl<'p> Selection<'p> {
    pub fn new(pattern: &'p Pattern) -> Self {
        Self { pattern, answers: HashMap::new() }
    }

    fn holds(&mut self, owner: &Owner) -> bool {
        owner.symbol().is_some_and(|name| {
            let answer = self.answers.entry(name.clone());
            *answer.or_insert_with(|| name.names().answer_to(self.pattern))
        })
    }
}

impl Breakdown {
    /// For each region, the rows of `selection` alone. By symbol, each inlined function has one.
    pub fn rows_inside(&self, selection: &mut Selection, by: By) -> Vec<Vec<Row>> {
        let comparison = Comparison::new(None, self);
        let regions = self.regions.iter().map(|region| {
            let entries = region.entries.iter().filter(|entry| selection.holds(&entry.owner));
            if !matches!(by, By::Symbol | By::Generic) {
                let part = RegionBytes { entries: entries.cloned().collect(), ..<_>::default() };
                return comparison.rows(by, None, Some(&part));
            }
            let rows = summed(entries.filter_map(|it| Some((name_inside(it)?, it, it.size))));
            if by == By::Generic { largest_first(generics::sum(rows)) } else { rows }
        });
        regions.collect()
    }

    /// For each region, a row for each string that lies there; with a selection, only its own.
    pub fn strings(
        &self,
        layout: &Layout,
        attribution: &Attribution,
        mut selection: Option<Selection>,
    ) -> Vec<Vec<Row>> {
        let mut regions = vec![Vec::new(); self.regions.len()];
        for placed in &layout.placed {
            let section = placed.section;
            let stored_in =
                if section.is_relocated() { placed.load_region } else { placed.run_region };
            // The first stand-in has all that is stored.
            let Some(region) = stored_in.map(|id| id.0).or(self.estimated.then_some(0)) else {
                continue;
            };
            let name: Arc<str> = section.name.as_ref().into();
            for piece in attribution.pieces(section.id) {
                let texts = texts(&piece.owner.content, section.contents_at(piece.range));
                if !texts.is_empty() && selection.as_mut().is_none_or(|it| it.holds(&piece.owner)) {
                    regions[region].push((Entry::of(name.clone(), piece, piece.range), texts));
                }
            }
        }
        let rows = regions.iter().map(|pieces| {
            summed(pieces.iter().flat_map(|(entry, texts)| {
                texts.iter().map(move |bytes| {
                    let text = String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes));
                    (RowName::Text(text.into()), entry, Size(bytes.len() as u64))
                })
            }))
        });
        rows.collect()
    }
}

fn name_inside(Entry { owner, .. }: &Entry) -> Option<RowName> {
    let name = owner.inlined().or(owner.symbol())?.clone();
    Some(if owner.content.is_anonymous() {
        RowName::ConstantsOf(name)
    } else {
        RowName::Symbol(name)
    })
}

/// One row for each name, the largest first.
fn summed<'a>(parts: impl Iterator<Item = (RowName, &'a Entry, Size)>) -> Vec<Row> {
    let mut rows: HashMap<RowName, Row> = HashMap::new();
    for (name, Entry { section, owner, .. }, size) in parts {
        let row = Row {
            name: name.clone(),
            section: section.clone(),
            file: owner.charged_file().cloned(),
            library: owner.charged_library().cloned(),
            size,
            previous: Size::ZERO,
            has_namesake: false,
            instances: 0,
        };
        rows.entry(name).and_modify(|known| known.absorb(row.clone())).or_insert(row);
    }
    largest_first(rows.into_values().collect())
}

pub(super) fn largest_first(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_unstable_by(|a, b| b.size.cmp(&a.size).then_with(|| a.name.cmp(&b.name)));
    rows
}

/// The strings in one piece, each with its closing zero if it has one.
fn texts<'a>(content: &Content, bytes: &'a [u8]) -> Vec<&'a [u8]> {
    /// Fewer letters than this are as likely to be a number.
    const SHORTEST: usize = 4;
    let parts = || bytes.split_inclusive(|&byte| byte == 0).filter(|part| *part != [0]);
    // Rust marks the places of a format's arguments with a few bytes that are no letters.
    let is_text = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        let is_letter = |it: &char| it.is_whitespace() || !(it.is_control() || *it == '\u{fffd}');
        let letters = text.chars().filter(is_letter).count();
        letters >= SHORTEST && letters * 5 >= text.chars().filter(|&it| it != '\0').count() * 4
    };
    match content {
        Content::Strings => parts().collect(),
        Content::Unnamed if is_text(bytes) => parts().filter(|part| is_text(part)).collect(),
        // An array that holds one string and nothing else.
        Content::Symbol(_) if bytes.ends_with(&[0]) && parts().nth(1).is_none() => {
            parts().filter(|part| str::from_utf8(part).is_ok() && is_text(part)).collect()
        }
        _ => Vec::new(),
    }
}
