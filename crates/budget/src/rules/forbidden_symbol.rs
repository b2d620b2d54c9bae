//! `forbidden-symbol`: the image has a symbol that `forbid` rules out.

use std::cmp::Reverse;
use std::collections::HashSet;

use size_check_analysis::Names;
use size_check_elf::{Symbol, SymbolPlace};

use super::{Results, STRIPPED_HELP, Subject};
use crate::{Code, Finding, Problem};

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
    let addresses: HashSet<_> = found.iter().map(|(_, symbol, _)| symbol.address).collect();
    let definitions = elf.definitions(&addresses);

    for (entry, symbol, names) in found {
        let name = names.shown();
        let (section, size) = match symbol.place {
            SymbolPlace::Section(id) => {
                (Some(elf.sections[id.0].name.to_string()), symbol.size.exact())
            }
            _ => (None, "imported".to_owned()),
        };
        let linked = symbol.name();
        let trace = format!(
            "to see what refers to it, link with `-Wl,--trace-symbol={}`",
            linked.split('@').next().unwrap_or(&linked)
        );
        let finding = Finding::new(
            Code::ForbiddenSymbol,
            format!("`{name}` ({size}) is linked in, and `{}` forbids it", entry.value.text),
        )
        .symbol(name)
        .at(entry.excerpt())
        .note(definitions.get(&symbol.address).map(|line| format!("it is defined at {line}")))
        .help(
            entry.value.advice.map_or_else(|| trace.clone(), |advice| format!("{advice}; {trace}")),
        );
        results.findings.push(Finding { section, ..finding });
    }
}
