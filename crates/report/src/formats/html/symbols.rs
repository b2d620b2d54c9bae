//! An image's symbols, their parts and their references, as lists of numbers.
//!
//! Many boards built from one source share nearly all of their names, so each is written once.

use std::collections::HashMap;

use serde_json::Value;
use size_check_analysis::reach::OutlineNode;
use size_check_analysis::{Ledger, Owner, RowName, SymbolKey};

use crate::layout::escape::printable;

/// Every name of a report. They are numbered from 1, so that 0 can stand for none.
#[derive(Default)]
pub(super) struct Names {
    numbers: HashMap<RowName, i64>,
}

/// The rows by symbol of all of an image's regions, numbered from 0.
pub(super) struct Symbols<'a> {
    ledger: &'a Ledger,
    names: &'a mut Names,
    numbers: HashMap<SymbolKey, i64>,
    /// Two numbers for each: its name and its file.
    pub packed: Vec<i64>,
}

impl Names {
    /// Negative for a name in brackets, which is no symbol, file, library or section.
    fn number(&mut self, name: &RowName) -> i64 {
        let next = self.numbers.len() as i64 + 1;
        let number = *self.numbers.entry(name.clone()).or_insert(next);
        if matches!(name, RowName::Bracketed(..) | RowName::ConstantsOf(_)) {
            -number
        } else {
            number
        }
    }

    pub fn to_json(&self) -> Value {
        let mut names = vec![String::new(); self.numbers.len() + 1];
        for (name, &number) in &self.numbers {
            names[number as usize] = printable(&name.to_string());
        }
        names.into()
    }
}

impl<'a> Symbols<'a> {
    pub fn new(ledger: &'a Ledger, names: &'a mut Names) -> Self {
        Self { ledger, names, numbers: HashMap::new(), packed: Vec::new() }
    }

    /// Six numbers for each part of a region: symbol, section, file, library, size and change.
    pub fn parts(&mut self, region: usize) -> Vec<i64> {
        let ledger = self.ledger;
        let symbols: Vec<_> =
            ledger.symbols(region).iter().map(|row| self.number(row.symbol_key())).collect();
        let parts = ledger.parts(region).into_iter().flat_map(|part| {
            let [section, file, library] =
                [&part.section, &part.file, &part.library].map(|name| self.names.number(name));
            let size = part.size.0 as i64;
            let change =
                if ledger.is_compared { size.wrapping_sub(part.previous.0 as i64) } else { 0 };
            [symbols[part.symbol], section, file, library, size, change]
        });
        parts.collect()
    }

    /// For each node: its symbol or -1, its size, the number of its edges, and then their
    /// targets. It knows the symbols that [`Self::parts`] has met.
    pub fn references(&self, nodes: &[(OutlineNode, Option<Owner>)]) -> Vec<i64> {
        // A diff may do without the map file, and so know other files than the nodes do.
        let mut by_name = HashMap::new();
        for ((name, _), &number) in &self.numbers {
            by_name.entry(name).and_modify(|only| *only = None).or_insert(Some(number));
        }
        let symbol_of = |owner| {
            let key @ (RowName::Symbol(_), _) = self.ledger.symbol_key(owner) else { return None };
            self.numbers.get(&key).copied().or_else(|| *by_name.get(&key.0)?)
        };
        let nodes = nodes.iter().flat_map(|(node, owner)| {
            let symbol = owner.as_ref().and_then(symbol_of).unwrap_or(-1);
            let edges = node.edges.iter().map(|&to| to as i64);
            [symbol, node.size.0 as i64, node.edges.len() as i64].into_iter().chain(edges)
        });
        nodes.collect()
    }

    fn number(&mut self, key: SymbolKey) -> i64 {
        let next = self.numbers.len() as i64;
        *self.numbers.entry(key).or_insert_with_key(|(name, file)| {
            let name = self.names.number(name);
            let file = file.clone().map_or(0, |file| self.names.number(&RowName::Plain(file)));
            self.packed.extend([name, file]);
            next
        })
    }
}
