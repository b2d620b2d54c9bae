//! A global has no unit in the symbol table, but the mapping symbols among its bytes have.

use std::collections::BTreeMap;
use std::sync::Arc;

use size_check_base::{Address, AddressRange};
use size_check_elf::{Linker, SectionId, SymbolUnit};

use super::units::UnitName;

#[derive(Default)]
pub(super) struct Marks {
    /// The index and the name of each mark's unit.
    units: BTreeMap<(SectionId, Address), (Option<usize>, Arc<str>)>,
    last_unit: Option<usize>,
}

impl Marks {
    /// To be called in the symbol table's order.
    pub fn add(&mut self, at: (SectionId, Address), unit: Option<SymbolUnit>, name: UnitName) {
        self.last_unit = unit.map(|unit| unit.index);
        if let UnitName::File(file) = name {
            self.units.entry(at).or_insert((self.last_unit, file));
        }
    }

    /// GNU as may mark a table only where its zeros start, so any mark inside `symbol` counts.
    pub fn unit_of(
        &self,
        section: SectionId,
        symbol: AddressRange,
        linker: Linker,
    ) -> Option<Arc<str>> {
        let ahead = self.units.range((section, symbol.start)..);
        let mut inside = ahead
            .take_while(|&(&(id, at), _)| id == section && (at == symbol.start || at < symbol.end));
        // GNU ld marks the start of each unmarked input itself, behind the marks of the last unit.
        let own = inside.find(|&(&(_, at), &(unit, _))| {
            at > symbol.start || unit != self.last_unit || linker == Linker::Lld
        });
        own.map(|(_, (_, file))| file.clone())
    }
}
