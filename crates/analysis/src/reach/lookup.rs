//! Finds the symbols that the user asks about, and what keeps each of them.

use std::cmp::Reverse;

use size_check_base::Size;
use size_check_elf::{Elf, Symbol, SymbolKind, SymbolPlace};

use super::{Chain, Explainer, Graph};
use crate::names::{Names, Pattern};

pub struct Kept {
    pub name: String,
    /// None for an import.
    pub size: Option<Size>,
    /// What would go with it, itself included. None if nothing reaches it.
    pub retained: Option<Size>,
    pub chain: Chain,
}

impl Kept {
    /// The step ahead of its own.
    pub fn kept_by(&self) -> Option<&str> {
        Some(&self.chain.steps.iter().nth_back(1)?.name)
    }
}

impl Graph<'_> {
    /// The symbols that match `typed`, the one that keeps the most first. Only that one has its
    /// whole chain, with source lines.
    pub fn what_keeps(&self, typed: &str) -> Vec<Kept> {
        let (elf, explainer) = (self.layout.elf, Explainer::new(self));
        let matches = matching(elf, typed).into_iter();
        let mut matches: Vec<_> = matches.map(|it| (explainer.retained(&it), it)).collect();
        matches.sort_by_cached_key(|(retained, symbol)| {
            let names = Names::of(symbol);
            // `f.part.0` answers to `f` as well.
            let is_clone = names.shown() != names.exact();
            (is_clone && !typed.contains(['*', '?']), Reverse((*retained, symbol.size)))
        });
        let kept = matches.iter().enumerate().map(|(rank, (retained, symbol))| Kept {
            name: Names::of(symbol).exact(),
            size: (symbol.place != SymbolPlace::Imported).then_some(symbol.size),
            retained: *retained,
            chain: explainer.chain(symbol, if rank == 0 { usize::MAX } else { 2 }),
        });
        let mut kept: Vec<_> = kept.collect();
        kept.iter_mut().take(1).for_each(|first| first.chain.add_all_lines(elf));
        kept
    }
}

/// The functions, variables and imports; not the labels that a script puts between them.
fn candidates<'a>(elf: &'a Elf) -> impl Iterator<Item = Symbol<'a>> {
    elf.symbols().filter(|symbol| match symbol.place {
        SymbolPlace::Section(id) => elf.sections.get(id.0).is_some_and(|section| {
            let is_label = symbol.kind == SymbolKind::Untyped && symbol.size.is_zero();
            section.allocated
                && (!is_label || (section.executable && section.run.contains(symbol.address)))
        }),
        SymbolPlace::Imported => true,
        SymbolPlace::Absolute => false,
    })
}

/// One symbol for each address. A star may be part of a C++ name, so a name that is typed in full
/// is not taken for a pattern.
fn matching<'a>(elf: &'a Elf, typed: &str) -> Vec<Symbol<'a>> {
    let pattern = Pattern::new(typed);
    let named = candidates(elf).map(|symbol| (symbol, Names::of(&symbol)));
    let (exact, others): (Vec<_>, Vec<_>) = named
        .filter(|(_, names)| names.answer_to(&pattern) || names.exact() == typed)
        .partition(|(symbol, names)| symbol.is_named(typed) || names.exact() == typed);
    let mut symbols: Vec<_> = (if exact.is_empty() { others } else { exact })
        .into_iter()
        .map(|(symbol, _)| symbol)
        .collect();
    symbols.sort_by_key(|symbol| (symbol.address, symbol.binding));
    symbols.dedup_by(|a, b| {
        (a.address, a.place) == (b.address, b.place) && a.place != SymbolPlace::Imported
    });
    symbols
}

/// The names that are a few edits away, and then those that hold what was typed.
pub fn near_misses(elf: &Elf, typed: &str) -> Vec<String> {
    const MOST: usize = 5;
    let typed = typed.trim_matches('*').to_lowercase();
    let most_edits = typed.len().div_ceil(4).min(3);
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let last_part = name.rsplit("::").next().unwrap_or_default();
        let alike =
            [&*name, last_part].into_iter().filter(|n| n.len().abs_diff(typed.len()) <= most_edits);
        let edits = alike.map(|name| strsim::osa_distance(&typed, name)).min();
        let holds_it = || name.contains(&typed).then(|| most_edits + name.len());
        edits.filter(|&edits| edits <= most_edits).or_else(holds_it)
    };
    let mut near: Vec<_> = candidates(elf)
        .filter_map(|symbol| {
            let names = Names::of(&symbol);
            Some((names.spellings().filter_map(distance).min()?, names.shown().to_owned()))
        })
        .collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(MOST).map(|(_, name)| name).collect()
}
