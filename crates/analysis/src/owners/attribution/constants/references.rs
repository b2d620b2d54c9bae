//! Finds the instructions and the words of data that point into constants.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, RelocationTarget, Section, SectionId, SymbolKind, Usage};

use super::uses::first_use;
use crate::layout::Layout;
use crate::owners::Content;
use crate::owners::attribution::symbols::Claim;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference {
    pub target: Address,
    pub section: SectionId,
    pub site: Address,
    /// Any word of data may equal an address by chance, so an instruction is better evidence.
    pub is_from_data: bool,
}

/// In the code of `by_llvm`, the instruction that uses an address stands for the one that loads it.
/// That and `constants` are sorted and disjoint. The result is sorted by target.
pub(super) fn find(
    layout: &Layout,
    claims: &[Vec<Claim>],
    constants: &[(&Section, AddressRange)],
    by_llvm: &[AddressRange],
) -> Vec<Reference> {
    let elf = layout.elf;
    let hull = AddressRange::hull(constants.iter().map(|&(_, range)| range));
    let holds_constant = |range: AddressRange| {
        // Most values are mere numbers, and fail the first test.
        hull.is_some_and(|hull| hull.start < range.end && range.start < hull.end)
            && (constants.get(constants.partition_point(|(_, it)| it.end <= range.start)))
                .is_some_and(|(_, it)| it.start < range.end)
    };
    let mut found = Vec::new();
    let mut add = |section: &Section, site, target: Address, is_from_data| {
        if target != Address::new(0) && holds_constant(AddressRange::new(target, Size(1))) {
            found.push(Reference { target, section: section.id, site, is_from_data });
        }
    };

    let (processor, mut data) = (elf.processor(), constants.to_vec());
    for (section, claims) in layout.placed.iter().map(|placed| placed.section).zip(claims) {
        for claim in claims.iter().filter(|claim| matches!(claim.content, Content::Symbol(_))) {
            let may_be_code = matches!(claim.kind, SymbolKind::Function | SymbolKind::Untyped);
            // Code that cannot be decoded may still keep its addresses in literal pools.
            let Some(processor) = processor.filter(|_| section.executable && may_be_code) else {
                data.push((section, claim.range));
                continue;
            };
            let run = (claim.range.start, section.contents_at(claim.range));
            if !processor.may_reach(run, &holds_constant) {
                continue;
            }
            let may_move_loads = !claim.range.meeting(by_llvm).is_empty();
            for it in processor.references(&[run], &|at| elf.word_in(section, at)).references {
                let is_address = match it.usage {
                    Usage::Branch => false,
                    Usage::Literal | Usage::Access | Usage::Relative => true,
                    Usage::Base | Usage::Value | Usage::Indexed => !elf.is_position_independent,
                };
                if is_address {
                    let is_moved = may_move_loads
                        && matches!(it.usage, Usage::Base | Usage::Value | Usage::Relative)
                        && holds_constant(AddressRange::new(it.target, Size(1)));
                    let user =
                        is_moved.then(|| first_use(processor, section, claim.range, it.site));
                    add(section, user.flatten().unwrap_or(it.site), it.target, false);
                }
            }
        }
    }
    if elf.is_position_independent {
        for relocation in elf.dynamic_relocations().iter().flat_map(|table| &table.relocations) {
            if let RelocationTarget::Address(target) = relocation.target
                && let Some(section) = elf.loaded_section_at(relocation.site)
            {
                add(section, relocation.site, target, true);
            }
        }
    } else {
        for (section, range) in data {
            pointers(elf, section, range).for_each(|(site, value)| add(section, site, value, true));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// The aligned words of `range`, each with its address.
pub(super) fn pointers(
    elf: &Elf,
    section: &Section,
    range: AddressRange,
) -> impl Iterator<Item = (Address, Address)> {
    let width = elf.pointer_size().0;
    let start = range.start + Size(range.start.value().wrapping_neg() % width);
    let words = section.contents_at(AddressRange { start, ..range }).chunks_exact(width as usize);
    let sites = (0..).map(move |index| start + Size(index * width));
    sites.zip(words).filter_map(|(site, word)| Some((site, elf.pointer(word)?)))
}
