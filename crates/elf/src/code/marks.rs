//! Arm's mapping symbols, which tell instructions from the data among them.

use crate::{Address, Elf, SectionId, Symbol, SymbolKind, SymbolPlace};

/// It holds until the next one of its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub section: SectionId,
    pub address: Address,
    pub kind: MarkKind,
    /// The index of the STT_FILE symbol that it follows.
    pub object: Option<usize>,
}

/// Of two marks at one address, the later kind holds: the other marked an empty section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MarkKind {
    /// `$d`
    Data,
    /// `$a`
    Arm,
    /// `$t`
    Thumb,
}

impl Elf<'_> {
    /// The marks of the allocated sections, by section and address.
    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for (symbol, unit) in self.symbols.with_assembler_marks() {
            if let (Some(kind), SymbolPlace::Section(section)) = (kind_of(&symbol), symbol.place)
                && self.sections.get(section.0).is_some_and(|section| section.allocated)
            {
                let object = unit.map(|unit| unit.index);
                marks.push(Mark { section, address: symbol.address, kind, object });
            }
        }
        marks.sort_unstable_by_key(|mark| (mark.section, mark.address.value(), mark.kind));
        marks
    }
}

fn kind_of(symbol: &Symbol) -> Option<MarkKind> {
    if symbol.kind != SymbolKind::Untyped || !symbol.name_starts_with("$") {
        return None;
    }
    MarkKind::of_name(symbol.name_bytes())
}

impl MarkKind {
    pub(crate) fn of_name(name: &[u8]) -> Option<Self> {
        match name {
            [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(Self::Data),
            [b'$', b'a'] | [b'$', b'a', b'.', ..] => Some(Self::Arm),
            [b'$', b't'] | [b'$', b't', b'.', ..] => Some(Self::Thumb),
            _ => None,
        }
    }
}
