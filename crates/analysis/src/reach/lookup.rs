//! Finds the symbols that the user asks about, and what keeps each of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use size_check_base::{AddressRange, Size};
use size_check_elf::{Elf, Symbol, SymbolKind, SymbolPlace};

use super::{Chain, Explainer, Graph, Referrer};
use crate::names::{Names, Pattern};
use crate::owners::{InlinedCopy, Inlines, Lines};

#[derive(Default)]
pub struct Matches {
    /// The one that keeps the most first. Only that one has its whole chain, with source lines.
    pub kept: Vec<Kept>,
    /// What would go if they all went. None if nothing reaches any of them.
    pub together: Option<Size>,
    /// One for each line that refers to a match from outside the matches, the project's own first.
    pub referrers: Vec<Referrer>,
}

pub struct Kept {
    pub name: String,
    /// None for an import.
    pub size: Option<Size>,
    /// What would go with it, itself included. None if nothing reaches it.
    pub retained: Option<Size>,
    /// For a function that has no symbol, the number of places where it is inlined.
    pub copies: Option<usize>,
    /// Another symbol that owns the last bytes of this one as well, and that other code keeps.
    pub shared_tail: Option<(String, Size)>,
    pub chain: Chain,
}

impl Kept {
    /// The step ahead of its own.
    pub fn kept_by(&self) -> Option<&str> {
        Some(&self.chain.steps.iter().nth_back(1)?.name)
    }
}

enum Match<'m> {
    Symbol(Symbol<'m>),
    /// The copies of a function that has no symbol.
    Inlined(Vec<&'m InlinedCopy<'m>>),
}

impl Graph<'_> {
    /// The symbols and the inlined functions that match `typed`.
    pub(crate) fn what_keeps(
        &self,
        typed: &str,
        inlines: Option<&Inlines>,
        lines: &Lines,
    ) -> Matches {
        let explainer = Explainer::new(self);
        let (symbols, is_exact) = matching(self.layout.elf, typed);
        let pattern = Pattern::new(typed);
        let is_wanted = |linked: &str| {
            let names = Names::new(linked.into());
            linked == typed || names.exact() == typed || (!is_exact && names.answer_to(&pattern))
        };
        let copies = inlines.map(|inlines| inlines.copies(is_wanted)).unwrap_or_default();

        let mut ranked: Vec<_> = (symbols.iter().map(|&it| Match::Symbol(it)))
            .chain(only_inlined(&symbols, &copies))
            .map(|it| (it.describe(&explainer), it))
            .collect();
        ranked.sort_by_cached_key(|(kept, found)| {
            // `f.part.0` answers to `f` as well.
            let is_clone = matches!(found, Match::Symbol(it) if Names::of(it).shown() != kept.name);
            (is_clone && !typed.contains(['*', '?']), Reverse((kept.retained, kept.size)))
        });
        if let Some((first, found)) = ranked.first_mut() {
            first.chain = found.chain(&explainer, usize::MAX);
            first.chain.add_lines(lines);
            match found {
                Match::Symbol(symbol) => first.shared_tail = explainer.shared_tail(symbol),
                Match::Inlined(copies) => {
                    let code = code_of(copies.iter().copied());
                    first.retained =
                        first.retained.map(|_| explainer.retained_together(&[], &code));
                }
            }
        }
        let kept: Vec<_> = ranked.into_iter().map(|(kept, _)| kept).collect();

        let mut referrers = explainer.referrers(&symbols, &|_| true);
        let names: HashSet<_> = kept.iter().map(|it| &it.name).collect();
        referrers
            .extend(copies.iter().map(Referrer::of_copy).filter(|it| !names.contains(&it.name)));
        Referrer::add_lines(&mut referrers, lines);
        let mut seen = HashSet::new();
        referrers.retain(|it| seen.insert((it.name.clone(), it.referenced_at.clone())));
        referrers.sort_by_cached_key(|it| lines.own_at(it.site.unwrap_or(it.address)).is_none());
        let together = kept.iter().any(|it| it.retained.is_some());
        let together = together.then(|| explainer.retained_together(&symbols, &code_of(&copies)));
        Matches { kept, together, referrers }
    }
}

impl Match<'_> {
    /// With only the last step of its chain. Inlined code is taken to keep nothing but itself.
    fn describe(&self, explainer: &Explainer) -> Kept {
        let chain = self.chain(explainer, 2);
        let (name, size, retained, copies) = match self {
            Self::Symbol(symbol) => {
                let size = (symbol.place != SymbolPlace::Imported).then_some(symbol.size);
                (Names::of(symbol), size, explainer.retained(symbol), None)
            }
            Self::Inlined(copies) => {
                let size = code_of(copies.iter().copied()).iter().map(|it| it.size()).sum();
                let retained = chain.steps.first().map(|_| size);
                (Names::new(copies[0].name.into()), Some(size), retained, Some(copies.len()))
            }
        };
        Kept { name: name.exact(), size, retained, copies, shared_tail: None, chain }
    }

    fn chain(&self, explainer: &Explainer, limit: usize) -> Chain {
        match self {
            Self::Symbol(symbol) => explainer.chain(symbol, limit),
            Self::Inlined(copies) => {
                let mut chains = copies.iter().map(|copy| explainer.chain_to_copy(copy, limit));
                chains.find(|chain| !chain.steps.is_empty()).unwrap_or_default()
            }
        }
    }
}

fn only_inlined<'m>(
    symbols: &[Symbol],
    copies: &'m [InlinedCopy],
) -> impl Iterator<Item = Match<'m>> + use<'m> {
    let mut by_name: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for copy in copies {
        by_name.entry(Names::new(copy.name.into()).exact()).or_default().push(copy);
    }
    for symbol in symbols.iter().filter(|_| !copies.is_empty()) {
        by_name.remove(Names::of(symbol).shown());
    }
    by_name.into_values().map(Match::Inlined)
}

/// Sorted, and with no byte twice.
fn code_of<'c>(copies: impl IntoIterator<Item = &'c InlinedCopy<'c>>) -> Vec<AddressRange> {
    AddressRange::joined(copies.into_iter().flat_map(|it| it.ranges).copied(), Size::ZERO)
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
/// is not taken for a pattern. The flag says whether it is such a name.
fn matching<'a>(elf: &'a Elf, typed: &str) -> (Vec<Symbol<'a>>, bool) {
    let pattern = Pattern::new(typed);
    let named = candidates(elf).map(|symbol| (symbol, Names::of(&symbol)));
    let (exact, others): (Vec<_>, Vec<_>) = named
        .filter(|(_, names)| names.answer_to(&pattern) || names.exact() == typed)
        .partition(|(symbol, names)| symbol.is_named(typed) || names.exact() == typed);
    let is_exact = !exact.is_empty();
    let mut symbols: Vec<_> =
        (if is_exact { exact } else { others }).into_iter().map(|(symbol, _)| symbol).collect();
    symbols.sort_by_key(|symbol| (symbol.address, symbol.binding));
    symbols.dedup_by(|a, b| {
        (a.address, a.place) == (b.address, b.place) && a.place != SymbolPlace::Imported
    });
    (symbols, is_exact)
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
