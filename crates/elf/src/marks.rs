//! Mapping symbols, such as Arm's `$t` and `$d`, which tell instructions from the data among them.

use size_check_base::Address;

use crate::arch::Undecoded;
use crate::{Elf, MarkKind, Processor, SectionId, SymbolKind, SymbolPlace};

/// Says what the bytes are, from its address to the next mark of its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub section: SectionId,
    pub address: Address,
    pub kind: MarkKind,
    /// The index of the STT_FILE symbol that it follows.
    pub object: Option<usize>,
}

impl Elf<'_> {
    /// The marks of the allocated sections, by section and address.
    pub fn marks(&self) -> Vec<Mark> {
        let marks = self.symbols_with_units().filter_map(|(symbol, unit)| {
            let (SymbolKind::Untyped, SymbolPlace::Section(section)) = (symbol.kind, symbol.place)
            else {
                return None;
            };
            let kind = self.architecture.processor?.mark_kind(symbol.name_bytes())?;
            let mark =
                Mark { section, address: symbol.address, kind, object: unit.map(|u| u.index) };
            self.sections.get(section.0)?.allocated.then_some(mark)
        });
        let mut marks: Vec<_> = marks.collect();
        marks.sort_unstable_by_key(|mark| (mark.section, mark.address.value(), mark.kind));
        marks
    }

    /// None unless it can read all of the image's code.
    pub fn processor(&self) -> Option<&'static dyn Processor> {
        self.architecture.processor.filter(|_| match self.architecture.undecoded {
            Undecoded::Nowhere => true,
            Undecoded::WhereMarked => {
                self.marks().iter().all(|m| m.kind != MarkKind::UndecodedCode)
            }
            Undecoded::Anywhere => false,
        })
    }
}
