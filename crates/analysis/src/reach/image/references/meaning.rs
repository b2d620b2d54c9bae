//! What an address in an instruction says about the piece that lies there.

use size_check_elf::Usage;

use crate::reach::Via;

#[derive(Clone, Copy, Default)]
pub(super) struct Circumstances {
    /// The link kept the function's relocations (`--emit-relocs`), so no value needs a guess.
    pub has_relocations: bool,
    /// A veneer loads an address only to jump to it.
    pub in_veneer: bool,
    /// The function is startup code, and this address bounds the memory that it copies or clears.
    pub is_bound: bool,
    /// It loads that bound no more often than the copy needs.
    pub is_only_bound: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Nothing,
    /// It keeps the piece at the address, and no other.
    Certain(Via),
    /// A bound of startup's copy, which may also stand for the first or the last variable.
    PerhapsVariable,
    /// An address, which may be meant for a neighbour of the piece at it.
    Address,
    /// The same, or a plain number, or an offset from the GOT.
    AddressOrOffset,
}

impl Meaning {
    pub fn of(usage: Usage, around: Circumstances) -> Self {
        let is_in_register = matches!(usage, Usage::Value | Usage::Relative);
        match usage {
            Usage::Branch => Self::Certain(Via::Call),
            Usage::Base | Usage::Access if around.is_only_bound => Self::Nothing,
            Usage::Literal | Usage::Access => Self::Certain(Via::Address),
            Usage::Relative if around.has_relocations => Self::Certain(Via::Address),
            _ if around.has_relocations => Self::Nothing,
            _ if is_in_register && around.in_veneer => Self::Certain(Via::Call),
            _ if is_in_register && around.is_only_bound => Self::Nothing,
            _ if is_in_register && around.is_bound => Self::PerhapsVariable,
            Usage::Relative => Self::Address,
            Usage::Base | Usage::Value | Usage::Indexed => Self::AddressOrOffset,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Meaning::*;
    use super::*;

    #[test]
    fn each_usage_has_its_meaning_in_each_circumstance() {
        const CALL: Meaning = Certain(Via::Call);
        const EXACT: Meaning = Certain(Via::Address);
        const GUESS: Meaning = AddressOrOffset;
        let usages = [
            Usage::Branch,
            Usage::Literal,
            Usage::Access,
            Usage::Base,
            Usage::Relative,
            Usage::Value,
            Usage::Indexed,
        ];
        let plain = Circumstances::default();
        let bound = Circumstances { is_bound: true, ..plain };
        let table = [
            (plain, [CALL, EXACT, EXACT, GUESS, Address, GUESS, GUESS]),
            (
                Circumstances { has_relocations: true, ..plain },
                [CALL, EXACT, EXACT, Nothing, EXACT, Nothing, Nothing],
            ),
            (
                Circumstances { in_veneer: true, ..plain },
                [CALL, EXACT, EXACT, GUESS, CALL, CALL, GUESS],
            ),
            (bound, [CALL, EXACT, EXACT, GUESS, PerhapsVariable, PerhapsVariable, GUESS]),
            (
                Circumstances { is_only_bound: true, ..bound },
                [CALL, EXACT, Nothing, Nothing, Nothing, Nothing, GUESS],
            ),
        ];
        for (around, expected) in table {
            assert_eq!(usages.map(|usage| Meaning::of(usage, around)), expected);
        }
    }
}
