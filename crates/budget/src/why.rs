//! The report of `why`.

use std::cmp::Reverse;

use serde::Serialize;
use size_check_analysis::graph::{Explainer, Step, StepKind};
use size_check_analysis::{Layout, Names, Pattern, Stripped};
use size_check_elf::{Elf, Size, Symbol, SymbolKind, SymbolPlace};

use crate::graph::Built;
use crate::{GraphRequest, ImageReport, Inputs, Problem};

#[derive(Clone, Debug, Default, Serialize)]
pub struct WhyReport {
    /// The match that keeps the most bytes. None if nothing matches.
    pub symbol: Option<String>,
    /// None for an import.
    pub size: Option<Size>,
    /// What would go with it, itself included. None if nothing reaches it.
    pub retained: Option<Size>,
    pub chain: Vec<Step>,
    pub other_matches: Vec<OtherMatch>,
}

/// A symbol with the last step of its chain.
#[derive(Clone, Debug, Serialize)]
pub struct OtherMatch {
    pub name: String,
    pub size: Option<Size>,
    pub retained: Option<Size>,
    pub via: Option<StepKind>,
    pub kept_by: Option<String>,
}

pub(crate) fn fill(
    report: &mut ImageReport,
    layout: &Layout,
    inputs: &Inputs,
    request: GraphRequest,
) -> Result<(), Problem> {
    let elf = layout.elf;
    let why = request.with_graph(layout, inputs, |Built { graph, .. }| {
        let explainer = Explainer::new(graph);
        let mut matches: Vec<_> = (matching(elf, request.symbol).into_iter())
            .map(|symbol| (explainer.retained(&symbol), symbol))
            .collect();
        matches.sort_by_cached_key(|(retained, symbol)| {
            let names = Names::of(symbol);
            // `f.part.0` answers to `f` as well.
            let is_clone = names.shown() != names.exact();
            (is_clone && !request.symbol.contains(['*', '?']), Reverse((*retained, symbol.size)))
        });
        let Some(((retained, symbol), others)) = matches.split_first() else {
            return WhyReport::default();
        };
        let mut chain = explainer.chain(symbol, usize::MAX);
        chain.add_all_lines(elf);
        let size = |symbol: &Symbol| (symbol.place != SymbolPlace::Imported).then_some(symbol.size);
        let other = |(retained, symbol): &(Option<Size>, Symbol)| {
            let mut steps = explainer.chain(symbol, 2).steps;
            OtherMatch {
                name: Names::of(symbol).exact(),
                size: size(symbol),
                retained: *retained,
                via: steps.pop().map(|step| step.via),
                kept_by: steps.pop().map(|step| step.name),
            }
        };
        WhyReport {
            symbol: Some(Names::of(symbol).exact()),
            size: size(symbol),
            retained: *retained,
            chain: chain.steps,
            other_matches: others.iter().map(other).collect(),
        }
    })?;
    // A chain is the same with and without regions.
    report.estimated = None;
    let is_found = why.symbol.is_some();
    report.why = Some(why);
    if is_found { Ok(()) } else { Err(not_found(layout, inputs, request.symbol)) }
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

fn not_found(layout: &Layout, inputs: &Inputs, typed: &str) -> Problem {
    let (elf, pattern) = (layout.elf, Pattern::new(typed));
    let may_be = |it: &Stripped| it.names().is_none_or(|names| names.answer_to(&pattern));
    let is_stripped = || Stripped::find(layout).iter().any(may_be);
    let path = inputs.elf_path.display();
    if elf.label(typed).is_some() {
        return Problem::new(format!("`{typed}` only marks an address or a number in `{path}`"))
            .help("ask about a function or a variable");
    }
    let near = near_misses(elf, typed);
    Problem::new(format!("`{path}` has no symbol `{typed}`")).help(match &near[..] {
        _ if is_stripped() => {
            "it may be among the local symbols, which were stripped; link without `-x`".into()
        }
        [] => "it was inlined or is not linked in; a pattern such as `*name*` matches more".into(),
        names => format!("did you mean `{}`?", names.join("`, `")),
    })
}

/// The names that are a few edits away, and then those that hold what was typed.
fn near_misses(elf: &Elf, typed: &str) -> Vec<String> {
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
