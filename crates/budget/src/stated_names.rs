//! The startup symbols that budgets.toml names.

use size_check_analysis::{Convention, STRIPPED_HELP};
use size_check_base::Problem;
use size_check_elf::Elf;

use crate::config::{Stated, SymbolNames};

/// The `symbols` of budgets.toml, in the form of one more SDK's [`Convention`].
pub(crate) struct StatedNames<'a> {
    single: [Option<&'a str>; 4],
    pairs: [Option<[&'a str; 2]>; 2],
}

impl<'a> StatedNames<'a> {
    pub fn of(names: &'a SymbolNames) -> Self {
        let text = |name: &'a Stated<String>| name.value.as_str();
        Self {
            single: names.single().map(|name| name.map(text)),
            pairs: [&names.data, &names.bss].map(|pair| Some(pair.as_ref()?.each_ref().map(text))),
        }
    }

    pub fn convention(&self) -> Convention<'_> {
        let [data_load, stack_top, min_stack, vector_symbols] =
            self.single.each_ref().map(Option::as_slice);
        let [data, bss] = self.pairs.each_ref().map(Option::as_slice);
        Convention {
            data_load,
            data,
            bss,
            stack_top,
            min_stack,
            vector_symbols,
            ..Convention::NONE
        }
    }
}

pub(crate) fn missing_symbols(elf: &Elf, names: &SymbolNames) -> Vec<Problem> {
    let pairs = [&names.data, &names.bss].into_iter().flatten().flatten();
    let is_table = |name: &Stated<String>| {
        names.vector_table.as_ref().is_some_and(|table| table.value == name.value)
            && elf.symbols().any(|symbol| symbol.is_named(&name.value))
    };
    let stated = names.single().into_iter().flatten().chain(pairs);
    let missing = stated.filter(|name| elf.label(&name.value).is_none() && !is_table(name));
    let problem = |name: &Stated<String>| {
        let help = if elf.is_stripped() {
            STRIPPED_HELP
        } else {
            "name a symbol that the linker script assigns"
        };
        Problem::new(format!("the ELF has no linker symbol `{}`", name.value))
            .at(name.excerpt())
            .help(help)
    };
    missing.map(problem).collect()
}
