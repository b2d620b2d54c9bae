//! `forbidden-symbol`: the image has a symbol that `forbid` rules out.

use std::cmp::Reverse;

use size_check_analysis::Names;
use size_check_analysis::graph::{Chain, Explainer, StepKind};
use size_check_elf::{Symbol, SymbolPlace};

use super::{Results, STRIPPED_HELP, Subject};
use crate::{Code, Finding, Inputs, Problem};

/// How many steps of a chain are shown after its root.
const MOST_STEPS: usize = 11;

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let (elf, entries) = (subject.layout.elf, &subject.config.forbid);
    let Some(first) = entries.first() else { return };
    if elf.is_stripped() {
        let problem = Problem::new("`forbid` cannot be checked: the ELF has no symbol table");
        return results.problems.push(problem.at(first.excerpt()).help(STRIPPED_HELP));
    }

    let takes_part = |symbol: &Symbol| match symbol.place {
        SymbolPlace::Section(id) => elf.sections.get(id.0).is_some_and(|section| section.allocated),
        SymbolPlace::Imported => true,
        // A function in ROM is an absolute symbol whether or not anything calls it.
        SymbolPlace::Absolute => false,
    };
    let mut found: Vec<_> = (elf.symbols().filter(takes_part))
        .filter_map(|symbol| {
            let names = Names::of(&symbol);
            Some((entries.iter().find(|entry| entry.value.matches(&names))?, symbol, names))
        })
        .collect();
    found.sort_by_key(|(entry, symbol, _)| (entry.place.offset(), Reverse(symbol.size)));
    if found.is_empty() {
        return;
    }
    let symbols: Vec<_> = found.iter().map(|&(_, symbol, _)| symbol).collect();
    let definitions = elf.definitions(&symbols.iter().map(|symbol| symbol.address).collect());
    let mut chains = chains(subject, &symbols).into_iter().flatten();

    for (entry, symbol, names) in found {
        let name = names.shown();
        let (section, size) = match symbol.place {
            SymbolPlace::Section(id) => {
                (Some(elf.sections[id.0].name.to_string()), symbol.size.exact())
            }
            _ => (None, "imported".to_owned()),
        };
        let linked = symbol.name();
        let linked = linked.split('@').next().unwrap_or(&linked);
        let chain = chains.next();
        let next_step = match &chain {
            None => format!("to see what refers to it, link with `-Wl,--trace-symbol={linked}`"),
            Some(chain) if chain.steps.is_empty() => {
                "`size-check unused` says which flags would remove it".to_owned()
            }
            Some(_) => format!("`size-check why {linked}` shows what would go with it"),
        };
        let rule = if entry.value.text == name {
            "budgets.toml".into()
        } else {
            format!("`{}`", entry.value.text)
        };
        let finding = Finding::new(
            Code::ForbiddenSymbol,
            format!("`{name}` ({size}) is linked in, and {rule} forbids it"),
        )
        .symbol(name)
        .at(entry.excerpt())
        .note(chain.as_ref().map(describe))
        .note(definitions.get(&symbol.address).map(|line| format!("it is defined at {line}")))
        .help(
            entry
                .value
                .advice
                .map_or_else(|| next_step.clone(), |advice| format!("{advice}; {next_step}")),
        );
        results.findings.push(Finding { section, ..finding });
    }
}

/// One for each symbol. The finding stands without them where references cannot be followed.
fn chains(subject: &Subject, symbols: &[Symbol]) -> Option<Vec<Chain>> {
    let follow = |inputs: &Inputs| {
        subject.graph.with_graph(subject.layout, inputs, |built| {
            let explainer = Explainer::new(built.graph);
            symbols.iter().map(|symbol| explainer.chain(symbol, MOST_STEPS)).collect::<Vec<_>>()
        })
    };
    let without_map = Inputs { map_file: None, ..*subject.inputs };
    let mut chains = follow(subject.inputs).or_else(|_| follow(&without_map)).ok()?;
    Chain::add_reference_lines(&mut chains, subject.layout.elf);
    Some(chains)
}

fn describe(chain: &Chain) -> String {
    let mut steps: Vec<_> = (chain.steps.iter())
        .map(|step| {
            let how = (step.via != StepKind::Call).then(|| step.how().to_string());
            let details: Vec<_> = how.into_iter().chain(step.referenced_at.clone()).collect();
            match details.join(", ") {
                details if details.is_empty() => format!("`{}`", step.name),
                details => format!("`{}` ({details})", step.name),
            }
        })
        .collect();
    if steps.is_empty() {
        return "nothing reaches it".to_owned();
    }
    if chain.omitted > 0 {
        steps.insert(1, format!("{} more", chain.omitted));
    }
    format!("kept by {}", steps.join(" → "))
}
