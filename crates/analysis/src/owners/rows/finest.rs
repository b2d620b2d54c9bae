//! A region's bytes, cut so finely that the rows of every view are sums of the same parts.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_base::Size;

use super::{By, Ledger, Row, RowName};
use crate::owners::{Entry, Maker, Owner};

/// The bytes that share a row by symbol, by section, by file and by library.
#[derive(Clone, Debug)]
pub struct Part {
    /// An index in [`Ledger::symbols`].
    pub symbol: usize,
    pub section: RowName,
    pub file: RowName,
    pub library: RowName,
    pub size: Size,
    /// Its size in the older build; zero where there is none.
    pub previous: Size,
}

/// Tells a row by symbol from every other: its name, and for a symbol its file.
pub type SymbolKey = (RowName, Option<Arc<str>>);

impl Ledger {
    /// In the order of [`Self::symbols`].
    pub fn parts(&self, region: usize) -> Vec<Part> {
        let rows = self.symbols(region).iter().enumerate();
        let rows: HashMap<SymbolKey, usize> = rows
            .map(|(at, it)| ((it.name.clone(), it.file.clone().filter(|_| it.has_namesake)), at))
            .collect();
        let mut parts: Vec<Part> = Vec::new();
        let mut positions = HashMap::new();
        for (is_old, bytes) in [(false, self.now(region)), (true, self.before(region))] {
            let entries = bytes.iter().flat_map(|bytes| &bytes.entries);
            for entry in entries.filter(|entry| !entry.size.is_zero()) {
                let row_by = |by| self.comparison.row_of(by, entry, is_old);
                let Row { name, file, size, previous, .. } = row_by(By::Symbol);
                let symbol = rows.get(&(name.clone(), file)).or_else(|| rows.get(&(name, None)));
                let symbol = *symbol.expect("every entry is in a row");
                let places = [By::Section, By::File, By::Library].map(|by| row_by(by).name);
                let at = *positions.entry((symbol, places.clone())).or_insert(parts.len());
                if let Some(part) = parts.get_mut(at) {
                    (part.size, part.previous) = (part.size + size, part.previous + previous);
                } else {
                    let [section, file, library] = places;
                    parts.push(Part { symbol, section, file, library, size, previous });
                }
            }
        }
        parts.sort_by_key(|part| part.symbol);
        parts
    }

    /// The row by symbol in which the newer build's bytes of `owner` are.
    pub fn symbol_key(&self, owner: &Owner) -> SymbolKey {
        let (owner, maker) = (owner.clone(), Maker::default());
        let entry = Entry { section: None, owner, size: Size::ZERO, maker, was_unnamed: false };
        self.comparison.row_of(By::Symbol, &entry, false).symbol_key()
    }
}

impl Row {
    /// The same in every region that has bytes of the symbol.
    pub fn symbol_key(&self) -> SymbolKey {
        (self.name.clone(), self.file.clone().filter(|_| matches!(self.name, RowName::Symbol(_))))
    }
}
