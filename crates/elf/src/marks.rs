//! Mapping symbols, such as Arm's `$t` and `$d`, which tell instructions from the data among them.

use size_check_base::{Address, AddressRange, Size};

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
    pub fn marks(&self) -> &[Mark] {
        self.marks.get_or_init(|| self.read_marks())
    }

    fn read_marks(&self) -> Vec<Mark> {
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
        // Those of one object are mostly in order, which a stable sort makes use of.
        marks.sort_by_key(|mark| (mark.section, mark.address.value(), mark.kind));
        marks
    }

    /// The stretches that are marked as [`MarkKind::UndecodedCode`], lowest first.
    pub fn undecoded_code(&self) -> Vec<AddressRange> {
        let Some(processor) = self.architecture.processor else { return Vec::new() };
        let mut untyped = self.symbols_with_units().filter(|it| it.0.kind == SymbolKind::Untyped);
        // Most images have none, and need not pay for sorting all marks.
        if !untyped
            .any(|it| processor.mark_kind(it.0.name_bytes()) == Some(MarkKind::UndecodedCode))
        {
            return Vec::new();
        }
        let marks = self.marks();
        let starts = marks.iter().enumerate().filter(|(_, it)| it.kind == MarkKind::UndecodedCode);
        let stretches = starts.map(|(index, mark)| {
            let next = marks.get(index + 1).filter(|next| next.section == mark.section);
            let end = next.map_or(self.sections[mark.section.0].run.end, |next| next.address);
            AddressRange { start: mark.address, end: end.max(mark.address) }
        });
        AddressRange::joined(stretches.filter(|it| !it.is_empty()), Size::ZERO)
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
